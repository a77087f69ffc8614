// The tactic of kernels/hopper_patch.cuh.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cuda/tactics/cost_model.h"
#include "cuda/tactics/hopper_source.h"
#include "cuda/tactics/joint_parts.h"
#include "cuda/tactics/sliding_window.h"
#include "cuda/tactics/tactics.h"

namespace swage::cuda {
namespace {

constexpr int kLargestBox = 256;
constexpr int kMostFirstSteps = 16;
constexpr int kMostWindowTaps = 25;
constexpr int kWidestProjection = 128;

int aligned(int bytes) { return (bytes + 1023) / 1024 * 1024; }
int number(const Dim& dim) { return static_cast<int>(dim.constant()); }

struct Stages {
  std::shared_ptr<const TmaGemm> first;
  Convolution filter;
  TensorMapRecord pixels;
  SlidingWindow window;
  std::shared_ptr<const TmaGemm> third = {};  // may be null

  int taps(int axis) const { return number(filter.w.shape[axis + 2]); }
  int reach(int axis) const {
    return (taps(axis) - 1) * static_cast<int>(filter.window.dilations[axis]);
  }
  int channel_blocks() const { return number(first->steps) / (taps(0) * taps(1)); }
  int link_bytes() const { return static_cast<int>(size_of(window.problem.element_type())); }
  int third_columns() const {
    return third ? number(round_up(third->problem.columns, third->chunk_columns())) : 0;
  }
};

struct Config {
  std::shared_ptr<const Stages> stages;
  int lines = 0, warpgroups = 0, columns = 0;
  SlidingWindow::Tile tile = {};
  int height = 0, width = 0;  // of a patch

  int threads() const { return 128 * warpgroups; }
  int region_height() const { return stages->window.down.span(height); }
  int pitch() const { return stages->window.across.span(width) + stages->reach(1); }
  int copied_lines() const { return (region_height() + stages->reach(0)) * pitch(); }
  int column_tiles() const { return number(ceil_div(stages->first->problem.columns, columns)); }
  int tiles() const { return stages->third ? column_tiles() : 1; }  // for each block
  int third_rows() const { return number(round_up(height * width, int64_t{64} * warpgroups)); }
  int third_row_bytes() const {
    return stages->third ? columns * static_cast<int>(size_of(stages->window.problem.result_type()))
                         : 0;
  }
  Dim patches() const {
    const SlidingWindow& window = stages->window;
    return window.problem.layer().shape[0] * ceil_div(window.down.output, height) *
           ceil_div(window.across.output, width);
  }

  // The parts of the shared memory, after the pixels.
  int block_bytes() const {
    return aligned((lines + stages->reach(0) * pitch() + stages->reach(1)) *
                   stages->first->step_bytes);
  }
  int weights_offset() const { return stages->channel_blocks() * block_bytes(); }
  int third_weights_offset() const {
    return weights_offset() +
           tiles() * number(stages->first->steps) * columns * stages->first->step_bytes;
  }
  int third_operand_offset() const {
    return third_weights_offset() + tiles() * stages->third_columns() * third_row_bytes();
  }
  int region_offset() const { return third_operand_offset() + third_rows() * third_row_bytes(); }
  int barrier_offset() const { return region_offset() + lines * columns * stages->link_bytes(); }
  int shared_bytes() const { return barrier_offset() + 16; }

  int window_taps() const { return stages->window.down.taps * stages->window.across.taps; }
  int registers() const {
    const int taps = stages->window.is_maximum ? 0 : window_taps() * tile.lanes;
    const int first = lines * columns / threads() + 24 + taps / 2;
    const int window = tile.height * tile.width * tile.lanes + std::min(taps, 56) + 16;
    return std::max(first, window) + third_rows() * stages->third_columns() / threads() + 28;
  }
  int resident() const {
    return std::min(resident_blocks(threads(), shared_bytes(), registers()), 6);
  }
};

Realization realize(const Config& config) {
  const Stages& stages = *config.stages;
  GemmSource first = hopper_source(*stages.first, config.lines, config.columns);
  for (const auto& [name, value] : {std::pair{"kWarpgroups", config.warpgroups},
                                    {"kTiles", config.tiles()},
                                    {"kPitch", config.pitch()},
                                    {"kFilterTaps", stages.taps(0) * stages.taps(1)},
                                    {"kBlocks", stages.channel_blocks()},
                                    {"kCopiedLines", config.copied_lines()},
                                    {"kBlockBytes", config.block_bytes()},
                                    {"kWeightsOffset", config.weights_offset()},
                                    {"kThirdWeightsOffset", config.third_weights_offset()},
                                    {"kThirdOperandOffset", config.third_operand_offset()},
                                    {"kRegionOffset", config.region_offset()},
                                    {"kBarrierOffset", config.barrier_offset()}})
    first.add_constant(name, value);
  const op::Window& filter = stages.filter.window;
  first.add_size("padding_top", filter.before[0]);
  first.add_size("padding_left", filter.before[1]);
  first.add_text(fmt::format(
      "static INLINE int tap_lines(int tap) {{ return tap / {0} * {1} + tap % {0} * {2}; }}\n",
      stages.taps(1), filter.dilations[0] * config.pitch(), filter.dilations[1]));
  GemmSource window = stages.window.source(
      config.tile, {.whole = stages.first->joining.whole, .hands_on = stages.third != nullptr});
  window.add_constant("kPatchHeight", config.height);
  window.add_constant("kPatchWidth", config.width);

  const int shares = config.column_tiles() / config.tiles();
  LaunchRecord launch = {
      .function = "swage_patches",
      .blocks =
          min(config.patches(), std::max(Gpu::kMultiprocessors * config.resident() / shares, 1)) *
          shares,
      .threads = config.threads(),
      .shared_bytes = shared_bytes_for_only(config.resident(), config.shared_bytes()),
      .dependent = true,
      .maps = {stages.pixels, stages.first->maps(0, config.columns)[1]}};
  launch.maps[0].box[1] = config.pitch();
  launch.maps[0].box[2] = config.copied_lines() / config.pitch();
  std::vector<const GemmSource*> parts = {&first, &window};
  std::optional<GemmSource> third;
  if (stages.third) {
    parts.push_back(
        &third.emplace(hopper_source(*stages.third, config.third_rows(), stages.third_columns())));
    launch.maps.push_back(stages.third->maps(0, stages.third_columns())[1]);
  }
  return GemmSource::realize(parts, "hopper_patch.cuh", "hopper::convolve_patches", launch,
                             config.resident());
}

// Of one thread, for one tile of channels of one patch.
double window_instructions(const Config& config) {
  const SlidingWindow& window = config.stages->window;
  const auto& [lanes, height, width] = config.tile;
  const int thread_tiles =
      config.height / height * (config.width / width) * (config.columns / lanes);
  const double loads = window.down.span(height) * window.across.span(width);
  const double sliding = window.is_maximum ? loads * (lanes == 16 ? 13 : 5)
                                           : loads * (1 + lanes) + config.window_taps() * lanes *
                                                                       (height * width + 0.5);
  return std::ceil(1.0 * thread_tiles / config.threads()) *
         (20 + sliding +
          height * width * (8 + lanes * instructions_per_element(window.problem.layer())));
}

Work work_of(const Config& config) {
  const Stages& stages = *config.stages;
  const double tiles = config.tiles();
  const int first_steps = number(stages.first->steps);
  const double third_results = config.third_rows() * stages.third_columns() / 32.0;
  const double rows = config.copied_lines() * stages.channel_blocks();
  return {
      .family = Family::patches,
      .blocks = static_cast<double>(config.patches().opt()) * config.column_tiles() / tiles,
      .resident = config.resident(),
      .warps = 4 * config.warpgroups,
      .products = tiles * (config.lines / 64.0 * first_steps *
                               wgmma_cycles(config.columns, stages.first->step_bytes) +
                           config.third_rows() / 64.0 *
                               wgmma_cycles(stages.third_columns(), config.third_row_bytes())),
      .copied = rows * stages.first->step_bytes,
      .accesses = rows,
      .instructions =
          tiles * (4 * config.warpgroups * (60 + window_instructions(config)) +
                   config.lines * config.columns / 32.0 *
                       (1 + instructions_per_element(stages.first->problem.layer()))) +
          (stages.third ? third_results * instructions_per_element(stages.third->problem.layer())
                        : 0),
      .steps = tiles * (stages.third ? 5 : 3),
      .trips = stages.third ? tiles : 0};
}

std::vector<SlidingWindow::Tile> thread_tiles(const Stages& stages) {
  if (stages.window.is_maximum) return {{16 / stages.link_bytes(), 1, 1}};
  return {{4, 1, 1}, {4, 1, 2}, {4, 2, 2}, {4, 1, 4}, {4, 2, 4}, {4, 1, 7}};
}

// The patch and the threads' tiles with the lowest estimate, for the lines and columns of `config`.
std::optional<Candidate> best_patch(const Layer& layer, Config config) {
  const SlidingWindow& window = config.stages->window;
  std::optional<Config> best;
  double best_us = 0;
  for (const SlidingWindow::Tile& tile : thread_tiles(*config.stages)) {
    if (!window.has_vectors(tile.lanes)) continue;
    config.tile = tile;
    for (config.width = tile.width;
         config.width < window.across.output.opt() + tile.width && config.pitch() <= kLargestBox;
         config.width += tile.width) {
      // The tallest that fits, made no taller than so many patches need.
      int tallest = 0;
      while (window.down.span(tallest + tile.height) * config.pitch() <= config.lines)
        tallest += tile.height;
      if (tallest == 0) break;
      const Dim height = std::max<int64_t>(window.down.output.opt(), 1);
      config.height = number(round_up(ceil_div(height, ceil_div(height, tallest)), tile.height));
      if (config.copied_lines() > kLargestBox * config.pitch() || config.resident() == 0) continue;
      const double us = estimate_us(work_of(config), layer);
      if (best && us >= best_us) continue;
      best = config;
      best_us = us;
    }
  }
  if (!best) return std::nullopt;
  const char* kind =
      config.stages->third ? "bottleneck" : (window.is_maximum ? "pool" : "depthwise");
  return estimated(fmt::format("wgmma-{} {}x{} warpgroups={} patch={}x{} tile={}x{}", kind,
                               config.lines, config.columns, config.warpgroups, best->height,
                               best->width, best->tile.height, best->tile.width),
                   work_of(*best), layer, [chosen = *best] { return realize(chosen); });
}

// Whether `window` reads the whole result of `first`, pixel for pixel.
bool reads_result(const Layer& first, const SlidingWindow& window) {
  const View& input = window.problem.layer().operands[0];
  return input.shape == first.shape &&
         input.address(coordinates_of(first.shape)) == first.store_index;
}

std::optional<Stages> describe(const JointParts& parts) {
  if (parts.size() < 2 || !parts.is_fed(1) || !parts.is_internal(0) || parts[0].shape.size() != 4)
    return std::nullopt;
  const std::optional<SlidingWindow> window = SlidingWindow::of(parts[1]);
  const GemmForms forms = parts.joinable_forms(0, {.hands_on = true});
  if (!window || forms.empty() || forms.front()->taps > 1 || !reads_result(parts[0], *window))
    return std::nullopt;
  const TmaGemm& first = *forms.front();
  const std::optional<TensorMapRecord> pixels = pixel_boxes(first);
  const DType link = window->problem.element_type();
  if (!pixels || !first.convolution || first.convolution->window.strides != Ints{1, 1} ||
      number(first.steps) > kMostFirstSteps || size_of(link) > 2 ||
      (is_8_bit(link) && is_float(link)) ||
      window->down.taps * window->across.taps > kMostWindowTaps ||
      (!window->is_maximum && !window->problem.has_constant_weights()) ||
      product(parts[0].shape).min() < 1)
    return std::nullopt;
  Stages stages = {forms.front(), *first.convolution, *pixels, *window};
  if (parts.size() == 2) return parts.ends_in_moments() ? std::nullopt : std::optional(stages);

  if (window->is_maximum || !parts.is_fed(2) || !parts.is_internal(1)) return std::nullopt;
  for (const auto& third : parts.joinable_forms(2)) {
    if (feeds_rows(window->problem, *third)) stages.third = third;
  }
  return stages.third && stages.third_columns() <= kWidestProjection ? std::optional(stages)
                                                                     : std::nullopt;
}

}  // namespace

std::vector<Candidate> hopper_patch_candidates(const Layer& layer, const Gpu& /*gpu*/) {
  std::vector<Candidate> candidates;
  const std::optional<Stages> described = describe(JointParts(layer));
  if (!described) return candidates;
  const auto stages = std::make_shared<const Stages>(*described);
  for (const auto& [lines, warpgroups] :
       {std::pair{64, 1}, {128, 1}, {128, 2}, {256, 2}, {256, 4}, {512, 4}}) {
    for (const int columns : {32, 64}) {
      const Config config = {stages, lines, warpgroups, columns};
      // Each tile of channels must be whole steps of the third layer.
      const TmaGemm* third = stages->third.get();
      if (!stages->first->fits_tile(columns) ||
          columns >= stages->first->problem.columns.constant() + 32 ||
          (third &&
           (config.third_row_bytes() % third->step_bytes != 0 ||
            third->steps * third->step_bytes != config.tiles() * config.third_row_bytes())))
        continue;
      if (std::optional<Candidate> candidate = best_patch(layer, config))
        candidates.push_back(std::move(*candidate));
    }
  }
  return candidates;
}

}  // namespace swage::cuda
