// Fourier transforms, their windows and mel filters.

#include <fmt/core.h>

#include <array>
#include <numbers>

#include "onnx/element_type.h"
#include "onnx/formula.h"
#include "onnx/operators.h"
#include "swage/error.h"

namespace swage::onnx {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

// A transform is a product with a dense matrix, which then takes a gigabyte.
constexpr int64_t kLongestTransform = 8192;

struct Fourier {
  Dim length;
  bool inverse = false;
  bool onesided = false;

  bool gives_real() const { return inverse && onesided; }
  Dim half() const { return floor_div(length, 2) + 1; }
  Dim inputs() const { return gives_real() ? half() : length; }
  Dim outputs() const { return onesided && !inverse ? half() : length; }
};

// [inputs, their real and imaginary parts, outputs, their parts]. Angles are whole numbers of
// quarter steps until they are within one turn.
Wire twiddles(Builder& b, const Fourier& fourier, const Dim& inputs, const Dim& parts) {
  const Wire from = positions_along(b, inputs, 0, 4);
  const Wire steps =
      from * positions_along(b, fourier.outputs(), 2, 4) * (fourier.inverse ? -4 : 4);
  const Wire quarters =
      positions_along(b, fourier.gives_real() ? 1 : 2, 3, 4) - positions_along(b, parts, 1, 4);
  const Wire length = size_as(from, fourier.length);
  const Wire angle = b.cast(b.binary(Fn::mod, steps + quarters * length, length * 4), DType::f64);
  Wire factors = b.unary(Fn::cos, angle * kTurn / size_as(angle, fourier.length * 4));
  if (fourier.gives_real()) {
    // A frequency also stands for its mirror image, unless it is that itself.
    const Wire has_mirror = b.cast(b.binary(Fn::mod, from * 2, length), DType::boolean);
    factors = b.select(has_mirror, factors * 2, factors);
  }
  return fourier.inverse ? factors / size_as(factors, fourier.length) : factors;
}

void expect_transformable(Value x, const Dim& length) {
  if (x.rank() < 2 || (x.shape().back() != 1 && x.shape().back() != 2)) {
    throw_invalid(
        fmt::format("its signal is {}, but must end in an axis of 1 (real) or 2 (complex)",
                    to_string(x.type())));
  }
  if (length.max() < 1) throw_invalid(fmt::format("its length is {}", length.str()));
  if (length.max() <= kLongestTransform) return;
  throw UnsupportedError({.cause = fmt::format("its length reaches {}, but the limit is {}",
                                               length.max(), kLongestTransform),
                          .cure = "transform shorter frames"});
}

// Transforms [..., signal, parts]. A short signal is padded with zeros, which add nothing.
Wire transformed(Wire x, const Fourier& fourier) {
  Builder& b = *x.builder;
  const int axis = x.rank() - 2;
  const Dim inputs = min(x.shape()[axis], fourier.inputs());
  const Wire factors = b.cast(twiddles(b, fourier, inputs, x.shape().back()), x.dtype());
  const Wire sums = b.matmul(b.flatten(b.slice(x, axis, 0, inputs), axis), b.flatten(factors, 2));
  Shape shape = x.shape();
  shape[axis] = fourier.outputs();
  shape.back() = factors.shape().back();
  return b.reshape(sums, std::move(shape));
}

Dim size_input(const Call& call, int index, std::string_view role) {
  const std::vector<Dim> sizes = call.sizes_input(index, role);
  if (sizes.size() == 1 && sizes.front().max() >= 0) return sizes.front();
  throw_invalid(fmt::format("its {} is {}, but must be one size", role, to_string(sizes)));
}

Value dft(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const Ints named = call.has_input(2) ? call.integers_input(2, "axis")
                                       : Ints{call.integer("axis", call.opset() < 20 ? 1 : -2)};
  if (named.size() != 1) throw_invalid("its axis must be one number");
  const int axis = checked_axis(named.front(), x.rank());
  if (axis == x.rank() - 1) throw_invalid("its axis is that of the real and imaginary parts");
  Fourier fourier = {x.shape()[axis], call.flag("inverse"), call.flag("onesided")};
  if (fourier.gives_real()) fourier.length = (fourier.length - 1) * 2;
  if (call.has_input(1)) fourier.length = size_input(call, 1, "dft_length");
  expect_transformable(x, fourier.length);
  const Wire y = transformed(b.swap_axes(b.widen(x), axis, -2), fourier);
  return b.cast(b.swap_axes(y, axis, -2), x.dtype());
}

Value stft(Call& call) {
  Builder& b = call.builder();
  const Wire x =
      call.input(0).rank() == 2 ? b.unsqueeze(call.input(0), {2}) : input_of_rank(call, 0, 3);
  const Dim step = size_input(call, 1, "frame_step");
  if (step.max() < 1) throw_invalid("its frame_step must be positive");
  Dim length = call.has_input(2) ? input_of_rank(call, 2, 1).shape()[0] : x.shape()[1];
  if (call.has_input(3)) length = size_input(call, 3, "frame_length");
  expect_transformable(x, length);
  const Dim count = max(floor_div(x.shape()[1] - length, step) + 1, 0);
  const Wire frame = positions_along(b, count, 1, 4);
  const Wire index = frame * size_as(frame, step) + positions_along(b, length, 2, 4);
  Wire frames = b.widen(b.gather(b.unsqueeze(x, {1}), {2}, {index}));
  if (call.has_input(2)) frames = frames * b.widen(b.reshape(call.input(2), {length, 1}));
  return b.cast(transformed(frames, {length, false, call.flag("onesided", true)}), x.dtype());
}

// a0 - a1 cos(angle) + a2 cos(2 angle)
Value cosine_window(const Call& call, double a0, double a1, double a2 = 0) {
  Builder& b = call.builder();
  const Dim size = size_input(call, 0, "size");
  const Wire steps = b.cast(positions_along(b, size, 0, 1), DType::f64);
  const Wire angle = steps * kTurn / size_as(steps, call.flag("periodic", true) ? size : size - 1);
  Wire window = a0 - b.unary(Fn::cos, angle) * a1;
  if (a2 != 0) window = window + b.unary(Fn::cos, angle * 2) * a2;
  return b.cast(window, to_dtype(call.integer("output_datatype", 1)));
}

Value blackman_window(Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); }
Value hann_window(Call& call) { return cosine_window(call, 0.5, 0.5); }

Value hamming_window(Call& call) {
  if (call.opset() < 29) return cosine_window(call, 25.0 / 46, 21.0 / 46);
  return cosine_window(call, call.real("alpha", 0.54), call.real("beta", 0.46));
}

// Triangles, whose corners are evenly spaced in mels and then rounded down to bins.
Value mel_weight_matrix(Call& call) {
  constexpr double kMelKneeHertz = 700;
  Builder& b = call.builder();
  const Dim bands = size_input(call, 0, "num_mel_bins");
  const Dim length = size_input(call, 1, "dft_length");
  const auto parameter = [&](int index) { return b.cast(call.scalar_input(index), DType::f64); };
  const auto mel = [&](int index) { return b.unary(Fn::log1p, parameter(index) / kMelKneeHertz); };
  const Wire band = b.cast(positions_along(b, bands, 1, 2), DType::f64);
  const Wire spacing = (mel(4) - mel(3)) / size_as(band, bands + 2);
  const auto corner = [&](int offset) {
    const Wire hertz = b.unary(Fn::expm1, (band + offset) * spacing + mel(3)) * kMelKneeHertz;
    return b.unary(Fn::floor, hertz * size_as(band, length + 1) / parameter(2));
  };
  const Wire bin = b.cast(positions_along(b, floor_div(length, 2) + 1, 0, 2), DType::f64);
  const Wire center = corner(1);
  const Wire foot = b.select(b.less(bin, center), corner(0), corner(2));
  const Wire width = one_for_zero(b.unary(Fn::abs, foot - center));
  const Wire weights = b.relu(1 - b.unary(Fn::abs, bin - center) / width);
  return b.cast(weights, to_dtype(call.integer("output_datatype", 1)));
}

constexpr std::string_view kNote = "A matrix product, for lengths up to 8192.";

constexpr auto kOperators = std::to_array<Operator>({
    {"BlackmanWindow", 17, blackman_window},
    {"DFT", 17, dft, kNote},
    {"HammingWindow", 17, hamming_window},
    {"HannWindow", 17, hann_window},
    {"MelWeightMatrix", 17, mel_weight_matrix},
    {"STFT", 17, stft, kNote},
});

}  // namespace

std::span<const Operator> spectrum_operators() { return kOperators; }

}  // namespace swage::onnx
