#include "ops/moments.h"

#include <cmath>

#include "ir/define_op.h"
#include "ops/checks.h"

namespace swage {
namespace op {

Types ChunkMoments::infer(Inference& in) const {
  in.expect_count(1);
  expect_rank_at_least(1, in[0]);
  Shape shape = in[0].shape;
  shape.back() = floor_div(shape.back(), chunk);
  shape.emplace_back(2);
  return {{DType::f32, shape}};
}

void ChunkMoments::evaluate(const Evaluation& run) const {
  const Tensor& input = run.inputs[0];
  const auto length = static_cast<double>(input.shape().back());
  Tensor sums = run.outputs[0].cast(DType::f64);
  for (int64_t i = 0; i < input.size(); ++i) {
    const double value = input.real(i);
    if (center) sums.values<double>()[i / chunk * 2] += value / length;
    sums.values<double>()[i / chunk * 2 + 1] += value * value / length;
  }
  run.outputs[0] = sums.cast(DType::f32);
}

Types RowStatistic::infer(Inference& in) const {
  in.expect_count(1);
  expect_rank_at_least(2, in[0]);
  Shape shape = in[0].shape;
  shape.pop_back();
  shape.back() = 1;
  return {{DType::f32, shape}};
}

void RowStatistic::evaluate(const Evaluation& run) const {
  const Tensor& input = run.inputs[0];
  const int64_t chunks = input.shape()[input.rank() - 2];
  for (int64_t row = 0; row < run.outputs[0].size(); ++row) {
    double mean = 0;
    double square = 0;
    for (int64_t chunk = row * chunks; chunk < (row + 1) * chunks; ++chunk) {
      mean += input.real(2 * chunk);
      square += input.real(2 * chunk + 1);
    }
    run.outputs[0].values<float>()[row] = static_cast<float>(
        is_mean ? mean : 1 / std::sqrt(std::abs(square - mean * mean) + epsilon));
  }
}

}  // namespace op

template const OpTable& op_table<op::ChunkMoments>();
template const OpTable& op_table<op::RowStatistic>();

}  // namespace swage
