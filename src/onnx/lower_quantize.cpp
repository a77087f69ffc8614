// Linear quantization, as plain arithmetic.

#include <fmt/core.h>

#include <array>

#include "onnx/element_type.h"
#include "onnx/formula.h"
#include "onnx/operators.h"

namespace swage::onnx {
namespace {

// Spreads a scale or a zero point over the data: whole, along an axis, or in blocks along it.
Wire spread_parameter(const Call& call, int index) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const Wire parameter = call.input(index);
  if (product(parameter.shape()) == 1) return b.reshape(parameter, {});
  const int axis = checked_axis(call.integer("axis", 1), x.rank());
  const Dim& extent = x.shape()[axis];
  if (call.integer("block_size", 0) == 0) {
    Shape shape(x.rank(), 1);
    shape[axis] = input_of_rank(call, index, 1).shape()[0];
    b.require_equal(shape[axis], extent, "the number of scales and the extent of their axis");
    return b.reshape(parameter, std::move(shape));
  }
  const int64_t block = count_attribute(call, "block_size");
  b.require_equal(input_of_rank(call, index, x.rank()).shape()[axis], ceil_div(extent, block),
                  "the numbers of scales and of blocks");
  const Wire spread = b.slice(repeat_elements(parameter, axis, block), axis, 0, extent);
  return broadcastable(spread, x.shape(), "its scale or zero point");
}

DType type_attribute(const Call& call, std::string_view name, DType fallback) {
  const int64_t element_type = call.integer(name, 0);
  return element_type == 0 ? fallback : to_dtype(element_type);
}

DType quantized_type(const Call& call) {
  const DType implied = call.has_input(2) ? call.input(2).dtype() : DType::u8;
  const DType dtype = type_attribute(call, "output_dtype", implied);
  if (call.has_input(2) && dtype != implied) {
    throw_invalid(fmt::format("its output_dtype is {}, but its zero point is {}", to_string(dtype),
                              to_string(implied)));
  }
  if (is_integer(dtype) && size_of(dtype) <= 4) return dtype;
  throw_invalid(fmt::format("it cannot quantize to {}", to_string(dtype)));
}

Value quantize(Call& call) {
  Builder& b = call.builder();
  const DType dtype = quantized_type(call);
  const Wire scale = spread_parameter(call, 1);
  const DType precision =
      type_attribute(call, "precision", is_float(scale.dtype()) ? scale.dtype() : DType::f64);
  const auto operand = [&](Value x) { return b.widen(b.cast(x, precision)); };
  const Wire dividend = operand(call.input(0));
  Wire steps = b.unary(Fn::round, operand(dividend / operand(scale)));
  if (size_of(dtype) == 4) steps = b.cast(steps, DType::f64);
  if (call.has_input(2)) steps = steps + b.cast(spread_parameter(call, 2), steps.dtype());
  return saturated(steps, dtype);
}

Value dequantize(Call& call) {
  Builder& b = call.builder();
  // The difference is exact in either type.
  const DType exact = size_of(call.input(0).dtype()) < 4 ? DType::f32 : DType::i64;
  Wire steps = b.cast(call.input(0), exact);
  if (call.has_input(2)) steps = steps - b.cast(spread_parameter(call, 2), exact);
  const Wire scale = b.widen(spread_parameter(call, 1));
  return b.cast(b.cast(steps, scale.dtype()) * scale,
                type_attribute(call, "output_dtype", call.input(1).dtype()));
}

std::string refuse_output_type(const NodeView& node) {
  const int64_t element_type = node.integer("output_dtype", 0);
  return element_type == 0 ? "" : element_type_refusal(element_type);
}

constexpr std::string_view kNote = "Integers of 8 bits or more. Runs as float arithmetic.";

constexpr auto kOperators = std::to_array<Operator>({
    {"DequantizeLinear", 10, dequantize, kNote, refuse_output_type},
    {"QuantizeLinear", 10, quantize, kNote, refuse_output_type},
});

}  // namespace

std::span<const Operator> quantize_operators() { return kOperators; }

}  // namespace swage::onnx
