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

  // Other kernels that share the GEMMs' epilogue. The columns of a depthwise convolution or a pool
  // are all of its channels; the depth of an attention is its number of keys.
  static std::optional<GemmProblem> of_depthwise(const Layer& layer);
  static std::optional<GemmProblem> of_pool(const Layer& layer);
  static GemmProblem of_attention(const Layer& layer);

  // The layer's coordinates of one result.
  std::vector<Dim> coordinates(const Dim& batch, const Dim& row, const Dim& column) const;

  // Where the result of a row and a column goes, with one batch.
  Dim store_address(const Dim& row, const Dim& column) const;

  const Layer& layer() const { return *layer_; }
  DType element_type() const { return layer_->buffers[layer_->operands[0].buffer].dtype; }
  // The same, except that one operand of an 8-bit product may be signed and the other not.
  DType weight_type() const { return layer_->buffers[layer_->operands.back().buffer].dtype; }
  DType result_type() const { return layer_->buffers[layer_->store_buffer].dtype; }
  bool has_constant_weights() const {
    return layer_->buffers[layer_->operands.back().buffer].constant;
  }
  bool suits_tensor_cores() const;

  // Whether a row's results lie side by side, but at addresses that no vector fits, as in a
  // detector's head. Neighbouring threads then best store neighbouring elements.
  bool has_unaligned_rows() const;
  int tile_lanes() const { return has_unaligned_rows() ? 1 : 8; }

  // Tiles cover lines. These are the rows, with `slack` unused ones after each row of an image.
  Dim lines() const;
  Dim width() const { return layer_->shape[row_axes_.back()]; }
  std::vector<Dim> line_coordinates(const Dim& line) const;

  Dim batches, rows, columns, depth;
  int64_t slack = 0;

 private:
  void take_pixels_as_rows();
  Shape extents(const Axes& axes) const;
  Shape line_extents() const;

  const Layer* layer_ = nullptr;
  Axes batch_axes_, row_axes_;
  int column_axis_ = 0;
};

// What PTX calls the operands of a tensor core.
std::string_view operand_name(DType dtype);

}  // namespace swage::cuda
