// Finds a softmax that a model spells out, and clears away what exporters put around one.

#include "ops/softmax.h"

#include <algorithm>
#include <cmath>

#include "ops/cast.h"
#include "ops/concat.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/pad.h"
#include "ops/pointwise.h"
#include "ops/reduce.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace swage {
namespace {

// How many nodes a proof about a mask may visit.
constexpr int kLongestProof = 200;

// The axis along which `value` reduces `x`, if there is just one.
std::optional<int> reduced_axis(Value value, Reduction kind, Value x) {
  const auto reduce = producer<op::Reduce>(without_spreading(value));
  if (!reduce || reduce->op().kind != kind || reduce->op().axes.size() != 1 ||
      without_casts(reduce->input(0)) != without_casts(x)) {
    return std::nullopt;
  }
  return reduce->op().axes.front();
}

// exp(x) / sum(exp(x)) -> softmax(x), also with a reciprocal
std::optional<Value> recognise(Rewriter& rw, Match<op::Pointwise> node) {
  const auto quotient = [&](Value numerator, Value total) -> std::optional<Value> {
    const Value power = without_casts(numerator);
    if (!total || !applies(power, Fn::exp)) return std::nullopt;
    const auto axis = reduced_axis(total, Reduction::sum, power);
    if (!axis) return std::nullopt;
    return conform(rw, rw.add(op::Softmax{*axis}, {operand(power, 0)}), node.value().type());
  };
  if (node.op().fn == Fn::div) return quotient(node.input(0), node.input(1));
  return in_either_order(node.value(), Fn::mul, [&](Value numerator, Value factor) {
    return quotient(numerator, inverted_value(without_spreading(factor)));
  });
}

// x - log(sum(exp(x))) -> log_softmax(x)
std::optional<Value> recognise_logarithm(Rewriter& rw, Match<op::Pointwise> node) {
  if (node.op().fn != Fn::sub) return std::nullopt;
  const Value logarithm = without_spreading(node.input(1));
  if (!applies(logarithm, Fn::log)) return std::nullopt;
  const auto sum = producer<op::Reduce>(without_spreading(operand(logarithm, 0)));
  if (!sum) return std::nullopt;
  const Value power = without_casts(sum->input(0));
  const auto axis = reduced_axis(sum->value(), Reduction::sum, power);
  if (!axis || !applies(power, Fn::exp) ||
      without_casts(operand(power, 0)) != without_casts(node.input(0))) {
    return std::nullopt;
  }
  return conform(rw, rw.add(op::Softmax{*axis, true}, {node.input(0)}), node.value().type());
}

// softmax(x - max(x)) -> softmax(x)
std::optional<Value> drop_peak(Rewriter& rw, Match<op::Softmax> node) {
  const Value shifted = node.input(0);
  if (!applies(shifted, Fn::sub)) return std::nullopt;
  const Value x = operand(shifted, 0);
  if (x.type() != shifted.type() ||
      reduced_axis(operand(shifted, 1), Reduction::max, x) != node.op().axis) {
    return std::nullopt;
  }
  return rw.add(node.op(), {x});
}

template <class Predicate>
bool is_constant_with(Value value, const Predicate& holds) {
  while (is_rearrangement(*value.node)) value = operand(value, 0);
  const Tensor* tensor = constant_of(value);
  if (tensor == nullptr) return false;
  for (int64_t i = 0; i < tensor->size(); ++i) {
    if (!holds(tensor->real(i))) return false;
  }
  return true;
}

// softmax(x + 0) -> softmax(x)
std::optional<Value> drop_zero_mask(Rewriter& rw, Match<op::Softmax> node) {
  return in_either_order(node.input(0), Fn::add, [&](Value x, Value mask) -> std::optional<Value> {
    const auto is_zero = [](double element) { return element == 0; };
    if (x.type() != node.value().type() || !is_constant_with(mask, is_zero)) return std::nullopt;
    return rw.add(node.op(), {x});
  });
}

bool keeps_finite(Value value) {
  const Node& node = *value.node;
  if (applies(value, Fn::div))
    return is_constant_with(operand(value, 1), [](double divisor) { return divisor != 0; });
  const auto is = [&](auto... fns) { return (applies(value, fns) || ...); };
  return is(Fn::add, Fn::sub, Fn::mul, Fn::neg, Fn::min, Fn::max, Fn::select, Fn::tanh) ||
         is_rearrangement(node) || node.op.is<op::Cast, op::Concat, op::Pad, op::Gather>();
}

// Whether no infinity is put into `value` on purpose, by a constant or by the caller. It takes
// matmuls to be finite, and f32 not to overflow; f16 does, with a mask of its lowest value.
bool is_finite(Value value) {
  std::vector<Value> pending = {value};
  for (int visited = 0; !pending.empty(); ++visited) {
    const Value next = pending.back();
    pending.pop_back();
    if (!is_float(next.dtype()) || next.node->op.is<op::MatMul>() ||
        is_constant_with(next, [](double element) { return std::isfinite(element); })) {
      continue;
    }
    if (visited > kLongestProof || next.dtype() == DType::f16 || !keeps_finite(next)) return false;
    pending.insert(pending.end(), next.node->inputs.begin(), next.node->inputs.end());
  }
  return true;
}

// Whether `mask` is a constant that hides no whole row, as a causal one.
bool leaves_every_row(Value mask) {
  const Tensor* tensor = constant_of(without_spreading(mask));
  if (tensor == nullptr || tensor->rank() == 0 || tensor->dtype() != mask.dtype()) return false;
  const int64_t width = tensor->shape().back();
  for (int64_t row = 0; row < tensor->size(); row += width) {
    bool is_open = false;
    for (int64_t i = row; i < row + width; ++i) {
      if (std::isnan(tensor->real(i)) || tensor->real(i) == INFINITY) return false;
      is_open |= tensor->real(i) == 0;
    }
    if (!is_open) return false;
  }
  return true;
}

bool has_no_blind_row(Match<op::Softmax> softmax) {
  const Value scores = softmax.input(0);
  return is_finite(scores) || (softmax.op().axis == scores.rank() - 1 &&
                               in_either_order(scores, Fn::add, [](Value x, Value mask) {
                                 return is_finite(x) && leaves_every_row(mask);
                               }));
}

// select(is_nan(p), 0, p) -> p, where p = softmax(matmul + mask). PyTorch guards so against rows
// that a mask of -inf hides entirely.
std::optional<Value> drop_nan_guard(Rewriter&, Match<op::Pointwise> node) {
  if (node.op().fn != Fn::select) return std::nullopt;
  const bool is_negated = applies(node.input(0), Fn::bit_not);
  const Value is_number = is_negated ? operand(node.input(0), 0) : node.input(0);
  const Value weights = node.input(is_negated ? 2 : 1);
  const auto softmax = producer<op::Softmax>(weights);
  if (!softmax || !applies(is_number, Fn::equal) ||
      is_number.node->inputs != std::vector{weights, weights} || !has_no_blind_row(*softmax)) {
    return std::nullopt;
  }
  return weights;
}

}  // namespace

std::vector<Rule> softmax_rules() {
  return {rule("recognise-softmax", recognise), rule("recognise-log-softmax", recognise_logarithm),
          rule("drop-peak", drop_peak), rule("drop-zero-mask", drop_zero_mask),
          rule("drop-nan-guard", drop_nan_guard)};
}

}  // namespace swage
