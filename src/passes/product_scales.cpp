#include <cmath>

#include "ops/matmul.h"
#include "ops/pointwise.h"
#include "ops/reshape.h"
#include "ops/transpose.h"
#include "passes/passes.h"

namespace swage {
namespace {

// A stronger factor may be what keeps the operand within FP16's range.
constexpr double kStrongestFactor = 32;

bool is_mild_factor(Value value) {
  const Tensor* tensor = constant_of(value);
  if (!tensor || tensor->size() != 1 || !is_float(tensor->dtype())) return false;
  const double factor = std::abs(tensor->real(0));
  return factor <= kStrongestFactor && factor >= 1 / kStrongestFactor;
}

struct Unscaled {
  Value operand, factor;
  Fn fn;
};

// Finds `x * s` or `x / s` under the views of `value`, and gives the same views of x.
std::optional<Unscaled> remove_factor(Rewriter& rw, Value value) {
  if (rw.uses(value) != 1) return std::nullopt;
  Node& node = *value.node;
  if (node.op.is<op::Reshape, op::Transpose>()) {
    std::optional<Unscaled> inner = remove_factor(rw, node.inputs[0]);
    if (inner) inner->operand = rw.rebuild(node, {inner->operand});
    return inner;
  }
  const auto* pointwise = node.op.as<op::Pointwise>();
  if (!pointwise || (pointwise->fn != Fn::mul && pointwise->fn != Fn::div)) return std::nullopt;
  for (int kept = 0; kept < (pointwise->fn == Fn::mul ? 2 : 1); ++kept) {
    if (node.inputs[kept].type() == value.type() && is_mild_factor(node.inputs[1 - kept])) {
      return Unscaled{node.inputs[kept], node.inputs[1 - kept], pointwise->fn};
    }
  }
  return std::nullopt;
}

// matmul(a * s, b) -> matmul(a, b) * s, so that queries and keys are read where they lie
std::optional<Value> scale_result(Rewriter& rw, Match<op::MatMul> node) {
  // The graph's own f16 would overflow between the product and its factor.
  if (node.value().dtype() != DType::f32 || constant_of(node.input(0)) ||
      constant_of(node.input(1)))
    return std::nullopt;
  for (int side = 0; side < 2; ++side) {
    const std::optional<Unscaled> found = remove_factor(rw, node.input(side));
    if (!found) continue;
    std::vector<Value> operands = node.node->inputs;
    operands[side] = found->operand;
    const Value product = rw.rebuild(*node.node, std::move(operands));
    return rw.add(op::Pointwise{found->fn}, {product, rw.fold(op::Reshape{{}}, {found->factor})});
  }
  return std::nullopt;
}

}  // namespace

std::vector<Rule> product_scale_rules() { return {rule("scale-result", scale_result)}; }

}  // namespace swage
