#pragma once

#include "ir/op.h"

namespace swage::op {

// A primitive that no expression can compute, such as a sort, and that runs as a layer of its own.
// It has one result, and takes and gives neither f16 nor bf16.
bool is_standalone(const Op& op);

// The working memory of its CUDA kernel.
Dim scratch_bytes(const Op& op, const Types& inputs);

}  // namespace swage::op
