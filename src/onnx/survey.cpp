#include "onnx/survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/check.h"
#include "onnx/element_type.h"
#include "onnx/plugins.h"

namespace swage::onnx {
namespace {

Declaration declare(const ValueInfo& info) {
  return {.name = std::string(info.name),
          .dtype = find_dtype(info.element_type).value_or(DType::f32),
          .shape = info.shape.value_or(std::vector<Extent>{}),
          .has_shape = info.shape.has_value()};
}

int64_t stored_bytes(const TensorProto& tensor) {
  int64_t bytes = std::ssize(tensor.data.bytes) +
                  std::ssize(tensor.integers) * std::max(element_bits(tensor.element_type) / 8, 1);
  for (const TensorProto& part : tensor.sparse_parts) bytes += stored_bytes(part);
  return bytes;
}

std::string qualified_type(const NodeProto& node) {
  if (node.domain.empty()) return std::string(node.op_type);
  return fmt::format("{}.{}", node.domain, node.op_type);
}

std::string type_refusal(const ValueInfo& info) {
  if (info.container.empty()) return element_type_refusal(info.element_type);
  return fmt::format("{} values are not supported", info.container);
}

void refuse(OnnxInfo& info, std::string_view name, std::string_view kind, std::string reason) {
  if (reason.empty()) return;
  info.unsupported.push_back({std::string(name), std::string(kind), std::move(reason)});
}

void survey_graph(const Model& model, const GraphProto& graph, OnnxInfo& info) {
  for (const TensorProto& weight : graph.initializers) {
    info.weight_bytes += stored_bytes(weight);
    refuse(info, weight.name, "weight", element_type_refusal(weight.element_type));
  }
  for (const NodeProto& node : graph.nodes) {
    const std::string type = qualified_type(node);
    ++info.operators[type];
    refuse(info, source_name(node), type, node_refusal(model, node));
    for (const Attribute& attribute : node.attributes) {
      for (const TensorProto& tensor : attribute.tensors) info.weight_bytes += stored_bytes(tensor);
      for (const GraphProto& inner : attribute.graphs) survey_graph(model, inner, info);
    }
  }
}

// "'a', 'b', 'c' and 4 more"
std::string some_names(const std::vector<std::string_view>& names) {
  constexpr size_t kMostNames = 3;
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), kMostNames); ++i) {
    text += fmt::format("{}'{}'", i > 0 ? ", " : "", names[i]);
  }
  if (names.size() > kMostNames) text += fmt::format(" and {} more", names.size() - kMostNames);
  return text;
}

}  // namespace

std::string node_refusal(const Model& model, const NodeProto& node) {
  const Operator* entry =
      located([&] { return describe(node); }, [&] { return find_operator(node); });
  if (entry == nullptr && !node.domain.empty())
    return "it is not of the standard domain, and no plugin of that name is loaded";
  if (entry == nullptr) return missing_operator_refusal(node.op_type);
  if (entry->first_opset == 0) return {};
  const int64_t opset = model.opset_of(node);
  if (opset < entry->first_opset || opset > kNewestOpset) {
    return fmt::format(
        "it is supported in opsets {} to {}, and the model has {}; try onnx.version_converter",
        entry->first_opset, kNewestOpset, opset);
  }
  if (entry->refusal == nullptr) return {};
  return located([&] { return describe(node); }, [&] { return entry->refusal({node, opset}); });
}

OnnxInfo survey(const Model& model) {
  OnnxInfo info;
  info.producer = model.producer;
  if (!model.producer_version.empty()) info.producer += fmt::format(" {}", model.producer_version);
  info.opset = model.opset;
  for (const ValueInfo& input : free_inputs(model.graph)) {
    info.inputs.push_back(declare(input));
    refuse(info, input.name, "input", type_refusal(input));
  }
  survey_graph(model, model.graph, info);
  for (const ValueInfo& output : model.graph.outputs) {
    info.outputs.push_back(declare(output));
    const bool is_typed = output.element_type != 0 || !output.container.empty();
    if (is_typed) refuse(info, output.name, "output", type_refusal(output));
  }
  return info;
}

void expect_supported(const Model& model, const std::vector<UnsupportedNode>& nodes) {
  if (nodes.empty()) return;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<std::string_view>> groups;
  for (const UnsupportedNode& node : nodes)
    groups[{node.op_type, node.reason}].push_back(node.name);
  std::string cause = "Swage cannot compile these parts of it:";
  for (const auto& [key, names] : groups) {
    cause += fmt::format("\n    {} {}: {}", key.first, some_names(names), key.second);
  }
  throw UnsupportedError({.where = model.place,
                          .cause = std::move(cause),
                          .cure = "express them with other operators, or cut them from the model; "
                                  "'swage inspect' lists each one"});
}

}  // namespace swage::onnx
