#pragma once

#include <vector>

#include "ir/graph.h"

namespace swage {

// The oracle: runs each node's own `evaluate`. Named dimensions take their values from the inputs.
TensorMap evaluate_graph(const Graph& graph, const TensorMap& inputs);

// Runs the body of a node. The sizes that get their values within it stay there.
std::vector<Tensor> evaluate_body(const Graph& body, std::span<const Tensor> inputs, Sizes sizes);

std::vector<Tensor> evaluate_node(const Node& node, std::span<const Tensor> inputs, Sizes& sizes);

}  // namespace swage
