#include "swage/onnx.h"

#include <unordered_set>

#include "ir/network_state.h"
#include "onnx/decoder.h"
#include "onnx/functions.h"
#include "onnx/importer.h"
#include "onnx/node_order.h"
#include "onnx/survey.h"
#include "swage/error.h"

namespace swage {
namespace {

onnx::Model decode(SharedBytes file, std::string place, const std::filesystem::path& folder) {
  onnx::Model model = onnx::decode_model(std::move(file), std::move(place), folder);
  onnx::inline_functions(model);
  return model;
}

onnx::Model decode_file(const std::filesystem::path& path) {
  const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  return decode(map_file(path), describe_file(path), folder);
}

// Outputs are told apart by name, so one that is listed twice is given once.
void drop_repeated_outputs(onnx::GraphProto& graph) {
  std::unordered_set<std::string_view> seen;
  std::erase_if(graph.outputs,
                [&](const onnx::ValueInfo& output) { return !seen.insert(output.name).second; });
}

Network to_network(onnx::Model model) {
  if (model.graph.outputs.empty()) {
    throw InputError({.where = model.place,
                      .cause = "its graph has no outputs",
                      .cure = "export the model with one or more"});
  }
  drop_repeated_outputs(model.graph);
  OnnxInfo info = onnx::survey(model);
  onnx::expect_supported(model, info.unsupported);
  onnx::sort_nodes(model.graph);

  auto state = std::make_unique<NetworkState>();
  state->inputs = std::move(info.inputs);
  state->outputs = std::move(info.outputs);
  state->instantiate = [shared = std::make_shared<const onnx::Model>(std::move(model))](
                           const Types& types, const InputValues& values) {
    return onnx::import_graph(*shared, types, values);
  };
  return Network(std::move(state));
}

}  // namespace

Network read_onnx(const std::filesystem::path& path) { return to_network(decode_file(path)); }

Network parse_onnx(std::span<const std::byte> model, const std::filesystem::path& folder) {
  const auto copy = std::make_shared<const std::vector<std::byte>>(model.begin(), model.end());
  return to_network(decode({*copy, copy}, "the model in memory", folder));
}

OnnxInfo inspect_onnx(const std::filesystem::path& path) { return onnx::survey(decode_file(path)); }

}  // namespace swage
