#pragma once

#include "ir/op.h"

namespace swage::op {

// A tensor that the caller provides.
struct Input {
  static constexpr std::string_view name = "input";
  DType dtype = DType::f32;
  Shape shape = {};

  static void fields(auto& self, auto&& visit) {
    visit("dtype", self.dtype);
    visit("shape", self.shape);
  }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
