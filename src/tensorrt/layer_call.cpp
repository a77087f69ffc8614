#include "tensorrt/layer_call.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "onnx/apply.h"

namespace swage::tensorrt {

void throw_bad_layer(std::string cause) {
  throw_bad(std::move(cause), "correct the layer's settings or its inputs");
}

Wire LayerCall::raw_input(int index) const {
  if (!has_input(index)) throw_bad_layer(fmt::format("its input {} is missing", index));
  return inputs_[index];
}

Wire LayerCall::input(int index) const {
  const Wire x = raw_input(index);
  return is_float(x.dtype()) && !layer_.network.is_strongly_typed ? builder().cast(x, DType::f32)
                                                                  : x;
}

Wire LayerCall::float_input(int index) const {
  const Wire x = input(index);
  if (is_float(x.dtype())) return x;
  throw_bad(fmt::format("its input {} is {}, but must hold floats", index, to_string(x.type())),
            "add a cast or dequantize layer");
}

Wire LayerCall::parameter_input(int index) const {
  return hidden_axes() > 0 ? builder().squeeze(input(index), {0}) : input(index);
}

Shape LayerCall::sizes_input(int index) const {
  if (std::optional<Shape> sizes = builder().read_sizes(parameter_input(index))) return *sizes;
  throw_bad(fmt::format("its input {} gives sizes that have no bound at build time", index),
            "give the input that decides them a range with the profile's setShapeValues");
}

std::vector<Value> LayerCall::alike_inputs(int first) const {
  std::vector<Value> all;
  for (int i = first; i < std::ssize(inputs_); ++i) all.push_back(input(i));
  const DType widest = std::ranges::max(all, {}, &Value::dtype).dtype();
  for (Value& x : all) {
    const bool is_scaled = x.dtype() == DType::i8 && is_float(widest);
    if (x.dtype() != widest && (is_scaled || layer_.network.is_strongly_typed)) {
      throw_bad(fmt::format("its inputs mix {} and {}", to_string(x.dtype()), to_string(widest)),
                "add a cast or dequantize layer");
    }
    if (hidden_axes() > 0 && x.rank() != all.front().rank())
      throw_bad_layer("its inputs differ in rank");
    x = builder().cast(x, widest);
  }
  return all;
}

Wire LayerCall::batched(Wire x) const {
  if (hidden_axes() == 0) return x;
  Shape shape = x.shape();
  for (const Wire& other : inputs_) {
    if (other && other.shape().front() != 1) shape.front() = other.shape().front();
  }
  return builder().broadcast(x, shape);
}

int LayerCall::axis(std::string_view name, int rank) const {
  return checked_axis(integer(name), rank - hidden_axes()) + hidden_axes();
}

Ints LayerCall::axes_in_mask(std::string_view name, int rank) const {
  Ints axes;
  const auto mask = static_cast<uint32_t>(integer(name));
  for (int bit = 0; bit < 32; ++bit) {
    if ((mask >> bit & 1U) != 0)
      axes.push_back(checked_axis(bit, rank - hidden_axes()) + hidden_axes());
  }
  return axes;
}

int LayerCall::only_axis_in_mask(std::string_view name, int rank) const {
  const Ints axes = axes_in_mask(name, rank);
  if (axes.size() != 1)
    throw_bad_layer(fmt::format("its {} has {} bits set, but takes one", name, axes.size()));
  return static_cast<int>(axes.front());
}

Wire LayerCall::weights(std::string_view name, const Shape& shape,
                        std::optional<DType> dtype) const {
  const Weights given = has(name) ? setting<Weights>(name) : Weights{};
  if (given.count == 0 && product(shape) != 0) return {};
  if (!is_static(shape))
    throw_bad_layer(fmt::format("its {} would be {}, which varies", name, to_string(shape)));
  if (product(shape) != given.count || (given.count > 0 && given.values == nullptr)) {
    throw_bad_layer(fmt::format("its {} must hold {} values for the shape {}, but hold {}", name,
                                product(shape).str(), to_string(shape),
                                given.values ? given.count : 0));
  }
  Builder& b = builder();
  const DType stored = to_dtype(given.type);
  // A program may ask for shapes after it has freed its weights. Only short lists decide any.
  if (b.graph().is_draft && given.count > kLargestRank)
    return b.broadcast(b.scalar(dtype.value_or(stored), 0), shape);
  Tensor copy(stored, evaluate(shape));
  if (given.count > 0) std::memcpy(copy.data(), given.values, copy.byte_size());
  return b.constant(dtype && *dtype != stored ? copy.cast(*dtype) : copy);
}

Wire LayerCall::apply(std::string_view op_type, const std::vector<Value>& inputs,
                      const Attributes& attributes) const {
  return onnx::apply_operator(frame_, op_type, inputs, attributes).front();
}

void LayerCall::throw_missing(std::string_view name) {
  throw_bad_layer(fmt::format("its {} is missing, or is no value of its type", name));
}

}  // namespace swage::tensorrt
