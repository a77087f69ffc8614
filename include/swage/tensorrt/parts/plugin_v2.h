#pragma once

#include "plugin_common.h"

// Later classes of the family reuse the names of earlier ones with other parameters.
#pragma GCC system_header

namespace nvinfer1 {

enum class PluginVersion : int32_t { kV2, kV2_EXT, kV2_IOEXT, kV2_DYNAMICEXT };

inline namespace SWAGE_TENSORRT_ABI {

// It sees shapes without their first axis, which is the batch.
class IPluginV2 : public swage::tensorrt::PluginObject {
 public:
  virtual int32_t getTensorRTVersion() const { return tagged(PluginVersion::kV2); }
  virtual const char* getPluginType() const = 0;
  virtual const char* getPluginVersion() const = 0;
  virtual void setPluginNamespace(const char* name) = 0;
  virtual const char* getPluginNamespace() const = 0;

  virtual int32_t getNbOutputs() const = 0;
  virtual Dims getOutputDimensions(int32_t index, const Dims* inputs, int32_t nbInputs) = 0;
  virtual bool supportsFormat(DataType type, PluginFormat format) const = 0;
  virtual void configureWithFormat(const Dims* inputs, int32_t nbInputs, const Dims* outputs,
                                   int32_t nbOutputs, DataType type, PluginFormat format,
                                   int32_t maxBatchSize) = 0;
  virtual size_t getWorkspaceSize(int32_t maxBatchSize) const = 0;

  virtual int32_t initialize() = 0;
  virtual void terminate() = 0;

  // Override either: the first is that of version 8, and the second that of earlier ones.
  virtual int32_t enqueue(int32_t batchSize, const void* const* inputs, void* const* outputs,
                          void* workspace, cudaStream_t stream) {
    return enqueue(batchSize, inputs, const_cast<void**>(outputs), workspace, stream);
  }
  virtual int32_t enqueue(int32_t, const void* const*, void**, void*, cudaStream_t) { return -1; }

  virtual size_t getSerializationSize() const = 0;
  virtual void serialize(void* buffer) const = 0;
  virtual IPluginV2* clone() const = 0;
  virtual void destroy() = 0;

  std::string swageKey() final;
  int32_t swageOutputCount() final;
  swage::Plugin* swageClone() final;
  swage::Plugin* swageAdopt(bool runs, int32_t tactic) final;

 protected:
  static int32_t tagged(PluginVersion version) {
    return static_cast<int32_t>(version) << 24 | NV_TENSORRT_VERSION;
  }
};

class IPluginV2Ext : public IPluginV2 {
 public:
  int32_t getTensorRTVersion() const override { return tagged(PluginVersion::kV2_EXT); }
  virtual DataType getOutputDataType(int32_t index, const DataType* inputTypes,
                                     int32_t nbInputs) const = 0;
  virtual bool isOutputBroadcastAcrossBatch(int32_t, const bool*, int32_t) const { return false; }
  virtual bool canBroadcastInputAcrossBatch(int32_t) const { return false; }
  virtual void configurePlugin(const Dims* inputs, int32_t nbInputs, const Dims* outputs,
                               int32_t nbOutputs, const DataType* inputTypes,
                               const DataType* outputTypes, const bool* inputIsBroadcast,
                               const bool* outputIsBroadcast, PluginFormat format,
                               int32_t maxBatchSize) = 0;

  // All three are null.
  virtual void attachToContext(cudnnContext*, cublasContext*, IGpuAllocator*) {}
  virtual void detachFromContext() {}
  IPluginV2Ext* clone() const override = 0;

 protected:
  void configureWithFormat(const Dims*, int32_t, const Dims*, int32_t, DataType, PluginFormat,
                           int32_t) override {}
};

class IPluginV2IOExt : public IPluginV2Ext {
 public:
  int32_t getTensorRTVersion() const override { return tagged(PluginVersion::kV2_IOEXT); }
  virtual bool supportsFormatCombination(int32_t position, const PluginTensorDesc* inOut,
                                         int32_t nbInputs, int32_t nbOutputs) const = 0;
  virtual void configurePlugin(const PluginTensorDesc* in, int32_t nbInputs,
                               const PluginTensorDesc* out, int32_t nbOutputs) = 0;

 private:
  bool supportsFormat(DataType, PluginFormat) const final { return false; }
  void configurePlugin(const Dims*, int32_t, const Dims*, int32_t, const DataType*, const DataType*,
                       const bool*, const bool*, PluginFormat, int32_t) final {}
};

// It sees whole shapes.
class IPluginV2DynamicExt : public IPluginV2Ext {
 public:
  static constexpr int32_t kFORMAT_COMBINATION_LIMIT = 100;

  int32_t getTensorRTVersion() const override { return tagged(PluginVersion::kV2_DYNAMICEXT); }
  IPluginV2DynamicExt* clone() const override = 0;
  virtual DimsExprs getOutputDimensions(int32_t index, const DimsExprs* inputs, int32_t nbInputs,
                                        IExprBuilder& builder) = 0;
  virtual bool supportsFormatCombination(int32_t position, const PluginTensorDesc* inOut,
                                         int32_t nbInputs, int32_t nbOutputs) = 0;
  virtual void configurePlugin(const DynamicPluginTensorDesc* in, int32_t nbInputs,
                               const DynamicPluginTensorDesc* out, int32_t nbOutputs) = 0;
  virtual size_t getWorkspaceSize(const PluginTensorDesc* inputs, int32_t nbInputs,
                                  const PluginTensorDesc* outputs, int32_t nbOutputs) const = 0;
  virtual int32_t enqueue(const PluginTensorDesc* inputDesc, const PluginTensorDesc* outputDesc,
                          const void* const* inputs, void* const* outputs, void* workspace,
                          cudaStream_t stream) = 0;

 protected:
  Dims getOutputDimensions(int32_t, const Dims*, int32_t) override { return Dims{-1, {}}; }
  bool supportsFormat(DataType, PluginFormat) const override { return false; }
  void configurePlugin(const Dims*, int32_t, const Dims*, int32_t, const DataType*, const DataType*,
                       const bool*, const bool*, PluginFormat, int32_t) override {}
  size_t getWorkspaceSize(int32_t) const override { return 0; }
};

}  // namespace SWAGE_TENSORRT_ABI
}  // namespace nvinfer1
