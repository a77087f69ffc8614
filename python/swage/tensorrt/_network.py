"""The network definition."""

from collections.abc import Iterable, Sequence
from typing import Any, NoReturn, TypeVar

from swage._errors import InputError, UnsupportedError
from swage.tensorrt import _enums as e
from swage.tensorrt import _layers as layers
from swage.tensorrt._forward import Forward, Strict, option
from swage.tensorrt._layer import ILayer, ITensor
from swage.tensorrt._plugins import IPluginV2, IPluginV3
from swage.tensorrt._values import Owned, Weights, to_extents

Shape = Iterable[int]
L = TypeVar("L", bound=ILayer)


def _natives(inputs: Iterable[ITensor]) -> list[Any]:
    tensors = list(inputs)
    if not all(isinstance(each, ITensor) for each in tensors):
        raise TypeError(f"a layer's inputs must be tensors, but are {tensors}")
    return [each._native for each in tensors]


class INetworkDefinition(Owned, Strict):
    name = option(str, "Name")
    flags = Forward(int, "getFlags")
    num_layers = Forward(int, "getNbLayers")
    num_inputs = Forward(int, "getNbInputs")
    num_outputs = Forward(int, "getNbOutputs")
    has_implicit_batch_dimension = Forward(bool, "hasImplicitBatchDimension")

    def __init__(self, builder: object, native: Any) -> None:
        self._builder = builder
        self._native = native
        self._tensors: dict[Any, ITensor] = {}
        self._weights: dict[Any, dict[str, Weights]] = {}  # by layer, kept alive
        self._listed: dict[int, ILayer] = {}

    @property
    def builder(self) -> object:
        return self._builder

    def get_flag(self, flag: e.NetworkDefinitionCreationFlag) -> bool:
        return bool(self.flags >> flag & 1)

    def add_input(self, name: str, dtype: e.DataType, shape: Shape) -> ITensor | None:
        return self._tensor(self._native.addInput(name, dtype, to_extents(shape)))

    def mark_output(self, tensor: ITensor) -> None:
        self._native.markOutput(*_natives([tensor]))

    def unmark_output(self, tensor: ITensor) -> None:
        self._native.unmarkOutput(*_natives([tensor]))

    def remove_tensor(self, tensor: ITensor) -> None:
        self._native.removeTensor(*_natives([tensor]))

    def get_input(self, index: int) -> ITensor | None:
        return self._tensor(self._native.getInput(index))

    def get_output(self, index: int) -> ITensor | None:
        return self._tensor(self._native.getOutput(index))

    def get_layer(self, index: int) -> ILayer | None:
        """A plain ILayer, whose `type` is a LayerType. Assign its `__class__` for its settings."""
        if index not in self._listed and (native := self._native.getLayer(index)) is not None:
            self._listed[index] = layer = ILayer(self, native)
            layer._weights = self._weights.setdefault(native, {})
        return self._listed.get(index)

    def __len__(self) -> int:
        return self.num_layers

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int) -> ILayer:
        layer = self.get_layer(index + len(self) if index < 0 else index)
        if layer is None:
            raise IndexError(f"there is no layer number {index}")
        return layer

    def add_convolution_nd(
        self,
        input: ITensor,
        num_output_maps: int,
        kernel_shape: Shape,
        kernel: Any,
        bias: Any = None,
    ) -> layers.IConvolutionLayer:
        return self._add(
            layers.IConvolutionLayer,
            [input],
            num_output_maps=num_output_maps,
            kernel_size=kernel_shape,
            kernel=kernel,
            bias=bias,
        )

    def add_deconvolution_nd(
        self,
        input: ITensor,
        num_output_maps: int,
        kernel_shape: Shape,
        kernel: Any,
        bias: Any = None,
    ) -> layers.IDeconvolutionLayer:
        return self._add(
            layers.IDeconvolutionLayer,
            [input],
            num_output_maps=num_output_maps,
            kernel_size=kernel_shape,
            kernel=kernel,
            bias=bias,
        )

    def add_fully_connected(
        self, input: ITensor, num_outputs: int, kernel: Any, bias: Any = None
    ) -> layers.IFullyConnectedLayer:
        return self._add(
            layers.IFullyConnectedLayer,
            [input],
            num_output_channels=num_outputs,
            kernel=kernel,
            bias=bias,
        )

    def add_pooling_nd(
        self, input: ITensor, type: e.PoolingType, window_size: Shape
    ) -> layers.IPoolingLayer:
        return self._add(layers.IPoolingLayer, [input], type=type, window_size=window_size)

    def add_activation(self, input: ITensor, type: e.ActivationType) -> layers.IActivationLayer:
        return self._add(layers.IActivationLayer, [input], type=type)

    def add_lrn(
        self, input: ITensor, window: int, alpha: float, beta: float, k: float
    ) -> layers.ILRNLayer:
        return self._add(layers.ILRNLayer, [input], window_size=window, alpha=alpha, beta=beta, k=k)

    def add_scale(
        self,
        input: ITensor,
        mode: e.ScaleMode,
        shift: Any = None,
        scale: Any = None,
        power: Any = None,
    ) -> layers.IScaleLayer:
        return self._add(
            layers.IScaleLayer, [input], mode=mode, shift=shift, scale=scale, power=power
        )

    def add_scale_nd(
        self,
        input: ITensor,
        mode: e.ScaleMode,
        shift: Any = None,
        scale: Any = None,
        power: Any = None,
        channel_axis: int = 0,
    ) -> layers.IScaleLayer:
        return self._add(
            layers.IScaleLayer,
            [input],
            mode=mode,
            shift=shift,
            scale=scale,
            power=power,
            channel_axis=channel_axis,
        )

    def add_softmax(self, input: ITensor) -> layers.ISoftMaxLayer:
        return self._add(layers.ISoftMaxLayer, [input])

    def add_elementwise(
        self, input1: ITensor, input2: ITensor, op: e.ElementWiseOperation
    ) -> layers.IElementWiseLayer:
        return self._add(layers.IElementWiseLayer, [input1, input2], op=op)

    def add_unary(self, input: ITensor, op: e.UnaryOperation) -> layers.IUnaryLayer:
        return self._add(layers.IUnaryLayer, [input], op=op)

    def add_padding_nd(
        self, input: ITensor, pre_padding: Shape, post_padding: Shape
    ) -> layers.IPaddingLayer:
        return self._add(
            layers.IPaddingLayer, [input], pre_padding=pre_padding, post_padding=post_padding
        )

    def add_shuffle(self, input: ITensor) -> layers.IShuffleLayer:
        return self._add(layers.IShuffleLayer, [input])

    def add_slice(
        self, input: ITensor, start: Shape, shape: Shape, stride: Shape
    ) -> layers.ISliceLayer:
        return self._add(layers.ISliceLayer, [input], start=start, shape=shape, stride=stride)

    def add_reduce(
        self, input: ITensor, op: e.ReduceOperation, axes: int, keep_dims: bool
    ) -> layers.IReduceLayer:
        return self._add(layers.IReduceLayer, [input], op=op, axes=axes, keep_dims=keep_dims)

    def add_topk(self, input: ITensor, op: e.TopKOperation, k: int, axes: int) -> layers.ITopKLayer:
        return self._add(layers.ITopKLayer, [input], op=op, k=k, axes=axes)

    def add_gather(self, input: ITensor, indices: ITensor, axis: int) -> layers.IGatherLayer:
        return self._add(layers.IGatherLayer, [input, indices], axis=axis)

    def add_gather_v2(
        self, input: ITensor, indices: ITensor, mode: e.GatherMode
    ) -> layers.IGatherLayer:
        return self._add(layers.IGatherLayer, [input, indices], mode=mode)

    def add_scatter(
        self, data: ITensor, indices: ITensor, updates: ITensor, mode: e.ScatterMode
    ) -> layers.IScatterLayer:
        return self._add(layers.IScatterLayer, [data, indices, updates], mode=mode)

    def add_constant(self, shape: Shape, weights: Any) -> layers.IConstantLayer:
        return self._add(layers.IConstantLayer, [], shape=shape, weights=weights)

    def add_resize(self, input: ITensor) -> layers.IResizeLayer:
        return self._add(layers.IResizeLayer, [input])

    def add_identity(self, input: ITensor) -> layers.IIdentityLayer:
        return self._add(layers.IIdentityLayer, [input])

    def add_cast(self, input: ITensor, to_type: e.DataType) -> layers.ICastLayer:
        return self._add(layers.ICastLayer, [input], to_type=to_type)

    def add_shape(self, input: ITensor) -> layers.IShapeLayer:
        return self._add(layers.IShapeLayer, [input])

    def add_parametric_relu(self, input: ITensor, slopes: ITensor) -> layers.IParametricReLULayer:
        return self._add(layers.IParametricReLULayer, [input, slopes])

    def add_select(
        self, condition: ITensor, then_input: ITensor, else_input: ITensor
    ) -> layers.ISelectLayer:
        return self._add(layers.ISelectLayer, [condition, then_input, else_input])

    def add_quantize(
        self, input: ITensor, scale: ITensor, output_type: e.DataType = e.DataType.INT8
    ) -> layers.IQuantizeLayer:
        return self._add(layers.IQuantizeLayer, [input, scale], to_type=output_type)

    def add_dequantize(
        self, input: ITensor, scale: ITensor, output_type: e.DataType = e.DataType.FLOAT
    ) -> layers.IDequantizeLayer:
        return self._add(layers.IDequantizeLayer, [input, scale], to_type=output_type)

    def add_normalization(
        self, input: ITensor, scale: ITensor, bias: ITensor, axesMask: int
    ) -> layers.INormalizationLayer:
        return self._add(layers.INormalizationLayer, [input, scale, bias], axes=axesMask)

    def add_nms(
        self, boxes: ITensor, scores: ITensor, max_output_boxes_per_class: ITensor
    ) -> layers.INMSLayer:
        return self._add(layers.INMSLayer, [boxes, scores, max_output_boxes_per_class])

    def add_grid_sample(self, input: ITensor, grid: ITensor) -> layers.IGridSampleLayer:
        return self._add(layers.IGridSampleLayer, [input, grid])

    def add_one_hot(
        self, indices: ITensor, values: ITensor, depth: ITensor, axis: int
    ) -> layers.IOneHotLayer:
        return self._add(layers.IOneHotLayer, [indices, values, depth], axis=axis)

    def add_non_zero(self, input: ITensor) -> layers.INonZeroLayer:
        return self._add(layers.INonZeroLayer, [input])

    def add_squeeze(self, input: ITensor, axes: ITensor) -> layers.ISqueezeLayer:
        return self._add(layers.ISqueezeLayer, [input, axes])

    def add_unsqueeze(self, input: ITensor, axes: ITensor) -> layers.IUnsqueezeLayer:
        return self._add(layers.IUnsqueezeLayer, [input, axes])

    add_convolution = add_convolution_nd
    add_deconvolution = add_deconvolution_nd
    add_pooling = add_pooling_nd
    add_padding = add_padding_nd

    def add_matrix_multiply(
        self,
        input0: ITensor,
        op0: e.MatrixOperation | bool,
        input1: ITensor,
        op1: e.MatrixOperation | bool,
    ) -> layers.IMatrixMultiplyLayer:
        return self._add(layers.IMatrixMultiplyLayer, [input0, input1], op0=op0, op1=op1)

    def add_concatenation(self, inputs: Sequence[ITensor]) -> layers.IConcatenationLayer:
        return self._add(layers.IConcatenationLayer, inputs)

    def add_einsum(self, inputs: Sequence[ITensor], equation: str) -> layers.IEinsumLayer:
        return self._add(layers.IEinsumLayer, inputs, equation=equation)

    def add_plugin_v2(
        self, inputs: Sequence[ITensor], plugin: IPluginV2
    ) -> layers.IPluginV2Layer | None:
        native = self._native.addPlugin(_natives(inputs), plugin._native)
        return native and layers.IPluginV2Layer(self, native)

    def add_plugin_v3(
        self, inputs: Sequence[ITensor], shape_inputs: Sequence[ITensor], plugin: IPluginV3
    ) -> layers.IPluginV3Layer | None:
        if shape_inputs:
            raise UnsupportedError(
                "Swage does not support a plugin with shape inputs",
                "pass them as fields, or as ordinary inputs",
            )
        native = self._native.addPlugin(_natives(inputs), plugin._native)
        return native and layers.IPluginV3Layer(self, native)

    def __getattr__(self, name: str) -> NoReturn:
        cure = "; export that part to ONNX and parse it" if name.startswith("add_") else ""
        raise AttributeError(f"Swage does not support INetworkDefinition.{name}{cure}")

    def _add(self, kind: type[L], inputs: Iterable[ITensor], /, **settings: Any) -> L:
        native = self._native.addLayer(kind._TYPE, _natives(inputs))
        if native is None:
            raise InputError(f"an {kind.__name__} needs inputs of this network", "see the log")
        layer = kind(self, native)
        layer._weights = self._weights.setdefault(native, {})
        for name, value in settings.items():
            setattr(layer, name, value)
        return layer

    def _tensor(self, native: Any) -> ITensor | None:
        if native is not None and native not in self._tensors:
            self._tensors[native] = ITensor(self, native)
        return self._tensors.get(native)
