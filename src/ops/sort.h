#pragma once

#include "ir/op.h"

namespace swage::op {

// The i64 positions [rows, count] of the first elements of each row of [rows, n], were it sorted.
// Equal elements keep their order, and NaN is the largest value.
struct Sort {
  static constexpr std::string_view name = "sort";
  Dim count = {};
  bool descending = false;

  static void fields(auto& self, auto&& visit) {
    visit("count", self.count);
    visit("descending", self.descending);
  }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
