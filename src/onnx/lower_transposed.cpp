// Operators that undo the sliding of a window.

#include <fmt/core.h>

#include <array>

#include "onnx/formula.h"
#include "onnx/operators.h"
#include "onnx/window_attributes.h"
#include "ops/conv.h"

namespace swage::onnx {
namespace {

// The part of an axis of the whole transposed convolution that the node keeps.
struct Crop {
  Dim start, count;
};

std::vector<Crop> read_crops(const Call& call, const op::Window& window, const Shape& taps) {
  const Shape inputs = spatial_extents(call.input(0));
  const int rank = window.rank();
  const Ints extra = optional_list(call, "output_padding", rank, 0);
  const std::string_view mode = call.text("auto_pad", "NOTSET");
  Ints wanted;
  if (call.has("output_shape")) {
    // Some exporters include the batch and the channels.
    const bool is_whole = std::ssize(call.integers("output_shape")) == rank + 2;
    const Ints& all = checked_list(call, "output_shape", is_whole ? rank + 2 : rank, 0);
    wanted.assign(all.end() - rank, all.end());
  }
  std::vector<Crop> crops;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t stride = window.strides[axis];
    const Dim whole = (inputs[axis] - 1) * stride + reach(window, axis, taps[axis]) + extra[axis];
    if (wanted.empty() && !mode.starts_with("SAME")) {
      crops.push_back({window.before[axis], whole - window.before[axis] - window.after[axis]});
      continue;
    }
    const Dim count = wanted.empty() ? inputs[axis] * stride : wanted[axis];
    const Dim cut = max(whole - count, 0);
    crops.push_back({mode == "SAME_UPPER" ? floor_div(cut, 2) : ceil_div(cut, 2), count});
  }
  return crops;
}

// Splits an axis of taps into [taps of a phase, reversed; phases], where a phase is the remainder
// of an output's position by the stride. Zeros fill the gaps of a dilation.
Wire split_into_phases(Wire weights, int axis, int64_t stride, int64_t dilation) {
  Builder& b = *weights.builder;
  const Dim taps = weights.shape()[axis];
  const int64_t spacing = stride == 1 ? 1 : dilation;
  const Dim per_phase = ceil_div((taps - 1) * spacing + 1, stride);
  Shape spaced = weights.shape();
  spaced[axis] = taps * spacing;
  if (spacing > 1) {
    weights =
        b.reshape(pad_axis(b.unsqueeze(weights, {axis + 1}), axis + 1, 0, spacing - 1), spaced);
  }
  weights = pad_axis(weights, axis, 0, per_phase * stride - spaced[axis]);
  weights = split_axis(weights, axis, {per_phase, stride});
  return per_phase == 1 ? weights : b.slice(weights, axis, per_phase - 1, per_phase, -1);
}

// [C, M / groups, taps...] becomes [groups * phases * M / groups, C / groups, taps of a phase...].
Wire phase_filters(Wire weights, const op::Window& window, int64_t groups) {
  Builder& b = *weights.builder;
  const int rank = window.rank();
  const Dim members = exact_quotient(b, weights.shape()[0], groups, "the number of channels");
  Shape shape = {weights.shape()[1] * groups * product(to_shape(window.strides)), members};
  weights = split_axis(weights, 0, {groups, members});
  Axes perm = {0};
  for (int axis = 0; axis < rank; ++axis) {
    const int at = 3 + 2 * axis;
    weights = split_into_phases(weights, at, window.strides[axis], window.dilations[axis]);
    shape.push_back(weights.shape()[at]);
    perm.push_back(at + 1);
  }
  perm.insert(perm.end(), {2, 1});
  for (int axis = 0; axis < rank; ++axis) perm.push_back(3 + 2 * axis);
  return b.reshape(b.transpose(weights, std::move(perm)), std::move(shape));
}

// Moves the phases from the channels to their places along the spatial axes.
Wire interleave_phases(Wire y, const Ints& strides, int64_t groups, const Dim& filters) {
  Builder& b = *y.builder;
  const auto rank = static_cast<int>(strides.size());
  Shape shape = {y.shape()[0], filters * groups};
  Axes perm = {0, 1, rank + 2};
  for (int axis = 0; axis < rank; ++axis) {
    shape.push_back(y.shape()[axis + 2] * strides[axis]);
    perm.insert(perm.end(), {rank + 3 + axis, 2 + axis});
  }
  if (shape == y.shape()) return y;
  const Wire split = split_axis(y, 1, joined(joined({groups}, to_shape(strides)), {filters}));
  return b.reshape(b.transpose(split, std::move(perm)), std::move(shape));
}

// Each phase of the result is a convolution of stride 1, and one op::Conv computes them all.
Value conv_transpose(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const Shape taps = read_filter_extents(call);
  const op::Window declared = read_window(call, spatial_extents(x), taps);
  const int64_t groups = count_attribute(call, "group", 1);
  const Wire filters = phase_filters(call.input(1), declared, groups);
  std::vector<Crop> crops = read_crops(call, declared, taps);
  op::Window window;
  for (int axis = 0; axis < declared.rank(); ++axis) {
    const int64_t stride = declared.strides[axis];
    window.strides.push_back(1);
    window.dilations.push_back(stride == 1 ? declared.dilations[axis] : 1);
    const Dim overhang = reach(window, axis, filters.shape()[axis + 2]) - 1;
    Crop& crop = crops[axis];
    const Dim skipped = min(floor_div(crop.start, stride), overhang);
    window.before.push_back(overhang - skipped);
    window.after.push_back(max(ceil_div(crop.start + crop.count, stride) - x.shape()[axis + 2], 0));
    crop.start += -skipped * stride;
  }
  const Wire phases = b.add(op::Conv{window, groups}, {x, filters});
  Wire y = interleave_phases(phases, declared.strides, groups, call.input(1).shape()[1]);
  for (int axis = 0; axis < declared.rank(); ++axis) {
    y = b.slice(y, axis + 2, crops[axis].start, crops[axis].count);
  }
  return call.has_input(2) ? b.add_channel_bias(y, call.input(2)) : y;
}

// Each pixel sums, over the taps, the one block that put that tap on it.
Value col2im(Call& call) {
  Builder& b = call.builder();
  const Wire x = input_of_rank(call, 0, 3);
  const Shape image = call.sizes_input(1, "image_shape");
  const Shape taps = call.sizes_input(2, "block_shape");
  if (image.size() != taps.size() || image.empty()) {
    throw_invalid(fmt::format("its image is {} and its blocks are {}, but their ranks must agree",
                              to_string(image), to_string(taps)));
  }
  const op::Window window = read_window(call, image, taps);
  const int rank = window.rank();
  const int full_rank = 2 + 2 * rank;
  Shape blocks;
  Ints block_axes;
  std::vector<Value> indices;
  Wire lands = b.scalar(DType::boolean, 1);
  for (int axis = 0; axis < rank; ++axis) {
    blocks.push_back(window.output_extent(axis, image[axis], taps[axis]));
    block_axes.push_back(2 + rank + axis);
    const Wire pixel = positions_along(b, image[axis], block_axes.back(), full_rank);
    const Wire tap = positions_along(b, taps[axis], 2 + axis, full_rank);
    const Wire start =
        pixel + size_as(tap, window.before[axis]) - tap * size_as(tap, window.dilations[axis]);
    const Wire stride = size_as(tap, window.strides[axis]);
    const Wire block = start / stride;
    indices.push_back(block);
    lands = b.binary(Fn::bit_and, lands, b.equal(block * stride, start));
    lands = b.binary(Fn::bit_and, lands, is_within(block, blocks.back()));
  }
  const Dim channels = exact_quotient(b, x.shape()[1], product(taps), "the length of a column");
  b.require_equal(x.shape()[2], product(blocks), "the numbers of columns and of blocks");
  const Wire columns = b.reshape(x, joined(joined({x.shape()[0], channels}, taps), blocks));
  const Wire terms = where(lands, b.widen(b.gather(columns, block_axes, indices)), 0);
  return b.cast(b.reduce(Reduction::sum, terms, axis_range(2, 2 + rank), false), x.dtype());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Col2Im", 18, col2im},
    {"ConvTranspose", 1, conv_transpose},
});

}  // namespace

std::span<const Operator> transposed_operators() { return kOperators; }

}  // namespace swage::onnx
