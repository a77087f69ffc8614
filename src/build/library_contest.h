#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "build/libraries.h"
#include "build/trial.h"
#include "build/tuner.h"

namespace swage {

// Decides for which layers the libraries are tried, and whether one of them wins.
class LibraryContest {
 public:
  struct Winner {
    Choice choice;
    double us = 0;
  };

  // Null stands for no libraries.
  explicit LibraryContest(Libraries* libraries) : libraries_(libraries) {}

  bool may_run(const lower::ScheduledLayer& entry) const {
    return libraries_ != nullptr && libraries_->may_run(entry);
  }

  // As Libraries::rivals, but empty for a layer that is not worth loading a library for.
  std::string rivals(const lower::ScheduledLayer& entry, double own_estimate_us) const;

  // For a layer that has rivals. `bench` must have been started with it.
  std::optional<Winner> challenge(const lower::ScheduledLayer& entry, double own_us,
                                  TrialBench& bench);

 private:
  Libraries* libraries_;
  std::chrono::steady_clock::duration spent_ = {};
};

}  // namespace swage
