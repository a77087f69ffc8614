#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cpu/routine.h"

namespace swage::cpu {

// A convolution or matmul of f32 with fixed sizes. Its views are dense in some order of their axes.
struct Contraction {
  Op op;
  View input, weights, output;
  std::optional<View> bias;  // one value for each channel or column
};

// A layer's constant weights in the layouts that oneDNN has asked for. Any thread may use it.
class PackedWeights;
std::shared_ptr<PackedWeights> make_packed_weights();

// `constants` has the address of each constant buffer of the layer, and null for the others.
// Returns false if oneDNN has no kernel for the problem.
bool add_onednn_stages(Routine& routine, const Contraction& problem, Addresses constants,
                       PackedWeights& packed);

// The library's version and the instruction set that it uses.
std::string describe_onednn();

}  // namespace swage::cpu
