// Each member of the IPluginV2 family, compiled for version 8.

#include <NvInfer.h>

#include <atomic>
#include <cstring>

#include "plugins/powers.h"

using namespace nvinfer1;
using swage::testing::powers;

namespace {

std::atomic<int> living = 0;

struct State {
  float factor = 0;
  int n = 0;  // known once it is configured
};

// NOLINTBEGIN(bugprone-crtp-constructor-accessibility): each plugin inherits the constructor
template <class Self, class Family>
class Common : public Family {
 public:
  explicit Common(State state) : state_(state) { ++living; }

  const char* getPluginType() const override { return Self::kName; }
  const char* getPluginVersion() const override { return "1"; }
  void setPluginNamespace(const char*) override {}
  const char* getPluginNamespace() const override { return ""; }
  int getNbOutputs() const override { return 1; }
  int initialize() override {
    is_ready_ = true;
    ++living;
    return 0;
  }
  void terminate() override { --living; }
  size_t getSerializationSize() const override { return sizeof(state_); }
  void serialize(void* buffer) const override { std::memcpy(buffer, &state_, sizeof(state_)); }
  Family* clone() const override { return new Self(state_); }
  void destroy() override {
    --living;
    delete this;
  }

 protected:
  int run(int rows, const void* x, void* y, void* workspace, cudaStream_t stream) const {
    return is_ready_ ? powers(x, y, rows, state_.n, state_.factor, workspace, stream) : 1;
  }

  State state_;
  bool is_ready_ = false;
};

template <class Self, class Family>
class Static : public Common<Self, Family> {
 public:
  using Common<Self, Family>::Common;
  using Family::enqueue;

  Dims getOutputDimensions(int, const Dims* inputs, int) override {
    return Dims2(2, inputs[0].d[0]);
  }
  size_t getWorkspaceSize(int) const override { return this->state_.n * sizeof(float); }

  // As up to version 7.
  int enqueue(int batch, const void* const* inputs, void** outputs, void* workspace,
              cudaStream_t stream) override {
    return this->run(batch, inputs[0], outputs[0], workspace, stream);
  }
};
// NOLINTEND(bugprone-crtp-constructor-accessibility)

struct Plain final : Static<Plain, IPluginV2> {
  static constexpr const char* kName = "PowersV2";
  using Static::Static;

  bool supportsFormat(DataType type, PluginFormat format) const override {
    return type == DataType::kFLOAT && format == PluginFormat::kNCHW;
  }
  void configureWithFormat(const Dims* inputs, int, const Dims*, int, DataType, PluginFormat,
                           int) override {
    state_.n = inputs[0].d[0];
  }
};

struct Ext final : Static<Ext, IPluginV2Ext> {
  static constexpr const char* kName = "PowersExt";
  using Static::Static;

  bool supportsFormat(DataType type, PluginFormat) const override {
    return type == DataType::kFLOAT;
  }
  DataType getOutputDataType(int, const DataType* inputs, int) const override { return inputs[0]; }
  void configurePlugin(const Dims* inputs, int, const Dims*, int, const DataType*, const DataType*,
                       const bool*, const bool*, PluginFormat, int) override {
    state_.n = inputs[0].d[0];
  }
};

struct IoExt final : Static<IoExt, IPluginV2IOExt> {
  static constexpr const char* kName = "PowersIOExt";
  using Static::Static;

  bool supportsFormatCombination(int at, const PluginTensorDesc* all, int, int) const override {
    return all[at].type == DataType::kFLOAT && all[at].format == TensorFormat::kLINEAR;
  }
  DataType getOutputDataType(int, const DataType* inputs, int) const override { return inputs[0]; }
  void configurePlugin(const PluginTensorDesc* in, int, const PluginTensorDesc*, int) override {
    state_.n = in[0].dims.d[0];
  }
};

struct Dynamic final : Common<Dynamic, IPluginV2DynamicExt> {
  static constexpr const char* kName = "PowersDynamicExt";
  using Common::Common;
  using IPluginV2DynamicExt::configurePlugin;
  using IPluginV2DynamicExt::enqueue;
  using IPluginV2DynamicExt::getOutputDimensions;
  using IPluginV2DynamicExt::getWorkspaceSize;

  DimsExprs getOutputDimensions(int, const DimsExprs* inputs, int,
                                IExprBuilder& builder) noexcept override {
    const IDimensionExpr& one = *builder.constant(1);
    return {
        3, {inputs[0].d[0], builder.operation(DimensionOperation::kSUM, one, one), inputs[0].d[1]}};
  }
  bool supportsFormatCombination(int at, const PluginTensorDesc* all, int, int) noexcept override {
    return all[at].type == DataType::kFLOAT;
  }
  DataType getOutputDataType(int, const DataType* inputs, int) const noexcept override {
    return inputs[0];
  }
  void configurePlugin(const DynamicPluginTensorDesc* in, int, const DynamicPluginTensorDesc*,
                       int) noexcept override {
    state_.n = in[0].max.d[1];
  }
  size_t getWorkspaceSize(const PluginTensorDesc* in, int, const PluginTensorDesc*,
                          int) const noexcept override {
    return in[0].dims.d[1] * sizeof(float);
  }
  int enqueue(const PluginTensorDesc* in, const PluginTensorDesc*, const void* const* inputs,
              void* const* outputs, void* workspace, cudaStream_t stream) noexcept override {
    return run(in[0].dims.d[0], inputs[0], outputs[0], workspace, stream);
  }
};

template <class Made>
class Creator : public IPluginCreator {
 public:
  const char* getPluginName() const override { return Made::kName; }
  const char* getPluginVersion() const override { return "1"; }
  const char* getPluginNamespace() const override { return ""; }
  void setPluginNamespace(const char*) override {}
  const PluginFieldCollection* getFieldNames() override { return &fields_; }

  IPluginV2* createPlugin(const char*, const PluginFieldCollection* given) override {
    if (given->nbFields != 1) return nullptr;
    return new Made(State{*static_cast<const float*>(given->fields[0].data)});
  }
  IPluginV2* deserializePlugin(const char*, const void* data, size_t) override {
    State state;
    std::memcpy(&state, data, sizeof(state));
    return new Made(state);
  }

 private:
  PluginField factor_ = {"factor", nullptr, PluginFieldType::kFLOAT32, 1};
  PluginFieldCollection fields_ = {1, &factor_};
};

using PlainCreator = Creator<Plain>;
using ExtCreator = Creator<Ext>;
using IoExtCreator = Creator<IoExt>;
using DynamicCreator = Creator<Dynamic>;

}  // namespace

REGISTER_TENSORRT_PLUGIN(PlainCreator);
REGISTER_TENSORRT_PLUGIN(ExtCreator);
REGISTER_TENSORRT_PLUGIN(IoExtCreator);
REGISTER_TENSORRT_PLUGIN(DynamicCreator);

// Those not yet destroyed, plus those initialised and not yet terminated.
extern "C" int living_plugins() { return living; }
