#include "tensorrt/plugin_source.h"

#include "base/plugin_registry.h"

namespace swage::tensorrt {
namespace {

// Lets the engine run in this process, although no creator is registered that could restore it.
class Remembered final : public Plugin {
 public:
  Remembered(std::string key, std::shared_ptr<ClonablePlugin> plugin)
      : key_(std::move(key)), plugin_(std::move(plugin)) {}

  PluginSignature infer(const std::vector<PluginType>& inputs) override {
    return plugin_->infer(inputs);
  }
  std::string state() const override { return plugin_->state(); }
  void enqueue(const PluginCall& call) override { plugin_->enqueue(call); }

  Size prepare(const std::vector<PluginType>& inputs,
               const std::vector<PluginType>& outputs) override {
    const Size bytes = plugin_->prepare(inputs, outputs);
    remember_plugin(key_, state(), [prepared = plugin_] { return prepared->clone(true); });
    return bytes;
  }

 private:
  std::string key_;
  std::shared_ptr<ClonablePlugin> plugin_;
};

}  // namespace

PluginSource source_of(PluginObject& plugin) {
  const std::string key = plugin.swageKey();
  if (const Attributes* attributes = built_in_attributes(plugin)) return {key, {}, *attributes};
  const std::shared_ptr<ClonablePlugin> original(static_cast<ClonablePlugin*>(plugin.swageClone()));
  return {key, [key, original]() -> std::unique_ptr<Plugin> {
            if (find_plugin(key)) return original->clone(false);
            return std::make_unique<Remembered>(key, original->clone(false));
          }};
}

}  // namespace swage::tensorrt
