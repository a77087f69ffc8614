#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/model.h"
#include "cli/shapes.h"
#include "cli/text.h"
#include "swage/log.h"

namespace swage::cli {
namespace {

std::vector<std::string> to_row(const Declaration& tensor) {
  std::vector<std::string> sizes;
  for (const Extent& extent : tensor.shape) {
    const std::string name = extent.name.empty() ? "?" : extent.name;
    sizes.push_back(extent.size < 0 ? name : std::to_string(extent.size));
  }
  return {tensor.name,
          fmt::format("{}[{}]", to_string(tensor.dtype), tensor.has_shape ? join(sizes) : "...")};
}

std::vector<std::string> to_row(const TensorInfo& tensor) {
  std::vector<std::string> sizes;
  sizes.reserve(tensor.shape.size());
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    sizes.push_back(tensor.shape[axis] >= 0
                        ? std::to_string(tensor.shape[axis])
                        : fmt::format("{}..{}", tensor.min[axis], tensor.max[axis]));
  }
  return {tensor.name, fmt::format("{}[{}]", to_string(tensor.dtype), join(sizes)),
          tensor.channels_last ? "channels last" : ""};
}

std::vector<std::string> to_row(const LayerInfo& layer) {
  return {layer.name, layer.precision, layer.tactic, join(layer.sources)};
}

std::vector<std::string> to_row(const UnsupportedNode& node) {
  return {node.name, node.op_type, node.reason};
}

template <class Item>
void print_section(std::string_view title, const std::vector<Item>& items) {
  if (items.empty()) return;
  std::vector<std::vector<std::string>> rows;
  rows.reserve(items.size());
  for (const Item& item : items) rows.push_back(to_row(item));
  fmt::print("{}\n", title);
  print_table(rows);
}

void print_model(const OnnxInfo& model) {
  std::vector<std::string> operators;
  operators.reserve(model.operators.size());
  for (const auto& [name, count] : model.operators) {
    operators.push_back(fmt::format("{} {}", count, name));
  }
  fmt::print("ONNX model\n");
  print_table({{"producer", model.producer},
               {"opset", std::to_string(model.opset)},
               {"weights", format_bytes(model.weight_bytes)},
               {"nodes", join(operators)}});
  print_section("declared inputs", model.inputs);
  print_section("declared outputs", model.outputs);
  print_section("unsupported nodes", model.unsupported);
}

void print_engine(const EngineInfo& engine) {
  fmt::print("engine\n");
  print_table({{"target", engine.target},
               {"format", std::to_string(engine.format_version)},
               {"weights", format_bytes(engine.weight_bytes)},
               {"activations", format_bytes(engine.arena_bytes)}});
  print_section("inputs", engine.inputs);
  print_section("outputs", engine.outputs);
  print_section(fmt::format("{} layers (name, precision, tactic, sources)", engine.layers.size()),
                engine.layers);
}

void print_text(const InspectReport& report) {
  if (report.onnx) print_model(*report.onnx);
  if (report.engine) print_engine(*report.engine);
}

InspectReport inspect(const ModelArguments& common) {
  if (names_plan(common)) return {.onnx = {}, .engine = inspect_plan(common.path)};
  const OnnxInfo onnx = inspect_onnx(common.path);
  if (!onnx.unsupported.empty()) return {.onnx = onnx, .engine = {}};
  if (common.shapes.empty() && std::ranges::any_of(onnx.inputs, is_dynamic)) {
    log_message(LogLevel::info, "the model's shapes vary; pass --shape to see its layers too");
    return {.onnx = onnx, .engine = {}};
  }
  return {.onnx = onnx, .engine = Model(common).engine().info()};
}

}  // namespace

int inspect_command(const ModelArguments& common) {
  const InspectReport report = inspect(common);
  common.json ? print_json(report) : print_text(report);
  if (!report.onnx || report.onnx->unsupported.empty()) return kSuccess;
  const UnsupportedError error(
      {.where = name_file(common.path),
       .cause = fmt::format("{} of its nodes cannot be compiled", report.onnx->unsupported.size()),
       .cure = "export the model without the nodes listed as unsupported"});
  fmt::print(stderr, "error: {}\n", error.what());
  return kBadInput;
}

}  // namespace swage::cli
