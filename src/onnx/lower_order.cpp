// Operators that sort or accumulate along an axis.

#include <fmt/core.h>

#include <array>

#include "onnx/formula.h"
#include "onnx/operators.h"
#include "ops/scan.h"
#include "ops/sort.h"

namespace swage::onnx {
namespace {

// Runs a primitive of [rows, n] along the last axis of `x`.
Wire on_rows(const Op& op, Wire x) {
  Builder& b = *x.builder;
  const Wire rows = b.add(op, {b.flatten(b.widen(x), x.rank() - 1)});
  Shape shape = x.shape();
  shape.back() = rows.shape().back();
  return b.reshape(rows, std::move(shape));
}

// A count from data needs no bounds of its own: all beyond the extent are equally wrong.
std::vector<Dim> wanted_count(const Call& call, const Dim& extent) {
  const Wire k = call.input(1);
  if (k.dtype() != DType::i64 || known_sizes(k)) return call.sizes_input(1, "k");
  return call.sizes_from(clamped(k, -1, extent.max() + 1), 1, "k");
}

Value top_k(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const int axis = checked_axis(call.integer("axis", -1), x.rank());
  const std::vector<Dim> k =
      call.opset() < 10 ? std::vector<Dim>{call.integer("k")} : wanted_count(call, x.shape()[axis]);
  if (k.size() != 1) throw_invalid(fmt::format("'k' has {} values instead of one", k.size()));
  const op::Sort sort = {k[0], call.flag("largest", true)};
  const Wire indices = b.swap_axes(on_rows(sort, b.swap_axes(x, axis, -1)), axis, -1);
  call.set_output(1, indices);
  return b.gather(x, {axis}, {indices});
}

Wire reversed(Wire x) {
  const Dim& length = x.shape().back();
  return x.builder->slice(x, -1, length - 1, length, -1);
}

Wire delayed(Wire x, double first) {
  Builder& b = *x.builder;
  const std::vector<Dim> none(x.rank());
  std::vector<Dim> before = none;
  before.back() = 1;
  return b.slice(b.pad(x, before, none, b.scalar_like(x, first)), -1, 0, x.shape().back());
}

template <Reduction Kind>
Value cumulative(Call& call) {
  Builder& b = call.builder();
  const Ints axis = call.integers_input(1, "axis");
  if (axis.size() != 1)
    throw_invalid(fmt::format("'axis' has {} values instead of one", axis.size()));
  Wire x = b.swap_axes(call.input(0), axis[0], -1);
  if (call.flag("reverse")) x = reversed(x);
  if (call.flag("exclusive")) x = delayed(x, Kind == Reduction::sum ? 0 : 1);
  x = on_rows(op::Scan{Kind}, x);
  if (call.flag("reverse")) x = reversed(x);
  return b.cast(b.swap_axes(x, axis[0], -1), call.input(0).dtype());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"CumProd", 26, cumulative<Reduction::product>, "The axis is known at build time."},
    {"CumSum", 11, cumulative<Reduction::sum>, "The axis is known at build time."},
    {"TopK", 1, top_k},
});

}  // namespace

std::span<const Operator> order_operators() { return kOperators; }

}  // namespace swage::onnx
