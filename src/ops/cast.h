#pragma once

#include "ir/op.h"

namespace swage::op {

// Converts each element as Tensor::cast does. Its rounding is never optimised away.
struct Cast {
  static constexpr std::string_view name = "cast";
  DType dtype = DType::f32;

  static void fields(auto& self, auto&& visit) { visit("dtype", self.dtype); }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
