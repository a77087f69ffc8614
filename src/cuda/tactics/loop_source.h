#pragma once

#include "build/backend.h"
#include "cuda/tactics/gpu.h"

namespace swage::cuda {

// A layer with no anchor, and the order of its loops by their strides, outermost first.
struct LoopNest {
  explicit LoopNest(Layer expanded);

  Layer layer;
  Axes point_loops, window_loops;
  Shape point_extents, window_extents;
  Dim points, window_size;

  // Whether neighbours in memory lie along the window, as in a row, rather than across it.
  bool along_window = false;
};

// How the nest is spread over threads.
struct LoopConfig {
  int lanes = 1;  // neighbouring elements for each thread
  int team = 1;   // threads that share one window
  int threads = 256;
};

Realization realize_loops(const LoopNest& nest, const LoopConfig& config, const Gpu& gpu);

}  // namespace swage::cuda
