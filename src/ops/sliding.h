#pragma once

// What the shape rules and reference evaluations of convolution and pooling share.

#include <functional>

#include "ops/window.h"

namespace swage::op {

// Checks `window`, and gives [N, channels, spatial...] for an input [N, C, spatial...].
Shape infer_sliding(Inference& in, const Window& window, const Dim& channels, const Shape& taps);

inline constexpr int64_t kInPadding = -1;

// Visits each position in a plane of the output, with the position in a plane of the input that
// each tap meets, or kInPadding.
void slide(const Window& window, const Ints& taps, const Evaluation& run,
           const std::function<void(int64_t position, const Ints& met)>& visit);

// The number of elements in one channel of one image.
int64_t plane_size(const Tensor& tensor);

}  // namespace swage::op
