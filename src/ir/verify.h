#pragma once

#include "ir/graph.h"

namespace swage {

// Checks the order of the nodes, their types against their shape rules, the ports, and that each
// size has a value before its use, in bodies too. Only our own code can break those, so it throws
// an InternalError.
void verify(const Graph& graph);

}  // namespace swage
