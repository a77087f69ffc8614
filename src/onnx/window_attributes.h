#pragma once

// What the operators that slide a window over [N, C, spatial...] have in common.

#include <span>
#include <string_view>

#include "onnx/call.h"

namespace swage::onnx {

// Both throw if there is no spatial axis.
int spatial_rank(Value x);
Shape spatial_extents(Value x);

// An attribute of `length` values, none below `least`, which is also the optional one's default.
const Ints& checked_list(const NodeView& node, std::string_view name, int length, int64_t least);
Ints optional_list(const NodeView& node, std::string_view name, int length, int64_t least);

// How many elements lie from a window's first tap to its last.
Dim reach(const op::Window& window, int axis, const Dim& taps);

// The padding, on both sides together, that so many outputs need.
Dim padding_for(const op::Window& window, int axis, const Dim& input, const Dim& taps,
                const Dim& outputs);

op::Window read_window(const NodeView& node, std::span<const Dim> extents,
                       std::span<const Dim> taps);

// The spatial extents of a convolution's weights, checked against its input and kernel_shape.
Shape read_filter_extents(const Call& call);

}  // namespace swage::onnx
