#pragma once

#include "onnx/scope.h"
#include "tensorrt/definition.h"

namespace swage::tensorrt {

// Turns a definition into a graph, each layer when its result is first needed. With an implicit
// batch, each value has a further first axis: the batch, or 1.
class Translation {
 public:
  Translation(const Definition& network, const Types& input_types, const InputValues& values,
              bool is_draft);

  Wire value_of(const TensorState& tensor);
  const Port& port_of(const TensorState& input) const;
  void forget_from(size_t layer);

  // Adds the outputs.
  Graph finish() &&;

 private:
  void add_input(const TensorState& input, const TensorType& type, const InputValues& values);
  void add_output(const TensorState& output);
  bool is_known(const TensorState* tensor) const;
  std::vector<Wire> translate(const LayerState& layer);
  std::vector<Wire> translate_parsed(const ParsedNode& parsed, const std::vector<Wire>& inputs);

  const Definition& network_;
  Graph graph_;
  onnx::Frame frame_{graph_};
  std::map<const TensorState*, Wire> inputs_;
  std::vector<std::vector<Wire>> results_;  // by layer; empty until it is translated
  std::map<const onnx::Model*, onnx::Scope> scopes_;
};

}  // namespace swage::tensorrt
