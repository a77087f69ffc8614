#pragma once

#include "ir/op.h"
#include "ops/fn.h"

namespace swage::op {

// Combines the elements along `axes`, which are sorted and stay in the result with extent 1.
struct Reduce {
  static constexpr std::string_view name = "reduce";
  Reduction kind = Reduction::sum;
  Axes axes = {};

  static void fields(auto& self, auto&& visit) {
    visit("kind", self.kind);
    visit("axes", self.axes);
  }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
