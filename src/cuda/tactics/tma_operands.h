#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cuda/driver/launch_record.h"
#include "cuda/tactics/gemm_source.h"
#include "ops/window.h"

namespace swage::cuda {

// One operand of a GEMM as the copy engine reads it, in boxes of some lines by `step_bytes`.
struct TmaOperand {
  TensorMapRecord map;  // its box lacks the number of lines, which is its second axis

  // The arguments of hopper::Copy for the box that starts at row or column `line`.
  std::function<std::vector<Dim>(const Dim& batch, const Dim& line, const Dim& step)> coordinates;
};

// A convolution's operands and window, which may be restated before they are mapped.
struct Convolution {
  View x, w;
  op::Window window;
  int64_t groups = 1;
};

struct TmaGemm {
  GemmProblem problem;
  TmaOperand a, b;
  int step_bytes = 128;  // along K in one step: one swizzled row
  Dim steps;

  // With a halo, a step takes a whole row of the filter: its taps share one copy of the pixels.
  int taps = 1;

  // If not 0, the copy interleaves B's columns, so that the sums of one thread are vectors of this
  // many neighbours (see kernels/register_epilogue.cuh). B's first axis then runs over all taps.
  int interleaved_lanes = 0;
  int64_t tap_pitch = 0;

  std::optional<Convolution> convolution = {};
  Joining joining = {};

  // Whether there is an interleaved form of this one.
  bool has_interleaved_twin = false;

  bool is_interleaved() const { return interleaved_lanes != 0; }
  int chunk_columns() const { return 4 * interleaved_lanes; }

  // Where the last chunk is not whole, each has a copy of its own.
  bool has_ragged_chunk() const {
    return is_interleaved() && !problem.columns.is_multiple_of(chunk_columns());
  }
  bool fits_copy(int columns) const { return !is_interleaved() || columns % chunk_columns() == 0; }
  bool fits_tile(int columns) const;

  // How the tactics' names tell the forms apart.
  std::string suffix() const;
  int stage_bytes(int rows, int columns) const;
  std::vector<TensorMapRecord> maps(int rows, int columns) const;
};

// The forms in which the copy engine can feed a layer: none if its types, strides or window are
// beyond it.
std::vector<std::shared_ptr<const TmaGemm>> describe_for_tma(const Layer& layer,
                                                             const Joining& joining = {},
                                                             int most_lanes = 16);

// A matrix of `view` for each of the problem's batches, in steps of 128 bytes along `inner_axis`.
std::optional<TmaOperand> batched_matrix(const GemmProblem& problem, const View& view,
                                         int inner_axis);

// A convolution's input in boxes of whole pixels, which lack their width and height.
std::optional<TensorMapRecord> pixel_boxes(const TmaGemm& gemm);

}  // namespace swage::cuda
