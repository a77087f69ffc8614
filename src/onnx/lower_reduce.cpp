// Operators that combine the elements along whole axes.

#include <fmt/core.h>

#include <array>

#include "onnx/formula.h"
#include "onnx/operators.h"

namespace swage::onnx {
namespace {

Ints reduced_axes(const Call& call) {
  Ints axes = call.has_parameter("axes", 1) ? call.integers_parameter("axes", 1) : Ints{};
  if (!axes.empty() || call.flag("noop_with_empty_axes")) return axes;
  return axis_range(0, call.input(0).rank());
}

template <Reduction kKind>
Value reduce(Call& call) {
  return call.builder().reduce(kKind, call.input(0), reduced_axes(call),
                               call.flag("keepdims", true));
}

Value reduce_mean(Call& call) {
  return call.builder().mean(call.input(0), reduced_axes(call), call.flag("keepdims", true));
}

// Formulas that keep the reduced axes.
using Formula = Wire (*)(Wire, const Ints&);

Wire sum(Wire x, const Ints& axes) { return x.builder->reduce(Reduction::sum, x, axes, true); }

Wire as_real(Wire x) { return is_float(x.dtype()) ? x : x.builder->cast(x, DType::f64); }

Wire sum_of_magnitudes(Wire x, const Ints& axes) { return sum(x.builder->unary(Fn::abs, x), axes); }

Wire sum_of_squares(Wire x, const Ints& axes) { return sum(x * x, axes); }

Wire length(Wire x, const Ints& axes) {
  return x.builder->unary(Fn::sqrt, sum_of_squares(as_real(x), axes));
}

Wire log_sum(Wire x, const Ints& axes) { return x.builder->unary(Fn::log, sum(as_real(x), axes)); }

Wire finite_or_zero(Wire x) {
  Builder& b = *x.builder;
  return where(b.less(b.unary(Fn::abs, x), b.scalar_like(x, kInfinity)), x, 0);
}

// The largest element is taken out first, so that no exponential overflows.
Wire log_sum_exp(Wire given, const Ints& axes) {
  Builder& b = *given.builder;
  const Wire x = as_real(given);
  const Wire shift = finite_or_zero(b.reduce(Reduction::max, x, axes, true));
  return log_sum(b.unary(Fn::exp, x - shift), axes) + shift;
}

template <Formula kFormula>
Value reduce_by(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const Ints axes = reduced_axes(call);
  const Wire result = b.cast(kFormula(b.widen(x), axes), x.dtype());
  return call.flag("keepdims", true) ? result : b.squeeze(result, axes);
}

// Each step doubles the number of elements that a result covers.
Value log_cumulative_sum_exp(Call& call) {
  Builder& b = call.builder();
  Wire x = b.widen(call.input(0));
  const int axis = checked_axis(call.integer("axis", 0), x.rank());
  for (int64_t covered = 1; covered < x.shape()[axis].max(); covered *= 2) {
    const Wire earlier = pad_axis(x, axis, covered, -covered, -kInfinity);
    const Wire larger = b.binary(Fn::max, x, earlier);
    // Equal infinities have no difference.
    const Wire gap =
        b.select(b.equal(x, earlier), b.scalar_like(x, 0), b.unary(Fn::abs, x - earlier));
    x = larger + b.unary(Fn::log1p, b.unary(Fn::exp, -gap));
  }
  return b.cast(x, call.input(0).dtype());
}

// Where the largest or smallest element is. NaN counts as both, as in NumPy.
Wire position_of(Reduction kind, Wire given, int axis, bool takes_last) {
  Builder& b = *given.builder;
  const Dim& extent = given.shape()[axis];
  Shape others = given.shape();
  others[axis] = 1;
  b.require_at_least(extent, min(product(others), 1), "the extent of the searched axis and 1");
  // An f32 extreme may be stored as f16, and would then equal no element.
  const Wire x = given.dtype() == DType::f32 ? b.cast(given, DType::f64) : given;
  Wire is_found = b.equal(x, b.reduce(kind, x, {axis}, true));
  if (is_float(x.dtype())) is_found = b.binary(Fn::bit_or, is_found, is_nan(x));
  const Wire position = b.cast(b.positions(x.shape(), axis), DType::i32);
  const Wire candidates =
      b.select(is_found, position, size_as(position, takes_last ? 0 : extent - 1));
  return b.cast(b.reduce(takes_last ? Reduction::max : Reduction::min, candidates, {axis}, true),
                DType::i64);
}

template <Reduction kKind>
Value arg_extreme(Call& call) {
  const Wire x = call.input(0);
  const int axis = checked_axis(call.integer("axis", 0), x.rank());
  const Wire position = position_of(kKind, x, axis, call.flag("select_last_index"));
  return call.flag("keepdims", true) ? position : call.builder().squeeze(position, {axis});
}

// Before opset 13, it works on all the axes from `axis` on.
Value hardmax(Call& call) {
  Builder& b = call.builder();
  const Wire given = call.input(0);
  const bool flattens = call.opset() < 13;
  const int named = checked_axis(call.integer("axis", flattens ? 1 : -1), given.rank());
  if (product(given.shape()) == 0) return given;
  const Wire x = flattens ? b.flatten(given, named) : given;
  const int axis = flattens ? 1 : named;
  const Wire is_largest =
      b.equal(b.positions(x.shape(), axis), position_of(Reduction::max, x, axis, false));
  return b.reshape(b.cast(is_largest, x.dtype()), given.shape());
}

Ints spatial_axes(const Call& call) {
  const Wire x = call.input(0);
  if (x.rank() >= 2) return axis_range(2, x.rank());
  throw_invalid(fmt::format("its input is {}, but must be [N, C, ...]", to_string(x.type())));
}

Value global_average_pool(Call& call) {
  return call.builder().mean(call.input(0), spatial_axes(call), true);
}

Value global_max_pool(Call& call) {
  return call.builder().reduce(Reduction::max, call.input(0), spatial_axes(call), true);
}

Value global_lp_pool(Call& call) {
  Builder& b = call.builder();
  const Wire x = b.widen(call.input(0));
  const auto p = static_cast<double>(call.integer("p", 2));
  const Wire powers = b.binary(Fn::pow, b.unary(Fn::abs, x), b.scalar_like(x, p));
  const Wire sum = b.reduce(Reduction::sum, powers, spatial_axes(call), true);
  return b.cast(b.binary(Fn::pow, sum, b.scalar_like(x, 1 / p)), call.input(0).dtype());
}

constexpr std::string_view kKnownAxes = "The axes are known at build time.";

constexpr auto kOperators = std::to_array<Operator>({
    {"ArgMax", 1, arg_extreme<Reduction::max>},
    {"ArgMin", 1, arg_extreme<Reduction::min>},
    {"GlobalAveragePool", 1, global_average_pool},
    {"GlobalLpPool", 2, global_lp_pool},
    {"GlobalMaxPool", 1, global_max_pool},
    {"Hardmax", 1, hardmax},
    {"LogCumSumExp", 29, log_cumulative_sum_exp},
    {"ReduceL1", 1, reduce_by<sum_of_magnitudes>, kKnownAxes},
    {"ReduceL2", 1, reduce_by<length>, kKnownAxes},
    {"ReduceLogSum", 1, reduce_by<log_sum>, kKnownAxes},
    {"ReduceLogSumExp", 1, reduce_by<log_sum_exp>, kKnownAxes},
    {"ReduceMax", 1, reduce<Reduction::max>, kKnownAxes},
    {"ReduceMean", 1, reduce_mean, kKnownAxes},
    {"ReduceMin", 1, reduce<Reduction::min>, kKnownAxes},
    {"ReduceProd", 1, reduce<Reduction::product>, kKnownAxes},
    {"ReduceSum", 1, reduce<Reduction::sum>, kKnownAxes},
    {"ReduceSumSquare", 1, reduce_by<sum_of_squares>, kKnownAxes},
});

}  // namespace

std::span<const Operator> reduce_operators() { return kOperators; }

}  // namespace swage::onnx
