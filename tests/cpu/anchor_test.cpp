// Anchors on views of every form, against the reference evaluation of their primitives.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "cpu/runner.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/pool.h"
#include "support/tensors.h"

namespace swage::testing {
namespace {

constexpr int kTrials = 120;

class Anchors : public ::testing::Test {
 protected:
  int64_t pick(const Ints& choices) { return choices[random_() % choices.size()]; }
  bool flip() { return pick({0, 1}) == 1; }

  // A view in a new buffer: with axis `inner` innermost, or any other way, and sometimes a slice.
  View add_view(const Shape& shape, int inner) {
    Axes order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    std::ranges::stable_partition(order, [&](int axis) { return axis == inner; });
    if (pick({0, 0, 0, 1}) == 1) std::ranges::shuffle(order, random_);
    const int64_t margin = pick({0, 0, 0, 3});
    View view = {static_cast<int>(buffers_.size()), margin, shape, shape};
    Dim size = 1;
    for (const int axis : order) {
      view.strides[axis] = size;
      size *= shape[axis] + (axis == order.front() ? margin : 0);
    }
    buffers_.push_back(random_tensor(DType::f32, {size.max() + margin}, random_()));
    return view;
  }

  op::Window random_window(int64_t rank) {
    op::Window window;
    for (int64_t axis = 0; axis < rank; ++axis) {
      window.strides.push_back(pick({1, 1, 2, 3}));
      window.dilations.push_back(pick({1, 1, 2}));
      window.before.emplace_back(pick({0, 0, 1, 1, 4}));
      window.after.emplace_back(pick({0, 0, 1, 2, 4}));
    }
    return window;
  }

  // The anchor, then perhaps a bias along `axis`, then perhaps a ReLU.
  Layer make_layer(const Op& anchor, const std::vector<View>& operands, int axis) {
    Types types;
    for (const View& view : operands) types.push_back({DType::f32, view.shape});
    Inference inference(types);
    Layer layer = {.anchor = anchor, .operands = operands};
    layer.shape = anchor.infer(inference).front().shape;
    const std::vector<Dim> at = coordinates_of(layer.shape);

    ExprBuilder code;
    int value = code.add({.kind = Instruction::Kind::anchor});
    bias_.reset();
    if (flip()) {
      const View bias = add_view({layer.shape[axis]}, 0);
      bias_ = {bias.buffer, bias.offset + at[axis]};
      value = code.apply(Fn::add, {value, code.load(bias_->first, DType::f32, bias_->second)});
    }
    has_relu_ = flip();
    if (has_relu_) value = code.apply(Fn::max, {value, code.real(DType::f32, 0)});
    layer.body = code.finish(value);

    const View store = add_view(layer.shape, axis);
    layer.store_buffer = store.buffer;
    layer.store_index = store.address(at);
    layer.buffers = uses_of(buffers_);
    layer.buffers[operands.back().buffer].constant = flip();
    return layer;
  }

  Tensor read(const View& view, const Sizes& sizes) const {
    Tensor dense(DType::f32, evaluate(view.shape, sizes));
    const Dim index = view.address(coordinates_of(view.shape));
    int64_t next = 0;
    for_each_point(dense.shape(), [&](const Ints& at) {
      dense.set_real(next++, buffers_[view.buffer].real(index.evaluate(sizes, at)));
    });
    return dense;
  }

  // The whole of the store's buffer, as a run should leave it.
  std::vector<float> expected(const Layer& layer, Sizes sizes) const {
    std::vector<Tensor> inputs;
    inputs.reserve(layer.operands.size());
    for (const View& view : layer.operands) inputs.push_back(read(view, sizes));
    Tensor result(DType::f32, evaluate(layer.shape, sizes));
    layer.anchor.evaluate({inputs, {&result, 1}, sizes});

    const std::span<const float> before = buffers_[layer.store_buffer].values<float>();
    std::vector<float> after(before.begin(), before.end());
    int64_t next = 0;
    for_each_point(result.shape(), [&](const Ints& at) {
      double value = result.real(next++);
      if (bias_) value += buffers_[bias_->first].real(bias_->second.evaluate(sizes, at));
      if (has_relu_ && value < 0) value = 0;
      after[layer.store_index.evaluate(sizes, at)] = static_cast<float>(value);
    });
    return after;
  }

  void check(const Layer& layer, Runner& runner, const Sizes& sizes = {}) {
    const std::vector<float> wanted = expected(layer, sizes);
    runner.run(sizes);
    const std::span<float> got = buffers_[layer.store_buffer].values<float>();
    const auto agree = [](float a, float b) {
      return a == b || std::abs(a - b) < 1e-4F || (std::isnan(a) && std::isnan(b));
    };
    const auto [mine, theirs] = std::ranges::mismatch(got, wanted, agree);
    ASSERT_TRUE(mine == got.end())
        << *mine << " is not " << *theirs << " in " << print_layer(layer);
  }

  void check(const Layer& layer) {
    Runner runner(layer, buffers_, static_cast<int>(pick({1, 2})));
    check(layer, runner);
    buffers_.clear();
  }

  void plant(const View& view, float value) {
    Tensor& buffer = buffers_[view.buffer];
    buffer.set_real(static_cast<int64_t>(random_() % buffer.size()), value);
  }

  std::mt19937_64 random_{static_cast<uint64_t>(GTEST_FLAG_GET(random_seed))};
  std::vector<Tensor> buffers_;
  std::optional<std::pair<int, Dim>> bias_;
  bool has_relu_ = false;
};

TEST_F(Anchors, Convolutions) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const int64_t rank = pick({1, 2, 2, 2, 3});
    const int64_t groups = pick({1, 1, 1, 2, 17});
    const Ints channels = groups > 2 ? Ints{1, 1, 2} : Ints{1, 3, 16, 21};
    Shape weights = {groups * pick(channels), pick(channels)};
    Shape input = {pick({1, 2}), groups * weights[1]};
    for (int64_t axis = 0; axis < rank; ++axis) {
      weights.emplace_back(pick({1, 1, 2, 3}));
      input.emplace_back(rank == 3 ? 5 : pick({5, 8, 13}));
    }
    const std::vector<View> operands = {add_view(input, 1), add_view(weights, -1)};
    if (flip()) plant(operands[0], std::numeric_limits<float>::quiet_NaN());
    check(make_layer(op::Conv{random_window(rank), groups}, operands, 1));
  }
}

TEST_F(Anchors, Matmuls) {
  for (int trial = 0; trial < kTrials; ++trial) {
    Shape left, right;
    for (int64_t axis = pick({0, 1, 2}); axis > 0; --axis) {
      const int64_t extent = pick({2, 3});
      left.emplace_back(pick({1, extent, extent}));
      right.emplace_back(pick({1, extent}));
    }
    const int64_t depth = pick({0, 1, 7, 16, 33});
    left.insert(left.end(), {pick({1, 5, 35}), depth});
    right.insert(right.end(), {depth, pick({1, 3, 16, 70})});
    const int last = static_cast<int>(left.size()) - 1;
    std::vector<View> operands = {add_view(left, last - static_cast<int>(pick({0, 0, 1}))),
                                  add_view(right, last - static_cast<int>(pick({0, 1})))};
    if (pick({0, 0, 0, 1}) == 1) operands[pick({0, 1})].strides[0] = 0;
    check(make_layer(op::MatMul{}, operands, last));
  }
}

TEST_F(Anchors, Pools) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const int64_t rank = pick({1, 2, 2, 3});
    op::Pool pool = {flip() ? Reduction::max : Reduction::sum, {}, random_window(rank)};
    Shape input = {pick({1, 2}), pick({1, 3, 20})};
    for (int64_t axis = 0; axis < rank; ++axis) {
      pool.taps.push_back(pick({1, 2, 3}));
      input.emplace_back(pick({5, 8}));
    }
    const View view = add_view(input, 1);
    plant(view, std::numeric_limits<float>::quiet_NaN());
    plant(view, -std::numeric_limits<float>::infinity());
    check(make_layer(pool, {view}, 1));
  }
}

TEST_F(Anchors, MoreShapesThanAreCachedWithPaddingThatVaries) {
  const Dim width = Dim::symbol("width", {3, 8, 50});
  const op::Conv conv = {{{2}, {1}, {mod(width, 2)}, {1}}};
  const Layer layer = make_layer(conv, {add_view({2, 5, width}, 1), add_view({18, 5, 3}, -1)}, 1);
  Runner runner(layer, buffers_);
  for (int64_t trial = 0; trial < 100; ++trial) check(layer, runner, {{"width", 3 + trial % 48}});
}

}  // namespace
}  // namespace swage::testing
