// An IPluginV3, compiled for version 10.

#define SWAGE_TENSORRT_VERSION 10
#include <NvInfer.h>

#include <new>

#include "plugins/powers.h"

using namespace nvinfer1;

namespace {

constexpr const char* kName = "PowersV3";

class Powers final : public IPluginV3,
                     public IPluginV3OneCore,
                     public IPluginV3OneBuild,
                     public IPluginV3OneRuntime {
 public:
  explicit Powers(float factor) : factor_(factor) {}

  IPluginCapability* getCapabilityInterface(PluginCapabilityType type) noexcept override {
    if (type == PluginCapabilityType::kBUILD) return static_cast<IPluginV3OneBuild*>(this);
    if (type == PluginCapabilityType::kRUNTIME) return static_cast<IPluginV3OneRuntime*>(this);
    return static_cast<IPluginV3OneCore*>(this);
  }
  IPluginV3* clone() noexcept override { return new (std::nothrow) Powers(factor_); }
  const char* getPluginName() const noexcept override { return kName; }
  const char* getPluginVersion() const noexcept override { return "1"; }
  const char* getPluginNamespace() const noexcept override { return ""; }

  int getNbOutputs() const noexcept override { return 1; }
  int getOutputDataTypes(DataType* out, int, const DataType* in, int) const noexcept override {
    out[0] = in[0];
    return 0;
  }
  int getOutputShapes(const DimsExprs* in, int, const DimsExprs*, int, DimsExprs* out, int,
                      IExprBuilder& builder) noexcept override {
    out[0] = {3, {in[0].d[0], builder.constant(2), in[0].d[1]}};
    return 0;
  }
  bool supportsFormatCombination(int at, const DynamicPluginTensorDesc* all, int,
                                 int) noexcept override {
    return all[at].desc.type == DataType::kFLOAT;
  }
  int configurePlugin(const DynamicPluginTensorDesc*, int, const DynamicPluginTensorDesc*,
                      int) noexcept override {
    return 0;
  }
  size_t getWorkspaceSize(const DynamicPluginTensorDesc* in, int, const DynamicPluginTensorDesc*,
                          int) const noexcept override {
    return in[0].max.d[1] * sizeof(float);
  }

  int onShapeChange(const PluginTensorDesc* in, int, const PluginTensorDesc*,
                    int) noexcept override {
    shape_ = in[0].dims;
    return 0;
  }
  int enqueue(const PluginTensorDesc*, const PluginTensorDesc*, const void* const* inputs,
              void* const* outputs, void* workspace, cudaStream_t stream) noexcept override {
    return swage::testing::powers(inputs[0], outputs[0], shape_.d[0], shape_.d[1], factor_,
                                  workspace, stream);
  }
  IPluginV3* attachToContext(IPluginResourceContext*) noexcept override { return clone(); }
  const PluginFieldCollection* getFieldsToSerialize() noexcept override { return &fields_; }

 private:
  float factor_;
  Dims shape_ = {};
  PluginField field_ = {"factor", &factor_, PluginFieldType::kFLOAT32, 1};
  PluginFieldCollection fields_ = {1, &field_};
};

class Creator : public IPluginCreatorV3One {
 public:
  const char* getPluginName() const noexcept override { return kName; }
  const char* getPluginVersion() const noexcept override { return "1"; }
  const char* getPluginNamespace() const noexcept override { return ""; }
  const PluginFieldCollection* getFieldNames() noexcept override { return &fields_; }

  IPluginV3* createPlugin(const char*, const PluginFieldCollection* given,
                          TensorRTPhase) noexcept override {
    if (given->nbFields != 1) return nullptr;
    return new (std::nothrow) Powers(*static_cast<const float*>(given->fields[0].data));
  }

 private:
  PluginField factor_ = {"factor", nullptr, PluginFieldType::kFLOAT32, 1};
  PluginFieldCollection fields_ = {1, &factor_};
};

}  // namespace

REGISTER_TENSORRT_PLUGIN(Creator);
