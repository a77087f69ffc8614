#include "ops/pad.h"

#include <algorithm>

#include "ir/define_op.h"
#include "ops/checks.h"
#include "ops/walk.h"

namespace swage {
namespace op {

Types Pad::infer(Inference& in) const {
  in.expect_count(2);
  expect_same_dtype(in[0], in[1]);
  if (in[1].rank() != 0) reject("the padding value is " + to_string(in[1]), "give a scalar");
  expect_length("before", before.size(), in[0].rank());
  expect_length("after", after.size(), in[0].rank());
  TensorType result = in[0];
  for (int axis = 0; axis < result.rank(); ++axis) result.shape[axis] += before[axis] + after[axis];
  require_extents(in, result.shape);
  return {result};
}

void Pad::evaluate(const Evaluation& run) const {
  const Tensor& input = run.inputs[0];
  Tensor& output = run.outputs[0];
  copy_broadcast(run.inputs[1], output);

  Placement source = row_major(input.shape());
  Placement target = row_major(output.shape());
  Ints kept;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t shift = before[axis].evaluate(run.sizes);
    const int64_t first = std::max<int64_t>(shift, 0);
    const int64_t end = std::min(shift + input.shape()[axis], output.shape()[axis]);
    if (end <= first) return;
    kept.push_back(end - first);
    source.start += (first - shift) * source.strides[axis];
    target.start += first * target.strides[axis];
  }
  copy_elements(kept, input, source, output, target);
}

}  // namespace op

template const OpTable& op_table<op::Pad>();

}  // namespace swage
