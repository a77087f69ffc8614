#include "ops/transpose.h"

#include <algorithm>

#include "ir/define_op.h"
#include "ops/checks.h"
#include "ops/walk.h"

namespace swage {
namespace op {

Types Transpose::infer(Inference& in) const {
  in.expect_count(1);
  expect_length("perm", perm.size(), in[0].rank());
  TensorType result = {in[0].dtype};
  for (const int axis : perm) {
    expect_axis(axis, in[0]);
    if (std::ranges::count(perm, axis) > 1) {
      reject(to_text(perm) + " is not a permutation", "name each axis once");
    }
    result.shape.push_back(in[0].shape[axis]);
  }
  return {result};
}

void Transpose::evaluate(const Evaluation& run) const {
  Tensor& output = run.outputs[0];
  const Ints strides = row_major(run.inputs[0].shape()).strides;
  Placement source;
  for (const int axis : perm) source.strides.push_back(strides[axis]);
  copy_elements(output.shape(), run.inputs[0], source, output, row_major(output.shape()));
}

}  // namespace op

template const OpTable& op_table<op::Transpose>();

}  // namespace swage
