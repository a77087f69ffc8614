// Pooling.

#include <fmt/core.h>

#include <array>
#include <ranges>

#include "onnx/formula.h"
#include "onnx/operators.h"
#include "onnx/window_attributes.h"
#include "ops/pool.h"
#include "swage/error.h"

namespace swage::onnx {
namespace {

// Rounding the output's extent up is more padding at the end, short of a window that would start
// beyond the input.
op::Window rounded_up(op::Window window, Value x, const Ints& taps) {
  for (int axis = 0; axis < window.rank(); ++axis) {
    const Dim& input = x.shape()[axis + 2];
    const Dim declared = window.after[axis];
    Dim& after = window.after[axis];
    after = min(declared + window.strides[axis] - 1, reach(window, axis, taps[axis]) - 1);
    if (!input.is_constant()) continue;
    const Dim outputs = window.output_extent(axis, input, taps[axis]);
    const Dim used = padding_for(window, axis, input, taps[axis], outputs) - window.before[axis];
    after = max(used, min(declared, after));
  }
  return window;
}

struct Pooling {
  Ints taps;
  op::Window declared, window;
};

Pooling read_pooling(const Call& call) {
  const Wire x = call.input(0);
  const Ints& taps = checked_list(call, "kernel_shape", spatial_rank(x), 1);
  const op::Window declared = read_window(call, spatial_extents(x), to_shape(taps));
  return {taps, declared, call.flag("ceil_mode") ? rounded_up(declared, x, taps) : declared};
}

// The row-major position within its plane of the first largest element of each window.
Wire places_of_maxima(Wire x, const Pooling& pooling, const Shape& outputs) {
  Builder& b = *x.builder;
  const op::Window& window = pooling.window;
  const int rank = window.rank();
  const Ints tap_axes = axis_range(x.rank(), x.rank() + rank);
  const int full_rank = x.rank() + rank;
  std::vector<Value> indices;
  Wire place = b.scalar(DType::i64, 0);
  Wire inside = b.scalar(DType::boolean, 1);
  for (int axis = 0; axis < rank; ++axis) {
    const Dim& extent = x.shape()[axis + 2];
    const Wire start = positions_along(b, outputs[axis], axis + 2, full_rank) *
                       size_as(place, window.strides[axis]);
    const Wire tap = positions_along(b, pooling.taps[axis], x.rank() + axis, full_rank);
    const Wire index =
        start + tap * size_as(place, window.dilations[axis]) - size_as(place, window.before[axis]);
    indices.push_back(index);
    inside = b.binary(Fn::bit_and, inside, is_within(index, extent));
    place = place * size_as(place, extent) + index;
  }
  // No precision mode rounds f64, so the maximum equals the element that it came from.
  const Ints spatial = axis_range(2, x.rank());
  const Wire met = b.cast(b.gather(b.unsqueeze(x, tap_axes), spatial, indices), DType::f64);
  const Wire largest = b.reduce(Reduction::max, where(inside, met, -kInfinity), tap_axes, true);
  const Wire is_nan = b.unary(Fn::bit_not, b.equal(met, met));
  const Wire wins = b.binary(Fn::bit_or, b.equal(met, largest), is_nan);
  const Wire last = size_as(place, product(spatial_extents(x)) - 1);
  return b.reduce(Reduction::min, b.select(b.binary(Fn::bit_and, wins, inside), place, last),
                  tap_axes, false);
}

Wire column_major(Wire place, const Shape& extents) {
  Builder& b = *place.builder;
  Wire result = size_as(place, 0);
  for (const Dim& extent : extents | std::views::reverse) {
    const Wire size = size_as(place, extent);
    result = result * size + b.binary(Fn::rem, place, size);
    place = place / size;
  }
  return result;
}

Value max_pool(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const Pooling pooling = read_pooling(call);
  const Wire y = b.add(op::Pool{Reduction::max, pooling.taps, pooling.window}, {x});
  if (!call.has_output(1)) return y;
  Wire place = places_of_maxima(x, pooling, spatial_extents(y));
  if (call.flag("storage_order")) place = column_major(place, spatial_extents(x));
  const Wire plane = positions_along(b, x.shape()[0], 0, x.rank()) * size_as(place, x.shape()[1]) +
                     positions_along(b, x.shape()[1], 1, x.rank());
  call.set_output(1, plane * size_as(place, product(spatial_extents(x))) + place);
  return y;
}

Value average_pool(Call& call) {
  Builder& b = call.builder();
  const auto [taps, declared, window] = read_pooling(call);
  if (!call.flag("count_include_pad")) return b.average_pool(call.input(0), taps, window, false);
  // The padding that rounding up adds never counts.
  std::vector<Dim> counted_after(window.rank());
  for (int axis = 0; axis < window.rank(); ++axis) {
    counted_after[axis] = min(declared.after[axis], window.after[axis]);
    if (window.dilations[axis] == 1 || counted_after[axis] == window.after[axis]) continue;
    throw UnsupportedError(
        {.cause = "a dilated window overhangs the padding, and ONNX's tests and its evaluator "
                  "disagree on whether count_include_pad counts that part",
         .cure = "pad the input with a Pad node, and pool without ceil_mode"});
  }
  return b.average_pool(call.input(0), taps, window, window.before, counted_after);
}

// The p-norm of the elements that `sum` adds up.
Value lp_norm(const Call& call, const auto& sum) {
  Builder& b = call.builder();
  const auto p = static_cast<double>(count_attribute(call, "p", 2));
  const Wire x = b.unary(Fn::abs, b.widen(call.input(0)));
  const auto power = [&](Wire base, double exponent) {
    return b.binary(Fn::pow, base, b.scalar_like(base, exponent));
  };
  const Wire norm = p == 2 ? b.unary(Fn::sqrt, sum(x * x)) : power(sum(power(x, p)), 1 / p);
  return b.cast(norm, call.input(0).dtype());
}

Value lp_pool(Call& call) {
  const Pooling pooling = read_pooling(call);
  return lp_norm(call, [&](Wire x) {
    return call.builder().add(op::Pool{Reduction::sum, pooling.taps, pooling.window}, {x});
  });
}

Value global_lp_pool(Call& call) {
  return lp_norm(call, [&](Wire x) {
    return call.builder().reduce(Reduction::sum, x, axis_range(2, x.rank()), true);
  });
}

constexpr auto kOperators = std::to_array<Operator>({
    {"AveragePool", 1, average_pool,
     "Not with dilations, `ceil_mode` and `count_include_pad` together."},
    {"GlobalLpPool", 2, global_lp_pool},
    {"LpPool", 2, lp_pool},
    {"MaxPool", 1, max_pool},
});

}  // namespace

std::span<const Operator> pool_operators() { return kOperators; }

}  // namespace swage::onnx
