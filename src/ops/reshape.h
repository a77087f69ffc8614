#pragma once

#include "ir/op.h"

namespace swage::op {

// The same elements in row-major order, under another shape.
struct Reshape {
  static constexpr std::string_view name = "reshape";
  Shape shape;

  static void fields(auto& self, auto&& visit) { visit("shape", self.shape); }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
