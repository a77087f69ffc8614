#pragma once

#include "ir/op.h"
#include "ops/fn.h"

namespace swage::op {

// The running sums or products along each row of [rows, n], each with its own element.
struct Scan {
  static constexpr std::string_view name = "scan";
  Reduction kind = Reduction::sum;

  static void fields(auto& self, auto&& visit) { visit("kind", self.kind); }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
