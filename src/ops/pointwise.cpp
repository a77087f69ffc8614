#include "ops/pointwise.h"

#include <fmt/core.h>

#include <cstring>

#include "base/element.h"
#include "ir/define_op.h"
#include "ops/checks.h"
#include "ops/scalar.h"
#include "ops/walk.h"

namespace swage {
namespace op {
namespace {

bool accepts(Fn fn, DType dtype) {
  if (fn <= Fn::pow) return dtype != DType::boolean;
  if (fn <= Fn::sigmoid) return is_float(dtype);
  if (fn <= Fn::bit_xor) return !is_float(dtype);
  if (fn <= Fn::shift_right) return is_integer(dtype);
  return true;
}

template <class T>
Tensor apply_to_all(Fn fn, const Evaluation& run, DType dtype) {
  const Tensor left = run.inputs.front().cast(dtype);
  const Tensor right = arity(fn) == 1 ? left : run.inputs.back().cast(dtype);
  Tensor result(dtype, run.outputs[0].shape());
  const T* a = left.values<T>().data();
  const T* b = right.values<T>().data();
  T* next = result.values<T>().data();
  walk(result.shape(),
       {stretched(left.shape(), result.rank()), stretched(right.shape(), result.rank())},
       [&](const Stretch& stretch) {
         for (int64_t i = 0; i < stretch.count; ++i) {
           *next++ = scalar::apply(fn, a[stretch.at(0, i)], b[stretch.at(1, i)]);
         }
       });
  return result;
}

Tensor compute(Fn fn, const Evaluation& run) {
  switch (const DType dtype = compute_type(run.inputs[0].dtype())) {
    case DType::boolean: return apply_to_all<bool>(fn, run, dtype);
    case DType::f32: return apply_to_all<float>(fn, run, dtype);
    case DType::f64: return apply_to_all<double>(fn, run, dtype);
    case DType::u64: return apply_to_all<uint64_t>(fn, run, dtype);
    // A narrow integer wraps to the same result from 64 bits.
    default: return apply_to_all<int64_t>(fn, run, DType::i64);
  }
}

void select(const Evaluation& run) {
  Tensor& output = run.outputs[0];
  std::vector<Placement> placements;
  for (const Tensor& input : run.inputs)
    placements.push_back(stretched(input.shape(), output.rank()));
  const bool* condition = run.inputs[0].values<bool>().data();
  const size_t bytes = size_of(output.dtype());
  auto* next = static_cast<std::byte*>(output.data());
  walk(output.shape(), placements, [&](const Stretch& stretch) {
    for (int64_t i = 0; i < stretch.count; ++i, next += bytes) {
      const int chosen = condition[stretch.at(0, i)] ? 1 : 2;
      const auto* from = static_cast<const std::byte*>(run.inputs[chosen].data());
      std::memcpy(next, from + stretch.at(chosen, i) * bytes, bytes);
    }
  });
}

}  // namespace

Types Pointwise::infer(Inference& in) const {
  in.expect_count(arity(fn));
  const TensorType& last = in[in.count() - 1];
  expect_same_dtype(in[fn == Fn::select ? 1 : 0], last);
  if (fn == Fn::select && in[0].dtype != DType::boolean) {
    reject("the condition is " + to_string(in[0]), "cast it to bool");
  }
  if (!accepts(fn, last.dtype)) {
    reject(fmt::format("'{}' is not defined for {}", to_text(fn), to_string(last.dtype)),
           "cast the operands");
  }
  Shape shape = in[0].shape;
  for (int i = 1; i < in.count(); ++i) shape = broadcast_shapes(in, shape, in[i].shape);
  return {{is_comparison(fn) ? DType::boolean : last.dtype, shape}};
}

void Pointwise::evaluate(const Evaluation& run) const {
  if (fn == Fn::select) {
    select(run);
  } else {
    run.outputs[0] = compute(fn, run).cast(run.outputs[0].dtype());
  }
}

}  // namespace op

template const OpTable& op_table<op::Pointwise>();

}  // namespace swage
