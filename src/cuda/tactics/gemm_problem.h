#pragma once

#include <optional>

#include "layer/layer.h"

namespace swage::cuda {

// A convolution or matmul as `batches` products of [rows, depth] by [depth, columns]. A
// convolution's rows are its pixels, and its batches are its groups.
class GemmProblem {
 public:
  // With `merge_batches`, a matmul whose right operand has no batch takes its batches as more rows.
  static std::optional<GemmProblem> of(const Layer& layer, bool merge_batches);

  // The layer's coordinates of one result.
  std::vector<Dim> coordinates(const Dim& batch, const Dim& row, const Dim& column) const;

  const Layer& layer() const { return *layer_; }
  double flops() const;

  Dim batches, rows, columns, depth;

 private:
  Shape extents(const Axes& axes) const;

  const Layer* layer_ = nullptr;
  Axes batch_axes_, row_axes_;
  int column_axis_ = 0;
};

}  // namespace swage::cuda
