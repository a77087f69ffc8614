#include "ops/check_index.h"

#include <fmt/core.h>

#include "ir/define_op.h"
#include "ops/checks.h"

namespace swage {
namespace op {

Types CheckIndex::infer(Inference& in) const {
  in.expect_count(1);
  if (in[0].dtype != DType::i64) reject("the index is " + to_string(in[0]), "cast it to i64");
  return {in[0]};
}

void CheckIndex::evaluate(const Evaluation& run) const {
  const int64_t size = extent.evaluate(run.sizes);
  for (int64_t i = 0; i < run.inputs[0].size(); ++i) {
    const int64_t index = run.inputs[0].integer(i);
    if (index < -size || index >= size) {
      reject(fmt::format("the index {} is out of range for an axis of {}", index, size),
             fmt::format("use indices from {} to {}", -size, size - 1));
    }
    run.outputs[0].set_integer(i, index < 0 ? index + size : index);
  }
}

}  // namespace op

template const OpTable& op_table<op::CheckIndex>();

}  // namespace swage
