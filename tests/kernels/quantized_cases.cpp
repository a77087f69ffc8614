#include <cmath>

#include "kernels/kernel_case.h"
#include "ops/conv.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/quantize.h"
#include "ops/softmax.h"
#include "support/tensors.h"

namespace swage::testing {
namespace {

const Dim kBatch = Dim::symbol("batch", {1, 2, 5});
const Dim kWidth = Dim::symbol("width", {4, 11, 13});

// With these scales, values of a standard normal use all levels, and a few saturate.
struct Format {
  const char* name;
  DType activations, weights;
  double scale;
  double zero = 0;
};

constexpr Format kSigned = {"i8", DType::i8, DType::i8, 0.021};
constexpr Format kUnsigned = {"u8", DType::u8, DType::i8, 0.011};
constexpr Format kShifted = {"zero_point", DType::u8, DType::i8, 0.021, 119};
constexpr Format kBothUnsigned = {"u8_weights", DType::u8, DType::u8, 0.011};
constexpr Format kE4M3 = {"e4m3", DType::f8e4m3, DType::f8e4m3, 0.007};
constexpr Format kE5M2 = {"e5m2", DType::f8e5m2, DType::f8e4m3, 0.0001};

class Quantized {
 public:
  Quantized(CaseBuilder& builder, const Format& format) : b_(builder), format_(format) {}

  Wire quantize(Value x) {
    return b_.add(op::Quantize{format_.activations},
                  {x, number(format_.scale), number(format_.zero)});
  }
  Wire round_trip(Value x) {
    return b_.add(op::Dequantize{}, {quantize(x), number(format_.scale), number(format_.zero)});
  }
  Wire input(Shape shape) { return round_trip(b_.input(std::move(shape))); }

  // With a scale for each index of the first axis.
  Wire weights(const Ints& shape) {
    Ints channels(shape.size(), 1);
    channels[0] = shape[0];
    Tensor scales(DType::f32, channels);
    const double spread = 1 / std::sqrt(product(to_shape(shape)).constant() / shape[0]);
    for (int64_t i = 0; i < shape[0]; ++i)
      scales.set_real(i, spread * static_cast<double>(3 + i % 5) / 160);
    const Wire scale = b_.constant(std::move(scales));
    const Wire levels =
        b_.add(op::Quantize{format_.weights}, {b_.weights(shape), scale, number(0)});
    return b_.add(op::Dequantize{}, {levels, scale, number(0)});
  }

  Wire conv(Value x, const Ints& filter, const op::Window& window, int64_t groups = 1) {
    const Wire sums = b_.add(op::Conv{window, groups}, {x, weights(filter)});
    return b_.add_channel_bias(sums, b_.weights({filter[0]}) * 0.25);
  }

  Wire linear(Value x, int64_t columns) {
    const Wire matrix = b_.swap_axes(weights({columns, x.shape().back().constant()}), 0, 1);
    return b_.matmul(x, matrix) + b_.weights({columns});
  }

 private:
  Wire number(double value) { return b_.constant(Tensor::floats({}, {static_cast<float>(value)})); }

  CaseBuilder& b_;
  Format format_;
};

using Define = std::function<void(CaseBuilder&, Quantized&)>;

Define convolution(const Shape& input, const Ints& filter, const op::Window& window,
                   int64_t groups = 1) {
  return [=](CaseBuilder& b, Quantized& q) {
    b.output(q.quantize(q.conv(q.input(input), filter, window, groups)));
  };
}

void residual(CaseBuilder& b, Quantized& q) {
  const Wire x = q.input({kBatch, 64, 17, kWidth});
  const Wire shortcut = q.input({kBatch, 320, 17, kWidth});
  b.output(q.quantize(b.relu(q.conv(x, {320, 64, 1, 1}, square_window(2, 1, 0)) + shortcut)));
}

void widening(CaseBuilder& b, Quantized& q) {
  const Wire x = q.conv(q.input({kBatch, 64, 9, kWidth}), {64, 64, 3, 3}, square_window(2, 1, 1));
  const Wire y = q.conv(q.round_trip(b.relu(x)), {256, 64, 1, 1}, square_window(2, 1, 0));
  b.output(q.quantize(b.relu(y + q.input(y.shape()))));
}

void projected_shortcut(CaseBuilder& b, Quantized& q) {
  const Wire x = q.conv(q.input({kBatch, 64, 9, 7}), {128, 64, 1, 1}, square_window(2, 1, 0));
  const Wire y = q.conv(q.input({kBatch, 128, 17, 14}), {128, 128, 1, 1}, square_window(2, 2, 0));
  b.output(q.quantize(b.relu(x + y)));
}

void pooled_stem(CaseBuilder& b, Quantized& q) {
  const Wire x = q.conv(q.input({kBatch, 3, 45, 38}), {64, 3, 7, 7}, square_window(2, 2, 3));
  b.output(q.quantize(
      b.add(op::Pool{Reduction::max, {3, 3}, square_window(2, 2, 1)}, {q.round_trip(x)})));
}

void inverted_bottleneck(CaseBuilder& b, Quantized& q) {
  const Wire x = q.conv(q.input({kBatch, 32, 15, kWidth}), {192, 32, 1, 1}, square_window(2, 1, 0));
  const Wire y = q.conv(q.round_trip(b.relu(x)), {192, 1, 3, 3}, square_window(2, 1, 1), 192);
  b.output(q.quantize(q.conv(q.round_trip(b.relu(y)), {32, 192, 1, 1}, square_window(2, 1, 0))));
}

void gated_into_concat(CaseBuilder& b, Quantized& q) {
  const Wire x = q.input({2, 32, 6, 5});
  const Wire y = q.conv(x, {64, 32, 3, 3}, square_window(2, 1, 1));
  b.output(q.quantize(b.concat({x, y * b.unary(Fn::sigmoid, y)}, 1)));
}

void pooled(CaseBuilder& b, Quantized& q) {
  const Wire x = q.input({kBatch, 48, 9, kWidth});
  for (const Reduction reduction : {Reduction::max, Reduction::sum}) {
    const Wire y = b.add(op::Pool{reduction, {3, 3}, square_window(2, 2, 1)}, {x});
    b.output(q.quantize(reduction == Reduction::sum ? y / 9.0 : y));
  }
}

void feed_forward(CaseBuilder& b, Quantized& q) {
  const Wire y = q.linear(q.input({kBatch, 37, 400}), 192);
  b.output(q.quantize(y * (b.unary(Fn::erf, y * 0.7071) + 1.0) * 0.5));
}

void self_attention(CaseBuilder& b, Quantized& q) {
  const Wire all = b.reshape(q.linear(q.input({kBatch, 77, 256}), 384) * 0.5, {kBatch, 77, 6, 64});
  const auto third = [&](int64_t number) {
    return b.swap_axes(b.slice(all, 2, 2 * number, 2), 1, 2);
  };
  const Wire scores = b.matmul(third(0), b.swap_axes(third(1), 2, 3)) * 0.5;
  b.output(q.quantize(b.swap_axes(b.matmul(b.add(op::Softmax{3}, {scores}), third(2)), 1, 2)));
}

// Wide results, and columns that no vector fits.
void classifier(CaseBuilder& b, Quantized& q) { b.output(q.linear(q.input({kBatch, 300}), 101)); }

// A value that is rounded and clipped, but never stored so.
void unstored_levels(CaseBuilder& b, Quantized& q) {
  const Wire y =
      q.round_trip(q.conv(q.input({2, 16, 5, 7}), {32, 16, 1, 1}, square_window(2, 1, 0)));
  b.output(q.quantize(y * 0.7071 + q.input({2, 32, 5, 7})));
}

// The stream is stored in both forms by one layer.
void normalised_stream(CaseBuilder& b, Quantized& q) {
  const Wire x = b.add(op::Normalize{.axes = {2}}, {b.input({kBatch, 9, 200})}) * b.weights({200});
  b.output(x);
  b.output(q.quantize(x));
  const Wire y = q.linear(q.input({kBatch, 9, 64}), 128);
  b.output(y);
  b.output(q.quantize(y));
}

void conversions(CaseBuilder& b, Quantized& q) {
  const Wire x = b.input({kBatch, 1003});
  b.output(q.quantize(x * x * x));
  b.output(q.round_trip(b.swap_axes(x, 0, 1)));
}

}  // namespace

std::vector<KernelCase> quantized_cases() {
  std::vector<KernelCase> cases;
  const auto add = [&](const std::string& name, const Define& define, const char* tactic,
                       std::initializer_list<Format> formats) {
    for (const Format& format : formats) {
      const auto state = [=](CaseBuilder& b) {
        Quantized quantized(b, format);
        define(b, quantized);
      };
      cases.push_back({name + "_" + format.name, state, Precision::fp16, true, tactic, true});
    }
  };
  const op::Window same = square_window(2, 1, 1);
  add("square", convolution({2, 128, 9, 9}, {128, 128, 3, 3}, same), "wgmma-interleaved",
      {kSigned, kUnsigned, kShifted, kBothUnsigned, kE4M3, kE5M2});
  add("odd_channels", convolution({3, 100, 7, 11}, {77, 100, 3, 3}, square_window(2, 2, 1)),
      "wgmma", {kSigned, kShifted, kE4M3});
  add("ragged_taps", convolution({2, 48, 7, 11}, {96, 48, 3, 3}, same), "wgmma-halo-interleaved",
      {kSigned});
  add("stem", convolution({kBatch, 3, 30, 37}, {64, 3, 7, 7}, square_window(2, 2, 3)), "wgmma",
      {kSigned, kShifted});
  add("short_stem", convolution({2, 3, 20, kWidth}, {32, 3, 6, 6}, square_window(2, 2, 2)), "wgmma",
      {kUnsigned, kShifted});
  add("halo", convolution({2, 64, 19, 23}, {64, 64, 3, 3}, same),
      "wgmma-persistent-halo-interleaved", {kUnsigned, kE4M3});
  add("many_tiles", convolution({3, 32, 83, 79}, {320, 32, 1, 1}, square_window(2, 1, 0)),
      "wgmma-persistent-interleaved", {kUnsigned});
  add("grouped", convolution({2, 128, 6, 7}, {128, 64, 3, 3}, same, 2), "wgmma", {kSigned});
  add("groups_of_4", convolution({2, 64, 6, 7}, {64, 4, 3, 3}, same, 16), "wgmma", {kUnsigned});
  add("depthwise", convolution({kBatch, 48, 9, kWidth}, {48, 1, 3, 3}, same, 48), "depthwise",
      {kSigned, kUnsigned, kShifted, kBothUnsigned, kE4M3});
  add("depthwise_strided", convolution({2, 20, 11, 14}, {20, 1, 5, 7}, square_window(2, 2, 2), 20),
      "depthwise", {kSigned});
  add("depthwise_line", convolution({2, 16, 101}, {16, 1, 39}, square_window(1, 1, 19), 16),
      "depthwise", {kSigned});
  add("residual", residual, "wgmma-interleaved", {kSigned, kUnsigned, kShifted});
  add("gated_into_concat", gated_into_concat, "wgmma", {kSigned, kE4M3});
  add("feed_forward", feed_forward, "wgmma-interleaved", {kSigned, kE4M3});
  add("classifier", classifier, "wgmma", {kShifted, kE4M3});
  add("unstored_levels", unstored_levels, "wgmma", {kSigned, kShifted});
  add("normalised_stream", normalised_stream, "wgmma", {kSigned, kE4M3});
  add("pooled", pooled, "pool", {kSigned, kShifted, kE4M3});
  add("conversions", conversions, "pointwise", {kSigned, kUnsigned, kShifted, kE4M3, kE5M2});
  const auto first_joint = std::ssize(cases);
  add("widening", widening, "wgmma-chain", {kSigned, kUnsigned});
  add("projected_shortcut", projected_shortcut, "wgmma-shortcut", {kUnsigned});
  add("pooled_stem", pooled_stem, "wgmma-pool", {kSigned, kUnsigned});
  add("inverted_bottleneck", inverted_bottleneck, "wgmma-bottleneck", {kUnsigned});
  add("self_attention", self_attention, "wgmma-attend", {kE4M3});
  for (KernelCase& test : std::span(cases).subspan(first_joint)) test.joins = true;
  return cases;
}

}  // namespace swage::testing
