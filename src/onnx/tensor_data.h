#pragma once

#include "onnx/model.h"
#include "swage/tensor.h"

namespace swage::onnx {

// Shares the file's bytes where they are aligned. Throws if they do not fit the tensor's shape.
Tensor load_tensor(const TensorProto& proto);

}  // namespace swage::onnx
