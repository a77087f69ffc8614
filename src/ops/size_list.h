#pragma once

#include "ir/op.h"

namespace swage::op {

// An i64 tensor whose elements, in row-major order, are expressions of named dimensions.
struct SizeList {
  static constexpr std::string_view name = "size_list";
  Ints shape = {};
  std::vector<Dim> values = {};

  static void fields(auto& self, auto&& visit) {
    visit("shape", self.shape);
    visit("values", self.values);
  }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
