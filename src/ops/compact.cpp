#include "ops/compact.h"

#include "ir/define_op.h"
#include "ops/standalone.h"

namespace swage {
namespace op {

Types Compact::infer(Inference& in) const {
  in.expect_count(1);
  expect_operand(in[0], 1, DType::boolean);
  return {{DType::i64, {in[0].shape[0] + 1}}};
}

void Compact::evaluate(const Evaluation& run) const {
  const std::span<const uint8_t> flags = run.inputs[0].values<uint8_t>();
  const std::span<int64_t> result = run.outputs[0].values<int64_t>();
  int64_t count = 0;
  for (int64_t i = 0; i < std::ssize(flags); ++i) {
    if (flags[i] != 0) result[++count] = i;
  }
  result[0] = count;
}

}  // namespace op

template const OpTable& op_table<op::Compact>();

}  // namespace swage
