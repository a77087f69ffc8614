// Operators that write updates into a copy of a tensor.

#include <fmt/core.h>

#include <array>
#include <limits>

#include "onnx/formula.h"
#include "onnx/operators.h"
#include "onnx/window_attributes.h"
#include "ops/checks.h"
#include "ops/scatter.h"

namespace swage::onnx {
namespace {

std::optional<Reduction> reduction_of(const Call& call) {
  const bool is_logical = call.input(0).dtype() == DType::boolean;
  const std::string_view name = call.text("reduction", "none");
  if (name == "none") return std::nullopt;
  if (name == "add") return is_logical ? Reduction::max : Reduction::sum;
  if (name == "mul") return is_logical ? Reduction::min : Reduction::product;
  if (name == "max") return Reduction::max;
  if (name == "min") return Reduction::min;
  throw_invalid(fmt::format("there is no reduction '{}'", name));
}

void require_shape(Wire updates, const Shape& shape) {
  if (updates.shape().size() != shape.size()) {
    throw_invalid(fmt::format("its updates are {}, but must have the shape {}",
                              to_string(updates.type()), to_string(shape)));
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    updates.builder->require_equal(updates.shape()[axis], shape[axis],
                                   "an extent of the updates and that of their destination");
  }
}

// Rounds down. The quotients and the remainders are summed apart, so that neither overflows.
Wire integer_mean(Wire rows, Wire targets, Wire updates, Wire counts) {
  Builder& b = *rows.builder;
  const op::Scatter sum = {Reduction::sum};
  const auto floor_quotient = [&](Wire x, Wire divisor) {
    return x / divisor -
           b.cast(b.less(b.binary(Fn::rem, x, divisor), b.scalar_like(x, 0)), x.dtype());
  };
  const Wire shares = b.take(counts, 0, targets);
  const Wire whole =
      b.add(sum, {floor_quotient(rows, counts), targets, floor_quotient(updates, shares)});
  const Wire rest =
      b.add(sum, {b.binary(Fn::mod, rows, counts), targets, b.binary(Fn::mod, updates, shares)});
  return whole + rest / counts;
}

// The mean of each row with its updates, without overflow.
Wire scatter_mean(Wire rows, Wire targets, Wire updates) {
  constexpr double kHeadroom = 0x1p64;
  Builder& b = *rows.builder;
  op::expect_number(rows.type());
  const op::Scatter sum = {Reduction::sum};
  const DType given = rows.dtype();
  const DType wide_integer = is_unsigned(given) ? DType::u64 : DType::i64;
  const Wire one = b.scalar(is_float(given) ? DType::f64 : wide_integer, 1);
  const Wire counts = b.add(sum, {b.broadcast(one, {rows.shape()[0], 1}), targets,
                                  b.broadcast(one, {updates.shape()[0], 1})});
  rows = b.cast(rows, one.dtype());
  updates = b.cast(updates, one.dtype());
  if (!is_float(given)) return integer_mean(rows, targets, updates, counts);

  const Wire mean = b.add(sum, {rows, targets, updates}) / counts;
  if (given != DType::f64) return mean;
  const Wire scaled = b.add(sum, {rows / kHeadroom, targets, updates / kHeadroom}) / counts;
  const Wire largest = b.scalar(DType::f64, std::numeric_limits<double>::max());
  return b.select(b.less_equal(b.unary(Fn::abs, mean), largest), mean, scaled * kHeadroom);
}

// `targets` are row-major positions in the data's first `depth` axes.
Wire scatter_at(const Call& call, Wire targets, int depth) {
  Builder& b = call.builder();
  const Wire data = call.input(0);
  op::expect_same_dtype(data.type(), call.input(2).type());
  const Wire rows = b.flatten(b.widen(data), depth);
  const Dim count = product(targets.shape());
  const Wire updates = b.reshape(b.widen(call.input(2)), {count, rows.shape()[1]});
  targets = b.reshape(targets, {count});
  const Wire result = call.text("reduction", "none") == "mean"
                          ? scatter_mean(rows, targets, updates)
                          : b.add(op::Scatter{reduction_of(call)}, {rows, targets, updates});
  return b.cast(b.reshape(result, data.shape()), data.dtype());
}

Value scatter_elements(Call& call) {
  Builder& b = call.builder();
  const Wire data = call.input(0);
  const Wire indices = call.input(1);
  const int indexed = checked_axis(call.integer("axis", 0), data.rank());
  op::expect_same_rank(data.type(), indices.type());
  require_shape(call.input(2), indices.shape());
  Wire targets = b.scalar(DType::i64, 0);
  for (int axis = 0; axis < data.rank(); ++axis) {
    const Dim& extent = data.shape()[axis];
    if (axis != indexed)
      b.require_at_least(extent, indices.shape()[axis], "an extent of the data and of the indices");
    const Wire coordinate =
        axis == indexed ? b.checked_index(indices, extent) : b.positions(indices.shape(), axis);
    targets = targets * b.size_like(targets, extent) + coordinate;
  }
  return scatter_at(call, targets, data.rank());
}

Value scatter_nd(Call& call) {
  Builder& b = call.builder();
  const Wire data = call.input(0);
  const Wire indices = call.input(1);
  op::expect_rank_at_least(1, indices.type());
  const Dim& length = indices.shape().back();
  if (!length.is_constant() || length.constant() > data.rank()) {
    throw_invalid(fmt::format("an index has {} coordinates, but the data is {}", length.str(),
                              to_string(data.type())));
  }
  const int depth = static_cast<int>(length.constant());
  Shape shape(indices.shape().begin(), indices.shape().end() - 1);
  Wire targets = b.broadcast(b.scalar(DType::i64, 0), shape);
  for (int axis = 0; axis < depth; ++axis) {
    const Dim& extent = data.shape()[axis];
    const Wire coordinate = b.squeeze(b.slice(indices, -1, axis, 1), {-1});
    targets = targets * b.size_like(targets, extent) + b.checked_index(coordinate, extent);
  }
  shape.insert(shape.end(), data.shape().begin() + depth, data.shape().end());
  require_shape(call.input(2), shape);
  return scatter_at(call, targets, depth);
}

// Where each sample's update starts: [batch, 1, ...]. It must leave room for all of it.
Wire write_positions(const Call& call, const Dim& choices, bool wraps) {
  Builder& b = call.builder();
  if (!call.has_input(2)) return b.scalar(DType::i64, 0);
  Shape shape(call.input(0).rank(), 1);
  shape[0] = call.input(0).shape()[0];
  const Wire starts = b.reshape(b.cast(call.input(2), DType::i64), shape);
  return wraps ? starts : checked_offset(starts, choices);
}

// The update is one run of positions, so each element can look up its own value.
Value tensor_scatter(Call& call) {
  Builder& b = call.builder();
  const Wire cache = call.input(0);
  Wire update = call.input(1);
  const int axis = checked_axis(call.integer("axis", -2), cache.rank());
  const std::string_view mode = call.text("mode", "linear");
  if (axis == 0) throw_invalid("its axis is that of the batch");
  if (mode != "linear" && mode != "circular")
    throw_invalid(fmt::format("there is no mode '{}'", mode));
  op::expect_same_rank(cache.type(), update.type());
  const Dim& capacity = cache.shape()[axis];
  const Dim length = update.shape()[axis];
  Shape shape = cache.shape();
  shape[axis] = length;
  require_shape(update, shape);
  b.require_at_least(capacity, length, "the lengths of the cache and the update");
  if (length.min() == 0) update = b.concat({update, cache}, axis);  // a gather needs an element

  const bool wraps = mode == "circular";
  Wire from =
      b.positions(cache.shape(), axis) - write_positions(call, capacity - length + 1, wraps);
  if (wraps) from = b.binary(Fn::mod, from, b.size_like(from, capacity));
  const Wire is_new = b.binary(Fn::bit_and, b.greater_equal(from, b.scalar_like(from, 0)),
                               b.less(from, b.size_like(from, length)));
  return b.select(is_new, b.gather(update, {axis}, {from}), cache);
}

Shape unpooled_shape(const Call& call) {
  Shape shape = call.input(0).shape();
  if (call.has_input(2)) return call.sizes_input(2, "output_shape");
  const int rank = spatial_rank(call.input(0));
  const Ints& taps = checked_list(call, "kernel_shape", rank, 1);
  const Ints strides = optional_list(call, "strides", rank, 1);
  const Ints pads = optional_list(call, "pads", 2 * rank, 0);
  for (int axis = 0; axis < rank; ++axis) {
    Dim& extent = shape[axis + 2];
    extent = (extent - 1) * strides[axis] + taps[axis] - pads[axis] - pads[rank + axis];
  }
  return shape;
}

Value max_unpool(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  require_shape(x, call.input(1).shape());
  const Shape shape = unpooled_shape(call);
  const Dim count = product(x.shape());
  const Wire updates = b.reshape(b.widen(x), {count, 1});
  const Wire targets = checked_offset(b.reshape(call.input(1), {count}), product(shape));
  const Wire zeros = b.broadcast(b.scalar_like(updates, 0), {product(shape), 1});
  return b.cast(b.reshape(b.add(op::Scatter{}, {zeros, targets, updates}), shape), x.dtype());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"MaxUnpool", 9, max_unpool},
    {"Scatter", 9, scatter_elements},
    {"ScatterElements", 11, scatter_elements},
    {"ScatterND", 11, scatter_nd},
    {"TensorScatter", 24, tensor_scatter},
});

}  // namespace

std::span<const Operator> scatter_operators() { return kOperators; }

}  // namespace swage::onnx
