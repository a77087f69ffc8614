#include <fmt/core.h>

#include <algorithm>

#include "tensorrt/layer_kinds.h"

using namespace swage;
using namespace swage::tensorrt;

namespace nvinfer1 {
namespace {

ITensor* handle_at(const std::vector<TensorState*>& tensors, int32_t index) {
  return index >= 0 && index < std::ssize(tensors) && tensors[index] ? &tensors[index]->handle
                                                                     : nullptr;
}

bool may_set_types(const LayerState& layer, const char* call) {
  if (!layer.network.is_strongly_typed) return true;
  layer.network.spoil(call, "the network is strongly typed", "add cast layers instead");
  return false;
}

template <class T>
T load(const LayerState& layer, const char* name, const T& absent) {
  return guarded(layer.network.caller, "a layer's getter", absent, [&] {
    const Setting value = setting_of(layer, name, [&] {
      return static_cast<int>(layer.network.infer(*layer.inputs.at(0)).shape.size());
    });
    return std::holds_alternative<T>(value) ? std::get<T>(value) : absent;
  });
}

}  // namespace

LayerType ILayer::getType() const { return state_->type; }
void ILayer::setName(const char* name) { state_->name = text_or_empty(name); }
const char* ILayer::getName() const { return state_->name.c_str(); }

int32_t ILayer::getNbInputs() const { return static_cast<int32_t>(state_->inputs.size()); }
int32_t ILayer::getNbOutputs() const { return static_cast<int32_t>(state_->outputs.size()); }
ITensor* ILayer::getInput(int32_t index) const { return handle_at(state_->inputs, index); }
ITensor* ILayer::getOutput(int32_t index) const { return handle_at(state_->outputs, index); }

void ILayer::setInput(int32_t index, ITensor& tensor) {
  Definition& network = state_->network;
  const int most = std::max(getNbInputs(), state_->parsed ? 0 : kind_of(state_->type).most_inputs);
  if (index < 0 || index >= most || &tensor.state().network != &network) {
    network.spoil("setInput",
                  fmt::format("the layer '{}' has no input {}, or '{}' is of another network",
                              state_->name, index, tensor.getName()),
                  fmt::format("set an input below {} to a tensor of this network", most));
    return;
  }
  state_->inputs.resize(std::max(getNbInputs(), index + 1));
  state_->inputs[index] = &tensor.state();
  const LayerState* producer = tensor.state().producer;
  if (producer != nullptr && producer->index >= state_->index) network.is_out_of_order = true;
  network.forget_shapes_from(*state_);
}

void ILayer::setPrecision(DataType type) {
  if (may_set_types(*state_, "setPrecision")) state_->precision = type;
}

DataType ILayer::getPrecision() const { return state_->precision.value_or(DataType::kFLOAT); }
bool ILayer::precisionIsSet() const { return state_->precision.has_value(); }
void ILayer::resetPrecision() { state_->precision.reset(); }

void ILayer::setOutputType(int32_t index, DataType type) {
  if (getOutput(index) == nullptr) {
    state_->network.spoil("setOutputType",
                          fmt::format("the layer '{}' has no output {}", state_->name, index),
                          "count its outputs from 0");
  } else if (may_set_types(*state_, "setOutputType")) {
    state_->output_types[index] = type;
    state_->network.forget_shapes_from(*state_);
  }
}

DataType ILayer::getOutputType(int32_t index) const {
  if (outputTypeIsSet(index)) return state_->output_types.at(index);
  return getOutput(index) != nullptr ? getOutput(index)->getType() : DataType::kFLOAT;
}

bool ILayer::outputTypeIsSet(int32_t index) const { return state_->output_types.contains(index); }

void ILayer::resetOutputType(int32_t index) {
  state_->output_types.erase(index);
  state_->network.forget_shapes_from(*state_);
}

void ILayer::storeInteger(const char* name, int64_t value) { store_setting(*state_, name, value); }
void ILayer::storeReal(const char* name, double value) { store_setting(*state_, name, value); }
void ILayer::storeDims(const char* name, const Dims64& value) {
  store_setting(*state_, name, value);
}
void ILayer::storeWeights(const char* name, const Weights& value) {
  store_setting(*state_, name, value);
}
void ILayer::storeText(const char* name, const char* value) {
  store_setting(*state_, name, text_or_empty(value));
}

void ILayer::storeReals(const char* name, const float* values, int32_t count) {
  store_setting(*state_, name,
                std::vector(values, values + (values != nullptr ? std::max(count, 0) : 0)));
}

int64_t ILayer::loadInteger(const char* name) const { return load(*state_, name, int64_t{0}); }
double ILayer::loadReal(const char* name) const { return load(*state_, name, 0.0); }
Dims64 ILayer::loadDims(const char* name) const { return load(*state_, name, kNoDims); }
Weights ILayer::loadWeights(const char* name) const { return load(*state_, name, Weights{}); }
std::vector<float> ILayer::loadReals(const char* name) const {
  return load(*state_, name, std::vector<float>());
}

const char* ILayer::loadText(const char* name) const {
  const auto found = state_->settings.find(name);
  const auto* text =
      found == state_->settings.end() ? nullptr : std::get_if<std::string>(&found->second);
  return text != nullptr ? text->c_str() : "";
}

}  // namespace nvinfer1
