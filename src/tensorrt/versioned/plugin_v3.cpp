// IPluginV3 as one of Swage's plugins.

#include "base/plugin_registry.h"
#include "tensorrt/plugin_fields.h"
#include "tensorrt/plugin_source.h"
#include "tensorrt/versioned/descriptors.h"

namespace swage::tensorrt {
namespace {

using Types = std::vector<PluginType>;
using Owner = std::unique_ptr<IPluginV3>;

template <class Capability>
Capability& capability(IPluginV3& plugin, PluginCapabilityType type) {
  if (IPluginCapability* found = plugin.getCapabilityInterface(type))
    return static_cast<Capability&>(*found);
  throw_bad("the plugin lacks a capability", "give its core, build and runtime interfaces");
}

IPluginV3OneBuild& build_of(IPluginV3& plugin) {
  return capability<IPluginV3OneBuild>(plugin, PluginCapabilityType::kBUILD);
}
IPluginV3OneRuntime& runtime_of(IPluginV3& plugin) {
  return capability<IPluginV3OneRuntime>(plugin, PluginCapabilityType::kRUNTIME);
}

Owner own(IPluginV3* plugin) {
  if (plugin == nullptr)
    throw_bad("the plugin's clone or attachToContext returned null", "see what the plugin logged");
  return Owner(plugin);
}

class Adapter final : public ClonablePlugin {
 public:
  Adapter(Owner plugin, bool runs, int32_t tactic) : plugin_(std::move(plugin)), tactic_(tactic) {
    if (!runs) return;
    IPluginV3* attached = runtime_of(*plugin_).attachToContext(&resources_);
    if (attached != plugin_.get()) plugin_ = own(attached);
    expect_success(runtime_of(*plugin_).setTactic(tactic_), "setTactic");
  }

  std::unique_ptr<ClonablePlugin> clone(bool runs) const override {
    return std::make_unique<Adapter>(own(plugin_->clone()), runs, tactic_);
  }

  PluginSignature infer(const Types& given) override {
    IPluginV3OneBuild& build = build_of(*plugin_);
    FormulaBuilder formulas;
    const auto in = static_cast<int32_t>(given.size());
    const int32_t out = build.getNbOutputs();
    std::vector<DimsExprs> shapes(out);
    expect_success(build.getOutputShapes(formulas.exprs_of(given).data(), in, nullptr, 0,
                                         shapes.data(), out, formulas),
                   "getOutputShapes");
    Types inputs = given;
    Types outputs(out);
    for (int32_t i = 0; i < out; ++i) outputs[i].shape = formulas.sizes_of(shapes[i]);
    for (const std::vector<DType>& offer : type_offers(given)) {
      std::vector<DataType> types(in + out);
      for (int32_t i = 0; i < in; ++i) types[i] = nearest_type(inputs[i].dtype = offer[i], 10);
      if (build.getOutputDataTypes(types.data() + in, out, types.data(), in) != 0) continue;
      for (int32_t i = 0; i < out; ++i) outputs[i].dtype = to_dtype(types[in + i]);
      const auto all = describe_ranges(inputs, outputs);
      int32_t position = 0;
      while (position < in + out && build.supportsFormatCombination(position, all.data(), in, out))
        ++position;
      if (position == in + out) return {outputs, offer};
    }
    throw_no_types_fit();
  }

  Size prepare(const Types& inputs, const Types& outputs) override {
    IPluginV3OneBuild& build = build_of(*plugin_);
    const auto all = describe_ranges(inputs, outputs);
    const auto in = static_cast<int32_t>(inputs.size());
    const auto out = static_cast<int32_t>(outputs.size());
    expect_success(build.configurePlugin(all.data(), in, all.data() + in, out), "configurePlugin");
    if (const int32_t count = build.getNbTactics(); count > 0) {
      std::vector<int32_t> tactics(count);
      expect_success(build.getValidTactics(tactics.data(), count), "getValidTactics");
      tactic_ = tactics.front();
    }
    return static_cast<int64_t>(build.getWorkspaceSize(all.data(), in, all.data() + in, out));
  }

  std::string state() const override {
    return save_fields(runtime_of(*plugin_).getFieldsToSerialize(), tactic_, sizeof(Dims));
  }

  void enqueue(const PluginCall& call) override {
    IPluginV3OneRuntime& runtime = runtime_of(*plugin_);
    const auto in = static_cast<int32_t>(call.inputs.size());
    if (run_.update(call)) {
      const int32_t status = runtime.onShapeChange(run_.descs.data(), in, run_.descs.data() + in,
                                                   static_cast<int32_t>(call.outputs.size()));
      if (status != 0) run_ = {};
      expect_success(status, "onShapeChange");
    }
    expect_success(runtime.enqueue(run_.descs.data(), run_.descs.data() + in, run_.addresses.data(),
                                   run_.addresses.data() + in, call.workspace,
                                   static_cast<cudaStream_t>(call.stream)),
                   "enqueue");
  }

 private:
  IPluginResourceContext resources_;
  Owner plugin_;
  int32_t tactic_;
  RunArguments run_;
};

}  // namespace
}  // namespace swage::tensorrt

namespace nvinfer1 {

using namespace swage::tensorrt;

std::string IPluginV3::swageKey() {
  const auto& core = capability<IPluginV3OneCore>(*this, PluginCapabilityType::kCORE);
  return swage::plugin_key(text_or_empty(core.getPluginName()),
                           text_or_empty(core.getPluginVersion()),
                           text_or_empty(core.getPluginNamespace()));
}

int32_t IPluginV3::swageOutputCount() { return build_of(*this).getNbOutputs(); }

swage::Plugin* IPluginV3::swageClone() { return new Adapter(own(clone()), false, 0); }

swage::Plugin* IPluginV3::swageAdopt(bool runs, int32_t tactic) {
  return new Adapter(Owner(this), runs, tactic);
}

}  // namespace nvinfer1
