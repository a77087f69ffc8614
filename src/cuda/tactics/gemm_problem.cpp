#include "cuda/tactics/gemm_problem.h"

#include <algorithm>
#include <utility>

#include "cuda/jit/expr_emitter.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/pool.h"

namespace swage::cuda {

std::optional<GemmProblem> GemmProblem::of(const Layer& layer, bool merge_batches) {
  if (!layer.anchor.is<op::Conv, op::MatMul>()) return std::nullopt;
  const int rank = static_cast<int>(layer.shape.size());
  const Shape& right = layer.operands[1].shape;
  GemmProblem problem;
  problem.layer_ = &layer;
  if (const auto* conv = layer.anchor.as<op::Conv>()) {
    problem.take_pixels_as_rows();
    problem.batches = conv->groups;
    problem.columns = floor_div(layer.shape[1], conv->groups);
    problem.depth = product(std::span(right).subspan(1));
  } else {
    const bool merged = merge_batches && product(std::span(right).first(rank - 2)) == 1;
    for (int axis = 0; axis < rank - 2; ++axis) {
      (merged ? problem.row_axes_ : problem.batch_axes_).push_back(axis);
    }
    problem.row_axes_.push_back(rank - 2);
    problem.column_axis_ = rank - 1;
    problem.batches = product(problem.extents(problem.batch_axes_));
    problem.columns = layer.shape.back();
    problem.depth = layer.operands[0].shape.back();
  }
  problem.rows = product(problem.extents(problem.row_axes_));
  // The kernels count rows, columns and depth in 32 bits.
  const auto fits = [](const Dim& extent) { return index_type(extent) == "i32"; };
  if (!std::ranges::all_of(Shape{problem.batches, problem.rows, problem.columns, problem.depth},
                           fits)) {
    return std::nullopt;
  }
  return problem;
}

std::vector<Dim> GemmProblem::coordinates(const Dim& batch, const Dim& row,
                                          const Dim& column) const {
  std::vector<Dim> at(layer_->shape.size());
  unflatten(batch, extents(batch_axes_), batch_axes_, at);
  unflatten(row, extents(row_axes_), row_axes_, at);
  at[column_axis_] = layer_->anchor.is<op::Conv>() ? batch * columns + column : column;
  return at;
}

std::optional<GemmProblem> GemmProblem::of_depthwise(const Layer& layer) {
  std::optional<GemmProblem> problem = of(layer, true);
  if (!problem || !layer.anchor.is<op::Conv>() || problem->columns != 1 ||
      layer.operands[1].shape[1] != 1)
    return std::nullopt;
  problem->columns = std::exchange(problem->batches, 1);
  return problem;
}

std::optional<GemmProblem> GemmProblem::of_pool(const Layer& layer) {
  if (!layer.anchor.is<op::Pool>()) return std::nullopt;
  GemmProblem problem;
  problem.layer_ = &layer;
  problem.take_pixels_as_rows();
  problem.batches = problem.depth = 1;
  problem.rows = product(problem.extents(problem.row_axes_));
  problem.columns = layer.shape[1];
  return index_type(problem.rows) == "i32" ? std::optional(problem) : std::nullopt;
}

Dim GemmProblem::store_address(const Dim& row, const Dim& column) const {
  return at_coordinates(layer_->store_index, coordinates(0, row, column));
}

GemmProblem GemmProblem::of_attention(const Layer& layer) {
  const int rank = static_cast<int>(layer.shape.size());
  GemmProblem problem;
  problem.layer_ = &layer;
  for (int axis = 0; axis < rank - 2; ++axis) problem.batch_axes_.push_back(axis);
  problem.row_axes_ = {rank - 2};
  problem.column_axis_ = rank - 1;
  problem.batches = product(problem.extents(problem.batch_axes_));
  problem.rows = layer.shape[rank - 2];
  problem.columns = layer.shape[rank - 1];
  problem.depth = layer.window[0];
  return problem;
}

void GemmProblem::take_pixels_as_rows() {
  column_axis_ = 1;
  for (int axis = 0; axis < std::ssize(layer_->shape); ++axis) {
    if (axis != column_axis_) row_axes_.push_back(axis);
  }
}

Shape GemmProblem::line_extents() const {
  Shape shape = extents(row_axes_);
  shape.back() += slack;
  return shape;
}

Dim GemmProblem::lines() const { return product(line_extents()); }

std::vector<Dim> GemmProblem::line_coordinates(const Dim& line) const {
  std::vector<Dim> at(layer_->shape.size());
  unflatten(line, line_extents(), row_axes_, at);
  return at;
}

bool GemmProblem::suits_tensor_cores() const {
  const DType dtype = element_type();
  return dtype == DType::f16 || dtype == DType::bf16 || is_8_bit(dtype) ||
         (dtype == DType::f32 && layer_->tf32);
}

bool GemmProblem::has_unaligned_rows() const {
  constexpr int64_t kLanes = 4;
  if (columns.min() < 2 * kLanes) return false;
  const auto address = [&](const Dim& batch, const Dim& row, const Dim& column) {
    return at_coordinates(layer_->store_index, coordinates(batch, row, column));
  };
  const Dim first = Dim::coordinate(2, floor_div(columns, kLanes)) * kLanes;
  std::vector<Dim> offsets;
  for (int lane = 0; lane < kLanes; ++lane)
    offsets.push_back(address(Dim::coordinate(0, batches), Dim::coordinate(1, rows), first + lane));
  return address(0, 0, 1) == address(0, 0, 0) + 1 &&
         vector_width(offsets, 0, layer_->buffers[layer_->store_buffer].dtype) == 1;
}

Shape GemmProblem::extents(const Axes& axes) const {
  Shape shape;
  for (const int axis : axes) shape.push_back(layer_->shape[axis]);
  return shape;
}

std::string_view operand_name(DType dtype) {
  switch (dtype) {
    case DType::f32: return "tf32";
    case DType::i8: return "s8";
    case DType::f8e4m3: return "e4m3";
    case DType::f8e5m2: return "e5m2";
    default: return to_string(dtype);
  }
}

}  // namespace swage::cuda
