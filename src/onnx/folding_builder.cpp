#include "onnx/folding_builder.h"

#include <algorithm>
#include <limits>

#include "ir/reference.h"
#include "ops/broadcast.h"
#include "ops/cast.h"
#include "ops/concat.h"
#include "ops/constant.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/pad.h"
#include "ops/pointwise.h"
#include "ops/reduce.h"
#include "ops/reshape.h"
#include "ops/size_list.h"
#include "ops/slice.h"
#include "ops/transpose.h"

namespace swage::onnx {
namespace {

using Dims = std::vector<Dim>;

// Larger constants are weights, which the passes fold.
constexpr int64_t kMostElements = 256;

bool is_small(Value value) {
  const auto is_short = [](const Dim& dim) {
    return dim.is_constant() && dim.constant() <= kMostElements;
  };
  int64_t count = 1;
  for (const Dim& dim : value.shape()) {
    if (!is_short(dim)) return false;
    count = std::min(count * dim.constant(), kMostElements + 1);
  }
  return count <= kMostElements;
}

// Whether each element of the result is a copy of an input's, from a place that is known now.
bool only_moves(const Op& op) {
  if (const auto* slice = op.as<op::Slice>()) return is_static(slice->starts);
  if (const auto* pad = op.as<op::Pad>()) return is_static(pad->before) && is_static(pad->after);
  return op.is<op::Reshape, op::Transpose, op::Broadcast, op::Concat>();
}

Tensor evaluate_now(const Node& node, const std::vector<Tensor>& inputs) {
  Sizes none;
  return evaluate_node(node, inputs, none).front();
}

std::optional<Tensor> fold_constants(Value result) {
  const Node& node = *result.node;
  std::vector<Tensor> inputs;
  for (const Value& input : node.inputs) {
    const Tensor* tensor = known_constant(input);
    if (tensor == nullptr) return std::nullopt;
    inputs.push_back(*tensor);
  }
  if (node.op.is<op::Reshape>() && is_static(result.shape())) {
    return inputs.front().reshaped(evaluate(result.shape()));
  }
  const bool is_cheap = only_moves(node.op) ||
                        node.op.is<op::Pointwise, op::Cast, op::Reduce, op::Iota, op::Gather>();
  if (!is_cheap || !is_small(result) || !std::ranges::all_of(node.inputs, is_small)) {
    return std::nullopt;
  }
  return evaluate_now(node, inputs);
}

// Runs an operator that only moves elements on their numbers, and sees where each one lands.
Dims move_sizes(const Op& op, const std::vector<Value>& inputs, const std::vector<Dims>& elements,
                const Shape& result_shape) {
  Dims all;
  std::vector<Tensor> numbers;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto first = static_cast<int>(all.size());
    all.insert(all.end(), elements[i].begin(), elements[i].end());
    numbers.push_back(Tensor::integers(evaluate(inputs[i].shape()),
                                       axis_range(first, static_cast<int>(all.size()))));
  }
  const Tensor moved = evaluate_now({op, {}, {{DType::i64, result_shape}}, {}}, numbers);
  Dims result;
  for (const int64_t number : moved.values<int64_t>()) result.push_back(all[number]);
  return result;
}

// Exporters write "to the end" as the largest integer, on which arithmetic would overflow.
bool is_moderate(const Dim& dim) {
  return dim.constant_term() >= -kLargestExtent && dim.constant_term() <= kLargestExtent;
}

std::optional<Dim> apply(Fn fn, const Dims& operands) {
  const Dim& a = operands.front();
  const Dim& b = operands.back();
  if (fn == Fn::select && a.is_constant()) return operands[a == 0 ? 2 : 1];
  if (!std::ranges::all_of(operands, is_moderate)) return std::nullopt;
  const bool rounds_down = a.min() >= 0 && b.min() > 0;
  switch (fn) {
    case Fn::neg: return -a;
    case Fn::abs: return max(a, -a);
    case Fn::add: return a + b;
    case Fn::sub: return a - b;
    case Fn::mul: return a * b;
    case Fn::div: return rounds_down ? std::optional(floor_div(a, b)) : std::nullopt;
    case Fn::min: return min(a, b);
    case Fn::max: return max(a, b);
    case Fn::equal: return 1 - is_positive(a - b) - is_positive(b - a);
    case Fn::less: return is_positive(b - a);
    case Fn::less_equal: return 1 - is_positive(a - b);
    case Fn::mod: return mod(a, b);
    case Fn::rem: return rounds_down ? std::optional(mod(a, b)) : std::nullopt;
    case Fn::select: return a * operands[1] + (1 - a) * b;
    default: return std::nullopt;
  }
}

std::optional<Dims> compute_sizes(Fn fn, Value result, const std::vector<Dims>& elements) {
  const std::vector<Value>& inputs = result.node->inputs;
  std::vector<Dims> operands(product(result.shape()).constant());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Dims spread =
        move_sizes(op::Broadcast{result.shape()}, {inputs[i]}, {elements[i]}, result.shape());
    for (size_t at = 0; at < spread.size(); ++at) operands[at].push_back(spread[at]);
  }
  Dims values;
  for (const Dims& each : operands) {
    const std::optional<Dim> value = apply(fn, each);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

std::optional<Dims> reduce_sizes(Reduction kind, const Dims& elements) {
  std::optional<Dim> total = elements.front();
  for (size_t i = 1; total && i < elements.size(); ++i) {
    total = apply(combiner(kind), {*total, elements[i]});
  }
  return total ? std::optional(Dims{*total}) : std::nullopt;
}

std::optional<Dims> fold_sizes(Value result) {
  const Node& node = *result.node;
  if (node.inputs.empty() || !is_small(result)) return std::nullopt;
  std::vector<Dims> elements;
  for (const Value& input : node.inputs) {
    std::optional<Dims> known = known_sizes(input);
    if (!known) return std::nullopt;
    elements.push_back(std::move(*known));
  }
  if (only_moves(node.op)) return move_sizes(node.op, node.inputs, elements, result.shape());
  if (node.op.is<op::Cast>()) return elements.front();
  if (const auto* pointwise = node.op.as<op::Pointwise>()) {
    return compute_sizes(pointwise->fn, result, elements);
  }
  const auto* reduce = node.op.as<op::Reduce>();
  if (reduce == nullptr || product(result.shape()) != 1 || elements.front().empty()) {
    return std::nullopt;
  }
  return reduce_sizes(reduce->kind, elements.front());
}

// Whether the type holds each value that the sizes can take, so that none wraps.
bool holds(DType dtype, const Dims& sizes) {
  if (dtype == DType::i64) return true;
  if (dtype != DType::i32 && dtype != DType::boolean) return false;
  using Limits = std::numeric_limits<int32_t>;
  const int64_t lowest = dtype == DType::i32 ? Limits::min() : 0;
  const int64_t highest = dtype == DType::i32 ? Limits::max() : 1;
  return std::ranges::all_of(
      sizes, [&](const Dim& size) { return size.min() >= lowest && size.max() <= highest; });
}

}  // namespace

Wire FoldingBuilder::add(Op op, std::vector<Value> inputs) {
  // The node is added in any case, as its shape rule checks it. If folded, it ends up dead.
  const Wire result = Builder::add(std::move(op), std::move(inputs));
  if (std::optional<Tensor> tensor = fold_constants(result)) return constant(std::move(*tensor));

  std::optional<Dims> values = fold_sizes(result);
  if (!values || !holds(result.dtype(), *values)) return result;
  const Wire list = sizes(evaluate(result.shape()), std::move(*values));
  if (known_constant(list) != nullptr || result.dtype() == DType::i64) {
    return cast(list, result.dtype());
  }
  return Builder::add(op::Cast{result.dtype()}, {list});
}

const Tensor* known_constant(Value value) {
  const auto* constant = value.node->op.as<op::Constant>();
  return constant != nullptr ? &constant->value : nullptr;
}

std::optional<std::vector<Dim>> known_sizes(Value value) {
  if (is_float(value.dtype()) || value.dtype() == DType::u64 || !is_small(value)) {
    return std::nullopt;
  }
  if (const Tensor* tensor = known_constant(value)) {
    const Tensor wide = tensor->cast(DType::i64);
    return to_shape(wide.values<int64_t>());
  }
  const Node& source = value.node->op.is<op::Cast>() ? *value.node->inputs[0].node : *value.node;
  const auto* list = source.op.as<op::SizeList>();
  if (list == nullptr || !holds(value.dtype(), list->values)) return std::nullopt;
  return list->values;
}

}  // namespace swage::onnx
