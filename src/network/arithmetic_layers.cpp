#include <array>
#include <numbers>

#include "base/fields.h"
#include "network/recipe.h"
#include "ops/checks.h"
#include "ops/softmax.h"

namespace swage {
namespace {

using In = const Recipe::Operands&;

// In the order of the public enums.
constexpr std::array kUnary = {Fn::neg,  Fn::abs, Fn::sign, Fn::floor, Fn::ceil, Fn::round,
                               Fn::sqrt, Fn::exp, Fn::log,  Fn::sin,   Fn::cos,  Fn::erf};
constexpr std::array kBinary = {Fn::add, Fn::sub, Fn::mul,   Fn::div,  Fn::pow,
                                Fn::min, Fn::max, Fn::equal, Fn::less, Fn::less_equal};
constexpr std::array kReductions = {Reduction::sum, Reduction::product, Reduction::max,
                                    Reduction::min};

LayerRef add_unary(Recipe& recipe, Fn fn, LayerRef x) {
  return recipe.add(to_text(fn), {x}, [fn](Replay& b, In in) { return b.unary(fn, in[0]); });
}

// A formula on floats, whose steps are not rounded to a short type.
LayerRef add_formula(Recipe& recipe, std::string_view kind, LayerRef x,
                     std::function<Wire(Replay&, Wire)> formula) {
  return recipe.add(kind, {x}, [formula = std::move(formula)](Replay& b, In in) {
    op::expect_float(in[0].type());
    return b.cast(formula(b, b.widen(in[0])), in[0].dtype());
  });
}

LayerRef add_softmax(Recipe& recipe, LayerRef x, int axis, bool log) {
  return recipe.add("softmax", {x}, [axis, log](Replay& b, In in) {
    return b.add(op::Softmax{checked_axis(axis, in[0].rank()), log}, {in[0]});
  });
}

}  // namespace

LayerRef Network::linear(LayerRef x, LayerRef weights, std::optional<LayerRef> bias) {
  std::vector<LayerRef> operands = {x, weights};
  if (bias) operands.push_back(*bias);
  return recipe().add("linear", operands, [](Replay& b, In in) {
    const Wire y = b.matmul(in[0], b.swap_axes(in[1], -1, -2));
    return in.size() == 3 ? y + b.reshape(in[2], {y.shape().back()}) : y;
  });
}

LayerRef Network::matmul(LayerRef a, LayerRef b) {
  return recipe().add("matmul", {a, b},
                      [](Replay& replay, In in) { return replay.matmul(in[0], in[1]); });
}

LayerRef Network::relu(LayerRef x) {
  return recipe().add("relu", {x}, [](Replay& b, In in) { return b.relu(in[0]); });
}

LayerRef Network::leaky_relu(LayerRef x, double slope) {
  return add_formula(recipe(), "leaky_relu", x, [slope](Replay& b, Wire v) {
    const Wire is_negative = b.binary(Fn::less, v, b.scalar_like(v, 0));
    return b.select(is_negative, v * slope, v);
  });
}

LayerRef Network::clip(LayerRef x, double low, double high) {
  return recipe().add("clip", {x},
                      [low, high](Replay& b, In in) { return b.clip(in[0], low, high); });
}

LayerRef Network::sigmoid(LayerRef x) { return add_unary(recipe(), Fn::sigmoid, x); }
LayerRef Network::tanh(LayerRef x) { return add_unary(recipe(), Fn::tanh, x); }

LayerRef Network::silu(LayerRef x) {
  return add_formula(recipe(), "silu", x,
                     [](Replay& b, Wire v) { return v * b.unary(Fn::sigmoid, v); });
}

LayerRef Network::gelu(LayerRef x) {
  return add_formula(recipe(), "gelu", x, [](Replay& b, Wire v) {
    return v * (b.unary(Fn::erf, v / std::numbers::sqrt2) * 0.5 + 0.5);
  });
}

LayerRef Network::hard_swish(LayerRef x) {
  return add_formula(recipe(), "hard_swish", x,
                     [](Replay& b, Wire v) { return v * b.clip(v / 6 + 0.5, 0, 1); });
}

LayerRef Network::unary(UnaryOp op, LayerRef x) {
  return add_unary(recipe(), kUnary.at(static_cast<size_t>(op)), x);
}

LayerRef Network::binary(BinaryOp op, LayerRef a, LayerRef b) {
  const Fn fn = kBinary.at(static_cast<size_t>(op));
  return recipe().add(to_text(fn), {a, b},
                      [fn](Replay& replay, In in) { return replay.binary(fn, in[0], in[1]); });
}

LayerRef Network::select(LayerRef condition, LayerRef if_true, LayerRef if_false) {
  return recipe().add("select", {condition, if_true, if_false},
                      [](Replay& b, In in) { return b.select(in[0], in[1], in[2]); });
}

LayerRef Network::cast(LayerRef x, DType dtype) {
  return recipe().add("cast", {x}, [dtype](Replay& b, In in) { return b.cast(in[0], dtype); });
}

LayerRef Network::reduce(ReduceOp op, LayerRef x, const Ints& axes, bool keep_axes) {
  return recipe().add("reduce", {x}, [op, axes, keep_axes](Replay& b, In in) {
    if (op == ReduceOp::mean) return b.mean(in[0], axes, keep_axes);
    return b.reduce(kReductions.at(static_cast<size_t>(op)), in[0], axes, keep_axes);
  });
}

LayerRef Network::softmax(LayerRef x, int axis) { return add_softmax(recipe(), x, axis, false); }
LayerRef Network::log_softmax(LayerRef x, int axis) { return add_softmax(recipe(), x, axis, true); }

}  // namespace swage
