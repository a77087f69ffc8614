#pragma once

#include <optional>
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
  bool joins_layers = false;
};

struct Tuned {
  lower::Schedule schedule;     // with the joints that won
  std::vector<Choice> choices;  // for each of its layers
  double layers_us = 0;         // the sum of their times alone
  std::optional<double> chain_us;

  bool is_faster_than(const Tuned& other) const {
    return chain_us && other.chain_us ? *chain_us < *other.chain_us : layers_us < other.layers_us;
  }
};

// Chooses which layers to join and how each runs, and compiles them: first each layer alone, and
// then the best few in the whole chain. What the timing cache holds is not measured again.
Tuned tune(const lower::Schedule& schedule, const TunerSetup& setup);

}  // namespace swage
