// Layers that pick elements by index or by value, and plugins.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "onnx/apply.h"
#include "onnx/detection.h"
#include "onnx/formula.h"
#include "onnx/plugins.h"
#include "tensorrt/layer_kinds.h"

namespace swage::tensorrt {
namespace {

// The first `shared` axes of both run together. An index out of range gives 0.
Wire take_along(Wire data, Wire indices, int axis, int shared) {
  Builder& b = *data.builder;
  if (shared < 0 || shared > axis || shared > indices.rank())
    throw_bad_layer("its elementwise axes must lie before its gather axis");
  const Dim extent = data.shape()[axis];
  const Shape picked(indices.shape().begin() + shared, indices.shape().end());
  Shape spread(data.rank(), 1);
  std::copy_n(indices.shape().begin(), shared, spread.begin());
  spread[axis] = product(picked);
  Wire index = b.reshape(b.cast(indices, DType::i64), spread);
  index =
      b.select(b.less(index, b.scalar_like(index, 0)), index + onnx::size_as(index, extent), index);
  const Wire values =
      onnx::where(onnx::is_within(index, extent), b.gather(data, {axis}, {index}), 0);
  return onnx::split_axis(values, axis, picked);
}

Wire gather(const LayerCall& call) {
  const Wire data = call.raw_input(0);
  const Wire indices = call.raw_input(1);
  if (!is_integer(indices.dtype()))
    throw_bad_layer(fmt::format("its indices are {}", to_string(indices.type())));
  const int shared = static_cast<int>(call.integer("NbElementWiseDims")) + call.hidden_axes();
  switch (static_cast<GatherMode>(call.integer("Mode"))) {
    case GatherMode::kELEMENT:
      return call.apply("GatherElements", {call.batched(data), call.batched(indices)},
                        {{"axis", call.axis("GatherAxis", data.rank())}});
    case GatherMode::kND:
      return call.apply("GatherND", {call.batched(data), call.batched(indices)},
                        {{"batch_dims", shared}});
    default: return take_along(data, indices, call.axis("GatherAxis", data.rank()), shared);
  }
}

void expect_explicit_batch(const LayerCall& call) {
  if (call.hidden_axes() > 0)
    throw_bad("it needs an explicit batch", "create the network with kEXPLICIT_BATCH");
}

Wire scatter(const LayerCall& call) {
  expect_explicit_batch(call);
  return call.apply(call.choose("Mode", std::array{"ScatterElements", "ScatterND"}),
                    {call.input(0), call.input(1), call.input(2)},
                    {{"axis", call.integer("Axis")}});
}

Wire one_hot(const LayerCall& call) {
  expect_explicit_batch(call);
  return call.apply("OneHot", {call.input(0), call.input(2), call.input(1)},
                    {{"axis", call.integer("Axis")}});
}

Wire non_zero(const LayerCall& call) {
  expect_explicit_batch(call);
  return call.builder().cast(call.apply("NonZero", {call.input(0)}), DType::i32);
}

std::vector<Wire> top_k(const LayerCall& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const Wire k = call.has_input(1) ? b.reshape(b.cast(call.input(1), DType::i64), {1})
                                   : b.sizes({1}, {call.integer("K")});
  const std::vector<Wire> results =
      onnx::apply_operator(call.frame(), "TopK", {x, k},
                           {{"axis", call.only_axis_in_mask("ReduceAxes", x.rank())},
                            {"largest", call.choose("Operation", std::array{1, 0})}},
                           2);
  return {results[0], b.cast(results[1], DType::i32)};
}

// Gives rows of image, class and box, by image and then by falling score; and their number.
std::vector<Wire> nms(const LayerCall& call) {
  expect_explicit_batch(call);
  Builder& b = call.builder();
  const auto scalar = [&](int input, DType dtype) {
    return call.has_input(input) ? b.cast(b.reshape(call.input(input), {}), dtype)
                                 : b.scalar(dtype, 0);
  };
  const Wire scores = b.cast(call.float_input(1), DType::f32);
  const Wire given = onnx::boxes_by_class(call.float_input(0), scores);
  const Wire boxes = call.choose("BoundingBoxFormat", std::array{false, true})
                         ? onnx::corners_around(b.slice(given, -1, 0, 2), b.slice(given, -1, 2, 2))
                         : onnx::ordered_corners(given);
  const int64_t limit = call.integer("TopKBoxLimit");
  const onnx::Detections chosen = onnx::suppress_best_of_image(
      {boxes, scores, b.greater(scores, scalar(4, DType::f32)), scalar(3, DType::f32)}, limit,
      scalar(2, DType::i64), min(scores.shape()[1] * scores.shape()[2], limit), false);

  const Shape& slots = chosen.box.shape();
  const auto column = [&](Wire values) {
    return b.reshape(b.cast(values, DType::i32), {product(slots), 1});
  };
  const Wire rows = b.concat(
      {column(b.broadcast(b.positions(slots, 0), slots)), column(chosen.label), column(chosen.box)},
      1);
  const Wire kept =
      call.apply("Compress", {rows, b.reshape(chosen.is_filled, {product(slots)})}, {{"axis", 0}});
  return {kept, b.size_as(DType::i32, kept.shape()[0])};
}

std::vector<Wire> plugin(const LayerCall& call) {
  Builder& b = call.builder();
  const PluginSource& source = call.layer().plugin.value();
  const auto count = static_cast<int>(call.layer().outputs.size());
  std::vector<Value> inputs;
  for (int i = 0; i < std::ssize(call.layer().inputs); ++i)
    inputs.push_back(call.batched(call.input(i)));
  if (!source.make)
    return onnx::apply_operator(call.frame(), source.key, inputs, source.attributes, count);

  const std::unique_ptr<Plugin> instance = source.make();
  std::vector<Wire> results;
  for (const Value& result : onnx::add_plugin_call(b, source.key, *instance, inputs))
    results.push_back(b.wire(result));
  return results;
}

}  // namespace

std::vector<LayerKind> selection_layers() {
  return {
      layer_kind<IGatherLayer, gather>(LayerType::kGATHER, "Gather"),
      layer_kind<IScatterLayer, scatter>(LayerType::kSCATTER, "Scatter"),
      layer_kind<IOneHotLayer, one_hot>(LayerType::kONE_HOT, "OneHot"),
      layer_kind<INonZeroLayer, non_zero>(LayerType::kNON_ZERO, "NonZero"),
      layer_kind<ITopKLayer, top_k>(LayerType::kTOPK, "TopK", 2, 2),
      layer_kind<INMSLayer, nms>(LayerType::kNMS, "NMS", 5, 2),
      layer_kind<IPluginV2Layer, plugin>(LayerType::kPLUGIN_V2, "PluginV2"),
      layer_kind<IPluginV3Layer, plugin>(LayerType::kPLUGIN_V3, "PluginV3"),
  };
}

}  // namespace swage::tensorrt
