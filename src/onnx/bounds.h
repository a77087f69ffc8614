#pragma once

#include <functional>
#include <limits>

#include "ir/graph.h"

namespace swage::onnx {

// They hold for every element of a tensor in every run, unless it is NaN.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

// Follows the nodes that compute `value`. `of_input` tells what is known of a graph's input.
Bounds bounds_of(Value value, const std::function<Bounds(Value)>& of_input = {});

}  // namespace swage::onnx
