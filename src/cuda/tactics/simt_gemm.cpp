// The tactic of kernels/simt_gemm.cuh.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cuda/jit/expr_emitter.h"
#include "cuda/tactics/gemm_source.h"
#include "cuda/tactics/tactics.h"

namespace swage::cuda {
namespace {

struct Tile {
  int rows, columns;
};

Dim count_blocks(const GemmProblem& problem, Tile tile) {
  return problem.batches * ceil_div(problem.rows, tile.rows) *
         ceil_div(problem.columns, tile.columns);
}

// The expanded anchor is reduce(mul(a, b)); its two factors are the operands, padding included.
void add_operand_loads(GemmSource& source, const GemmProblem& problem) {
  const Layer expanded = expand_anchor(problem.layer());
  const auto reduce =
      std::ranges::find(expanded.body, Instruction::Kind::reduce, &Instruction::kind);
  const std::vector<int>& factors = expanded.body[reduce->args[0]].args;
  const int lanes = problem.depth.is_multiple_of(4) ? 4 : 1;
  source.add_constant("kDepthLanes", lanes);

  Axes window_loops(expanded.window.size());
  std::iota(window_loops.begin(), window_loops.end(), static_cast<int>(expanded.shape.size()));
  for (const bool left : {true, false}) {
    CodeWriter out(source.parameters());
    const Dim batch = out.variable("batch", problem.batches);
    const Dim line = out.variable("line", left ? problem.rows : problem.columns);
    const Dim k = out.variable("k", floor_div(problem.depth, lanes));
    Lanes at(lanes,
             left ? problem.coordinates(batch, line, 0) : problem.coordinates(batch, 0, line));
    for (int lane = 0; lane < lanes; ++lane) {
      at[lane].resize(expanded.shape.size() + expanded.window.size());
      unflatten(k * lanes + lane, expanded.window, window_loops, at[lane]);
    }
    const Names values = ExprEmitter(expanded, out).value(factors[left ? 0 : 1], at);
    for (int lane = 0; lane < lanes; ++lane)
      out.line(fmt::format("out[{}] = {};", lane, values[lane]));
    source.add_function(
        fmt::format("void load_{}(int batch, int line, int k, Sum (&out)[kDepthLanes])",
                    left ? 'a' : 'b'),
        out);
  }
}

Realization realize(const GemmProblem& problem, Tile tile, const Gpu& gpu) {
  GemmSource source(problem, std::min(4, tile.columns / 16));
  source.add_constant("kRows", tile.rows);
  source.add_constant("kColumns", tile.columns);
  add_operand_loads(source, problem);
  const LaunchRecord launch = {.function = "swage_simt_gemm",
                               .blocks = count_blocks(problem, tile),
                               .threads = 256,
                               .dependent = gpu.has_dependent_launch()};
  return source.realize("simt_gemm.cuh", "simt::gemm", launch);
}

double estimate_us(const GemmProblem& problem, Tile tile) {
  constexpr double kMultipliesPerUs = 128 * 1700.0;
  constexpr double kStepLatencyUs = 0.45;
  const double per_multiprocessor =
      std::ceil(static_cast<double>(count_blocks(problem, tile).opt()) / Gpu::kMultiprocessors);
  const double steps = std::ceil(static_cast<double>(problem.depth.opt()) / 16);
  // Each row and column costs about as much to load as 24 multiplications.
  const double step_us =
      16.0 * (tile.rows * tile.columns + 24 * (tile.rows + tile.columns)) / kMultipliesPerUs;
  return Gpu::kLaunchUs + std::max(steps * std::max(per_multiprocessor * step_us, kStepLatencyUs),
                                   memory_floor_us(problem.layer()));
}

}  // namespace

std::vector<Candidate> simt_gemm_candidates(const Layer& layer, const Gpu& gpu) {
  std::vector<Candidate> candidates;
  const std::optional<GemmProblem> problem = GemmProblem::of(layer, true);
  if (!problem || problem->depth == 0) return candidates;
  const DType dtype = problem->element_type();
  if (!is_float(dtype) || is_8_bit(dtype)) return candidates;
  for (const Tile tile : {Tile{128, 128}, {128, 64}, {64, 64}, {64, 32}, {32, 32}}) {
    if (dtype == DType::f64 && tile.rows > 64) continue;
    candidates.push_back({.name = fmt::format("simt {}x{}", tile.rows, tile.columns),
                          .estimate_us = estimate_us(*problem, tile),
                          .realize = [=] { return realize(*problem, tile, gpu); }});
  }
  return candidates;
}

}  // namespace swage::cuda
