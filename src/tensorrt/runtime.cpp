#include "swage/engine.h"
#include "tensorrt/reporting.h"

using namespace swage;
using namespace swage::tensorrt;

namespace nvinfer1 {

IRuntime::IRuntime(const Caller& caller) : caller_(caller) { add_live_logger(caller.logger); }

IRuntime::~IRuntime() { remove_live_logger(caller_.logger); }

ICudaEngine* IRuntime::deserializeCudaEngine(const void* plan, size_t size,
                                             IPluginFactory* factory) {
  return guarded<ICudaEngine*>(caller_, "deserializeCudaEngine", nullptr, [&] {
    if (factory != nullptr)
      throw_unsupported("IPluginFactory", "register an IPluginCreator, and pass null");
    return new ICudaEngine(
        caller_, deserialize({static_cast<const std::byte*>(plan), plan != nullptr ? size : 0}));
  });
}

void IRuntime::setDLACore(int32_t core) {
  dlaCore_ = core;
  if (core >= 0)
    report(caller_, Severity::kWARNING, "there is no DLA core, so engines run on the GPU");
}

void IRuntime::setGpuAllocator(IGpuAllocator* allocator) {
  if (allocator != nullptr)
    refuse(caller_, "setGpuAllocator", "leave it out; Swage allocates with the driver");
}

}  // namespace nvinfer1
