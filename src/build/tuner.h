#pragma once

#include <string>
#include <vector>

#include "build/libraries.h"
#include "build/module_compiler.h"
#include "lower/schedule.h"

namespace swage {

struct Choice {
  std::string tactic;
  Realization realization;
};

struct TunerSetup {
  const Backend& backend;
  ModuleCompiler& compiler;
  runtime::Device* device;  // null leaves the choice to the cost model
  std::filesystem::path cache_folder;
  ProgressHandler progress;
  Libraries* libraries = nullptr;
  Timings* timings = nullptr;
};

// Chooses how each layer runs, and compiles it. Equal layers are tuned once, and a choice that the
// timing cache holds is not measured again.
std::vector<Choice> tune(const std::vector<lower::ScheduledLayer>& layers, const TunerSetup& setup);

}  // namespace swage
