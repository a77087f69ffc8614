// Kernels clamp their loads instead of skipping them, so every address must be in bounds.

#include <gtest/gtest.h>

#include "ir/text.h"
#include "lower/lower.h"
#include "ops/walk.h"

namespace swage::lower {
namespace {

using Kind = Instruction::Kind;

// One point of a layer's loops, in one run.
struct Point {
  const Expr& body;
  const Sizes& sizes;
  const Ints& at;
  int64_t gathered = 0;  // stands for every index that comes from data

  int64_t value(int number) const {
    const Instruction& step = body[number];
    if (step.kind == Kind::constant) return step.integer;
    if (step.kind == Kind::index) return step.index.evaluate(sizes, at);
    if (step.kind != Kind::apply) return gathered;
    switch (step.fn) {
      case Fn::min: return std::min(value(step.args[0]), value(step.args[1]));
      case Fn::max: return std::max(value(step.args[0]), value(step.args[1]));
      case Fn::add: return value(step.args[0]) + value(step.args[1]);
      case Fn::mul: return value(step.args[0]) * value(step.args[1]);
      default: return gathered;
    }
  }

  int64_t address(const Instruction& load) const {
    return load.index.evaluate(sizes, at) + (load.args.empty() ? 0 : value(load.args[0]));
  }
};

// Returns how many loads there were.
int expect_loads_in_bounds(const Layer& layer, const Sizes& sizes) {
  Shape loops = layer.shape;
  loops.insert(loops.end(), layer.window.begin(), layer.window.end());
  const Ints extents = evaluate(loops, sizes);
  Ints at(extents.size());
  int loads = 0;
  for (int64_t left = product(loops).evaluate(sizes); left > 0; --left) {
    for (const Instruction& load : layer.body) {
      if (load.kind != Kind::load) continue;
      ++loads;
      // Even an empty buffer has an address that can be read.
      const int64_t size = std::max<int64_t>(layer.buffers[load.buffer].size.evaluate(sizes), 1);
      for (const int64_t gathered : {-99, 0, 99}) {
        const int64_t address = Point{layer.body, sizes, at, gathered}.address(load);
        if (address >= 0 && address < size) continue;
        ADD_FAILURE() << "element " << address << " of " << size << " in " << print_layer(layer);
        return loads;
      }
    }
    op::next_coordinate(at, extents);
  }
  return loads;
}

// The graph defines %y, which is never empty.
void expect_in_bounds(const std::string& text) {
  Graph graph = parse_graph(R"(
    dim n {min=0, opt=2, max=4}
    %zero = constant f32[] [0] )" +
                            text + " output y = %y");
  const Schedule schedule = lower_graph(graph, {});
  for (const int64_t n : {0, 1, 4}) {
    SCOPED_TRACE("n = " + std::to_string(n));
    int loads = 0;
    for (const ScheduledLayer& entry : schedule.layers)
      loads += expect_loads_in_bounds(expand_anchor(entry.layer), {{"n", n}});
    EXPECT_GT(loads, 0);
  }
}

TEST(Bounds, APadOfAReversedTensor) {
  expect_in_bounds(R"(
    input %x: f32[n, 3]
    %r = slice{starts=[n - 1, 2], steps=[-1, -1], shape=[n, 3]}(%x)
    %y = pad{before=[2, 0], after=[1, 0]}(%r, %zero))");
}

TEST(Bounds, APadOfAPadOfASlice) {
  expect_in_bounds(R"(
    input %x: f32[n, 5]
    %s = slice{starts=[0, 3], steps=[1, 1], shape=[n, 2]}(%x)
    %p = pad{before=[0, 1], after=[0, 1]}(%s, %zero)
    %y = pad{before=[1, 0], after=[1, 0]}(%p, %zero))");
}

TEST(Bounds, APadOfAGatherFromAnEmptyTensor) {
  expect_in_bounds(R"(
    input %x: f32[5, n]
    input %rows: i64[2, 1]
    %g = gather{axes=[0]}(%x, %rows)
    %y = pad{before=[0, 1], after=[0, 1]}(%g, %zero))");
}

TEST(Bounds, APadOfAGatherAlongAnEmptyAxis) {
  expect_in_bounds(R"(
    input %x: f32[n, 3]
    input %rows: i64[n, 1]
    %r = slice{starts=[n - 1, 0], steps=[-1, 1], shape=[n, 3]}(%x)
    %c = check_index{extent=n}(%rows)
    %g = gather{axes=[0]}(%r, %c)
    %y = pad{before=[1, 0], after=[1, 0]}(%g, %zero))");
}

TEST(Bounds, APaddedWindowOnAnEmptyImage) {
  const std::string window =
      "window={strides=[1, 1], dilations=[1, 1], before=[2, 1], after=[2, 1]}";
  for (const std::string& anchor :
       {"conv{" + window + "}(%r, %w)", "pool{kind=sum, taps=[3, 3], " + window + "}(%r)",
        "pool{kind=max, taps=[3, 3], " + window + "}(%r)"}) {
    SCOPED_TRACE(anchor);
    expect_in_bounds(R"(
      input %x: f32[2, 2, n, 3]
      input %w: f32[2, 2, 3, 3]
      %r = slice{starts=[0, 0, n - 1, 0], steps=[1, 1, -1, 1], shape=[2, 2, n, 3]}(%x)
      %y = )" + anchor);
  }
}

}  // namespace
}  // namespace swage::lower
