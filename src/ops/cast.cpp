#include "ops/cast.h"

#include "ir/define_op.h"

namespace swage {
namespace op {

Types Cast::infer(Inference& in) const {
  in.expect_count(1);
  return {{dtype, in[0].shape}};
}

void Cast::evaluate(const Evaluation& run) const { run.outputs[0] = run.inputs[0].cast(dtype); }

}  // namespace op

template const OpTable& op_table<op::Cast>();

}  // namespace swage
