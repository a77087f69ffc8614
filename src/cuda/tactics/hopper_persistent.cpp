// The tactic of kernels/hopper_persistent.cuh.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cuda/tactics/hopper_source.h"
#include "cuda/tactics/joint_parts.h"
#include "cuda/tactics/tactics.h"

namespace swage::cuda {
namespace {

constexpr int kMostStages = 12;

struct Config {
  int rows, columns;
  bool alternating;
  int cluster = 1;

  int warpgroups() const { return rows == 192 ? 3 : 2; }
  int sums_per_thread() const { return rows * columns / (128 * (alternating ? 1 : warpgroups())); }
};

// Such as a residual, which takes registers while it is on its way.
bool reads_activations(const Layer& layer) {
  return std::ranges::any_of(layer.body, [&](const Instruction& instruction) {
    return instruction.kind == Instruction::Kind::load &&
           !layer.buffers[instruction.buffer].constant;
  });
}

Dim count_tiles(const GemmProblem& problem, const Config& config) {
  return problem.batches * round_up(ceil_div(problem.lines(), config.rows), config.cluster) *
         ceil_div(problem.columns, config.columns);
}

int staging_bytes(const TmaGemm& gemm) { return gemm.is_interleaved() ? 0 : 8 * 8 * 72 * 4; }

int count_stages(const TmaGemm& gemm, const Config& config, const Gpu& gpu) {
  const int room = gpu.shared_bytes_per_block() - staging_bytes(gemm) - 16 * kMostStages;
  return std::min(kMostStages, room / gemm.stage_bytes(config.rows, config.columns));
}

Realization realize(const TmaGemm& gemm, const Config& config, const Gpu& gpu) {
  const int stages = count_stages(gemm, config, gpu);
  const int barrier_offset =
      stages * gemm.stage_bytes(config.rows, config.columns) + staging_bytes(gemm);
  GemmSource source = hopper_source(gemm, config.rows, config.columns, 8);
  source.add_constant("kStages", stages);
  source.add_constant("kBarrierOffset", barrier_offset);
  source.add_constant("kAlternating", config.alternating);
  source.add_constant("kWarpgroups", config.warpgroups());
  source.add_constant("kCluster", config.cluster);
  source.add_constant("kLeastSteps", static_cast<int>(gemm.steps.min()));
  const LaunchRecord launch = {
      .function = "swage_persistent_gemm",
      .blocks = min(count_tiles(gemm.problem, config), Gpu::kMultiprocessors),
      .threads = 128 * (config.warpgroups() + 1),
      .shared_bytes = barrier_offset + 16 * stages,
      .cluster = config.cluster,
      .dependent = true,
      .maps = gemm.maps(config.rows, config.columns / config.cluster)};
  return source.realize("hopper_persistent.cuh", "hopper::persistent_gemm", launch, 1);
}

Work work_of(const TmaGemm& gemm, const Config& config, const Gpu& gpu) {
  const auto steps = static_cast<double>(gemm.steps.opt());
  Work work = {.family = config.alternating ? Family::alternating : Family::persistent,
               .blocks = static_cast<double>(count_tiles(gemm.problem, config).opt()),
               .warps = 4 * config.warpgroups(),
               .trips = steps / (count_stages(gemm, config, gpu) - 1),
               .cluster = config.cluster};
  add_tile(work, gemm, config.rows, config.columns, steps, config.rows);
  work.copied -= steps * gemm.step_bytes * config.columns * (1 - 1.0 / config.cluster);
  return work;
}

}  // namespace

std::vector<Candidate> hopper_persistent_candidates(const Layer& layer, const Gpu& gpu) {
  std::vector<Candidate> candidates;
  const JointParts parts(layer);
  if (parts.size() > 1) return candidates;
  for (const auto& gemm : parts.forms(0)) {
    if (gemm->problem.has_unaligned_rows()) break;
    if (parts.ends_in_moments() && !gemm->is_interleaved()) continue;
    // Staging pays only for 32-bit results, whose vectors take two stores.
    if (gemm->has_interleaved_twin && size_of(layer.buffers[layer.store_buffer].dtype) < 4)
      continue;
    for (Config config : {Config{128, 256, false},
                          {128, 192, false},
                          {192, 192, false},
                          {192, 128, false},
                          {256, 128, false},
                          {128, 128, true},
                          {128, 192, true},
                          {64, 256, true},
                          {64, 192, true},
                          {256, 64, true},
                          {128, 64, true},
                          {256, 32, true}}) {
      const int narrowest = gemm->is_interleaved() ? 32 : 64;
      if (config.columns < narrowest ||
          (config.columns > narrowest && config.columns >= 2 * gemm->problem.columns.max()))
        continue;
      if (count_stages(*gemm, config, gpu) < 2 ||
          (config.warpgroups() > 2 && !gemm->is_interleaved()))
        continue;
      if (config.sums_per_thread() > 128 &&
          (!gemm->is_interleaved() || parts.ends_in_moments() || reads_activations(parts[0])))
        continue;
      const bool may_share = config.columns > 64 && gemm->taps == 1 && !gemm->has_ragged_chunk();
      for (config.cluster = 1; config.cluster <= (may_share ? 2 : 1); ++config.cluster) {
        if (!gemm->fits_tile(config.columns) || !gemm->fits_copy(config.columns / config.cluster))
          continue;
        candidates.push_back(estimated(
            fmt::format("wgmma-persistent{} {}x{} {} cluster={}", gemm->suffix(), config.rows,
                        config.columns, config.alternating ? "alternating" : "shared",
                        config.cluster),
            work_of(*gemm, config, gpu), layer, [=] { return realize(*gemm, config, gpu); }));
      }
    }
  }
  return candidates;
}

}  // namespace swage::cuda
