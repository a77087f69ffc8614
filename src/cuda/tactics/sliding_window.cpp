#include "cuda/tactics/sliding_window.h"

#include <fmt/core.h>

#include "ops/conv.h"
#include "ops/pool.h"

namespace swage::cuda {
namespace {

bool lies_in_vectors(const View& view, int along, int lanes) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (axis == along ? view.strides[axis] != 1 : !view.strides[axis].is_multiple_of(lanes))
      return false;
  }
  return view.offset.is_multiple_of(lanes) && view.shape[along].is_multiple_of(lanes);
}

void add_addresses(GemmSource& source, const SlidingWindow& conv, int lanes) {
  const Layer& layer = conv.problem.layer();
  const View& x = layer.operands[0];
  const Dim vectors = floor_div(conv.problem.columns, lanes);

  CodeWriter input(source.parameters());
  const Dim image = input.variable("image", x.shape[0]);
  input.line(fmt::format(
      "return b{} + {};", x.buffer,
      input.index(x.offset + image * x.strides[0] + input.variable("vector", vectors) * lanes)));
  source.add_function("const Element* input_address(int image, int vector)", input);

  if (conv.is_maximum) return;
  const View& w = layer.operands[1];
  CodeWriter tap(source.parameters());
  Dim offset = w.offset + tap.variable("down", conv.down.taps) * conv.down.tap_stride;
  offset += tap.variable("across", conv.across.taps) * conv.across.tap_stride;
  offset += tap.variable("vector", vectors) * lanes;
  tap.line(fmt::format("return load_pack<kLanes>(b{} + {});", w.buffer, tap.index(offset)));
  source.add_function("Pack<Weight, kLanes> load_tap(int down, int across, int vector)", tap);
}

}  // namespace

std::optional<SlidingWindow> SlidingWindow::of(const Layer& layer) {
  const auto* conv = layer.anchor.as<op::Conv>();
  const auto* pool = layer.anchor.as<op::Pool>();
  const std::optional<GemmProblem> problem =
      pool ? GemmProblem::of_pool(layer) : GemmProblem::of_depthwise(layer);
  if (!problem || (pool && pool->kind != Reduction::max)) return std::nullopt;
  const op::Window& window = pool ? pool->window : conv->window;
  const View& x = layer.operands.front();
  const View& w = layer.operands.back();
  const DType dtype = problem->element_type();
  const bool has_kernel =
      is_float(dtype) ? dtype != DType::f64
                      : is_8_bit(dtype) && (pool || op::has_dot_product_filter(*conv, w.shape));
  if (window.rank() > 2 || (conv && !is_static(w.shape)) || !has_kernel ||
      index_type(layer.buffers[x.buffer].size) != "i32") {
    return std::nullopt;
  }
  const auto axis = [&](int i) {
    return Axis{static_cast<int>(pool ? pool->taps[i] : w.shape[i + 2].constant()),
                static_cast<int>(window.strides[i]),
                static_cast<int>(window.dilations[i]),
                x.shape[i + 2],
                layer.shape[i + 2],
                window.before[i],
                x.strides[i + 2],
                w.strides[i + 2]};
  };
  return SlidingWindow{*problem, window.rank() == 2 ? axis(0) : Axis{}, axis(window.rank() - 1),
                       pool != nullptr};
}

bool SlidingWindow::has_vectors(int lanes) const {
  const Layer& layer = problem.layer();
  return lies_in_vectors(layer.operands[0], 1, lanes) &&
         (is_maximum || lies_in_vectors(layer.operands[1], 0, lanes));
}

GemmSource SlidingWindow::source(const Tile& tile, const Joining& joining) const {
  GemmSource source(problem, tile.lanes, joining);
  source.add_constant("kMaximum", is_maximum);
  for (const auto& [name, axis, extent] :
       {std::tuple{"Height", down, tile.height}, {"Width", across, tile.width}}) {
    source.add_constant(fmt::format("kTaps{}", name), axis.taps);
    source.add_constant(fmt::format("kStride{}", name), axis.stride);
    source.add_constant(fmt::format("kDilation{}", name), axis.dilation);
    source.add_constant(fmt::format("kTile{}", name), extent);
  }
  source.add_size("images", problem.layer().shape[0]);
  source.add_size("height", down.input);
  source.add_size("width", across.input);
  source.add_size("out_height", down.output);
  source.add_size("out_width", across.output);
  source.add_size("padding_top", down.padding);
  source.add_size("padding_left", across.padding);
  source.add_size("row_stride", down.input_stride);
  source.add_size("pixel_stride", across.input_stride);
  add_addresses(source, *this, tile.lanes);
  return source;
}

}  // namespace swage::cuda
