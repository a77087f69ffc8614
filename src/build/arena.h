#pragma once

#include <cstdint>
#include <vector>

namespace swage {

// A buffer that is in use from step `first` to step `last`, both included.
struct Lifetime {
  int64_t bytes = 0;
  int first = 0;
  int last = 0;
};

struct ArenaLayout {
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
};

// Steps `first` to `last` repeat, so a buffer that is used both in and outside them lives in all.
void keep_through_loop(std::vector<Lifetime>& buffers, int first, int last);

// Buffers that are in use at the same step do not overlap.
ArenaLayout place_in_arena(const std::vector<Lifetime>& buffers);

}  // namespace swage
