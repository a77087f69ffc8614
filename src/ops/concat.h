#pragma once

#include "ir/op.h"

namespace swage::op {

// Joins one or more inputs along `axis`.
struct Concat {
  static constexpr std::string_view name = "concat";
  int axis = 0;

  static void fields(auto& self, auto&& visit) { visit("axis", self.axis); }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
