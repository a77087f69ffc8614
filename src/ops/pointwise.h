#pragma once

#include "ir/op.h"
#include "ops/fn.h"

namespace swage::op {

// Applies `fn` to each element. The operands have one type (but for the bool condition of `select`)
// and broadcast as in NumPy. Only an extent that is the constant 1 broadcasts.
struct Pointwise {
  static constexpr std::string_view name = "pointwise";
  Fn fn = Fn::add;

  static void fields(auto& self, auto&& visit) { visit("fn", self.fn); }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
