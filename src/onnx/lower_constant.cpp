// Operators whose result depends on no tensor's elements.

#include <algorithm>
#include <array>

#include "onnx/element_type.h"
#include "onnx/operators.h"
#include "onnx/tensor_data.h"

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
  const auto clamped = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = clamped(call.integer("start", 0));
  const int64_t end = std::max(start, clamped(call.integer("end", rank)));
  return call.builder().sizes({end - start}, Shape(extents.begin() + start, extents.begin() + end));
}

Value size(Call& call) { return call.builder().sizes({}, {product(call.input(0).shape())}); }

constexpr auto kOperators = std::to_array<Operator>({
    {"Constant", 1, constant, "", refuse_value},
    {"ConstantOfShape", 9, constant_of_shape, "The shape is known at build time.", refuse_value},
    {"Shape", 1, shape},
    {"Size", 1, size},
});

}  // namespace

std::span<const Operator> constant_operators() { return kOperators; }

}  // namespace swage::onnx
