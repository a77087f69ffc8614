#pragma once

#include <vector>

#include "ir/graph.h"

namespace swage {

// The oracle: runs each node's own `evaluate`. Named dimensions take their values from the inputs.
TensorMap evaluate_graph(const Graph& graph, const TensorMap& inputs);

std::vector<Tensor> evaluate_node(const Node& node, std::span<const Tensor> inputs, Sizes& sizes);

}  // namespace swage
