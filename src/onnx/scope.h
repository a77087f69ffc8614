#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "onnx/frame.h"
#include "onnx/model.h"

namespace swage::onnx {

// Turns the nodes of one ONNX graph into primitives, and knows the value of each name.
class Scope {
 public:
  Scope(const Model& model, Frame& frame) : Scope(model, model.graph, frame, nullptr) {}

  Frame& frame() const { return frame_; }

  void define(std::string_view name, Value value) { values_[name] = value; }
  Value value_of(std::string_view name);
  void lower(const NodeProto& node);
  void lower_nodes();

  // Lowers the graph of one of this scope's nodes into `frame`, which lies within this scope's, and
  // gives its outputs.
  std::vector<Value> lower_graph(const GraphProto& graph, Frame& frame,
                                 const std::vector<Value>& inputs);

 private:
  Scope(const Model& model, const GraphProto& graph, Frame& frame, Scope* outer);

  const Model& model_;
  const GraphProto& graph_;
  Frame& frame_;
  Scope* outer_;
  std::unordered_map<std::string_view, const TensorProto*> weights_;
  std::unordered_map<std::string_view, Value> values_;
};

}  // namespace swage::onnx
