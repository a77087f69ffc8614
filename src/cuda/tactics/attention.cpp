// The tactics of kernels/attention.cuh.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fields.h"
#include "cuda/jit/expr_emitter.h"
#include "cuda/tactics/gemm_source.h"
#include "cuda/tactics/tactics.h"

namespace swage::cuda {
namespace {

struct Config {
  int warps, keys, stages;
};

class AttentionSource {
 public:
  AttentionSource(const Layer& layer, const Attention& attention, int lanes)
      : problem_(GemmProblem::of_attention(layer)), source_(problem_, lanes), scores_(layer) {
    scores_.body = attention.scores;
    const int rank = static_cast<int>(layer.shape.size());
    source_.add_constant("kHeadSize", static_cast<int>(layer.operands[0].shape.back().constant()));
    source_.add_constant("kValueSize", static_cast<int>(problem_.columns.constant()));
    source_.add_constant("kZeroUndefinedRows", attention.zero_undefined_rows);
    add_row("query", layer.operands[0], rank - 2);
    add_row("key", layer.operands[1], rank - 1);
    add_row("value", layer.operands[2], rank - 2);
    source_.add_constant("kCopyLanes", static_cast<int>(copy_lanes_));
    add_score();
    add_score_pair();
  }

  GemmSource& source() { return source_; }

 private:
  void add_row(std::string_view name, const View& view, int row_axis) {
    CodeWriter out(source_.parameters());
    std::vector<Dim> at = problem_.coordinates(out.variable("batch", problem_.batches), 0, 0);
    at[row_axis] = out.variable("row", view.shape[row_axis]);
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (view.shape[axis] == 1) at[axis] = 0;
    }
    const Dim address = view.address(at);
    const Dim& size = view.shape[2 * view.rank() - 3 - row_axis];
    copy_lanes_ = std::gcd(copy_lanes_, std::gcd(address.known_divisor(), size.constant()));
    out.line(fmt::format("return b{} + {};", view.buffer, out.index(address)));
    source_.add_function(fmt::format("const Element* {}_row(int batch, int row)", name), out);
  }

  std::vector<Dim> score_coordinates(const Dim& batch, const Dim& query, const Dim& key) const {
    std::vector<Dim> at = problem_.coordinates(batch, query, 0);
    at.push_back(key);
    return at;
  }

  Names emit_scores(CodeWriter& out, const Lanes& lanes, Names products) const {
    ExprEmitter emitter(scores_, out);
    emitter.define(anchor_of(scores_.body), std::move(products));
    return emitter.value(static_cast<int>(scores_.body.size()) - 1, lanes);
  }

  void add_score() {
    CodeWriter out(source_.parameters());
    const Dim batch = out.variable("batch", problem_.batches);
    const Dim query = out.variable("query", problem_.rows);
    const Dim key = out.variable("key", problem_.depth);
    out.line(fmt::format("return {};",
                         emit_scores(out, {score_coordinates(batch, query, key)}, {"product"})[0]));
    source_.add_function("f32 score(int batch, int query, int key, f32 product)", out);
  }

  void add_score_pair() {
    CodeWriter out(source_.parameters());
    const Dim batch = out.variable("batch", problem_.batches);
    const Dim key = out.variable("pair", floor_div(problem_.depth, 2)) * 2;
    Lanes lanes;
    Names products;
    for (const char* name : {"upper", "lower"}) {
      const Dim query = out.variable(name, problem_.rows);
      for (int i = 0; i < 2; ++i) {
        products.push_back(out.let("f32", fmt::format("scores[{}]", lanes.size())));
        lanes.push_back(score_coordinates(batch, query, key + i));
      }
    }
    const Names scores = emit_scores(out, lanes, products);
    for (size_t i = 0; i < scores.size(); ++i)
      out.line(fmt::format("scores[{}] = {};", i, scores[i]));
    source_.add_function(
        "void score_pair(int batch, int upper, int lower, int pair, f32 (&scores)[4])", out);
  }

  GemmProblem problem_;
  GemmSource source_;
  Layer scores_;
  int64_t copy_lanes_ = 8;
};

int shared_bytes(const Layer& layer, const Config& config) {
  const auto pitch = [](const Dim& size) {
    return static_cast<int>(round_up(size, 16).constant()) * 2 + 16;
  };
  const int key_pitch = pitch(layer.operands[0].shape.back());
  return config.warps * 16 * key_pitch +
         config.stages * config.keys * (key_pitch + pitch(layer.shape.back()));
}

Dim count_blocks(const GemmProblem& problem, const Config& config) {
  return problem.batches * ceil_div(problem.rows, int64_t{16} * config.warps);
}

Realization realize_flash(const Layer& layer, const Attention& attention, const Config& config,
                          const Gpu& gpu) {
  AttentionSource text(layer, attention, 4);
  text.source().add_constant("kWarps", config.warps);
  text.source().add_constant("kKeys", config.keys);
  text.source().add_constant("kStages", config.stages);
  const LaunchRecord launch = {.function = "swage_attention",
                               .blocks = count_blocks(GemmProblem::of_attention(layer), config),
                               .threads = config.warps * 32,
                               .shared_bytes = shared_bytes(layer, config),
                               .dependent = gpu.has_dependent_launch(),
                               .sizes = text.source().parameters().sizes()};
  return {text.source().finish("attention.cuh", "attention::flash", launch), to_text(launch)};
}

Realization realize_plain(const Layer& layer, const Attention& attention, const Gpu& gpu) {
  AttentionSource text(layer, attention, 1);
  const LaunchRecord launch = {.function = "swage_plain_attention",
                               .blocks = ceil_div(product(layer.shape), 256),
                               .dependent = gpu.has_dependent_launch(),
                               .sizes = text.source().parameters().sizes()};
  return {text.source().finish("attention.cuh", "attention::plain", launch), to_text(launch)};
}

double estimate_us(const Layer& layer, const Config& config) {
  constexpr double kWarpFlopsPerUs = 0.5e6;
  constexpr double kCopyBytesPerUs = 60e3;
  const GemmProblem problem = GemmProblem::of_attention(layer);
  const auto width = static_cast<double>((layer.operands[0].shape.back() + problem.columns).opt());
  const auto keys = static_cast<double>(round_up(problem.depth, config.keys).opt());
  const double mine =
      std::ceil(static_cast<double>(count_blocks(problem, config).opt()) / Gpu::kMultiprocessors);
  const double products_us =
      std::ceil(mine * config.warps / 4) * 32 * keys * width / kWarpFlopsPerUs;
  return Gpu::kLaunchUs + 0.1 * keys / config.keys + products_us +
         mine * keys * width * 2 / kCopyBytesPerUs;
}

}  // namespace

std::vector<Candidate> attention_candidates(const Layer& layer, const Attention& attention,
                                            const Gpu& gpu) {
  std::vector<Candidate> candidates = {
      {.name = "attention plain",
       .estimate_us = std::numeric_limits<double>::max(),
       .plain = true,
       .realize = [&layer, &attention, gpu] { return realize_plain(layer, attention, gpu); }}};
  for (const Config config : {Config{1, 64, 3},
                              {2, 64, 3},
                              {2, 128, 2},
                              {4, 32, 3},
                              {4, 64, 2},
                              {4, 64, 3},
                              {4, 128, 2},
                              {7, 32, 3},
                              {8, 32, 3},
                              {8, 64, 2},
                              {2, 16, 2}}) {
    if (shared_bytes(layer, config) > gpu.shared_bytes_per_block()) continue;
    candidates.push_back({.name = fmt::format("attention {}x{} stages={}", config.warps * 16,
                                              config.keys, config.stages),
                          .estimate_us = estimate_us(layer, config),
                          .realize = [&layer, &attention, config, gpu] {
                            return realize_flash(layer, attention, config, gpu);
                          }});
  }
  return candidates;
}

}  // namespace swage::cuda
