// Layers that look at a neighbourhood of each pixel.

#include <fmt/core.h>

#include <array>

#include "onnx/formula.h"
#include "tensorrt/layer_kinds.h"

namespace swage::tensorrt {
namespace {

// Calls `work` on [images, channels, spatial...], whatever axes come before the channels.
Wire on_images(Wire x, size_t spatial, const std::function<Wire(Wire)>& work) {
  Builder& b = *x.builder;
  const auto own = static_cast<int>(spatial) + 1;
  if (spatial == 0 || x.rank() < own) {
    throw_bad_layer(fmt::format("its input is {}, but needs channels and {} spatial axes",
                                to_string(x.type()), spatial));
  }
  const Shape leading(x.shape().begin(), x.shape().end() - own);
  const Wire y = work(
      b.reshape(x, onnx::joined({product(leading)}, {x.shape().end() - own, x.shape().end()})));
  return b.reshape(y, onnx::joined(leading, {y.shape().begin() + 1, y.shape().end()}));
}

PaddingMode padding_mode(const LayerCall& call) {
  return static_cast<PaddingMode>(call.integer("PaddingMode"));
}

bool rounds_up(const LayerCall& call) {
  return padding_mode(call) == PaddingMode::kEXPLICIT_ROUND_UP ||
         padding_mode(call) == PaddingMode::kCAFFE_ROUND_UP;
}

// With `pads_to_round_up`, a last window that would overhang gets the padding that it lacks.
Attributes window_attributes(const LayerCall& call, bool pads_to_round_up) {
  const Ints strides = call.extents("Stride");
  Attributes attributes = {{"strides", strides}};
  if (padding_mode(call) == PaddingMode::kSAME_UPPER ||
      padding_mode(call) == PaddingMode::kSAME_LOWER) {
    attributes.emplace(
        "auto_pad", padding_mode(call) == PaddingMode::kSAME_UPPER ? "SAME_UPPER" : "SAME_LOWER");
    return attributes;
  }
  Ints pads = call.extents("PrePadding");
  const Ints after = call.extents("PostPadding");
  for (size_t axis = 0; axis < after.size(); ++axis)
    pads.push_back(after[axis] +
                   (pads_to_round_up && axis < strides.size() ? strides[axis] - 1 : 0));
  attributes.emplace("pads", pads);
  return attributes;
}

Wire filter(const LayerCall& call, bool is_transposed) {
  Builder& b = call.builder();
  const Ints taps = call.extents("KernelSize");
  const int64_t maps = call.integer("NbOutputMaps");
  const int64_t groups = call.integer("NbGroups");
  if (maps < 1 || groups < 1 || maps % groups != 0)
    throw_bad_layer(fmt::format("it has {} output maps in {} groups", maps, groups));
  return on_images(call.float_input(0), taps.size(), [&](Wire x) {
    const Dim& channels = x.shape()[1];
    const Shape shape = onnx::joined(
        is_transposed ? Shape{channels, maps / groups} : Shape{maps, floor_div(channels, groups)},
        to_shape(taps));
    const auto operand = [&](int input, const char* name, const Shape& wanted) {
      return call.has_input(input)
                 ? b.reshape(b.cast(call.parameter_input(input), x.dtype()), wanted)
                 : call.weights(name, wanted, x.dtype());
    };
    const Wire kernel = operand(1, "KernelWeights", shape);
    if (!kernel) throw_bad_layer("it has no kernel weights");
    Attributes attributes = window_attributes(call, !is_transposed && rounds_up(call));
    attributes.insert({{"dilations", call.extents("Dilation")}, {"group", groups}});
    return call.apply(is_transposed ? "ConvTranspose" : "Conv",
                      {x, kernel, operand(2, "BiasWeights", {maps})}, attributes);
  });
}

Wire convolution(const LayerCall& call) { return filter(call, false); }
Wire deconvolution(const LayerCall& call) { return filter(call, true); }

Wire pooling(const LayerCall& call) {
  const Ints taps = call.extents("WindowSize");
  Attributes attributes = window_attributes(call, false);
  attributes.insert({{"kernel_shape", taps},
                     {"ceil_mode", int{rounds_up(call)}},
                     {"count_include_pad", int{call.integer("AverageCountExcludesPadding") == 0}}});
  const double blend = call.choose(
      "PoolingType", std::array{0.0, 1.0, call.has("BlendFactor") ? call.real("BlendFactor") : 0});
  return on_images(call.float_input(0), taps.size(), [&](Wire x) {
    const auto pool = [&](const char* op_type) { return call.apply(op_type, {x}, attributes); };
    if (blend == 0 || blend == 1) return pool(blend == 0 ? "MaxPool" : "AveragePool");
    return pool("MaxPool") * (1 - blend) + pool("AveragePool") * blend;
  });
}

Wire lrn(const LayerCall& call) {
  return on_images(call.float_input(0), 2, [&](Wire x) {
    return call.apply("LRN", {x},
                      {{"size", call.integer("WindowSize")},
                       {"alpha", call.real("Alpha")},
                       {"beta", call.real("Beta")},
                       {"bias", call.real("K")}});
  });
}

Wire resize(const LayerCall& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  std::string transform = call.choose("CoordinateTransformation",
                                      std::array{"align_corners", "asymmetric", "half_pixel"});
  if (transform == "half_pixel" && call.integer("SelectorForSinglePixel") != 0)
    transform = "pytorch_half_pixel";
  const Attributes attributes = {
      {"mode", call.choose("ResizeMode", std::array{"nearest", "linear", "cubic"})},
      {"coordinate_transformation_mode", transform},
      {"nearest_mode",
       call.choose("NearestRounding",
                   std::array{"round_prefer_ceil", "round_prefer_floor", "floor", "ceil"})},
      {"cubic_coeff_a", call.real("CubicCoeff")},
      {"exclude_outside", call.integer("ExcludeOutside")}};
  if (call.has("Scales") && !call.has_input(1)) {
    auto scales = call.setting<std::vector<float>>("Scales");
    scales.insert(scales.begin(), call.hidden_axes(), 1);
    return call.apply("Resize", {x, {}, b.constant(Tensor::floats({std::ssize(scales)}, scales))},
                      attributes);
  }
  Shape sizes =
      call.has_input(1) ? call.sizes_input(1) : to_shape(call.extents("OutputDimensions"));
  if (call.hidden_axes() > 0) sizes.insert(sizes.begin(), x.shape().front());
  return call.apply("Resize", {x, {}, {}, b.sizes({std::ssize(sizes)}, sizes)}, attributes);
}

Wire grid_sample(const LayerCall& call) {
  const std::vector<Value> inputs = call.alike_inputs();
  return call.apply(
      "GridSample", inputs,
      {{"mode", call.choose("InterpolationMode", std::array{"nearest", "linear", "cubic"})},
       {"align_corners", call.integer("AlignCorners")},
       {"padding_mode",
        call.choose("SampleMode", std::array{"strict", "wrap", "border", "zeros", "reflection"})}});
}

}  // namespace

std::vector<LayerKind> window_layers() {
  return {
      layer_kind<IConvolutionLayer, convolution>(LayerType::kCONVOLUTION, "Convolution", 3),
      layer_kind<IDeconvolutionLayer, deconvolution>(LayerType::kDECONVOLUTION, "Deconvolution", 3),
      layer_kind<IPoolingLayer, pooling>(LayerType::kPOOLING, "Pooling"),
      layer_kind<ILRNLayer, lrn>(LayerType::kLRN, "LRN"),
      layer_kind<IResizeLayer, resize>(LayerType::kRESIZE, "Resize", 2),
      layer_kind<IGridSampleLayer, grid_sample>(LayerType::kGRID_SAMPLE, "GridSample"),
  };
}

}  // namespace swage::tensorrt
