#pragma once

#include "ir/op.h"

namespace swage::op {

// Counts negative i64 indices from the end of an axis of `extent`. One that is still outside the
// axis fails the run, with an error that names the node.
struct CheckIndex {
  static constexpr std::string_view name = "check_index";
  Dim extent;

  static void fields(auto& self, auto&& visit) { visit("extent", self.extent); }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
