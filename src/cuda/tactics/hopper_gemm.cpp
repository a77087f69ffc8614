// The tactics of kernels/hopper_gemm.cuh.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "cuda/tactics/hopper_source.h"
#include "cuda/tactics/joint_parts.h"
#include "cuda/tactics/tactics.h"

namespace swage::cuda {
namespace {

struct Config {
  int rows, columns, stage_bytes, stages, split;
  bool interleaved;

  int barrier_offset() const {
    return std::max(stages * stage_bytes, interleaved ? 0 : rows * (columns + 8) * 4);
  }
  int shared_bytes() const { return barrier_offset() + stages * 16; }
  int threads() const { return rows * 2 + 32; }

  int resident() const { return resident_blocks(threads(), shared_bytes(), columns / 2 + 48); }
};

Dim count_blocks(const GemmProblem& problem, const Config& config) {
  return problem.batches * ceil_div(problem.lines(), config.rows) *
         ceil_div(problem.columns, config.columns) * config.split;
}

GemmSource source_of(const TmaGemm& gemm, const Config& config) {
  GemmSource source = hopper_source(gemm, config.rows, config.columns, gemm.problem.tile_lanes());
  source.add_constant("kStages", config.stages);
  source.add_constant("kSplit", config.split);
  source.add_constant("kBarrierOffset", config.barrier_offset());
  source.add_size("blocks", count_blocks(gemm.problem, config));
  return source;
}

Realization realize(const TmaGemm& gemm, const Config& config) {
  const GemmSource source = source_of(gemm, config);
  const LaunchRecord launch = {.function = "swage_hopper_gemm",
                               .blocks = count_blocks(gemm.problem, config),
                               .threads = config.threads(),
                               .shared_bytes = config.shared_bytes(),
                               .cluster = config.split,
                               .dependent = true,
                               .maps = gemm.maps(config.rows, config.columns)};
  return source.realize("hopper_gemm.cuh", "hopper::gemm", launch);
}

Work work_of(const TmaGemm& gemm, const Config& config) {
  const double steps = std::ceil(static_cast<double>(gemm.steps.opt()) / config.split);
  Work work = {.family = config.interleaved ? Family::tiles : Family::shared_tiles,
               .blocks = static_cast<double>(count_blocks(gemm.problem, config).opt()),
               .resident = config.resident(),
               .warps = config.rows / 16,
               .trips = std::max(steps - config.stages, 0.0) / (config.stages - 1),
               .cluster = config.split};
  add_tile(work, gemm, config.rows, config.columns, steps, config.rows);
  work.instructions /= config.split;
  return work;
}

// For each number of resident blocks, the deepest ring that fits.
std::set<int> useful_stages(Config config, int64_t most_steps, int step_bytes) {
  constexpr int kDeepestRing = 9;
  std::set<int> choices;
  const int deepest =
      static_cast<int>(std::clamp<int64_t>(most_steps, 2, kDeepestRing * 128 / step_bytes));
  for (const int resident : {1, 2, 3, 4, 6}) {
    for (config.stages = std::min(deepest, 16); config.stages >= 2; --config.stages) {
      if (config.resident() < resident) continue;
      choices.insert(config.stages);
      break;
    }
  }
  return choices;
}

// A form of a GEMM with its configuration.
struct Tiling {
  std::shared_ptr<const TmaGemm> gemm;
  Config config;

  double us() const { return estimate_us(work_of(*gemm, config), gemm->problem.layer()); }
  std::string name() const {
    return fmt::format("{} {}x{} stages={} split={}", gemm->suffix(), config.rows, config.columns,
                       config.stages, config.split);
  }
};

void add_tilings(const std::shared_ptr<const TmaGemm>& gemm, std::vector<Tiling>& tilings) {
  for (const auto& [rows, columns] : {std::pair{64, 16},
                                      {64, 32},
                                      {64, 64},
                                      {64, 96},
                                      {64, 128},
                                      {128, 16},
                                      {128, 32},
                                      {128, 64},
                                      {128, 96},
                                      {128, 128}}) {
    if (columns > 16 && columns >= 2 * gemm->problem.columns.max()) continue;
    if (!gemm->fits_tile(columns)) continue;
    for (const int split : {1, 2, 4, 8}) {
      Config config = {rows, columns, gemm->stage_bytes(rows, columns),
                       2,    split,   gemm->is_interleaved()};
      const bool idle_gpu =
          count_blocks(gemm->problem, config).opt() <= int64_t{2} * Gpu::kMultiprocessors;
      if (split > 1 && (!idle_gpu || split > gemm->steps.min() || config.interleaved)) continue;
      for (const int stages :
           useful_stages(config, ceil_div(gemm->steps, split).max(), gemm->step_bytes)) {
        config.stages = stages;
        tilings.push_back({gemm, config});
      }
    }
  }
}

std::vector<Tiling> tilings_of(const GemmForms& forms) {
  std::vector<Tiling> tilings;
  for (const auto& gemm : forms) add_tilings(gemm, tilings);
  return tilings;
}

// Both parts have blocks of one warpgroup, outside clusters.
std::vector<Tiling> best_beside_another(const GemmForms& forms) {
  constexpr size_t kMostTilings = 2;
  std::vector<Tiling> tilings = tilings_of(forms);
  std::erase_if(tilings, [](const Tiling& tiling) {
    return tiling.config.rows != 64 || tiling.config.split != 1 || tiling.config.resident() < 2;
  });
  std::ranges::stable_sort(tilings, {}, &Tiling::us);
  tilings.resize(std::min(tilings.size(), kMostTilings));
  return tilings;
}

Realization realize_side_by_side(const Tiling& first, const Tiling& second) {
  const GemmSource left = source_of(*first.gemm, first.config);
  const GemmSource right = source_of(*second.gemm, second.config);
  LaunchRecord launch = {.function = "swage_gemms_side_by_side",
                         .blocks = 0,
                         .threads = first.config.threads(),
                         .dependent = true};
  for (const auto& [gemm, config] : {first, second}) {
    launch.blocks += count_blocks(gemm->problem, config);
    launch.shared_bytes = std::max(launch.shared_bytes, config.shared_bytes());
    std::ranges::copy(gemm->maps(config.rows, config.columns), std::back_inserter(launch.maps));
  }
  return GemmSource::realize({&left, &right}, "hopper_gemm.cuh", "hopper::gemms_side_by_side",
                             launch);
}

// Only where neither fills the GPU for long, and both are launched for every shape.
std::vector<Candidate> side_by_side_candidates(const JointParts& parts) {
  constexpr double kLongestUs = 12;
  std::vector<Candidate> candidates;
  const std::vector<Tiling> seconds = best_beside_another(parts.forms(1));
  for (const Tiling& first : best_beside_another(parts.forms(0))) {
    for (const Tiling& second : seconds) {
      const auto [shorter, longer] = std::minmax({first.us(), second.us()});
      if (longer > kLongestUs || first.gemm->problem.rows.min() < 1 ||
          second.gemm->problem.rows.min() < 1)
        continue;
      candidates.push_back(
          {.name = fmt::format("wgmma-beside wgmma{} and wgmma{}", first.name(), second.name()),
           .estimate_us = longer + 0.5 * shorter,
           .realize = [=] { return realize_side_by_side(first, second); }});
    }
  }
  return candidates;
}

}  // namespace

std::vector<Candidate> hopper_gemm_candidates(const Layer& layer, const Gpu& /*gpu*/) {
  const JointParts parts(layer);
  if (parts.size() == 2 && !parts.depends(1)) return side_by_side_candidates(parts);
  std::vector<Candidate> candidates;
  if (parts.size() > 1) return candidates;
  for (const Tiling& tiling : tilings_of(parts.forms(0))) {
    candidates.push_back(estimated("wgmma" + tiling.name(), work_of(*tiling.gemm, tiling.config),
                                   layer, [=] { return realize(*tiling.gemm, tiling.config); }));
  }
  return candidates;
}

}  // namespace swage::cuda
