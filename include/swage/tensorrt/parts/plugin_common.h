#pragma once

#include "common.h"

namespace swage {

class Plugin;
class Size;

namespace tensorrt {

// The base of both families of plugins. The library reaches a plugin through it, and so needs no
// knowledge of the version that the plugin was compiled for.
class PluginObject {
 public:
  virtual ~PluginObject() = default;

  virtual std::string swageKey() = 0;
  virtual int32_t swageOutputCount() = 0;

  // Each returns a new adapter: one that owns a clone, for a build, and one that owns this very
  // object, for a build or for runs.
  virtual Plugin* swageClone() = 0;
  virtual Plugin* swageAdopt(bool runs, int32_t tactic) = 0;
};

}  // namespace tensorrt
}  // namespace swage

namespace nvinfer1 {

enum class PluginFieldType : int32_t {
  kFLOAT16,
  kFLOAT32,
  kFLOAT64,
  kINT8,
  kINT16,
  kINT32,
  kCHAR,
  kDIMS,
  kUNKNOWN,
  kBF16,
  kINT64,
  kFP8
};
enum class DimensionOperation : int32_t {
  kSUM,
  kPROD,
  kMAX,
  kMIN,
  kSUB,
  kEQUAL,
  kLESS,
  kFLOOR_DIV,
  kCEIL_DIV
};

struct PluginField {
  PluginField(const char* name = nullptr, const void* data = nullptr,
              PluginFieldType type = PluginFieldType::kUNKNOWN, int32_t length = 0)
      : name(name), data(data), type(type), length(length) {}

  const char* name;
  const void* data;
  PluginFieldType type;
  int32_t length;
};

struct PluginFieldCollection {
  int32_t nbFields;
  const PluginField* fields;
};

class IDimensionExpr {
 public:
  explicit IDimensionExpr(std::shared_ptr<const swage::Size> size) : size_(std::move(size)) {}

  bool isConstant() const;
  DimsElement getConstantValue() const __attribute__((always_inline)) {
    return static_cast<DimsElement>(value());
  }
  bool isSizeTensor() const { return false; }

  const swage::Size& size() const { return *size_; }

 private:
  int64_t value() const;

  std::shared_ptr<const swage::Size> size_;
};

class IExprBuilder {
 public:
  virtual const IDimensionExpr* constant(int64_t value) = 0;
  virtual const IDimensionExpr* operation(DimensionOperation operation, const IDimensionExpr& a,
                                          const IDimensionExpr& b) = 0;

  // Fails the build: a plugin's output shapes cannot depend on data.
  virtual const IDimensionExpr* declareSizeTensor(int32_t output, const IDimensionExpr& usual,
                                                  const IDimensionExpr& most) = 0;

 protected:
  ~IExprBuilder() = default;
};

struct DimsExprs {
  int32_t nbDims;
  const IDimensionExpr* d[Dims64::MAX_DIMS];
};

inline namespace SWAGE_TENSORRT_ABI {

struct PluginTensorDesc {
  Dims dims;
  DataType type;
  TensorFormat format;
  float scale;
};

struct DynamicPluginTensorDesc {
  PluginTensorDesc desc;
  Dims min, max, opt;
};

}  // namespace SWAGE_TENSORRT_ABI
}  // namespace nvinfer1
