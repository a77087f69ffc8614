#pragma once

#include "plugin_common.h"

namespace nvinfer1 {

enum class PluginCapabilityType : int32_t { kCORE, kBUILD, kRUNTIME };
enum class TensorRTPhase : int32_t { kBUILD, kRUNTIME };

class IPluginResourceContext {
 public:
  IGpuAllocator* getGpuAllocator() const { return nullptr; }
  IErrorRecorder* getErrorRecorder() const { return nullptr; }
};

class IPluginCapability {
 public:
  virtual ~IPluginCapability() = default;
};

class IPluginV3OneCore : public IPluginCapability {
 public:
  virtual const char* getPluginName() const = 0;
  virtual const char* getPluginVersion() const = 0;
  virtual const char* getPluginNamespace() const = 0;
};

inline namespace SWAGE_TENSORRT_ABI {

class IPluginV3 : public swage::tensorrt::PluginObject {
 public:
  virtual IPluginCapability* getCapabilityInterface(PluginCapabilityType type) = 0;
  virtual IPluginV3* clone() = 0;

  std::string swageKey() final;
  int32_t swageOutputCount() final;
  swage::Plugin* swageClone() final;
  swage::Plugin* swageAdopt(bool runs, int32_t tactic) final;
};

// A status of 0 is success. The first valid tactic is the one that runs.
class IPluginV3OneBuild : public IPluginCapability {
 public:
  static constexpr int32_t kDEFAULT_FORMAT_COMBINATION_LIMIT = 100;

  virtual int32_t getNbOutputs() const = 0;
  virtual int32_t getOutputDataTypes(DataType* outputTypes, int32_t nbOutputs,
                                     const DataType* inputTypes, int32_t nbInputs) const = 0;
  virtual int32_t getOutputShapes(const DimsExprs* inputs, int32_t nbInputs,
                                  const DimsExprs* shapeInputs, int32_t nbShapeInputs,
                                  DimsExprs* outputs, int32_t nbOutputs, IExprBuilder& builder) = 0;
  virtual bool supportsFormatCombination(int32_t position, const DynamicPluginTensorDesc* inOut,
                                         int32_t nbInputs, int32_t nbOutputs) = 0;
  virtual int32_t configurePlugin(const DynamicPluginTensorDesc* in, int32_t nbInputs,
                                  const DynamicPluginTensorDesc* out, int32_t nbOutputs) = 0;
  virtual size_t getWorkspaceSize(const DynamicPluginTensorDesc*, int32_t,
                                  const DynamicPluginTensorDesc*, int32_t) const {
    return 0;
  }
  virtual int32_t getNbTactics() { return 0; }
  virtual int32_t getValidTactics(int32_t*, int32_t) { return 0; }
  virtual const char* getTimingCacheID() { return nullptr; }
  virtual int32_t getFormatCombinationLimit() { return kDEFAULT_FORMAT_COMBINATION_LIMIT; }
  virtual const char* getMetadataString() { return nullptr; }
};

class IPluginV3OneRuntime : public IPluginCapability {
 public:
  virtual int32_t setTactic(int32_t) { return 0; }
  virtual int32_t onShapeChange(const PluginTensorDesc* in, int32_t nbInputs,
                                const PluginTensorDesc* out, int32_t nbOutputs) = 0;
  virtual int32_t enqueue(const PluginTensorDesc* inputDesc, const PluginTensorDesc* outputDesc,
                          const void* const* inputs, void* const* outputs, void* workspace,
                          cudaStream_t stream) = 0;
  virtual IPluginV3* attachToContext(IPluginResourceContext* context) = 0;
  virtual const PluginFieldCollection* getFieldsToSerialize() = 0;
};

}  // namespace SWAGE_TENSORRT_ABI
}  // namespace nvinfer1
