#pragma once

// The indexing of the reference evaluation. No kernel may share it, since it judges them.

#include <array>
#include <functional>

#include "ir/op.h"

namespace swage::op {

// The element at a coordinate lies at `start` plus the sum of coordinate times stride.
struct Placement {
  int64_t start = 0;
  Ints strides;
};

Placement row_major(const Ints& shape);

// Reads a row-major tensor of `shape` as if it were broadcast to `rank` axes.
Placement stretched(const Ints& shape, int rank);

// Consecutive coordinates, along which each placement moves in equal steps.
struct Stretch {
  static constexpr int kMostPlacements = 3;

  int64_t count = 1;
  std::array<int64_t, kMostPlacements> starts = {}, steps = {};

  int64_t at(int placement, int64_t i) const { return starts[placement] + i * steps[placement]; }
};

// Covers all coordinates of `shape`, in row-major order.
void walk(const Ints& shape, const std::vector<Placement>& placements,
          const std::function<void(const Stretch&)>& visit);

void copy_elements(const Ints& shape, const Tensor& from, const Placement& source, Tensor& to,
                   const Placement& target);

// Fills `to` with `from`, broadcast.
void copy_broadcast(const Tensor& from, Tensor& to);

int64_t count_of(std::span<const int64_t> extents);

// Moves to the next coordinate in row-major order; after the last it starts again and gives false.
bool next_coordinate(Ints& coordinate, std::span<const int64_t> extents);

}  // namespace swage::op
