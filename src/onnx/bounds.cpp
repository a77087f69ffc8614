#include "onnx/bounds.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "ops/broadcast.h"
#include "ops/cast.h"
#include "ops/check_index.h"
#include "ops/concat.h"
#include "ops/constant.h"
#include "ops/gather.h"
#include "ops/input.h"
#include "ops/iota.h"
#include "ops/pad.h"
#include "ops/pointwise.h"
#include "ops/reduce.h"
#include "ops/reshape.h"
#include "ops/scan.h"
#include "ops/size_list.h"
#include "ops/slice.h"
#include "ops/sort.h"
#include "ops/transpose.h"

namespace swage::onnx {
namespace {

constexpr int kDeepestSearch = 32;
constexpr int64_t kLargestScannedConstant = int64_t{1} << 16;

// A double holds every integer up to it.
constexpr double kLargestExact = 0x1p53;

Bounds between(int64_t low, int64_t high) {
  return {static_cast<double>(low), static_cast<double>(high)};
}

Bounds either(Bounds a, Bounds b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

// For a function that is monotonic in each operand.
Bounds corners(Bounds a, Bounds b, auto function) {
  const auto all = {function(a.low, b.low), function(a.low, b.high), function(a.high, b.low),
                    function(a.high, b.high)};
  if (std::ranges::any_of(all, [](double x) { return std::isnan(x); })) return {};
  return {std::min(all), std::max(all)};
}

Bounds apply(Fn fn, Bounds a, Bounds b) {
  switch (fn) {
    case Fn::neg: return {-a.high, -a.low};
    case Fn::abs: return {std::max({a.low, -a.high, 0.0}), std::max(a.high, -a.low)};
    case Fn::add: return corners(a, b, std::plus());
    case Fn::sub: return corners(a, b, std::minus());
    case Fn::mul: return corners(a, b, std::multiplies());
    case Fn::div: return b.low > 0 || b.high < 0 ? corners(a, b, std::divides()) : Bounds{};
    case Fn::mod: return either(b, {0, 0});
    case Fn::rem: return {a.low < 0 ? std::min(b.low, -b.high) : 0, std::max(b.high, -b.low)};
    case Fn::floor:
    case Fn::ceil:
    case Fn::round: return {std::floor(a.low), std::ceil(a.high)};
    case Fn::sqrt: return {std::sqrt(std::max(a.low, 0.0)), std::sqrt(std::max(a.high, 0.0))};
    case Fn::sigmoid: return {0, 1};
    case Fn::min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Fn::max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    default: return {};
  }
}

Bounds of_type(DType dtype) {
  if (is_float(dtype)) return {};
  if (dtype == DType::boolean) return {0, 1};
  const double levels = std::ldexp(1, 8 * static_cast<int>(size_of(dtype)));
  return is_unsigned(dtype) ? Bounds{0, levels - 1} : Bounds{-levels / 2, levels / 2 - 1};
}

// Allows for what the type does to an exact result: integers truncate and wrap, and floats round.
Bounds stored_as(DType dtype, Bounds exact) {
  const Bounds all = of_type(dtype);
  if (!is_float(dtype)) {
    if (exact.low < all.low || exact.high > all.high) return all;
    return {exact.low < -kLargestExact ? all.low : std::trunc(exact.low),
            exact.high > kLargestExact ? all.high : std::trunc(exact.high)};
  }
  const double error = dtype == DType::bf16 ? 0x1p-7 : 0x1p-10;
  const double largest = dtype == DType::f16 ? 65504 : kLargestExact;
  return {std::abs(exact.low) > largest ? all.low : exact.low - std::abs(exact.low) * error,
          std::abs(exact.high) > largest ? all.high : exact.high + std::abs(exact.high) * error};
}

Bounds of_constant(const Tensor& tensor) {
  if (tensor.size() == 0 || tensor.size() > kLargestScannedConstant) return {};
  Bounds bounds = {tensor.real(0), tensor.real(0)};
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (std::isnan(tensor.real(i))) return {};
    bounds = either(bounds, {tensor.real(i), tensor.real(i)});
  }
  return bounds;
}

Bounds of_sizes(const std::vector<Dim>& sizes) {
  if (sizes.empty()) return {};
  Bounds bounds = between(sizes[0].min(), sizes[0].max());
  for (const Dim& size : sizes) bounds = either(bounds, between(size.min(), size.max()));
  return bounds;
}

Bounds of_reduction(Reduction kind, Bounds each, Bounds count) {
  if (kind == Reduction::sum) return apply(Fn::mul, each, count);
  return kind != Reduction::product && count.low > 0 ? each : Bounds{};
}

class Search {
 public:
  explicit Search(const std::function<Bounds(Value)>& of_input) : of_input_(of_input) {}

  Bounds find(Value value, int depth) {
    if (value.dtype() == DType::boolean || depth == 0) return of_type(value.dtype());
    if (const auto known = found_.find(value); known != found_.end()) return known->second;
    return found_[value] = stored_as(value.dtype(), follow(value, depth - 1));
  }

 private:
  Bounds follow(Value value, int depth) {
    const Op& op = value.node->op;
    const std::vector<Value>& inputs = value.node->inputs;
    const auto operand = [&](size_t index) { return find(inputs[index], depth); };
    if (op.is<op::Input>()) return of_input_ ? of_input_(value) : Bounds{};
    if (const auto* constant = op.as<op::Constant>()) return of_constant(constant->value);
    if (const auto* list = op.as<op::SizeList>()) return of_sizes(list->values);
    if (const auto* iota = op.as<op::Iota>()) return between(0, iota->count.max() - 1);
    if (const auto* check = op.as<op::CheckIndex>()) return between(0, check->extent.max() - 1);
    if (op.is<op::Sort>()) return between(0, inputs[0].shape().back().max() - 1);
    if (op.is<op::Cast>() && is_float(inputs[0].dtype()) && !is_float(value.dtype())) {
      return either(operand(0), {0, 0});  // NaN becomes 0
    }
    if (op.is<op::Cast, op::Reshape, op::Transpose, op::Broadcast, op::Slice, op::Gather>()) {
      return operand(0);
    }
    if (op.is<op::Concat, op::Pad>()) {
      Bounds bounds = operand(0);
      for (size_t i = 1; i < inputs.size(); ++i) bounds = either(bounds, operand(i));
      return bounds;
    }
    if (const auto* pointwise = op.as<op::Pointwise>()) {
      if (pointwise->fn == Fn::select) return either(operand(1), operand(2));
      return apply(pointwise->fn, operand(0), operand(inputs.size() - 1));
    }
    if (const auto* reduce = op.as<op::Reduce>()) {
      Dim count = 1;
      for (const int axis : reduce->axes) count *= inputs[0].shape()[axis];
      return of_reduction(reduce->kind, operand(0), between(count.min(), count.max()));
    }
    if (const auto* scan = op.as<op::Scan>()) {
      return of_reduction(scan->kind, operand(0), between(1, value.shape().back().max()));
    }
    return {};
  }

  const std::function<Bounds(Value)>& of_input_;
  std::unordered_map<Value, Bounds> found_;
};

}  // namespace

Bounds bounds_of(Value value, const std::function<Bounds(Value)>& of_input) {
  return Search(of_input).find(value, kDeepestSearch);
}

}  // namespace swage::onnx
