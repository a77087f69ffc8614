#include "ops/walk.h"

#include <cstring>

#include "base/check.h"

namespace swage::op {
namespace {

// Drops the axes of extent 1, and merges neighbours that every placement crosses evenly.
std::vector<Stretch> merged_axes(const Ints& shape, const std::vector<Placement>& placements) {
  std::vector<Stretch> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    Stretch next = {.count = shape[axis]};
    bool merges = !axes.empty();
    for (size_t p = 0; p < placements.size(); ++p) {
      next.steps[p] = placements[p].strides[axis];
      merges = merges && axes.back().steps[p] == next.steps[p] * next.count;
    }
    if (merges) {
      next.count *= axes.back().count;
      axes.pop_back();
    }
    axes.push_back(next);
  }
  if (axes.empty()) axes.emplace_back();
  return axes;
}

template <int64_t kBytes>
void copy_stretch(const std::byte* from, std::byte* to, const Stretch& stretch) {
  for (int64_t i = 0; i < stretch.count; ++i) {
    std::memcpy(to + stretch.at(1, i) * kBytes, from + stretch.at(0, i) * kBytes, kBytes);
  }
}

}  // namespace

Placement row_major(const Ints& shape) {
  Ints strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return {0, std::move(strides)};
}

Placement stretched(const Ints& shape, int rank) {
  Placement placement = row_major(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) placement.strides[axis] = 0;
  }
  placement.strides.insert(placement.strides.begin(), rank - shape.size(), 0);
  return placement;
}

void walk(const Ints& shape, const std::vector<Placement>& placements,
          const std::function<void(const Stretch&)>& visit) {
  SWAGE_ASSERT(placements.size() <= Stretch::kMostPlacements);
  if (count_of(shape) == 0) return;
  std::vector<Stretch> axes = merged_axes(shape, placements);
  Stretch stretch = axes.back();
  axes.pop_back();

  Ints extents;
  for (const Stretch& axis : axes) extents.push_back(axis.count);
  Ints coordinate(axes.size());
  do {
    for (size_t p = 0; p < placements.size(); ++p) {
      stretch.starts[p] = placements[p].start;
      for (size_t i = 0; i < axes.size(); ++i)
        stretch.starts[p] += coordinate[i] * axes[i].steps[p];
    }
    visit(stretch);
  } while (next_coordinate(coordinate, extents));
}

void copy_elements(const Ints& shape, const Tensor& from, const Placement& source, Tensor& to,
                   const Placement& target) {
  const auto* in = static_cast<const std::byte*>(from.data());
  auto* out = static_cast<std::byte*>(to.data());
  const size_t bytes = size_of(to.dtype());
  walk(shape, {source, target}, [&](const Stretch& stretch) {
    switch (bytes) {
      case 1: return copy_stretch<1>(in, out, stretch);
      case 2: return copy_stretch<2>(in, out, stretch);
      case 4: return copy_stretch<4>(in, out, stretch);
      case 8: return copy_stretch<8>(in, out, stretch);
      default: SWAGE_UNREACHABLE();
    }
  });
}

void copy_broadcast(const Tensor& from, Tensor& to) {
  copy_elements(to.shape(), from, stretched(from.shape(), to.rank()), to, row_major(to.shape()));
}

int64_t count_of(std::span<const int64_t> extents) {
  int64_t count = 1;
  for (const int64_t extent : extents) count *= extent;
  return count;
}

bool next_coordinate(Ints& coordinate, std::span<const int64_t> extents) {
  for (size_t axis = extents.size(); axis-- > 0;) {
    if (++coordinate[axis] < extents[axis]) return true;
    coordinate[axis] = 0;
  }
  return false;
}

}  // namespace swage::op
