#include "onnx/resize_geometry.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "onnx/folding_builder.h"
#include "onnx/formula.h"

namespace swage::onnx {
namespace {

constexpr float kLargestScale = 1 << 20;

// The first convergent of the continued fraction that rounds to `value`: 0.7f stands for 7 / 10.
Scale simplest_fraction(float value) {
  if (std::isnan(value) || value < 1 / kLargestScale || value > kLargestScale) {
    throw_invalid(fmt::format("it has the scale {}, but takes {} to {}", value, 1 / kLargestScale,
                              kLargestScale));
  }
  int64_t divisor = int64_t{1} << 43;
  if (value >= 1) divisor >>= 20;
  auto dividend = static_cast<int64_t>(static_cast<double>(value) * static_cast<double>(divisor));
  int64_t up = 1;
  int64_t down = 0;
  int64_t last_up = 0;
  int64_t last_down = 1;
  do {
    const int64_t whole = dividend / divisor;
    last_up = std::exchange(up, whole * up + last_up);
    last_down = std::exchange(down, whole * down + last_down);
    dividend = std::exchange(divisor, dividend % divisor);
  } while (static_cast<float>(static_cast<double>(up) / static_cast<double>(down)) != value);
  return {up, down};
}

bool has_elements(const Call& call, int index) {
  return call.has_input(index) && product(call.input(index).shape()) != 0;
}

void expect_one_for_each(std::string_view what, size_t count, size_t axes) {
  if (count == axes) return;
  throw_invalid(fmt::format("it has {} {}, but resizes {} axes", count, what, axes));
}

std::vector<float> read_scales(const Call& call, int index) {
  if (call.has("scales")) return call.reals("scales");
  const Tensor scales = call.constant_input(index, "scales").cast(DType::f32);
  return {scales.values<float>().begin(), scales.values<float>().end()};
}

void apply_scales(std::vector<ResizedAxis>& axes, const std::vector<float>& scales) {
  expect_one_for_each("scales", scales.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    ResizedAxis& each = axes[i];
    each.scale = simplest_fraction(scales[i]);
    each.output = floor_div(each.input * each.scale.up, each.scale.down);
    each.shrinkage = ceil_div(each.scale.down, each.scale.up);
  }
}

void apply_sizes(std::vector<ResizedAxis>& axes, const std::vector<Dim>& sizes) {
  expect_one_for_each("sizes", sizes.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    ResizedAxis& each = axes[i];
    if (sizes[i].max() < 0) throw_invalid(fmt::format("it has the size {}", sizes[i].str()));
    each.output = sizes[i];
    if (each.output == each.input) continue;
    const int64_t factor = each.output.opt() / std::max<int64_t>(each.input.opt(), 1);
    if (factor > 0 && each.output == each.input * factor) {
      each.scale = {factor, 1};
      continue;
    }
    each.scale = {max(each.output, 1), max(each.input, 1)};
    each.shrinkage = max(ceil_div(each.scale.down, each.scale.up), 1);
  }
}

// Gives all axes the least of their scales, or the greatest.
void keep_aspect_ratio(std::vector<ResizedAxis>& axes, bool least) {
  if (axes.empty()) return;
  Scale chosen = axes.front().scale;
  Dim shrinkage = 1;
  for (const ResizedAxis& each : axes) {
    const Dim excess = each.scale.up * chosen.down - chosen.up * each.scale.down;
    const Dim wins = min(max(least ? -excess : excess, 0), 1);
    chosen = {chosen.up + wins * (each.scale.up - chosen.up),
              chosen.down + wins * (each.scale.down - chosen.down)};
    shrinkage = max(shrinkage, each.shrinkage);
  }
  // Choosing among the extents, and not by `chosen`, keeps their bounds tight.
  for (ResizedAxis& each : axes) {
    const auto rounded = [&](const Scale& scale) {
      return floor_div(each.input * scale.up * 2 + scale.down, scale.down * 2);
    };
    for (const ResizedAxis& other : axes) {
      if (&other == &each) continue;
      const Dim extent = rounded(other.scale);
      each.output = least ? min(each.output, extent) : max(each.output, extent);
    }
  }
  for (ResizedAxis& each : axes) {
    each.scale = chosen;
    each.shrinkage = shrinkage;
  }
}

void apply_crop(std::vector<ResizedAxis>& axes, Wire roi) {
  Builder& b = *roi.builder;
  const auto count = static_cast<int64_t>(axes.size());
  b.require_equal(roi.shape()[0], 2 * count, "the length of roi and twice the number of axes");
  const Wire wide = b.cast(roi, DType::f64);
  const auto element = [&](int64_t at) { return b.reshape(b.slice(wide, 0, at, 1), {}); };
  const Tensor* known = known_constant(roi);
  for (int64_t i = 0; i < count; ++i) {
    const bool is_whole = known != nullptr && known->real(i) == 0 && known->real(count + i) == 1;
    if (is_whole && axes[i].input == axes[i].output) continue;
    axes[i].crop = {element(i), element(count + i)};
  }
}

Wire cropped_positions(Wire steps, const ResizedAxis& resized, Wire start, Wire end) {
  // A single element lies in the middle.
  const Dim single = max(2 - resized.output, 0);
  const Wire share =
      (steps + size_as(steps, single) / 2) / size_as(steps, max(resized.output - 1, 1));
  return (start * (1 - share) + end * share) * size_as(steps, resized.input - 1);
}

}  // namespace

Transform read_transform(const NodeView& node) {
  if (node.opset() < kResizeModesOpset) return Transform::asymmetric;
  return static_cast<Transform>(
      choice(node, "coordinate_transformation_mode",
             {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
              "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}));
}

std::vector<ResizedAxis> read_resized_axes(const Call& call) {
  const Wire x = call.input(0);
  const Ints named = call.has("axes") ? call.integers("axes") : axis_range(0, x.rank());
  std::vector<ResizedAxis> axes(checked_axes(named, x.rank()).size());
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].axis = checked_axis(named[i], x.rank());
    axes[i].input = x.shape()[axes[i].axis];
  }
  if (has_elements(call, 3)) {
    if (has_elements(call, 2)) throw_invalid("it has both scales and sizes, but takes only one");
    apply_sizes(axes, call.sizes_input(3, "sizes"));
    const int policy =
        choice(call, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    if (policy != 0) keep_aspect_ratio(axes, policy == 1);
  } else {
    apply_scales(axes, read_scales(call, call.opset() < kResizeModesOpset ? 1 : 2));
  }
  if (read_transform(call) == Transform::tf_crop_and_resize) {
    apply_crop(axes, input_of_rank(call, 1, 1));
  }
  std::erase_if(axes, [](const ResizedAxis& each) {
    return each.input == each.output && each.scale.up == each.scale.down && !each.crop;
  });
  return axes;
}

Wire source_positions(Builder& b, const ResizedAxis& resized, Transform transform, int rank) {
  const Wire steps = b.cast(positions_along(b, resized.output, resized.axis, rank), DType::f64);
  if (resized.crop) {
    return cropped_positions(steps, resized, resized.crop->first, resized.crop->second);
  }
  // Whole numbers up to the one division.
  const auto line = [&](const Dim& slope, const Dim& offset, const Dim& divisor) {
    return (steps * size_as(steps, slope) + size_as(steps, offset)) / size_as(steps, divisor);
  };
  const auto& [up, down] = resized.scale;
  const Dim& output = resized.output;
  switch (transform) {
    case Transform::half_pixel: return line(down * 2, down - up, up * 2);
    case Transform::half_pixel_symmetric:
      return line(down * 2, (resized.input - 1) * up + (1 - output) * down, up * 2);
    case Transform::pytorch_half_pixel:
      return line(down * 2, (down - up) * min(output - 1, 1), up * 2);
    case Transform::asymmetric: return line(down, 0, up);
    case Transform::tf_half_pixel_for_nn: return line(down * 2, down, up * 2);
    default: return line(resized.input - 1, 0, max(output - 1, 1));
  }
}

}  // namespace swage::onnx
