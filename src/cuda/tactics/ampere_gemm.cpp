// The tactic of kernels/ampere_gemm.cuh.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cuda/jit/expr_emitter.h"
#include "cuda/tactics/gemm_source.h"
#include "cuda/tactics/tactics.h"
#include "ops/conv.h"

namespace swage::cuda {
namespace {

struct Config {
  int rows, columns, warps_down, warps_across, slices;
  int stages = 2;

  int threads() const { return warps_down * warps_across * slices * 32; }
  int stage_bytes() const { return (rows + columns) * 128 * slices; }
  int shared_bytes() const {
    return std::max(stages * stage_bytes(), slices * rows * (columns + 8) * 4);
  }
};

// K as 16-byte vectors: those of a matmul's depth, or for each tap those of the channels.
class VectorGemm {
 public:
  explicit VectorGemm(const GemmProblem& of)
      : problem(of),
        layer_(of.layer()),
        conv_(layer_.anchor.as<op::Conv>()),
        lanes_(16 / static_cast<int64_t>(size_of(of.element_type()))),
        run_(conv_ ? layer_.operands[1].shape[1] : of.depth) {}

  Dim vectors() const { return product(taps()) * ceil_div(run_, lanes_); }

  bool is_aligned() const {
    const int rank = layer_.operands[0].rank();
    return (problem.batches == 1 || !conv_ || run_.is_multiple_of(lanes_)) &&
           has_vectors(layer_.operands[0], conv_ ? 1 : rank - 1) &&
           has_vectors(layer_.operands[1], conv_ ? 1 : rank - 2);
  }

  void add_finder(GemmSource& source, bool left) const {
    CodeWriter out(source.parameters());
    const Dim batch = out.variable("batch", problem.batches);
    const Dim line = out.variable("line", left ? problem.rows : problem.columns);
    const Dim vector = out.variable("vector", vectors());
    const Dim k = mod(vector, ceil_div(run_, lanes_)) * lanes_;
    const View& view = layer_.operands[left ? 0 : 1];
    std::vector<Dim> at =
        left ? problem.coordinates(batch, line, 0) : problem.coordinates(batch, 0, line);
    std::vector<std::string> inside = {"true"};
    if (conv_) {
      at[0] = at[left ? 0 : 1];
      at[1] = left ? batch * run_ + k : k;
      Dim tap = floor_div(vector, ceil_div(run_, lanes_));
      for (int axis = conv_->window.rank() - 1; axis >= 0; tap = floor_div(tap, taps()[axis--])) {
        const op::Window& window = conv_->window;
        Dim& position = at[axis + 2];
        position = left ? position * window.strides[axis] - window.before[axis] +
                              mod(tap, taps()[axis]) * window.dilations[axis]
                        : mod(tap, taps()[axis]);
        if (is_never_negative(position) && is_never_negative(view.shape[axis + 2] - 1 - position))
          continue;
        inside.push_back(
            fmt::format("u32({}) < {}", out.index(position), out.index(view.shape[axis + 2])));
      }
    } else {
      at[at.size() - (left ? 1 : 2)] = k;
    }
    const std::string valid = out.let("bool", fmt::format("{}", fmt::join(inside, " && ")));
    out.line(fmt::format("return {{b{0} + ({1} ? {2} : 0), {1} ? int({3}) : 0}};", view.buffer,
                         valid, out.index(view.broadcast_address(at)),
                         out.index(min(run_ - k, lanes_) * (16 / lanes_))));
    source.add_function(
        fmt::format("ampere::Source find_{}(int batch, int line, int vector)", left ? 'a' : 'b'),
        out);
  }

  GemmProblem problem;

 private:
  std::span<const Dim> taps() const {
    return conv_ ? std::span(layer_.operands[1].shape).subspan(2) : std::span<const Dim>();
  }

  bool has_vectors(const View& view, int along) const {
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (view.shape[axis] == 1) continue;
      if (axis == along ? view.strides[axis] != 1 : !view.strides[axis].is_multiple_of(lanes_))
        return false;
    }
    return view.offset.is_multiple_of(lanes_);
  }

  const Layer& layer_;
  const op::Conv* conv_;
  int64_t lanes_;
  Dim run_;
};

Dim count_blocks(const GemmProblem& problem, const Config& config) {
  return problem.batches * ceil_div(problem.rows, config.rows) *
         ceil_div(problem.columns, config.columns);
}

// Adds the product of 16 rows and 8 columns, over 32 bytes of K.
std::string mma_function(const GemmProblem& problem) {
  const DType dtype = problem.element_type();
  return fmt::format(
      R"(static INLINE void multiply(Sum (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) {{
  asm("mma.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{3}.{1} "
      "{{%0, %1, %2, %3}}, {{%4, %5, %6, %7}}, {{%8, %9}}, {{%0, %1, %2, %3}};"
      : "+{4}"(sums[0]), "+{4}"(sums[1]), "+{4}"(sums[2]), "+{4}"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}}
)",
      32 / size_of(dtype), is_integer(dtype) ? "s32" : "f32", operand_name(dtype),
      operand_name(problem.weight_type()), is_integer(dtype) ? 'r' : 'f');
}

Realization realize(const VectorGemm& gemm, const Config& config, const Gpu& gpu) {
  GemmSource source(gemm.problem, gemm.problem.tile_lanes());
  source.add_constant("kRows", config.rows);
  source.add_constant("kColumns", config.columns);
  source.add_constant("kWarpsDown", config.warps_down);
  source.add_constant("kWarpsAcross", config.warps_across);
  source.add_constant("kSlices", config.slices);
  source.add_constant("kStages", config.stages);
  source.add_size("vectors", gemm.vectors());
  source.add_text(mma_function(gemm.problem));
  gemm.add_finder(source, true);
  gemm.add_finder(source, false);
  const LaunchRecord launch = {.function = "swage_ampere_gemm",
                               .blocks = count_blocks(gemm.problem, config),
                               .threads = config.threads(),
                               .shared_bytes = config.shared_bytes(),
                               .dependent = gpu.has_dependent_launch()};
  return source.realize("ampere_gemm.cuh", "ampere::gemm", launch);
}

double estimate_us(const VectorGemm& gemm, const Config& config, const Gpu& gpu) {
  constexpr double kFlopsPerUs = 3.2e6;
  constexpr double kCopyBytesPerUs = 70e3;
  constexpr double kCopyLatencyUs = 0.5;
  constexpr double kResultsPerUs = 14e3;
  const double mine = std::ceil(static_cast<double>(count_blocks(gemm.problem, config).opt()) /
                                Gpu::kMultiprocessors);
  const double steps = std::ceil(static_cast<double>(gemm.vectors().opt()) / (8 * config.slices));
  const double step_us =
      std::max(config.stage_bytes() / kCopyBytesPerUs,
               128.0 * config.slices * config.rows * config.columns / kFlopsPerUs);
  const double finish_us = config.slices * config.rows * config.columns / kResultsPerUs;
  const double chain_us = kCopyLatencyUs + finish_us +
                          steps * (0.05 + std::max(step_us, kCopyLatencyUs / (config.stages - 1)));
  const int resident =
      std::min(gpu.shared_bytes_per_block() / config.shared_bytes(), 512 / config.threads());
  return Gpu::kLaunchUs +
         std::max({mine * (steps * step_us + finish_us), std::ceil(mine / resident) * chain_us,
                   memory_floor_us(gemm.problem.layer())});
}

}  // namespace

std::vector<Candidate> ampere_gemm_candidates(const Layer& layer, const Gpu& gpu) {
  std::vector<Candidate> candidates;
  const std::optional<GemmProblem> problem = GemmProblem::of(layer, true);
  if (!gpu.has_mma() || !problem || !problem->suits_tensor_cores()) return candidates;
  const DType dtype = problem->element_type();
  if (is_8_bit(dtype) && is_float(dtype) && !gpu.has_fp8()) return candidates;
  const VectorGemm gemm(*problem);
  if (gemm.vectors().min() < 1 || !gemm.is_aligned()) return candidates;
  for (Config config : {Config{128, 128, 2, 4, 1},
                        {128, 64, 2, 2, 1},
                        {64, 128, 2, 2, 1},
                        {128, 32, 4, 1, 1},
                        {128, 16, 4, 1, 1},
                        {64, 64, 2, 2, 1},
                        {64, 32, 4, 1, 1},
                        {64, 64, 2, 2, 2},
                        {64, 32, 2, 1, 4},
                        {32, 32, 2, 1, 2},
                        {32, 32, 2, 1, 4},
                        {16, 32, 1, 1, 8}}) {
    if (config.columns > 16 && config.columns >= 2 * problem->columns.max()) continue;
    const int64_t steps = ceil_div(gemm.vectors(), int64_t{8} * config.slices).max();
    for (const int stages : {2, 3, 5}) {
      config.stages = stages;
      if (config.shared_bytes() > gpu.shared_bytes_per_block()) break;
      candidates.push_back({.name = fmt::format("mma {}x{} slices={} stages={}", config.rows,
                                                config.columns, config.slices, stages),
                            .estimate_us = estimate_us(gemm, config, gpu),
                            .realize = [=] { return realize(gemm, config, gpu); }});
      if (stages > steps) break;
    }
  }
  return candidates;
}

}  // namespace swage::cuda
