// Resize and Upsample.

#include <array>
#include <utility>

#include "onnx/formula.h"
#include "onnx/interpolation.h"
#include "onnx/operators.h"
#include "onnx/resize_geometry.h"

namespace swage::onnx {
namespace {

// Axes are interpolated together, with no tensor between them, up to so many loads an element.
constexpr size_t kMostLoads = 16;

enum class Rounding : uint8_t { half_down, half_up, down, up };

Rounding read_rounding(const Call& call, const Scale& scale) {
  if (call.opset() < kResizeModesOpset) {
    return (scale.up - scale.down).max() < 0 ? Rounding::up : Rounding::down;
  }
  return static_cast<Rounding>(
      choice(call, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
}

Wire rounded(Wire position, Rounding rounding) {
  Builder& b = *position.builder;
  switch (rounding) {
    case Rounding::half_down: return b.unary(Fn::ceil, position - 0.5);
    case Rounding::half_up: return b.unary(Fn::floor, position + 0.5);
    case Rounding::down: return b.unary(Fn::floor, position);
    default: return b.unary(Fn::ceil, position);
  }
}

// Whether element `i` of the result is element `i / scale` of the input.
bool only_repeats(const ResizedAxis& resized, Transform transform, Rounding rounding) {
  if (resized.scale.down != 1 || resized.output != resized.input * resized.scale.up) return false;
  switch (transform) {
    case Transform::half_pixel:
    case Transform::half_pixel_symmetric:
    case Transform::pytorch_half_pixel:
      return rounding == Rounding::half_down || rounding == Rounding::half_up;
    case Transform::asymmetric:
      return rounding == Rounding::down ||
             (rounding == Rounding::half_down && resized.scale.up == 2);
    case Transform::tf_half_pixel_for_nn: return rounding == Rounding::down;
    default: return false;
  }
}

Wire resize_nearest(const Call& call, const std::vector<ResizedAxis>& axes, Transform transform) {
  Builder& b = call.builder();
  Wire y = call.input(0);
  for (const ResizedAxis& each : axes) {
    const Rounding rounding = read_rounding(call, each.scale);
    if (only_repeats(each, transform, rounding)) {
      y = repeat_elements(y, each.axis, each.scale.up);
    } else {
      const Wire index = rounded(source_positions(b, each, transform, y.rank()), rounding);
      y = b.gather(y, {each.axis}, {b.cast(index, DType::i64)});
    }
  }
  return y;
}

// Shares the weight of the taps outside the axis among the others.
void exclude_outside(std::vector<Tap>& taps, const Dim& extent) {
  Wire total;
  for (Tap& tap : taps) {
    tap.weight = where(is_within(tap.index, extent), tap.weight, 0);
    total = total ? total + tap.weight : tap.weight;
  }
  const Wire divisor = one_for_zero(total);
  for (Tap& tap : taps) tap.weight = tap.weight / divisor;
}

// The filter widens as the axis shrinks, so its taps lie along an axis of their own.
Wire antialiased(const Call& call, Wire x, const ResizedAxis& resized, Wire positions,
                 const Filter& filter) {
  Builder& b = call.builder();
  const Ints tap_axis = {resized.axis + 1};
  const Wire center = b.unsqueeze(positions, tap_axis);
  const Dim radius = resized.shrinkage * filter.radius();
  const Wire first = b.cast(b.unary(Fn::floor, center), DType::i64) - b.sizes({}, {radius - 1});
  const Wire index = first + positions_along(b, radius * 2, resized.axis + 1, center.rank());
  const auto& [up, down] = resized.scale;
  const Wire narrowing = size_as(center, min(up, down)) / size_as(center, down);
  Wire weights = filter.weight((b.cast(index, DType::f64) - center) * narrowing);
  if (call.flag("exclude_outside")) weights = where(is_within(index, resized.input), weights, 0);
  weights = weights / one_for_zero(b.reduce(Reduction::sum, weights, tap_axis, true));
  const DType dtype = weight_type(call.input(0).dtype());
  const Wire neighbours =
      b.cast(b.gather(b.unsqueeze(x, tap_axis), {resized.axis}, {index}), dtype);
  return b.reduce(Reduction::sum, neighbours * b.cast(weights, dtype), tap_axis, false);
}

Wire rounded_to(Wire x, DType dtype) {
  Builder& b = *x.builder;
  if (is_float(dtype) || x.dtype() == dtype) return b.cast(x, dtype);
  return saturated(b.unary(Fn::round, x), dtype);
}

Wire resize_filtered(const Call& call, const std::vector<ResizedAxis>& axes, Transform transform,
                     const Filter& filter) {
  Wire y = call.input(0);
  const DType dtype = y.dtype();
  std::vector<AxisTaps> pending;
  size_t loads = 1;
  for (const ResizedAxis& each : axes) {
    const Wire positions = source_positions(call.builder(), each, transform, y.rank());
    if (call.flag("antialias") && each.shrinkage != 1) {
      y = antialiased(call, y, each, positions, filter);
      continue;
    }
    std::vector<Tap> taps = taps_around(positions, filter, weight_type(dtype));
    if (call.flag("exclude_outside")) exclude_outside(taps, each.input);
    loads *= taps.size();
    if (loads > kMostLoads) {
      y = interpolate(y, std::exchange(pending, {}));
      loads = taps.size();
    }
    pending.push_back({each.axis, std::move(taps)});
  }
  return rounded_to(interpolate(y, pending), dtype);
}

Wire extrapolated(const Call& call, Wire y, const ResizedAxis& resized) {
  Builder& b = call.builder();
  const Wire position = source_positions(b, resized, Transform::tf_crop_and_resize, y.rank());
  const Wire inside = b.equal(position, clamped(position, 0, resized.input - 1));
  return where(inside, y, call.real("extrapolation_value", 0));
}

Value resize(Call& call) {
  const std::vector<ResizedAxis> axes = read_resized_axes(call);
  const Transform transform = read_transform(call);
  const int mode = choice(call, "mode", {"nearest", "cubic", "linear", "bilinear"});
  const Filter filter = {.cubic = mode == 1, .cubic_slope = call.real("cubic_coeff_a", -0.75)};
  Wire y = mode == 0 ? resize_nearest(call, axes, transform)
                     : resize_filtered(call, axes, transform, filter);
  for (const ResizedAxis& each : axes) {
    if (each.crop) y = extrapolated(call, y, each);
  }
  return y;
}

std::string refuse_removed(const NodeView& node) {
  return node.opset() < kResizeModesOpset ? "" : "ONNX removed it in opset 10; use Resize";
}

constexpr std::string_view kNote = "Scales must be constants; sizes may vary.";

constexpr auto kOperators = std::to_array<Operator>({
    {"Resize", 10, resize, kNote},
    {"Upsample", 7, resize, "Scales must be constants.", refuse_removed},
});

}  // namespace

std::span<const Operator> resize_operators() { return kOperators; }

}  // namespace swage::onnx
