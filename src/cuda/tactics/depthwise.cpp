// The tactic of kernels/depthwise.cuh and kernels/depthwise_int8.cuh.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cuda/tactics/cost_model.h"
#include "cuda/tactics/sliding_window.h"
#include "cuda/tactics/tactics.h"

namespace swage::cuda {
namespace {

constexpr int kThreads = 128;

using Config = SlidingWindow::Tile;

Dim count_threads(const SlidingWindow& conv, const Config& config) {
  return conv.problem.layer().shape[0] * ceil_div(conv.down.output, config.height) *
         ceil_div(conv.across.output, config.width) * floor_div(conv.problem.columns, config.lanes);
}

Realization realize(const SlidingWindow& conv, const Config& config, const Gpu& gpu) {
  const GemmSource source = conv.source(config);
  const LaunchRecord launch = {.function = "swage_depthwise",
                               .blocks = ceil_div(count_threads(conv, config), kThreads),
                               .threads = kThreads,
                               .dependent = gpu.has_dependent_launch()};
  return conv.has_levels()
             ? source.realize("depthwise_int8.cuh", "depthwise::convolve_levels", launch)
             : source.realize("depthwise.cuh", "depthwise::convolve", launch);
}

// The instructions of one thread, which is all unrolled.
double count_instructions(const SlidingWindow& conv, const Config& config) {
  const double taps = conv.down.taps * conv.across.taps;
  const double loads = taps + conv.down.span(config.height) * conv.across.span(config.width);
  const auto epilogue = static_cast<double>(conv.problem.layer().body.size());
  const double products =
      conv.has_levels() ? (2 * conv.down.taps + 1) * std::ceil(conv.across.taps / 4.0) : taps;
  return 60 + loads * (3 + config.lanes) +
         config.height * config.width * config.lanes * (products + epilogue / 2);
}

Work work_of(const SlidingWindow& conv, const Config& config) {
  const double loads = conv.down.span(config.height) * conv.across.span(config.width);
  const int results = config.height * config.width * config.lanes;
  const auto bytes = static_cast<double>(size_of(conv.problem.element_type()));
  return {.family = Family::depthwise,
          .blocks = static_cast<double>(ceil_div(count_threads(conv, config), kThreads).opt()),
          .resident = resident_blocks(kThreads, 0, std::min(2 * results + 40, 255)),
          .copied = kThreads * loads * config.lanes * bytes,
          .accesses = kThreads / 32.0 * (loads + conv.down.taps * conv.across.taps),
          .instructions = kThreads / 32.0 * count_instructions(conv, config),
          .stored = kThreads * results * bytes,
          .trips = static_cast<double>(conv.down.span(config.height))};
}

}  // namespace

std::vector<Candidate> depthwise_candidates(const Layer& layer, const Gpu& gpu) {
  constexpr double kMostInstructions = 5000;
  std::vector<Candidate> candidates;
  const std::optional<SlidingWindow> conv = SlidingWindow::of(layer);
  if (!conv || conv->is_maximum) return candidates;
  for (const Config config : {Config{8, 1, 1},
                              {8, 1, 2},
                              {8, 2, 2},
                              {8, 1, 4},
                              {4, 1, 1},
                              {4, 1, 2},
                              {4, 2, 2},
                              {4, 2, 4},
                              {4, 4, 2},
                              {4, 1, 7},
                              {4, 4, 4},
                              {8, 2, 4},
                              {16, 1, 2},
                              {2, 1, 4},
                              {2, 4, 4},
                              {2, 1, 8},
                              {2, 2, 7},
                              {2, 1, 16}}) {
    const size_t bytes = config.lanes * size_of(conv->problem.element_type());
    const bool fits = bytes >= 4 && bytes <= 16 && config.height <= conv->down.output.max() &&
                      config.width <= conv->across.output.max();
    if (!fits || count_instructions(*conv, config) > kMostInstructions ||
        !conv->has_vectors(config.lanes)) {
      continue;
    }
    candidates.push_back(estimated(
        fmt::format("depthwise {}x{} lanes={}", config.height, config.width, config.lanes),
        work_of(*conv, config), layer, [=] { return realize(*conv, config, gpu); }));
  }
  return candidates;
}

}  // namespace swage::cuda
