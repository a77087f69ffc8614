#pragma once

#include "ir/op.h"

namespace swage::op {

// Surrounds the first input with the second, a scalar of its type. A negative amount crops.
struct Pad {
  static constexpr std::string_view name = "pad";
  std::vector<Dim> before;
  std::vector<Dim> after;

  static void fields(auto& self, auto&& visit) {
    visit("before", self.before);
    visit("after", self.after);
  }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
