// The tactics of kernels/attention.cuh.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cuda/tactics/attention_source.h"
#include "cuda/tactics/cost_model.h"
#include "cuda/tactics/tactics.h"

namespace swage::cuda {
namespace {

struct Config {
  int warps, keys, stages;
};

int shared_bytes(const Layer& layer, const Config& config) {
  const auto pitch = [](const Dim& size) {
    return static_cast<int>(round_up(size, 16).constant()) * 2 + 16;
  };
  const int key_pitch = pitch(layer.operands[0].shape.back());
  return config.warps * 16 * key_pitch +
         config.stages * config.keys * (key_pitch + pitch(layer.shape.back()));
}

Dim count_blocks(const GemmProblem& problem, const Config& config) {
  return problem.batches * ceil_div(problem.rows, int64_t{16} * config.warps);
}

Realization realize_flash(const Layer& layer, const Attention& attention, const Config& config,
                          const Gpu& gpu) {
  AttentionSource text(layer, attention, 4, config.keys);
  text.source().add_constant("kWarps", config.warps);
  text.source().add_constant("kStages", config.stages);
  const LaunchRecord launch = {.function = "swage_attention",
                               .blocks = count_blocks(GemmProblem::of_attention(layer), config),
                               .threads = config.warps * 32,
                               .shared_bytes = shared_bytes(layer, config),
                               .dependent = gpu.has_dependent_launch()};
  return text.source().realize("attention.cuh", "attention::flash", launch);
}

Realization realize_plain(const Layer& layer, const Attention& attention, const Gpu& gpu) {
  AttentionSource text(layer, attention, 1, 1);
  const LaunchRecord launch = {.function = "swage_plain_attention",
                               .blocks = ceil_div(product(layer.shape), 256),
                               .dependent = gpu.has_dependent_launch()};
  return text.source().realize("attention.cuh", "attention::plain", launch);
}

Work work_of(const Layer& layer, const Attention& attention, const Config& config) {
  const GemmProblem problem = GemmProblem::of_attention(layer);
  const auto width = static_cast<double>((layer.operands[0].shape.back() + problem.columns).opt());
  const auto tiles = static_cast<double>(ceil_div(problem.depth, config.keys).opt());
  const double keys = tiles * config.keys;
  const double per_score = 6 + 0.3 * static_cast<double>(attention.scores.size());
  return {
      .family = Family::attention,
      .blocks = static_cast<double>(count_blocks(problem, config).opt()),
      .resident = std::max(
          resident_blocks(32 * config.warps, shared_bytes(layer, config), config.keys / 2 + 96), 1),
      .warps = config.warps,
      .products = config.warps * keys * width / 64,
      .copied = 2 * width * (keys + 8 * config.warps),
      .accesses = config.warps * keys * width / 64,
      .instructions = config.warps * (keys * (per_score / 2 + width / 64) + 50 * tiles + 150) +
                      keys * width / 64,
      .steps = tiles,
      .trips = tiles / (config.stages - 1)};
}

}  // namespace

std::vector<Candidate> attention_candidates(const Layer& layer, const Attention& attention,
                                            const Gpu& gpu) {
  std::vector<Candidate> candidates = {
      {.name = "attention plain",
       .estimate_us = std::numeric_limits<double>::max(),
       .plain = true,
       .realize = [&layer, &attention, gpu] { return realize_plain(layer, attention, gpu); }}};
  for (const Config config : {Config{1, 64, 3},
                              {2, 64, 3},
                              {2, 128, 2},
                              {4, 32, 3},
                              {4, 64, 2},
                              {4, 64, 3},
                              {4, 128, 2},
                              {7, 32, 3},
                              {8, 32, 3},
                              {8, 64, 2},
                              {2, 16, 2}}) {
    if (shared_bytes(layer, config) > gpu.shared_bytes_per_block()) continue;
    candidates.push_back(estimated(
        fmt::format("attention {}x{} stages={}", config.warps * 16, config.keys, config.stages),
        work_of(layer, attention, config), layer, [&layer, &attention, config, gpu] {
          return realize_flash(layer, attention, config, gpu);
        }));
  }
  return candidates;
}

}  // namespace swage::cuda
