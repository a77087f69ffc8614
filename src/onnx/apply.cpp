#include "onnx/apply.h"

#include <fmt/core.h>

#include <deque>

#include "onnx/element_type.h"
#include "onnx/operators.h"
#include "onnx/scope.h"
#include "onnx/survey.h"
#include "swage/error.h"

namespace swage::onnx {
namespace {

TensorProto to_proto(const Tensor& tensor) {
  TensorProto proto;
  proto.element_type = element_type_of(tensor.dtype());
  proto.dims = tensor.shape();
  proto.data = {{static_cast<const std::byte*>(tensor.data()), tensor.byte_size()},
                std::make_shared<Tensor>(tensor)};
  return proto;
}

// Refers to both arguments.
Attribute to_proto(const std::string& name, const swage::Attribute::Value& value) {
  Attribute proto;
  proto.name = name;
  if (const auto* integers = std::get_if<Ints>(&value)) {
    proto.kind = Attribute::Kind::integer;
    proto.integers = *integers;
  } else if (const auto* reals = std::get_if<std::vector<float>>(&value)) {
    proto.kind = Attribute::Kind::real;
    proto.reals = *reals;
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    proto.kind = Attribute::Kind::text;
    proto.texts = {*text};
  } else {
    proto.kind = Attribute::Kind::tensor;
    proto.tensors = {to_proto(std::get<Tensor>(value))};
  }
  return proto;
}

}  // namespace

std::vector<Wire> apply_operator(Frame& frame, std::string_view op_type,
                                 const std::vector<Value>& inputs, const Attributes& attributes,
                                 int outputs) {
  Model model;
  model.opset = kNewestOpset;
  Scope scope(model, frame);
  std::deque<std::string> names = {frame.builder().source()};
  NodeProto node;
  node.name = names.front();
  node.op_type = op_type;
  for (const Value& input : inputs) {
    node.inputs.emplace_back(input ? names.emplace_back(fmt::format("input {}", node.inputs.size()))
                                   : std::string_view());
    if (input) scope.define(node.inputs.back(), input);
  }
  for (int i = 0; i < outputs; ++i)
    node.outputs.emplace_back(names.emplace_back(fmt::format("output {}", i)));
  for (const auto& [name, attribute] : attributes)
    node.attributes.push_back(to_proto(name, attribute.value()));
  if (std::string refusal = node_refusal(model, node); !refusal.empty()) {
    throw UnsupportedError({.cause = fmt::format("{}: {}", op_type, refusal),
                            .cure = "'swage operators' lists the operators and their limits"});
  }
  scope.lower(node);
  std::vector<Wire> results;
  for (const std::string_view name : node.outputs)
    results.push_back(frame.builder().wire(scope.value_of(name)));
  return results;
}

}  // namespace swage::onnx
