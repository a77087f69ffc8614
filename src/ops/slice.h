#pragma once

#include "ir/op.h"

namespace swage::op {

// result[i] = input[starts + i * steps], on every axis. Steps may be negative, but not 0. Nothing
// is clamped: a slice that is not empty must lie inside the input.
struct Slice {
  static constexpr std::string_view name = "slice";
  std::vector<Dim> starts;
  Ints steps;
  Shape shape;

  static void fields(auto& self, auto&& visit) {
    visit("starts", self.starts);
    visit("steps", self.steps);
    visit("shape", self.shape);
  }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
