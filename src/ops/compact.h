#pragma once

#include "ir/op.h"

namespace swage::op {

// From bool [n] to i64 [n + 1]: how many are true, then their positions in order, then zeros.
struct Compact {
  static constexpr std::string_view name = "compact";

  static void fields(auto&, auto&&) {}

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
