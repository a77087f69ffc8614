#include "ir/verify.h"

#include <unordered_set>

#include "ir/node_table.h"
#include "ops/input.h"
#include "ops/loop.h"
#include "ops/size_list.h"
#include "ops/slice.h"
#include "swage/error.h"

namespace swage {
namespace {

using NodeSet = NodeTable<const Node*>;
using NameSet = std::unordered_set<std::string>;

[[noreturn]] void broken(const std::string& cause) {
  throw InternalError({.cause = "the graph is broken: " + cause,
                       .cure = "this is a bug in Swage; please report it with the model"});
}

bool is_defined(Value value, const NodeSet& earlier) {
  return value && earlier.at(value.node) == value.node && value.index >= 0 &&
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

void verify_structure(const Graph& graph) {
  NodeSet nodes;
  std::unordered_set<const Node*> unbound_inputs;
  for (const auto& node : graph.nodes) {
    verify_node(*node, nodes);
    for (const Graph* body : node->op.bodies()) verify_structure(*body);
    nodes[node.get()] = node.get();
    if (node->op.is<op::Input>()) unbound_inputs.insert(node.get());
  }
  verify_ports(graph.inputs, nodes);
  verify_ports(graph.outputs, nodes);
  for (const Port& port : graph.inputs) {
    if (unbound_inputs.erase(port.value.node) == 0) broken("'" + port.name + "' is no input node");
  }
  if (!unbound_inputs.empty()) broken("an input node has no port");
}

void expect_known(std::span<const Dim> dims, const NameSet& known) {
  for (const Dim& dim : dims) {
    dim.for_each_leaf([&](const Atom& leaf) {
      if (!known.contains(leaf.name))
        broken("the size '" + leaf.name + "' is used without a value");
    });
  }
}

// `known` has the sizes with a value at the graph's start, and `all` those met anywhere so far.
void verify_sizes(const Graph& graph, NameSet known, NameSet& all) {
  const auto define = [&](const Symbol& symbol, NameSet& scope) {
    if (!all.insert(symbol.name).second) broken("two sizes are named '" + symbol.name + "'");
    scope.insert(symbol.name);
  };
  for (const auto& node : graph.nodes) {
    if (const auto* list = node->op.as<op::SizeList>()) expect_known(list->values, known);
    if (const auto* slice = node->op.as<op::Slice>()) expect_known(slice->starts, known);
    if (const auto* loop = node->op.as<op::Loop>()) {
      expect_known(Shape{loop->trips.value_or(0)}, known);
      NameSet inner = known;
      define(loop->counter, inner);
      for (const Symbol& symbol : loop->varying) inner.insert(symbol.name);
      verify_sizes(*loop->body, std::move(inner), all);
    } else {
      for (const Graph* body : node->op.bodies()) verify_sizes(*body, known, all);
    }
    for (const Symbol& symbol : node->op.defined_sizes()) define(symbol, known);
    for (const TensorType& type : node->types) expect_known(type.shape, known);
  }
  for (const auto& [key, requirement] : graph.requirements) {
    expect_known(Shape{requirement.left, requirement.right}, known);
  }
}

}  // namespace

void verify(const Graph& graph) {
  verify_structure(graph);
  NameSet sizes;
  for (const Port& port : graph.inputs) {
    for (const Dim& extent : port.value.shape()) {
      extent.for_each_leaf([&](const Atom& leaf) { sizes.insert(leaf.name); });
    }
  }
  verify_sizes(graph, sizes, sizes);
}

}  // namespace swage
