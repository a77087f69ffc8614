// The tactic of kernels/hopper_attention.cuh.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "cuda/tactics/attention_source.h"
#include "cuda/tactics/cost_model.h"
#include "cuda/tactics/hopper_source.h"
#include "cuda/tactics/tactics.h"

namespace swage::cuda {
namespace {

constexpr int kBoxElements = 64;
constexpr int kMostKeys = 208;  // more scores than that leave no registers for three warpgroups

struct Operands {
  GemmProblem problem;
  std::array<TmaOperand, 3> matrices;  // Q, K and V
  int head_size = 0;

  int key_boxes() const { return (head_size + kBoxElements - 1) / kBoxElements; }
  int value_boxes() const {
    return static_cast<int>(ceil_div(problem.columns, kBoxElements).constant());
  }
};

struct Config {
  int warpgroups, keys, stages, turns;

  int queries() const { return 64 * warpgroups; }
};

int shared_bytes(const Operands& operands, const Config& config) {
  const int slots = std::min(config.turns, 2);
  return 128 * (slots * operands.key_boxes() * config.queries() +
                config.stages * (operands.key_boxes() + operands.value_boxes()) * config.keys) +
         8 * (slots + 2 * config.stages);
}

int resident(const Operands& operands, const Config& config) {
  const bool one_tile = operands.problem.depth.max() <= config.keys;
  const int registers = config.keys / 2 + (one_tile ? 56 : 32 * operands.value_boxes() + 40);
  return std::min(
      resident_blocks(128 * config.warpgroups, shared_bytes(operands, config), registers),
      4 / config.warpgroups);
}

Dim count_blocks(const GemmProblem& problem, const Config& config) {
  return problem.batches * ceil_div(problem.rows, int64_t{config.turns} * config.queries());
}

Realization realize(const Operands& operands, const Attention& attention, const Config& config) {
  const GemmProblem& problem = operands.problem;
  AttentionSource text(problem.layer(), attention, 4, config.keys);
  GemmSource& source = text.source();
  source.add_constant("kWarpgroups", config.warpgroups);
  source.add_constant("kStages", config.stages);
  source.add_constant("kTurns", config.turns);
  source.add_text(wgmma_function("multiply_keys", config.keys, problem));
  source.add_text(wgmma_function("multiply_values", kBoxElements * operands.value_boxes(), problem,
                                 WgmmaForm::weighted_values));
  LaunchRecord launch = {.function = "swage_hopper_attention",
                         .blocks = count_blocks(problem, config),
                         .threads = 128 * config.warpgroups,
                         .shared_bytes = shared_bytes(operands, config),
                         .dependent = true};
  constexpr std::array kNames = {"queries", "keys", "values"};
  for (size_t i = 0; i < kNames.size(); ++i) {
    const TmaOperand& matrix = operands.matrices[i];
    CodeWriter out(source.parameters());
    const Dim batch = out.variable("batch", problem.batches);
    const Dim row = out.variable("row", i == 0 ? problem.rows : problem.depth);
    write_copy(out, matrix, matrix.coordinates(batch, row, out.variable("box", 2)));
    source.add_function(
        fmt::format("void copy_{}(const hopper::Copy& copy, int batch, int row, int box)",
                    kNames[i]),
        out);
    launch.maps.push_back(matrix.map);
    launch.maps.back().box[1] = i == 0 ? config.queries() : config.keys;
  }
  return source.realize("hopper_attention.cuh", "hopper::attend", launch,
                        resident(operands, config));
}

Work work_of(const Operands& operands, const Attention& attention, const Config& config) {
  const GemmProblem& problem = operands.problem;
  const auto tiles = static_cast<double>(ceil_div(problem.depth, config.keys).opt());
  const double slabs = config.turns * config.warpgroups;
  const double rows = 64 * slabs * operands.key_boxes() +
                      tiles * config.keys * (operands.key_boxes() + operands.value_boxes());
  return {.family = Family::wgmma_attention,
          .blocks = static_cast<double>(count_blocks(problem, config).opt()),
          .resident = resident(operands, config),
          .warps = 4 * config.warpgroups,
          .products = slabs * tiles *
                      (wgmma_cycles(config.keys, 2 * operands.head_size) +
                       2.0 * config.keys * operands.value_boxes()),
          .copied = 128 * rows,
          .accesses = rows,
          .instructions = slabs * (tiles * softmax_instructions(attention, config.keys) + 600),
          .steps = 2 * tiles * config.turns,
          .trips = 1 + tiles / config.stages};
}

// Those that cover the keys with little waste in one, two or more tiles.
std::set<int> tile_sizes(const Dim& keys) {
  std::set<int> sizes = {64};
  if (keys.max() > 128) sizes.insert(128);
  for (const int tiles : {1, 2}) {
    const int64_t size = round_up(ceil_div(Dim(keys.opt()), tiles), 16).constant();
    if (size <= kMostKeys && (tiles == 1 || size > 64)) sizes.insert(static_cast<int>(size));
  }
  return sizes;
}

}  // namespace

std::vector<Candidate> hopper_attention_candidates(const Layer& layer, const Attention& attention,
                                                   const Gpu& /*gpu*/) {
  std::vector<Candidate> candidates;
  const GemmProblem problem = GemmProblem::of_attention(layer);
  const int last = static_cast<int>(layer.shape.size()) - 1;
  const auto queries = batched_matrix(problem, layer.operands[0], last);
  const auto keys = batched_matrix(problem, layer.operands[1], last - 1);
  const auto values = batched_matrix(problem, layer.operands[2], last);
  if (!queries || !keys || !values) return candidates;
  const auto operands = std::make_shared<const Operands>(
      Operands{problem,
               {*queries, *keys, *values},
               static_cast<int>(layer.operands[0].shape.back().constant())});
  if (operands->key_boxes() > 2 || operands->value_boxes() > 2) return candidates;

  for (const int tile : tile_sizes(problem.depth)) {
    const auto tiles = static_cast<int>(ceil_div(problem.depth, tile).max());
    const int stages = tiles <= 4 ? tiles : 2;
    for (const auto& [warpgroups, turns] : {std::pair{1, 1}, {1, 2}, {1, 4}, {2, 1}, {2, 2}}) {
      const Config config = {warpgroups, tile, stages, turns};
      const bool has_work =
          warpgroups * turns == 1 || int64_t{32} * warpgroups * turns < problem.rows.opt();
      if (!has_work || (turns > 1 && stages < tiles) || resident(*operands, config) == 0) continue;
      candidates.push_back(
          estimated(fmt::format("attention-wgmma {}x{} turns={}", config.queries(), tile, turns),
                    work_of(*operands, attention, config), layer,
                    [=, &attention] { return realize(*operands, attention, config); }));
    }
  }
  return candidates;
}

}  // namespace swage::cuda
