#include "ops/size_list.h"

#include "ir/define_op.h"
#include "ops/checks.h"

namespace swage {
namespace op {

Types SizeList::infer(Inference& in) const {
  in.expect_count(0);
  const Shape extents = to_shape(shape);
  require_extents(in, extents);
  in.require_equal(product(extents), std::ssize(values), "the numbers of elements and of values");
  return {{DType::i64, extents}};
}

void SizeList::evaluate(const Evaluation& run) const {
  run.outputs[0] = Tensor::integers(shape, swage::evaluate(values, run.sizes));
}

}  // namespace op

template const OpTable& op_table<op::SizeList>();

}  // namespace swage
