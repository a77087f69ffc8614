// Operators that make a tensor from attributes and sizes.

#include <algorithm>
#include <array>

#include "onnx/element_type.h"
#include "onnx/folding_builder.h"
#include "onnx/formula.h"
#include "onnx/operators.h"
#include "onnx/tensor_data.h"
#include "ops/checks.h"
#include "ops/pointwise.h"

namespace swage::onnx {
namespace {

Tensor constant_value(const NodeView& node) {
  if (node.has("value_float")) return Tensor::floats({}, node.reals("value_float"));
  if (node.has("value_int")) return Tensor::integers({}, node.integers("value_int"));
  if (node.has("value_floats")) {
    const std::vector<float>& values = node.reals("value_floats");
    return Tensor::floats({std::ssize(values)}, values);
  }
  if (node.has("value_ints")) {
    const Ints& values = node.integers("value_ints");
    return Tensor::integers({std::ssize(values)}, values);
  }
  return load_tensor(node.tensor(node.has("sparse_value") ? "sparse_value" : "value"));
}

Value constant(Call& call) { return call.builder().constant(constant_value(call)); }

std::string refuse_value(const NodeView& node) {
  if (node.has("value_string") || node.has("value_strings")) return "strings are not supported";
  return node.has("value") ? element_type_refusal(node.tensor("value").element_type) : "";
}

Value constant_of_shape(Call& call) {
  Builder& b = call.builder();
  const Tensor fill = call.has("value") ? constant_value(call) : Tensor(DType::f32, {});
  return b.broadcast(b.constant(fill.reshaped({})), call.sizes_input(0, "shape"));
}

Value shape(Call& call) {
  const Shape& extents = call.input(0).shape();
  const int64_t rank = std::ssize(extents);
  const auto in_range = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = in_range(call.integer("start", 0));
  const int64_t end = std::max(start, in_range(call.integer("end", rank)));
  return call.builder().sizes({end - start}, Shape(extents.begin() + start, extents.begin() + end));
}

Value size(Call& call) { return call.builder().sizes({}, {product(call.input(0).shape())}); }

// limit - start. A run of positions from `start` to `start + n` has n, whatever `start` is.
Dim distance(const Call& call) {
  const Node& limit = *call.input(1).node;
  const auto* pointwise = limit.op.as<op::Pointwise>();
  for (int side = 0; pointwise != nullptr && pointwise->fn == Fn::add && side < 2; ++side) {
    if (limit.inputs[side] != call.input(0)) continue;
    return call.sizes_from(limit.inputs[1 - side], 1, "limit").front();
  }
  return call.sizes_input(1, "limit").front() - call.sizes_input(0, "start").front();
}

Dim count_integers(const Call& call) {
  const Dim step = call.sizes_input(2, "delta").front();
  call.builder().require_at_least(max(step, -step), 1, "the magnitude of the step and 1");
  return step.min() > 0 ? ceil_div(distance(call), step) : -floor_div(-distance(call), step);
}

Dim count_reals(const Call& call, Wire start, Wire limit, Wire step) {
  Builder& b = call.builder();
  if (call.constant_input(2, "delta").real(0) == 0) throw_invalid("its step is 0");
  const Wire count = b.cast(b.unary(Fn::ceil, (limit - start) / step), DType::i64);
  const bool blames_start = known_constant(start) == nullptr;
  return call.sizes_from(count, blames_start ? 0 : 1, blames_start ? "start" : "limit").front();
}

Value range(Call& call) {
  Builder& b = call.builder();
  const Wire start = b.widen(call.scalar_input(0));
  const Wire limit = b.widen(call.scalar_input(1));
  const Wire step = b.widen(call.scalar_input(2));
  op::expect_same_dtype(start.type(), limit.type());
  const Dim count =
      is_float(start.dtype()) ? count_reals(call, start, limit, step) : count_integers(call);
  return b.cast(b.cast(b.iota(max(count, 0)), start.dtype()) * step + start, call.input(0).dtype());
}

Value eye_like(Call& call) {
  Builder& b = call.builder();
  const Wire x = input_of_rank(call, 0, 2);
  const Wire diagonal = b.positions(x.shape(), 1) - b.positions(x.shape(), 0);
  return b.cast(b.equal(diagonal, size_as(diagonal, call.integer("k", 0))),
                call.has("dtype") ? to_dtype(call.integer("dtype")) : x.dtype());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Constant", 1, constant, "", refuse_value},
    {"ConstantOfShape", 9, constant_of_shape, "", refuse_value},
    {"EyeLike", 9, eye_like},
    {"Range", 11, range, "A step that is a float is known at build time."},
    {"Shape", 1, shape},
    {"Size", 1, size},
});

}  // namespace

std::span<const Operator> constant_operators() { return kOperators; }

}  // namespace swage::onnx
