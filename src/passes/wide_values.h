#pragma once

#include <unordered_set>

#include "ir/graph.h"

namespace swage {

// The nodes, of the graph and of its bodies, that must stay in FP32 in an FP16 build:
// - what a large constant reaches, such as scores with a mask, up to the softmax;
// - the steps from a float input to a softmax, if no product lies between;
// - powers and exponentials, up to the root, logarithm or quotient that brings them back;
// - what is computed from reductions and integers alone, such as statistics and positions;
// - the steps that lead up to an index, an angle, a divisor or a logarithm.
std::unordered_set<const Node*> find_wide_nodes(const Graph& graph);

}  // namespace swage
