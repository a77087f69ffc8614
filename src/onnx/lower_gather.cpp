// Operators that look elements up by index.

#include <fmt/core.h>

#include <array>

#include "onnx/bounds.h"
#include "onnx/folding_builder.h"
#include "onnx/formula.h"
#include "onnx/operators.h"
#include "ops/checks.h"
#include "swage/error.h"

namespace swage::onnx {
namespace {

// Indices that are known to lie inside the axis need no check.
Wire index_into(Wire indices, const Dim& extent) {
  const Bounds bounds = bounds_of(indices);
  const bool is_inside = bounds.low >= 0 && bounds.high < static_cast<double>(extent.min());
  return is_inside ? indices : indices.builder->checked_index(indices, extent);
}

void expect_reachable(const Dim& index, Value data, int axis) {
  const int64_t extent = data.shape()[axis].max();
  if (index.min() < extent && index.max() >= -extent) return;
  throw ShapeError({.cause = fmt::format("the index {} is out of range for axis {} of {}",
                                         index.str(), axis, to_string(data.type())),
                    .cure = "check the input shapes against those that the model was made for"});
}

Value gather(Call& call) {
  Builder& b = call.builder();
  const Wire data = call.input(0);
  const Wire indices = call.input(1);
  const int axis = checked_axis(call.integer("axis", 0), data.rank());
  const Dim& extent = data.shape()[axis];
  const std::vector<Dim> known = known_sizes(indices).value_or(std::vector<Dim>{});
  for (const Dim& index : known) expect_reachable(index, data, axis);
  if (known.size() != 1) return b.take(data, axis, index_into(indices, extent));
  return split_axis(b.slice(data, axis, from_start(known[0], extent), 1), axis, indices.shape());
}

Value gather_elements(Call& call) {
  Builder& b = call.builder();
  Wire data = call.input(0);
  const Wire indices = call.input(1);
  op::expect_same_rank(data.type(), indices.type());
  const int indexed = checked_axis(call.integer("axis", 0), data.rank());
  for (int axis = 0; axis < data.rank(); ++axis) {
    if (axis != indexed) data = b.slice(data, axis, 0, indices.shape()[axis]);
  }
  return b.gather(data, {indexed}, {index_into(indices, data.shape()[indexed])});
}

Value gather_nd(Call& call) {
  Builder& b = call.builder();
  const Wire data = call.input(0);
  const Wire indices = call.input(1);
  op::expect_rank_at_least(1, indices.type());
  const int64_t shared = call.integer("batch_dims", 0);
  const Dim& length = indices.shape().back();
  if (shared < 0 || shared >= indices.rank() || !length.is_constant() || length.constant() < 1 ||
      shared + length.constant() > data.rank()) {
    throw_invalid(fmt::format("the indices {} do not fit the data {} with {} batch axes",
                              to_string(indices.type()), to_string(data.type()), shared));
  }
  const std::span<const Dim> extents = data.shape();
  const Shape picks(indices.shape().begin(), indices.shape().end() - 1);
  for (int axis = 0; axis < shared; ++axis) {
    b.require_equal(extents[axis], picks[axis], "a batch extent of the data and of the indices");
  }
  // As [batch, indexed axes, rest], whatever the ranks are.
  const auto depth = static_cast<int>(length.constant());
  const Dim batch = product(extents.first(shared));
  const Shape indexed(extents.begin() + shared, extents.begin() + shared + depth);
  const Shape rest(extents.begin() + shared + depth, extents.end());
  Shape column(depth + 2, 1);
  column[0] = batch;
  column[1] = product(std::span(picks).subspan(shared));
  std::vector<Value> coordinates;
  coordinates.reserve(depth);
  for (int axis = 0; axis < depth; ++axis) {
    coordinates.push_back(
        index_into(b.reshape(b.slice(indices, -1, axis, 1), column), indexed[axis]));
  }
  const Wire rows = b.reshape(data, joined(joined({batch}, indexed), {product(rest)}));
  return b.reshape(b.gather(rows, axis_range(1, depth + 1), coordinates), joined(picks, rest));
}

// An index outside the depth gives only the "off" value.
Value one_hot(Call& call) {
  Builder& b = call.builder();
  const int axis = checked_axis(call.integer("axis", -1), call.input(0).rank() + 1);
  const Dim depth = call.sizes_from(b.cast(call.scalar_input(1), DType::i64), 1, "depth").front();
  const Wire values = b.reshape(call.input(2), {2});
  Wire index = b.unsqueeze(b.cast(call.input(0), DType::i64), {axis});
  if (call.opset() >= 11) {
    index = b.select(b.less(index, size_as(index, 0)), index + size_as(index, depth), index);
  }
  const Wire is_on = b.equal(index, positions_along(b, depth, axis, index.rank()));
  return b.select(is_on, b.slice(values, 0, 1, 1), b.slice(values, 0, 0, 1));
}

Value reverse_sequence(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const int batch_axis = checked_axis(call.integer("batch_axis", 1), x.rank());
  const int time_axis = checked_axis(call.integer("time_axis", 0), x.rank());
  if (batch_axis == time_axis) throw_invalid("its batch axis is also its time axis");
  Shape column(x.rank(), 1);
  column[batch_axis] = x.shape()[batch_axis];
  const Wire lengths = checked_offset(b.reshape(call.input(1), column), x.shape()[time_axis] + 1);
  const Wire time = b.positions(x.shape(), time_axis);
  return b.gather(x, {time_axis}, {b.select(b.less(time, lengths), lengths - 1 - time, time)});
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Gather", 1, gather},
    {"GatherElements", 11, gather_elements},
    {"GatherND", 11, gather_nd},
    {"OneHot", 9, one_hot},
    {"ReverseSequence", 10, reverse_sequence},
});

}  // namespace

std::span<const Operator> gather_operators() { return kOperators; }

}  // namespace swage::onnx
