// The tactic of kernels/hopper_gemm.cuh.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/fields.h"
#include "cuda/tactics/gemm_source.h"
#include "cuda/tactics/tactics.h"
#include "cuda/tactics/tma_operands.h"

namespace swage::cuda {
namespace {

constexpr int kSharedBytesPerMultiprocessor = 228 * 1024;
constexpr int kReservedBytesPerBlock = 1024;

struct Config {
  int rows, columns, depth, stages, split;

  int stage_bytes() const { return ((rows + columns) * depth * 2 + 1023) / 1024 * 1024; }
  int barrier_offset() const { return std::max(stages * stage_bytes(), rows * (columns + 8) * 4); }
  int shared_bytes() const { return barrier_offset() + stages * 16; }
  int threads() const { return rows * 2 + 32; }

  int resident_blocks() const {
    const int registers = columns / 2 + columns / 4 + 32;
    return std::min(kSharedBytesPerMultiprocessor / (shared_bytes() + kReservedBytesPerBlock),
                    65536 / (threads() * registers));
  }
};

Dim count_blocks(const GemmProblem& problem, const Config& config) {
  return problem.batches * ceil_div(problem.rows, config.rows) *
         ceil_div(problem.columns, config.columns) * config.split;
}

// The instruction names each of its registers, so it cannot be a template over their number.
std::string wgmma_function(int columns) {
  const int count = columns / 2;
  std::vector<std::string> registers;
  std::vector<std::string> operands;
  for (int i = 0; i < count; ++i) {
    registers.push_back(fmt::format("%{}", i));
    operands.push_back(fmt::format("\"+f\"(sums[{}])", i));
  }
  return fmt::format(
      "static INLINE void multiply(f32 (&sums)[{0}], u64 a, u64 b, int add) {{\n"
      "  asm volatile(\"{{.reg .pred p; setp.ne.b32 p, %{2}, 0; \"\n"
      "    \"wgmma.mma_async.sync.aligned.m64n{3}k16.f32.f16.f16 {{{4}}}, %{0}, %{1}, p, 1, 1, 0, "
      "0;}}\"\n"
      "    : {5} : \"l\"(a), \"l\"(b), \"r\"(add));\n}}\n",
      count, count + 1, count + 2, columns, fmt::join(registers, ","), fmt::join(operands, ", "));
}

void add_copy(GemmSource& source, const TmaGemm& gemm, bool left) {
  const TmaOperand& operand = left ? gemm.a : gemm.b;
  CodeWriter out(source.parameters());
  const Dim batch = out.variable("batch", gemm.problem.batches);
  const Dim line = out.variable("line", left ? gemm.problem.rows : gemm.problem.columns);
  const Dim step = out.variable("step", gemm.steps);
  std::vector<std::string> arguments;
  for (const Dim& coordinate : operand.coordinates(batch, line, step))
    arguments.push_back(out.index(coordinate));
  out.line(fmt::format("copy.{}({});", operand.map.lower.empty() ? "tile" : "pixels",
                       fmt::join(arguments, ", ")));
  source.add_function(
      fmt::format("void copy_{}(const hopper::Copy& copy, int batch, int line, int step)",
                  left ? 'a' : 'b'),
      out);
}

Realization realize(const TmaGemm& gemm, const Config& config) {
  const Layer& layer = gemm.problem.layer();
  GemmSource source(gemm.problem, 8);
  source.add_constant("kRows", config.rows);
  source.add_constant("kColumns", config.columns);
  source.add_constant("kDepth", config.depth);
  source.add_constant("kStages", config.stages);
  source.add_constant("kSplit", config.split);
  source.add_constant("kBarrierOffset", config.barrier_offset());
  source.add_constant("kBatched", gemm.problem.batches != 1);
  source.add_constant("kConstantB", layer.buffers[layer.operands[1].buffer].constant);
  source.add_size("steps", gemm.steps);
  source.add_text(wgmma_function(config.columns));
  add_copy(source, gemm, true);
  add_copy(source, gemm, false);
  const LaunchRecord launch = {
      .function = "swage_hopper_gemm",
      .blocks = count_blocks(gemm.problem, config),
      .threads = config.threads(),
      .shared_bytes = config.shared_bytes(),
      .cluster = config.split,
      .dependent = true,
      .maps = {gemm.a.with_lines(config.rows), gemm.b.with_lines(config.columns)},
      .sizes = source.parameters().sizes()};
  return {source.finish("hopper_gemm.cuh", "hopper::gemm", launch), to_text(launch)};
}

// The larger of two times: that for which a multiprocessor's units are busy, and that for which
// its blocks, a few at a time, wait on their own chains of copies, products and stores.
double estimate_us(const TmaGemm& gemm, const Config& config) {
  constexpr double kCopyBytesPerUs = 90e3;
  constexpr double kSharedL2BytesPerUs = 7.5e6;
  constexpr double kFlopsPerUs = 6.0e6;
  constexpr double kCopyLatencyUs = 0.55;
  constexpr double kResultsPerUs = 14e3;
  const auto blocks = static_cast<double>(count_blocks(gemm.problem, config).opt());
  const double mine = std::ceil(blocks / Gpu::kMultiprocessors);
  const double steps = std::ceil(static_cast<double>(gemm.steps.opt()) / config.split);
  const double step_bytes = (config.rows + config.columns) * config.depth * 2.0;
  const double step_us = std::max(step_bytes / kCopyBytesPerUs,
                                  2.0 * config.rows * config.columns * config.depth / kFlopsPerUs);
  const double finish_us = config.rows * config.columns / kResultsPerUs +
                           (config.split > 1 ? 0.6 + 0.04 * config.split : 0);
  const double paced_step_us =
      steps > config.stages ? std::max(step_us, (kCopyLatencyUs + step_us) / (config.stages - 1))
                            : step_us;
  const double chain_us = kCopyLatencyUs + steps * paced_step_us + finish_us;
  const double busy_us = std::max({mine * steps * step_us + finish_us, mine * finish_us,
                                   blocks * steps * step_bytes / kSharedL2BytesPerUs,
                                   memory_floor_us(gemm.problem.layer())});
  const double waiting_us = std::ceil(mine / config.resident_blocks()) * chain_us;
  return Gpu::kLaunchUs + std::max(busy_us, waiting_us) + 0.25 * std::min(busy_us, waiting_us);
}

// For each number of resident blocks, the deepest ring that fits.
std::set<int> useful_stages(Config config, int64_t most_steps) {
  constexpr int kDeepestRing = 9;
  std::set<int> choices;
  const int deepest =
      static_cast<int>(std::clamp<int64_t>(most_steps, 2, kDeepestRing * 64 / config.depth));
  for (const int resident : {1, 2, 3, 4, 6}) {
    for (config.stages = std::min(deepest, 16); config.stages >= 2; --config.stages) {
      if (config.resident_blocks() < resident) continue;
      choices.insert(config.stages);
      break;
    }
  }
  return choices;
}

}  // namespace

std::vector<Candidate> hopper_gemm_candidates(const Layer& layer, const Gpu& gpu) {
  std::vector<Candidate> candidates;
  std::optional<TmaGemm> described =
      gpu.architecture == 90 ? describe_for_tma(layer) : std::nullopt;
  if (!described) return candidates;
  const auto gemm = std::make_shared<const TmaGemm>(std::move(*described));
  for (const auto& [rows, columns] : {std::pair{64, 16},
                                      {64, 32},
                                      {64, 64},
                                      {64, 128},
                                      {128, 16},
                                      {128, 32},
                                      {128, 64},
                                      {128, 128},
                                      {128, 256}}) {
    if (columns > 16 && columns >= 2 * gemm->problem.columns.max()) continue;
    for (const int split : {1, 2, 4, 8}) {
      Config config = {rows, columns, gemm->step_depth, 2, split};
      const bool idle_gpu =
          count_blocks(gemm->problem, config).opt() <= int64_t{2} * Gpu::kMultiprocessors;
      if (split > 1 && (!idle_gpu || split > gemm->steps.min() || columns > 128)) continue;
      for (const int stages : useful_stages(config, ceil_div(gemm->steps, split).max())) {
        config.stages = stages;
        candidates.push_back({.name = fmt::format("wgmma {}x{}x{} stages={} split={}", rows,
                                                  columns, config.depth, stages, split),
                              .estimate_us = estimate_us(*gemm, config),
                              .realize = [=] { return realize(*gemm, config); }});
      }
    }
  }
  return candidates;
}

}  // namespace swage::cuda
