#pragma once

#include "ir/network_state.h"
#include "onnx/model.h"

namespace swage::onnx {

// Lowers a model, whose nodes are sorted and supported, for the given types of its free inputs.
Graph import_graph(const Model& model, const Types& input_types, const InputValues& values);

}  // namespace swage::onnx
