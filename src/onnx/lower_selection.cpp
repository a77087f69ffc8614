// Operators that keep some elements, so that the size of their result depends on the data.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "onnx/detection.h"
#include "onnx/operators.h"
#include "ops/compact.h"
#include "ops/constant.h"
#include "ops/scan.h"
#include "ops/scatter.h"
#include "ops/sort.h"
#include "ops/standalone.h"
#include "ops/suppress.h"
#include "swage/error.h"

namespace swage::onnx {
namespace {

// Unique sorts once for each element of a slice.
constexpr int64_t kLargestUniqueSlice = 64;

Wire as_vector(Wire x) { return x.builder->reshape(x, {product(x.shape())}); }

// The row-major positions at which `mask` is true. Their number is a new dimension.
Wire true_positions(Wire mask) {
  Builder& b = *mask.builder;
  const Dim size = product(mask.shape());
  const Wire compacted = b.add(op::Compact{}, {as_vector(mask)});
  if (const auto* known = compacted.node->op.as<op::Constant>())
    return b.slice(compacted, 0, 1, known->value.integer(0));
  if (size == 0) return b.iota(0);
  const Dim count = b.read_size(b.slice(compacted, 0, 0, 1), "count", {0, size.opt(), size.max()});
  return b.slice(compacted, 0, 1, count);
}

// [rank, n] from row-major positions [n].
Wire coordinates_in(const Shape& shape, Wire positions) {
  Builder& b = *positions.builder;
  const Ints column = {std::ssize(shape), 1};
  std::vector<Dim> strides;
  for (size_t axis = 1; axis <= shape.size(); ++axis)
    strides.push_back(product(std::span(shape).subspan(axis)));
  return b.binary(Fn::rem, positions / b.sizes(column, strides), b.sizes(column, shape));
}

Value non_zero(Call& call) {
  const Wire x = call.input(0);
  return coordinates_in(x.shape(), true_positions(call.builder().cast(x, DType::boolean)));
}

Value compress(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.has("axis") ? call.input(0) : as_vector(call.input(0));
  const int axis = checked_axis(call.integer("axis", 0), x.rank());
  op::expect_operand(call.input(1).type(), 1, DType::boolean);
  return b.take(x, axis, b.checked_index(true_positions(call.input(1)), x.shape()[axis]));
}

// The positions that would sort the elements of `keys`.
Wire sorted_order(Wire keys) {
  Builder& b = *keys.builder;
  const Dim count = product(keys.shape());
  return as_vector(b.add(op::Sort{count}, {b.reshape(keys, {1, count})}));
}

Wire lexicographic_order(Wire rows) {
  Builder& b = *rows.builder;
  const Dim& width = rows.shape()[1];
  if (!width.is_constant() || width.constant() > kLargestUniqueSlice) {
    throw UnsupportedError(
        {.cause = fmt::format("it compares slices of {} elements", width.str()),
         .cure = fmt::format("use slices of a fixed size, at most {}", kLargestUniqueSlice)});
  }
  Wire order = b.iota(rows.shape()[0]);
  for (int64_t column = width.constant() - 1; column >= 0; --column)
    order = b.take(order, 0, sorted_order(b.take(b.slice(rows, 1, column, 1), 0, order)));
  return order;
}

// Which rows differ from the one before. NaNs count as equal, as they do in a sort.
Wire starts_of_runs(Wire rows) {
  Builder& b = *rows.builder;
  const Wire at = b.iota(rows.shape()[0]);
  const Wire before = b.take(rows, 0, at - 1.0);
  const Wire either_is_number = b.binary(Fn::bit_or, b.equal(rows, rows), b.equal(before, before));
  const Wire differs =
      b.binary(Fn::bit_and, b.unary(Fn::bit_not, b.equal(rows, before)), either_is_number);
  return b.binary(Fn::bit_or, b.reduce(Reduction::max, differs, {1}, false),
                  b.equal(at, b.scalar_like(at, 0)));
}

Wire inverse_of(Wire permutation) {
  Builder& b = *permutation.builder;
  const Wire column = b.unsqueeze(b.iota(permutation.shape()[0]), {1});
  return as_vector(b.add(op::Scatter{}, {column, permutation, column}));
}

Value unique(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.has("axis") ? call.input(0) : as_vector(call.input(0));
  const int axis = checked_axis(call.integer("axis", 0), x.rank());
  Axes perm = {axis};
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis) perm.push_back(other);
  }
  const Wire slices = b.transpose(b.widen(x), perm);
  const Wire rows = b.flatten(slices, 1);
  const Wire order = lexicographic_order(rows);
  const Wire is_start = starts_of_runs(b.take(rows, 0, order));
  const Wire starts = true_positions(is_start);
  const Wire ends = b.pad(starts, {0}, {1}, b.size_like(starts, rows.shape()[0]));
  const Wire runs = b.add(op::Scan{}, {b.with_rank(b.cast(is_start, DType::i64), 2)}) - 1.0;

  Wire indices = b.take(order, 0, starts);
  Wire inverse = b.take(as_vector(runs), 0, inverse_of(order));
  Wire counts = b.slice(ends, 0, 1, starts.shape()[0]) - starts;
  if (!call.flag("sorted", true)) {
    const Wire by_appearance = sorted_order(indices);
    indices = b.take(indices, 0, by_appearance);
    inverse = b.take(inverse_of(by_appearance), 0, inverse);
    counts = b.take(counts, 0, by_appearance);
  }
  call.set_output(1, indices);
  call.set_output(2, inverse);
  call.set_output(3, counts);
  return b.take(x, axis, indices);
}

// Each box as its lower corner and its upper one.
Wire corners_of(Wire boxes, bool is_centered) {
  Builder& b = *boxes.builder;
  op::expect_operand(boxes.type(), 3, DType::f32);
  b.require_equal(boxes.shape()[2], 4, "the coordinates of a box and four");
  return is_centered ? corners_around(b.slice(boxes, 2, 0, 2), b.slice(boxes, 2, 2, 2))
                     : ordered_corners(boxes);
}

Value non_max_suppression(Call& call) {
  Builder& b = call.builder();
  const Wire boxes = corners_of(b.widen(call.input(0)), call.flag("center_point_box"));
  const Wire scores = b.widen(call.input(1));
  const Wire limit = call.has_input(2) ? call.scalar_input(2) : b.scalar(DType::i64, 0);
  const Wire overlap = call.has_input(3) ? b.widen(call.scalar_input(3)) : b.scalar(DType::f32, 0);
  const Wire candidates = call.has_input(4)
                              ? b.greater(scores, b.widen(call.scalar_input(4)))
                              : b.broadcast(b.scalar(DType::boolean, 1), scores.shape());
  Dim slots = boxes.shape()[1];
  if (const auto* known = limit.node->op.as<op::Constant>())
    slots = min(slots, std::clamp<int64_t>(known->value.integer(0), 0, slots.max()));

  const Wire chosen = b.add(op::Suppress{slots}, {boxes, scores, candidates, overlap, limit});
  const Wire filled = true_positions(b.greater_equal(chosen, b.scalar_like(chosen, 0)));
  const Wire image_and_class = b.slice(coordinates_in(chosen.shape(), filled), 0, 0, 2);
  const Wire box = b.with_rank(b.take(as_vector(chosen), 0, filled), 2);
  return b.swap_axes(b.concat({image_and_class, box}, 0), 0, 1);
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Compress", 9, compress},
    {"NonMaxSuppression", 10, non_max_suppression},
    {"NonZero", 9, non_zero},
    {"Unique", 11, unique, "With an axis, a slice has a fixed size of at most 64 elements."},
});

}  // namespace

std::span<const Operator> selection_operators() { return kOperators; }

}  // namespace swage::onnx
