#pragma once

#include "ir/builder.h"

namespace swage::lower {

// Restates convolutions in the forms that tensor cores run well.
void restate_convolutions(Graph& graph);

// Each of these gives a convolution another operator and other inputs, or leaves it alone.

// Few channels, or a long stride: a stride-1 convolution of blocks of pixels.
void widen_by_space_to_depth(Builder& builder, Node& node);

// Groups of few channels: fewer, wider groups with block-diagonal weights.
void merge_narrow_groups(Builder& builder, Node& conv);

// A pointwise convolution of a concatenation with an upsampled part: that part is convolved at its
// own size, and the sums are upsampled in the epilogue of the rest.
void convolve_before_upsampling(Builder& builder, Node& conv);

}  // namespace swage::lower
