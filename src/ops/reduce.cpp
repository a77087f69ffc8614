#include "ops/reduce.h"

#include "ir/define_op.h"
#include "ops/accumulate.h"
#include "ops/checks.h"
#include "ops/scalar.h"
#include "ops/walk.h"

namespace swage {
namespace op {
namespace {

template <class T>
Tensor combine_axes(Reduction kind, const Evaluation& run, DType wide) {
  const Tensor input = run.inputs[0].cast(wide);
  Tensor output(wide, run.outputs[0].shape());
  copy_broadcast(empty_reduction(kind, run.inputs[0].dtype()).cast(wide), output);
  const T* next = input.values<T>().data();
  T* totals = output.values<T>().data();
  walk(input.shape(), {stretched(output.shape(), input.rank())}, [&](const Stretch& stretch) {
    for (int64_t i = 0; i < stretch.count; ++i) {
      T& total = totals[stretch.at(0, i)];
      total = scalar::apply(combiner(kind), total, *next++);
    }
  });
  return output;
}

}  // namespace

Types Reduce::infer(Inference& in) const {
  in.expect_count(1);
  if (kind == Reduction::sum || kind == Reduction::product) expect_number(in[0]);
  TensorType result = in[0];
  int previous = -1;
  for (const int axis : axes) {
    expect_axis(axis, in[0]);
    if (axis <= previous) reject("the axes are " + to_text(axes), "sort them, and name each once");
    result.shape[axis] = 1;
    previous = axis;
  }
  return {result};
}

void Reduce::evaluate(const Evaluation& run) const {
  const DType dtype = run.outputs[0].dtype();
  const auto compute = [&]<class T>(T, DType wide) { return combine_axes<T>(kind, run, wide); };
  run.outputs[0] = with_wide_type(dtype, compute).cast(dtype);
}

}  // namespace op

template const OpTable& op_table<op::Reduce>();

}  // namespace swage
