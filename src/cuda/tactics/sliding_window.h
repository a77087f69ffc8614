#pragma once

#include <optional>

#include "cuda/tactics/gemm_source.h"

namespace swage::cuda {

// A depthwise convolution or a max pool, in one or two dimensions.
struct SlidingWindow {
  // One spatial axis. A 1-D window has a height of 1.
  struct Axis {
    int taps = 1, stride = 1, dilation = 1;
    Dim input = 1, output = 1, padding = 0, input_stride = 0, tap_stride = 0;

    int span(int tile) const { return (tile - 1) * stride + (taps - 1) * dilation + 1; }
  };

  // What one thread makes at a time.
  struct Tile {
    int lanes, height, width;
  };

  static std::optional<SlidingWindow> of(const Layer& layer);

  bool has_levels() const { return is_integer(problem.element_type()); }

  // Whether so many channels of its operands are one aligned access.
  bool has_vectors(int lanes) const;

  // The epilogue, the window's constants and sizes, input_address and load_tap.
  GemmSource source(const Tile& tile, const Joining& joining = {}) const;

  GemmProblem problem;
  Axis down, across;
  bool is_maximum = false;
};

}  // namespace swage::cuda
