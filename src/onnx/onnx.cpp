#include "swage/onnx.h"

#include "ir/network_state.h"
#include "onnx/importer.h"
#include "onnx/loading.h"
#include "onnx/survey.h"

namespace swage {
namespace {

Network to_network(onnx::Model model) {
  OnnxInfo info = onnx::prepare_for_import(model);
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

Network read_onnx(const std::filesystem::path& path) { return to_network(onnx::load_model(path)); }

Network parse_onnx(std::span<const std::byte> model, const std::filesystem::path& folder) {
  return to_network(onnx::load_model(model, folder));
}

OnnxInfo inspect_onnx(const std::filesystem::path& path) {
  return onnx::survey(onnx::load_model(path));
}

}  // namespace swage
