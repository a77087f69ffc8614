#include "onnx/node_order.h"

#include <fmt/core.h>

#include <unordered_map>

#include "swage/error.h"

namespace swage::onnx {
namespace {

// The number of the node that makes each tensor; nothing for inputs and weights.
using Producers = std::unordered_map<std::string_view, std::optional<size_t>>;

[[noreturn]] void fail(std::string where, std::string cause) {
  throw InputError({.where = std::move(where),
                    .cause = std::move(cause),
                    .cure = "the graph is invalid; mend it there, or export the model again"});
}

Producers find_producers(const GraphProto& graph) {
  Producers producers;
  for (const ValueInfo& input : graph.inputs) {
    if (producers.try_emplace(input.name).second) continue;
    fail(fmt::format("input '{}'", input.name), "the graph declares it twice");
  }
  for (const TensorProto& weight : graph.initializers) producers.try_emplace(weight.name);
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    for (const std::string_view output : graph.nodes[node].outputs) {
      if (output.empty() || producers.try_emplace(output, node).second) continue;
      fail(describe(graph.nodes[node]), fmt::format("its output '{}' is defined twice", output));
    }
  }
  producers.erase("");
  return producers;
}

// A depth-first search with a stack of its own, as a chain of nodes may be very long.
std::vector<size_t> find_order(const std::vector<NodeProto>& nodes, const Producers& producers) {
  enum class State : uint8_t { unseen, open, placed };
  std::vector<State> states(nodes.size(), State::unseen);
  std::vector<size_t> inputs_seen(nodes.size());
  std::vector<size_t> order;
  for (size_t root = 0; root < nodes.size(); ++root) {
    if (states[root] == State::placed) continue;
    for (std::vector<size_t> path = {root}; !path.empty();) {
      const size_t at = path.back();
      const NodeProto& node = nodes[at];
      states[at] = State::open;
      if (inputs_seen[at] == node.inputs.size()) {
        states[at] = State::placed;
        order.push_back(at);
        path.pop_back();
        continue;
      }
      const std::string_view input = node.inputs[inputs_seen[at]++];
      if (input.empty()) continue;
      const auto found = producers.find(input);
      if (found == producers.end()) {
        fail(describe(node),
             fmt::format("its input '{}' is not defined by any node, input or weight", input));
      }
      const std::optional<size_t> producer = found->second;
      if (!producer || states[*producer] == State::placed) continue;
      if (states[*producer] == State::open) {
        fail(describe(node),
             fmt::format("it lies on a cycle: its input '{}' depends on its own output", input));
      }
      path.push_back(*producer);
    }
  }
  return order;
}

}  // namespace

void sort_nodes(GraphProto& graph) {
  const Producers producers = find_producers(graph);
  std::vector<NodeProto> sorted;
  sorted.reserve(graph.nodes.size());
  for (const size_t node : find_order(graph.nodes, producers)) {
    sorted.push_back(std::move(graph.nodes[node]));
  }
  graph.nodes = std::move(sorted);
  for (const ValueInfo& output : graph.outputs) {
    if (producers.contains(output.name)) continue;
    fail(fmt::format("output '{}'", output.name), "it is not defined by any node, input or weight");
  }
}

}  // namespace swage::onnx
