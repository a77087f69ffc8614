#pragma once

#include "ir/op.h"

namespace swage::op {

// The i64 vector 0, 1, ..., count - 1.
struct Iota {
  static constexpr std::string_view name = "iota";
  Dim count;

  static void fields(auto& self, auto&& visit) { visit("count", self.count); }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
