#include "build/profile.h"
#include "runtime/device.h"
#include "tensorrt/build_options.h"

using namespace swage;
using namespace swage::tensorrt;

namespace nvinfer1 {

IBuilder::IBuilder(const Caller& caller) : caller_(caller), config_(caller) {
  add_live_logger(caller.logger);
}

IBuilder::~IBuilder() { remove_live_logger(caller_.logger); }

IOptimizationProfile* IBuilder::createOptimizationProfile() {
  return profiles_.emplace_back(std::make_unique<IOptimizationProfile>()).get();
}

ICudaEngine* IBuilder::buildEngineWithConfig(INetworkDefinition& network, IBuilderConfig& config) {
  return guarded<ICudaEngine*>(caller_, "building", nullptr, [&] {
    const Definition& definition = network.definition();
    const Network checked = definition.to_network();
    return new ICudaEngine(caller_, build(checked, to_build_options(definition, config,
                                                                    caller_.major, maxBatchSize_)));
  });
}

IHostMemory* IBuilder::buildSerializedNetwork(INetworkDefinition& network, IBuilderConfig& config) {
  const std::unique_ptr<ICudaEngine> engine(buildEngineWithConfig(network, config));
  return engine ? engine->serialize() : nullptr;
}

bool IBuilder::isNetworkSupported(const INetworkDefinition& network,
                                  const IBuilderConfig& config) const {
  return guarded(caller_, "isNetworkSupported", false, [&] {
    const Network checked = network.definition().to_network();
    const BuildOptions options =
        to_build_options(network.definition(), config, caller_.major, maxBatchSize_);
    instantiate(checked.state(), options.profiles.empty() ? Profile() : options.profiles.front());
    return true;
  });
}

bool IBuilder::platformHasFastFp16() const {
  return guarded(caller_, "querying the platform", false,
                 [] { return !runtime::open_device("auto")->is_host(); });
}

void IBuilder::setGpuAllocator(IGpuAllocator* allocator) {
  if (allocator != nullptr)
    refuse(caller_, "setGpuAllocator", "leave it out; Swage allocates with the driver");
}

}  // namespace nvinfer1
