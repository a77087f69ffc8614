#pragma once

#include <initializer_list>

#include "layers.h"
#include "plugin_v2.h"
#include "plugin_v3.h"

namespace swage {
namespace tensorrt {
class Definition;
}  // namespace tensorrt
}  // namespace swage

namespace nvinfer1 {

// In version 8, a network without kEXPLICIT_BATCH has an implicit batch.
enum class NetworkDefinitionCreationFlag : int32_t {
  kEXPLICIT_BATCH = 0,
  kEXPLICIT_PRECISION = NV_TENSORRT_MAJOR == 8 ? 1 : 30,
  kSTRONGLY_TYPED = NV_TENSORRT_MAJOR == 8 ? 30 : 1,
};
using NetworkDefinitionCreationFlags = uint32_t;

class IIfConditional;
class ILoop;

// A layer's settings and shapes are checked when its shape is asked for, and by the build.
class INetworkDefinition : public swage::tensorrt::Owned {
 public:
  INetworkDefinition(const swage::tensorrt::Caller& caller, NetworkDefinitionCreationFlags flags);
  ~INetworkDefinition() override;

  void setName(const char* name);
  const char* getName() const;
  NetworkDefinitionCreationFlags getFlags() const { return flags_; }
  bool getFlag(NetworkDefinitionCreationFlag flag) const {
    return (flags_ >> static_cast<int32_t>(flag) & 1U) != 0;
  }
  bool hasImplicitBatchDimension() const;
  bool hasExplicitPrecision() const {
    return getFlag(NetworkDefinitionCreationFlag::kEXPLICIT_PRECISION);
  }

  ITensor* addInput(const char* name, DataType type, const Dims& dimensions) {
    return addWideInput(name, type, dimensions);
  }
  void markOutput(ITensor& tensor);
  void unmarkOutput(ITensor& tensor);
  void removeTensor(ITensor& tensor);
  int32_t getNbInputs() const;
  ITensor* getInput(int32_t index) const;
  int32_t getNbOutputs() const;
  ITensor* getOutput(int32_t index) const;
  int32_t getNbLayers() const;
  ILayer* getLayer(int32_t index) const;

  IConvolutionLayer* addConvolutionNd(ITensor& input, int64_t maps, const Dims& size,
                                      Weights kernel, Weights bias) {
    auto* layer = add<IConvolutionLayer>(LayerType::kCONVOLUTION, {&input});
    layer->storeInteger("NbOutputMaps", maps);
    layer->setKernelSizeNd(size);
    layer->setKernelWeights(kernel);
    layer->setBiasWeights(bias);
    return layer;
  }
  IConvolutionLayer* addConvolution(ITensor& input, int32_t maps, const DimsHW& size,
                                    Weights kernel, Weights bias) {
    return addConvolutionNd(input, maps, size, kernel, bias);
  }
  IDeconvolutionLayer* addDeconvolutionNd(ITensor& input, int64_t maps, const Dims& size,
                                          Weights kernel, Weights bias) {
    auto* layer = add<IDeconvolutionLayer>(LayerType::kDECONVOLUTION, {&input});
    layer->storeInteger("NbOutputMaps", maps);
    layer->setKernelSizeNd(size);
    layer->setKernelWeights(kernel);
    layer->setBiasWeights(bias);
    return layer;
  }
  IDeconvolutionLayer* addDeconvolution(ITensor& input, int32_t maps, const DimsHW& size,
                                        Weights kernel, Weights bias) {
    return addDeconvolutionNd(input, maps, size, kernel, bias);
  }
  IFullyConnectedLayer* addFullyConnected(ITensor& input, int32_t outputs, Weights kernel,
                                          Weights bias) {
    auto* layer = add<IFullyConnectedLayer>(LayerType::kFULLY_CONNECTED, {&input});
    layer->setNbOutputChannels(outputs);
    layer->setKernelWeights(kernel);
    layer->setBiasWeights(bias);
    return layer;
  }
  IPoolingLayer* addPoolingNd(ITensor& input, PoolingType type, const Dims& size) {
    auto* layer = add<IPoolingLayer>(LayerType::kPOOLING, {&input});
    layer->setPoolingType(type);
    layer->setWindowSizeNd(size);
    return layer;
  }
  IPoolingLayer* addPooling(ITensor& input, PoolingType type, const DimsHW& size) {
    return addPoolingNd(input, type, size);
  }
  IActivationLayer* addActivation(ITensor& input, ActivationType type) {
    auto* layer = add<IActivationLayer>(LayerType::kACTIVATION, {&input});
    layer->setActivationType(type);
    return layer;
  }
  ILRNLayer* addLRN(ITensor& input, DimsElement window, float alpha, float beta, float k) {
    auto* layer = add<ILRNLayer>(LayerType::kLRN, {&input});
    layer->setWindowSize(window);
    layer->setAlpha(alpha);
    layer->setBeta(beta);
    layer->setK(k);
    return layer;
  }
  IScaleLayer* addScale(ITensor& input, ScaleMode mode, Weights shift, Weights scale,
                        Weights power) {
    auto* layer = add<IScaleLayer>(LayerType::kSCALE, {&input});
    layer->setMode(mode);
    layer->setShift(shift);
    layer->setScale(scale);
    layer->setPower(power);
    return layer;
  }
  IScaleLayer* addScaleNd(ITensor& input, ScaleMode mode, Weights shift, Weights scale,
                          Weights power, int32_t channelAxis) {
    IScaleLayer* layer = addScale(input, mode, shift, scale, power);
    layer->setChannelAxis(channelAxis);
    return layer;
  }
  IElementWiseLayer* addElementWise(ITensor& a, ITensor& b, ElementWiseOperation operation) {
    auto* layer = add<IElementWiseLayer>(LayerType::kELEMENTWISE, {&a, &b});
    layer->setOperation(operation);
    return layer;
  }
  IUnaryLayer* addUnary(ITensor& input, UnaryOperation operation) {
    auto* layer = add<IUnaryLayer>(LayerType::kUNARY, {&input});
    layer->setOperation(operation);
    return layer;
  }
  IPaddingLayer* addPaddingNd(ITensor& input, const Dims& before, const Dims& after) {
    auto* layer = add<IPaddingLayer>(LayerType::kPADDING, {&input});
    layer->setPrePaddingNd(before);
    layer->setPostPaddingNd(after);
    return layer;
  }
  IPaddingLayer* addPadding(ITensor& input, const DimsHW& before, const DimsHW& after) {
    return addPaddingNd(input, before, after);
  }
  ISliceLayer* addSlice(ITensor& input, const Dims& start, const Dims& size, const Dims& stride) {
    auto* layer = add<ISliceLayer>(LayerType::kSLICE, {&input});
    layer->setStart(start);
    layer->setSize(size);
    layer->setStride(stride);
    return layer;
  }
  IReduceLayer* addReduce(ITensor& input, ReduceOperation operation, uint32_t axes, bool keep) {
    auto* layer = add<IReduceLayer>(LayerType::kREDUCE, {&input});
    layer->setOperation(operation);
    layer->setReduceAxes(axes);
    layer->setKeepDimensions(keep);
    return layer;
  }
  ITopKLayer* addTopK(ITensor& input, TopKOperation operation, int32_t k, uint32_t axes) {
    auto* layer = add<ITopKLayer>(LayerType::kTOPK, {&input});
    layer->setOperation(operation);
    layer->setK(k);
    layer->setReduceAxes(axes);
    return layer;
  }
  IGatherLayer* addGather(ITensor& data, ITensor& indices, int32_t axis) {
    auto* layer = add<IGatherLayer>(LayerType::kGATHER, {&data, &indices});
    layer->setGatherAxis(axis);
    return layer;
  }
  IGatherLayer* addGatherV2(ITensor& data, ITensor& indices, GatherMode mode) {
    auto* layer = add<IGatherLayer>(LayerType::kGATHER, {&data, &indices});
    layer->setMode(mode);
    return layer;
  }
  IScatterLayer* addScatter(ITensor& data, ITensor& indices, ITensor& updates, ScatterMode mode) {
    auto* layer = add<IScatterLayer>(LayerType::kSCATTER, {&data, &indices, &updates});
    layer->setMode(mode);
    return layer;
  }
  IMatrixMultiplyLayer* addMatrixMultiply(ITensor& a, MatrixOperation onA, ITensor& b,
                                          MatrixOperation onB) {
    auto* layer = add<IMatrixMultiplyLayer>(LayerType::kMATRIX_MULTIPLY, {&a, &b});
    layer->setOperation(0, onA);
    layer->setOperation(1, onB);
    return layer;
  }
  IMatrixMultiplyLayer* addMatrixMultiply(ITensor& a, bool transposeA, ITensor& b,
                                          bool transposeB) {
    auto* layer = add<IMatrixMultiplyLayer>(LayerType::kMATRIX_MULTIPLY, {&a, &b});
    layer->setTranspose(0, transposeA);
    layer->setTranspose(1, transposeB);
    return layer;
  }
  IConstantLayer* addConstant(const Dims& dimensions, Weights weights) {
    auto* layer = add<IConstantLayer>(LayerType::kCONSTANT, {});
    layer->setDimensions(dimensions);
    layer->setWeights(weights);
    return layer;
  }
  ICastLayer* addCast(ITensor& input, DataType type) {
    auto* layer = add<ICastLayer>(LayerType::kCAST, {&input});
    layer->setToType(type);
    return layer;
  }
  IQuantizeLayer* addQuantize(ITensor& input, ITensor& scale, DataType type = DataType::kINT8) {
    auto* layer = add<IQuantizeLayer>(LayerType::kQUANTIZE, {&input, &scale});
    layer->setToType(type);
    return layer;
  }
  IDequantizeLayer* addDequantize(ITensor& input, ITensor& scale,
                                  DataType type = DataType::kFLOAT) {
    auto* layer = add<IDequantizeLayer>(LayerType::kDEQUANTIZE, {&input, &scale});
    layer->setToType(type);
    return layer;
  }
  INormalizationLayer* addNormalization(ITensor& input, ITensor& scale, ITensor& bias,
                                        uint32_t axes) {
    auto* layer = add<INormalizationLayer>(LayerType::kNORMALIZATION, {&input, &scale, &bias});
    layer->setAxes(axes);
    return layer;
  }
  IOneHotLayer* addOneHot(ITensor& indices, ITensor& values, ITensor& depth, int32_t axis) {
    auto* layer = add<IOneHotLayer>(LayerType::kONE_HOT, {&indices, &values, &depth});
    layer->setAxis(axis);
    return layer;
  }
  IEinsumLayer* addEinsum(ITensor* const* inputs, int32_t count, const char* equation) {
    auto* layer = static_cast<IEinsumLayer*>(addLayer(LayerType::kEINSUM, inputs, count));
    if (layer != nullptr) layer->setEquation(equation);
    return layer;
  }
  IConcatenationLayer* addConcatenation(ITensor* const* inputs, int32_t count) {
    return static_cast<IConcatenationLayer*>(addLayer(LayerType::kCONCATENATION, inputs, count));
  }
  ISoftMaxLayer* addSoftMax(ITensor& input) {
    return add<ISoftMaxLayer>(LayerType::kSOFTMAX, {&input});
  }
  IShuffleLayer* addShuffle(ITensor& input) {
    return add<IShuffleLayer>(LayerType::kSHUFFLE, {&input});
  }
  IResizeLayer* addResize(ITensor& input) {
    return add<IResizeLayer>(LayerType::kRESIZE, {&input});
  }
  IIdentityLayer* addIdentity(ITensor& input) {
    return add<IIdentityLayer>(LayerType::kIDENTITY, {&input});
  }
  IShapeLayer* addShape(ITensor& input) { return add<IShapeLayer>(LayerType::kSHAPE, {&input}); }
  INonZeroLayer* addNonZero(ITensor& input) {
    return add<INonZeroLayer>(LayerType::kNON_ZERO, {&input});
  }
  IParametricReLULayer* addParametricReLU(ITensor& input, ITensor& slopes) {
    return add<IParametricReLULayer>(LayerType::kPARAMETRIC_RELU, {&input, &slopes});
  }
  ISelectLayer* addSelect(ITensor& condition, ITensor& ifTrue, ITensor& ifFalse) {
    return add<ISelectLayer>(LayerType::kSELECT, {&condition, &ifTrue, &ifFalse});
  }
  IGridSampleLayer* addGridSample(ITensor& input, ITensor& grid) {
    return add<IGridSampleLayer>(LayerType::kGRID_SAMPLE, {&input, &grid});
  }
  INMSLayer* addNMS(ITensor& boxes, ITensor& scores, ITensor& mostPerClass) {
    return add<INMSLayer>(LayerType::kNMS, {&boxes, &scores, &mostPerClass});
  }
  ISqueezeLayer* addSqueeze(ITensor& input, ITensor& axes) {
    return add<ISqueezeLayer>(LayerType::kSQUEEZE, {&input, &axes});
  }
  IUnsqueezeLayer* addUnsqueeze(ITensor& input, ITensor& axes) {
    return add<IUnsqueezeLayer>(LayerType::kUNSQUEEZE, {&input, &axes});
  }

  // Both clone the plugin.
  IPluginV2Layer* addPluginV2(ITensor* const* inputs, int32_t count,
                              swage::tensorrt::PluginObject& plugin) {
    return static_cast<IPluginV2Layer*>(addPlugin(LayerType::kPLUGIN_V2, inputs, count, plugin));
  }
  IPluginV3Layer* addPluginV3(ITensor* const* inputs, int32_t count,
                              ITensor* const* /*shapeInputs*/, int32_t shapeCount,
                              swage::tensorrt::PluginObject& plugin) {
    if (shapeCount > 0) return refuse<IPluginV3Layer>("a plugin with shape inputs");
    return static_cast<IPluginV3Layer*>(addPlugin(LayerType::kPLUGIN_V3, inputs, count, plugin));
  }

  ILoop* addLoop() { return refuse<ILoop>("addLoop"); }
  IIfConditional* addIfConditional() { return refuse<IIfConditional>("addIfConditional"); }
  ILayer* addFill(const Dims&, FillOperation, DataType = DataType::kFLOAT) {
    return refuse<ILayer>("addFill");
  }
  ILayer* addAssertion(ITensor&, const char*) { return refuse<ILayer>("addAssertion"); }
  ILayer* addRaggedSoftMax(ITensor&, ITensor&) { return refuse<ILayer>("addRaggedSoftMax"); }
  ILayer* addReverseSequence(ITensor&, ITensor&) { return refuse<ILayer>("addReverseSequence"); }

  // Swage's own.
  ILayer* addLayer(LayerType type, ITensor* const* inputs, int32_t count);
  swage::tensorrt::Definition& definition() const { return *definition_; }

 private:
  template <class Layer>
  Layer* add(LayerType type, std::initializer_list<ITensor*> inputs) {
    return static_cast<Layer*>(addLayer(type, inputs.begin(), static_cast<int32_t>(inputs.size())));
  }
  template <class Result>
  Result* refuse(const char* call) const {
    logRefusal(call);
    return nullptr;
  }
  void logRefusal(const char* call) const;
  ITensor* addWideInput(const char* name, DataType type, const Dims64& dimensions);
  ILayer* addPlugin(LayerType type, ITensor* const* inputs, int32_t count,
                    swage::tensorrt::PluginObject& plugin);

  NetworkDefinitionCreationFlags flags_;
  std::unique_ptr<swage::tensorrt::Definition> definition_;
};

}  // namespace nvinfer1
