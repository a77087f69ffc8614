// The tactic of kernels/depthwise_band.cuh.

#include <fmt/core.h>

#include <algorithm>

#include "cuda/tactics/cost_model.h"
#include "cuda/tactics/sliding_window.h"
#include "cuda/tactics/tactics.h"

namespace swage::cuda {
namespace {

constexpr int kFewestTaps = 12;
constexpr int kLongestSpan = 256;

struct Config {
  int vectors, segment;
  int band_blocks;  // of 16 inputs, under 16 outputs

  int positions() const { return 8 * segment; }
  int input_pairs() const { return (segment / 16 + band_blocks) / 2; }
  int inputs() const { return (7 * segment + 32 * input_pairs() + 31) / 32 * 32; }

  // Both pitches are chosen so that a warp's accesses fall into different banks.
  int channel_bytes() const {
    return (2 * (inputs() + inputs() / segment * 8) + 127) / 128 * 128 + 64;
  }
  int table_pitch() const { return 16 * band_blocks + 17; }
  int table_offset() const { return 8 * vectors * channel_bytes() + 64; }
  int shared_bytes() const {
    return std::max(table_offset() + 32 * vectors * table_pitch(),
                    4 * (positions() * (8 * vectors + 4) + 32));
  }
  int resident() const { return resident_blocks(32 * vectors, shared_bytes(), 2 * segment + 88); }
};

Dim count_blocks(const SlidingWindow& conv, const Config& config) {
  return conv.problem.layer().shape[0] * ceil_div(conv.across.output, config.positions()) *
         floor_div(conv.problem.columns, int64_t{8} * config.vectors);
}

Realization realize(const SlidingWindow& conv, const Config& config) {
  GemmSource source = conv.source({8, 1, 1});
  source.add_constant("kVectors", config.vectors);
  source.add_constant("kSegment", config.segment);
  source.add_constant("kChannelBytes", config.channel_bytes());
  source.add_constant("kTableOffset", config.table_offset());
  source.add_constant("kTablePitch", config.table_pitch());
  return source.realize("depthwise_band.cuh", "depthwise::convolve_band",
                        {.function = "swage_depthwise_band",
                         .blocks = count_blocks(conv, config),
                         .threads = 32 * config.vectors,
                         .shared_bytes = config.shared_bytes(),
                         .dependent = true},
                        config.resident());
}

Work work_of(const SlidingWindow& conv, const Config& config) {
  const double products = 8.0 * config.segment / 16 * config.band_blocks;
  const double reads = 8.0 * (2 * config.band_blocks + 1 + 4 * config.input_pairs());
  return {.family = Family::band,
          .blocks = static_cast<double>(count_blocks(conv, config).opt()),
          .resident = config.resident(),
          .warps = config.vectors,
          .products = 3.3 * config.vectors * products,
          .copied = 16.0 * config.vectors * config.inputs(),
          .accesses = config.vectors * (reads + config.positions() / 2.0) + config.inputs() +
                      config.positions(),
          .instructions =
              config.vectors *
              (3 * products + reads + config.inputs() / 3.0 +
               config.positions() / 4.0 * (2 + instructions_per_element(conv.problem.layer()))),
          .steps = 3,
          .trips = 1};
}

}  // namespace

std::vector<Candidate> depthwise_band_candidates(const Layer& layer, const Gpu& gpu) {
  std::vector<Candidate> candidates;
  const std::optional<SlidingWindow> conv = SlidingWindow::of(layer);
  if (!conv || gpu.architecture < 90 || layer.shape.size() != 3 ||
      !conv->problem.has_constant_weights() || size_of(conv->problem.element_type()) != 2 ||
      !conv->has_vectors(8) || conv->across.stride != 1 || conv->across.taps < kFewestTaps ||
      conv->across.span(1) > kLongestSpan)
    return candidates;
  for (const auto& [vectors, segment] : {std::pair{2, 16}, {4, 16}, {2, 32}, {4, 32}, {4, 64}}) {
    const Config config = {vectors, segment, (conv->across.span(1) + 30) / 16};
    if (!conv->problem.columns.is_multiple_of(int64_t{8} * vectors) ||
        config.shared_bytes() > gpu.shared_bytes_per_block())
      continue;
    candidates.push_back(
        estimated(fmt::format("depthwise-band {}x{}", config.positions(), 8 * vectors),
                  work_of(*conv, config), layer, [=] { return realize(*conv, config); }));
  }
  return candidates;
}

}  // namespace swage::cuda
