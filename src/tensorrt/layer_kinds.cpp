#include "tensorrt/layer_kinds.h"

#include <fmt/core.h>

#include "base/check.h"

namespace swage::tensorrt {

const LayerKind& kind_of(LayerType type) {
  static const auto kKinds = [] {
    std::map<LayerType, LayerKind> kinds;
    for (const auto& family :
         {arithmetic_layers(), selection_layers(), shape_layers(), window_layers()}) {
      for (const LayerKind& kind : family) kinds.emplace(kind.type, kind);
    }
    return kinds;
  }();
  if (kKinds.contains(type)) return kKinds.at(type);
  throw_unsupported(fmt::format("layers of type {}", static_cast<int>(type)),
                    "export the model to ONNX, and parse that");
}

std::vector<Wire> translate_layer(const LayerCall& call) {
  const LayerState& layer = call.layer();
  std::vector<Wire> results = kind_of(layer.type).translate(call);
  SWAGE_ASSERT(results.size() == layer.outputs.size());
  // Between float types, an output's type is a hint for its precision.
  for (const auto& [index, type] : layer.output_types) {
    const DType wanted = to_dtype(type);
    Wire& result = results[index];
    const bool is_hint = is_float(result.dtype()) && (is_float(wanted) || wanted == DType::i8);
    if (!is_hint) result = call.builder().cast(result, wanted);
  }
  return results;
}

}  // namespace swage::tensorrt
