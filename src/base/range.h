#pragma once

#include <cstdint>

namespace swage {

inline constexpr int64_t kLargestExtent = (int64_t{1} << 31) - 1;

// The values of a named dimension. The default is a size of which nothing is known.
struct Range {
  int64_t min = 0;
  int64_t opt = 1;
  int64_t max = kLargestExtent;

  bool contains(int64_t value) const { return value >= min && value <= max; }
  bool operator==(const Range&) const = default;

  static void fields(auto& self, auto&& visit) {
    visit("min", self.min);
    visit("opt", self.opt);
    visit("max", self.max);
  }
};

}  // namespace swage
