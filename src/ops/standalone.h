#pragma once

#include <cmath>
#include <optional>

#include "ir/op.h"

namespace swage::op {

// A primitive that no expression can compute, such as a sort, and that runs as a layer of its own.
// It has one result, and takes and gives neither f16 nor bf16.
bool is_standalone(const Op& op);

// The working memory of its CUDA kernel.
Dim scratch_bytes(const Op& op, const Types& inputs);

// The CUDA kernel sorts up to so many elements without scratch memory.
inline constexpr int64_t kLongestSharedSort = 2048;

// For their shape rules.
void expect_operand(const TensorType& type, int rank, std::optional<DType> dtype = {});
void require_choice(Inference& in, const Dim& count, const Dim& available);

// The order in which NaN is the largest value.
template <class T>
bool sorts_below(T a, T b) {
  return a < b || (std::isnan(b) && !std::isnan(a));
}

}  // namespace swage::op
