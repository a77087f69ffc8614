#include "ops/read_sizes.h"

#include "ir/define_op.h"
#include "ops/checks.h"

namespace swage {
namespace op {

Types ReadSizes::infer(Inference& in) const {
  in.expect_count(1);
  if (in[0] != TensorType{DType::i64, {std::ssize(symbols)}}) {
    reject("the sizes are " + to_string(in[0]),
           "give an i64 vector with an element for each symbol");
  }
  return {};
}

void ReadSizes::evaluate(const Evaluation& run) const {
  for (int64_t i = 0; i < std::ssize(symbols); ++i)
    symbols[i].set(run.sizes, run.inputs[0].integer(i));
}

}  // namespace op

template const OpTable& op_table<op::ReadSizes>();

}  // namespace swage
