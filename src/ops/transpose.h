#pragma once

#include "ir/op.h"

namespace swage::op {

// Axis i of the result is axis perm[i] of the input.
struct Transpose {
  static constexpr std::string_view name = "transpose";
  Axes perm;

  static void fields(auto& self, auto&& visit) { visit("perm", self.perm); }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
