// The IPluginV2 family as Swage's plugins.

#include <algorithm>

#include "base/plugin_registry.h"
#include "tensorrt/plugin_source.h"
#include "tensorrt/versioned/descriptors.h"

namespace swage::tensorrt {
namespace {

using Types = std::vector<PluginType>;

IPluginV2& cloned(const IPluginV2& plugin) {
  if (IPluginV2* copy = plugin.clone()) return *copy;
  throw_bad("the plugin's clone returned null", "see what the plugin logged");
}

template <class Member>
auto each(const std::vector<DynamicPluginTensorDesc>& all, Member member) {
  std::vector<decltype(member(all.front()))> members;
  std::ranges::transform(all, std::back_inserter(members), member);
  return members;
}

std::vector<PluginTensorDesc> descs_of(const std::vector<DynamicPluginTensorDesc>& all) {
  return each(all, [](const auto& one) { return one.desc; });
}

class Adapter final : public ClonablePlugin {
 public:
  explicit Adapter(IPluginV2& plugin)
      : plugin_(plugin), kind_(static_cast<PluginVersion>(plugin.getTensorRTVersion() >> 24)) {}
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;

  ~Adapter() override {
    if (runs_ && is_ext()) as<IPluginV2Ext>().detachFromContext();
    if (runs_) plugin_.terminate();
    plugin_.destroy();
  }

  static std::unique_ptr<Adapter> adopt(IPluginV2& plugin, bool runs) {
    auto adapter = std::make_unique<Adapter>(plugin);
    if (!runs) return adapter;
    expect_success(plugin.initialize(), "initialize");
    adapter->runs_ = true;
    if (adapter->is_ext()) adapter->as<IPluginV2Ext>().attachToContext(nullptr, nullptr, nullptr);
    return adapter;
  }

  std::unique_ptr<ClonablePlugin> clone(bool runs) const override {
    return adopt(cloned(plugin_), runs);
  }

  PluginSignature infer(const Types& given) override {
    Types outputs = is_dynamic() ? dynamic_shapes(given) : static_shapes(given);
    Types inputs = given;
    for (const std::vector<DType>& offer : type_offers(given)) {
      for (size_t i = 0; i < offer.size(); ++i) inputs[i].dtype = offer[i];
      set_output_types(inputs, outputs);
      if (supports(inputs, outputs)) return {outputs, offer};
    }
    throw_no_types_fit();
  }

  Size prepare(const Types& inputs, const Types& outputs) override {
    const auto all = describe_ranges(inputs, outputs, is_dynamic() ? 0 : 1);
    const auto in = static_cast<int32_t>(inputs.size());
    const auto out = static_cast<int32_t>(outputs.size());
    if (!is_dynamic()) {
      const auto batch = static_cast<int32_t>(inputs.front().shape.front().max());
      configure_static(all, in, out, batch);
      return static_cast<int64_t>(plugin_.getWorkspaceSize(batch));
    }
    as<IPluginV2DynamicExt>().configurePlugin(all.data(), in, all.data() + in, out);
    const auto largest = each(all, [](const auto& one) {
      return PluginTensorDesc{one.max, one.desc.type, one.desc.format, 1};
    });
    return static_cast<int64_t>(
        as<IPluginV2DynamicExt>().getWorkspaceSize(largest.data(), in, largest.data() + in, out));
  }

  std::string state() const override {
    std::string bytes(plugin_.getSerializationSize(), '\0');
    plugin_.serialize(bytes.data());
    return bytes;
  }

  void enqueue(const PluginCall& call) override {
    const bool has_new_shapes = run_.update(call);
    const auto in = static_cast<int32_t>(call.inputs.size());
    void* const* addresses = run_.addresses.data();
    auto* stream = static_cast<cudaStream_t>(call.stream);
    if (!is_dynamic()) {
      const auto batch = static_cast<int32_t>(call.inputs.front().shape.front());
      return expect_success(
          plugin_.enqueue(batch, addresses, addresses + in, call.workspace, stream), "enqueue");
    }
    auto& plugin = as<IPluginV2DynamicExt>();
    if (has_new_shapes) {
      std::vector<DynamicPluginTensorDesc> all;
      for (const PluginTensorDesc& desc : run_.descs)
        all.push_back({desc, desc.dims, desc.dims, desc.dims});
      plugin.configurePlugin(all.data(), in, all.data() + in,
                             static_cast<int32_t>(call.outputs.size()));
    }
    expect_success(plugin.enqueue(run_.descs.data(), run_.descs.data() + in, addresses,
                                  addresses + in, call.workspace, stream),
                   "enqueue");
  }

 private:
  bool is_ext() const { return kind_ != PluginVersion::kV2; }
  bool is_dynamic() const { return kind_ == PluginVersion::kV2_DYNAMICEXT; }

  template <class Kind>
  Kind& as() const {
    return static_cast<Kind&>(plugin_);
  }

  Types dynamic_shapes(const Types& inputs) const {
    FormulaBuilder formulas;
    const std::vector<DimsExprs> shapes = formulas.exprs_of(inputs);
    Types outputs(plugin_.getNbOutputs());
    for (int32_t i = 0; i < std::ssize(outputs); ++i) {
      outputs[i].shape = formulas.sizes_of(as<IPluginV2DynamicExt>().getOutputDimensions(
          i, shapes.data(), static_cast<int32_t>(shapes.size()), formulas));
    }
    return outputs;
  }

  Types static_shapes(const Types& inputs) const {
    for (const PluginType& input : inputs) {
      if (!input.shape.empty() &&
          std::all_of(input.shape.begin() + 1, input.shape.end(), std::mem_fn(&Size::is_constant)))
        continue;
      throw_bad("the plugin needs inputs that have a first axis, and vary along no other",
                "derive it from IPluginV2DynamicExt");
    }
    const auto shapes =
        each(describe_ranges(inputs, {}, 1), [](const auto& one) { return one.max; });
    Types outputs(plugin_.getNbOutputs());
    for (int32_t i = 0; i < std::ssize(outputs); ++i) {
      outputs[i].shape = {inputs.front().shape.front()};
      for (const int64_t extent : to_extents(
               plugin_.getOutputDimensions(i, shapes.data(), static_cast<int32_t>(shapes.size()))))
        outputs[i].shape.emplace_back(extent);
    }
    return outputs;
  }

  void set_output_types(const Types& inputs, Types& outputs) const {
    const auto types =
        each(describe_ranges(inputs, {}), [](const auto& one) { return one.desc.type; });
    for (int32_t i = 0; i < std::ssize(outputs); ++i) {
      outputs[i].dtype =
          to_dtype(is_ext() ? as<IPluginV2Ext>().getOutputDataType(
                                  i, types.data(), static_cast<int32_t>(types.size()))
                            : types.front());
    }
  }

  bool supports(const Types& inputs, const Types& outputs) const {
    const std::vector<PluginTensorDesc> all =
        descs_of(describe_ranges(inputs, outputs, is_dynamic() ? 0 : 1));
    if (kind_ <= PluginVersion::kV2_EXT)
      return plugin_.supportsFormat(all.front().type, TensorFormat::kLINEAR);
    const auto in = static_cast<int32_t>(inputs.size());
    const auto out = static_cast<int32_t>(outputs.size());
    for (int32_t position = 0; position < in + out; ++position) {
      if (!(is_dynamic()
                ? as<IPluginV2DynamicExt>().supportsFormatCombination(position, all.data(), in, out)
                : as<IPluginV2IOExt>().supportsFormatCombination(position, all.data(), in, out)))
        return false;
    }
    return true;
  }

  void configure_static(const std::vector<DynamicPluginTensorDesc>& all, int32_t in, int32_t out,
                        int32_t batch) const {
    const auto shapes = each(all, [](const auto& one) { return one.max; });
    const auto types = each(all, [](const auto& one) { return one.desc.type; });
    if (kind_ == PluginVersion::kV2) {
      plugin_.configureWithFormat(shapes.data(), in, shapes.data() + in, out, types.front(),
                                  TensorFormat::kLINEAR, batch);
    } else if (kind_ == PluginVersion::kV2_EXT) {
      const auto is_broadcast = std::make_unique<bool[]>(all.size());
      as<IPluginV2Ext>().configurePlugin(shapes.data(), in, shapes.data() + in, out, types.data(),
                                         types.data() + in, is_broadcast.get(), is_broadcast.get(),
                                         TensorFormat::kLINEAR, batch);
    } else {
      const std::vector<PluginTensorDesc> descs = descs_of(all);
      as<IPluginV2IOExt>().configurePlugin(descs.data(), in, descs.data() + in, out);
    }
  }

  IPluginV2& plugin_;
  PluginVersion kind_;
  bool runs_ = false;
  RunArguments run_;
};

}  // namespace
}  // namespace swage::tensorrt

namespace nvinfer1 {

using swage::tensorrt::Adapter;
using swage::tensorrt::text_or_empty;

std::string IPluginV2::swageKey() {
  return swage::plugin_key(text_or_empty(getPluginType()), text_or_empty(getPluginVersion()),
                           text_or_empty(getPluginNamespace()));
}

int32_t IPluginV2::swageOutputCount() { return getNbOutputs(); }

swage::Plugin* IPluginV2::swageClone() {
  return Adapter::adopt(swage::tensorrt::cloned(*this), false).release();
}

swage::Plugin* IPluginV2::swageAdopt(bool runs, int32_t /*tactic*/) {
  return Adapter::adopt(*this, runs).release();
}

}  // namespace nvinfer1
