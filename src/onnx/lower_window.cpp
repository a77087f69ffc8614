// Operators that slide a window: convolution and pooling.

#include <fmt/core.h>

#include <array>

#include "onnx/operators.h"
#include "ops/conv.h"
#include "ops/pool.h"

namespace swage::onnx {
namespace {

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

// The least value is also the default.
Ints optional_list(const NodeView& node, std::string_view name, int length, int64_t least) {
  return node.has(name) ? checked_list(node, name, length, least) : Ints(length, least);
}

Dim reach(const op::Window& window, int axis, const Dim& taps) {
  return (taps - 1) * window.dilations[axis] + 1;
}

// The padding, on both sides together, that so many outputs need.
Dim padding_for(const op::Window& window, int axis, const Dim& input, const Dim& taps,
                const Dim& outputs) {
  return (outputs - 1) * window.strides[axis] + reach(window, axis, taps) - input;
}

op::Window read_window(const Call& call, std::span<const Dim> taps) {
  const Wire x = call.input(0);
  const int rank = spatial_rank(x);
  op::Window window = {optional_list(call, "strides", rank, 1),
                       optional_list(call, "dilations", rank, 1), std::vector<Dim>(rank),
                       std::vector<Dim>(rank)};
  const std::string_view mode = call.text("auto_pad", "NOTSET");
  if (mode == "NOTSET" || mode.empty()) {
    const Ints pads = optional_list(call, "pads", 2 * rank, 0);
    window.before.assign(pads.begin(), pads.begin() + rank);
    window.after.assign(pads.begin() + rank, pads.end());
  } else if (mode == "SAME_UPPER" || mode == "SAME_LOWER") {
    for (int axis = 0; axis < rank; ++axis) {
      const Dim& input = x.shape()[axis + 2];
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

Value conv(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const Wire weights = call.input(1);
  const int rank = spatial_rank(x);
  if (weights.rank() != x.rank()) {
    throw_invalid(fmt::format("its input is {} and its weights are {}, but their ranks must agree",
                              to_string(x.type()), to_string(weights.type())));
  }
  const std::span<const Dim> taps = std::span(weights.shape()).subspan(2);
  if (call.has("kernel_shape")) {
    const Ints& declared = checked_list(call, "kernel_shape", rank, 1);
    for (int axis = 0; axis < rank; ++axis) {
      b.require_equal(declared[axis], taps[axis], "the extents of kernel_shape and the weights");
    }
  }
  const Wire y = b.add(op::Conv{read_window(call, taps), call.integer("group", 1)}, {x, weights});
  return call.has_input(2) ? b.add_channel_bias(y, call.input(2)) : y;
}

// Rounding the output's extent up is more padding at the end, short of a window that would start
// beyond the input.
op::Window rounded_up(op::Window window, Value x, const Ints& taps) {
  for (int axis = 0; axis < window.rank(); ++axis) {
    const Dim& input = x.shape()[axis + 2];
    const Dim declared = window.after[axis];
    Dim& after = window.after[axis];
    after = min(declared + window.strides[axis] - 1, reach(window, axis, taps[axis]) - 1);
    if (!input.is_constant()) continue;
    const Dim outputs = window.output_extent(axis, input, taps[axis]);
    const Dim used = padding_for(window, axis, input, taps[axis], outputs) - window.before[axis];
    after = max(used, min(declared, after));
  }
  return window;
}

struct Pooling {
  Ints taps;
  op::Window declared, window;
};

Pooling read_pooling(const Call& call) {
  const Wire x = call.input(0);
  const Ints& taps = checked_list(call, "kernel_shape", spatial_rank(x), 1);
  const op::Window declared = read_window(call, to_shape(taps));
  return {taps, declared, call.flag("ceil_mode") ? rounded_up(declared, x, taps) : declared};
}

Value max_pool(Call& call) {
  const Pooling pooling = read_pooling(call);
  return call.builder().add(op::Pool{Reduction::max, pooling.taps, pooling.window},
                            {call.input(0)});
}

std::string refuse_indices(const NodeView& node) {
  return node.has_output(1) ? "the output of indices is not supported" : "";
}

Value average_pool(Call& call) {
  Builder& b = call.builder();
  const auto [taps, declared, window] = read_pooling(call);
  if (!call.flag("count_include_pad")) return b.average_pool(call.input(0), taps, window, false);
  // The padding that rounding up adds never counts.
  std::vector<Dim> counted_after(window.rank());
  for (int axis = 0; axis < window.rank(); ++axis) {
    counted_after[axis] = min(declared.after[axis], window.after[axis]);
  }
  return b.average_pool(call.input(0), taps, window, window.before, counted_after);
}

constexpr auto kOperators = std::to_array<Operator>({
    {"AveragePool", 1, average_pool},
    {"Conv", 1, conv},
    {"MaxPool", 1, max_pool, "No output of indices.", refuse_indices},
});

}  // namespace

std::span<const Operator> window_operators() { return kOperators; }

}  // namespace swage::onnx
