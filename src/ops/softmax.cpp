#include "ops/softmax.h"

#include <cmath>

#include "ir/define_op.h"
#include "ops/checks.h"
#include "ops/scalar.h"
#include "ops/walk.h"

namespace swage {
namespace op {
namespace {

void normalise(const double* x, double* y, int64_t count, int64_t stride, bool logarithm) {
  const int64_t end = count * stride;
  double largest = x[0];
  for (int64_t i = 0; i < end; i += stride) largest = scalar::apply(Fn::max, largest, x[i]);
  double sum = 0;
  for (int64_t i = 0; i < end; i += stride) sum += std::exp(x[i] - largest);
  for (int64_t i = 0; i < end; i += stride) {
    y[i] = logarithm ? x[i] - largest - std::log(sum) : std::exp(x[i] - largest) / sum;
  }
}

}  // namespace

Types Softmax::infer(Inference& in) const {
  in.expect_count(1);
  expect_float(in[0]);
  expect_axis(axis, in[0]);
  return {in[0]};
}

void Softmax::evaluate(const Evaluation& run) const {
  const Tensor input = run.inputs[0].cast(DType::f64);
  Tensor output(DType::f64, input.shape());
  const int64_t count = input.shape()[axis];
  const int64_t stride = row_major(input.shape()).strides[axis];
  for (int64_t block = 0; block < input.size(); block += count * stride) {
    for (int64_t first = block; first < block + stride; ++first) {
      normalise(&input.values<double>()[first], &output.values<double>()[first], count, stride,
                log);
    }
  }
  run.outputs[0] = output.cast(run.outputs[0].dtype());
}

}  // namespace op

template const OpTable& op_table<op::Softmax>();

}  // namespace swage
