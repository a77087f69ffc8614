#include "ops/constant.h"

#include "ir/define_op.h"

namespace swage {
namespace op {

Types Constant::infer(Inference& in) const {
  in.expect_count(0);
  return {{value.dtype(), to_shape(value.shape())}};
}

void Constant::evaluate(const Evaluation& run) const { run.outputs[0] = value; }

}  // namespace op

template const OpTable& op_table<op::Constant>();

}  // namespace swage
