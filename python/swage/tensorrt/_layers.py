"""The kinds of layers, with their settings."""

from collections.abc import Callable
from typing import Any, TypeVar

from swage.tensorrt import _enums as e
from swage.tensorrt._layer import ILayer, Setting, WeightsSetting
from swage.tensorrt._values import Dims, to_dims

T = TypeVar("T")


def _integer(name: str, kind: Callable[[int], T]) -> Setting[T]:
    return Setting(name, "Integer", kind)


def _real(name: str) -> Setting[float]:
    return Setting(name, "Real", float)


def _dims(name: str) -> Setting[Dims]:
    return Setting(name, "Dims", to_dims)


class _WindowLayer(ILayer):
    stride = stride_nd = _dims("Stride")
    padding = padding_nd = _dims("Padding")
    pre_padding = _dims("PrePadding")
    post_padding = _dims("PostPadding")
    padding_mode = _integer("PaddingMode", e.PaddingMode)


class _FilterLayer(_WindowLayer):
    num_output_maps = _integer("NbOutputMaps", int)
    num_groups = _integer("NbGroups", int)
    kernel_size = kernel_size_nd = _dims("KernelSize")
    dilation = dilation_nd = _dims("Dilation")
    kernel = WeightsSetting("KernelWeights")
    bias = WeightsSetting("BiasWeights")


class IConvolutionLayer(_FilterLayer):
    _TYPE = e.LayerType.CONVOLUTION


class IDeconvolutionLayer(_FilterLayer):
    _TYPE = e.LayerType.DECONVOLUTION


class IPoolingLayer(_WindowLayer):
    _TYPE = e.LayerType.POOLING
    type: Any = _integer("PoolingType", e.PoolingType)
    window_size = window_size_nd = _dims("WindowSize")
    blend_factor = _real("BlendFactor")
    average_count_excludes_padding = _integer("AverageCountExcludesPadding", bool)


class IFullyConnectedLayer(ILayer):
    _TYPE = e.LayerType.FULLY_CONNECTED
    num_output_channels = _integer("NbOutputChannels", int)
    kernel = WeightsSetting("KernelWeights")
    bias = WeightsSetting("BiasWeights")


class IActivationLayer(ILayer):
    _TYPE = e.LayerType.ACTIVATION
    type: Any = _integer("ActivationType", e.ActivationType)
    alpha = _real("Alpha")
    beta = _real("Beta")


class ILRNLayer(ILayer):
    _TYPE = e.LayerType.LRN
    window_size = _integer("WindowSize", int)
    alpha = _real("Alpha")
    beta = _real("Beta")
    k = _real("K")


class IScaleLayer(ILayer):
    _TYPE = e.LayerType.SCALE
    mode = _integer("Mode", e.ScaleMode)
    shift = WeightsSetting("Shift")
    scale = WeightsSetting("Scale")
    power = WeightsSetting("Power")
    channel_axis = _integer("ChannelAxis", int)


class ISoftMaxLayer(ILayer):
    _TYPE = e.LayerType.SOFTMAX
    axes = _integer("Axes", int)


class IConcatenationLayer(ILayer):
    _TYPE = e.LayerType.CONCATENATION
    axis = _integer("Axis", int)


class IElementWiseLayer(ILayer):
    _TYPE = e.LayerType.ELEMENTWISE
    op = _integer("Operation", e.ElementWiseOperation)


class IUnaryLayer(ILayer):
    _TYPE = e.LayerType.UNARY
    op = _integer("Operation", e.UnaryOperation)


class IPaddingLayer(ILayer):
    _TYPE = e.LayerType.PADDING
    pre_padding = pre_padding_nd = _dims("PrePadding")
    post_padding = post_padding_nd = _dims("PostPadding")


class IShuffleLayer(ILayer):
    _TYPE = e.LayerType.SHUFFLE
    first_transpose = _dims("FirstTranspose")
    reshape_dims = _dims("ReshapeDimensions")
    second_transpose = _dims("SecondTranspose")
    zero_is_placeholder = _integer("ZeroIsPlaceholder", bool)


class ISliceLayer(ILayer):
    _TYPE = e.LayerType.SLICE
    start = _dims("Start")
    shape = _dims("Size")
    stride = _dims("Stride")
    axes = _dims("Axes")
    mode = _integer("Mode", e.SampleMode)


class IReduceLayer(ILayer):
    _TYPE = e.LayerType.REDUCE
    op = _integer("Operation", e.ReduceOperation)
    axes = _integer("ReduceAxes", int)
    keep_dims = _integer("KeepDimensions", bool)


class ITopKLayer(ILayer):
    _TYPE = e.LayerType.TOPK
    op = _integer("Operation", e.TopKOperation)
    k = _integer("K", int)
    axes = _integer("ReduceAxes", int)


class IGatherLayer(ILayer):
    _TYPE = e.LayerType.GATHER
    axis = _integer("GatherAxis", int)
    num_elementwise_dims = _integer("NbElementWiseDims", int)
    mode = _integer("Mode", e.GatherMode)


class IScatterLayer(ILayer):
    _TYPE = e.LayerType.SCATTER
    axis = _integer("Axis", int)
    mode = _integer("Mode", e.ScatterMode)


class IMatrixMultiplyLayer(ILayer):
    _TYPE = e.LayerType.MATRIX_MULTIPLY
    op0 = _integer("Op0", e.MatrixOperation)
    op1 = _integer("Op1", e.MatrixOperation)


class IConstantLayer(ILayer):
    _TYPE = e.LayerType.CONSTANT
    weights = WeightsSetting("Weights")
    shape = _dims("Dimensions")


class IResizeLayer(ILayer):
    _TYPE = e.LayerType.RESIZE
    shape = _dims("OutputDimensions")
    scales = Setting("Scales", "Reals", list)
    resize_mode = _integer("ResizeMode", e.InterpolationMode)
    coordinate_transformation = _integer(
        "CoordinateTransformation", e.ResizeCoordinateTransformation
    )
    selector_for_single_pixel = _integer("SelectorForSinglePixel", e.ResizeSelector)
    nearest_rounding = _integer("NearestRounding", e.ResizeRoundMode)
    cubic_coeff = _real("CubicCoeff")
    exclude_outside = _integer("ExcludeOutside", bool)

    @property
    def align_corners(self) -> bool:
        return self.coordinate_transformation == e.ResizeCoordinateTransformation.ALIGN_CORNERS

    @align_corners.setter
    def align_corners(self, align: bool) -> None:
        modes = e.ResizeCoordinateTransformation
        self.coordinate_transformation = modes.ALIGN_CORNERS if align else modes.ASYMMETRIC


class ICastLayer(ILayer):
    _TYPE = e.LayerType.CAST
    to_type = _integer("ToType", e.DataType)


class IQuantizeLayer(ILayer):
    _TYPE = e.LayerType.QUANTIZE
    axis = _integer("Axis", int)
    to_type = _integer("ToType", e.DataType)


class IDequantizeLayer(ILayer):
    _TYPE = e.LayerType.DEQUANTIZE
    axis = _integer("Axis", int)
    to_type = _integer("ToType", e.DataType)


class INormalizationLayer(ILayer):
    _TYPE = e.LayerType.NORMALIZATION
    epsilon = _real("Epsilon")
    axes = _integer("Axes", int)
    num_groups = _integer("NbGroups", int)
    compute_precision = _integer("ComputePrecision", e.DataType)


class INMSLayer(ILayer):
    _TYPE = e.LayerType.NMS
    bounding_box_format = _integer("BoundingBoxFormat", e.BoundingBoxFormat)
    topk_box_limit = _integer("TopKBoxLimit", int)


class IEinsumLayer(ILayer):
    _TYPE = e.LayerType.EINSUM
    equation = Setting("Equation", "Text", str)


class IGridSampleLayer(ILayer):
    _TYPE = e.LayerType.GRID_SAMPLE
    interpolation_mode = _integer("InterpolationMode", e.InterpolationMode)
    align_corners = _integer("AlignCorners", bool)
    sample_mode = _integer("SampleMode", e.SampleMode)


class IOneHotLayer(ILayer):
    _TYPE = e.LayerType.ONE_HOT
    axis = _integer("Axis", int)


class IIdentityLayer(ILayer):
    _TYPE = e.LayerType.IDENTITY


class INonZeroLayer(ILayer):
    _TYPE = e.LayerType.NON_ZERO


class IParametricReLULayer(ILayer):
    _TYPE = e.LayerType.PARAMETRIC_RELU


class IPluginV2Layer(ILayer):
    _TYPE = e.LayerType.PLUGIN_V2


class IPluginV3Layer(ILayer):
    _TYPE = e.LayerType.PLUGIN_V3


class ISelectLayer(ILayer):
    _TYPE = e.LayerType.SELECT


class IShapeLayer(ILayer):
    _TYPE = e.LayerType.SHAPE


class ISqueezeLayer(ILayer):
    _TYPE = e.LayerType.SQUEEZE


class IUnsqueezeLayer(ILayer):
    _TYPE = e.LayerType.UNSQUEEZE
