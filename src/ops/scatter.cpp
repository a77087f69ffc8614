#include "ops/scatter.h"

#include <algorithm>

#include "base/element.h"
#include "ir/define_op.h"
#include "ops/checks.h"
#include "ops/scalar.h"
#include "ops/standalone.h"

namespace swage {
namespace op {

Types Scatter::infer(Inference& in) const {
  in.expect_count(3);
  expect_operand(in[0], 2);
  expect_operand(in[1], 1, DType::i64);
  expect_operand(in[2], 2, in[0].dtype);
  if (reduction == Reduction::sum || reduction == Reduction::product) expect_number(in[0]);
  in.require_equal(in[1].shape[0], in[2].shape[0], "the numbers of indices and updates");
  in.require_equal(in[0].shape[1], in[2].shape[1], "the widths of the data and the updates");
  return {in[0]};
}

void Scatter::evaluate(const Evaluation& run) const {
  const Tensor& data = run.inputs[0];
  const std::span<const int64_t> targets = run.inputs[1].values<int64_t>();
  const int64_t width = data.shape()[1];
  with_element_type(data.dtype(), [&]<class T>(T) {
    if constexpr (!kIsShortFloat<T>) {
      const std::span<T> result = run.outputs[0].values<T>();
      std::ranges::copy(data.values<T>(), result.begin());
      for (int64_t i = 0; i < std::ssize(targets); ++i) {
        if (targets[i] < 0 || targets[i] >= data.shape()[0]) continue;
        const std::span<T> row = result.subspan(targets[i] * width);
        const std::span<const T> update = run.inputs[2].values<T>().subspan(i * width);
        for (int64_t j = 0; j < width; ++j)
          row[j] = reduction ? scalar::apply(combiner(*reduction), row[j], update[j]) : update[j];
      }
    }
  });
}

}  // namespace op

template const OpTable& op_table<op::Scatter>();

}  // namespace swage
