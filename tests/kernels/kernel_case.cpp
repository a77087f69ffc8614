#include "kernels/kernel_case.h"

#include <cmath>

#include "ops/conv.h"
#include "support/tensors.h"

namespace swage::testing {

Wire CaseBuilder::input(Shape shape, DType dtype) {
  return wire(
      graph().add_input("x" + std::to_string(graph().inputs.size()), {dtype, std::move(shape)}));
}

Wire CaseBuilder::weights(const Ints& shape) {
  const auto fan_in =
      static_cast<double>(product(to_shape(std::span(shape).subspan(1))).constant());
  const Tensor values =
      random_tensor(DType::f16, shape, graph().nodes.size(), 1 / std::sqrt(fan_in));
  return constant(values.cast(DType::f32));
}

Wire CaseBuilder::conv(Value x, const Ints& filter, const op::Window& window, int64_t groups) {
  return add(op::Conv{window, groups}, {x, cast(weights(filter), x.dtype())});
}

void CaseBuilder::output(Value value) {
  graph().add_output("y" + std::to_string(graph().outputs.size()), value);
}

op::Window square_window(int rank, int64_t stride, int64_t padding, int64_t dilation) {
  const std::vector<Dim> pads(rank, padding);
  return {Ints(rank, stride), Ints(rank, dilation), pads, pads};
}

}  // namespace swage::testing
