#pragma once

#include "ir/op.h"

namespace swage::op {

// Repeats the input along its missing leading axes and its axes of extent 1.
struct Broadcast {
  static constexpr std::string_view name = "broadcast";
  Shape shape;

  static void fields(auto& self, auto&& visit) { visit("shape", self.shape); }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
