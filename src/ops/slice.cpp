#include "ops/slice.h"

#include <algorithm>

#include "ir/define_op.h"
#include "ops/checks.h"
#include "ops/walk.h"

namespace swage {
namespace op {

Types Slice::infer(Inference& in) const {
  in.expect_count(1);
  const int rank = in[0].rank();
  expect_length("starts", starts.size(), rank);
  expect_length("steps", steps.size(), rank);
  expect_length("shape", shape.size(), rank);
  if (std::ranges::count(steps, 0) > 0)
    reject("the steps are " + to_text(steps), "use no step of 0");
  require_extents(in, shape);

  const bool is_empty = std::ranges::count(shape, Dim(0)) > 0;
  for (int axis = 0; axis < rank && !is_empty; ++axis) {
    // 0 in the runs that take nothing from this axis, where any start will do.
    const Dim taken = min(shape[axis], 1);
    const Dim last = starts[axis] + (shape[axis] - 1) * steps[axis];
    const Dim& lowest = steps[axis] > 0 ? starts[axis] : last;
    const Dim& highest = steps[axis] > 0 ? last : starts[axis];
    in.require_at_least(lowest * taken, 0, "the lowest index of the slice and zero");
    in.require_at_least(in[0].shape[axis] * taken, (highest + 1) * taken,
                        "the extent of the input and the end of the slice");
  }
  return {{in[0].dtype, shape}};
}

void Slice::evaluate(const Evaluation& run) const {
  Tensor& output = run.outputs[0];
  if (output.size() == 0) return;
  Placement source = row_major(run.inputs[0].shape());
  for (int axis = 0; axis < output.rank(); ++axis) {
    source.start += starts[axis].evaluate(run.sizes) * source.strides[axis];
    // A step that is never taken may be large enough to overflow.
    if (output.shape()[axis] > 1) source.strides[axis] *= steps[axis];
  }
  copy_elements(output.shape(), run.inputs[0], source, output, row_major(output.shape()));
}

}  // namespace op

template const OpTable& op_table<op::Slice>();

}  // namespace swage
