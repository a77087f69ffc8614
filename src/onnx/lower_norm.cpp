// Normalisations.

#include <array>

#include "onnx/operators.h"
#include "ops/softmax.h"

namespace swage::onnx {
namespace {

Value batch_normalization(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  // With `spatial=0`, older opsets give each element of a sample its own parameters.
  const bool per_element = !call.flag("spatial", true) && call.input(1).rank() > 1;
  const Wire channels = per_element || x.rank() == 1 ? b.flatten(x, 1) : x;
  const Wire result = b.batch_norm(channels, call.input(1), call.input(2), call.input(3),
                                   call.input(4), call.real("epsilon", 1e-5));
  return b.reshape(result, x.shape());
}

std::string refuse_training(const NodeView& node) {
  if (!node.flag("training_mode") && !node.has_output(1)) return {};
  return "training mode is not supported; export the model in evaluation mode";
}

template <bool kLog>
Value softmax(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  // Older opsets treat the axis and all after it as one.
  const bool flattens = call.opset() < 13;
  const int axis = checked_axis(call.integer("axis", flattens ? 1 : -1), x.rank());
  if (!flattens || axis == x.rank() - 1) return b.add(op::Softmax{axis, kLog}, {x});
  return b.reshape(b.add(op::Softmax{1, kLog}, {b.flatten(x, axis)}), x.shape());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"BatchNormalization", 7, batch_normalization, "No training mode.", refuse_training},
    {"LogSoftmax", 1, softmax<true>},
    {"Softmax", 1, softmax<false>},
});

}  // namespace

std::span<const Operator> norm_operators() { return kOperators; }

}  // namespace swage::onnx
