#include "ops/concat.h"

#include "ir/define_op.h"
#include "ops/checks.h"
#include "ops/walk.h"

namespace swage {
namespace op {

Types Concat::infer(Inference& in) const {
  if (in.count() == 0) reject("it has no inputs", "give it at least one");
  expect_axis(axis, in[0]);
  TensorType result = in[0];
  for (int part = 1; part < in.count(); ++part) {
    expect_same_dtype(in[0], in[part]);
    expect_same_rank(in[0], in[part]);
    for (int i = 0; i < result.rank(); ++i) {
      const Dim& extent = in[part].shape[i];
      result.shape[i] = i == axis ? result.shape[i] + extent
                                  : unify(in, result.shape[i], extent,
                                          "the extents of an axis that is not joined");
    }
  }
  return {result};
}

void Concat::evaluate(const Evaluation& run) const {
  Placement target = row_major(run.outputs[0].shape());
  for (const Tensor& part : run.inputs) {
    copy_elements(part.shape(), part, row_major(part.shape()), run.outputs[0], target);
    target.start += part.shape()[axis] * target.strides[axis];
  }
}

}  // namespace op

template const OpTable& op_table<op::Concat>();

}  // namespace swage
