// The FoldingBuilder's methods for sizes that only a run can tell.

#include <algorithm>
#include <cmath>

#include "onnx/bounds.h"
#include "onnx/folding_builder.h"
#include "onnx/small_tensors.h"
#include "ops/cast.h"
#include "ops/pointwise.h"
#include "ops/read_sizes.h"
#include "ops/reduce.h"

namespace swage::onnx {
namespace {

constexpr int kDeepestFormula = 12;

// The host computes with the elements of a shape, but leaves longer lists to the device.
constexpr int64_t kLongestOperand = kLargestRank;

// Memory is set aside for the largest size, so a looser bound is as good as none.
constexpr double kLargestBound = 1 << 30;

bool is_foldable(const Op& op) {
  return only_moves(op) || op.is<op::Pointwise, op::Cast, op::Reduce>();
}

}  // namespace

void FoldingBuilder::offer_values(Value input, std::vector<Range> ranges) {
  if (!ranges.empty()) offered_[input] = {&graph(), input, std::move(ranges)};
}

void FoldingBuilder::inherit_values(Value input, const FoldingBuilder& outer, Value source) {
  if (outer.offered_.contains(source)) offered_[input] = outer.offered_.at(source);
}

std::optional<std::vector<Dim>> FoldingBuilder::read_sizes(Value value) {
  if (auto known = known_sizes(value)) return known;
  if (!is_readable(value, kDeepestFormula)) return std::nullopt;
  return known_sizes(as_sizes(value, kDeepestFormula));
}

// Once a size depends on them, each run must check the input's values against their ranges.
const std::vector<Range>& FoldingBuilder::rely_on_values(Value input) {
  const Offer& offer = offered_.at(input);
  return std::ranges::find(offer.graph->inputs, offer.input, &Port::value)->values = offer.ranges;
}

Bounds FoldingBuilder::bounds_in_profile(Value value) {
  return bounds_of(value, [&](Value input) -> Bounds {
    if (!offered_.contains(input)) return {};
    const std::vector<Range>& ranges = rely_on_values(input);
    return {static_cast<double>(std::ranges::min(ranges, {}, &Range::min).min),
            static_cast<double>(std::ranges::max(ranges, {}, &Range::max).max)};
  });
}

std::optional<Range> FoldingBuilder::range_of(Value value) {
  const Bounds bounds = bounds_in_profile(value);
  if (std::abs(bounds.high) > kLargestBound) return std::nullopt;
  const auto high = static_cast<int64_t>(bounds.high);
  const auto low = static_cast<int64_t>(std::clamp(bounds.low, -kLargestBound, bounds.high));
  const int64_t usual = std::clamp((std::max<int64_t>(low, -high) + high + 1) / 2, low, high);
  return Range{low, usual, high};
}

// Whether it is an input with a range for each element.
bool FoldingBuilder::is_listed(Value value) const {
  const auto offer = offered_.find(value);
  return offer != offered_.end() && product(value.shape()) == std::ssize(offer->second.ranges);
}

bool FoldingBuilder::is_readable(Value value, int depth) {
  if (is_float(value.dtype()) || !is_small(value)) return false;
  return is_listed(value) || known_sizes(value) || range_of(value) ||
         has_readable_operands(value, depth);
}

bool FoldingBuilder::has_readable_operands(Value value, int depth) {
  const auto is_operand = [&](Value input) {
    if (is_listed(input) || known_sizes(input)) return true;
    return product(input.shape()).max() <= kLongestOperand && is_readable(input, depth - 1);
  };
  return depth > 0 && is_foldable(value.node->op) &&
         std::ranges::all_of(value.node->inputs, is_operand);
}

// Reads as far upstream as it can, so that sizes with a common source stay related.
Value FoldingBuilder::as_sizes(Value value, int depth) {
  if (known_sizes(value)) return value;
  if (const auto found = read_.find(value); found != read_.end()) return found->second;
  if (is_listed(value)) return read_[value] = read_elements(value, rely_on_values(value));
  if (has_readable_operands(value, depth)) {
    std::vector<Value> inputs;
    for (const Value& input : value.node->inputs) inputs.push_back(as_sizes(input, depth - 1));
    const Value folded = add(value.node->op, std::move(inputs));
    if (known_sizes(folded)) return read_[value] = folded;
  }
  const std::optional<Range> range = range_of(value);
  if (!range) return value;
  return read_[value] =
             read_elements(value, std::vector(product(value.shape()).constant(), *range));
}

Value FoldingBuilder::read_elements(Value value, const std::vector<Range>& ranges) {
  op::ReadSizes read;
  std::vector<Dim> elements;
  for (const Range& range : ranges) {
    elements.push_back(read.symbols.emplace_back(new_symbol("size", range)).dim());
  }
  if (!is_static(elements)) {
    const Wire list = reshape(cast(value, DType::i64), {std::ssize(ranges)});
    graph().add_node(std::move(read), {list}, {source()});
  }
  return cast(sizes(evaluate(value.shape()), std::move(elements)), value.dtype());
}

}  // namespace swage::onnx
