#pragma once

#include "lower/graph_lowering.h"

namespace swage::lower {

// Writes the steps of a node for which `is_control` holds, and the layers of its bodies.
void lower_control(Node& node, GraphLowering& graph);

}  // namespace swage::lower
