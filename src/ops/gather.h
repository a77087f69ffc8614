#pragma once

#include "ir/op.h"

namespace swage::op {

// Takes data, and then an i64 index for each of `axes`, all of one rank:
// result[c] = data[c, with c[axes[j]] replaced by index_j[c]]. The indices and the data's other
// axes broadcast. An index is clamped into its axis; CheckIndex makes a bad one an error.
struct Gather {
  static constexpr std::string_view name = "gather";
  Axes axes;

  static void fields(auto& self, auto&& visit) { visit("axes", self.axes); }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
