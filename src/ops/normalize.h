#pragma once

#include "ir/op.h"

namespace swage::op {

// x / sqrt(mean(x * x) + epsilon) over `axes`, which are sorted. With `center`, x first loses its
// mean. A scale and a shift are pointwise nodes after it.
struct Normalize {
  static constexpr std::string_view name = "normalize";
  Axes axes = {};
  double epsilon = 0;
  bool center = true;

  static void fields(auto& self, auto&& visit) {
    visit("axes", self.axes);
    visit("epsilon", self.epsilon);
    visit("center", self.center);
  }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
