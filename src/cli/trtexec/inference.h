#pragma once

#include <vector>

#include "cli/trtexec/options.h"
#include "swage/engine.h"

namespace swage::cli::trtexec {

struct Interval {
  double start = 0, end = 0;  // in milliseconds from the first run

  double length() const { return end - start; }
};

struct RunTrace {
  Interval enqueue, upload, compute, download;

  double latency() const { return upload.length() + compute.length() + download.length(); }
};

struct LayerTrace {
  std::string name;
  std::vector<double> milliseconds;
};

struct Inference {
  int64_t batch = 1;  // the implicit one
  size_t warm_up_runs = 0;
  std::vector<RunTrace> runs;  // after the warm-up
  std::vector<LayerTrace> layers;
  TensorMap outputs;
};

// Runs the engine as often and as long as the options say.
Inference infer(const Engine& engine, const Options& options, bool times_layers);

}  // namespace swage::cli::trtexec
