// Every rule here is exact, for NaN, infinities and the sign of zero too.

#include <algorithm>
#include <cmath>

#include "ops/broadcast.h"
#include "ops/cast.h"
#include "ops/concat.h"
#include "ops/constant.h"
#include "ops/iota.h"
#include "ops/pad.h"
#include "ops/pointwise.h"
#include "ops/reshape.h"
#include "ops/slice.h"
#include "ops/transpose.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace swage {
namespace {

template <class T>
bool all_equal(const std::vector<T>& values, int64_t wanted) {
  return std::ranges::all_of(values, [&](const T& value) { return value == wanted; });
}

// Whether the node gives its first input, provided that it has the same type.
bool keeps_elements(const Node& node) {
  if (const auto* transpose = node.op.as<op::Transpose>())
    return std::ranges::is_sorted(transpose->perm);
  if (const auto* slice = node.op.as<op::Slice>()) {
    return all_equal(slice->starts, 0) && all_equal(slice->steps, 1);
  }
  if (const auto* pad = node.op.as<op::Pad>()) return all_equal(pad->before, 0);
  return node.op.is<op::Reshape, op::Broadcast, op::Cast, op::Concat>();
}

// view(x) -> x
std::optional<Value> drop_identity(Rewriter&, Node& node) {
  if (!keeps_elements(node) || node.inputs[0].type() != node.types[0]) return std::nullopt;
  return node.inputs[0];
}

// transpose(transpose(x, p), q) -> transpose(x, r), where r[i] = p[q[i]]
std::optional<Value> merge_transposes(Rewriter& rw, Match<op::Transpose> outer) {
  const auto inner = producer<op::Transpose>(outer.input(0));
  if (!inner) return std::nullopt;
  Axes perm;
  for (const int axis : outer.op().perm) perm.push_back(inner->op().perm[axis]);
  return rw.add(op::Transpose{perm}, {inner->input(0)});
}

// reshape(reshape(x)) -> reshape(x), and likewise for broadcasts
template <class View>
std::optional<Value> skip_inner(Rewriter& rw, Match<View> outer) {
  const auto inner = producer<View>(outer.input(0));
  if (!inner) return std::nullopt;
  return rw.add(outer.op(), {inner->input(0)});
}

// slice(slice(x, a, s), b, t) -> slice(x, a + b * s, s * t)
std::optional<Value> merge_slices(Rewriter& rw, Match<op::Slice> outer) {
  const auto inner = producer<op::Slice>(outer.input(0));
  if (!inner) return std::nullopt;
  const auto is_huge = [](int64_t step) { return step > kLargestExtent || step < -kLargestExtent; };
  op::Slice merged = outer.op();
  for (size_t axis = 0; axis < merged.steps.size(); ++axis) {
    const int64_t step = inner->op().steps[axis];
    if (is_huge(step) || is_huge(merged.steps[axis])) return std::nullopt;
    merged.starts[axis] = inner->op().starts[axis] + merged.starts[axis] * step;
    merged.steps[axis] *= step;
  }
  return rw.add(std::move(merged), {inner->input(0)});
}

// cast(cast(x, wider)) -> cast(x), since the inner cast rounds nothing
std::optional<Value> skip_widening(Rewriter& rw, Match<op::Cast> outer) {
  const auto inner = producer<op::Cast>(outer.input(0));
  if (!inner) return std::nullopt;
  const DType from = inner->input(0).dtype();
  const DType via = inner->op().dtype;
  if (!is_float(from) || !is_float(via) || size_of(via) <= size_of(from)) return std::nullopt;
  return rw.add(outer.op(), {inner->input(0)});
}

// f(broadcast(x), y) -> broadcast(f(x, y)), which keeps a mask as small as what it is made from
std::optional<Value> delay_broadcast(Rewriter& rw, Node& node) {
  if (!node.op.is<op::Pointwise, op::Cast>()) return std::nullopt;
  std::vector<Value> inputs = node.inputs;
  for (Value& input : inputs) {
    if (input.node->op.is<op::Broadcast>()) input = operand(input, 0);
  }
  if (inputs == node.inputs) return std::nullopt;
  return conform(rw, rw.add(node.op, std::move(inputs)), node.types[0]);
}

// 0 <= iota -> true. Exporters start a mask so.
std::optional<Value> decide_position_test(Rewriter& rw, Match<op::Pointwise> node) {
  if (node.op().fn != Fn::less_equal || scalar_of(node.input(0)) != 0) return std::nullopt;
  Value positions = node.input(1);
  while (is_rearrangement(*positions.node)) positions = operand(positions, 0);
  if (!positions.node->op.is<op::Iota>()) return std::nullopt;
  const Value truth = rw.add(op::Constant{Tensor::integers({}, {1}).cast(DType::boolean)}, {});
  return conform(rw, truth, node.value().type());
}

bool is_filled_with(Value value, double wanted) {
  const Tensor* tensor = constant_of(value);
  if (!tensor) return false;
  for (int64_t i = 0; i < tensor->size(); ++i) {
    const double element = tensor->real(i);
    if (element != wanted) return false;
    if (is_float(tensor->dtype()) && std::signbit(element) != std::signbit(wanted)) return false;
  }
  return true;
}

// x * 1, x / 1, x - 0, x + -0 -> x. Adding +0 would change the float -0.
std::optional<Value> drop_neutral(Rewriter&, Match<op::Pointwise> node) {
  const Fn fn = node.op().fn;
  const bool commutes = fn == Fn::add || fn == Fn::mul;
  if (!commutes && fn != Fn::sub && fn != Fn::div) return std::nullopt;
  const double zero = fn == Fn::add ? -0.0 : 0.0;
  const double neutral = fn == Fn::mul || fn == Fn::div ? 1 : zero;
  for (int kept = 0; kept < (commutes ? 2 : 1); ++kept) {
    if (node.input(kept).type() == node.value().type() &&
        is_filled_with(node.input(1 - kept), neutral)) {
      return node.input(kept);
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Rule> simplification_rules() {
  return {{"drop-identity", drop_identity},
          rule("merge-transposes", merge_transposes),
          rule("merge-reshapes", skip_inner<op::Reshape>),
          rule("merge-broadcasts", skip_inner<op::Broadcast>),
          rule("merge-slices", merge_slices),
          rule("skip-widening", skip_widening),
          {"delay-broadcast", delay_broadcast},
          rule("decide-position-test", decide_position_test),
          rule("drop-neutral", drop_neutral)};
}

}  // namespace swage
