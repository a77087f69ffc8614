#pragma once

#include "ir/op.h"

namespace swage::op {

// A tensor that is known at build time. The graph's text form writes its value.
struct Constant {
  static constexpr std::string_view name = "constant";
  Tensor value;

  static void fields(auto&, auto&&) {}

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
