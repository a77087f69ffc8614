// Activation functions. Those of several steps compute f16 and bf16 in f32.

#include <array>
#include <cmath>
#include <numbers>

#include "onnx/formula.h"
#include "onnx/operators.h"
#include "ops/checks.h"

namespace swage::onnx {
namespace {

using Formula = Wire (*)(const NodeView&, Wire);

template <Formula kFormula>
Value activation(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  op::expect_float(x.type());
  return b.cast(kFormula(call, b.widen(x)), x.dtype());
}

// The activation of the first input, times the second.
template <Formula kFormula>
Value gated(Call& call) {
  Builder& b = call.builder();
  const Wire gate = call.input(0);
  op::expect_same_dtype(gate.type(), call.input(1).type());
  return b.cast(kFormula(call, b.widen(gate)) * b.widen(call.input(1)), gate.dtype());
}

Wire of(Fn fn, Wire x) { return x.builder->unary(fn, x); }

Wire below_zero(Wire x, Wire replacement) {
  Builder& b = *x.builder;
  return b.select(b.less(x, b.scalar_like(x, 0)), replacement, x);
}

Wire elu(const NodeView& node, Wire x) {
  return below_zero(x, of(Fn::expm1, x) * node.real("alpha", 1));
}

Wire selu(const NodeView& node, Wire x) {
  const Wire tail = of(Fn::expm1, x) * node.real("alpha", 1.67326319217681884765625);
  return below_zero(x, tail) * node.real("gamma", 1.05070102214813232421875);
}

Wire celu(const NodeView& node, Wire x) {
  const double alpha = node.real("alpha", 1);
  return below_zero(x, of(Fn::expm1, x / alpha) * alpha);
}

Wire gelu(const NodeView& node, Wire x) {
  const bool is_exact = choice(node, "approximate", {"none", "tanh"}) == 0;
  const Wire step =
      is_exact ? of(Fn::erf, x * (1 / std::numbers::sqrt2))
               : of(Fn::tanh, (x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi));
  return x * 0.5 * (step + 1);
}

// The exponent is never positive, so nothing overflows.
Wire softplus(const NodeView&, Wire x) {
  return x.builder->relu(x) + of(Fn::log1p, of(Fn::exp, -of(Fn::abs, x)));
}

Wire mish(const NodeView& node, Wire x) { return x * of(Fn::tanh, softplus(node, x)); }

Wire softsign(const NodeView&, Wire x) { return x / (of(Fn::abs, x) + 1); }

Wire swish(const NodeView& node, Wire x) {
  const double alpha = node.real("alpha", 1);
  return x * of(Fn::sigmoid, alpha == 1 ? x : x * alpha);
}

Wire hard_sigmoid(const NodeView& node, Wire x) {
  return x.builder->clip(x * node.real("alpha", 0.2) + node.real("beta", 0.5), 0, 1);
}

Wire hard_swish(const NodeView&, Wire x) { return x * x.builder->clip(x * (1.0 / 6) + 0.5, 0, 1); }

Wire thresholded_relu(const NodeView& node, Wire x) {
  return where(x.builder->greater(x, x.builder->scalar_like(x, node.real("alpha", 1))), x, 0);
}

Value relu(Call& call) { return call.builder().relu(call.input(0)); }

Value leaky_relu(Call& call) {
  return below_zero(call.input(0), call.input(0) * call.real("alpha", 0.01));
}

Value parametric_relu(Call& call) {
  const Wire x = call.input(0);
  return below_zero(x, x * broadcastable(call.input(1), x.shape(), "the slope"));
}

Value shrink(Call& call) {
  Builder& b = call.builder();
  const Wire given = call.input(0);
  const Wire x = is_float(given.dtype()) ? b.widen(given) : b.cast(given, DType::f64);
  const Wire limit = b.scalar_like(x, call.real("lambd", 0.5));
  const double bias = call.real("bias", 0);
  const Wire upper = where(b.greater(x, limit), x - bias, 0);
  return b.cast(b.select(b.less(x, -limit), x + bias, upper), given.dtype());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Celu", 12, activation<celu>},
    {"Elu", 1, activation<elu>},
    {"GeGLU", 29, gated<gelu>},
    {"Gelu", 20, activation<gelu>},
    {"HardSigmoid", 1, activation<hard_sigmoid>},
    {"HardSwish", 14, activation<hard_swish>},
    {"LeakyRelu", 1, leaky_relu},
    {"Mish", 18, activation<mish>},
    {"PRelu", 7, parametric_relu},
    {"Relu", 1, relu},
    {"Selu", 6, activation<selu>},
    {"Shrink", 9, shrink},
    {"Softplus", 1, activation<softplus>},
    {"Softsign", 1, activation<softsign>},
    {"SwiGLU", 28, gated<swish>},
    {"Swish", 24, activation<swish>},
    {"ThresholdedRelu", 10, activation<thresholded_relu>},
});

}  // namespace

std::span<const Operator> activation_operators() { return kOperators; }

}  // namespace swage::onnx
