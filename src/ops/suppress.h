#pragma once

#include "ir/op.h"

namespace swage::op {

// Non-maximum suppression, for each image and class. It takes
// - f32 boxes [images, n, 4], as their lower corner and then their upper one;
// - f32 scores and bool candidates, both [images, classes, n];
// - the f32 scalar that a box's intersection over union with each better choice may not exceed;
// - the i64 scalar that limits the number of choices.
// It gives i64 [images, classes, count]: the chosen boxes in the order of a descending Sort, and
// then -1.
struct Suppress {
  static constexpr std::string_view name = "suppress";
  Dim count = {};

  static void fields(auto& self, auto&& visit) { visit("count", self.count); }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
