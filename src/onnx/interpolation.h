#pragma once

// Reading a tensor between its elements. Positions are f64, which no precision mode rounds.

#include <optional>
#include <vector>

#include "ir/builder.h"

namespace swage::onnx {

struct Filter {
  bool cubic = false;
  double cubic_slope = -0.75;  // at a distance of 1

  // The distance from which the weight is 0.
  int radius() const { return cubic ? 2 : 1; }
  Wire weight(Wire distance) const;
};

// One neighbour along an axis. An index beyond the axis reads its nearest element.
struct Tap {
  Wire index;
  Wire weight;
  std::optional<Wire> counts = {};  // where false, the neighbour is 0
};

struct AxisTaps {
  int axis = 0;
  std::vector<Tap> taps;
};

// The float type in which to interpolate data of a type.
DType weight_type(DType data);

// The neighbours of each position, with weights of type `dtype`.
std::vector<Tap> taps_around(Wire position, const Filter& filter, DType dtype);

// Makes the neighbours outside the axis zeros.
void pad_with_zeros(std::vector<Tap>& taps, const Dim& extent);

// Combines, over each choice of one tap for each axis, the element times the taps' weights. The
// taps have the rank of `x`, and broadcast as the indices of op::Gather do.
Wire interpolate(Wire x, const std::vector<AxisTaps>& axes, Fn combine = Fn::add);

}  // namespace swage::onnx
