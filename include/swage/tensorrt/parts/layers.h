#pragma once

#include <algorithm>

#include "layer.h"

// Each makes setNAME and getNAME.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SWAGE_INTEGER(Type, Name)                                                  \
  void set##Name(Type value) { storeInteger(#Name, static_cast<int64_t>(value)); } \
  Type get##Name() const { return static_cast<Type>(loadInteger(#Name)); }
#define SWAGE_REAL(Name)                                   \
  void set##Name(float value) { storeReal(#Name, value); } \
  float get##Name() const { return static_cast<float>(loadReal(#Name)); }
#define SWAGE_WEIGHTS(Name)                                     \
  void set##Name(Weights value) { storeWeights(#Name, value); } \
  Weights get##Name() const { return loadWeights(#Name); }
#define SWAGE_DIMS(Name, Setting)                                   \
  void set##Name(const Dims& value) { storeDims(#Setting, value); } \
  Dims get##Name() const { return loadDims(#Setting); }
#define SWAGE_DIMS_HW(Name)                                     \
  SWAGE_DIMS(Name##Nd, Name)                                    \
  void set##Name(const DimsHW& value) { set##Name##Nd(value); } \
  DimsHW get##Name() const { return {get##Name##Nd().d[0], get##Name##Nd().d[1]}; }
#define SWAGE_PERMUTATION(Name)                                                  \
  void set##Name(const Permutation& value) { storeDims(#Name, value.toDims()); } \
  Permutation get##Name() const { return Permutation::fromDims(loadDims(#Name)); }
// NOLINTEND(bugprone-macro-parentheses)

namespace nvinfer1 {

struct Permutation {
  int32_t order[Dims64::MAX_DIMS];

  Dims64 toDims() const {
    Dims64 dims = {Dims64::MAX_DIMS, {}};
    std::copy_n(order, dims.nbDims, dims.d);
    return dims;
  }
  static Permutation fromDims(const Dims32& dims) {
    Permutation permutation = {{0, 1, 2, 3, 4, 5, 6, 7}};
    std::copy_n(dims.d, dims.nbDims, permutation.order);
    return permutation;
  }
};

// What convolutions and pools share. Padding sets both PrePadding and PostPadding.
class IWindowLayer : public ILayer {
 public:
  SWAGE_DIMS_HW(Stride)
  SWAGE_DIMS_HW(Padding)
  SWAGE_DIMS(PrePadding, PrePadding)
  SWAGE_DIMS(PostPadding, PostPadding)
  SWAGE_INTEGER(PaddingMode, PaddingMode)
};

// Inputs 1 and 2, if they are set, replace the kernel and the bias.
class IFilterLayer : public IWindowLayer {
 public:
  SWAGE_INTEGER(DimsElement, NbOutputMaps)
  SWAGE_INTEGER(DimsElement, NbGroups)
  SWAGE_DIMS_HW(KernelSize)
  SWAGE_DIMS_HW(Dilation)
  SWAGE_WEIGHTS(KernelWeights)
  SWAGE_WEIGHTS(BiasWeights)
};

class IConvolutionLayer : public IFilterLayer {};
class IDeconvolutionLayer : public IFilterLayer {};

class IPoolingLayer : public IWindowLayer {
 public:
  SWAGE_INTEGER(PoolingType, PoolingType)
  SWAGE_DIMS_HW(WindowSize)
  SWAGE_REAL(BlendFactor)
  SWAGE_INTEGER(bool, AverageCountExcludesPadding)
};

class IFullyConnectedLayer : public ILayer {
 public:
  SWAGE_INTEGER(DimsElement, NbOutputChannels)
  SWAGE_WEIGHTS(KernelWeights)
  SWAGE_WEIGHTS(BiasWeights)
};

class IActivationLayer : public ILayer {
 public:
  SWAGE_INTEGER(ActivationType, ActivationType)
  SWAGE_REAL(Alpha)
  SWAGE_REAL(Beta)
};

class ILRNLayer : public ILayer {
 public:
  SWAGE_INTEGER(DimsElement, WindowSize)
  SWAGE_REAL(Alpha)
  SWAGE_REAL(Beta)
  SWAGE_REAL(K)
};

class IScaleLayer : public ILayer {
 public:
  SWAGE_INTEGER(ScaleMode, Mode)
  SWAGE_WEIGHTS(Shift)
  SWAGE_WEIGHTS(Scale)
  SWAGE_WEIGHTS(Power)
  SWAGE_INTEGER(int32_t, ChannelAxis)
};

class ISoftMaxLayer : public ILayer {
 public:
  SWAGE_INTEGER(uint32_t, Axes)
};

class IConcatenationLayer : public ILayer {
 public:
  SWAGE_INTEGER(int32_t, Axis)
};

class IElementWiseLayer : public ILayer {
 public:
  SWAGE_INTEGER(ElementWiseOperation, Operation)
};

class IUnaryLayer : public ILayer {
 public:
  SWAGE_INTEGER(UnaryOperation, Operation)
};

class IPaddingLayer : public ILayer {
 public:
  SWAGE_DIMS_HW(PrePadding)
  SWAGE_DIMS_HW(PostPadding)
};

// Input 1 replaces the dimensions.
class IShuffleLayer : public ILayer {
 public:
  SWAGE_PERMUTATION(FirstTranspose)
  SWAGE_DIMS(ReshapeDimensions, ReshapeDimensions)
  SWAGE_PERMUTATION(SecondTranspose)
  SWAGE_INTEGER(bool, ZeroIsPlaceholder)
};

// Inputs 1 to 3 replace the start, size and stride; 4 is the value to fill with, and 5 the axes.
class ISliceLayer : public ILayer {
 public:
  SWAGE_DIMS(Start, Start)
  SWAGE_DIMS(Size, Size)
  SWAGE_DIMS(Stride, Stride)
  SWAGE_DIMS(Axes, Axes)
  SWAGE_INTEGER(SampleMode, Mode)
};

class IReduceLayer : public ILayer {
 public:
  SWAGE_INTEGER(ReduceOperation, Operation)
  SWAGE_INTEGER(uint32_t, ReduceAxes)
  SWAGE_INTEGER(bool, KeepDimensions)
};

// Input 1 replaces K.
class ITopKLayer : public ILayer {
 public:
  SWAGE_INTEGER(TopKOperation, Operation)
  SWAGE_INTEGER(int32_t, K)
  SWAGE_INTEGER(uint32_t, ReduceAxes)
};

class IGatherLayer : public ILayer {
 public:
  SWAGE_INTEGER(int32_t, GatherAxis)
  SWAGE_INTEGER(int32_t, NbElementWiseDims)
  SWAGE_INTEGER(GatherMode, Mode)
};

class IScatterLayer : public ILayer {
 public:
  SWAGE_INTEGER(ScatterMode, Mode)
  SWAGE_INTEGER(int32_t, Axis)
};

class IMatrixMultiplyLayer : public ILayer {
 public:
  void setOperation(int32_t index, MatrixOperation operation) {
    storeInteger(index == 0 ? "Op0" : "Op1", static_cast<int64_t>(operation));
  }
  MatrixOperation getOperation(int32_t index) const {
    return static_cast<MatrixOperation>(loadInteger(index == 0 ? "Op0" : "Op1"));
  }
  void setTranspose(int32_t index, bool transpose) {
    setOperation(index, transpose ? MatrixOperation::kTRANSPOSE : MatrixOperation::kNONE);
  }
  bool getTranspose(int32_t index) const {
    return getOperation(index) == MatrixOperation::kTRANSPOSE;
  }
};

class IConstantLayer : public ILayer {
 public:
  SWAGE_WEIGHTS(Weights)
  SWAGE_DIMS(Dimensions, Dimensions)
};

// Input 1 replaces the dimensions. Of the dimensions and the scales, the one set last holds.
class IResizeLayer : public ILayer {
 public:
  SWAGE_DIMS(OutputDimensions, OutputDimensions)
  SWAGE_INTEGER(InterpolationMode, ResizeMode)
  SWAGE_INTEGER(ResizeCoordinateTransformation, CoordinateTransformation)
  SWAGE_INTEGER(ResizeSelector, SelectorForSinglePixel)
  SWAGE_INTEGER(ResizeRoundMode, NearestRounding)
  SWAGE_REAL(CubicCoeff)
  SWAGE_INTEGER(bool, ExcludeOutside)

  void setScales(const float* scales, int32_t count) { storeReals("Scales", scales, count); }
  int32_t getScales(int32_t size, float* scales) const {
    const std::vector<float> all = loadReals("Scales");
    const auto count = static_cast<int32_t>(all.size());
    if (count == 0 || (scales != nullptr && size < count)) return -1;
    if (scales != nullptr) std::copy(all.begin(), all.end(), scales);
    return count;
  }
  void setAlignCorners(bool align) {
    setCoordinateTransformation(align ? ResizeCoordinateTransformation::kALIGN_CORNERS
                                      : ResizeCoordinateTransformation::kASYMMETRIC);
  }
  bool getAlignCorners() const {
    return getCoordinateTransformation() == ResizeCoordinateTransformation::kALIGN_CORNERS;
  }
};

class ICastLayer : public ILayer {
 public:
  SWAGE_INTEGER(DataType, ToType)
};

// Input 2 is a zero point.
class IQuantizeLayer : public ICastLayer {
 public:
  SWAGE_INTEGER(int32_t, Axis)
};

class IDequantizeLayer : public IQuantizeLayer {};

class INormalizationLayer : public ILayer {
 public:
  SWAGE_REAL(Epsilon)
  SWAGE_INTEGER(uint32_t, Axes)
  SWAGE_INTEGER(DimsElement, NbGroups)
  SWAGE_INTEGER(DataType, ComputePrecision)
};

// Inputs 3 and 4 are the thresholds of the overlap and of the score.
class INMSLayer : public ILayer {
 public:
  SWAGE_INTEGER(BoundingBoxFormat, BoundingBoxFormat)
  SWAGE_INTEGER(int32_t, TopKBoxLimit)
};

class IEinsumLayer : public ILayer {
 public:
  bool setEquation(const char* equation) {
    storeText("Equation", equation);
    return equation != nullptr;
  }
  const char* getEquation() const { return loadText("Equation"); }
};

class IGridSampleLayer : public ILayer {
 public:
  SWAGE_INTEGER(InterpolationMode, InterpolationMode)
  SWAGE_INTEGER(bool, AlignCorners)

  bool setSampleMode(SampleMode mode) {
    if (mode == SampleMode::kSTRICT_BOUNDS || mode == SampleMode::kWRAP) return false;
    storeInteger("SampleMode", static_cast<int64_t>(mode));
    return true;
  }
  SampleMode getSampleMode() const { return static_cast<SampleMode>(loadInteger("SampleMode")); }
};

class IOneHotLayer : public ILayer {
 public:
  SWAGE_INTEGER(int32_t, Axis)
};

class IIdentityLayer : public ILayer {};
class INonZeroLayer : public ILayer {};
class IParametricReLULayer : public ILayer {};
class IPluginV2Layer : public ILayer {};
class IPluginV3Layer : public ILayer {};
class ISelectLayer : public ILayer {};
class IShapeLayer : public ILayer {};
class ISqueezeLayer : public ILayer {};
class IUnsqueezeLayer : public ILayer {};

}  // namespace nvinfer1

#undef SWAGE_INTEGER
#undef SWAGE_REAL
#undef SWAGE_WEIGHTS
#undef SWAGE_DIMS
#undef SWAGE_DIMS_HW
#undef SWAGE_PERMUTATION
