#include "ops/branch.h"

#include <fmt/core.h>

#include "ir/define_op.h"
#include "ir/reference.h"
#include "ops/bodies.h"
#include "ops/checks.h"

namespace swage {
namespace op {

Types Branch::infer(Inference& in) const {
  for (const Graph* body : bodies()) {
    expect_body(body, in, 1);
    for (int i = 1; i < in.count(); ++i) {
      expect_fit(body->inputs[i - 1].value.type(), in[i], {}, fmt::format("input {}", i));
    }
    if (body->outputs.size() != shapes.size()) {
      reject(fmt::format("a body has {} outputs, not {}", body->outputs.size(), shapes.size()),
             "give each body an output for each shape");
    }
  }
  expect_fit({DType::boolean, {}}, in[0], {}, "the condition");

  Types types;
  for (size_t i = 0; i < shapes.size(); ++i) {
    types.push_back({then_body->outputs[i].value.dtype(), shapes[i]});
    for (const Graph* body : bodies()) {
      expect_fit(types[i], body->outputs[i].value.type(), symbols,
                 fmt::format("output {} of a body", i));
    }
  }
  return types;
}

void Branch::evaluate(const Evaluation& run) const {
  const Graph& body = run.inputs[0].integer(0) != 0 ? *then_body : *else_body;
  const std::vector<Tensor> results = evaluate_body(body, run.inputs.subspan(1), run.sizes);
  for (size_t i = 0; i < results.size(); ++i) {
    bind_extents(shapes[i], results[i], symbols, run.sizes);
    run.outputs[i] = results[i];
  }
}

}  // namespace op

template const OpTable& op_table<op::Branch>();

}  // namespace swage
