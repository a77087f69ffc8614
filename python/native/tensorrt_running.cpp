#include <numeric>

#include "tensorrt_casters.h"

namespace nb = nanobind;

namespace swage::python {
namespace {

using namespace nvinfer1;
using Addresses = std::vector<uintptr_t>;

// The three classes below hand calls to a Python object.
struct Logger final : ILogger {
  explicit Logger(nb::object callback) : callback(std::move(callback)) {}

  void log(Severity severity, const char* message) override {
    const nb::gil_scoped_acquire gil;
    try {
      callback(static_cast<int>(severity), decode(message));
    } catch (nb::python_error& error) {
      error.discard_as_unraisable(callback);
    }
  }

  nb::object callback;
};

struct Profiler final : IProfiler {
  explicit Profiler(nb::object target) : target(std::move(target)) {}

  void reportLayerTime(const char* name, float milliseconds) override {
    const nb::gil_scoped_acquire gil;
    target.attr("report_layer_time")(decode(name), milliseconds);
  }

  nb::object target;
};

struct Allocator final : IOutputAllocator {
  Allocator(nb::object reallocate, nb::object notify)
      : reallocate(std::move(reallocate)), notify(std::move(notify)) {}

  void* reallocateOutputAsync(const char* name, void* memory, uint64_t size, uint64_t alignment,
                              cudaStream_t stream) override {
    const nb::gil_scoped_acquire gil;
    return reinterpret_cast<void*>(nb::cast<uintptr_t>(
        reallocate(name, to_integer(memory), size, alignment, to_integer(stream))));
  }

  void notifyShape(const char* name, const Dims& shape) override {
    const nb::gil_scoped_acquire gil;
    notify(name, shape);
  }

  nb::object reallocate, notify;
};

// Python may pass fewer than the engine reads; the missing ones are then reported as null.
std::vector<void*> to_bindings(const IExecutionContext& context, const Addresses& addresses) {
  std::vector<void*> bindings(context.getEngine().getNbBindings());
  for (size_t i = 0; i < std::min(bindings.size(), addresses.size()); ++i)
    from_integer(addresses[i], bindings[i]);
  return bindings;
}

// Without a batch size, these are the V2 forms.
bool execute(IExecutionContext& context, std::optional<int32_t> batch, const Addresses& addresses) {
  const std::vector<void*> bindings = to_bindings(context, addresses);
  return batch ? context.execute(*batch, bindings.data()) : context.executeV2(bindings.data());
}

bool enqueue(IExecutionContext& context, std::optional<int32_t> batch, const Addresses& addresses,
             uintptr_t handle, uintptr_t consumed) {
  const std::vector<void*> bindings = to_bindings(context, addresses);
  auto* stream = reinterpret_cast<cudaStream_t>(handle);
  auto* event = reinterpret_cast<cudaEvent_t>(consumed);
  return batch ? context.enqueue(*batch, bindings.data(), stream, &event)
               : context.enqueueV2(bindings.data(), stream, &event);
}

size_t count_values(const ICudaEngine& engine, int32_t binding) {
  const Dims shape = engine.getBindingDimensions(binding);
  return shape.nbDims == 0 ? 1
                           : std::accumulate(shape.d, shape.d + std::max(shape.nbDims, 0),
                                             size_t{1}, std::multiplies());
}

void bind_engine(nb::module_& module) {
  nb::class_<IHostMemory>(module, "IHostMemory").def("toBytes", [](const IHostMemory& memory) {
    return nb::bytes(memory.data(), memory.size());
  });
  nb::class_<IEngineInspector>(module, "IEngineInspector")
      .SWAGE_METHOD(IEngineInspector, getEngineInformation)
      .SWAGE_METHOD(IEngineInspector, getLayerInformation);
  nb::class_<ICudaEngine>(module, "ICudaEngine")
      .SWAGE_METHOD(ICudaEngine, serialize, WithoutGil())
      .SWAGE_METHOD(ICudaEngine, createEngineInspector)
      .SWAGE_METHOD(ICudaEngine, getDeviceMemorySize)
      .SWAGE_METHOD(ICudaEngine, getName)
      .SWAGE_METHOD(ICudaEngine, getNbLayers)
      .SWAGE_METHOD(ICudaEngine, getNbOptimizationProfiles)
      .SWAGE_METHOD(ICudaEngine, hasImplicitBatchDimension)
      .SWAGE_METHOD(ICudaEngine, getMaxBatchSize)
      .SWAGE_METHOD(ICudaEngine, getProfilingVerbosity)
      .SWAGE_METHOD(ICudaEngine, getNbBindings)
      .SWAGE_METHOD(ICudaEngine, getBindingIndex)
      .SWAGE_METHOD(ICudaEngine, getBindingName)
      .SWAGE_METHOD(ICudaEngine, bindingIsInput)
      .SWAGE_METHOD(ICudaEngine, getBindingDimensions)
      .SWAGE_METHOD(ICudaEngine, getBindingDataType)
      .SWAGE_METHOD(ICudaEngine, getBindingFormat)
      .SWAGE_METHOD(ICudaEngine, getBindingBytesPerComponent)
      .SWAGE_METHOD(ICudaEngine, isShapeBinding)
      .SWAGE_METHOD(ICudaEngine, getLocation)
      .SWAGE_METHOD(ICudaEngine, getProfileDimensions)
      .SWAGE_METHOD(ICudaEngine, getNbIOTensors)
      .SWAGE_METHOD(ICudaEngine, getIOTensorName)
      .SWAGE_METHOD(ICudaEngine, getTensorIOMode)
      .SWAGE_METHOD(ICudaEngine, getTensorShape)
      .def(
          "createExecutionContext",
          [](const ICudaEngine& engine) { return engine.createExecutionContext(); }, WithoutGil())
      .def("getProfileShapeValues", [](const ICudaEngine& engine, int32_t profile, int32_t binding,
                                       OptProfileSelector which) {
        const int32_t* values = engine.getProfileShapeValues(profile, binding, which);
        return std::vector(values,
                           values + (values != nullptr ? count_values(engine, binding) : 0));
      });
  nb::class_<IRuntime>(module, "IRuntime")
      .def(
          "__init__",
          [](IRuntime* runtime, ILogger& logger, int32_t major) {
            new (runtime) IRuntime({&logger, major});
          },
          nb::keep_alive<1, 2>())
      .SWAGE_METHOD(IRuntime, setDLACore)
      .SWAGE_METHOD(IRuntime, getDLACore)
      .def(
          "deserializeCudaEngine",
          [](IRuntime& runtime, const ReadBytes& plan) {
            return runtime.deserializeCudaEngine(plan.data(), plan.size());
          },
          WithoutGil());
}

void bind_context(nb::module_& module) {
  nb::class_<IExecutionContext>(module, "IExecutionContext")
      .SWAGE_METHOD(IExecutionContext, setName)
      .SWAGE_METHOD(IExecutionContext, getName)
      .SWAGE_METHOD(IExecutionContext, setDebugSync)
      .SWAGE_METHOD(IExecutionContext, getDebugSync)
      .SWAGE_METHOD(IExecutionContext, setOptimizationProfile)
      .SWAGE_METHOD(IExecutionContext, getOptimizationProfile)
      .SWAGE_METHOD(IExecutionContext, setBindingDimensions)
      .SWAGE_METHOD(IExecutionContext, getBindingDimensions)
      .SWAGE_METHOD(IExecutionContext, getStrides)
      .SWAGE_METHOD(IExecutionContext, allInputDimensionsSpecified)
      .SWAGE_METHOD(IExecutionContext, allInputShapesSpecified)
      .SWAGE_METHOD(IExecutionContext, setInputShape)
      .SWAGE_METHOD(IExecutionContext, getTensorShape)
      .SWAGE_METHOD(IExecutionContext, getTensorStrides)
      .SWAGE_METHOD(IExecutionContext, getMaxOutputSize)
      .SWAGE_METHOD(IExecutionContext, setEnqueueEmitsProfile)
      .SWAGE_METHOD(IExecutionContext, getEnqueueEmitsProfile)
      .SWAGE_METHOD(IExecutionContext, reportToProfiler, WithoutGil())
      .SWAGE_METHOD(IExecutionContext, setProfiler, nb::arg().none())
      .def(
          "setOutputAllocator",
          [](IExecutionContext& context, const char* name, Allocator* allocator) {
            return context.setOutputAllocator(name, allocator);
          },
          nb::arg(), nb::arg().none())
      .def("setTensorAddress",
           [](IExecutionContext& context, const char* name, uintptr_t address) {
             return context.setTensorAddress(name, reinterpret_cast<void*>(address));
           })
      .def("getTensorAddress",
           [](const IExecutionContext& context, const char* name) {
             return to_integer(context.getTensorAddress(name));
           })
      .def("setInputConsumedEvent",
           [](IExecutionContext& context, uintptr_t event) {
             return context.setInputConsumedEvent(reinterpret_cast<cudaEvent_t>(event));
           })
      .def("setInputShapeBinding",
           [](IExecutionContext& context, int32_t binding, const std::vector<int32_t>& values) {
             return context.setInputShapeBinding(
                 binding, values.size() == count_values(context.getEngine(), binding)
                              ? values.data()
                              : nullptr);
           })
      .def("inferShapes",
           [](const IExecutionContext& context) -> std::optional<std::vector<std::string>> {
             std::vector<const char*> missing(context.getEngine().getNbIOTensors());
             const int32_t count =
                 context.inferShapes(static_cast<int32_t>(missing.size()), missing.data());
             if (count < 0) return std::nullopt;
             return std::vector<std::string>(missing.begin(), missing.begin() + count);
           })
      .def("execute", execute, nb::arg().none(), nb::arg(), WithoutGil())
      .def("enqueue", enqueue, nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), WithoutGil())
      .def(
          "enqueueV3",
          [](IExecutionContext& context, uintptr_t stream) {
            return context.enqueueV3(reinterpret_cast<cudaStream_t>(stream));
          },
          WithoutGil());
}

}  // namespace

void bind_tensorrt_running(nb::module_& module) {
  const nb::class_<ILogger> logger(module, "ILogger");
  const nb::class_<IProfiler> profiler(module, "IProfiler");
  nb::class_<Logger, ILogger>(module, "Logger").def(nb::init<nb::object>());
  nb::class_<Profiler, IProfiler>(module, "Profiler").def(nb::init<nb::object>());
  nb::class_<Allocator>(module, "Allocator").def(nb::init<nb::object, nb::object>());
  bind_engine(module);
  bind_context(module);
  nb::dict flags;
#define SWAGE_FLAG(name, in_8, in_10) flags[#name] = nb::make_tuple(in_8, in_10);
  SWAGE_BUILDER_FLAGS(SWAGE_FLAG)
#undef SWAGE_FLAG
  module.attr("builder_flags") = flags;
}

}  // namespace swage::python
