// Operators that give the same elements another shape or order.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "onnx/dynamic_broadcast.h"
#include "onnx/formula.h"
#include "onnx/operators.h"
#include "swage/error.h"

namespace swage::onnx {
namespace {

Dim is_zero(const Dim& size) { return 1 - is_positive(size) - is_positive(-size); }

// An extent of 0 copies the input's. Where the input may be empty, one that varies is taken at its
// word: it is nearly always a dimension of the input.
Dim copied_if_zero(const Dim& extent, Value x, int axis) {
  if (extent == 0) return x.shape()[axis];
  if (extent.min() > 0 || extent == x.shape()[axis] || product(x.shape()).min() == 0) return extent;
  return extent + is_zero(extent) * x.shape()[axis];
}

// Which extent is -1, if any, may depend on the run.
Value reshape(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const Shape asked = call.sizes_parameter("shape", 1);
  const auto fail = [&](std::string_view why) {
    throw ShapeError({.cause = fmt::format("{} cannot take the shape {}: {}", to_string(x.type()),
                                           to_string(asked), why),
                      .cure = "check the input shapes against those that the model was made for"});
  };
  if (std::ranges::count(asked, Dim(-1)) > 1) fail("only one extent may be -1");
  Shape shape = asked;
  std::vector<Dim> is_inferred;
  Dim inferred = 0;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (asked[axis].max() < -1) fail("an extent is negative");
    b.require_at_least(asked[axis], -1, "an extent and -1");
    inferred += is_inferred.emplace_back(is_positive(-asked[axis]));
    if (!call.flag("allowzero") && axis < x.rank()) {
      shape[axis] = copied_if_zero(asked[axis], x, axis);
    } else if (!call.flag("allowzero") && asked[axis] == 0) {
      fail("a 0 copies an extent that the input lacks");
    }
    if (is_inferred[axis] != 0) shape[axis] = max(shape[axis], is_inferred[axis]);
  }
  if (inferred == 0) return b.reshape(x, std::move(shape));
  b.require_at_least(1, inferred, "1 and the number of extents that are -1");
  const Dim others = product(shape);
  if (others == 0) fail("beside an extent of 0, the -1 could be anything");
  const Dim rest = floor_div(product(x.shape()), others);
  for (int axis = 0; axis < std::ssize(shape); ++axis)
    shape[axis] += is_inferred[axis] * (rest - 1);
  return b.reshape(x, std::move(shape));
}

Value flatten(Call& call) {
  const Wire x = call.input(0);
  const int64_t axis = call.integer("axis", 1);
  return call.builder().flatten(x, axis == x.rank() ? x.rank() : checked_axis(axis, x.rank()));
}

Ints unit_axes(Wire x) {
  Ints axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim& extent = x.shape()[axis];
    if (extent == 1) {
      axes.push_back(axis);
    } else if (extent.min() <= 0 && extent.max() > 1) {
      // No range can exclude 1 from a count, as in nonzero().squeeze().
      x.builder->require_equal(
          is_zero(extent - 1), 0,
          "the number of counts that are 1, which would change the rank, and 0");
    } else if (extent.min() <= 1 && extent.max() >= 1) {
      throw UnsupportedError(
          {.cause = fmt::format("it names no axes, so the rank of its result depends on whether {} "
                                "is 1 in {}",
                                extent.str(), to_string(x.type())),
           .cure = "name the axes in the model, or build for a range that excludes 1"});
    }
  }
  return axes;
}

Value squeeze(Call& call) {
  const Wire x = call.input(0);
  const Ints axes = call.has_parameter("axes", 1) ? call.integers_parameter("axes", 1) : Ints{};
  return call.builder().squeeze(x, axes.empty() ? unit_axes(x) : axes);
}

Value unsqueeze(Call& call) {
  return call.builder().unsqueeze(call.input(0), call.integers_parameter("axes", 1));
}

Value transpose(Call& call) {
  const Wire x = call.input(0);
  Ints listed = axis_range(0, x.rank());
  std::ranges::reverse(listed);
  if (call.has("perm")) listed = call.integers("perm");
  Axes perm;
  for (const int64_t axis : listed) perm.push_back(checked_axis(axis, x.rank()));
  return call.builder().transpose(x, std::move(perm));
}

// Both sides broadcast: an extent of 1 in the shape keeps the input's.
Value expand(Call& call) {
  Builder& b = call.builder();
  Shape shape = call.sizes_input(1, "shape");
  Value x = b.with_rank(call.input(0), static_cast<int>(shape.size()));
  shape.insert(shape.begin(), x.rank() - shape.size(), 1);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] == 1) continue;
    const Dim extent = joint_extent(x.shape()[axis], shape[axis]);
    if (shape[axis] != 1 && shape[axis] != extent) {
      b.require_equal(shape[axis] + is_zero(shape[axis] - 1) * (extent - shape[axis]), extent,
                      "an extent of the target and of the input");
    }
    x = stretch(b, x, axis, extent);
    shape[axis] = extent;
  }
  return b.broadcast(x, std::move(shape));
}

Value tile(Call& call) {
  Builder& b = call.builder();
  Wire x = call.input(0);
  const std::vector<Dim> repeats = call.sizes_input(1, "repeats");
  if (std::ssize(repeats) != x.rank()) {
    throw_invalid(fmt::format("it has {} repeats for {}", repeats.size(), to_string(x.type())));
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] == 1) continue;
    Shape spread = x.shape();
    spread.insert(spread.begin() + axis, moderated(repeats[axis]));
    Shape merged = x.shape();
    merged[axis] *= spread[axis];
    x = b.reshape(b.broadcast(b.unsqueeze(x, {axis}), std::move(spread)), std::move(merged));
  }
  return x;
}

// Whether the place in a block varies more slowly than the channel, along the deep tensor's axis 1.
bool is_block_major(const NodeView& node) { return choice(node, "mode", {"DCR", "CRD"}) == 0; }

Value depth_to_space(Call& call) {
  Builder& b = call.builder();
  const Wire x = input_of_rank(call, 0, 4);
  const Shape& in = x.shape();
  const int64_t block = count_attribute(call, "blocksize");
  const Dim channels = exact_quotient(b, in[1], block * block, "the number of channels");
  const Wire blocks =
      is_block_major(call)
          ? b.transpose(split_axis(x, 1, {block, block, channels}), {0, 3, 4, 1, 5, 2})
          : b.transpose(split_axis(x, 1, {channels, block, block}), {0, 1, 4, 2, 5, 3});
  return b.reshape(blocks, {in[0], channels, in[2] * block, in[3] * block});
}

Value space_to_depth(Call& call) {
  Builder& b = call.builder();
  const Wire x = input_of_rank(call, 0, 4);
  const Shape& in = x.shape();
  const int64_t block = count_attribute(call, "blocksize");
  const Dim height = exact_quotient(b, in[2], block, "the height");
  const Dim width = exact_quotient(b, in[3], block, "the width");
  const Wire blocks = b.reshape(x, {in[0], in[1], height, block, width, block});
  const Axes perm = is_block_major(call) ? Axes{0, 3, 5, 1, 2, 4} : Axes{0, 1, 3, 5, 2, 4};
  return b.reshape(b.transpose(blocks, perm), {in[0], in[1] * block * block, height, width});
}

constexpr std::string_view kKnownAxes = "The axes are known at build time.";

constexpr auto kOperators = std::to_array<Operator>({
    {"DepthToSpace", 1, depth_to_space},
    {"Expand", 8, expand},
    {"Flatten", 1, flatten},
    {"Reshape", 1, reshape},
    {"SpaceToDepth", 1, space_to_depth},
    {"Squeeze", 1, squeeze, kKnownAxes},
    {"Tile", 6, tile},
    {"Transpose", 1, transpose},
    {"Unsqueeze", 1, unsqueeze, kKnownAxes},
});

}  // namespace

std::span<const Operator> shape_operators() { return kOperators; }

}  // namespace swage::onnx
