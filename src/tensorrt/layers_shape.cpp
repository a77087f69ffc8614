// Layers that make, convert or rearrange values.

#include <fmt/core.h>

#include "onnx/formula.h"
#include "tensorrt/layer_kinds.h"

namespace swage::tensorrt {
namespace {

Wire constant(const LayerCall& call) {
  Shape shape = to_shape(call.extents("Dimensions"));
  shape.insert(shape.begin(), call.hidden_axes(), 1);
  if (const Wire values = call.weights("Weights", shape)) return values;
  throw_bad_layer("it has no weights");
}

// With a type for its output, it is the cast of older versions.
Wire identity(const LayerCall& call) {
  const LayerState& layer = call.layer();
  const std::optional<DataType> type =
      layer.output_types.contains(0) ? layer.output_types.at(0) : layer.outputs.front()->type;
  const Wire x = call.raw_input(0);
  const bool is_hint = type == DataType::kINT8 && is_float(x.dtype());
  return type && !is_hint ? call.builder().cast(x, to_dtype(*type)) : x;
}

Wire cast(const LayerCall& call) {
  return call.builder().cast(call.raw_input(0),
                             to_dtype(static_cast<DataType>(call.integer("ToType"))));
}

Wire shape(const LayerCall& call) {
  const Shape& whole = call.raw_input(0).shape();
  const Shape visible(whole.begin() + call.hidden_axes(), whole.end());
  Builder& b = call.builder();
  return b.with_rank(b.sizes({std::ssize(visible)}, visible), 1 + call.hidden_axes());
}

Wire transposed(const LayerCall& call, Wire x, const char* name) {
  if (!call.has(name)) return x;
  const Ints order = call.extents(name);
  const int hidden = call.hidden_axes();
  Axes perm(hidden, 0);
  for (int i = 0; i < x.rank() - hidden; ++i)
    perm.push_back(checked_axis(i < std::ssize(order) ? order[i] : i, x.rank() - hidden) + hidden);
  return call.builder().transpose(x, perm);
}

Wire shuffle(const LayerCall& call) {
  Builder& b = call.builder();
  Wire x = transposed(call, call.raw_input(0), "FirstTranspose");
  if (call.has_input(1) ||
      (call.has("ReshapeDimensions") && call.setting<Dims64>("ReshapeDimensions").nbDims >= 0)) {
    Shape sizes =
        call.has_input(1) ? call.sizes_input(1) : to_shape(call.extents("ReshapeDimensions"));
    if (call.hidden_axes() > 0) sizes.insert(sizes.begin(), x.shape().front());
    x = call.apply("Reshape", {x, b.sizes({std::ssize(sizes)}, sizes)},
                   {{"allowzero", int{call.integer("ZeroIsPlaceholder") == 0}}});
  }
  return transposed(call, x, "SecondTranspose");
}

Ints axes_input(const LayerCall& call, int index) {
  const Shape given = call.sizes_input(index);
  if (!is_static(given)) throw_bad_layer("its axes are not constants");
  Ints axes = evaluate(given);
  for (int64_t& axis : axes) axis += axis >= 0 ? call.hidden_axes() : 0;
  return axes;
}

Wire squeeze(const LayerCall& call) {
  return call.builder().squeeze(call.raw_input(0), axes_input(call, 1));
}
Wire unsqueeze(const LayerCall& call) {
  return call.builder().unsqueeze(call.raw_input(0), axes_input(call, 1));
}

Wire concatenation(const LayerCall& call) {
  Builder& b = call.builder();
  std::vector<Value> parts = call.alike_inputs();
  for (Value& part : parts) part = call.batched(b.wire(part));
  return b.concat(parts, call.axis("Axis", parts.front().rank()));
}

Wire padding(const LayerCall& call) {
  const Wire x = call.raw_input(0);
  const auto on_last_axes = [&](const char* name) {
    Shape amounts = to_shape(call.extents(name));
    if (std::ssize(amounts) > x.rank() - call.hidden_axes())
      throw_bad_layer(fmt::format("its {} has more axes than its input", name));
    amounts.insert(amounts.begin(), x.rank() - amounts.size(), 0);
    return amounts;
  };
  Builder& b = call.builder();
  return b.pad(x, on_last_axes("PrePadding"), on_last_axes("PostPadding"), b.scalar_like(x, 0));
}

struct Stretch {
  int axis;
  Dim start, size, stride;
};

Wire sample(const LayerCall& call, Wire x, const Stretch& along) {
  Builder& b = call.builder();
  const auto mode = static_cast<SampleMode>(call.integer("Mode"));
  const Dim extent = x.shape()[along.axis];
  if (mode == SampleMode::kSTRICT_BOUNDS && along.stride.is_constant() && along.stride != 0)
    return b.slice(x, along.axis, along.start, along.size, along.stride.constant());

  const auto size = [&](const Dim& value) { return b.size_as(DType::i64, value); };
  Wire index = onnx::positions_along(b, along.size, along.axis, x.rank()) * size(along.stride) +
               size(along.start);
  if (mode == SampleMode::kSTRICT_BOUNDS) index = onnx::checked_offset(index, extent);
  if (mode == SampleMode::kWRAP) index = b.binary(Fn::mod, index, size(extent));
  if (mode == SampleMode::kREFLECT) {
    const Wire period = size(extent * 2 - 2);
    const Wire phase = b.binary(Fn::mod, index, period);
    index = b.binary(Fn::min, phase, period - phase);
  }
  const Wire clamped = b.gather(x, {along.axis}, {index});
  if (mode != SampleMode::kFILL) return clamped;
  const Wire fill =
      call.has_input(4) ? b.cast(b.reshape(call.input(4), {}), x.dtype()) : b.scalar_like(x, 0);
  return b.select(onnx::is_within(index, extent), clamped, fill);
}

Wire slice(const LayerCall& call) {
  Wire x = call.raw_input(0);
  Ints axes = axis_range(call.hidden_axes(), x.rank());
  if (call.has_input(5)) {
    axes = axes_input(call, 5);
  } else if (call.has("Axes")) {
    axes = call.extents("Axes");
  }
  const auto list = [&](int input, const char* name) {
    Shape values = call.has_input(input) ? call.sizes_input(input) : to_shape(call.extents(name));
    if (values.size() == axes.size()) return values;
    throw_bad_layer(fmt::format("its {} has {} values, but it slices {} axes", name, values.size(),
                                axes.size()));
  };
  const Shape starts = list(1, "Start");
  const Shape sizes = list(2, "Size");
  const Shape strides = list(3, "Stride");
  for (size_t i = 0; i < axes.size(); ++i)
    x = sample(call, x, {checked_axis(axes[i], x.rank()), starts[i], sizes[i], strides[i]});
  return x;
}

}  // namespace

std::vector<LayerKind> shape_layers() {
  return {
      layer_kind<IConstantLayer, constant>(LayerType::kCONSTANT, "Constant"),
      layer_kind<IIdentityLayer, identity>(LayerType::kIDENTITY, "Identity"),
      layer_kind<ICastLayer, cast>(LayerType::kCAST, "Cast"),
      layer_kind<IShapeLayer, shape>(LayerType::kSHAPE, "Shape"),
      layer_kind<IShuffleLayer, shuffle>(LayerType::kSHUFFLE, "Shuffle", 2),
      layer_kind<ISqueezeLayer, squeeze>(LayerType::kSQUEEZE, "Squeeze"),
      layer_kind<IUnsqueezeLayer, unsqueeze>(LayerType::kUNSQUEEZE, "Unsqueeze"),
      layer_kind<IConcatenationLayer, concatenation>(LayerType::kCONCATENATION, "Concatenation"),
      layer_kind<IPaddingLayer, padding>(LayerType::kPADDING, "Padding"),
      layer_kind<ISliceLayer, slice>(LayerType::kSLICE, "Slice", 6),
  };
}

}  // namespace swage::tensorrt
