#include "ops/scan.h"

#include "ir/define_op.h"
#include "ops/accumulate.h"
#include "ops/checks.h"
#include "ops/standalone.h"

namespace swage {
namespace op {

Types Scan::infer(Inference& in) const {
  in.expect_count(1);
  expect_operand(in[0], 2);
  expect_number(in[0]);
  if (kind != Reduction::sum && kind != Reduction::product)
    reject("there is no running " + to_text(kind), "use a sum or a product");
  return {in[0]};
}

void Scan::evaluate(const Evaluation& run) const {
  const Tensor& input = run.inputs[0];
  const int64_t length = input.shape()[1];
  const Tensor totals = with_product_type(input.dtype(), [&]<class T>(T, DType wide) {
    const Tensor widened = input.cast(wide);
    const std::span<const T> from = widened.values<T>();
    Tensor result(wide, input.shape());
    const std::span<T> to = result.values<T>();
    for (int64_t start = 0; start < input.size(); start += length) {
      to[start] = from[start];
      for (int64_t i = start + 1; i < start + length; ++i)
        to[i] = kind == Reduction::sum ? to[i - 1] + from[i] : to[i - 1] * from[i];
    }
    return result;
  });
  run.outputs[0] = totals.cast(input.dtype());
}

}  // namespace op

template const OpTable& op_table<op::Scan>();

}  // namespace swage
