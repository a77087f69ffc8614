#pragma once

#include <vector>

#include "common.h"
#include "layer_enums.h"

namespace swage {
namespace tensorrt {
struct LayerState;
struct TensorState;
}  // namespace tensorrt
}  // namespace swage

namespace nvinfer1 {

class ITensor : public INoCopy {
 public:
  explicit ITensor(swage::tensorrt::TensorState& state) : state_(state) {}

  void setName(const char* name);
  const char* getName() const;

  // Only an input's can be set. Those of other tensors are worked out when they are asked for.
  void setDimensions(const Dims& dimensions) { setWideDimensions(dimensions); }
  Dims getDimensions() const { return dimensions(); }
  void setDimensionName(int32_t axis, const char* name);
  const char* getDimensionName(int32_t axis) const;

  // It counts for the network's inputs and outputs.
  void setType(DataType type);
  DataType getType() const;
  void setAllowedFormats(TensorFormats formats);
  TensorFormats getAllowedFormats() const;
  void setLocation(TensorLocation location);
  TensorLocation getLocation() const { return TensorLocation::kDEVICE; }

  bool isNetworkInput() const;
  bool isNetworkOutput() const;
  bool isShapeTensor() const;
  bool isExecutionTensor() const { return !isShapeTensor(); }
  void setBroadcastAcrossBatch(bool broadcast);
  bool getBroadcastAcrossBatch() const;

  bool setDynamicRange(float min, float max);
  bool dynamicRangeIsSet() const;
  void resetDynamicRange();
  float getDynamicRangeMin() const;
  float getDynamicRangeMax() const;
  float getDynamicRange() const { return getDynamicRangeMax(); }

  swage::tensorrt::TensorState& state() const { return state_; }

 private:
  void setWideDimensions(const Dims64& dimensions);
  Dims64 dimensions() const;

  swage::tensorrt::TensorState& state_;
};

class ILayer : public INoCopy {
 public:
  LayerType getType() const;
  void setName(const char* name);
  const char* getName() const;
  void setMetadata(const char* metadata) { storeText("Metadata", metadata); }
  const char* getMetadata() const { return loadText("Metadata"); }

  int32_t getNbInputs() const;
  ITensor* getInput(int32_t index) const;
  void setInput(int32_t index, ITensor& tensor);
  int32_t getNbOutputs() const;
  ITensor* getOutput(int32_t index) const;

  void setPrecision(DataType type);
  DataType getPrecision() const;
  bool precisionIsSet() const;
  void resetPrecision();
  void setOutputType(int32_t index, DataType type);
  DataType getOutputType(int32_t index) const;
  bool outputTypeIsSet(int32_t index) const;
  void resetOutputType(int32_t index);

  // Swage's own. The layers of layers.h keep their settings here by name, and add no data, so a
  // cast to any of them is safe.
  void storeInteger(const char* name, int64_t value);
  void storeReal(const char* name, double value);
  void storeDims(const char* name, const Dims64& value);
  void storeWeights(const char* name, const Weights& value);
  void storeReals(const char* name, const float* values, int32_t count);
  void storeText(const char* name, const char* value);
  int64_t loadInteger(const char* name) const;
  double loadReal(const char* name) const;
  Dims64 loadDims(const char* name) const;
  Weights loadWeights(const char* name) const;
  std::vector<float> loadReals(const char* name) const;
  const char* loadText(const char* name) const;

  swage::tensorrt::LayerState& state() const { return *state_; }

 private:
  friend struct swage::tensorrt::LayerState;
  swage::tensorrt::LayerState* state_ = nullptr;
};

}  // namespace nvinfer1
