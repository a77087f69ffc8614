#include "onnx/small_tensors.h"

#include <algorithm>

#include "ir/builder.h"
#include "ir/reference.h"
#include "ops/broadcast.h"
#include "ops/concat.h"
#include "ops/pad.h"
#include "ops/reshape.h"
#include "ops/slice.h"
#include "ops/transpose.h"

namespace swage::onnx {

bool is_small(Value value) {
  constexpr int64_t kMostElements = 256;
  int64_t count = 1;
  for (const Dim& dim : value.shape()) {
    if (!dim.is_constant() || dim.constant() > kMostElements) return false;
    count = std::min(count * dim.constant(), kMostElements + 1);
  }
  return count <= kMostElements;
}

bool only_moves(const Op& op) {
  if (const auto* slice = op.as<op::Slice>()) return is_static(slice->starts);
  if (const auto* pad = op.as<op::Pad>()) return is_static(pad->before) && is_static(pad->after);
  return op.is<op::Reshape, op::Transpose, op::Broadcast, op::Concat>();
}

// Runs the operator on the elements' numbers, and sees where each one lands.
Ints origins(const Op& op, const std::vector<Value>& inputs, const Shape& result_shape) {
  std::vector<Tensor> numbers;
  int first = 0;
  for (const Value& input : inputs) {
    const int last = first + static_cast<int>(product(input.shape()).constant());
    numbers.push_back(Tensor::integers(evaluate(input.shape()), axis_range(first, last)));
    first = last;
  }
  Sizes none;
  const Tensor landed =
      evaluate_node({op, {}, {{DType::i64, result_shape}}, {}}, numbers, none).front();
  return {landed.values<int64_t>().begin(), landed.values<int64_t>().end()};
}

}  // namespace swage::onnx
