#include <algorithm>

#include "tensorrt/ports.h"

using namespace swage;
using namespace swage::tensorrt;

namespace nvinfer1 {
namespace {

constexpr const char* kQuery = "querying the engine";

template <class Result, class Answer>
Result ask(const Ports& ports, int32_t binding, Result failure, Answer answer) {
  return guarded(ports.caller, kQuery, failure, [&] { return answer(ports.slot_of(binding)); });
}

}  // namespace

ICudaEngine::ICudaEngine(const Caller& caller, const Engine& engine)
    : ports_(std::make_shared<const Ports>(caller, engine)) {}

const Engine& ICudaEngine::native() const { return ports_->engine; }

IHostMemory* ICudaEngine::serialize() const {
  return guarded<IHostMemory*>(ports_->caller, "serialize", nullptr,
                               [&] { return to_host_memory(native().serialize()); });
}

IExecutionContext* ICudaEngine::createExecutionContext(ExecutionContextAllocationStrategy) const {
  return guarded<IExecutionContext*>(ports_->caller, "createExecutionContext", nullptr,
                                     [&] { return new IExecutionContext(ports_); });
}

size_t ICudaEngine::getDeviceMemorySize() const { return ports_->info.arena_bytes; }
const char* ICudaEngine::getName() const { return ports_->name.c_str(); }
int32_t ICudaEngine::getNbLayers() const {
  return static_cast<int32_t>(ports_->info.layers.size());
}
int32_t ICudaEngine::getNbOptimizationProfiles() const {
  return static_cast<int32_t>(ports_->info.profiles.size());
}
bool ICudaEngine::hasImplicitBatchDimension() const { return ports_->is_implicit; }

int32_t ICudaEngine::getMaxBatchSize() const {
  return ports_->is_implicit ? static_cast<int32_t>(ports_->tensor(0).max.front()) : 1;
}

ProfilingVerbosity ICudaEngine::getProfilingVerbosity() const {
  return ports_->info.metadata.contains(kDetailedKey) ? ProfilingVerbosity::kDETAILED
                                                      : ProfilingVerbosity::kLAYER_NAMES_ONLY;
}

int32_t ICudaEngine::getNbBindings() const {
  return static_cast<int32_t>(ports_->binding_names.size());
}
int32_t ICudaEngine::getNbIOTensors() const { return ports_->count(); }

int32_t ICudaEngine::getBindingIndex(const char* name) const {
  const std::vector<std::string>& names = ports_->binding_names;
  const auto found = std::ranges::find(names, text_or_empty(name));
  return found == names.end() ? -1 : static_cast<int32_t>(found - names.begin());
}

int32_t ICudaEngine::indexOf(const char* name) const {
  return guarded(ports_->caller, kQuery, -1, [&] { return ports_->slot_named(name); });
}

const char* ICudaEngine::getBindingName(int32_t index) const {
  return ask<const char*>(*ports_, index, nullptr,
                          [&](int) { return ports_->binding_names[index].c_str(); });
}

const char* ICudaEngine::getIOTensorName(int32_t index) const {
  return index < getNbIOTensors() ? getBindingName(index) : nullptr;
}

bool ICudaEngine::bindingIsInput(int32_t index) const {
  return ask(*ports_, index, false, [&](int slot) { return ports_->is_input(slot); });
}

TensorIOMode ICudaEngine::getTensorIOMode(const char* name) const {
  const int32_t index = getBindingIndex(name);
  if (index < 0) return TensorIOMode::kNONE;
  return bindingIsInput(index) ? TensorIOMode::kINPUT : TensorIOMode::kOUTPUT;
}

bool ICudaEngine::isShapeBinding(int32_t index) const {
  return ask(*ports_, index, false, [&](int slot) { return ports_->decides_sizes(slot); });
}

DataType ICudaEngine::getBindingDataType(int32_t index) const {
  return ask(*ports_, index, DataType::kFLOAT,
             [&](int slot) { return nearest_type(ports_->tensor(slot).dtype, 10); });
}

TensorFormat ICudaEngine::getBindingFormat(int32_t index) const {
  return ask(*ports_, index, TensorFormat::kLINEAR, [&](int slot) {
    return ports_->tensor(slot).channels_last ? TensorFormat::kHWC : TensorFormat::kLINEAR;
  });
}

int32_t ICudaEngine::getBindingBytesPerComponent(int32_t index) const {
  return ask(*ports_, index, -1,
             [&](int slot) { return static_cast<int32_t>(size_of(ports_->tensor(slot).dtype)); });
}

Dims64 ICudaEngine::bindingShape(int32_t index) const {
  return ask(*ports_, index, kNoDims, [&](int slot) {
    return ports_->visible(ports_->tensor(slot, index / ports_->count()).shape);
  });
}

Dims64 ICudaEngine::tensorShape(const char* name) const {
  return ask(*ports_, indexOf(name), kNoDims,
             [&](int slot) { return ports_->visible(ports_->tensor(slot).shape); });
}

Dims64 ICudaEngine::profileShape(int32_t index, int32_t profile, OptProfileSelector which) const {
  return ask(*ports_, index, kNoDims, [&](int slot) {
    const TensorInfo& tensor = ports_->tensor(slot, profile);
    return ports_->visible(
        *std::array{&tensor.min, &tensor.opt, &tensor.max}.at(static_cast<size_t>(which)));
  });
}

const int32_t* ICudaEngine::getProfileShapeValues(int32_t profile, int32_t index,
                                                  OptProfileSelector which) const {
  return ask<const int32_t*>(*ports_, index, nullptr, [&](int slot) {
    const auto found = ports_->value_ranges.find({profile, slot});
    if (found == ports_->value_ranges.end())
      throw_bad("that input decides no size in that profile", "ask for its shape instead");
    return found->second.at(static_cast<size_t>(which)).data();
  });
}

}  // namespace nvinfer1
