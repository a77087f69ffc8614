#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "swage/attributes.h"
#include "swage/engine.h"
#include "swage/size.h"

namespace swage {

struct PluginType {
  DType dtype = DType::f32;
  std::vector<Size> shape = {};
};

struct PluginSignature {
  std::vector<PluginType> outputs;
  std::vector<DType> input_dtypes = {};  // to which the inputs are cast; empty leaves them
};

// Dense and row-major, on the engine's device, aligned to 16 bytes.
struct PluginTensor {
  DType dtype = DType::f32;
  std::vector<int64_t> shape;
  void* data = nullptr;
};

struct PluginCall {
  std::span<const PluginTensor> inputs, outputs;
  void* workspace = nullptr;
  Stream stream = nullptr;
  bool on_gpu = false;  // otherwise the addresses are the host's
};

// An operator of the user's. A build makes one for each node and profile, and saves its state. Each
// context restores its own from that. Any method may throw.
class Plugin {
 public:
  virtual ~Plugin() = default;

  // The shape rule.
  virtual PluginSignature infer(const std::vector<PluginType>& inputs) = 0;

  // Follows `infer` once the sizes have their ranges. Returns the bytes of workspace for a run.
  virtual Size prepare(const std::vector<PluginType>& /*inputs*/,
                       const std::vector<PluginType>& /*outputs*/) {
    return 0;
  }

  // All that `enqueue` needs, for the plan. Follows `prepare`.
  virtual std::string state() const { return {}; }

  // On a GPU, starts the work on the call's stream. The engine's CUDA context is current.
  virtual void enqueue(const PluginCall& call) = 0;
};

struct PluginFactory {
  std::function<std::unique_ptr<Plugin>(const Attributes&)> create;
  std::function<std::unique_ptr<Plugin>(std::string_view state)> restore;
};

// From now on, ONNX nodes of this operator name, in any domain, are the plugin's, unless they are
// standard operators. It replaces one of the same name. Returns true, so that a static can call it.
bool register_plugin(const std::string& name, PluginFactory factory);

// Loads a library, whose statics register its plugins. It is never unloaded.
void load_plugin(const std::filesystem::path& library);

}  // namespace swage
