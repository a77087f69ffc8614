#include "ops/sort.h"

#include <algorithm>
#include <numeric>

#include "ir/define_op.h"
#include "ops/accumulate.h"
#include "ops/standalone.h"

namespace swage {
namespace op {

Types Sort::infer(Inference& in) const {
  in.expect_count(1);
  expect_operand(in[0], 2);
  require_choice(in, count, in[0].shape[1]);
  return {{DType::i64, {in[0].shape[0], count}}};
}

void Sort::evaluate(const Evaluation& run) const {
  const Tensor& input = run.inputs[0];
  Tensor& output = run.outputs[0];
  const int64_t wanted = output.shape()[1];
  Ints order(input.shape()[1]);
  output = with_wide_type(input.dtype(), [&]<class T>(T, DType wide) {
    const Tensor keys = input.cast(wide);
    for (int64_t row = 0; row < input.shape()[0]; ++row) {
      const std::span<const T> key = keys.values<T>().subspan(row * order.size());
      const auto precedes = [&](int64_t a, int64_t b) {
        if (sorts_below(key[a], key[b])) return !descending;
        return sorts_below(key[b], key[a]) ? descending : a < b;
      };
      std::iota(order.begin(), order.end(), 0);
      std::partial_sort(order.begin(), order.begin() + wanted, order.end(), precedes);
      std::copy_n(order.begin(), wanted, output.values<int64_t>().begin() + row * wanted);
    }
    return output;
  });
}

}  // namespace op

template const OpTable& op_table<op::Sort>();

}  // namespace swage
