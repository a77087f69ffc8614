#include "lower/concat_rewrites.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ir/builder.h"
#include "lower/fusion.h"
#include "lower/index_maps.h"
#include "ops/cast.h"
#include "ops/concat.h"
#include "ops/constant.h"
#include "ops/pointwise.h"
#include "ops/quantize.h"
#include "ops/roll.h"
#include "ops/slice.h"

namespace swage::lower {
namespace {

// Each step of an expression is repeated for each part.
constexpr size_t kMostParts = 16;

using UseCounts = std::unordered_map<Value, int>;

// The node's only operand that is no constant, if it is a concatenation that nothing else needs.
const Node* private_concat(const Node& node, UseCounts& uses) {
  if (!node.op.is<op::Pointwise, op::Cast, op::Quantize>() || is_view(node)) return nullptr;
  const auto varies = [](Value input) { return !input.node->op.is<op::Constant>(); };
  if (std::ranges::count_if(node.inputs, varies) != 1) return nullptr;
  const Value joined = *std::ranges::find_if(node.inputs, varies);
  const auto is_private = [&](Value value) { return uses[value] == 1; };
  const auto joins_its_layer = [&](Value part) {
    return !varies(part) ||
           (is_private(part) && !is_opaque(*part.node) && !part.node->inputs.empty());
  };
  const bool fits = joined.node->op.is<op::Concat>() && is_private(joined) &&
                    joined.shape() == node.types[0].shape &&
                    joined.node->inputs.size() <= kMostParts &&
                    std::ranges::all_of(joined.node->inputs, joins_its_layer);
  return fits ? joined.node : nullptr;
}

std::vector<Value> apply_to_parts(Builder& builder, const Node& node, const Node& concat) {
  const int from_end = concat.op.as<op::Concat>()->axis - concat.types[0].rank();
  std::vector<Value> results;
  Dim start = 0;
  for (const Value& part : concat.inputs) {
    const Dim extent = part.shape()[part.rank() + from_end];
    std::vector<Value> operands = node.inputs;
    for (Value& operand : operands) {
      if (operand.node == &concat) {
        operand = part;
      } else if (const int axis = operand.rank() + from_end;
                 axis >= 0 && operand.shape()[axis] != 1) {
        operand = builder.slice(operand, axis, start, extent);
      }
    }
    results.push_back(builder.add(node.op, std::move(operands)));
    start += extent;
  }
  return results;
}

}  // namespace

void apply_before_concatenations(Graph& graph) {
  UseCounts uses;
  for (const Port& port : graph.outputs) ++uses[port.value];
  for (const auto& node : graph.nodes) {
    for (const Value& input : node->inputs) ++uses[input];
  }
  Builder builder(graph);
  for (auto& node : std::exchange(graph.nodes, {})) {
    if (const Node* concat = private_concat(*node, uses)) {
      const size_t first_new = graph.nodes.size();
      node->inputs = apply_to_parts(builder, *node, *concat);
      node->op = concat->op;
      for (const auto& added : std::span(graph.nodes).subspan(first_new)) {
        added->precision = node->precision;
        added->sources = node->sources;
        uses[added->value()] = 1;
      }
    }
    graph.nodes.push_back(std::move(node));
  }
}

void recognise_rolls(Graph& graph) {
  for (const auto& node : graph.nodes) {
    const auto* concat = node->op.as<op::Concat>();
    if (!concat || node->inputs.size() != 2) continue;
    const int axis = concat->axis;
    const auto* tail = node->inputs[0].node->op.as<op::Slice>();
    const auto* head = node->inputs[1].node->op.as<op::Slice>();
    if (!tail || !head) continue;
    const Value x = node->inputs[0].node->inputs[0];
    const Dim start = head->shape[axis];
    std::vector<Dim> starts(x.rank());
    const bool head_is_first = head->starts == starts;
    starts[axis] = start;
    const Ints ones(x.rank(), 1);
    if (!head_is_first || tail->starts != starts || head->steps != ones || tail->steps != ones ||
        node->inputs[1].node->inputs[0] != x || x.type() != node->types[0] ||
        x.shape()[axis].min() < 1)
      continue;
    node->op = op::Roll{axis, start};
    node->inputs = {x};
  }
}

}  // namespace swage::lower
