#pragma once

#include "ir/op.h"

namespace swage::op {

// How a filter slides, with one entry for each spatial axis. Output `o` and tap `t` meet the input
// at `o * strides - before + t * dilations`.
struct Window {
  Ints strides = {};
  Ints dilations = {};
  std::vector<Dim> before = {};
  std::vector<Dim> after = {};

  static void fields(auto& self, auto&& visit) {
    visit("strides", self.strides);
    visit("dilations", self.dilations);
    visit("before", self.before);
    visit("after", self.after);
  }

  int rank() const { return static_cast<int>(strides.size()); }

  Dim output_extent(int axis, const Dim& input, const Dim& taps) const {
    const Dim reach = (taps - 1) * dilations[axis] + 1;
    return floor_div(input + before[axis] + after[axis] - reach, strides[axis]) + 1;
  }
};

}  // namespace swage::op
