#include "lower/index_maps.h"

#include "base/element.h"
#include "ops/broadcast.h"
#include "ops/cast.h"
#include "ops/reshape.h"
#include "ops/roll.h"
#include "ops/slice.h"
#include "ops/transpose.h"

namespace swage::lower {
namespace {

// The ends of the shortest runs of axes, from `i` and `j` on, that hold equally many elements.
std::pair<size_t, size_t> matching_runs(const Shape& from, size_t i, const Shape& to, size_t j) {
  Dim from_count = 1;
  for (size_t from_end = i; from_end < from.size();) {
    from_count *= from[from_end++];
    Dim to_count = 1;
    for (size_t to_end = j; to_end < to.size();) {
      to_count *= to[to_end++];
      if (from_count == to_count) return {from_end, to_end};
    }
  }
  return {from.size(), to.size()};
}

bool is_widening_cast(const Node& node) {
  return node.op.is<op::Cast>() && node.types[0].dtype == compute_type(node.inputs[0].dtype());
}

}  // namespace

// Run by run, so that an axis which passes through unchanged costs no division.
Coordinates reshape_coordinates(const Coordinates& at, const Shape& from, const Shape& to) {
  Coordinates result(to.size());
  size_t i = 0;
  size_t j = 0;
  while (true) {
    while (i < from.size() && from[i] == 1) ++i;
    while (j < to.size() && to[j] == 1) ++j;
    if (j == to.size()) return result;
    const auto [from_end, to_end] = matching_runs(from, i, to, j);
    Dim position = 0;
    for (; i < from_end; ++i) position = position * from[i] + at[i];
    for (size_t axis = to_end - 1; axis > j; --axis) {
      result[axis] = mod(position, to[axis]);
      position = floor_div(position, to[axis]);
    }
    result[j] = position;
    j = to_end;
  }
}

bool is_bijective_view(const Node& node) {
  return node.op.is<op::Reshape, op::Transpose, op::Roll>() || is_widening_cast(node);
}

bool is_view(const Node& node) {
  return is_bijective_view(node) || node.op.is<op::Slice, op::Broadcast>();
}

Coordinates input_coordinates(const Node& view, const Coordinates& at) {
  const Shape& input = view.inputs[0].shape();
  if (view.op.is<op::Reshape>()) return reshape_coordinates(at, view.types[0].shape, input);
  if (view.op.is<op::Broadcast>()) return broadcast_coordinates(at, input);
  Coordinates result = at;
  if (const auto* roll = view.op.as<op::Roll>())
    result[roll->axis] = mod(at[roll->axis] + roll->start, input[roll->axis]);
  for (size_t axis = 0; axis < at.size(); ++axis) {
    if (const auto* transpose = view.op.as<op::Transpose>()) {
      result[transpose->perm[axis]] = at[axis];
    } else if (const auto* slice = view.op.as<op::Slice>()) {
      result[axis] = slice->starts[axis] + at[axis] * slice->steps[axis];
    }
  }
  return result;
}

Coordinates result_coordinates(const Node& view, const Coordinates& at) {
  SWAGE_ASSERT(is_bijective_view(view));
  if (view.op.is<op::Reshape>()) {
    return reshape_coordinates(at, view.inputs[0].shape(), view.types[0].shape);
  }
  Coordinates result = at;
  if (const auto* transpose = view.op.as<op::Transpose>()) {
    for (size_t axis = 0; axis < at.size(); ++axis) result[axis] = at[transpose->perm[axis]];
  } else if (const auto* roll = view.op.as<op::Roll>()) {
    const Dim& extent = view.types[0].shape[roll->axis];
    result[roll->axis] = mod(at[roll->axis] + extent - roll->start, extent);
  }
  return result;
}

Coordinates broadcast_coordinates(const Coordinates& at, const Shape& operand) {
  Coordinates result(at.end() - std::ssize(operand), at.end());
  for (size_t axis = 0; axis < operand.size(); ++axis) {
    if (operand[axis] == 1) result[axis] = 0;
  }
  return result;
}

bool repeats_elements(const Shape& operand, const Shape& result) {
  const size_t missing = result.size() - operand.size();
  for (size_t axis = 0; axis < result.size(); ++axis) {
    if (result[axis] != 1 && (axis < missing || operand[axis - missing] == 1)) return true;
  }
  return false;
}

}  // namespace swage::lower
