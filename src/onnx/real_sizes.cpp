#include "onnx/real_sizes.h"

#include <algorithm>
#include <cmath>

#include "onnx/folding_builder.h"
#include "onnx/small_tensors.h"
#include "ops/broadcast.h"
#include "ops/cast.h"
#include "ops/pointwise.h"
#include "ops/scalar.h"

namespace swage::onnx {
namespace {

constexpr int kDeepestFormula = 14;
constexpr int64_t kLargestDenominator = 4096;
constexpr int64_t kMostTrials = int64_t{1} << 18;

// An f32 holds such integers, and no quotient of two of them rounds to or past a whole number.
constexpr int64_t kLargestWhole = int64_t{1} << 22;

// Arithmetic with a constant as its second operand.
struct Step {
  Fn fn;
  double operand;
  DType dtype;
};

// A constant; or else base / divisor, or `base` put through `steps`.
struct Real {
  std::optional<double> constant = {};
  Dim base = 0;
  Dim divisor = 1;
  std::vector<Step> steps = {};
};

using Reals = std::vector<Real>;

std::optional<Real> from_whole(const std::optional<Dim>& size) {
  if (!size || size->min() < -kLargestWhole || size->max() > kLargestWhole) return std::nullopt;
  return Real{.base = *size};
}

double run_steps(const std::vector<Step>& steps, double x) {
  for (const Step& step : steps) {
    x = step.dtype == DType::f64
            ? scalar::apply(step.fn, x, step.operand)
            : scalar::apply(step.fn, static_cast<float>(x), static_cast<float>(step.operand));
  }
  return x;
}

// (slope * x + offset) / denominator
struct Line {
  int64_t slope, offset, denominator;
};

// The simplest line that the steps follow, but for their rounding errors.
std::optional<Line> fit_line(std::vector<Step> steps) {
  for (Step& step : steps) step.dtype = DType::f64;
  const double offset = run_steps(steps, 0);
  const double slope = run_steps(steps, 1) - offset;
  const auto is_nearly_whole = [](double x) {
    return std::abs(x) < kLargestExtent && std::abs(x - std::round(x)) <= 1e-6 * std::abs(x);
  };
  for (int64_t denominator = 1; denominator <= kLargestDenominator; ++denominator) {
    const auto scale = static_cast<double>(denominator);
    if (!is_nearly_whole(slope * scale) || !is_nearly_whole(offset * scale)) continue;
    return Line{std::llround(slope * scale), std::llround(offset * scale), denominator};
  }
  return std::nullopt;
}

// `fn` is floor or ceil. A line is trusted only after a trial of every value.
std::optional<Dim> rounded(Fn fn, const Real& x) {
  if (x.constant) {
    const double whole = scalar::apply(fn, *x.constant, 0.0);
    return std::abs(whole) <= kLargestExtent ? std::optional<Dim>(std::llround(whole))
                                             : std::nullopt;
  }
  if (x.steps.empty())
    return fn == Fn::floor ? floor_div(x.base, x.divisor) : ceil_div(x.base, x.divisor);
  std::optional<Line> line = fit_line(x.steps);
  if (!line || x.base.max() - x.base.min() > kMostTrials) return std::nullopt;
  if (fn == Fn::ceil) line->offset += line->denominator - 1;
  for (int64_t base = x.base.min(), last = x.base.max(); base <= last; ++base) {
    const int64_t fitted = floor_quotient(line->slope * base + line->offset, line->denominator);
    const double actual = scalar::apply(fn, run_steps(x.steps, static_cast<double>(base)), 0.0);
    if (actual != static_cast<double>(fitted)) return std::nullopt;
  }
  return floor_div(x.base * line->slope + line->offset, line->denominator);
}

std::optional<Real> as_whole(const Real& x) {
  const std::optional<Dim> below = rounded(Fn::floor, x);
  return below == rounded(Fn::ceil, x) ? from_whole(below) : std::nullopt;
}

std::optional<Real> combine_wholes(Fn fn, const Dim& a, const Dim& b) {
  switch (fn) {
    case Fn::add: return from_whole(a + b);
    case Fn::sub: return from_whole(a - b);
    case Fn::mul: return from_whole(a * b);
    case Fn::min: return from_whole(min(a, b));
    case Fn::max: return from_whole(max(a, b));
    case Fn::div: return b.min() > 0 ? std::optional(Real{.base = a, .divisor = b}) : std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<Real> apply(Fn fn, DType dtype, Real a, Real b) {
  if (fn == Fn::floor || fn == Fn::ceil) return from_whole(rounded(fn, a));
  if (fn == Fn::neg) return apply(Fn::mul, dtype, a, {.constant = -1});
  if (arity(fn) != 2) return std::nullopt;
  if (a.constant && b.constant)
    return Real{.constant = run_steps({{fn, *b.constant, dtype}}, *a.constant)};
  if (a.constant && (fn == Fn::add || fn == Fn::mul)) std::swap(a, b);
  const bool is_linear = fn == Fn::add || fn == Fn::sub || fn == Fn::mul || fn == Fn::div;
  if (is_linear && b.constant && a.divisor == 1) {
    a.steps.push_back({fn, *b.constant, dtype});
    return a;
  }
  const std::optional<Real> left = as_whole(a);
  const std::optional<Real> right = as_whole(b);
  return left && right ? combine_wholes(fn, left->base, right->base) : std::nullopt;
}

// Nothing unless `compute` gives each of them.
template <class T>
std::optional<std::vector<T>> each_element(Value value, auto compute) {
  std::vector<T> all;
  for (int64_t i = 0, count = product(value.shape()).constant(); i < count; ++i) {
    std::optional<T> element = compute(i);
    if (!element) return std::nullopt;
    all.push_back(std::move(*element));
  }
  return all;
}

std::optional<Reals> known_reals(Value value, int depth) {
  if (depth == 0 || !is_small(value)) return std::nullopt;
  if (const auto sizes = known_sizes(value)) {
    return each_element<Real>(value, [&](int64_t i) { return from_whole((*sizes)[i]); });
  }
  if (value.dtype() != DType::f32 && value.dtype() != DType::f64) return std::nullopt;
  if (const Tensor* tensor = known_constant(value)) {
    return each_element<Real>(value, [&](int64_t i) { return Real{.constant = tensor->real(i)}; });
  }
  const Node& node = *value.node;
  if (!only_moves(node.op) && !node.op.is<op::Cast, op::Pointwise>()) return std::nullopt;
  std::vector<Reals> operands;
  for (const Value& input : node.inputs) {
    std::optional<Reals> known = known_reals(input, depth - 1);
    if (!known) return std::nullopt;
    operands.push_back(std::move(*known));
  }
  if (only_moves(node.op)) return moved(node.op, node.inputs, operands, value.shape());
  if (node.op.is<op::Cast>()) {
    if (value.dtype() == DType::f64) return operands[0];
    return each_element<Real>(value, [&](int64_t i) { return as_whole(operands[0][i]); });
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i] =
        moved<Real>(op::Broadcast{value.shape()}, {node.inputs[i]}, {operands[i]}, value.shape());
  }
  return each_element<Real>(value, [&](int64_t i) {
    return apply(node.op.as<op::Pointwise>()->fn, value.dtype(), operands.front()[i],
                 operands.back()[i]);
  });
}

}  // namespace

std::optional<std::vector<Dim>> truncated_sizes(Value reals) {
  const std::optional<Reals> known = known_reals(reals, kDeepestFormula);
  if (!known) return std::nullopt;
  return each_element<Dim>(reals, [&](int64_t i) -> std::optional<Dim> {
    std::optional<Dim> below = rounded(Fn::floor, (*known)[i]);
    if (!below || below->min() >= 0) return below;
    std::optional<Dim> above = rounded(Fn::ceil, (*known)[i]);
    if (!above || above == below) return above;
    return max(*below, 0) + min(*above, 0);
  });
}

}  // namespace swage::onnx
