#pragma once

#include <functional>
#include <string_view>

#include "ir/graph.h"

namespace swage {

struct PassOptions {
  Precision precision = Precision::fp32;
  bool fast_io = false;

  // Called after each pass.
  std::function<void(std::string_view pass, const Graph&)> observe = {};

  std::map<std::string, Precision> layer_precisions = {};  // as in BuildOptions
};

// The passes that are the same for every device. Their result is the portable half of a plan.
void run_portable_passes(Graph& graph, const PassOptions& options);

}  // namespace swage
