#include "ops/broadcast.h"

#include "ir/define_op.h"
#include "ops/checks.h"
#include "ops/walk.h"

namespace swage {
namespace op {

Types Broadcast::infer(Inference& in) const {
  in.expect_count(1);
  const Shape& from = in[0].shape;
  const TensorType result = {in[0].dtype, shape};
  expect_rank_at_least(in[0].rank(), result);
  require_extents(in, shape);
  for (size_t i = 0; i < from.size(); ++i) {
    if (from[i] == 1) continue;
    in.require_equal(from[i], shape[shape.size() - from.size() + i],
                     "the extents of an axis that does not broadcast");
  }
  return {result};
}

void Broadcast::evaluate(const Evaluation& run) const {
  copy_broadcast(run.inputs[0], run.outputs[0]);
}

}  // namespace op

template const OpTable& op_table<op::Broadcast>();

}  // namespace swage
