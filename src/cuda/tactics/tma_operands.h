#pragma once

#include <functional>
#include <optional>

#include "cuda/driver/launch_record.h"
#include "cuda/tactics/gemm_problem.h"

namespace swage::cuda {

// One operand of a GEMM as the copy engine reads it, in boxes of some lines by `step_depth`.
struct TmaOperand {
  TensorMapRecord map;  // its box lacks the number of lines
  size_t line_axis = 1;

  // The arguments of hopper::Copy for the box that starts at row or column `line`.
  std::function<std::vector<Dim>(const Dim& batch, const Dim& line, const Dim& step)> coordinates;

  TensorMapRecord with_lines(int lines) const;
};

struct TmaGemm {
  GemmProblem problem;
  TmaOperand a, b;
  int step_depth = 64;  // elements of K in one step: one swizzled row
  Dim steps;
};

// None if the layer's types, strides or window are beyond the copy engine.
std::optional<TmaGemm> describe_for_tma(const Layer& layer);

}  // namespace swage::cuda
