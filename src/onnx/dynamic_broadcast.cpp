#include "onnx/dynamic_broadcast.h"

#include <algorithm>
#include <set>

namespace swage::onnx {
namespace {

// An operand that is this much smaller, such as a mask, never decides an extent. That keeps the
// shapes of a network's activations simple.
constexpr int64_t kMinorFactor = 2;

std::set<std::string> names_in(const Dim& dim) {
  std::set<std::string> names;
  dim.for_each_leaf([&](const Atom& leaf) { names.insert(leaf.name); });
  return names;
}

// Two formulas over the same dimensions, as in a skip connection, are meant to be equal.
bool may_stretch(const Dim& from, const Dim& to) {
  return !from.is_constant() && from.min() <= 1 && from.max() >= 1 && to != 1 &&
         names_in(from) != names_in(to);
}

}  // namespace

Dim joint_extent(const Dim& a, const Dim& b) {
  if (a == 1) return b;
  if (!may_stretch(a, b) || (!b.is_constant() && std::ranges::includes(names_in(a), names_in(b))))
    return a;
  if (!may_stretch(b, a) || std::ranges::includes(names_in(b), names_in(a))) return b;
  return a.min() >= 1 && b.min() >= 1 ? max(a, b) : a;
}

Value stretch(Builder& b, Value x, int axis, const Dim& to) {
  const Dim from = x.shape()[axis];
  if (!may_stretch(from, to)) return x;
  const Dim is_one = 1 - min(max(from - 1, 1 - from), 1);
  b.require_equal(from + is_one * (to - from), to,
                  "the extents of an axis that does not broadcast");
  Shape shape = x.shape();
  shape[axis] = to;
  return b.gather(x, {axis}, {b.positions(shape, axis)});  // which clamps
}

void stretch_operands(Builder& b, std::vector<Value>& operands, int kept_axes) {
  if (std::ranges::all_of(operands, [](Value x) { return is_static(x.shape()); })) return;
  using Sized = std::pair<int64_t, Value>;
  std::vector<Sized> largest_first;
  largest_first.reserve(operands.size());
  for (const Value& x : operands) largest_first.emplace_back(product(x.shape()).max(), x);
  std::ranges::stable_sort(largest_first, std::greater(), &Sized::first);
  const int rank = std::ranges::max(operands, {}, &Value::rank).rank();
  for (int back = kept_axes + 1; back <= rank; ++back) {
    Dim extent = 1;
    for (const auto& [size, x] : largest_first) {
      if (x.rank() < back) continue;
      const Dim& own = x.shape()[x.rank() - back];
      const bool is_minor = size < largest_first.front().first / kMinorFactor;
      if (extent == 1 || !is_minor || !may_stretch(own, extent)) extent = joint_extent(extent, own);
    }
    for (Value& x : operands) {
      if (x.rank() >= back) x = stretch(b, x, x.rank() - back, extent);
    }
  }
}

}  // namespace swage::onnx
