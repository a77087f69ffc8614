// Operators that combine the elements along whole axes.

#include <fmt/core.h>

#include <array>

#include "onnx/operators.h"

namespace swage::onnx {
namespace {

Ints reduced_axes(const Call& call) {
  Ints axes = call.has_parameter("axes", 1) ? call.integers_parameter("axes", 1) : Ints{};
  if (!axes.empty() || call.flag("noop_with_empty_axes")) return axes;
  return axis_range(0, call.input(0).rank());
}

template <Reduction kKind>
Value reduce(Call& call) {
  return call.builder().reduce(kKind, call.input(0), reduced_axes(call),
                               call.flag("keepdims", true));
}

Value reduce_mean(Call& call) {
  return call.builder().mean(call.input(0), reduced_axes(call), call.flag("keepdims", true));
}

Ints spatial_axes(const Call& call) {
  const Wire x = call.input(0);
  if (x.rank() >= 2) return axis_range(2, x.rank());
  throw_invalid(fmt::format("its input is {}, but must be [N, C, ...]", to_string(x.type())));
}

Value global_average_pool(Call& call) {
  return call.builder().mean(call.input(0), spatial_axes(call), true);
}

Value global_max_pool(Call& call) {
  return call.builder().reduce(Reduction::max, call.input(0), spatial_axes(call), true);
}

Value global_lp_pool(Call& call) {
  Builder& b = call.builder();
  const Wire x = b.widen(call.input(0));
  const auto p = static_cast<double>(call.integer("p", 2));
  const Wire powers = b.binary(Fn::pow, b.unary(Fn::abs, x), b.scalar_like(x, p));
  const Wire sum = b.reduce(Reduction::sum, powers, spatial_axes(call), true);
  return b.cast(b.binary(Fn::pow, sum, b.scalar_like(x, 1 / p)), call.input(0).dtype());
}

constexpr std::string_view kKnownAxes = "The axes are known at build time.";

constexpr auto kOperators = std::to_array<Operator>({
    {"GlobalAveragePool", 1, global_average_pool},
    {"GlobalLpPool", 2, global_lp_pool},
    {"GlobalMaxPool", 1, global_max_pool},
    {"ReduceMax", 1, reduce<Reduction::max>, kKnownAxes},
    {"ReduceMean", 1, reduce_mean, kKnownAxes},
    {"ReduceMin", 1, reduce<Reduction::min>, kKnownAxes},
    {"ReduceProd", 1, reduce<Reduction::product>, kKnownAxes},
    {"ReduceSum", 1, reduce<Reduction::sum>, kKnownAxes},
});

}  // namespace

std::span<const Operator> reduce_operators() { return kOperators; }

}  // namespace swage::onnx
