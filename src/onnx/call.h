#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "onnx/folding_builder.h"
#include "onnx/model.h"

namespace swage::onnx {

class Scope;

// Throws an InputError for a node that breaks its operator's definition.
[[noreturn]] void throw_invalid(std::string cause);

// A node's attributes. Each getter throws for one of another kind, or one that is missing and has
// no fallback.
class NodeView {
 public:
  NodeView(const NodeProto& node, int64_t opset) : node_(node), opset_(opset) {}

  int64_t opset() const { return opset_; }
  bool has_input(int index) const;
  bool has_output(int index) const;
  bool has(std::string_view name) const { return find(name) != nullptr; }

  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const;
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  std::string_view text(std::string_view name, std::string_view fallback) const;
  const Ints& integers(std::string_view name) const;
  const std::vector<float>& reals(std::string_view name) const;
  const Names& texts(std::string_view name) const;
  const TensorProto& tensor(std::string_view name) const;
  const GraphProto& graph(std::string_view name) const;

  // With those that are left out.
  int input_count() const { return static_cast<int>(node_.inputs.size()); }
  int output_count() const { return static_cast<int>(node_.outputs.size()); }

  const NodeProto& node() const { return node_; }

 private:
  const Attribute* find(std::string_view name) const;
  const Attribute& require(std::string_view name, Attribute::Kind kind) const;

  const NodeProto& node_;
  int64_t opset_;
};

// What a lowering function sees: one node, the values of its inputs, and where to add primitives.
class Call : public NodeView {
 public:
  Call(const NodeView& node, Scope& scope, std::vector<Value> inputs);

  Builder& builder() const { return builder_; }
  Scope& scope() const { return scope_; }

  // These throw for an input that is left out.
  Wire input(int index) const;
  std::vector<Value> inputs() const;

  // An input that must hold one element, as a scalar.
  Wire scalar_input(int index) const;

  // An input that serves as the parameter `role`. Sizes may vary within bounds that are known at
  // build time; the others must be constants.
  std::vector<Dim> sizes_input(int index, std::string_view role) const;
  Ints integers_input(int index, std::string_view role) const;
  const Tensor& constant_input(int index, std::string_view role) const;

  // The elements of an integer tensor that the lowering computed from that input.
  std::vector<Dim> sizes_from(Value value, int index, std::string_view role) const;

  // For a parameter that was the attribute `name` in older opsets, and is an input in newer ones.
  bool has_parameter(std::string_view name, int index) const {
    return has(name) || has_input(index);
  }
  std::vector<Dim> sizes_parameter(std::string_view name, int index) const;
  Ints integers_parameter(std::string_view name, int index) const;

  // A lowering function returns the first output, and sets any others.
  void set_output(int index, Value value);
  const std::vector<Value>& outputs() const { return outputs_; }

 private:
  [[noreturn]] void throw_not_known(int index, std::string_view role) const;

  Scope& scope_;
  FoldingBuilder& builder_;
  std::vector<Value> inputs_, outputs_;
};

}  // namespace swage::onnx
