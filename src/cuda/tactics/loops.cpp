// The candidates for generated pointwise, pool and reduction kernels, and their work.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "cuda/jit/expr_emitter.h"
#include "cuda/tactics/cost_model.h"
#include "cuda/tactics/loop_source.h"
#include "cuda/tactics/tactics.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/pool.h"

namespace swage::cuda {
namespace {

// Whether `lanes` neighbours are stored, or a row's are loaded, as vectors.
bool vectorizes(const LoopNest& nest, int lanes) {
  if (nest.along_window) return nest.window_size.is_multiple_of(lanes);
  const Layer& layer = nest.layer;
  const Dim first = Dim::coordinate(0, floor_div(nest.points, lanes)) * lanes;
  std::vector<Dim> offsets;
  for (int lane = 0; lane < 2; ++lane) {
    std::vector<Dim> at(layer.shape.size() + layer.window.size());
    unflatten(first + lane, nest.point_extents, nest.point_loops, at);
    offsets.push_back(at_coordinates(layer.store_index, at));
  }
  return nest.points.max() >= lanes &&
         vector_width(offsets, 0, layer.buffers[layer.store_buffer].dtype) == 2;
}

Work work_of(const LoopNest& nest, const LoopConfig& config) {
  const int row_lanes = nest.along_window ? config.lanes : 1;
  const double turns =
      std::ceil(static_cast<double>(nest.window_size.opt()) / (config.team * row_lanes));
  const double threads =
      static_cast<double>(nest.points.opt()) * config.team * row_lanes / config.lanes;
  const auto passes = static_cast<double>(
      std::ranges::count(nest.layer.body, Instruction::Kind::reduce, &Instruction::kind));
  const double loads = turns * static_cast<double>(std::ranges::count(
                                   nest.layer.body, Instruction::Kind::load, &Instruction::kind));
  const double bytes = static_cast<double>(size_of(nest.layer.buffers[0].dtype)) * config.lanes;
  // Threads of one warp that read different rows need a transaction each.
  const double lines = std::max(nest.along_window ? 32.0 / config.team : 1, bytes / 4);
  const int warps = config.threads / 32;
  const double meetings = passes * std::log2(config.team);
  return {
      .family = Family::loops,
      .blocks = std::ceil(threads / config.threads),
      .resident = 1536 / config.threads,
      .warps = warps,
      .copied = config.threads * loads * bytes,
      .accesses = warps * loads * lines,
      .instructions = warps * (20 + 2 * meetings * config.lanes / row_lanes +
                               turns * (12 + config.lanes * instructions_per_element(nest.layer))),
      .steps = meetings,
      .trips = turns * std::max(passes, 1.0)};
}

// Loops share no loads, which costs a product of many rows more than the model knows: it has seen
// only the short ones that were worth measuring.
double caution(const Layer& layer) {
  constexpr int64_t kManyRows = 32;
  if (!layer.anchor.is<op::Conv, op::MatMul>()) return 1;
  const Dim& columns = layer.anchor.is<op::Conv>() ? layer.shape[1] : layer.shape.back();
  return product(layer.shape).opt() > kManyRows * columns.opt() ? 2.5 : 1;
}

std::vector<LoopConfig> configurations(const LoopNest& nest) {
  const bool narrow = std::ranges::any_of(
      nest.layer.buffers, [](const BufferUse& buffer) { return size_of(buffer.dtype) < 4; });
  const bool stores_levels = is_8_bit(nest.layer.buffers[nest.layer.store_buffer].dtype);
  int widest = stores_levels && !nest.along_window ? 16 : (narrow ? 8 : 4);
  while (widest > 1 && !vectorizes(nest, widest)) widest /= 2;

  std::vector<LoopConfig> configs = {{}};
  if (widest > 1) configs.push_back({.lanes = widest});
  if (widest > 2 && !nest.along_window) configs.push_back({.lanes = widest / 2, .threads = 128});
  if (nest.layer.window.empty()) return configs;

  // A ragged last slot would leave its team waiting.
  const int lanes = nest.along_window || nest.points.is_multiple_of(widest) ? widest : 1;
  const int64_t steps = nest.window_size.opt() / (nest.along_window ? lanes : 1);
  for (const int team : {4, 8, 16, 32, 128, 512}) {
    if (team > 2 * steps) break;
    configs.push_back(
        {.lanes = lanes, .team = team, .threads = std::max(team, nest.along_window ? 128 : 256)});
  }
  return configs;
}

}  // namespace

std::vector<Candidate> loop_candidates(const Layer& layer, const Gpu& gpu) {
  const auto nest = std::make_shared<const LoopNest>(expand_anchor(layer));
  const char* kind = layer.window.empty() ? "pointwise" : "reduce";
  if (layer.anchor) kind = layer.anchor.is<op::Pool>() ? "pool" : "direct";
  std::vector<Candidate> candidates;
  for (const LoopConfig& config : configurations(*nest)) {
    const std::string team = config.team > 1 ? fmt::format(" team={}", config.team) : "";
    candidates.push_back(estimated(fmt::format("{} lanes={}{}", kind, config.lanes, team),
                                   work_of(*nest, config), nest->layer,
                                   [=] { return realize_loops(*nest, config, gpu); }));
    candidates.back().estimate_us *= caution(layer);
  }
  candidates.front().plain = true;
  return candidates;
}

}  // namespace swage::cuda
