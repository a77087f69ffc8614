// The tactic of kernels/hopper_self_attention.cuh.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cuda/tactics/attention_source.h"
#include "cuda/tactics/hopper_source.h"
#include "cuda/tactics/joint_parts.h"
#include "cuda/tactics/tactics.h"

namespace swage::cuda {
namespace {

constexpr int kLongestSequence = 128;
constexpr int kDeepestRing = 8;

// Where one head's Q, K and V lie in the product.
struct Place {
  Dim first_row;
  std::array<Dim, 3> first_columns;
};

// None unless they are plain blocks of the same rows.
std::optional<Place> place_of(const TmaGemm& gemm, const GemmProblem& heads, const Dim& head) {
  const GemmProblem& product = gemm.problem;
  const Dim row = Dim::coordinate(0, product.rows);
  const Dim column = Dim::coordinate(1, product.columns);
  if (product.store_address(row, column) != row * product.columns + column) return std::nullopt;
  Place place;
  for (size_t matrix = 0; matrix < 3; ++matrix) {
    const View& view = heads.layer().operands[matrix];
    const int row_axis = view.rank() - (matrix == 1 ? 1 : 2);
    const int column_axis = 2 * view.rank() - 3 - row_axis;
    const Dim first = view.broadcast_address(heads.coordinates(head, 0, 0));
    const Dim first_row = floor_div(first, product.columns);
    const Dim first_column = mod(first, product.columns);
    if (view.buffer != product.layer().store_buffer || view.shape[row_axis] != heads.rows ||
        view.shape[column_axis] != heads.columns || view.strides[row_axis] != product.columns ||
        view.strides[column_axis] != 1 || (matrix > 0 && first_row != place.first_row) ||
        !first_column.is_multiple_of(gemm.chunk_columns()) ||
        (first_column + heads.columns).max() > product.columns.constant())
      return std::nullopt;
    place.first_row = first_row;
    place.first_columns[matrix] = first_column;
  }
  return place;
}

struct Config {
  std::shared_ptr<const TmaGemm> gemm;
  GemmProblem heads;
  int stages = 2;

  int rows() const { return heads.rows.max() > 64 ? 128 : 64; }
  int keys() const { return static_cast<int>(round_up(heads.rows.max(), 16).constant()); }
  int size() const { return static_cast<int>(heads.columns.constant()); }
  int threads() const { return 2 * rows() + 32; }
  int barrier_offset() const {
    return stages * gemm->stage_bytes(rows(), 3 * size()) + 3 * rows() * 128;
  }
  int shared_bytes() const { return barrier_offset() + 16 * stages; }
  int resident() const {
    return resident_blocks(threads(), shared_bytes(), std::max(3 * size(), keys() + 64) / 2 + 64);
  }
};

void add_place(GemmSource& source, const Config& config) {
  CodeWriter rows(source.parameters());
  CodeWriter columns(source.parameters());
  rows.variable("head", config.heads.batches);
  const Place place =
      *place_of(*config.gemm, config.heads, columns.variable("head", config.heads.batches));
  rows.line(fmt::format("return {};", rows.index(place.first_row)));
  source.add_function("int first_row(int head)", rows);
  for (size_t matrix = 0; matrix < 3; ++matrix) {
    const std::string column = columns.index(place.first_columns[matrix]);
    columns.line(matrix < 2 ? fmt::format("if (matrix == {}) return {};", matrix, column)
                            : fmt::format("return {};", column));
  }
  source.add_function("int first_column(int head, int matrix)", columns);
}

Realization realize(const Layer& whole, const Attention& attention, const Config& config) {
  GemmSource product = hopper_source(*config.gemm, config.rows(), 3 * config.size());
  product.add_constant("kStages", config.stages);
  product.add_constant("kCluster", 1);
  product.add_constant("kBarrierOffset", config.barrier_offset());
  AttentionSource text(config.heads.layer(), attention, 8, config.keys(), {.whole = &whole});
  GemmSource& heads = text.source();
  heads.add_text(wgmma_function("multiply_keys", config.keys(), config.heads));
  heads.add_text(wgmma_function("multiply_values", 64, config.heads, WgmmaForm::weighted_values));
  add_place(heads, config);
  return GemmSource::realize(
      {&product, &heads}, "hopper_self_attention.cuh", "hopper::project_and_attend",
      {.function = "swage_self_attention",
       .blocks = min(config.heads.batches, int64_t{config.resident()} * Gpu::kMultiprocessors),
       .threads = config.threads(),
       .shared_bytes = shared_bytes_for_only(config.resident(), config.shared_bytes()),
       .dependent = true,
       .maps = config.gemm->maps(config.rows(), config.size())},
      config.resident());
}

Work work_of(const Attention& attention, const Config& config) {
  const auto steps = static_cast<double>(config.gemm->steps.opt());
  const double slabs = config.rows() / 64.0;
  Work work = {
      .family = Family::self_attention,
      .blocks = static_cast<double>(config.heads.batches.opt()),
      .resident = config.resident(),
      .warps = config.rows() / 16,
      .products = slabs * (wgmma_cycles(config.keys(), 2 * config.size()) + 2.0 * config.keys()),
      .instructions = slabs * (softmax_instructions(attention, config.keys()) + 600),
      .stored = 2.0 * config.rows() * config.size(),
      .steps = 4,
      .trips = steps / (config.stages - 1)};
  add_tile(work, *config.gemm, config.rows(), 3 * config.size(), steps, config.rows());
  return work;
}

}  // namespace

std::vector<Candidate> hopper_self_attention_candidates(const Layer& layer, const Gpu& /*gpu*/) {
  std::vector<Candidate> candidates;
  const JointParts parts(layer);
  if (layer.parts.size() != 2 || !layer.parts[1].attention || !parts.is_internal(0))
    return candidates;
  const Attention& attention = *layer.parts[1].attention;
  const GemmProblem heads = GemmProblem::of_attention(layer.parts[1]);
  if (expression_reads(parts[1], parts[0].store_buffer) || heads.rows.max() > kLongestSequence ||
      (heads.columns != 32 && heads.columns != 64))
    return candidates;
  for (const auto& gemm : parts.joinable_forms(0, {.hands_on = true})) {
    if (gemm->taps > 1 || gemm->has_ragged_chunk() || is_integer(gemm->problem.element_type()) ||
        !place_of(*gemm, heads, Dim::coordinate(0, heads.batches)))
      continue;
    // For each number of resident blocks, the deepest ring that fits.
    int resident = 0;
    for (Config config = {gemm, heads, kDeepestRing}; config.stages >= 2; --config.stages) {
      if (config.resident() <= resident) continue;
      resident = config.resident();
      candidates.push_back(estimated(fmt::format("wgmma-attend {}x{} stages={}", config.rows(),
                                                 3 * config.size(), config.stages),
                                     work_of(attention, config), layer, [=, &layer, &attention] {
                                       return realize(layer, attention, config);
                                     }));
    }
  }
  return candidates;
}

}  // namespace swage::cuda
