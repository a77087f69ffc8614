#pragma once

#include <map>
#include <utility>
#include <vector>

#include "ir/builder.h"

namespace swage::onnx {

// Finds out which extents of a loop's carried values change from trip to trip, and their ranges, by
// looking at what the body makes of wider and wider ones.
class CarriedShapes {
 public:
  CarriedShapes(Builder& builder, std::vector<Value> initial)
      : builder_(builder), initial_(std::move(initial)) {}

  TensorType type(size_t index) const;
  std::vector<Symbol> varying() const;

  // `dim` with each varying extent as it is before the first trip.
  Dim at_start(const Dim& dim) const;

  // Takes what the body gave for the present types. Returns whether they had to change, to last for
  // so many trips. An extent that outgrows its range all the same fails the run.
  bool widen(const std::vector<Value>& next, int64_t trips);

 private:
  struct Varying {
    Symbol symbol;
    int64_t last_growth = 0;
    int64_t trips_covered = 0;
  };

  static bool cover(Varying& extent, const Dim& next, int64_t trips);

  Builder& builder_;
  std::vector<Value> initial_;
  std::map<std::pair<size_t, size_t>, Varying> varying_;  // by value and axis
};

}  // namespace swage::onnx
