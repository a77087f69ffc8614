#include "onnx/model.h"

#include <fmt/core.h>

#include <unordered_set>

namespace swage::onnx {

std::string source_name(const NodeProto& node) {
  if (!node.name.empty()) return std::string(node.name);
  if (node.outputs.empty()) return std::string(node.op_type);
  return fmt::format("{}_{}", node.op_type, node.outputs.front());
}

std::string describe(const NodeProto& node) {
  return fmt::format("node '{}' ({})", source_name(node), node.op_type);
}

std::vector<ValueInfo> free_inputs(const GraphProto& graph) {
  std::unordered_set<std::string_view> weights;
  for (const TensorProto& weight : graph.initializers) weights.insert(weight.name);
  std::vector<ValueInfo> inputs;
  for (const ValueInfo& input : graph.inputs) {
    if (!weights.contains(input.name)) inputs.push_back(input);
  }
  return inputs;
}

}  // namespace swage::onnx
