#include "ops/roll.h"

#include "ir/define_op.h"
#include "ops/checks.h"
#include "ops/walk.h"

namespace swage {
namespace op {

Types Roll::infer(Inference& in) const {
  in.expect_count(1);
  expect_axis(axis, in[0]);
  return {in[0]};
}

void Roll::evaluate(const Evaluation& run) const {
  const Tensor& input = run.inputs[0];
  const auto move = [&](int64_t from, int64_t to, int64_t count) {
    Ints shape = input.shape();
    Placement source = row_major(shape);
    Placement target = source;
    source.start = from * source.strides[axis];
    target.start = to * target.strides[axis];
    shape[axis] = count;
    copy_elements(shape, input, source, run.outputs[0], target);
  };
  const int64_t head = start.evaluate(run.sizes);
  const int64_t tail = input.shape()[axis] - head;
  move(head, 0, tail);
  move(0, tail, head);
}

}  // namespace op

template const OpTable& op_table<op::Roll>();

}  // namespace swage
