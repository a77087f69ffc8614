#pragma once

#include "onnx/frame.h"
#include "swage/attributes.h"

namespace swage::onnx {

// Adds what one node of the newest opset, or of a plugin, would. A null input is one left out.
std::vector<Wire> apply_operator(Frame& frame, std::string_view op_type,
                                 const std::vector<Value>& inputs,
                                 const Attributes& attributes = {}, int outputs = 1);

}  // namespace swage::onnx
