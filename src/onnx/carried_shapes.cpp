#include "onnx/carried_shapes.h"

#include <fmt/core.h>

#include <algorithm>

#include "onnx/call.h"
#include "swage/error.h"

namespace swage::onnx {
namespace {

// Growth that is not steady is followed trip by trip, and only so far.
constexpr int64_t kMostFollowedTrips = 12;

void expect_same_kind(size_t index, const TensorType& before, const TensorType& after) {
  const std::string change = fmt::format("its carried value {} is {}, and {} after a trip", index,
                                         to_string(before), to_string(after));
  if (before.dtype != after.dtype) throw_invalid(change);
  if (before.rank() == after.rank()) return;
  throw UnsupportedError(
      {.cause = change, .cure = "give the first value as many axes as the later ones"});
}

}  // namespace

TensorType CarriedShapes::type(size_t index) const {
  TensorType type = initial_[index].type();
  for (size_t axis = 0; axis < type.shape.size(); ++axis) {
    const auto found = varying_.find({index, axis});
    if (found != varying_.end()) type.shape[axis] = found->second.symbol.dim();
  }
  return type;
}

std::vector<Symbol> CarriedShapes::varying() const {
  std::vector<Symbol> symbols;
  symbols.reserve(varying_.size());
  for (const auto& [place, extent] : varying_) symbols.push_back(extent.symbol);
  return symbols;
}

Dim CarriedShapes::at_start(const Dim& dim) const {
  return dim.substitute([&](const Atom& leaf) -> std::optional<Dim> {
    for (const auto& [place, extent] : varying_) {
      if (extent.symbol.name == leaf.name) return initial_[place.first].shape()[place.second];
    }
    return std::nullopt;
  });
}

bool CarriedShapes::widen(const std::vector<Value>& next, int64_t trips) {
  bool changed = false;
  for (size_t index = 0; index < next.size(); ++index) {
    const TensorType before = type(index);
    expect_same_kind(index, before, next[index].type());
    for (size_t axis = 0; axis < before.shape.size(); ++axis) {
      const Dim& first = before.shape[axis];
      const Dim& after = next[index].shape()[axis];
      if (after == first) continue;
      const auto [entry, is_new] = varying_.try_emplace({index, axis});
      Varying& extent = entry->second;
      if (is_new) {
        extent.symbol =
            builder_.new_symbol(fmt::format("axis {} of carried value {}", axis, index),
                                {std::max<int64_t>(first.min(), 0), first.opt(), first.max()});
      }
      changed |= cover(extent, after, std::max<int64_t>(trips, 1)) || is_new;
      // A symbol with a range of one value would be a constant.
      Range& range = extent.symbol.range;
      range.max = std::max(range.max, range.min + 1);
    }
  }
  return changed;
}

bool CarriedShapes::cover(Varying& extent, const Dim& next, int64_t trips) {
  Range& range = extent.symbol.range;
  const Range before = range;
  const int64_t least = std::max<int64_t>(next.min(), 0);
  if (least < range.min) range.min = extent.trips_covered == 0 ? least : 0;
  if (extent.trips_covered < std::min(trips, kMostFollowedTrips) && next.max() > range.max) {
    const int64_t growth = std::min(next.max(), kLargestExtent) - range.max;
    const int64_t ahead = growth == extent.last_growth ? trips - extent.trips_covered : 1;
    range.max = std::min(range.max + growth * ahead, kLargestExtent);
    extent.last_growth = growth;
    extent.trips_covered += ahead;
  } else if (extent.trips_covered == 0) {
    extent.trips_covered = 1;
  }
  // Nothing can be tuned on an empty tensor.
  if (range.opt == 0) range.opt = std::clamp(next.opt(), range.min, range.max);
  return range.min != before.min || range.max != before.max || range.opt != before.opt;
}

}  // namespace swage::onnx
