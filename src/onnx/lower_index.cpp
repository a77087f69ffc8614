// Operators that pick, join or surround elements.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "onnx/operators.h"
#include "ops/pad.h"
#include "swage/error.h"

namespace swage::onnx {
namespace {

// Beyond any extent, yet far from overflowing.
constexpr int64_t kFar = int64_t{1} << 41;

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

Dim moderated(const Dim& size) {
  return size.is_constant() ? std::clamp(size.constant(), -kFar, kFar) : size;
}

// A negative position counts from the end. Its sign may depend on the run.
Dim from_start(const Dim& position, const Dim& extent) {
  const Dim near = moderated(position);
  const Dim is_negative = min(max(-near, 0), 1);
  return near + is_negative * extent;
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

Value slice(Call& call) {
  const std::vector<Dim> starts = call.sizes_parameter("starts", 1);
  const std::vector<Dim> ends = call.sizes_parameter("ends", 2);
  const Axes axes = listed_axes(call, 3, static_cast<int>(starts.size()));
  const Ints steps = call.has_input(4) ? call.integers_input(4, "steps") : Ints(axes.size(), 1);
  expect_length("starts", starts.size(), axes.size());
  expect_length("ends", ends.size(), axes.size());
  expect_length("steps", steps.size(), axes.size());
  Wire x = call.input(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    x = slice_axis(x, axes[i], starts[i], ends[i], std::clamp(steps[i], -kFar, kFar));
  }
  return x;
}

Value gather(Call& call) {
  Builder& b = call.builder();
  const Wire data = call.input(0);
  const int axis = checked_axis(call.integer("axis", 0), data.rank());
  const Dim& extent = data.shape()[axis];
  std::vector<Value> picks;
  for (const Dim& index : call.sizes_input(1, "indices")) {
    if (index.min() >= extent.max() || index.max() < -extent.max()) {
      throw ShapeError(
          {.cause = fmt::format("the index {} is out of range for axis {} of {}", index.str(), axis,
                                to_string(data.type())),
           .cure = "check the input shapes against those that the model was made for"});
    }
    picks.push_back(b.slice(data, axis, from_start(index, extent), 1));
  }
  if (picks.empty()) picks.push_back(b.slice(data, axis, 0, 0));
  const Shape& index_shape = call.input(1).shape();
  Shape shape = data.shape();
  shape.insert(shape.erase(shape.begin() + axis), index_shape.begin(), index_shape.end());
  return b.reshape(b.concat(std::move(picks), axis), std::move(shape));
}

Value concat(Call& call) { return call.builder().concat(call.inputs(), call.integer("axis")); }

Value pad(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const std::vector<Dim> pads = call.sizes_parameter("pads", 1);
  const Axes axes = listed_axes(call, 3, x.rank());
  expect_length("pads", pads.size(), 2 * axes.size());
  if (std::ranges::all_of(pads, [](const Dim& amount) { return amount == 0; })) return x;
  op::Pad padding = {std::vector<Dim>(x.rank()), std::vector<Dim>(x.rank())};
  for (size_t i = 0; i < axes.size(); ++i) {
    padding.before[axes[i]] = moderated(pads[i]);
    padding.after[axes[i]] = moderated(pads[axes.size() + i]);
  }
  const Wire fill =
      call.has_input(2) ? call.scalar_input(2) : b.scalar_like(x, call.real("value", 0));
  return b.add(std::move(padding), {x, fill});
}

std::string refuse_pad(const NodeView& node) {
  const std::string_view mode = node.text("mode", "constant");
  return mode == "constant" ? "" : fmt::format("the mode '{}' is not supported", mode);
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Concat", 4, concat},
    {"Gather", 1, gather, "At most 256 indices, which are known at build time."},
    {"Pad", 2, pad, "Constant mode. The amounts are known at build time.", refuse_pad},
    {"Slice", 1, slice, "The bounds, axes and steps are known at build time."},
});

}  // namespace

std::span<const Operator> index_operators() { return kOperators; }

}  // namespace swage::onnx
