"""Tensors, and what all layers share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from swage.tensorrt._enums import DataType, LayerType, TensorLocation
from swage.tensorrt._forward import Forward, Strict, option
from swage.tensorrt._values import Dims, Weights, to_dims, to_extents

if TYPE_CHECKING:
    from swage.tensorrt._network import INetworkDefinition

T = TypeVar("T")


class ITensor(Strict):
    name = option(str, "Name")
    dtype = option(DataType, "Type")
    location = option(TensorLocation, "Location")
    allowed_formats = option(int, "AllowedFormats")
    broadcast_across_batch = option(bool, "BroadcastAcrossBatch")
    is_network_input = Forward(bool, "isNetworkInput")
    is_network_output = Forward(bool, "isNetworkOutput")
    is_shape_tensor = Forward(bool, "isShapeTensor")
    is_execution_tensor = Forward(bool, "isExecutionTensor")

    def __init__(self, network: INetworkDefinition, native: Any) -> None:
        self._network = network
        self._native = native

    @property
    def shape(self) -> Dims:
        return to_dims(self._native.getDimensions())

    @shape.setter
    def shape(self, shape: Iterable[int]) -> None:
        self._native.setDimensions(to_extents(shape))

    @property
    def dynamic_range(self) -> tuple[float, float] | None:
        if not self._native.dynamicRangeIsSet():
            return None
        return self._native.getDynamicRangeMin(), self._native.getDynamicRangeMax()

    @dynamic_range.setter
    def dynamic_range(self, limits: tuple[float, float]) -> None:
        if not self.set_dynamic_range(*limits):
            raise ValueError(f"{limits} is not a range")

    def set_dynamic_range(self, min: float, max: float) -> bool:
        return bool(self._native.setDynamicRange(float(min), float(max)))

    def reset_dynamic_range(self) -> None:
        self._native.resetDynamicRange()

    def set_dimension_name(self, index: int, name: str) -> None:
        self._native.setDimensionName(index, name)

    def get_dimension_name(self, index: int) -> str | None:
        return self._native.getDimensionName(index) or None


class Setting(Generic[T]):
    """One of a layer's settings, by its C++ name. `form` is how C++ stores it."""

    def __init__(self, name: str, form: str, kind: Callable[[Any], T]) -> None:
        self._name = name
        self._form = form
        self._kind = kind

    def __get__(self, layer: ILayer | None, cls: type | None = None) -> T:
        if layer is None:
            return self  # type: ignore[return-value]
        return self._kind(getattr(layer._native, f"load{self._form}")(self._name))

    def __set__(self, layer: ILayer, value: Any) -> None:
        plain: dict[str, Callable[[Any], Any]] = {
            "Integer": int, "Real": float, "Text": str, "Dims": to_extents,
            "Reals": lambda values: [float(each) for each in values],
        }  # fmt: skip
        getattr(layer._native, f"store{self._form}")(self._name, plain[self._form](value))


class WeightsSetting:
    """The layer keeps the array alive, and reads back as it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, layer: ILayer | None, cls: type | None = None) -> Any:
        return self if layer is None else layer._weights.get(self._name, Weights()).numpy()

    def __set__(self, layer: ILayer, value: Any) -> None:
        if not isinstance(value, Weights):
            value = Weights() if value is None else Weights(value)
        layer._weights[self._name] = value
        layer._native.storeWeights(self._name, value.dtype, value.numpy().ctypes.data, value.size)


class ILayer(Strict):
    _TYPE: LayerType
    name = option(str, "Name")
    type = Forward(LayerType, "getType")
    num_inputs = Forward(int, "getNbInputs")
    num_outputs = Forward(int, "getNbOutputs")
    precision = option(DataType, "Precision")
    precision_is_set = Forward(bool, "precisionIsSet")
    metadata = Setting("Metadata", "Text", str)

    def __init__(self, network: INetworkDefinition, native: Any) -> None:
        self._network = network
        self._native = native
        self._weights: dict[str, Weights] = {}

    def get_input(self, index: int) -> ITensor | None:
        return self._network._tensor(self._native.getInput(index))

    def get_output(self, index: int) -> ITensor | None:
        return self._network._tensor(self._native.getOutput(index))

    def set_input(self, index: int, tensor: ITensor) -> None:
        self._native.setInput(index, tensor._native)

    def reset_precision(self) -> None:
        self._native.resetPrecision()

    def set_output_type(self, index: int, dtype: DataType) -> None:
        self._native.setOutputType(index, dtype)

    def get_output_type(self, index: int) -> DataType:
        return DataType(self._native.getOutputType(index))

    def output_type_is_set(self, index: int) -> bool:
        return bool(self._native.outputTypeIsSet(index))

    def reset_output_type(self, index: int) -> None:
        self._native.resetOutputType(index)
