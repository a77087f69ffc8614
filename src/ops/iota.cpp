#include "ops/iota.h"

#include "ir/define_op.h"
#include "ops/checks.h"

namespace swage {
namespace op {

Types Iota::infer(Inference& in) const {
  in.expect_count(0);
  require_extents(in, {count});
  return {{DType::i64, {count}}};
}

void Iota::evaluate(const Evaluation& run) const {
  int64_t next = 0;
  for (int64_t& value : run.outputs[0].values<int64_t>()) value = next++;
}

}  // namespace op

template const OpTable& op_table<op::Iota>();

}  // namespace swage
