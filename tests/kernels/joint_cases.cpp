#include <cmath>

#include "kernels/kernel_case.h"
#include "ops/check_index.h"
#include "ops/gather.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/softmax.h"

namespace swage::testing {
namespace {

const Dim kBatch = Dim::symbol("batch", {1, 2, 5});
const Dim kHeight = Dim::symbol("height", {5, 16, 23});
const Dim kWidth = Dim::symbol("width", {4, 19, 21});
const Dim kLength = Dim::symbol("length", {1, 70, 131});

using Define = std::function<void(CaseBuilder&)>;

Wire conv(CaseBuilder& b, Wire x, int64_t channels, int64_t taps = 1, int64_t stride = 1) {
  const Wire sums = b.conv(x, {channels, x.shape()[1].constant(), taps, taps},
                           square_window(2, stride, taps / 2));
  return b.add_channel_bias(sums, b.weights({channels}) * 0.5);
}

Wire depthwise(CaseBuilder& b, Wire x, int64_t taps, int64_t stride, int64_t dilation = 1) {
  const int64_t channels = x.shape()[1].constant();
  const Wire sums = b.conv(x, {channels, 1, taps, taps},
                           square_window(2, stride, taps / 2 * dilation, dilation), channels);
  return b.add_channel_bias(sums, b.weights({channels}) * 0.5);
}

Wire linear(CaseBuilder& b, Wire x, int64_t columns) {
  return b.matmul(x, b.swap_axes(b.weights({columns, x.shape().back().constant()}), 0, 1)) +
         b.weights({columns}) * 0.5;
}

Wire silu(CaseBuilder& b, Wire x) { return x * b.unary(Fn::sigmoid, x); }

Wire norm(CaseBuilder& b, Wire x, bool center = true) {
  const int64_t length = x.shape().back().constant();
  const Wire scaled =
      b.add(op::Normalize{{x.rank() - 1}, 1e-5, center}, {x}) * (b.weights({length}) * 0.2 + 0.7);
  return center ? scaled + b.weights({length}) * 0.3 : scaled;
}

Define widening(const Shape& input, int64_t taps, int64_t stride, int64_t middle,
                int64_t channels) {
  return [=](CaseBuilder& b) {
    const Wire y = conv(b, b.relu(conv(b, b.input(input), middle, taps, stride)), channels);
    b.output(b.relu(y + b.input(y.shape())));
  };
}

void kept_and_narrowed(CaseBuilder& b) {
  const Wire x =
      b.relu(conv(b, b.input({kBatch, 64, 9, kWidth}), 256) + b.input({kBatch, 256, 9, kWidth}));
  b.output(conv(b, x, 64));
  b.output(x);
}

Define mlp(int64_t width, int64_t hidden) {
  return [=](CaseBuilder& b) {
    const Wire x = b.input({kBatch, kLength, width});
    b.output(linear(b, silu(b, linear(b, x, hidden)), width) + x);
  };
}

Define shortcut(int64_t stride, int64_t channels) {
  return [=](CaseBuilder& b) {
    const Wire projected = conv(b, b.input({kBatch, 128, kHeight, kWidth}), channels, 1, stride);
    Shape shape = projected.shape();
    shape[1] = 64;
    b.output(b.relu(conv(b, b.input(shape), channels, 3) + projected));
  };
}

void independent(CaseBuilder& b) {
  b.output(b.relu(conv(b, b.input({kBatch, 64, 9, kWidth}), 96, 3)));
  b.output(conv(b, b.input({2, 40, 5, 7}), 21));
}

Define pooled_stem(int64_t channels, int64_t taps, const op::Window& window) {
  return [=](CaseBuilder& b) {
    const Wire x = conv(b, b.input({kBatch, 3, 45, 38}), channels, 7, 2) - 1.0;
    b.output(b.add(op::Pool{Reduction::max, {taps, taps}, window}, {x}));
  };
}

Define expansion(const Shape& input, int64_t first_taps, int64_t channels, int64_t taps,
                 int64_t stride, int64_t dilation = 1) {
  return [=](CaseBuilder& b) {
    b.output(silu(b, depthwise(b, silu(b, conv(b, b.input(input), channels, first_taps)), taps,
                               stride, dilation)));
  };
}

Define inverted_bottleneck(const Shape& input, int64_t hidden, int64_t stride) {
  return [=](CaseBuilder& b) {
    const Wire x = b.input(input);
    const Wire wide = b.clip(depthwise(b, b.clip(conv(b, x, hidden), 0, 6), 3, stride), 0, 6);
    const Wire y = conv(b, wide, input[1].constant());
    b.output(stride == 1 ? y + x : y);
  };
}

// The rows' means are about as large as their deviations.
Define norm_before(int64_t width, bool center) {
  return [=](CaseBuilder& b) {
    const Wire means =
        b.matmul(b.input({kBatch, kLength, 8}), b.swap_axes(b.weights({1, 8}), 0, 1));
    const Wire stream = linear(b, b.input({kBatch, kLength, 64}), width) + means;
    b.output(linear(b, norm(b, stream, center), 72));
  };
}

Define norms_after_shortcuts(const Shape& input, int64_t width, int64_t columns) {
  return [=](CaseBuilder& b) {
    const Wire x = norm(b, linear(b, b.input(input), width));
    const Wire y = norm(b, linear(b, b.relu(linear(b, x, 512)), width) + x);
    b.output(linear(b, y, columns));
  };
}

enum class Scores : uint8_t { plain, masked, biased };

Define self_attention(const Dim& batch, const Dim& length, int64_t heads, int64_t size,
                      Scores form) {
  return [=](CaseBuilder& b) {
    Wire x = b.input({batch, length, 96});
    if (form == Scores::masked) x = norm(b, linear(b, x, 320));
    const Wire all = b.reshape(linear(b, x, 3 * heads * size), {batch, length, 3 * heads, size});
    const auto third = [&](int64_t number) {
      return b.swap_axes(b.slice(all, 2, number * heads, heads), 1, 2);
    };
    Wire scores = b.matmul(third(0), b.swap_axes(third(1), 2, 3)) / std::sqrt(size);
    if (form == Scores::masked)
      scores = scores + b.cast(b.input({batch, 1, 1, length}, DType::boolean), DType::f32) * -1e4;
    if (form == Scores::biased) scores = scores + b.input({1, heads, length, length});
    b.output(b.swap_axes(b.matmul(b.add(op::Softmax{3}, {scores}), third(2)), 1, 2));
  };
}

void norms_around_mlp(CaseBuilder& b) {
  const Wire x = linear(b, b.input({2, 77, 512}), 96);
  const Wire y = linear(b, b.relu(linear(b, norm(b, x), 384)), 96) + x;
  b.output(linear(b, norm(b, y), 320));
}

// Pixels attend to each other. Each two heads share their keys and values, the keys' bias comes
// from a table, and the result is gated.
void grouped_attention_of_pixels(CaseBuilder& b) {
  const Wire pixels = conv(b, b.input({kBatch, 32, 13, 19}), 256, 3, 2);
  const Wire all = b.transpose(b.reshape(pixels, {kBatch, 2, 4, 32, 70}), {0, 1, 2, 4, 3});
  const Wire keys = b.swap_axes(b.slice(all, 2, 2, 1), 3, 4);
  const Wire kinds = b.add(op::CheckIndex{11}, {b.input({kBatch, 1, 1, 1, 70}, DType::i64)});
  const Wire scores = b.matmul(b.slice(all, 2, 0, 2), keys) * 0.18 +
                      b.add(op::Gather{{0}}, {b.weights({11, 1, 1, 1, 1}), kinds});
  const Wire result = b.matmul(b.add(op::Softmax{4}, {scores}), b.slice(all, 2, 3, 1));
  b.output(result * b.input(result.shape()) + b.weights({32}));
}

}  // namespace

std::vector<KernelCase> joint_cases() {
  std::vector<KernelCase> cases;
  const auto add = [&](const char* name, Define define, const char* tactic,
                       Precision precision = Precision::fp16) {
    cases.push_back({.name = name,
                     .define = std::move(define),
                     .precision = precision,
                     .fast_io = precision == Precision::fp16,
                     .tactic = tactic,
                     .joins = true});
  };
  add("widening", widening({kBatch, 64, 9, kWidth}, 3, 1, 64, 256), "wgmma-chain-halo");
  add("widening_ragged", widening({2, 96, 13, 7}, 1, 1, 24, 144), "wgmma-chain");
  add("widening_strided", widening({kBatch, 32, kHeight, 11}, 3, 2, 16, 40), "wgmma-chain",
      Precision::bf16);
  add("kept_and_narrowed", kept_and_narrowed, "wgmma-chain");
  add("mlp", mlp(96, 384), "wgmma-chain");
  add("mlp_ragged", mlp(144, 296), "wgmma-chain");
  add("shortcut", shortcut(1, 256), "wgmma-shortcut");
  add("shortcut_strided", shortcut(2, 72), "wgmma-shortcut");
  add("independent", independent, "wgmma-beside");
  add("pooled_stem", pooled_stem(64, 3, square_window(2, 2, 1)), "wgmma-pool");
  add("pooled_stem_ragged", pooled_stem(24, 2, square_window(2, 2, 0)), "wgmma-pool",
      Precision::bf16);
  add("expansion", expansion({kBatch, 24, kHeight, kWidth}, 1, 144, 3, 1), "wgmma-depthwise");
  add("expansion_strided", expansion({2, 112, 15, 18}, 1, 72, 5, 2), "wgmma-depthwise");
  add("expansion_of_taps", expansion({2, 32, 12, 17}, 3, 64, 3, 1, 2), "wgmma-depthwise");
  add("many_patches", expansion({6, 16, 120, 90}, 1, 96, 3, 2), "wgmma-depthwise");
  add("bottleneck", inverted_bottleneck({kBatch, 24, kHeight, kWidth}, 144, 1), "wgmma-bottleneck");
  add("bottleneck_strided", inverted_bottleneck({3, 64, 14, 19}, 192, 2), "wgmma-bottleneck");
  add("many_bottlenecks", inverted_bottleneck({12, 16, 90, 100}, 64, 1), "wgmma-bottleneck");
  add("layer_norm", norm_before(96, true), "wgmma-interleaved");
  add("rms_norm", norm_before(144, false), "wgmma-interleaved");
  add("norms_after_shortcuts", norms_after_shortcuts({kBatch, kLength, 128}, 768, 384),
      "wgmma-persistent");
  add("norms_of_many_rows", norms_after_shortcuts({3, 768, 32}, 576, 128), "wgmma");
  add("self_attention", self_attention(50, 128, 3, 64, Scores::masked), "wgmma-attend");
  add("self_attention_varying",
      self_attention(kBatch, Dim::symbol("tokens", {1, 70, 101}), 2, 64, Scores::plain),
      "wgmma-attend", Precision::bf16);
  add("self_attention_windows", self_attention(200, 49, 3, 32, Scores::biased), "wgmma-attend");
  add("self_attention_of_pixels", grouped_attention_of_pixels, "wgmma-attend");
  add("norms_around_mlp", norms_around_mlp, "wgmma");
  return cases;
}

}  // namespace swage::testing
