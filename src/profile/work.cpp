#include "profile/work.h"

#include <algorithm>
#include <set>

#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/pool.h"

namespace swage::profiling {
namespace {

using Kind = Instruction::Kind;
using Loops = std::set<int>;

Shape loop_extents(const Layer& layer) {
  Shape extents = layer.shape;
  extents.insert(extents.end(), layer.window.begin(), layer.window.end());
  return extents;
}

Loops loops_in(const Dim& index) {
  Loops loops;
  index.for_each_leaf([&](const Atom& leaf) {
    if (leaf.kind == Atom::Kind::coordinate) loops.insert(leaf.loop);
  });
  return loops;
}

// For each instruction, the loops with which its value changes.
std::vector<Loops> loops_of(const Expr& expr, const Layer& layer) {
  const int rank = static_cast<int>(layer.shape.size());
  std::vector<Loops> all;
  for (const Instruction& instruction : expr) {
    Loops loops = loops_in(instruction.index);
    for (const int arg : instruction.args) loops.insert(all[arg].begin(), all[arg].end());
    if (instruction.kind == Kind::reduce) loops.erase(loops.lower_bound(rank), loops.end());
    for (int loop = 0; instruction.kind == Kind::anchor && loop < rank; ++loop) loops.insert(loop);
    all.push_back(std::move(loops));
  }
  return all;
}

double points_of(const Loops& loops, const Shape& extents, const Sizes& sizes) {
  Shape chosen;
  for (const int loop : loops) chosen.push_back(extents.at(loop));
  return count_of(chosen, sizes);
}

// Empty unless the anchor slides a filter.
Shape taps_of(const Layer& layer) {
  if (const auto* pool = layer.anchor.as<op::Pool>()) return to_shape(pool->taps);
  if (!layer.anchor.is<op::Conv>()) return {};
  const Shape& weights = layer.operands[1].shape;
  return {weights.begin() + 2, weights.end()};
}

Access read_operand(const Layer& layer, size_t operand, const Sizes& sizes) {
  const View& view = layer.operands[operand];
  std::vector<int64_t> extents = evaluate(view.shape, sizes);
  // A stride that is longer than the filter skips pixels.
  const Shape taps = operand == 0 ? taps_of(layer) : Shape();
  for (size_t axis = 2; axis < 2 + taps.size(); ++axis) {
    extents[axis] =
        std::min(extents[axis], layer.shape[axis].evaluate(sizes) * taps[axis - 2].evaluate(sizes));
  }
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (view.strides[axis] == 0) extents[axis] = std::min<int64_t>(extents[axis], 1);
  }
  return {view.buffer, false, count_of(to_shape(extents), sizes), view};
}

void add_accesses(const Expr& expr, const Layer& layer, const Sizes& sizes,
                  std::vector<Access>& accesses) {
  const Shape extents = loop_extents(layer);
  const std::vector<Loops> loops = loops_of(expr, layer);
  for (size_t i = 0; i < expr.size(); ++i) {
    const Instruction& instruction = expr[i];
    const bool writes = instruction.kind == Kind::store;
    if (!writes && !instruction.reads()) continue;
    const bool is_gathered = instruction.is_statistic() || (!writes && !instruction.args.empty());
    accesses.push_back(
        {instruction.buffer, writes, points_of(loops[i], extents, sizes),
         is_gathered ? std::nullopt : as_view(instruction.buffer, instruction.index, extents)});
  }
}

double count_operations(const Layer& layer, const Sizes& sizes) {
  const Shape extents = loop_extents(layer);
  const std::vector<Loops> loops = loops_of(layer.body, layer);
  double operations = 0;
  for (size_t i = 0; i < layer.body.size(); ++i) {
    const Kind kind = layer.body[i].kind;
    const double points = points_of(loops[i], extents, sizes);
    if (kind == Kind::apply) operations += points;
    if (kind == Kind::reduce) operations += points * count_of(layer.window, sizes);
    if (kind == Kind::anchor) operations += points * count_of(taps_of(layer), sizes);
  }
  return operations;
}

}  // namespace

double count_of(std::span<const Dim> extents, const Sizes& sizes) {
  double count = 1;
  for (const Dim& extent : extents)
    count *= static_cast<double>(std::max<int64_t>(extent.evaluate(sizes), 0));
  return count;
}

std::vector<Access> accesses_of(const Layer& layer, const Sizes& sizes) {
  std::vector<Access> accesses;
  for (const Layer& part : layer.parts) {
    std::ranges::copy_if(
        accesses_of(part, sizes), std::back_inserter(accesses),
        [&](const Access& access) { return !layer.buffers.at(access.buffer).internal; });
  }
  if (!accesses.empty()) return accesses;
  for (size_t i = 0; i < layer.operands.size(); ++i)
    accesses.push_back(read_operand(layer, i, sizes));
  if (layer.attention) add_accesses(layer.attention->scores, layer, sizes, accesses);
  add_accesses(layer.body, layer, sizes, accesses);
  const Shape stored = layer.stores_window ? loop_extents(layer) : layer.shape;
  accesses.push_back(
      {layer.store_buffer, true, count_of(stored, sizes),
       layer.body.empty() ? std::nullopt : as_view(layer.store_buffer, layer.store_index, stored)});
  return accesses;
}

double bytes_of(const Layer& layer, const Sizes& sizes) {
  const std::vector<Access> accesses = accesses_of(layer, sizes);
  if (accesses.back().elements == 0) return 0;  // nothing is launched
  std::vector<double> elements(layer.buffers.size());
  for (const Access& access : accesses) elements[access.buffer] += access.elements;
  double bytes = 0;
  for (size_t i = 0; i < elements.size(); ++i) {
    const BufferUse& buffer = layer.buffers[i];
    bytes += std::min(elements[i], count_of({&buffer.size, 1}, sizes)) *
             static_cast<double>(size_of(buffer.dtype));
  }
  return bytes;
}

double flops_of(const Layer& layer, const Sizes& sizes) {
  if (!has_products(layer)) return count_operations(layer, sizes);
  double of_parts = 0;
  for (const Layer& part : layer.parts) of_parts += has_products(part) ? flops_of(part, sizes) : 0;
  if (!layer.parts.empty()) return of_parts;
  const double results = count_of(layer.shape, sizes);
  if (layer.anchor.is<op::Conv>())
    return 2 * results * count_of(std::span(layer.operands[1].shape).subspan(1), sizes);
  const Shape& left = layer.operands[0].shape;
  if (!layer.attention) return 2 * results * count_of(std::span(left).last(1), sizes);
  Shape scores = layer.shape;
  scores.back() = left.back();
  return 2 * (count_of(scores, sizes) + results) * count_of(layer.window, sizes);
}

bool has_products(const Layer& layer) {
  return layer.attention || layer.anchor.is<op::Conv>() || layer.anchor.is<op::MatMul>() ||
         std::ranges::any_of(layer.parts, has_products);
}

std::string kind_of(const Layer& layer) {
  const auto has = [&](Kind kind) {
    return std::ranges::count(layer.body, kind, &Instruction::kind) > 0;
  };
  if (!layer.parts.empty()) return kind_of(layer.parts.front());
  if (layer.attention) return "attention";
  if (layer.anchor) return std::string(layer.anchor.name());
  if (has(Kind::reduce)) return "reduce";
  return has(Kind::apply) ? "pointwise" : "copy";
}

}  // namespace swage::profiling
