#include "onnx/node_order.h"

#include <fmt/core.h>

#include <set>
#include <unordered_map>

#include "base/check.h"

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
std::vector<size_t> find_order(const std::vector<NodeProto>& nodes, const std::vector<Names>& reads,
                               const Producers& producers) {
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
      if (inputs_seen[at] == reads[at].size()) {
        states[at] = State::placed;
        order.push_back(at);
        path.pop_back();
        continue;
      }
      const std::string_view input = reads[at][inputs_seen[at]++];
      const std::optional<size_t> producer = producers.at(input);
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

// What a graph defines, and the graphs around it.
struct Visible {
  Producers producers;
  const Visible* outer = nullptr;

  bool contains(std::string_view name) const {
    return producers.contains(name) || (outer != nullptr && outer->contains(name));
  }
};

Names sort_graph(GraphProto& graph, const Visible* outer);

// The node's inputs, and what its graphs read from outside. Sorts those graphs.
Names names_read(NodeProto& node, const Visible& visible) {
  Names names;
  for (const std::string_view input : node.inputs) {
    if (input.empty()) continue;
    if (!visible.contains(input)) {
      fail(describe(node),
           fmt::format("its input '{}' is not defined by any node, input or weight", input));
    }
    names.push_back(input);
  }
  for (Attribute& attribute : node.attributes) {
    for (GraphProto& inner : attribute.graphs) {
      const Names captured =
          located([&] { return describe(node); }, [&] { return sort_graph(inner, &visible); });
      names.insert(names.end(), captured.begin(), captured.end());
    }
  }
  return names;
}

// Returns the names that the graph reads from those around it.
Names sort_graph(GraphProto& graph, const Visible* outer) {
  const Visible visible = {find_producers(graph), outer};
  std::set<std::string_view> captured;
  std::vector<Names> reads;
  reads.reserve(graph.nodes.size());
  for (NodeProto& node : graph.nodes) {
    std::erase_if(reads.emplace_back(names_read(node, visible)), [&](std::string_view name) {
      if (visible.producers.contains(name)) return false;
      captured.insert(name);
      return true;
    });
  }
  std::vector<NodeProto> sorted;
  sorted.reserve(graph.nodes.size());
  for (const size_t node : find_order(graph.nodes, reads, visible.producers)) {
    sorted.push_back(std::move(graph.nodes[node]));
  }
  graph.nodes = std::move(sorted);
  for (const ValueInfo& output : graph.outputs) {
    if (visible.producers.contains(output.name)) continue;
    if (outer == nullptr) {
      fail(fmt::format("output '{}'", output.name),
           "it is not defined by any node, input or weight");
    }
    if (!outer->contains(output.name)) {
      fail("",
           fmt::format("the output '{}' of its graph is not defined by any node, input or weight",
                       output.name));
    }
    captured.insert(output.name);
  }
  return {captured.begin(), captured.end()};
}

}  // namespace

void sort_nodes(GraphProto& graph) { sort_graph(graph, nullptr); }

}  // namespace swage::onnx
