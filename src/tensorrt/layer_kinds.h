#pragma once

#include "tensorrt/layer_call.h"

namespace swage::tensorrt {

struct LayerKind {
  LayerType type;
  std::string_view name;
  int most_inputs;  // with those that only setInput adds; 0 if there are none such
  int outputs;
  std::unique_ptr<ILayer> (*make)();
  std::vector<Wire> (*translate)(const LayerCall&);
};

// `Translate` gives one value, or a list.
template <class Layer, auto Translate>
LayerKind layer_kind(LayerType type, std::string_view name, int most_inputs = 0, int outputs = 1) {
  return {type,
          name,
          most_inputs,
          outputs,
          []() -> std::unique_ptr<ILayer> { return std::make_unique<Layer>(); },
          [](const LayerCall& call) -> std::vector<Wire> { return {Translate(call)}; }};
}

// Throws for a type that Swage lacks.
const LayerKind& kind_of(LayerType type);

std::vector<Wire> translate_layer(const LayerCall& call);

// Each family is defined in layers_FAMILY.cpp.
std::vector<LayerKind> arithmetic_layers();
std::vector<LayerKind> selection_layers();
std::vector<LayerKind> shape_layers();
std::vector<LayerKind> window_layers();

}  // namespace swage::tensorrt
