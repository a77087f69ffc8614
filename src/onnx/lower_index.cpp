// Operators that cut, join or surround elements.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "onnx/formula.h"
#include "onnx/operators.h"
#include "ops/checks.h"

namespace swage::onnx {
namespace {

void expect_length(std::string_view name, size_t length, size_t wanted) {
  if (length == wanted) return;
  throw_invalid(fmt::format("'{}' has {} values, but its axes need {}", name, length, wanted));
}

// In the node's own order, which its other parameters follow.
Axes listed_axes(const Call& call, int input, int default_count) {
  const int rank = call.input(0).rank();
  const Ints listed = call.has_parameter("axes", input) ? call.integers_parameter("axes", input)
                                                        : axis_range(0, default_count);
  Axes axes = checked_axes(listed, rank);
  std::ranges::transform(listed, axes.begin(),
                         [&](int64_t axis) { return checked_axis(axis, rank); });
  return axes;
}

Wire slice_axis(Wire x, int axis, const Dim& start, const Dim& end, int64_t step) {
  if (step == 0) throw_invalid(fmt::format("its step on axis {} is 0", axis));
  const Dim& extent = x.shape()[axis];
  const Dim highest = step > 0 ? extent : extent - 1;
  const Dim first = min(max(from_start(start, extent), 0), highest);
  const Dim last = min(max(from_start(end, extent), step > 0 ? 0 : -1), highest);
  const Dim count = ceil_div(max(step > 0 ? last - first : first - last, 0), std::abs(step));
  if (count.max() > 1) return x.builder->slice(x, axis, first, count, step);
  return x.builder->slice(x, axis, count == 0 ? 0 : first, count);
}

// Positions from data need no bounds of their own, as all beyond the extent mean the same.
std::vector<Dim> slice_positions(const Call& call, std::string_view name, int index) {
  if (call.has(name) || !is_integer(call.input(index).dtype()) || known_sizes(call.input(index))) {
    return call.sizes_parameter(name, index);
  }
  int64_t longest = 0;
  for (const Dim& extent : call.input(0).shape()) longest = std::max(longest, extent.max());
  const Wire positions = call.builder().cast(call.input(index), DType::i64);
  // Kernels are tuned for the middle of a range, so that of the ends lies at the extent.
  const int64_t highest = name == "ends" ? 3 * longest : longest;
  return call.sizes_from(clamped(positions, -longest - 1, highest), index, name);
}

Value slice(Call& call) {
  const std::vector<Dim> starts = slice_positions(call, "starts", 1);
  const std::vector<Dim> ends = slice_positions(call, "ends", 2);
  const Axes axes = listed_axes(call, 3, static_cast<int>(starts.size()));
  const Ints steps = call.has_input(4) ? call.integers_input(4, "steps") : Ints(axes.size(), 1);
  expect_length("starts", starts.size(), axes.size());
  expect_length("ends", ends.size(), axes.size());
  expect_length("steps", steps.size(), axes.size());
  Wire x = call.input(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    x = slice_axis(x, axes[i], starts[i], ends[i], moderated(steps[i]).constant());
  }
  return x;
}

std::vector<Dim> part_sizes(const Call& call, const Dim& extent) {
  Builder& b = call.builder();
  const int count = call.output_count();
  if (count == 0) throw_invalid("it has no outputs");
  if (call.has_parameter("split", 1)) {
    std::vector<Dim> sizes = call.sizes_parameter("split", 1);
    if (std::ssize(sizes) == count) return sizes;
    if (!sizes.empty())
      throw_invalid(fmt::format("it has {} sizes for {} outputs", sizes.size(), count));
  }
  if (call.integer("num_outputs", count) != count) {
    throw_invalid(
        fmt::format("'num_outputs' is {}, but it has {}", call.integer("num_outputs"), count));
  }
  const Dim part = call.opset() < 18
                       ? exact_quotient(b, extent, count, "the extent of the split axis")
                       : ceil_div(extent, count);
  std::vector<Dim> sizes;
  sizes.reserve(count);
  for (int i = 0; i < count; ++i)
    sizes.push_back(i == 0 ? part : max(min(part, extent - part * i), 0));
  return sizes;
}

Value split(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const int axis = checked_axis(call.integer("axis", 0), x.rank());
  const std::vector<Dim> sizes = part_sizes(call, x.shape()[axis]);
  std::vector<Value> parts;
  Dim start = 0;
  for (const Dim& size : sizes) {
    parts.push_back(b.slice(x, axis, start, moderated(size)));
    call.set_output(static_cast<int>(parts.size()) - 1, parts.back());
    start += size;
  }
  b.require_equal(start, x.shape()[axis], "the sum of the parts and the extent of the split axis");
  return parts.front();
}

Value concat(Call& call) { return call.builder().concat(call.inputs(), call.integer("axis")); }

enum class PadMode : uint8_t { constant, edge, reflect, wrap };

// Fills the margins of one axis from the elements that remain after any cropping.
Wire extend_axis(Wire x, int axis, const Dim& before, const Dim& after, PadMode mode) {
  Builder& b = *x.builder;
  const Dim extent = x.shape()[axis] + min(before, 0) + min(after, 0);
  const Wire kept = b.slice(x, axis, max(-before, 0), extent);
  if (before.max() <= 0 && after.max() <= 0) return kept;
  Wire from = positions_along(b, x.shape()[axis] + before + after, axis, x.rank());
  from = from - size_as(from, max(before, 0));
  if (mode == PadMode::wrap) from = b.binary(Fn::mod, from, size_as(from, extent));
  if (mode == PadMode::reflect) {
    const Wire last = size_as(from, extent - 1);
    const bool reflects_once = is_never_negative(extent - 1 - max(before, after));
    from = reflects_once ? b.unary(Fn::abs, from) : b.binary(Fn::mod, from, last * 2);
    from = last - b.unary(Fn::abs, last - from);
  }
  return b.gather(kept, {axis}, {from});  // which clamps to the edge
}

Value pad(Call& call) {
  Builder& b = call.builder();
  Wire x = call.input(0);
  const auto mode =
      static_cast<PadMode>(choice(call, "mode", {"constant", "edge", "reflect", "wrap"}));
  const std::vector<Dim> pads = call.sizes_parameter("pads", 1);
  const Axes axes = listed_axes(call, 3, x.rank());
  expect_length("pads", pads.size(), 2 * axes.size());
  std::vector<Dim> before(x.rank());
  std::vector<Dim> after(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    before[axes[i]] = moderated(pads[i]);
    after[axes[i]] = moderated(pads[axes.size() + i]);
  }
  if (mode == PadMode::constant) {
    const bool is_given = call.has_input(2) && product(call.input(2).shape()) != 0;
    return b.pad(x, before, after,
                 is_given ? call.scalar_input(2) : b.scalar_like(x, call.real("value", 0)));
  }
  for (const int axis : axes) x = extend_axis(x, axis, before[axis], after[axis], mode);
  return x;
}

// An odd element is added or removed at the end.
Value center_crop_pad(Call& call) {
  Wire x = call.input(0);
  const std::vector<Dim> sizes = call.sizes_input(1, "shape");
  const Axes axes = listed_axes(call, 2, x.rank());
  expect_length("shape", sizes.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim growth = moderated(sizes[i]) - x.shape()[axes[i]];
    const Dim before = floor_div(max(growth, 0), 2) - floor_div(max(-growth, 0), 2);
    x = pad_axis(x, axes[i], before, growth - before);
  }
  return x;
}

Value trilu(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  op::expect_rank_at_least(2, x.type());
  const Wire diagonal = b.positions(x.shape(), -1) - b.positions(x.shape(), -2);
  const Wire edge =
      call.has_input(1) ? b.cast(call.scalar_input(1), DType::i64) : size_as(diagonal, 0);
  return where(
      call.flag("upper", true) ? b.greater_equal(diagonal, edge) : b.less_equal(diagonal, edge), x,
      0);
}

constexpr auto kOperators = std::to_array<Operator>({
    {"CenterCropPad", 18, center_crop_pad},
    {"Concat", 4, concat},
    {"Pad", 2, pad, "The axes are known at build time."},
    {"Slice", 1, slice, "The axes and steps are known at build time."},
    {"Split", 2, split},
    {"Trilu", 14, trilu},
});

}  // namespace

std::span<const Operator> index_operators() { return kOperators; }

}  // namespace swage::onnx
