#include "ops/reshape.h"

#include "ir/define_op.h"
#include "ops/checks.h"

namespace swage {
namespace op {

Types Reshape::infer(Inference& in) const {
  in.expect_count(1);
  require_extents(in, shape);
  in.require_equal(product(in[0].shape), product(shape),
                   "the numbers of elements before and after the reshape");
  return {{in[0].dtype, shape}};
}

void Reshape::evaluate(const Evaluation& run) const {
  run.outputs[0] = run.inputs[0].reshaped(run.outputs[0].shape());
}

}  // namespace op

template const OpTable& op_table<op::Reshape>();

}  // namespace swage
