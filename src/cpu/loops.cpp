#include "cpu/loops.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/check.h"
#include "cpu/lanes.h"

namespace swage::cpu {
namespace {

constexpr size_t kMostLoops = 56;
constexpr int64_t kVectorLanes = 16;
constexpr int64_t kTransposedColumns = 64;

// In units of one strided access.
constexpr double kContiguousCost = 0.1;
constexpr double kComputedIndexCost = 6;
constexpr double kRowCost = 4;

std::optional<int> linear_loop(const Dim::Term& term) {
  if (term.factors.size() != 1 || term.factors[0]->kind != Atom::Kind::coordinate) return {};
  return term.factors[0]->loop;
}

// Loop `loop` is to become two, of which the inner has `inner` trips.
struct Split {
  int loop = 0;
  int64_t inner = 1;
};

class Planner {
 public:
  explicit Planner(const Layer& layer) {
    for (const Dim& extent : layer.shape) add_loop(extent.constant(), false);
    for (const Dim& extent : layer.window) add_loop(extent.constant(), true);
    for (const Instruction& instruction : layer.body) nest_.indices.push_back(instruction.index);
    nest_.indices.push_back(layer.store_index);
  }

  LoopNest plan() && {
    while (split_one()) {
    }
    while (merge_one()) {
    }
    choose_block();
    order_loops();
    return std::move(nest_);
  }

 private:
  int count() const { return static_cast<int>(nest_.loops.size()); }
  int64_t extent(int loop) const { return nest_.loops[loop].extent; }
  bool in_window(int loop) const { return nest_.loops[loop].in_window; }
  Dim coordinate(int loop) const { return Dim::coordinate(loop, extent(loop)); }

  int add_loop(int64_t extent, bool in_window) {
    nest_.loops.push_back({.extent = extent, .in_window = in_window});
    return count() - 1;
  }

  void replace(int loop, const Dim& value) {
    for (Dim& index : nest_.indices) {
      index = index.substitute([&](const Atom& atom) {
        return atom.loop == loop ? std::optional(value) : std::nullopt;
      });
    }
  }

  // The indices that vary. That of the store comes last in any case.
  std::vector<Affine> accesses() const {
    std::vector<Affine> result;
    for (const Dim& index : nest_.indices) {
      if (!index.is_constant() || &index == &nest_.indices.back()) {
        result.emplace_back(index, nest_.loops.size());
      }
    }
    return result;
  }

  // (k * #i + ...) / d and its remainder lose #i when that is split at d / k.
  std::optional<Split> split_for(const Atom& division) const {
    const int64_t divisor = division.right.constant();
    for (const Dim::Term& term : division.left.terms()) {
      const std::optional<int> loop = linear_loop(term);
      if (!loop || divisor % term.coefficient != 0) continue;
      const int64_t inner = divisor / term.coefficient;
      if (inner > 1 && inner < extent(*loop) && extent(*loop) % inner == 0) return {{*loop, inner}};
    }
    return {};
  }

  std::optional<Split> find_split(const Dim& index) const {
    for (const Dim::Term& term : index.terms()) {
      for (const AtomPtr& atom : term.factors) {
        if (atom->kind != Atom::Kind::floor_div && atom->kind != Atom::Kind::mod) continue;
        if (const auto split = find_split(atom->left)) return split;
        if (!atom->right.is_constant()) continue;
        if (const auto split = split_for(*atom)) return split;
      }
    }
    return {};
  }

  // Makes the indices of most reshapes linear.
  bool split_one() {
    if (nest_.loops.size() >= kMostLoops) return false;
    for (const Dim& index : nest_.indices) {
      const std::optional<Split> split = find_split(index);
      if (!split) continue;
      const int inner = add_loop(split->inner, in_window(split->loop));
      nest_.loops[split->loop].extent /= split->inner;
      replace(split->loop, coordinate(split->loop) * split->inner + coordinate(inner));
      return true;
    }
    return false;
  }

  bool can_merge(int outer, int inner, const std::vector<Affine>& all) const {
    if (outer == inner || extent(outer) <= 1 || extent(inner) <= 1) return false;
    return in_window(outer) == in_window(inner) && std::ranges::all_of(all, [&](const Affine& at) {
             return (at.rest_loops & (loop_bit(outer) | loop_bit(inner))) == 0 &&
                    at.strides[outer] == at.strides[inner] * extent(inner);
           });
  }

  bool merge_one() {
    const std::vector<Affine> all = accesses();
    for (int outer = 0; outer < count(); ++outer) {
      for (int inner = 0; inner < count(); ++inner) {
        if (!can_merge(outer, inner, all)) continue;
        nest_.loops[inner].extent *= std::exchange(nest_.loops[outer].extent, 1);
        replace(outer, 0);
        replace(inner, coordinate(inner));
        return true;
      }
    }
    return false;
  }

  // The share of the points, window included, at which an access is made.
  double frequency(const Affine& access) const {
    const LoopSet used = access.strided_loops() | access.rest_loops;
    double points = 1;
    for (int loop = 0; loop < count(); ++loop) {
      if (!in_window(loop)) continue;
      if ((used & loop_bit(loop)) != 0) return 1;
      points *= static_cast<double>(std::max<int64_t>(extent(loop), 1));
    }
    return 1 / points;
  }

  double column_cost(int loop, const std::vector<Affine>& all) const {
    double cost = 0;
    for (const Affine& access : all) {
      const int64_t stride = access.strides[loop];
      double each = stride == 0 || stride == 1 ? kContiguousCost : 1;
      if ((access.rest_loops & loop_bit(loop)) != 0) each = kComputedIndexCost;
      cost += frequency(access) * (each + kRowCost / static_cast<double>(extent(loop)));
    }
    return cost;
  }

  // Prefers rows that lie close together, and that are enough to fill a block.
  double row_cost(int loop, const std::vector<Affine>& all) const {
    const auto lanes = static_cast<double>(extent(loop) * extent(nest_.column));
    double cost = kLanesInBlock / lanes;
    for (const Affine& access : all) {
      cost += frequency(access) * std::log2(1 + std::abs(access.strides[loop]));
    }
    return cost;
  }

  // A new loop of one trip if none is eligible.
  int cheapest(auto is_eligible, auto cost_of) {
    int best = -1;
    for (int loop = 0; loop < count(); ++loop) {
      if (extent(loop) <= 1 || !is_eligible(loop)) continue;
      if (best < 0 || cost_of(loop) <= cost_of(best)) best = loop;
    }
    return best >= 0 ? best : add_loop(1, false);
  }

  // Steps of equal length, as far as whole vectors allow.
  void limit_step(int loop, int64_t most, int64_t multiple) {
    const int64_t length = std::max<int64_t>(extent(loop), 1);
    const int64_t trips = (length + most - 1) / most;
    const int64_t even = (length + trips - 1) / trips;
    nest_.loops[loop].step = std::min(length, (even + multiple - 1) / multiple * multiple);
  }

  void choose_block() {
    const std::vector<Affine> all = accesses();
    nest_.column = cheapest([](int) { return true; }, [&](int at) { return column_cost(at, all); });
    nest_.row = cheapest([&](int at) { return at != nest_.column && !in_window(at); },
                         [&](int at) { return row_cost(at, all); });

    // A transposition needs enough rows to use the whole of each cache line.
    const bool transposes = std::ranges::any_of(accesses(), [&](const Affine& access) {
      return access.strides[nest_.row] == 1 && std::abs(access.strides[nest_.column]) > 1;
    });
    const int64_t columns = std::max(kTransposedColumns, kLanesInBlock / extent(nest_.row));
    limit_step(nest_.column, transposes ? columns / kVectorLanes * kVectorLanes : kLanesInBlock,
               kVectorLanes);
    limit_step(nest_.row, kLanesInBlock / nest_.loops[nest_.column].step, 1);
  }

  void order_loops() {
    Ints reach(nest_.loops.size());
    for (const Affine& access : accesses()) {
      for (int loop = 0; loop < count(); ++loop) reach[loop] += std::abs(access.strides[loop]);
    }
    for (int loop = 0; loop < count(); ++loop) {
      if (nest_.loops[loop].trips() == 1) continue;
      (in_window(loop) ? nest_.window : nest_.outer).push_back(loop);
    }
    const auto reaches_less = [&](int a, int b) {
      return std::pair(reach[a], b) < std::pair(reach[b], a);
    };
    std::ranges::sort(nest_.outer, reaches_less);
    std::ranges::sort(nest_.window, reaches_less);
  }

  LoopNest nest_;
};

}  // namespace

Affine::Affine(const Dim& index, size_t loops) : offset(index.constant_term()), strides(loops) {
  for (const Dim::Term& term : index.terms()) {
    if (const std::optional<int> loop = linear_loop(term)) {
      strides.at(*loop) += term.coefficient;
    } else {
      rest.push_back(term);
    }
  }
  Dim::from_terms(rest).for_each_leaf([&](const Atom& leaf) { rest_loops |= loop_bit(leaf.loop); });
}

LoopSet Affine::strided_loops() const {
  LoopSet result = 0;
  for (size_t loop = 0; loop < strides.size(); ++loop) {
    if (strides[loop] != 0) result |= loop_bit(static_cast<int>(loop));
  }
  return result;
}

LoopNest plan_loops(const Layer& layer) {
  SWAGE_ASSERT(layer.shape.size() + layer.window.size() <= kMostLoops);
  return Planner(layer).plan();
}

}  // namespace swage::cpu
