#pragma once

#include "plugin_registry.h"

namespace swage {

class Engine;

namespace tensorrt {

class Execution;
struct Ports;

// What the library sees of an IOutputAllocator of either version.
class OutputSink {
 public:
  virtual ~OutputSink() = default;
  virtual void* reallocateOutput(const char*, void*, uint64_t, uint64_t) { return nullptr; }
  virtual void* reallocateOutputAsync(const char* name, void* memory, uint64_t size,
                                      uint64_t alignment, cudaStream_t) {
    return reallocateOutput(name, memory, size, alignment);
  }
  virtual void notifyWideShape(const char* name, const nvinfer1::Dims64& shape) = 0;
};

}  // namespace tensorrt
}  // namespace swage

namespace nvinfer1 {

enum class ExecutionContextAllocationStrategy : int32_t {
  kSTATIC,
  kON_PROFILE_CHANGE,
  kUSER_MANAGED
};

inline namespace SWAGE_TENSORRT_ABI {

class IOutputAllocator : public swage::tensorrt::OutputSink {
 public:
  virtual void notifyShape(const char* name, const Dims& shape) = 0;
  void notifyWideShape(const char* name, const Dims64& shape) final { notifyShape(name, shape); }
};

}  // namespace SWAGE_TENSORRT_ABI

class IExecutionContext;
class IRefitter;

class IEngineInspector : public swage::tensorrt::Owned {
 public:
  explicit IEngineInspector(std::shared_ptr<const swage::tensorrt::Ports> ports)
      : ports_(std::move(ports)) {}

  // The text lasts until the next call.
  const char* getEngineInformation(LayerInformationFormat format) const;
  const char* getLayerInformation(int32_t index, LayerInformationFormat format) const;

  bool setExecutionContext(const IExecutionContext* context) {
    context_ = context;
    return true;
  }
  const IExecutionContext* getExecutionContext() const { return context_; }

 private:
  std::shared_ptr<const swage::tensorrt::Ports> ports_;
  const IExecutionContext* context_ = nullptr;
  mutable std::string text_;
};

// Inputs are numbered before outputs. In version 8, each profile has a further set of numbers.
class ICudaEngine : public swage::tensorrt::Owned {
 public:
  ICudaEngine(const swage::tensorrt::Caller& caller, const swage::Engine& engine);
  explicit ICudaEngine(std::shared_ptr<const swage::tensorrt::Ports> ports)
      : ports_(std::move(ports)) {}

  IHostMemory* serialize() const;
  IEngineInspector* createEngineInspector() const { return new IEngineInspector(ports_); }

  // A context always has memory of its own.
  IExecutionContext* createExecutionContext(
      ExecutionContextAllocationStrategy = ExecutionContextAllocationStrategy::kSTATIC) const;
  IExecutionContext* createExecutionContextWithoutDeviceMemory() const {
    return createExecutionContext();
  }
  size_t getDeviceMemorySize() const;
  int64_t getDeviceMemorySizeV2() const { return static_cast<int64_t>(getDeviceMemorySize()); }
  size_t getWorkspaceSize() const { return 0; }

  const char* getName() const;
  int32_t getNbLayers() const;
  int32_t getNbOptimizationProfiles() const;
  int32_t getNbAuxStreams() const { return 0; }
  bool hasImplicitBatchDimension() const;
  int32_t getMaxBatchSize() const;
  bool isRefittable() const { return false; }
  ProfilingVerbosity getProfilingVerbosity() const;

  int32_t getNbBindings() const;
  int32_t getBindingIndex(const char* name) const;
  const char* getBindingName(int32_t index) const;
  bool bindingIsInput(int32_t index) const;
  Dims getBindingDimensions(int32_t index) const { return bindingShape(index); }
  DataType getBindingDataType(int32_t index) const;
  TensorFormat getBindingFormat(int32_t index) const;
  int32_t getBindingBytesPerComponent(int32_t index) const;
  int32_t getBindingComponentsPerElement(int32_t) const { return 1; }
  int32_t getBindingVectorizedDim(int32_t) const { return -1; }
  bool isShapeBinding(int32_t index) const;
  bool isExecutionBinding(int32_t index) const { return !isShapeBinding(index); }
  TensorLocation getLocation(int32_t index) const {
    return isShapeBinding(index) ? TensorLocation::kHOST : TensorLocation::kDEVICE;
  }
  Dims getProfileDimensions(int32_t index, int32_t profile, OptProfileSelector which) const {
    return profileShape(index, profile, which);
  }
  const int32_t* getProfileShapeValues(int32_t profile, int32_t index,
                                       OptProfileSelector which) const;

  int32_t getNbIOTensors() const;
  const char* getIOTensorName(int32_t index) const;
  TensorIOMode getTensorIOMode(const char* name) const;
  Dims getTensorShape(const char* name) const { return tensorShape(name); }
  DataType getTensorDataType(const char* name) const { return getBindingDataType(indexOf(name)); }
  TensorFormat getTensorFormat(const char* name, int32_t = 0) const {
    return getBindingFormat(indexOf(name));
  }
  int32_t getTensorBytesPerComponent(const char* name, int32_t = 0) const {
    return getBindingBytesPerComponent(indexOf(name));
  }
  int32_t getTensorComponentsPerElement(const char*, int32_t = 0) const { return 1; }
  int32_t getTensorVectorizedDim(const char*, int32_t = 0) const { return -1; }
  bool isShapeInferenceIO(const char* name) const { return isShapeBinding(indexOf(name)); }
  TensorLocation getTensorLocation(const char* name) const { return getLocation(indexOf(name)); }
  Dims getProfileShape(const char* name, int32_t profile, OptProfileSelector which) const {
    return profileShape(indexOf(name), profile, which);
  }
  const int32_t* getProfileTensorValues(const char* name, int32_t profile,
                                        OptProfileSelector which) const {
    return getProfileShapeValues(profile, indexOf(name), which);
  }

  // Swage's own.
  const swage::Engine& native() const;

 private:
  int32_t indexOf(const char* name) const;
  Dims64 bindingShape(int32_t index) const;
  Dims64 tensorShape(const char* name) const;
  Dims64 profileShape(int32_t index, int32_t profile, OptProfileSelector which) const;

  std::shared_ptr<const swage::tensorrt::Ports> ports_;
};

// On the CPU, all addresses are the host's, streams and events are ignored, and every run blocks.
class IExecutionContext : public swage::tensorrt::Owned {
 public:
  explicit IExecutionContext(const std::shared_ptr<const swage::tensorrt::Ports>& ports);
  ~IExecutionContext() override;

  const ICudaEngine& getEngine() const { return engine_; }
  void setName(const char* name) { name_ = name != nullptr ? name : ""; }
  const char* getName() const { return name_.c_str(); }
  void setDebugSync(bool sync) { debugSync_ = sync; }
  bool getDebugSync() const { return debugSync_; }
  void setDeviceMemory(void*) {}
  void setDeviceMemoryV2(void*, int64_t) {}

  bool setOptimizationProfile(int32_t profile);
  bool setOptimizationProfileAsync(int32_t profile, cudaStream_t) {
    return setOptimizationProfile(profile);
  }
  int32_t getOptimizationProfile() const;

  bool setBindingDimensions(int32_t index, const Dims& shape) { return setShape(index, shape); }
  Dims getBindingDimensions(int32_t index) const { return shapeOf(index); }
  Dims getStrides(int32_t index) const { return stridesOf(index); }
  bool setInputShapeBinding(int32_t index, const int32_t* values);
  bool getShapeBinding(int32_t index, int32_t* values) const;
  bool allInputDimensionsSpecified() const;
  bool allInputShapesSpecified() const;

  bool setInputShape(const char* name, const Dims& shape) { return setShape(indexOf(name), shape); }
  Dims getTensorShape(const char* name) const { return shapeOf(indexOf(name)); }
  Dims getTensorStrides(const char* name) const { return stridesOf(indexOf(name)); }
  int32_t inferShapes(int32_t most, const char** missing) const;
  int64_t getMaxOutputSize(const char* name) const;
  bool setTensorAddress(const char* name, void* address);
  bool setInputTensorAddress(const char* name, const void* address) {
    return setTensorAddress(name, const_cast<void*>(address));
  }
  bool setOutputTensorAddress(const char* name, void* address) {
    return setTensorAddress(name, address);
  }
  const void* getTensorAddress(const char* name) const { return getOutputTensorAddress(name); }
  void* getOutputTensorAddress(const char* name) const;
  bool setOutputAllocator(const char* name, swage::tensorrt::OutputSink* allocator);
  IOutputAllocator* getOutputAllocator(const char* name) const {
    return static_cast<IOutputAllocator*>(sinkOf(name));
  }
  bool setInputConsumedEvent(cudaEvent_t event) {
    inputConsumed_ = event;
    return true;
  }
  cudaEvent_t getInputConsumedEvent() const { return inputConsumed_; }

  bool execute(int32_t batchSize, void* const* bindings);
  bool executeV2(void* const* bindings);
  bool enqueue(int32_t batchSize, void* const* bindings, cudaStream_t stream,
               cudaEvent_t* inputConsumed);
  bool enqueueV2(void* const* bindings, cudaStream_t stream, cudaEvent_t* inputConsumed);
  bool enqueueV3(cudaStream_t stream);

  void setProfiler(IProfiler* profiler) { profiler_ = profiler; }
  IProfiler* getProfiler() const { return profiler_; }
  void setEnqueueEmitsProfile(bool emits) { emitsProfile_ = emits; }
  bool getEnqueueEmitsProfile() const { return emitsProfile_; }
  bool reportToProfiler() const;

 private:
  int32_t indexOf(const char* name) const;
  bool setShape(int32_t index, const Dims64& shape);
  Dims64 shapeOf(int32_t index) const;
  Dims64 stridesOf(int32_t index) const;
  swage::tensorrt::OutputSink* sinkOf(const char* name) const;
  void start(void* const* bindings, cudaStream_t stream, cudaEvent_t inputConsumed, bool blocks);

  ICudaEngine engine_;
  std::unique_ptr<swage::tensorrt::Execution> execution_;
  std::string name_;
  IProfiler* profiler_ = nullptr;
  cudaEvent_t inputConsumed_ = nullptr;
  bool emitsProfile_ = true;
  bool debugSync_ = false;
};

class IRuntime : public swage::tensorrt::Owned {
 public:
  explicit IRuntime(const swage::tensorrt::Caller& caller);
  ~IRuntime() override;

  // Copies the plan. The engine takes the thread's current CUDA context.
  ICudaEngine* deserializeCudaEngine(const void* plan, size_t size,
                                     IPluginFactory* factory = nullptr);

  void setDLACore(int32_t core);
  int32_t getDLACore() const { return dlaCore_; }
  int32_t getNbDLACores() const { return 0; }
  void setEngineHostCodeAllowed(bool allowed) { hostCodeAllowed_ = allowed; }
  bool getEngineHostCodeAllowed() const { return hostCodeAllowed_; }
  void setGpuAllocator(IGpuAllocator* allocator);
  ILogger* getLogger() const { return caller_.logger; }
  IPluginRegistry& getPluginRegistry() { return *::getPluginRegistry(); }

 private:
  swage::tensorrt::Caller caller_;
  int32_t dlaCore_ = 0;
  bool hostCodeAllowed_ = false;
};

static inline IRuntime* createInferRuntime(ILogger& logger) {
  return new IRuntime({&logger, NV_TENSORRT_MAJOR});
}

static inline IRefitter* createInferRefitter(ICudaEngine&, ILogger& logger) {
  swage::tensorrt::refuse(
      {&logger, NV_TENSORRT_MAJOR}, "refitting",
      "build again with the new weights; with warm caches, nothing is tuned or compiled");
  return nullptr;
}

}  // namespace nvinfer1
