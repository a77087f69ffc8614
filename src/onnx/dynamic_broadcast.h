#pragma once

#include <vector>

#include "ir/builder.h"

// A primitive broadcasts only an extent that is fixed at 1. ONNX also broadcasts one that varies,
// whenever a run makes it 1.
namespace swage::onnx {

// Stretches such axes of the operands, but for their last `kept_axes`, to the extent that they
// meet.
void stretch_operands(Builder& b, std::vector<Value>& operands, int kept_axes);

// The extent to which two broadcast. It is `a` unless the other comes from other dimensions.
Dim joint_extent(const Dim& a, const Dim& b);

// `x` with the extent `to` on `axis`, if a run can make the two differ by making that of `x` 1.
Value stretch(Builder& b, Value x, int axis, const Dim& to);

}  // namespace swage::onnx
