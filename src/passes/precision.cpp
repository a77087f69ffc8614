#include <utility>

#include "ops/cast.h"
#include "ops/constant.h"
#include "ops/conv.h"
#include "ops/input.h"
#include "ops/matmul.h"
#include "passes/passes.h"
#include "passes/wide_values.h"

namespace swage {
namespace {

bool is_f32_constant(Value value) { return value.dtype() == DType::f32 && constant_of(value); }

Value add_halved(Graph& graph, Value constant, Precision precision) {
  const std::vector<std::string>& sources = constant.node->sources;
  const Value half = graph.add(op::Constant{constant_of(constant)->cast(
                                   precision == Precision::fp16 ? DType::f16 : DType::bf16)},
                               {}, sources);
  const Value widened = graph.add(op::Cast{DType::f32}, {half}, sources);
  widened.node->precision = precision;
  return widened;
}

void mark(Graph& graph, Precision precision, const std::unordered_set<const Node*>& wide) {
  std::unordered_map<Value, Value> halved;
  for (auto& node : std::exchange(graph.nodes, {})) {
    for (Graph* body : node->op.bodies()) mark(*body, precision, wide);
    if (!node->op.is<op::Input, op::Constant>() && !wide.contains(node.get())) {
      node->precision = precision;
      for (Value& input : node->inputs) {
        if (precision == Precision::tf32 || !node->op.is<op::Conv, op::MatMul>() ||
            !is_f32_constant(input))
          continue;
        Value& replacement = halved[input];
        if (!replacement) replacement = add_halved(graph, input, precision);
        input = replacement;
      }
    }
    graph.nodes.push_back(std::move(node));
  }
  graph.remove_dead_nodes();
}

}  // namespace

void apply_precision(Graph& graph, Precision precision) {
  if (precision != Precision::fp32) mark(graph, precision, find_wide_nodes(graph));
}

}  // namespace swage
