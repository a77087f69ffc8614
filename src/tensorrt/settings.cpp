#include "tensorrt/settings.h"

#include <fmt/core.h>

#include <algorithm>

namespace swage::tensorrt {
namespace {

template <class Enum>
Setting number(Enum value) {
  return static_cast<int64_t>(value);
}

Dims64 for_each_window_axis(const LayerState& layer, int64_t value) {
  const auto size =
      layer.settings.find(layer.type == LayerType::kPOOLING ? "WindowSize" : "KernelSize");
  const Dims64* window =
      size == layer.settings.end() ? nullptr : std::get_if<Dims64>(&size->second);
  return to_dims(Ints(window ? to_extents(*window).size() : 2, value));
}

// Alpha and beta, where an activation has usual ones.
std::pair<double, double> usual_parameters(const LayerState& layer) {
  const auto type = layer.settings.find("ActivationType");
  if (type == layer.settings.end()) return {0, 0};
  switch (static_cast<ActivationType>(std::get<int64_t>(type->second))) {
    case ActivationType::kLEAKY_RELU: return {0.01, 0};
    case ActivationType::kSELU: return {1.67326319, 1.05070102};
    case ActivationType::kHARD_SIGMOID: return {0.2, 0.5};
    case ActivationType::kCLIP: return {0, 1};
    default: return {1, 1};
  }
}

Setting default_of(const LayerState& layer, std::string_view name,
                   const std::function<int()>& rank) {
  static const std::map<std::string_view, Setting> kFixed = {
      {"NbGroups", number(1)},
      {"AverageCountExcludesPadding", number(true)},
      {"ZeroIsPlaceholder", number(true)},
      {"CoordinateTransformation", number(ResizeCoordinateTransformation::kASYMMETRIC)},
      {"NearestRounding", number(ResizeRoundMode::kFLOOR)},
      {"CubicCoeff", -0.75},
      {"Epsilon", 1e-5},
      {"TopKBoxLimit", number(5000)},
      {"InterpolationMode", number(InterpolationMode::kLINEAR)},
      {"SampleMode", number(SampleMode::kFILL)}};
  if (kFixed.contains(name)) return kFixed.at(name);
  if (name == "Stride" || name == "Dilation") return for_each_window_axis(layer, 1);
  if (name.ends_with("Padding")) return for_each_window_axis(layer, 0);
  if (name == "Alpha") return usual_parameters(layer).first;
  if (name == "Beta") return usual_parameters(layer).second;
  const auto channels = [&] { return std::max(rank() - 3, 0); };
  if (name == "ChannelAxis" || (name == "Axis" && layer.type == LayerType::kCONCATENATION))
    return number(channels());
  if (name == "Axes" && layer.type == LayerType::kSOFTMAX) return number(1 << channels());
  if (name == "Axis" && layer.type != LayerType::kSCATTER) return number(-1);
  return number(0);
}

}  // namespace

Setting setting_of(const LayerState& layer, std::string_view name,
                   const std::function<int()>& rank) {
  if (const auto found = layer.settings.find(name); found != layer.settings.end())
    return found->second;
  if (layer.parsed)
    throw_unsupported(fmt::format("reading {} of the parsed layer '{}'", name, layer.name),
                      "read it from the ONNX file");
  return default_of(layer, name, rank);
}

void store_setting(LayerState& layer, const std::string& name, Setting value) {
  if (layer.parsed && name != "Metadata") {
    layer.network.spoil(
        ("set" + name).c_str(), fmt::format("the parsed layer '{}' cannot be changed", layer.name),
        "add a new layer, and give its output to the old one's readers with setInput");
    return;
  }
  if (name == "Padding") {
    layer.settings.insert_or_assign("PrePadding", value);
    layer.settings.insert_or_assign("PostPadding", value);
  }
  if (name == "Scales") layer.settings.erase("OutputDimensions");
  if (name == "OutputDimensions") layer.settings.erase("Scales");
  layer.settings.insert_or_assign(name, std::move(value));
  layer.network.forget_shapes_from(layer);
}

}  // namespace swage::tensorrt
