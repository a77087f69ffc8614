#include "cuda/tactics/tma_operands.h"

#include <algorithm>

#include "cuda/jit/code_writer.h"
#include "ops/conv.h"
#include "ops/matmul.h"

namespace swage::cuda {
namespace {

constexpr int kLargestMapRank = 5;

struct Axis {
  Dim extent, stride;
};

// One step along K.
struct Depth {
  DType dtype;
  int bytes;

  int64_t element_bytes() const { return static_cast<int64_t>(size_of(dtype)); }
  int64_t elements() const { return bytes / element_bytes(); }
};

// The deepest step that does not pad the channels by more than a quarter.
Depth step_depth_for(const Dim& channels, DType dtype) {
  const int64_t bytes = channels.opt() * static_cast<int64_t>(size_of(dtype));
  for (const int step : {128, 64}) {
    if (4 * round_up(bytes, step).constant() <= 5 * round_up(bytes, 32).constant())
      return {dtype, step};
  }
  return {dtype, 32};
}

// `axes` come innermost first, and the first must be contiguous.
std::optional<TensorMapRecord> tensor_map(const View& view, const std::vector<Axis>& axes,
                                          Depth depth) {
  const int64_t lanes = 16 / depth.element_bytes();
  if (axes.size() > kLargestMapRank || !view.offset.is_multiple_of(lanes)) return std::nullopt;
  if (axes[0].extent != 1 && axes[0].stride != 1) return std::nullopt;
  TensorMapRecord map = {.buffer = view.buffer,
                         .offset = view.offset * depth.element_bytes(),
                         .dtype = depth.dtype,
                         .extents = {axes[0].extent},
                         .steps = std::vector<int>(axes.size(), 1),
                         .box = std::vector<int>(axes.size(), 1),
                         .swizzle = depth.bytes};
  map.box[0] = static_cast<int>(depth.elements());
  Dim dense = round_up(axes[0].extent, lanes);
  for (const Axis& axis : std::span(axes).subspan(1)) {
    const Dim stride = axis.extent == 1 ? dense : axis.stride;
    if (stride == 0 || stride.min() < 0 || !stride.is_multiple_of(lanes)) return std::nullopt;
    map.extents.push_back(axis.extent);
    map.strides.push_back(stride * depth.element_bytes());
    dense = stride * axis.extent;
  }
  return map;
}

// The axes of `view`, outermost first, as one, if their strides allow it.
std::optional<Axis> merge_axes(const View& view, const Axes& axes) {
  Axis merged = {1, 0};
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (view.shape[*axis] == 1) continue;
    if (merged.extent == 1) merged.stride = view.strides[*axis];
    if (view.strides[*axis] != merged.extent * merged.stride) return std::nullopt;
    merged.extent *= view.shape[*axis];
  }
  return merged;
}

Axes axes_from(int first, int last) {
  Axes axes;
  for (int axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

// A matrix for each point of `batch_axes`, of which those of extent 1 broadcast.
std::optional<TmaOperand> matrix_operand(const GemmProblem& problem, const View& view, Axis k,
                                         Axis lines, Axes batch_axes, Depth depth) {
  std::erase_if(batch_axes,
                [&](int axis) { return view.shape[axis] == 1 || view.strides[axis] == 0; });
  std::vector<Axis> axes = {std::move(k), std::move(lines)};
  for (const int axis : batch_axes) axes.push_back({view.shape[axis], view.strides[axis]});
  const auto map = tensor_map(view, axes, depth);
  if (!map) return std::nullopt;
  return TmaOperand{*map, [=](const Dim& batch, const Dim& line, const Dim& step) {
                      std::vector<Dim> at = {step * depth.elements(), line};
                      for (const int axis : batch_axes)
                        at.push_back(problem.coordinates(batch, 0, 0)[axis]);
                      return at;
                    }};
}

std::optional<TmaGemm> describe_matmul(const Layer& layer) {
  const View& a = layer.operands[0];
  const View& b = layer.operands[1];
  const int row = a.rank() - 2;
  const int column = a.rank() - 1;
  const std::optional<Axis> all_rows = merge_axes(a, axes_from(0, column));
  const std::optional<GemmProblem> problem = GemmProblem::of(layer, all_rows.has_value());
  if (!problem) return std::nullopt;
  const bool merged = all_rows && problem->batches == 1;
  const Axes batch_axes = merged ? Axes{} : axes_from(0, row);
  const Depth depth = step_depth_for(problem->depth, problem->element_type());
  const auto left =
      matrix_operand(*problem, a, {a.shape[column], a.strides[column]},
                     merged ? *all_rows : Axis{a.shape[row], a.strides[row]}, batch_axes, depth);
  const auto right = matrix_operand(*problem, b, {b.shape[row], b.strides[row]},
                                    {b.shape[column], b.strides[column]}, batch_axes, depth);
  if (!left || !right) return std::nullopt;
  return TmaGemm{*problem, *left, *right, depth.bytes, ceil_div(problem->depth, depth.elements())};
}

// With few channels, the pixels under one row of the filter lie side by side in memory. Taking
// them as the channels of overlapping pixels fills whole steps.
void fold_filter_rows(Convolution& conv, DType dtype) {
  const int last = conv.window.rank() - 1;
  const Dim channels = conv.x.shape[1];
  const Dim taps = conv.w.shape.back();
  const bool adjacent = conv.x.strides.back() == channels && conv.w.strides.back() == channels &&
                        conv.window.dilations[last] == 1;
  const bool unpadded = conv.window.before[last] == 0 && conv.window.after[last] == 0;
  const bool fills_steps = channels.is_multiple_of(128 / static_cast<int64_t>(size_of(dtype)));
  if (conv.groups > 1 || !adjacent || !unpadded || fills_steps) return;
  conv.x.shape[1] = conv.w.shape[1] = channels * taps;
  conv.x.shape.back() = conv.x.shape.back() - taps + 1;
  conv.w.shape.back() = 1;
}

bool is_pointwise(const Convolution& conv) {
  for (int axis = 0; axis < conv.window.rank(); ++axis) {
    if (conv.w.shape[axis + 2] != 1 || conv.window.strides[axis] != 1 ||
        conv.window.before[axis] != 0 || conv.window.after[axis] != 0) {
      return false;
    }
  }
  return true;
}

std::optional<TensorMapRecord> image_map(const View& x, Depth depth) {
  std::vector<Axis> axes = {{x.shape[1], x.strides[1]}};
  for (int axis = x.rank() - 1; axis >= 2; --axis) axes.push_back({x.shape[axis], x.strides[axis]});
  axes.push_back({x.shape[0], x.strides[0]});
  return tensor_map(x, axes, depth);
}

std::optional<TensorMapRecord> im2col_map(const Convolution& conv, Depth depth) {
  const int rank = conv.window.rank();
  std::optional<TensorMapRecord> map = image_map(conv.x, depth);
  if (!map) return std::nullopt;
  map->box = {map->box[0], 1};

  // Corners and tap offsets share 16 bits between the axes.
  const int64_t limit = int64_t{1} << (16 / rank - 1);
  for (int axis = rank - 1; axis >= 0; --axis) {
    const Dim reach = (conv.w.shape[axis + 2] - 1) * conv.window.dilations[axis];
    const Dim lower = -conv.window.before[axis];
    const Dim upper = conv.window.after[axis] - reach;
    const auto fits = [&](const Dim& corner) {
      return corner.is_constant() && corner.constant() >= -limit && corner.constant() < limit;
    };
    if (!fits(lower) || !fits(upper) || reach.max() >= 2 * limit || conv.window.strides[axis] > 8 ||
        conv.x.shape[axis + 2].min() < 1) {
      return std::nullopt;
    }
    map->lower.push_back(static_cast<int>(lower.constant()));
    map->upper.push_back(static_cast<int>(upper.constant()));
    map->steps[rank - axis] = static_cast<int>(conv.window.strides[axis]);
  }
  return map;
}

// Steps run over the taps, and within each tap over `blocks` blocks of channels.
std::optional<TmaOperand> input_operand(const GemmProblem& problem, const Convolution& conv,
                                        Depth depth, const Dim& blocks) {
  const int rank = conv.window.rank();
  const auto channel = [=](const Dim& group, const Dim& step) {
    return group * conv.w.shape[1] + mod(step, blocks) * depth.elements();
  };
  Axes pixel_axes = axes_from(1, rank + 2);
  pixel_axes[0] = 0;
  if (const auto pixels = merge_axes(conv.x, pixel_axes);
      pixels && is_pointwise(conv) && problem.slack == 0) {
    const auto map = tensor_map(conv.x, {{conv.x.shape[1], conv.x.strides[1]}, *pixels}, depth);
    if (!map) return std::nullopt;
    return TmaOperand{*map, [=](const Dim& group, const Dim& row, const Dim& step) {
                        return std::vector<Dim>{channel(group, step), row};
                      }};
  }
  const auto map = im2col_map(conv, depth);
  if (!map) return std::nullopt;
  return TmaOperand{
      *map, [=](const Dim& group, const Dim& row, const Dim& step) {
        const std::vector<Dim> pixel = problem.line_coordinates(row);
        std::vector<Dim> at = {channel(group, step)};
        for (int axis = rank - 1; axis >= 0; --axis) {
          at.push_back(pixel[axis + 2] * conv.window.strides[axis] - conv.window.before[axis]);
        }
        at.push_back(pixel[0]);
        Dim tap = floor_div(step, blocks);
        for (int axis = rank - 1; axis >= 0; --axis) {
          at.push_back(mod(tap, conv.w.shape[axis + 2]) * conv.window.dilations[axis]);
          tap = floor_div(tap, conv.w.shape[axis + 2]);
        }
        return at;
      }};
}

// The filter's rows count as single taps, and the lines run over the padded width.
bool open_halo(Convolution& conv, GemmProblem& problem) {
  constexpr int64_t kLongestReach = 16;
  const int64_t taps = conv.w.shape.back().constant();
  problem.slack = (taps - 1) * conv.window.dilations.back();
  conv.w.shape.back() = 1;
  return taps > 1 && conv.window.strides.back() == 1 && problem.slack <= kLongestReach &&
         3 * problem.slack <= problem.width().opt() && index_type(problem.lines()) == "i32";
}

std::optional<TmaGemm> describe_convolution(const Layer& layer, const op::Conv& op, bool halo) {
  std::optional<GemmProblem> problem = GemmProblem::of(layer, true);
  Convolution conv = {layer.operands[0], layer.operands[1], op.window, op.groups};
  if (!problem || conv.window.rank() > 3 || !is_static(conv.w.shape)) return std::nullopt;
  if (!halo) fold_filter_rows(conv, problem->element_type());
  const std::optional<Axis> taps = merge_axes(conv.w, axes_from(2, conv.w.rank()));
  const int64_t step_taps = halo ? conv.w.shape.back().constant() : 1;
  if (!taps || (halo && !open_halo(conv, *problem))) return std::nullopt;

  const Dim channels = conv.w.shape[1];
  Depth depth = step_depth_for(channels, problem->element_type());
  // A step that ran into the next group's channels would let its NaNs in.
  while (conv.groups > 1 && depth.bytes >= 32 && !channels.is_multiple_of(depth.elements()))
    depth.bytes /= 2;
  if (depth.bytes < 32) return std::nullopt;

  const Dim blocks = ceil_div(channels, depth.elements());
  const auto input = input_operand(*problem, conv, depth, blocks);
  auto weights = tensor_map(
      conv.w, {{channels, conv.w.strides[1]}, {conv.w.shape[0], conv.w.strides[0]}, *taps}, depth);
  if (!input || !weights) return std::nullopt;
  weights->box[2] = static_cast<int>(step_taps);
  const Dim group_columns = problem->columns;
  const TmaOperand filter = {*weights, [=](const Dim& group, const Dim& column, const Dim& step) {
                               return std::vector<Dim>{mod(step, blocks) * depth.elements(),
                                                       group * group_columns + column,
                                                       floor_div(step, blocks) * step_taps};
                             }};
  return TmaGemm{.problem = *problem,
                 .a = *input,
                 .b = filter,
                 .step_bytes = depth.bytes,
                 .steps = floor_div(taps->extent, step_taps) * blocks,
                 .taps = static_cast<int>(step_taps),
                 .convolution = conv};
}

// Row 8 j + 2 q + e of a chunk in shared memory is to be column lanes q + 2 j + e of that chunk.
std::optional<TmaGemm> interleave_columns(TmaGemm gemm, int most_lanes) {
  const Layer& layer = gemm.problem.layer();
  const Dim& columns = gemm.problem.columns;
  const bool stores_bytes = size_of(layer.buffers[layer.store_buffer].dtype) == 1;
  const int lanes = stores_bytes && columns.is_multiple_of(64) ? most_lanes : 8;
  gemm.interleaved_lanes = lanes;
  TensorMapRecord& map = gemm.b.map;
  const bool has_taps = layer.anchor.is<op::Conv>();
  if (!columns.is_multiple_of(lanes) || (gemm.has_ragged_chunk() && gemm.problem.batches != 1) ||
      gemm.problem.has_unaligned_rows() || (!has_taps && map.extents.size() > 2))
    return std::nullopt;

  Dim depth = map.extents[0];
  if (has_taps && map.extents[2] != 1) {
    // A step that ran past a tap's channels would multiply zeros by what may be no number.
    if (is_float(map.dtype) && !depth.is_multiple_of(map.box[0])) return std::nullopt;
    if (!map.strides[1].is_constant()) return std::nullopt;
    gemm.tap_pitch = map.strides[1].constant() / static_cast<int64_t>(size_of(map.dtype));
    depth += (map.extents[2] - 1) * gemm.tap_pitch;
  }
  const Dim pitch = map.strides[0];
  const int64_t chunk = gemm.chunk_columns();
  const Dim rows = map.extents[1];
  const bool is_ragged = gemm.has_ragged_chunk();
  map.extents = {depth, 2, is_ragged ? floor_div(rows, lanes) : 4, lanes / 2};
  map.strides = {pitch, pitch * lanes, pitch * 2};
  map.box = {map.box[0], 2, 4, lanes / 2};
  if (!is_ragged) {
    map.extents.push_back(floor_div(rows, chunk));
    map.strides.push_back(pitch * chunk);
    map.box.push_back(1);
  }
  map.steps.assign(map.box.size(), 1);
  gemm.b.coordinates = [=, plain = gemm.b.coordinates, tap_pitch = gemm.tap_pitch](
                           const Dim& batch, const Dim& line, const Dim& step) {
    const std::vector<Dim> at = plain(batch, line, step);
    const Dim k = at[0] + (has_taps ? at[2] * tap_pitch : 0);
    return is_ragged ? std::vector<Dim>{k, 0, floor_div(at[1], lanes), 0}
                     : std::vector<Dim>{k, 0, 0, 0, floor_div(at[1], chunk)};
  };
  return gemm;
}

}  // namespace

std::string TmaGemm::suffix() const {
  return std::string(taps > 1 ? "-halo" : "") + (is_interleaved() ? "-interleaved" : "");
}

bool TmaGemm::fits_tile(int columns) const {
  return fits_copy(columns) && (!joining.moments || columns % joining.moments->chunk == 0);
}

int TmaGemm::stage_bytes(int rows, int columns) const {
  const auto aligned = [&](int64_t lines) { return round_up(lines * step_bytes, 1024).constant(); };
  return static_cast<int>(aligned(rows + problem.slack) + aligned(int64_t{taps} * columns));
}

std::vector<TensorMapRecord> TmaGemm::maps(int rows, int columns) const {
  std::vector<TensorMapRecord> both = {a.map, b.map};
  both[0].box[1] = rows + static_cast<int>(problem.slack);
  if (!is_interleaved()) {
    both[1].box[1] = columns;
  } else if (!has_ragged_chunk()) {
    both[1].box.back() = columns / chunk_columns();
  }
  return both;
}

std::vector<std::shared_ptr<const TmaGemm>> describe_for_tma(const Layer& layer,
                                                             const Joining& joining,
                                                             int most_lanes) {
  std::vector<std::shared_ptr<const TmaGemm>> forms;
  const std::optional<GemmProblem> problem = GemmProblem::of(layer, true);
  if (!problem || !problem->suits_tensor_cores()) return forms;
  const auto add = [&](std::optional<TmaGemm> gemm) {
    if (!gemm || gemm->steps.min() < 1) return;
    gemm->joining = joining;
    if (std::optional<TmaGemm> interleaved = interleave_columns(*gemm, most_lanes)) {
      forms.push_back(std::make_shared<const TmaGemm>(std::move(*interleaved)));
      gemm->has_interleaved_twin = true;
    }
    forms.push_back(std::make_shared<const TmaGemm>(std::move(*gemm)));
  };
  if (const auto* conv = layer.anchor.as<op::Conv>()) {
    add(describe_convolution(layer, *conv, false));
    add(describe_convolution(layer, *conv, true));
  } else {
    add(describe_matmul(layer));
  }
  return forms;
}

std::optional<TmaOperand> batched_matrix(const GemmProblem& problem, const View& view,
                                         int inner_axis) {
  const int outer_axis = 2 * view.rank() - 3 - inner_axis;
  return matrix_operand(problem, view, {view.shape[inner_axis], view.strides[inner_axis]},
                        {view.shape[outer_axis], view.strides[outer_axis]},
                        axes_from(0, view.rank() - 2), {problem.element_type(), 128});
}

std::optional<TensorMapRecord> pixel_boxes(const TmaGemm& gemm) {
  if (!gemm.convolution) return std::nullopt;
  return image_map(gemm.convolution->x, {gemm.problem.element_type(), gemm.step_bytes});
}

}  // namespace swage::cuda
