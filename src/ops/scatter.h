#pragma once

#include <optional>

#include "ir/op.h"
#include "ops/fn.h"

namespace swage::op {

// Takes data [n, width], i64 targets [m] and updates [m, width]. In order, each row of the updates
// replaces its target row of the data, or is combined with it. A target outside the data is
// ignored; CheckIndex makes it an error.
struct Scatter {
  static constexpr std::string_view name = "scatter";
  std::optional<Reduction> reduction = {};

  static void fields(auto& self, auto&& visit) { visit("reduction", self.reduction); }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
