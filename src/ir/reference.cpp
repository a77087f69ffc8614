#include "ir/reference.h"

#include <fmt/core.h>

#include <unordered_map>

#include "base/check.h"
#include "ops/input.h"

namespace swage {
namespace {

// The symbol that `dim` is, if it is nothing more.
const Atom* as_symbol(const Dim& dim) {
  if (dim.constant_term() != 0 || dim.terms().size() != 1) return nullptr;
  const Dim::Term& term = dim.terms().front();
  if (term.coefficient != 1 || term.factors.size() != 1) return nullptr;
  return term.factors[0]->kind == Atom::Kind::symbol ? term.factors[0].get() : nullptr;
}

Problem mismatch(const Port& port, const Tensor& tensor) {
  return {.where = fmt::format("input '{}'", port.name),
          .cause = fmt::format("it is {}, but the graph takes {}", describe(tensor),
                               to_string(port.value.type())),
          .cure = "pass a tensor of that type and shape; dimensions of one name must be equal"};
}

void bind_sizes(const Port& port, const Tensor& tensor, Sizes& sizes) {
  if (tensor.dtype() != port.value.dtype()) throw InputError(mismatch(port, tensor));
  if (tensor.rank() != port.value.rank()) throw ShapeError(mismatch(port, tensor));
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const Atom* symbol = as_symbol(port.value.shape()[axis]);
    if (!symbol) continue;
    const int64_t size = tensor.shape()[axis];
    if (!symbol->range.contains(size)) {
      throw ShapeError(
          {.where = fmt::format("input '{}'", port.name),
           .cause = fmt::format("dimension '{}' is {}, but the graph covers {} to {}", symbol->name,
                                size, symbol->range.min, symbol->range.max),
           .cure = "pass an input in that range"});
    }
    sizes.try_emplace(symbol->name, size);
  }
}

void check(const Requirement& requirement, const Sizes& sizes) {
  const int64_t left = requirement.left.evaluate(sizes);
  const int64_t right = requirement.right.evaluate(sizes);
  if (requirement.equal ? left == right : left >= right) return;
  throw ShapeError(
      {.where = requirement.node.empty() ? "" : fmt::format("node '{}'", requirement.node),
       .cause = fmt::format("{} are {} and {}, but {}", requirement.what, left, right,
                            requirement.equal ? "must be equal" : "the first must not be smaller"),
       .cure = "check the input shapes against those that the model was made for"});
}

// Checks those of `pending` whose sizes have values, and leaves the others.
void check_known(std::vector<const Requirement*>& pending, const Sizes& sizes) {
  std::erase_if(pending, [&](const Requirement* requirement) {
    bool is_known = true;
    for (const Dim* side : {&requirement->left, &requirement->right}) {
      side->for_each_leaf([&](const Atom& leaf) { is_known &= sizes.contains(leaf.name); });
    }
    if (is_known) check(*requirement, sizes);
    return is_known;
  });
}

Sizes checked_sizes(const Graph& graph, const TensorMap& inputs) {
  Sizes sizes;
  for (const Port& port : graph.inputs) bind_sizes(port, inputs.at(port.name), sizes);
  for (const Port& port : graph.inputs) {
    const Tensor& tensor = inputs.at(port.name);
    if (evaluate(port.value.shape(), sizes) != tensor.shape())
      throw ShapeError(mismatch(port, tensor));
  }
  return sizes;
}

std::unordered_map<Value, int> count_uses(const Graph& graph) {
  std::unordered_map<Value, int> uses;
  for (const Port& port : graph.outputs) ++uses[port.value];
  for (const auto& node : graph.nodes) {
    for (const Value& input : node->inputs) ++uses[input];
  }
  return uses;
}

std::vector<Tensor> blank_results(const Node& node, const Sizes& sizes) {
  std::vector<Tensor> results(node.types.size());
  // The shapes that a body gives may be known only afterwards.
  if (!node.op.bodies().empty()) return results;
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = Tensor(node.types[i].dtype, evaluate(node.types[i].shape, sizes));
  }
  return results;
}

}  // namespace

TensorMap evaluate_graph(const Graph& graph, const TensorMap& inputs) {
  std::vector<Tensor> given;
  given.reserve(graph.inputs.size());
  for (const Port& port : graph.inputs) given.push_back(inputs.at(port.name));
  const std::vector<Tensor> results = evaluate_body(graph, given, checked_sizes(graph, inputs));
  TensorMap outputs;
  for (size_t i = 0; i < results.size(); ++i) outputs.set(graph.outputs[i].name, results[i]);
  return outputs;
}

std::vector<Tensor> evaluate_body(const Graph& body, std::span<const Tensor> inputs, Sizes sizes) {
  std::vector<const Requirement*> pending;
  pending.reserve(body.requirements.size());
  for (const auto& [key, requirement] : body.requirements) pending.push_back(&requirement);
  check_known(pending, sizes);

  std::unordered_map<Value, int> uses_left = count_uses(body);
  std::unordered_map<Value, Tensor> live;
  for (size_t i = 0; i < inputs.size(); ++i) live[body.inputs[i].value] = inputs[i];
  for (const auto& node : body.nodes) {
    if (node->op.is<op::Input>()) continue;
    std::vector<Tensor> operands;
    for (const Value& input : node->inputs) {
      operands.push_back(live.at(input));
      if (--uses_left[input] == 0) live.erase(input);
    }
    std::vector<Tensor> results = evaluate_node(*node, operands, sizes);
    for (int i = 0; i < std::ssize(results); ++i) {
      if (uses_left.contains(node->value(i))) live[node->value(i)] = std::move(results[i]);
    }
    if (!node->op.defined_sizes().empty()) check_known(pending, sizes);
  }

  std::vector<Tensor> outputs;
  outputs.reserve(body.outputs.size());
  for (const Port& port : body.outputs) outputs.push_back(live.at(port.value));
  return outputs;
}

std::vector<Tensor> evaluate_node(const Node& node, std::span<const Tensor> inputs, Sizes& sizes) {
  return located([&] { return describe(node); },
                 [&] {
                   std::vector<Tensor> outputs = blank_results(node, sizes);
                   node.op.evaluate({inputs, outputs, sizes});
                   return outputs;
                 });
}

}  // namespace swage
