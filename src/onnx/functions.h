#pragma once

#include "onnx/model.h"

namespace swage::onnx {

// Replaces each call of one of the model's own functions by the function's nodes, which are then
// named "call/node". Throws an InputError for recursion, and for a call that does not fit.
void inline_functions(Model& model);

}  // namespace swage::onnx
