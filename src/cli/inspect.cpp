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

std::string format_range(int64_t min, int64_t max) {
  return min == max ? std::to_string(min) : fmt::format("{}..{}", min, max);
}

std::vector<std::string> to_row(const TensorInfo& tensor) {
  std::vector<std::string> sizes, names, values, notes;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    sizes.push_back(format_range(tensor.min[axis], tensor.max[axis]));
    names.push_back(tensor.dims[axis].empty() ? sizes.back() : tensor.dims[axis]);
  }
  values.reserve(tensor.opt_values.size());
  for (size_t i = 0; i < tensor.opt_values.size(); ++i) {
    values.push_back(format_range(tensor.min_values[i], tensor.max_values[i]));
  }
  if (names != sizes) notes.push_back(fmt::format("[{}]", join(names)));
  if (!values.empty()) notes.push_back(fmt::format("values [{}]", join(values)));
  if (tensor.channels_last) notes.emplace_back("channels last");
  return {tensor.name, fmt::format("{}[{}]", to_string(tensor.dtype), join(sizes)), join(notes)};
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
               {"activations", format_bytes(engine.arena_bytes)},
               {"host waits", engine.waits ? "yes: sizes or control flow depend on data" : "no"}});
  for (size_t i = 0; i < engine.profiles.size(); ++i) {
    const std::string which = engine.profiles.size() > 1 ? fmt::format(" in profile {}", i) : "";
    print_section("inputs" + which, engine.profiles[i].inputs);
    print_section("outputs" + which, engine.profiles[i].outputs);
  }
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
  if (common.ranges.empty() && std::ranges::any_of(onnx.inputs, is_dynamic)) {
    log_message(LogLevel::info,
                "the model's shapes vary; pass --shape or --dim to see its layers too");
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
