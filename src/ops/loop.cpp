#include "ops/loop.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/define_op.h"
#include "ir/reference.h"
#include "ops/bodies.h"
#include "ops/checks.h"

namespace swage {
namespace op {
namespace {

TensorType stacked_type(const Loop& loop, int output) {
  TensorType type = loop.body->outputs[output].value.type();
  for (const Dim& extent : type.shape) {
    if (uses_any(extent, loop.varying) || uses_any(extent, {loop.counter}) ||
        uses_inner_size(extent, *loop.body)) {
      reject(fmt::format("output {} of its body is {}, which may change from trip to trip", output,
                         to_string(type)),
             "carry that value instead of stacking it");
    }
  }
  type.shape.insert(type.shape.begin(),
                    loop.count ? loop.count->dim() : max(loop.trips.value_or(0), 0));
  return type;
}

Tensor stack(const TensorType& part_type, const std::vector<Tensor>& parts, const Sizes& sizes) {
  Ints shape = evaluate(part_type.shape, sizes);
  shape.insert(shape.begin(), std::ssize(parts));
  Tensor all(part_type.dtype, shape);
  auto* next = static_cast<std::byte*>(all.data());
  for (const Tensor& part : parts) {
    next = std::copy_n(static_cast<const std::byte*>(part.data()), part.byte_size(), next);
  }
  return all;
}

}  // namespace

std::vector<Symbol> Loop::defined_sizes() const {
  std::vector<Symbol> symbols = varying;
  if (count) symbols.push_back(*count);
  return symbols;
}

Types Loop::infer(Inference& in) const {
  expect_body(body.get(), in, 0);
  const auto outputs = static_cast<int>(body->outputs.size());
  if (carried < (count ? 1 : 0) || carried > std::min(in.count(), outputs)) {
    reject(fmt::format("it carries {} values, and its body has {} inputs and {} outputs", carried,
                       in.count(), outputs),
           "give the body an input and an output for each, and for the condition");
  }
  if (!trips && !count) reject("it never ends", "give it a number of trips or a condition");
  if (count) expect_fit({DType::boolean, {}}, in[0], {}, "the condition");

  Types types;
  for (int i = 0; i < in.count(); ++i) {
    const TensorType& taken = body->inputs[i].value.type();
    expect_fit(taken, in[i], i < carried ? varying : std::vector<Symbol>(),
               fmt::format("input {}", i));
    if (i >= carried) continue;
    expect_fit(taken, body->outputs[i].value.type(), varying,
               fmt::format("output {} of its body", i));
    types.push_back(taken);
  }
  for (int i = carried; i < outputs; ++i) types.push_back(stacked_type(*this, i));
  return types;
}

void Loop::evaluate(const Evaluation& run) const {
  std::vector<Tensor> state(run.inputs.begin(), run.inputs.end());
  std::vector<std::vector<Tensor>> parts(body->outputs.size());
  int64_t trip = 0;
  for (;; ++trip) {
    for (int i = 0; i < carried; ++i) {
      bind_extents(body->inputs[i].value.shape(), state[i], varying, run.sizes);
    }
    if (trips && trip >= trips->evaluate(run.sizes)) break;
    if (count && state[0].integer(0) == 0) break;
    counter.set(run.sizes, trip);
    const std::vector<Tensor> results = evaluate_body(*body, state, run.sizes);
    std::copy_n(results.begin(), carried, state.begin());
    for (size_t i = carried; i < results.size(); ++i) parts[i].push_back(results[i]);
  }
  if (count) count->set(run.sizes, trip);
  std::copy_n(state.begin(), carried, run.outputs.begin());
  for (size_t i = carried; i < parts.size(); ++i) {
    run.outputs[i] = stack(body->outputs[i].value.type(), parts[i], run.sizes);
  }
}

}  // namespace op

template const OpTable& op_table<op::Loop>();

}  // namespace swage
