// The launches of the standalone primitives. Each has a function in the header of its name.

#include "ops/standalone.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/fields.h"
#include "cuda/jit/code_writer.h"
#include "cuda/jit/expr_emitter.h"
#include "cuda/tactics/tactics.h"
#include "ops/compact.h"
#include "ops/decode_boxes.h"
#include "ops/histogram.h"
#include "ops/rank_boxes.h"
#include "ops/scan.h"
#include "ops/scatter.h"
#include "ops/sort.h"
#include "ops/suppress.h"
#include "ops/suppress_ranked.h"

namespace swage::cuda {
namespace {

constexpr int kWarp = 32;
constexpr int kLargestBlock = 1024;

// `function<threads, options>(result, operands..., sizes..., tail)`
struct Invocation {
  std::string_view function;
  Dim blocks;
  int threads = kLargestBlock;
  std::string options = {};
  std::vector<Dim> sizes = {};
  std::string tail = {};
};

int threads_for(const Dim& length, int per_thread) {
  const int64_t wanted = std::clamp<int64_t>(length.opt() / per_thread, kWarp, kLargestBlock);
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(wanted)));
}

// Each block reads a whole operand, so more than the GPU holds at once would only add work.
Dim blocks_sharing(const Dim& elements) {
  return min(ceil_div(elements, kLargestBlock), Gpu::kMultiprocessors);
}

std::string scratch_of(const Layer& layer) {
  return layer.scratch_buffer ? fmt::format("b{}", *layer.scratch_buffer) : "nullptr";
}

Invocation invoke_scan(const op::Scan& scan, const Layer& layer) {
  constexpr int kRowsPerBlock = 128;
  const Dim& rows = layer.shape[0];
  const Dim& length = layer.shape[1];
  const std::string is_product = to_text(scan.kind == Reduction::product);
  if (length.opt() > kWarp || length.max() > kLargestBlock)
    return {"scan_long_rows", rows, threads_for(length, 4), is_product, {length}};
  return {"scan_short_rows", ceil_div(rows, kRowsPerBlock), kRowsPerBlock, is_product, layer.shape};
}

Invocation invoke_sort(const op::Sort& sort, const Layer& layer) {
  const Dim& length = layer.operands[0].shape[1];
  const int64_t capacity = std::clamp<int64_t>(length.max(), 1, op::kLongestSharedSort);
  return {.function = "sort_rows",
          .blocks = layer.shape[0],
          .threads = threads_for(length, 2),
          .options = fmt::format("{}, {}", capacity, sort.descending),
          .sizes = {length, layer.shape[1]},
          .tail = scratch_of(layer)};
}

Invocation invoke_compact(const Layer& layer) {
  return {.function = "compact",
          .blocks = blocks_sharing(layer.shape[0]),
          .sizes = layer.operands[0].shape};
}

Invocation invoke_histogram(const Layer& layer) {
  return {.function = "histogram",
          .blocks = layer.shape[0],
          .threads = op::Histogram::kStretch,
          .options = to_text(op::Histogram::kBinBits),
          .sizes = layer.operands[0].shape};
}

Invocation invoke_scatter(const op::Scatter& scatter, const Layer& layer) {
  const std::string combined =
      scatter.reduction ? fmt::format("fn::{}(a, b)", to_text(combiner(*scatter.reduction))) : "b";
  return {.function = "scatter",
          .blocks = blocks_sharing(product(layer.shape)),
          .sizes = {layer.shape[0], layer.shape[1], layer.operands[1].shape[0]},
          .tail = fmt::format("[](auto a, auto b) {{ return {}; }}", combined)};
}

Invocation invoke_suppress(const Layer& layer) {
  const Shape& scores = layer.operands[1].shape;
  return {.function = "suppress",
          .blocks = scores[0] * scores[1],
          .threads = threads_for(scores[2], 16),
          .sizes = {scores[1], scores[2], layer.shape[2]},
          .tail = scratch_of(layer)};
}

Invocation invoke_decode_boxes(const op::DecodeBoxes& decode, const Layer& layer) {
  constexpr int kThreads = 256;
  constexpr int kTeam = 8;
  const Shape& head = layer.operands[0].shape;
  const Dim& count = head[decode.box_axis()];
  return {.function = "decode_boxes",
          .blocks = head[0] * ceil_div(count, kThreads / kTeam),
          .threads = kThreads,
          .options = fmt::format("{}, {}, {}", kTeam, decode.boxes_last, decode.has_objectness),
          .sizes = {count, head[decode.field_axis()]}};
}

Invocation invoke_rank_boxes(const op::RankBoxes& rank, const Layer& layer) {
  constexpr int64_t kMostBlocks = 64;
  const Shape& all = layer.operands[0].shape;
  // Each block reads all of an image's scores, so they should run at once.
  const int64_t blocks = std::clamp<int64_t>(
      Gpu::kMultiprocessors / std::max<int64_t>(all[0].opt(), 1), 1, kMostBlocks);
  return {.function = "rank_boxes",
          .blocks = all[0] * blocks,
          .options = to_text(blocks),
          .sizes = {all[2], rank.count},
          .tail = literal({.real = rank.threshold})};
}

Invocation invoke_suppress_ranked(const op::SuppressRanked& suppress, const Layer& layer) {
  return {.function = "suppress_ranked",
          .blocks = layer.shape[0],
          .options = fmt::format("{}, {}", suppress.slots, suppress.is_agnostic),
          .sizes = {layer.operands[0].shape[2]},
          .tail = literal({.real = suppress.threshold})};
}

Invocation invocation_of(const Layer& layer) {
  if (const auto* decode = layer.anchor.as<op::DecodeBoxes>())
    return invoke_decode_boxes(*decode, layer);
  if (const auto* rank = layer.anchor.as<op::RankBoxes>()) return invoke_rank_boxes(*rank, layer);
  if (const auto* suppress = layer.anchor.as<op::SuppressRanked>())
    return invoke_suppress_ranked(*suppress, layer);
  if (const auto* scan = layer.anchor.as<op::Scan>()) return invoke_scan(*scan, layer);
  if (const auto* sort = layer.anchor.as<op::Sort>()) return invoke_sort(*sort, layer);
  if (const auto* scatter = layer.anchor.as<op::Scatter>()) return invoke_scatter(*scatter, layer);
  if (layer.anchor.is<op::Histogram>()) return invoke_histogram(layer);
  return layer.anchor.is<op::Compact>() ? invoke_compact(layer) : invoke_suppress(layer);
}

Realization realize(const Layer& layer, const Gpu& gpu) {
  const Invocation call = invocation_of(layer);
  const Parameters parameters(layer);
  CodeWriter out(parameters);
  std::string arguments = fmt::format("b{}", layer.store_buffer);
  for (const View& view : layer.operands)
    arguments += fmt::format(", b{} + {}", view.buffer, out.index(view.offset));
  for (const Dim& size : call.sizes) arguments += ", " + out.index(size);
  if (!call.tail.empty()) arguments += ", " + call.tail;
  out.line("wait_for_previous_kernel();");
  out.line(fmt::format("{}<{}{}{}>({});", call.function, call.threads,
                       call.options.empty() ? "" : ", ", call.options, arguments));

  const LaunchRecord launch = {.function = fmt::format("swage_{}", layer.anchor.name()),
                               .blocks = call.blocks,
                               .threads = call.threads,
                               .dependent = gpu.has_dependent_launch(),
                               .sizes = parameters.sizes()};
  return {fmt::format("#include \"functions.cuh\"\n#include \"{}.cuh\"\n\n"
                      "extern \"C\" __global__ __launch_bounds__({}) void {}({}) {{\n{}}}\n",
                      layer.anchor.name(), call.threads, launch.function,
                      parameters.declarations(", "), out.text()),
          to_text(launch)};
}

}  // namespace

Candidate standalone_candidate(const Layer& layer, const Gpu& gpu) {
  return {.name = std::string(layer.anchor.name()),
          .estimate_us = Gpu::kLaunchUs + memory_floor_us(layer),
          .plain = true,
          .realize = [&layer, gpu] { return realize(layer, gpu); }};
}

}  // namespace swage::cuda
