#pragma once

#include "onnx/model.h"

namespace swage::onnx {

// Puts each node after those whose outputs it or its graphs read; a sorted graph keeps its order.
// Throws an InputError for a cycle, and for a tensor that is defined twice or never.
void sort_nodes(GraphProto& graph);

}  // namespace swage::onnx
