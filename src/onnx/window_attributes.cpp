#include "onnx/window_attributes.h"

#include <fmt/core.h>

namespace swage::onnx {

int spatial_rank(Value x) {
  if (x.rank() > 2) return x.rank() - 2;
  throw_invalid(fmt::format("its input is {}, but must be [N, C, ...] with a spatial axis",
                            to_string(x.type())));
}

const Ints& checked_list(const NodeView& node, std::string_view name, int length, int64_t least) {
  const Ints& values = node.integers(name);
  if (std::ssize(values) != length) {
    throw_invalid(fmt::format("its attribute '{}' has {} values, but its input needs {}", name,
                              values.size(), length));
  }
  for (const int64_t value : values) {
    if (value >= least && value <= kLargestExtent) continue;
    throw_invalid(fmt::format("its attribute '{}' holds {}, but takes {} to {}", name, value, least,
                              kLargestExtent));
  }
  return values;
}

Ints optional_list(const NodeView& node, std::string_view name, int length, int64_t least) {
  return node.has(name) ? checked_list(node, name, length, least) : Ints(length, least);
}

Dim reach(const op::Window& window, int axis, const Dim& taps) {
  return (taps - 1) * window.dilations[axis] + 1;
}

Dim padding_for(const op::Window& window, int axis, const Dim& input, const Dim& taps,
                const Dim& outputs) {
  return (outputs - 1) * window.strides[axis] + reach(window, axis, taps) - input;
}

op::Window read_window(const NodeView& node, std::span<const Dim> extents,
                       std::span<const Dim> taps) {
  const auto rank = static_cast<int>(extents.size());
  op::Window window = {optional_list(node, "strides", rank, 1),
                       optional_list(node, "dilations", rank, 1), std::vector<Dim>(rank),
                       std::vector<Dim>(rank)};
  const std::string_view mode = node.text("auto_pad", "NOTSET");
  if (mode == "NOTSET" || mode.empty()) {
    const Ints pads = optional_list(node, "pads", 2 * rank, 0);
    window.before.assign(pads.begin(), pads.begin() + rank);
    window.after.assign(pads.begin() + rank, pads.end());
  } else if (mode == "SAME_UPPER" || mode == "SAME_LOWER") {
    for (int axis = 0; axis < rank; ++axis) {
      const Dim& input = extents[axis];
      const Dim outputs = ceil_div(input, window.strides[axis]);
      const Dim total = max(padding_for(window, axis, input, taps[axis], outputs), 0);
      window.before[axis] = mode == "SAME_UPPER" ? floor_div(total, 2) : ceil_div(total, 2);
      window.after[axis] = total - window.before[axis];
    }
  } else if (mode != "VALID") {
    throw_invalid(fmt::format(
        "its auto_pad is '{}', but must be NOTSET, SAME_UPPER, SAME_LOWER or VALID", mode));
  }
  return window;
}

Shape spatial_extents(Value x) { return {x.shape().end() - spatial_rank(x), x.shape().end()}; }

Shape read_filter_extents(const Call& call) {
  const Wire x = call.input(0);
  const Wire weights = call.input(1);
  const int rank = spatial_rank(x);
  if (weights.rank() != x.rank()) {
    throw_invalid(fmt::format("its input is {} and its weights are {}, but their ranks must agree",
                              to_string(x.type()), to_string(weights.type())));
  }
  Shape taps = spatial_extents(weights);
  if (!call.has("kernel_shape")) return taps;
  const Ints& declared = checked_list(call, "kernel_shape", rank, 1);
  for (int axis = 0; axis < rank; ++axis) {
    call.builder().require_equal(declared[axis], taps[axis],
                                 "the extents of kernel_shape and the weights");
  }
  return taps;
}

}  // namespace swage::onnx
