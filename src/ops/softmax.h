#pragma once

#include "ir/op.h"

namespace swage::op {

// exp(x - max) / sum(exp(x - max)) along `axis`, or its logarithm.
struct Softmax {
  static constexpr std::string_view name = "softmax";
  int axis = 0;
  bool log = false;

  static void fields(auto& self, auto&& visit) {
    visit("axis", self.axis);
    visit("log", self.log);
  }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
