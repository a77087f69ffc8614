#pragma once

#include <functional>
#include <map>
#include <string>

#include "layer/layer.h"

namespace swage {

// Visits every size, stride and index of a layer.
void for_each_dim(const Layer& layer, const std::function<void(const Dim&)>& visit);

// The named dimensions that a layer depends on.
std::map<std::string, Range> symbols_of(const Layer& layer);

// 1, or 0 for an empty tensor.
Dim has_elements(const Shape& shape);

// Such a layer also depends on scales, which are constants of its body.
bool has_8_bit_buffer(const Layer& layer);

}  // namespace swage
