#pragma once

#include "tensorrt/definition.h"

namespace swage::tensorrt {

// What the program set, or else TensorRT's default. `rank` is that of the layer's first input, on
// which some defaults depend; it is asked for only then.
Setting setting_of(const LayerState& layer, std::string_view name,
                   const std::function<int()>& rank);

void store_setting(LayerState& layer, const std::string& name, Setting value);

}  // namespace swage::tensorrt
