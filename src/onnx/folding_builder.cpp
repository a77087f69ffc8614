#include "onnx/folding_builder.h"

#include <algorithm>
#include <limits>

#include "ir/reference.h"
#include "onnx/dynamic_broadcast.h"
#include "onnx/real_sizes.h"
#include "onnx/small_tensors.h"
#include "ops/broadcast.h"
#include "ops/cast.h"
#include "ops/check_index.h"
#include "ops/constant.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/matmul.h"
#include "ops/pointwise.h"
#include "ops/reduce.h"
#include "ops/reshape.h"
#include "ops/size_list.h"

namespace swage::onnx {
namespace {

using Dims = std::vector<Dim>;

Tensor evaluate_now(const Node& node, const std::vector<Tensor>& inputs) {
  Sizes none;
  return evaluate_node(node, inputs, none).front();
}

// An index that is not is left to fail the run, since it may lie on a branch that is never taken.
bool is_in_range(const Tensor& indices, const Dim& extent) {
  return extent.is_constant() && std::ranges::all_of(indices.values<int64_t>(), [&](int64_t index) {
           return index >= -extent.constant() && index < extent.constant();
         });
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
  const bool is_cheap =
      only_moves(node.op) ||
      node.op.is<op::Pointwise, op::Cast, op::Reduce, op::Iota, op::Gather, op::CheckIndex>();
  const auto* check = node.op.as<op::CheckIndex>();
  if (check != nullptr && !is_in_range(inputs.front(), check->extent)) return std::nullopt;
  if (!is_cheap || !is_small(result) || !std::ranges::all_of(node.inputs, is_small)) {
    return std::nullopt;
  }
  return evaluate_now(node, inputs);
}

// Exporters write "to the end" as the largest integer, on which arithmetic would overflow.
bool is_moderate(const Dim& dim) {
  return dim.constant_term() >= -kLargestExtent && dim.constant_term() <= kLargestExtent;
}

// 1 where a < b, and 0 elsewhere.
std::optional<Dim> is_less(const Dim& a, const Dim& b) {
  if (a.max() < b.min()) return 1;
  if (a.min() >= b.max()) return 0;
  return is_moderate(a) && is_moderate(b) ? std::optional(is_positive(b - a)) : std::nullopt;
}

std::optional<Dim> compare(Fn fn, const Dim& a, const Dim& b) {
  const std::optional<Dim> below = is_less(a, b);
  const std::optional<Dim> above = is_less(b, a);
  if (!below || !above) return std::nullopt;
  return fn == Fn::less ? *below : fn == Fn::less_equal ? 1 - *above : 1 - *above - *below;
}

// Rounds towards 0.
std::optional<Dim> quotient(const Dim& a, const Dim& b) {
  if (b.max() < 0) return quotient(-a, -b);
  if (b.min() < 0) return std::nullopt;
  return is_never_negative(a) ? floor_div(a, b)
                              : floor_div(max(a, 0), b) - floor_div(max(-a, 0), b);
}

std::optional<Dim> remainder(const Dim& a, const Dim& b) {
  const Dim size = max(b, -b);
  return is_never_negative(a) ? mod(a, size) : mod(max(a, 0), size) - mod(max(-a, 0), size);
}

std::optional<Dim> power(const Dim& base, const Dim& exponent) {
  constexpr int64_t kLargestExponent = 4;
  if (!exponent.is_constant() || exponent.min() < 0 || exponent.max() > kLargestExponent)
    return std::nullopt;
  return product(Dims(exponent.constant(), base));
}

std::optional<Dim> apply_to_bools(Fn fn, const Dim& a, const Dim& b) {
  switch (fn) {
    case Fn::bit_not: return 1 - a;
    case Fn::bit_and: return min(a, b);
    case Fn::bit_or: return max(a, b);
    case Fn::bit_xor: return max(a - b, b - a);
    default: return std::nullopt;
  }
}

std::optional<Dim> apply(Fn fn, DType dtype, const Dims& operands) {
  const Dim& a = operands.front();
  const Dim& b = operands.back();
  if (fn == Fn::select && a.is_constant()) return operands[a == 0 ? 2 : 1];
  if (is_comparison(fn)) return compare(fn, a, b);
  if (fn == Fn::min && (a.max() <= b.min() || b.max() <= a.min())) return min(a, b);
  if (fn == Fn::max && (a.max() <= b.min() || b.max() <= a.min())) return max(a, b);
  if (!std::ranges::all_of(operands, is_moderate)) return std::nullopt;
  switch (fn) {
    case Fn::neg: return -a;
    case Fn::abs: return max(a, -a);
    case Fn::sign: return min(max(a, -1), 1);
    case Fn::add: return a + b;
    case Fn::sub: return a - b;
    case Fn::mul: return a * b;
    case Fn::div: return quotient(a, b);
    case Fn::rem: return remainder(a, b);
    case Fn::mod: return mod(a, b);
    case Fn::pow: return power(a, b);
    case Fn::min: return min(a, b);
    case Fn::max: return max(a, b);
    case Fn::select: return a * operands[1] + (1 - a) * b;
    default: return dtype == DType::boolean ? apply_to_bools(fn, a, b) : std::nullopt;
  }
}

std::optional<Dims> compute_sizes(Fn fn, Value result, const std::vector<Dims>& elements) {
  const std::vector<Value>& inputs = result.node->inputs;
  std::vector<Dims> operands(product(result.shape()).constant());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Dims spread =
        moved<Dim>(op::Broadcast{result.shape()}, {inputs[i]}, {elements[i]}, result.shape());
    for (size_t at = 0; at < spread.size(); ++at) operands[at].push_back(spread[at]);
  }
  Dims values;
  for (const Dims& each : operands) {
    const std::optional<Dim> value = apply(fn, result.dtype(), each);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

std::optional<Dims> reduce_sizes(Reduction kind, const Dims& elements) {
  std::optional<Dim> total = elements.front();
  for (size_t i = 1; total && i < elements.size(); ++i) {
    total = apply(combiner(kind), DType::i64, {*total, elements[i]});
  }
  return total ? std::optional(Dims{*total}) : std::nullopt;
}

std::optional<Dims> cast_sizes(Dims elements, DType dtype) {
  if (dtype != DType::boolean) return elements;
  if (!std::ranges::all_of(elements, is_moderate)) return std::nullopt;
  for (Dim& size : elements) size = is_positive(size) + is_positive(-size);
  return elements;
}

std::optional<Dims> gather_sizes(Value result, const Dims& data) {
  const Node& node = *result.node;
  std::vector<Tensor> inputs = {Tensor::integers(evaluate(node.inputs[0].shape()),
                                                 axis_range(0, static_cast<int>(data.size())))};
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    const Tensor* index = known_constant(node.inputs[i]);
    if (index == nullptr) return std::nullopt;
    inputs.push_back(*index);
  }
  const Tensor picked = evaluate_now({node.op, {}, {{DType::i64, result.shape()}}, {}}, inputs);
  Dims sizes;
  for (const int64_t number : picked.values<int64_t>()) sizes.push_back(data[number]);
  return sizes;
}

std::optional<Dims> fold_sizes(Value result) {
  const Node& node = *result.node;
  if (node.inputs.empty() || is_float(result.dtype()) || !is_small(result)) return std::nullopt;
  if (node.op.is<op::Cast>() && is_float(node.inputs[0].dtype())) {
    return is_integer(result.dtype()) ? truncated_sizes(node.inputs[0]) : std::nullopt;
  }
  std::vector<Dims> elements;
  for (const Value& input : node.inputs) {
    std::optional<Dims> known = known_sizes(input);
    if (!known) return std::nullopt;
    elements.push_back(std::move(*known));
  }
  if (only_moves(node.op)) return moved(node.op, node.inputs, elements, result.shape());
  if (node.op.is<op::Cast>()) return cast_sizes(elements.front(), result.dtype());
  if (node.op.is<op::Gather>()) return gather_sizes(result, elements.front());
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
  if (op.is<op::Pointwise, op::MatMul>())
    stretch_operands(*this, inputs, op.is<op::MatMul>() ? 2 : 0);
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
