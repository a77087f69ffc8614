#pragma once

#include "ir/op.h"

namespace swage::op {

// result[i] = input[(start + i) % extent] along `axis`, where 0 <= start <= extent. Only lowering
// makes it, so no plan holds it.
struct Roll {
  static constexpr std::string_view name = "roll";
  int axis = 0;
  Dim start = {};

  static void fields(auto& self, auto&& visit) {
    visit("axis", self.axis);
    visit("start", self.start);
  }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
