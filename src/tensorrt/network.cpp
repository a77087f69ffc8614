#include <fmt/core.h>

#include <algorithm>

#include "tensorrt/layer_kinds.h"
#include "tensorrt/plugin_source.h"

using namespace swage;
using namespace swage::tensorrt;

namespace nvinfer1 {
namespace {

std::vector<TensorState*> states_of(Definition& network, ITensor* const* inputs, int32_t count,
                                    bool needs_one) {
  const std::span all(inputs, inputs != nullptr ? std::max(count, 0) : 0);
  if ((needs_one && all.empty()) || std::ranges::count(all, nullptr) > 0) {
    throw_bad("its inputs are missing, or one is null", "check what the earlier calls returned");
  }
  std::vector<TensorState*> states;
  for (const ITensor* input : all) states.push_back(&network.own(*input));
  return states;
}

}  // namespace

INetworkDefinition::INetworkDefinition(const Caller& caller, NetworkDefinitionCreationFlags flags)
    : flags_(flags) {
  const bool is_strongly_typed = (flags >> (caller.major == 8 ? 30 : 1) & 1U) != 0;
  const bool is_implicit = caller.major == 8 && (flags & 1U) == 0 && !is_strongly_typed;
  definition_ = std::make_unique<Definition>(caller, is_implicit, is_strongly_typed);
}

INetworkDefinition::~INetworkDefinition() = default;

void INetworkDefinition::setName(const char* name) { definition_->name = text_or_empty(name); }
const char* INetworkDefinition::getName() const { return definition_->name.c_str(); }
bool INetworkDefinition::hasImplicitBatchDimension() const { return definition_->is_implicit; }

ITensor* INetworkDefinition::addWideInput(const char* name, DataType type,
                                          const Dims64& dimensions) {
  return guarded<ITensor*>(definition_->caller, "addInput", nullptr, [&] {
    Declaration declared = {text_or_empty(name), to_dtype(type)};
    for (const int64_t extent : to_extents(dimensions)) {
      if (extent < (definition_->is_implicit ? 0 : -1) || extent > kLargestExtent) {
        throw_bad(fmt::format("the input '{}' has an extent of {}", declared.name, extent),
                  "give a size, or -1 in a network with an explicit batch");
      }
      declared.shape.emplace_back(extent);
    }
    return &definition_->add_input(declared, type).handle;
  });
}

void INetworkDefinition::markOutput(ITensor& tensor) {
  if (&tensor.state().network != definition_.get()) {
    definition_->spoil("markOutput", "the tensor belongs to another network",
                       "mark this network's own");
  } else if (!tensor.isNetworkOutput()) {
    definition_->outputs.push_back(&tensor.state());
  }
}

void INetworkDefinition::unmarkOutput(ITensor& tensor) {
  std::erase(definition_->outputs, &tensor.state());
}

void INetworkDefinition::removeTensor(ITensor& tensor) {
  unmarkOutput(tensor);
  if (std::erase(definition_->inputs, &tensor.state()) > 0) definition_->forget_shapes();
}

int32_t INetworkDefinition::getNbInputs() const {
  return static_cast<int32_t>(definition_->inputs.size());
}
int32_t INetworkDefinition::getNbOutputs() const {
  return static_cast<int32_t>(definition_->outputs.size());
}
int32_t INetworkDefinition::getNbLayers() const {
  return static_cast<int32_t>(definition_->layers.size());
}

ITensor* INetworkDefinition::getInput(int32_t index) const {
  return index >= 0 && index < getNbInputs() ? &definition_->inputs[index]->handle : nullptr;
}

ITensor* INetworkDefinition::getOutput(int32_t index) const {
  return index >= 0 && index < getNbOutputs() ? &definition_->outputs[index]->handle : nullptr;
}

ILayer* INetworkDefinition::getLayer(int32_t index) const {
  return index >= 0 && index < getNbLayers() ? definition_->layers[index].handle.get() : nullptr;
}

// The inline functions set up what they get, so a bad input fails the build instead of this call.
ILayer* INetworkDefinition::addLayer(LayerType type, ITensor* const* inputs, int32_t count) {
  return guarded<ILayer*>(definition_->caller, "adding a layer", nullptr, [&] {
    const bool takes_a_list = type == LayerType::kCONCATENATION || type == LayerType::kEINSUM;
    std::vector<TensorState*> operands;
    try {
      operands = states_of(*definition_, inputs, count, type != LayerType::kCONSTANT);
    } catch (const InputError& error) {
      if (takes_a_list) throw;
      definition_->spoil("adding a layer", error.problem().cause, error.problem().cure);
    }
    return definition_->add_layer(type, operands, kind_of(type).outputs).handle.get();
  });
}

ILayer* INetworkDefinition::addPlugin(LayerType type, ITensor* const* inputs, int32_t count,
                                      PluginObject& plugin) {
  return guarded<ILayer*>(definition_->caller, "adding a plugin", nullptr, [&] {
    PluginSource source = source_of(plugin);
    const int32_t outputs = plugin.swageOutputCount();
    if (outputs < 1)
      throw_bad(fmt::format("the plugin '{}' has no outputs", source.key), "give it one or more");
    LayerState& layer =
        definition_->add_layer(type, states_of(*definition_, inputs, count, true), outputs);
    layer.plugin = std::move(source);
    return layer.handle.get();
  });
}

void INetworkDefinition::logRefusal(const char* call) const {
  swage::tensorrt::refuse(definition_->caller, call,
                          "export that part to ONNX and parse it, or write a plugin");
}

}  // namespace nvinfer1
