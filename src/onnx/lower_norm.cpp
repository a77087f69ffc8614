// Normalisations.

#include <fmt/core.h>

#include <array>

#include "onnx/element_type.h"
#include "onnx/formula.h"
#include "onnx/operators.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/softmax.h"

namespace swage::onnx {
namespace {

Value batch_normalization(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  // With `spatial=0`, older opsets give each element of a sample its own parameters.
  const bool per_element = !call.flag("spatial", true) && call.input(1).rank() > 1;
  const Wire channels = per_element || x.rank() == 1 ? b.flatten(x, 1) : x;
  const Wire result = b.batch_norm(channels, call.input(1), call.input(2), call.input(3),
                                   call.input(4), call.real("epsilon", 1e-5));
  return b.reshape(result, x.shape());
}

std::string refuse_training(const NodeView& node) {
  if (!node.flag("training_mode") && !node.has_output(1)) return {};
  return "training mode is not supported; export the model in evaluation mode";
}

template <bool kLog>
Value softmax(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  // Older opsets treat the axis and all after it as one.
  const bool flattens = call.opset() < 13;
  const int axis = checked_axis(call.integer("axis", flattens ? 1 : -1), x.rank());
  if (!flattens || axis == x.rank() - 1) return b.add(op::Softmax{axis, kLog}, {x});
  return b.reshape(b.add(op::Softmax{1, kLog}, {b.flatten(x, axis)}), x.shape());
}

Wire normalized(const Call& call, Wire x, int first_axis, bool center) {
  const Axes axes = checked_axes(axis_range(first_axis, x.rank()), x.rank());
  return call.builder().add(op::Normalize{axes, call.real("epsilon", 1e-5), center}, {x});
}

Wire centered(Wire x, const Ints& axes) { return x - x.builder->mean(x, axes, true); }

Wire deviation(Wire x, const Ints& axes, double epsilon) {
  Builder& b = *x.builder;
  const Wire difference = centered(x, axes);
  return b.unary(Fn::sqrt, b.mean(difference * difference, axes, true) + epsilon);
}

Wire elementwise_parameter(const Call& call, int index, Value y) {
  const Wire parameter = call.builder().cast(call.input(index), y.dtype());
  return broadcastable(parameter, y.shape(), index == 1 ? "its scale" : "its bias");
}

Value layer_normalization(Call& call) {
  Builder& b = call.builder();
  const Wire x = b.widen(call.input(0));
  const int axis = checked_axis(call.integer("axis", -1), x.rank());
  if (call.has_output(1) || call.has_output(2)) {
    const Ints axes = axis_range(axis, x.rank());
    const DType stash = to_dtype(call.integer("stash_type", 1));
    call.set_output(1, b.cast(b.mean(x, axes, true), stash));
    call.set_output(2, b.cast(1 / deviation(x, axes, call.real("epsilon", 1e-5)), stash));
  }
  Wire y = normalized(call, x, axis, true);
  y = y * elementwise_parameter(call, 1, y);
  if (call.has_input(2)) y = y + elementwise_parameter(call, 2, y);
  return b.cast(y, call.input(0).dtype());
}

Value rms_normalization(Call& call) {
  Builder& b = call.builder();
  const Wire x = b.widen(call.input(0));
  const Wire y = normalized(call, x, checked_axis(call.integer("axis", -1), x.rank()), false);
  return b.cast(y * elementwise_parameter(call, 1, y), call.input(1).dtype());
}

// Applies the scale and the bias, which are vectors along axis 1.
Wire channel_affine(const Call& call, Wire y) {
  Builder& b = call.builder();
  const Wire scaled = y * b.per_channel(b.cast(call.input(1), y.dtype()), y);
  return b.add_channel_bias(scaled, b.cast(call.input(2), y.dtype()));
}

Wire input_with_channels(const Call& call) {
  const Wire x = call.input(0);
  if (x.rank() >= 2) return call.builder().widen(x);
  throw_invalid(fmt::format("its input is {}, but must be [N, C, ...]", to_string(x.type())));
}

Value instance_normalization(Call& call) {
  Builder& b = call.builder();
  const Wire x = input_with_channels(call);
  const Wire y = normalized(call, x.rank() == 2 ? b.unsqueeze(x, {2}) : x, 2, true);
  return b.cast(channel_affine(call, b.reshape(y, x.shape())), call.input(0).dtype());
}

Value group_normalization(Call& call) {
  Builder& b = call.builder();
  const Wire x = input_with_channels(call);
  const int64_t groups = count_attribute(call, "num_groups");
  const Dim members = exact_quotient(b, x.shape()[1], groups, "the number of channels");
  const Wire y = normalized(call, split_axis(x, 1, {groups, members}), 2, true);
  // Opset 18 has a scale and a bias for each group, and later ones for each channel.
  const bool per_group = call.opset() < 21 && product(call.input(1).shape()) == groups;
  const Wire result = channel_affine(call, per_group ? y : b.reshape(y, x.shape()));
  return b.cast(b.reshape(result, x.shape()), call.input(0).dtype());
}

Value mean_variance_normalization(Call& call) {
  Builder& b = call.builder();
  const Wire x = b.widen(call.input(0));
  Ints axes = call.has("axes") ? call.integers("axes") : Ints{0, 2, 3};
  if (axes.empty()) axes = axis_range(0, x.rank());
  const Wire divisor = deviation(x, axes, 0) + call.real("epsilon", 1e-9);
  return b.cast(centered(x, axes) / divisor, call.input(0).dtype());
}

Value lp_normalization(Call& call) {
  Builder& b = call.builder();
  const int64_t p = call.integer("p", 2);
  if (p != 1 && p != 2) throw_invalid(fmt::format("its p is {}, but must be 1 or 2", p));
  const Ints axes = {call.integer("axis", -1)};
  const Wire x = b.widen(call.input(0));
  // Relative to the largest element, the sum can neither overflow nor vanish.
  const Wire ratio = x / one_for_zero(b.reduce(Reduction::max, b.unary(Fn::abs, x), axes, true));
  const Wire terms = p == 1 ? b.unary(Fn::abs, ratio) : ratio * ratio;
  const Wire sum = b.reduce(Reduction::sum, terms, axes, true);
  const Wire norm = p == 1 ? sum : b.unary(Fn::sqrt, sum);
  return b.cast(ratio / one_for_zero(norm), call.input(0).dtype());
}

// The sum over neighbouring channels is a pool whose first spatial axis is the channels.
Value local_response_normalization(Call& call) {
  Builder& b = call.builder();
  const Wire x = input_with_channels(call);
  const int64_t size = count_attribute(call, "size");
  const Wire terms = x * x * (call.real("alpha", 1e-4) / static_cast<double>(size));
  const Shape planes = {x.shape()[0], 1, x.shape()[1], product(std::span(x.shape()).subspan(2))};
  const op::Window window = {{1, 1}, {1, 1}, {(size - 1) / 2, 0}, {size / 2, 0}};
  const Wire sums = b.add(op::Pool{Reduction::sum, {size, 1}, window}, {b.reshape(terms, planes)});
  const Wire base = b.reshape(sums, x.shape()) + call.real("bias", 1);
  const Wire divisor = b.binary(Fn::pow, base, b.scalar_like(x, call.real("beta", 0.75)));
  return b.cast(x / divisor, call.input(0).dtype());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"BatchNormalization", 7, batch_normalization, "No training mode.", refuse_training},
    {"GroupNormalization", 18, group_normalization},
    {"InstanceNormalization", 6, instance_normalization},
    {"LRN", 1, local_response_normalization},
    {"LayerNormalization", 17, layer_normalization},
    {"LogSoftmax", 1, softmax<true>},
    {"LpNormalization", 1, lp_normalization},
    {"MeanVarianceNormalization", 9, mean_variance_normalization},
    {"RMSNormalization", 23, rms_normalization},
    {"Softmax", 1, softmax<false>},
});

}  // namespace

std::span<const Operator> norm_operators() { return kOperators; }

}  // namespace swage::onnx
