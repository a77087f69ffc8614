#pragma once

#include <optional>

#include "cpu/onednn.h"
#include "cpu/routine.h"

namespace swage::cpu {

// These compute the anchor of a layer without symbols or empty operands, and then its body.

Routine bind_pool(const Layer& layer);

// Gives nothing if oneDNN has no kernel for the convolution or matmul.
std::optional<Routine> bind_contraction(Layer layer, Addresses constants, PackedWeights& packed);

}  // namespace swage::cpu
