#include "ops/gather.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ir/define_op.h"
#include "ops/checks.h"
#include "ops/walk.h"

namespace swage {
namespace op {

Types Gather::infer(Inference& in) const {
  in.expect_count(1 + static_cast<int>(axes.size()));
  Shape shape = in[0].shape;
  for (const int axis : axes) {
    expect_axis(axis, in[0]);
    if (std::ranges::count(axes, axis) > 1)
      reject("an axis is indexed twice", "name each axis once");
    shape[axis] = 1;
  }
  for (int i = 1; i < in.count(); ++i) {
    expect_same_rank(in[0], in[i]);
    if (in[i].dtype != DType::i64) reject("an index is " + to_string(in[i]), "cast it to i64");
    shape = broadcast_shapes(in, shape, in[i].shape);
  }
  for (const int axis : axes) {
    if (in[0].shape[axis].min() > 0) continue;
    in.require_at_least(in[0].shape[axis], min(product(shape), 1),
                        "the extent of an indexed axis and the least that an index needs");
  }
  return {{in[0].dtype, shape}};
}

void Gather::evaluate(const Evaluation& run) const {
  const Tensor& data = run.inputs[0];
  Tensor& output = run.outputs[0];
  const Ints data_strides = row_major(data.shape()).strides;
  std::vector<Ints> strides;
  for (const Tensor& input : run.inputs)
    strides.push_back(stretched(input.shape(), data.rank()).strides);
  for (const int axis : axes) strides[0][axis] = 0;

  const size_t bytes = size_of(data.dtype());
  Ints at(data.rank());
  const auto position = [&](size_t input) {
    return std::inner_product(at.begin(), at.end(), strides[input].begin(), int64_t{0});
  };
  for (int64_t to = 0; to < output.size(); ++to, next_coordinate(at, output.shape())) {
    int64_t from = position(0);
    for (size_t j = 0; j < axes.size(); ++j) {
      const int64_t index = run.inputs[j + 1].values<int64_t>()[position(j + 1)];
      from += std::clamp<int64_t>(index, 0, data.shape()[axes[j]] - 1) * data_strides[axes[j]];
    }
    std::memcpy(static_cast<std::byte*>(output.data()) + to * bytes,
                static_cast<const std::byte*>(data.data()) + from * bytes, bytes);
  }
}

}  // namespace op

template const OpTable& op_table<op::Gather>();

}  // namespace swage
