#include "ops/normalize.h"

#include <cmath>
#include <utility>

#include "ir/define_op.h"
#include "ops/checks.h"
#include "ops/reduce.h"
#include "ops/walk.h"

namespace swage {
namespace op {

Types Normalize::infer(Inference& in) const {
  Reduce{Reduction::sum, axes}.infer(in);
  expect_float(in[0]);
  return {in[0]};
}

void Normalize::evaluate(const Evaluation& run) const {
  const Ints& shape = run.inputs[0].shape();
  Tensor work(DType::f64, shape);
  copy_broadcast(run.inputs[0].cast(DType::f64), work);
  Ints groups = shape;
  double count = 1;
  for (const int axis : axes) count *= static_cast<double>(std::exchange(groups[axis], 1));

  const std::span<double> values = work.values<double>();
  const auto each = [&](const auto& visit) {
    walk(shape, {row_major(shape), stretched(groups, work.rank())}, [&](const Stretch& stretch) {
      for (int64_t i = 0; i < stretch.count; ++i) visit(values[stretch.at(0, i)], stretch.at(1, i));
    });
  };
  if (center) {
    std::vector<double> sums(count_of(groups));
    each([&](double x, int64_t group) { sums[group] += x; });
    each([&](double& x, int64_t group) { x -= sums[group] / count; });
  }
  std::vector<double> squares(count_of(groups));
  each([&](double x, int64_t group) { squares[group] += x * x; });
  each([&](double& x, int64_t group) { x /= std::sqrt(squares[group] / count + epsilon); });
  run.outputs[0] = work.cast(run.outputs[0].dtype());
}

}  // namespace op

template const OpTable& op_table<op::Normalize>();

}  // namespace swage
