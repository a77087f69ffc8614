#include <algorithm>
#include <utility>

#include "runtime/engine_state.h"
#include "tensorrt/execution.h"

using namespace swage;
using namespace swage::tensorrt;

namespace nvinfer1 {
namespace {

template <class Work>
bool attempt(const Execution& execution, const char* call, Work&& work) {
  return guarded(execution.ports().caller, call, false, [&] {
    work();
    return true;
  });
}

void* const* required(void* const* bindings) {
  if (bindings == nullptr)
    throw_bad("the bindings are null", "pass an address for each input and output");
  return bindings;
}

// The calls without a batch size run one sample of an implicit batch.
void set_only_batch(Execution& execution) {
  if (execution.ports().is_implicit) execution.set_batch(1);
}

}  // namespace

IExecutionContext::IExecutionContext(const std::shared_ptr<const Ports>& ports)
    : engine_(ports), execution_(std::make_unique<Execution>(ports)) {}

IExecutionContext::~IExecutionContext() = default;

int32_t IExecutionContext::getOptimizationProfile() const { return execution_->profile(); }

bool IExecutionContext::setOptimizationProfile(int32_t profile) {
  return attempt(*execution_, "setOptimizationProfile", [&] {
    if (profile != execution_->profile()) execution_->set_profile(profile);
  });
}

int32_t IExecutionContext::indexOf(const char* name) const {
  return guarded(execution_->ports().caller, "finding a tensor", -1,
                 [&] { return execution_->ports().slot_named(name); });
}

bool IExecutionContext::setShape(int32_t index, const Dims64& shape) {
  return attempt(*execution_, "setting a shape", [&] {
    execution_->set_shape(execution_->ports().slot_of(index), to_extents(shape));
  });
}

Dims64 IExecutionContext::shapeOf(int32_t index) const {
  const Ports& ports = execution_->ports();
  return guarded(ports.caller, "querying a shape", kNoDims,
                 [&] { return ports.visible(execution_->shape_of(ports.slot_of(index))); });
}

Dims64 IExecutionContext::stridesOf(int32_t index) const {
  const Dims64 shape = shapeOf(index);
  if (shape.nbDims < 0 || std::count(shape.d, shape.d + shape.nbDims, -1) > 0) return kNoDims;
  std::vector<int> inner_first;
  for (int axis = shape.nbDims - 1; axis >= 0; --axis) inner_first.push_back(axis);
  if (engine_.getBindingFormat(index) == TensorFormat::kHWC)
    std::rotate(inner_first.begin(), inner_first.begin() + 2, inner_first.begin() + 3);
  Dims64 strides = shape;
  int64_t stride = 1;
  for (const int axis : inner_first)
    strides.d[axis] = std::exchange(stride, stride * shape.d[axis]);
  return strides;
}

bool IExecutionContext::setInputShapeBinding(int32_t index, const int32_t* values) {
  return attempt(*execution_, "setInputShapeBinding",
                 [&] { execution_->set_values(execution_->ports().slot_of(index), values); });
}

bool IExecutionContext::getShapeBinding(int32_t index, int32_t* values) const {
  return attempt(*execution_, "getShapeBinding", [&] {
    const Tensor& given = execution_->slot(execution_->ports().slot_of(index)).values;
    if (given.size() == 0 || values == nullptr)
      throw_bad("that binding has no values", "call setInputShapeBinding first");
    for (int64_t i = 0; i < given.size(); ++i) values[i] = static_cast<int32_t>(given.integer(i));
  });
}

bool IExecutionContext::allInputDimensionsSpecified() const {
  return execution_->unspecified(true, false).empty();
}
bool IExecutionContext::allInputShapesSpecified() const {
  return execution_->unspecified(false, true).empty();
}

int32_t IExecutionContext::inferShapes(int32_t most, const char** missing) const {
  const Ports& ports = execution_->ports();
  return guarded(ports.caller, "inferShapes", -1, [&] {
    const std::vector<int> slots = execution_->unspecified(true, true);
    for (int i = 0; missing != nullptr && i < std::min<int64_t>(most, std::ssize(slots)); ++i)
      missing[i] = ports.binding_names[slots[i]].c_str();
    execution_->shape_of(ports.count() - 1);
    return static_cast<int32_t>(slots.size());
  });
}

int64_t IExecutionContext::getMaxOutputSize(const char* name) const {
  const Ports& ports = execution_->ports();
  return guarded(ports.caller, "getMaxOutputSize", int64_t{-1}, [&] {
    const TensorInfo& tensor = ports.tensor(ports.slot_named(name));
    return static_cast<int64_t>(Tensor::borrow(tensor.dtype, tensor.max, nullptr).byte_size());
  });
}

bool IExecutionContext::setTensorAddress(const char* name, void* address) {
  return attempt(*execution_, "setTensorAddress", [&] {
    Execution::Slot& slot = execution_->slot(execution_->ports().slot_named(name));
    slot.address = address;
    if (slot.values.size() > 0) slot.values = {};
  });
}

void* IExecutionContext::getOutputTensorAddress(const char* name) const {
  const int32_t slot = indexOf(name);
  return slot < 0 ? nullptr : execution_->slot(slot).address;
}

bool IExecutionContext::setOutputAllocator(const char* name, OutputSink* allocator) {
  return attempt(*execution_, "setOutputAllocator", [&] {
    const int slot = execution_->ports().slot_named(name);
    if (execution_->ports().is_input(slot))
      throw_bad(std::string(name) + " is an input", "give allocators only to outputs");
    execution_->slot(slot).allocator = allocator;
  });
}

OutputSink* IExecutionContext::sinkOf(const char* name) const {
  const int32_t slot = indexOf(name);
  return slot < 0 ? nullptr : execution_->slot(slot).allocator;
}

bool IExecutionContext::execute(int32_t batchSize, void* const* bindings) {
  return attempt(*execution_, "execute", [&] {
    execution_->set_batch(batchSize);
    start(required(bindings), nullptr, nullptr, true);
  });
}

bool IExecutionContext::executeV2(void* const* bindings) {
  return attempt(*execution_, "executeV2", [&] {
    set_only_batch(*execution_);
    start(required(bindings), nullptr, nullptr, true);
  });
}

bool IExecutionContext::enqueue(int32_t batchSize, void* const* bindings, cudaStream_t stream,
                                cudaEvent_t* inputConsumed) {
  return attempt(*execution_, "enqueue", [&] {
    execution_->set_batch(batchSize);
    start(required(bindings), stream, inputConsumed != nullptr ? *inputConsumed : nullptr, false);
  });
}

bool IExecutionContext::enqueueV2(void* const* bindings, cudaStream_t stream,
                                  cudaEvent_t* inputConsumed) {
  return attempt(*execution_, "enqueueV2", [&] {
    set_only_batch(*execution_);
    start(required(bindings), stream, inputConsumed != nullptr ? *inputConsumed : nullptr, false);
  });
}

bool IExecutionContext::enqueueV3(cudaStream_t stream) {
  return attempt(*execution_, "enqueueV3", [&] {
    set_only_batch(*execution_);
    start(nullptr, stream, inputConsumed_, false);
  });
}

bool IExecutionContext::reportToProfiler() const {
  return attempt(*execution_, "reportToProfiler", [&] {
    if (profiler_ == nullptr) throw_bad("there is no profiler", "call setProfiler before the run");
    for (const LayerTime& layer : execution_->context().layer_times())
      profiler_->reportLayerTime(layer.name.c_str(), static_cast<float>(layer.milliseconds));
  });
}

void IExecutionContext::start(void* const* bindings, cudaStream_t stream, cudaEvent_t inputConsumed,
                              bool blocks) {
  const Ports& ports = execution_->ports();
  const int first = ports.caller.major == 8 ? execution_->profile() * ports.count() : 0;
  for (int slot = 0; bindings != nullptr && slot < ports.count(); ++slot) {
    if (!ports.decides_sizes(slot) || execution_->slot(slot).values.size() == 0)
      execution_->slot(slot).address = bindings[first + slot];
  }
  runtime::Device& device = ports.engine.state().device();
  const bool may_wait =
      (blocks || debugSync_ || profiler_ != nullptr) && !device.is_capturing(stream);
  const bool reports = profiler_ != nullptr && may_wait && (blocks || emitsProfile_);
  const bool waits = device.is_host() || reports || (may_wait && (blocks || debugSync_));
  if (waits) execution_->settle_earlier_runs();
  // A capture keeps the layers' events only for a program that will ask for their times.
  execution_->context().time_layers(reports || (profiler_ != nullptr && !emitsProfile_));
  execution_->run(stream, inputConsumed);
  if (waits) execution_->finish(stream);
  if (reports) reportToProfiler();
}

}  // namespace nvinfer1
