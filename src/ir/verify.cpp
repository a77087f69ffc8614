#include "ir/verify.h"

#include <unordered_set>

#include "ops/input.h"
#include "swage/error.h"

namespace swage {
namespace {

using NodeSet = std::unordered_set<const Node*>;

[[noreturn]] void broken(const std::string& cause) {
  throw InternalError({.cause = "the graph is broken: " + cause,
                       .cure = "this is a bug in Swage; please report it with the model"});
}

bool is_defined(Value value, const NodeSet& earlier) {
  return earlier.contains(value.node) && value.index >= 0 &&
         value.index < std::ssize(value.node->types);
}

void verify_node(const Node& node, const NodeSet& earlier) {
  if (!node.op) broken("a node has no operator");
  Types input_types;
  for (const Value& input : node.inputs) {
    if (!is_defined(input, earlier)) {
      broken("a " + std::string(node.op.name()) + " uses a value that no earlier node defines");
    }
    input_types.push_back(input.type());
  }
  Inference inference(std::move(input_types));
  Types types;
  try {
    types = node.op.infer(inference);
  } catch (const InputError& error) {
    broken(describe(node) + ": " + error.problem().cause);
  }
  if (types != node.types) broken(describe(node) + " has other types than its shape rule gives");
}

void verify_ports(const std::vector<Port>& ports, const NodeSet& nodes) {
  std::unordered_set<std::string_view> names;
  for (const Port& port : ports) {
    if (!names.insert(port.name).second) broken("two ports are named '" + port.name + "'");
    if (!is_defined(port.value, nodes)) broken("port '" + port.name + "' has no value");
    if (port.channels_last && port.value.rank() != 4) {
      broken("port '" + port.name + "' is channels-last without four axes");
    }
  }
}

}  // namespace

void verify(const Graph& graph) {
  NodeSet nodes;
  NodeSet unbound_inputs;
  for (const auto& node : graph.nodes) {
    verify_node(*node, nodes);
    nodes.insert(node.get());
    if (node->op.is<op::Input>()) unbound_inputs.insert(node.get());
  }
  verify_ports(graph.inputs, nodes);
  verify_ports(graph.outputs, nodes);
  for (const Port& port : graph.inputs) {
    if (unbound_inputs.erase(port.value.node) == 0) broken("'" + port.name + "' is no input node");
  }
  if (!unbound_inputs.empty()) broken("an input node has no port");
}

}  // namespace swage
