#pragma once

// What the folding of shape arithmetic needs to know about tensors of a few elements.

#include <vector>

#include "ir/graph.h"

namespace swage::onnx {

// Larger constants are weights, which the passes fold.
bool is_small(Value value);

// Whether each element of the result is a copy of an input's, from a place that is known now.
bool only_moves(const Op& op);

// For such an operator, where each element comes from, counting through all the inputs in turn.
Ints origins(const Op& op, const std::vector<Value>& inputs, const Shape& result_shape);

// Runs it on elements of any kind. `elements` holds those of each input.
template <class T>
std::vector<T> moved(const Op& op, const std::vector<Value>& inputs,
                     const std::vector<std::vector<T>>& elements, const Shape& result_shape) {
  std::vector<T> all;
  for (const std::vector<T>& each : elements) all.insert(all.end(), each.begin(), each.end());
  std::vector<T> result;
  for (const int64_t origin : origins(op, inputs, result_shape)) result.push_back(all[origin]);
  return result;
}

}  // namespace swage::onnx
