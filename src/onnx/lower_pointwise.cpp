// Operators that work element by element.

#include <array>

#include "onnx/element_type.h"
#include "onnx/folding_builder.h"
#include "onnx/operators.h"
#include "swage/error.h"

namespace swage::onnx {
namespace {

template <Fn kFn>
Value unary(Call& call) {
  return call.builder().unary(kFn, call.input(0));
}

template <Fn kFn>
Value binary(Call& call) {
  return call.builder().binary(kFn, call.input(0), call.input(1));
}

template <Fn kFn>
Value variadic(Call& call) {
  Value result;
  for (const Value& input : call.inputs()) {
    result = result ? call.builder().binary(kFn, result, input) : input;
  }
  return result;
}

Value identity(Call& call) { return call.input(0); }

Value reciprocal(Call& call) { return 1.0 / call.input(0); }

// The exponent may have another type. The result has the base's.
Value power(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const Wire exponent = call.input(1);
  if (x.dtype() == exponent.dtype()) return b.binary(Fn::pow, x, exponent);
  const bool are_integers = is_integer(x.dtype()) && is_integer(exponent.dtype());
  const Wire base =
      is_float(x.dtype()) ? b.widen(x) : b.cast(x, are_integers ? DType::i64 : DType::f64);
  return b.cast(b.binary(Fn::pow, base, b.cast(exponent, base.dtype())), x.dtype());
}

Value where(Call& call) {
  return call.builder().select(call.input(0), call.input(1), call.input(2));
}

Value relu(Call& call) { return call.builder().relu(call.input(0)); }

Value leaky_relu(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const Wire is_negative = b.binary(Fn::less, x, b.scalar_like(x, 0));
  return b.select(is_negative, x * call.real("alpha", 0.01), x);
}

Value clip(Call& call) {
  Builder& b = call.builder();
  Wire x = call.input(0);
  const auto limit = [&](Fn fn, std::string_view name, int index) {
    if (!call.has_parameter(name, index)) return;
    x = b.binary(fn, x,
                 call.has(name) ? b.scalar_like(x, call.real(name)) : call.scalar_input(index));
  };
  limit(Fn::max, "min", 1);
  limit(Fn::min, "max", 2);
  return x;
}

Value hard_sigmoid(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const Wire line = b.widen(x) * call.real("alpha", 0.2) + call.real("beta", 0.5);
  return b.cast(b.clip(line, 0, 1), x.dtype());
}

Value hard_swish(Call& call) {
  Builder& b = call.builder();
  const Wire x = b.widen(call.input(0));
  return b.cast(x * b.clip(x * (1.0 / 6) + 0.5, 0, 1), call.input(0).dtype());
}

Value cast(Call& call) { return call.builder().cast(call.input(0), to_dtype(call.integer("to"))); }

std::string refuse_cast(const NodeView& node) { return element_type_refusal(node.integer("to")); }

Value cast_like(Call& call) { return call.builder().cast(call.input(0), call.input(1).dtype()); }

bool is_known_zero(const Call& call, int index) {
  const Tensor* value = known_constant(call.scalar_input(index));
  return value != nullptr && value->real(0) == 0;
}

Value dropout(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const bool may_train = call.has_input(2) && !is_known_zero(call, 2);
  if (may_train && !(call.has_input(1) && is_known_zero(call, 1))) {
    throw UnsupportedError(
        {.cause = "training mode is not supported", .cure = "export the model in evaluation mode"});
  }
  const DType mask_type = call.opset() < 10 ? x.dtype() : DType::boolean;
  if (call.has_output(1)) call.set_output(1, b.broadcast(b.scalar(mask_type, 1), x.shape()));
  return x;
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Abs", 1, unary<Fn::abs>},
    {"Acos", 7, unary<Fn::acos>},
    {"Acosh", 9, unary<Fn::acosh>},
    {"Add", 7, binary<Fn::add>},
    {"Asin", 7, unary<Fn::asin>},
    {"Asinh", 9, unary<Fn::asinh>},
    {"Atan", 7, unary<Fn::atan>},
    {"Atanh", 9, unary<Fn::atanh>},
    {"Cast", 6, cast, "", refuse_cast},
    {"CastLike", 15, cast_like},
    {"Ceil", 1, unary<Fn::ceil>},
    {"Clip", 1, clip},
    {"Cos", 7, unary<Fn::cos>},
    {"Cosh", 9, unary<Fn::cosh>},
    {"Div", 7, binary<Fn::div>},
    {"Dropout", 7, dropout, "No training mode."},
    {"Equal", 7, binary<Fn::equal>},
    {"Erf", 9, unary<Fn::erf>},
    {"Exp", 1, unary<Fn::exp>},
    {"Expm1", 29, unary<Fn::expm1>},
    {"Floor", 1, unary<Fn::floor>},
    {"HardSigmoid", 1, hard_sigmoid},
    {"HardSwish", 14, hard_swish},
    {"Identity", 1, identity},
    {"LeakyRelu", 1, leaky_relu},
    {"Log", 1, unary<Fn::log>},
    {"Log1p", 29, unary<Fn::log1p>},
    {"Max", 1, variadic<Fn::max>},
    {"Min", 1, variadic<Fn::min>},
    {"Mul", 7, binary<Fn::mul>},
    {"Neg", 1, unary<Fn::neg>},
    {"Pow", 7, power},
    {"Reciprocal", 1, reciprocal},
    {"Relu", 1, relu},
    {"Round", 11, unary<Fn::round>},
    {"Sigmoid", 1, unary<Fn::sigmoid>},
    {"Sign", 9, unary<Fn::sign>},
    {"Sin", 7, unary<Fn::sin>},
    {"Sinh", 9, unary<Fn::sinh>},
    {"Sqrt", 1, unary<Fn::sqrt>},
    {"Sub", 7, binary<Fn::sub>},
    {"Sum", 1, variadic<Fn::add>},
    {"Tan", 7, unary<Fn::tan>},
    {"Tanh", 1, unary<Fn::tanh>},
    {"Where", 9, where},
});

}  // namespace

std::span<const Operator> pointwise_operators() { return kOperators; }

}  // namespace swage::onnx
