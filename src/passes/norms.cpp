// Finds LayerNorm, RMSNorm and their kin where a model spells them out. The roundings between their
// steps are dropped.

#include <cmath>

#include "ops/cast.h"
#include "ops/normalize.h"
#include "ops/pointwise.h"
#include "ops/reduce.h"
#include "ops/size_list.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace swage {
namespace {

// How far a factor may be from 1 / count: a few roundings of an f32.
constexpr double kReciprocalTolerance = 3e-7;

// A mean, or a variance, of `x`.
struct Statistic {
  Value x;
  Axes axes;
  bool operator==(const Statistic&) const = default;
};

// sqrt(mean(x * x) + epsilon), or with `center` the same of x - mean(x).
struct Deviation {
  Value x;
  op::Normalize norm;
};

bool is_size(Value value, const Dim& size) {
  if (size.is_constant()) return scalar_of(value) == static_cast<double>(size.constant());
  if (!value.node->op.is<op::Cast>()) return false;
  const auto list = producer<op::SizeList>(operand(value, 0));
  return list && list->op().values == std::vector{size};
}

bool is_reciprocal(Value value, const Dim& size) {
  const std::optional<double> factor = scalar_of(value);
  return factor && size.is_constant() &&
         std::abs(*factor * static_cast<double>(size.constant()) - 1) < kReciprocalTolerance;
}

std::optional<Statistic> as_mean(Value value) {
  const auto scaled_sum = [](Value total, Value scale, auto fits) -> std::optional<Statistic> {
    const auto sum = producer<op::Reduce>(without_casts(total));
    if (!sum || sum->op().kind != Reduction::sum || !is_float(total.dtype())) return std::nullopt;
    Dim count = 1;
    for (const int axis : sum->op().axes) count *= sum->input(0).shape()[axis];
    if (!fits(scale, count)) return std::nullopt;
    return Statistic{without_casts(sum->input(0)), sum->op().axes};
  };
  value = without_spreading(value);
  if (applies(value, Fn::div)) return scaled_sum(operand(value, 0), operand(value, 1), is_size);
  return in_either_order(value, Fn::mul, [&](Value total, Value scale) {
    return scaled_sum(total, scale, is_reciprocal);
  });
}

// x - mean(x)
std::optional<Statistic> as_centered(Value value) {
  value = without_casts(value);
  if (!applies(value, Fn::sub)) return std::nullopt;
  auto mean = as_mean(operand(value, 1));
  if (!mean || mean->x != without_casts(operand(value, 0)) || mean->x.shape() != value.shape())
    return std::nullopt;
  return mean;
}

// mean(x * x)
std::optional<Statistic> as_mean_square(Value value) {
  const auto mean = as_mean(value);
  const Value x = mean ? squared_value(mean->x) : Value();
  if (!x || x.shape() != mean->x.shape()) return std::nullopt;
  return Statistic{without_casts(x), mean->axes};
}

// mean(x * x) - mean(x) * mean(x), perhaps kept from falling below 0
std::optional<Statistic> as_moment_difference(Value value) {
  const Value clamped = in_either_order(value, Fn::max, [](Value inner, Value zero) {
    return scalar_of(zero) == 0 ? inner : Value();
  });
  if (clamped) value = without_casts(clamped);
  if (!applies(value, Fn::sub)) return std::nullopt;
  auto second = as_mean_square(operand(value, 0));
  const Value first = squared_value(without_casts(operand(value, 1)));
  if (!first || as_mean(first) != second) return std::nullopt;
  return second;
}

std::optional<Deviation> root_of(Value variance, double epsilon) {
  variance = without_spreading(variance);
  if (const auto moments = as_moment_difference(variance))
    return Deviation{moments->x, {moments->axes, epsilon, true}};
  const auto squares = as_mean_square(variance);
  if (!squares) return std::nullopt;
  const auto centered = as_centered(squares->x);
  if (centered && centered->axes == squares->axes)
    return Deviation{centered->x, {squares->axes, epsilon, true}};
  return Deviation{squares->x, {squares->axes, epsilon, false}};
}

// The deviation to the power `sign`, which is 1 or -1.
std::optional<Deviation> as_deviation(Value value, int sign) {
  value = without_spreading(value);
  if (const Value inverse = inverted_value(value)) {
    value = without_spreading(inverse);
    sign = -sign;
  }
  const bool is_root = applies(value, Fn::pow) ? scalar_of(operand(value, 1)) == 0.5 * sign
                                               : applies(value, Fn::sqrt) && sign == 1;
  if (!is_root) return std::nullopt;
  const Value radicand = without_spreading(operand(value, 0));
  if (!applies(radicand, Fn::add)) return root_of(radicand, 0);
  return in_either_order(radicand, Fn::add, [](Value variance, Value addend) {
    const std::optional<double> epsilon = scalar_of(addend);
    const bool fits = epsilon && *epsilon >= 0 && std::isfinite(*epsilon);
    return fits ? root_of(variance, *epsilon) : std::nullopt;
  });
}

// The input of the norm, with its casts, if `numerator` is what the deviation is meant for.
Value input_of(Value numerator, const Deviation& deviation) {
  if (!deviation.norm.center) return without_casts(numerator) == deviation.x ? numerator : Value();
  const bool fits = as_centered(numerator) == Statistic{deviation.x, deviation.norm.axes};
  return fits ? operand(without_casts(numerator), 0) : Value();
}

Value normalized(Rewriter& rw, Value x, const Deviation& deviation, DType dtype) {
  return conform(rw, rw.add(deviation.norm, {x}), {dtype, x.shape()});
}

Value times(Rewriter& rw, Value a, Value b) { return rw.add(op::Pointwise{Fn::mul}, {a, b}); }

// `numerator` over the deviation. It may have been scaled already.
Value divided(Rewriter& rw, Value numerator, const std::optional<Deviation>& deviation) {
  if (!deviation) return {};
  const auto plain = [&](Value value) {
    const Value x = input_of(value, *deviation);
    return x ? normalized(rw, x, *deviation, value.dtype()) : Value();
  };
  if (const Value result = plain(numerator)) return result;
  return in_either_order(numerator, Fn::mul, [&](Value value, Value scale) {
    const Value result = plain(value);
    return result ? times(rw, result, scale) : Value();
  });
}

// x / deviation, x * (1 / deviation) and x * (scale * (1 / deviation)) -> normalize(x)
std::optional<Value> recognise_quotient(Rewriter& rw, Match<op::Pointwise> node) {
  const auto by_inverse = [&](Value numerator, Value factor) {
    if (const Value result = divided(rw, numerator, as_deviation(factor, -1))) return result;
    return in_either_order(factor, Fn::mul, [&](Value inverse, Value scale) {
      const Value result = divided(rw, numerator, as_deviation(inverse, -1));
      return result ? times(rw, result, scale) : Value();
    });
  };
  const Value result = node.op().fn == Fn::div
                           ? divided(rw, node.input(0), as_deviation(node.input(1), 1))
                           : in_either_order(node.value(), Fn::mul, by_inverse);
  if (!result) return std::nullopt;
  return conform(rw, result, node.value().type());
}

// x * k + (shift - mean(x) * k) -> normalize(x) * scale + shift, where k = scale / deviation.
// TensorFlow writes this.
std::optional<Value> recognise_affine(Rewriter& rw, Match<op::Pointwise> node) {
  const auto scaled_norm = [&](Value x, Value k, Value scaled_mean) {
    const auto mean = in_either_order(scaled_mean, Fn::mul, [&](Value first, Value second) {
      return second == k ? as_mean(first) : std::nullopt;
    });
    if (!mean || mean->x != without_casts(x)) return Value();
    const auto unscaled = [&](Value inverse) {
      const auto deviation = as_deviation(inverse, -1);
      const bool fits = deviation && deviation->norm.center &&
                        mean == Statistic{deviation->x, deviation->norm.axes};
      return fits ? normalized(rw, x, *deviation, x.dtype()) : Value();
    };
    if (const Value result = unscaled(k)) return result;
    return in_either_order(k, Fn::mul, [&](Value inverse, Value scale) {
      const Value result = unscaled(inverse);
      return result ? times(rw, result, scale) : Value();
    });
  };
  const Value result = in_either_order(node.value(), Fn::add, [&](Value scaled, Value offset) {
    if (!applies(offset, Fn::sub)) return Value();
    const Value norm = in_either_order(
        scaled, Fn::mul, [&](Value x, Value k) { return scaled_norm(x, k, operand(offset, 1)); });
    return norm ? rw.add(node.op(), {norm, operand(offset, 0)}) : Value();
  });
  if (!result) return std::nullopt;
  return conform(rw, result, node.value().type());
}

}  // namespace

std::vector<Rule> norm_rules() {
  return {rule("recognise-norm", recognise_quotient),
          rule("recognise-affine-norm", recognise_affine)};
}

}  // namespace swage
