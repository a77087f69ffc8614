#include "build/library_contest.h"

#include <fmt/core.h>

#include <limits>

#include "swage/error.h"
#include "swage/log.h"

namespace swage {
namespace {

// A library's launch does not overlap with its neighbours, so it must win by a margin, and cannot
// win a short layer.
constexpr double kMarginFactor = 1.03;
constexpr double kMarginUs = 1.5;
constexpr double kShortestUs = 10;
constexpr double kShortestEstimateUs = kShortestUs / 3;

constexpr std::chrono::seconds kMostTuningTime(20);

// None if the candidate fails or is wrong.
std::optional<double> try_out(const std::string& layer, const Choice& choice, TrialBench& bench) {
  std::optional<double> us;
  std::string failure = "it loses NaN";
  try {
    // This comes first, as it also has the library load its code before the clock runs.
    if (bench.keeps_nan(choice.realization)) {
      failure = "it disagrees with the plain kernel";
      us = bench.measure(choice.realization);
    }
  } catch (const DeviceError& error) {
    failure = error.problem().cause;
  }
  log_message(LogLevel::debug,
              us ? fmt::format("layer '{}': '{}' takes {:.2f} us", layer, choice.tactic, *us)
                 : fmt::format("layer '{}': '{}' is dropped: {}\n  {}", layer, choice.tactic,
                               failure, choice.realization.payload));
  return us;
}

}  // namespace

std::string LibraryContest::rivals(const lower::ScheduledLayer& entry,
                                   double own_estimate_us) const {
  if (!may_run(entry) || (!libraries_->preferred() && own_estimate_us < kShortestEstimateUs))
    return {};
  return libraries_->rivals(entry.layer);
}

std::optional<LibraryContest::Winner> LibraryContest::challenge(const lower::ScheduledLayer& entry,
                                                                double own_us, TrialBench& bench) {
  double best_us = std::numeric_limits<double>::infinity();
  if (!libraries_->preferred()) {
    if (own_us < kShortestUs || spent_ > kMostTuningTime) return std::nullopt;
    best_us = (own_us - kMarginUs) / kMarginFactor;
  }
  const auto start = std::chrono::steady_clock::now();
  std::optional<Winner> best;
  for (const Candidate& candidate : libraries_->candidates(entry)) {
    const Choice choice = {candidate.name, candidate.realize()};
    if (const std::optional<double> us = try_out(entry.name, choice, bench); us && *us < best_us) {
      best_us = *us;
      best = {choice, *us};
    }
  }
  spent_ += std::chrono::steady_clock::now() - start;
  return best;
}

}  // namespace swage
