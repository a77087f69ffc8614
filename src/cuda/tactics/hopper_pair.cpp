// The tactics of kernels/hopper_pair.cuh.

#include <fmt/core.h>

#include <algorithm>

#include "cuda/tactics/cost_model.h"
#include "cuda/tactics/hopper_source.h"
#include "cuda/tactics/joint_parts.h"
#include "cuda/tactics/tactics.h"

namespace swage::cuda {
namespace {

constexpr int kWidestTile = 256;
constexpr int kMostSecondTiles = 8;
constexpr int kDeepestRing = 8;

int count_tiles(const TmaGemm& gemm, int columns) {
  return static_cast<int>(ceil_div(gemm.problem.columns, columns).constant());
}

struct Config {
  std::shared_ptr<const TmaGemm> first, second;
  bool feeds = true;
  int rows = 64, first_columns = 0, second_columns = 0;
  int second_tiles = 1;  // for each block
  int stages = 2;

  int first_tiles() const { return feeds ? count_tiles(*first, first_columns) : 1; }
  int threads() const { return rows * 2 + 32; }
  int stage_bytes() const {
    return std::max(first->stage_bytes(rows, first_columns),
                    second->stage_bytes(feeds ? 0 : rows, second_columns));
  }
  int link_row_bytes() const {
    return first_columns * static_cast<int>(size_of(first->problem.result_type()));
  }
  int barrier_offset() const {
    return stages * stage_bytes() + (feeds ? rows * link_row_bytes() : 0);
  }
  int shared_bytes() const { return barrier_offset() + 16 * stages; }
  int steps() const {
    return static_cast<int>(
        (first->steps * first_tiles() + second->steps * second_tiles).constant());
  }

  int registers() const {
    if (!feeds) return first_columns / 2 + link_row_bytes() / 8 + 56;
    if (first_tiles() > 1) return (first_columns + second_columns) / 2 + 48;
    return std::max(first_columns / 2 + 64,
                    second_columns / 2 + (second_tiles > 1 ? 64 + second_columns / 4 : 56));
  }
  int resident() const { return resident_blocks(threads(), shared_bytes(), registers()); }

  Dim blocks() const {
    return ceil_div(first->problem.lines(), rows) *
           (count_tiles(*second, second_columns) / second_tiles);
  }
};

Realization realize(const Config& config, bool keeps) {
  GemmSource first = hopper_source(*config.first, config.rows, config.first_columns);
  first.add_constant("kFeeds", config.feeds);
  first.add_constant("kKeeps", keeps);
  first.add_constant("kTiles", config.first_tiles());
  first.add_constant("kStages", config.stages);
  first.add_constant("kStageBytes", config.stage_bytes());
  first.add_constant("kBarrierOffset", config.barrier_offset());
  GemmSource second = hopper_source(*config.second, config.rows, config.second_columns);
  second.add_constant("kTiles", config.second_tiles);
  std::vector<TensorMapRecord> maps = config.first->maps(config.rows, config.first_columns);
  std::ranges::copy(config.second->maps(config.rows, config.second_columns),
                    std::back_inserter(maps));
  return GemmSource::realize({&first, &second}, "hopper_pair.cuh", "hopper::gemm_pair",
                             {.function = "swage_gemm_pair",
                              .blocks = config.blocks(),
                              .threads = config.threads(),
                              .shared_bytes = config.shared_bytes(),
                              .dependent = true,
                              .maps = maps},
                             std::min(config.resident(), 4));
}

Work work_of(const Config& config) {
  Work work = {.family = Family::pair,
               .blocks = static_cast<double>(config.blocks().opt()),
               .resident = config.resident(),
               .warps = config.rows / 16,
               .steps = 2.0 * config.first_tiles(),
               .trips = static_cast<double>(config.steps()) / config.stages + config.second_tiles};
  const auto add = [&](const TmaGemm& gemm, int copied_rows, int columns, int tiles) {
    const auto steps = static_cast<double>(gemm.steps.constant());
    for (int tile = 0; tile < tiles; ++tile)
      add_tile(work, gemm, config.rows, columns, steps, copied_rows);
  };
  add(*config.first, config.rows, config.first_columns, config.first_tiles());
  add(*config.second, config.feeds ? 0 : config.rows, config.second_columns, config.second_tiles);
  return work;
}

// For each number of resident blocks, the deepest ring that fits.
void add_rings(const Layer& layer, Config config, std::vector<Candidate>& candidates) {
  if (!config.first->fits_tile(config.first_columns) ||
      !config.second->fits_tile(config.second_columns))
    return;
  const bool keeps = !layer.buffers[config.first->problem.layer().store_buffer].internal;
  int resident = 0;
  for (config.stages = std::clamp(config.steps(), 2, kDeepestRing); config.stages >= 2;
       --config.stages) {
    if (config.resident() <= resident) continue;
    resident = config.resident();
    const std::string name =
        config.feeds
            ? fmt::format("wgmma-chain{} {}x{} then {}x{} stages={}",
                          config.first->taps > 1 ? "-halo" : "", config.rows, config.first_columns,
                          config.second_tiles, config.second_columns, config.stages)
            : fmt::format("wgmma-shortcut {}x{} stages={}", config.rows, config.first_columns,
                          config.stages);
    candidates.push_back(
        estimated(name, work_of(config), layer, [=] { return realize(config, keeps); }));
  }
}

void add_chains(const Layer& layer, Config config, std::vector<Candidate>& candidates) {
  const int step =
      config.second->step_bytes / static_cast<int>(size_of(config.second->problem.element_type()));
  const auto whole = [](const TmaGemm& gemm, int multiple) {
    return static_cast<int>(
        round_up(gemm.problem.columns, std::max(multiple, gemm.chunk_columns())).constant());
  };
  const int first_whole = whole(*config.first, step);
  const int second_whole = whole(*config.second, 1);
  config.first_columns = first_whole;
  for (const int columns : {32, 64, 96, 128}) {
    if (first_whole > kWidestTile || columns > second_whole) break;
    config.second_columns = columns;
    const int tiles = count_tiles(*config.second, columns);
    for (config.second_tiles = 1; config.second_tiles <= kMostSecondTiles; ++config.second_tiles) {
      if (tiles % config.second_tiles == 0) add_rings(layer, config, candidates);
    }
  }
  config.second_columns = second_whole;
  config.second_tiles = 1;
  for (const int columns : {64, 128}) {
    config.first_columns = columns;
    if (second_whole <= kWidestTile && columns < first_whole && columns % step == 0)
      add_rings(layer, config, candidates);
  }
}

// Whether each result of `second` reads only that of `first` in the same row and column.
bool reads_same_place(const TmaGemm& first, const TmaGemm& second) {
  const GemmProblem& problem = second.problem;
  if (first.problem.rows != problem.rows || first.problem.columns != problem.columns ||
      first.interleaved_lanes != second.interleaved_lanes)
    return false;
  const Dim row = Dim::coordinate(0, problem.rows);
  const Dim vector = Dim::coordinate(1, floor_div(problem.columns, first.interleaved_lanes)) *
                     first.interleaved_lanes;
  const Dim lane = Dim::coordinate(2, first.interleaved_lanes);
  const Dim address = first.problem.store_address(row, vector);
  return address.is_multiple_of(first.interleaved_lanes) &&
         first.problem.store_address(row, vector + lane) == address + lane &&
         std::ranges::all_of(problem.layer().body, [&](const Instruction& read) {
           return !read.reads() || read.buffer != second.joining.given_buffer ||
                  (read.args.empty() &&
                   at_coordinates(read.index, problem.coordinates(0, row, vector + lane)) ==
                       address + lane);
         });
}

}  // namespace

std::vector<Candidate> hopper_pair_candidates(const Layer& layer, const Gpu& /*gpu*/) {
  std::vector<Candidate> candidates;
  const JointParts parts(layer);
  if (parts.size() != 2 || (!parts.is_fed(1) && !parts.is_given(1))) return candidates;
  const bool feeds = parts.is_fed(1);
  const size_t link_bytes = size_of(layer.buffers[parts[0].store_buffer].dtype);
  if (link_bytes > 2) return candidates;
  const bool both_store_bytes =
      link_bytes == 1 && size_of(layer.buffers[parts[1].store_buffer].dtype) == 1;
  const int most_lanes = feeds || both_store_bytes ? 16 : 8;
  for (const auto& first : parts.joinable_forms(0, {.hands_on = true}, most_lanes)) {
    for (const auto& second : parts.joinable_forms(
             1, {.given_buffer = feeds ? -1 : parts[0].store_buffer}, most_lanes)) {
      if (second->taps > 1) continue;
      if (feeds ? !feeds_rows(first->problem, *second)
                : first->taps > 1 || !reads_same_place(*first, *second))
        continue;
      for (const int rows : {64, 128}) {
        if (feeds) add_chains(layer, {first, second, true, rows}, candidates);
        for (const int columns : {32, 64, 128}) {
          if (!feeds && columns < 2 * second->problem.columns.constant() + 32)
            add_rings(layer, {first, second, false, rows, columns, columns}, candidates);
        }
      }
    }
  }
  return candidates;
}

}  // namespace swage::cuda
