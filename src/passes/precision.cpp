#include <algorithm>
#include <utility>

#include "base/element.h"
#include "ops/cast.h"
#include "ops/constant.h"
#include "ops/conv.h"
#include "ops/input.h"
#include "ops/matmul.h"
#include "passes/passes.h"

namespace swage {
namespace {

bool is_f32_constant(Value value) { return value.dtype() == DType::f32 && constant_of(value); }

bool overflows_half(Value value) {
  return is_f32_constant(value) &&
         std::ranges::any_of(constant_of(value)->values<float>(), [](float element) {
           return std::abs(element) > kLargestHalf && std::isfinite(element);
         });
}

Value add_halved(Graph& graph, Value constant) {
  const std::vector<std::string>& sources = constant.node->sources;
  const Value half = graph.add(op::Constant{constant_of(constant)->cast(DType::f16)}, {}, sources);
  const Value widened = graph.add(op::Cast{DType::f32}, {half}, sources);
  widened.node->precision = Precision::fp16;
  return widened;
}

}  // namespace

void apply_precision(Graph& graph, Precision precision) {
  if (precision == Precision::fp32) return;
  std::unordered_map<Value, Value> halved;
  for (auto& node : std::exchange(graph.nodes, {})) {
    if (!node->op.is<op::Conv, op::MatMul>()) {
      if (!node->op.is<op::Input, op::Constant>()) node->precision = precision;
    } else if (std::ranges::none_of(node->inputs, overflows_half)) {
      node->precision = precision;
      for (Value& input : node->inputs) {
        if (!is_f32_constant(input)) continue;
        Value& replacement = halved[input];
        if (!replacement) replacement = add_halved(graph, input);
        input = replacement;
      }
    }
    graph.nodes.push_back(std::move(node));
  }
  graph.remove_dead_nodes();
}

}  // namespace swage
