"""The runtime, engines and their inspectors."""

from collections.abc import Iterator
from typing import Any, NoReturn

from swage import _native
from swage._errors import UnsupportedError
from swage.tensorrt._callbacks import ILogger, native_logger
from swage.tensorrt._context import IExecutionContext
from swage.tensorrt._enums import (
    DataType,
    LayerInformationFormat,
    ProfilingVerbosity,
    TensorFormat,
    TensorIOMode,
    TensorLocation,
)
from swage.tensorrt._forward import Forward, Strict, option
from swage.tensorrt._plugins import IPluginRegistry
from swage.tensorrt._values import Dims, IHostMemory, Owned, to_bytes, to_dims, to_host_memory
from swage.tensorrt._version import MAJOR

Binding = int | str


class EngineInspector(Owned):
    execution_context: IExecutionContext | None = None

    def __init__(self, engine: "ICudaEngine", native: Any) -> None:
        self._engine = engine
        self._native = native

    def get_engine_information(self, format: LayerInformationFormat) -> str:
        return str(self._native.getEngineInformation(format))

    def get_layer_information(self, layer_index: int, format: LayerInformationFormat) -> str | None:
        return self._native.getLayerInformation(layer_index, format) or None


class ICudaEngine(Owned, Strict):
    """Inputs are numbered before outputs. Iterating gives their names."""

    name = Forward(str, "getName")
    num_bindings = Forward(int, "getNbBindings")
    num_io_tensors = Forward(int, "getNbIOTensors")
    num_layers = Forward(int, "getNbLayers")
    num_optimization_profiles = Forward(int, "getNbOptimizationProfiles")
    max_batch_size = Forward(int, "getMaxBatchSize")
    has_implicit_batch_dimension = Forward(bool, "hasImplicitBatchDimension")
    device_memory_size = device_memory_size_v2 = Forward(int, "getDeviceMemorySize")
    profiling_verbosity = Forward(ProfilingVerbosity, "getProfilingVerbosity")
    refittable = False
    num_aux_streams = 0

    def __init__(self, logger: object, native: Any) -> None:
        self._logger = logger
        self._native = native

    def serialize(self) -> IHostMemory | None:
        return to_host_memory(self._native.serialize())

    def create_execution_context(self, strategy: object = None) -> IExecutionContext | None:
        """A context always has memory of its own."""
        native = self._native.createExecutionContext()
        return None if native is None else IExecutionContext(self, native)

    create_execution_context_without_device_memory = create_execution_context

    def create_engine_inspector(self) -> EngineInspector:
        return EngineInspector(self, self._native.createEngineInspector())

    def __len__(self) -> int:
        return self.num_bindings

    def __iter__(self) -> Iterator[str]:
        return (self._native.getBindingName(index) for index in range(len(self)))

    def __getitem__(self, binding: Binding) -> Any:
        """The name for a number, and the number for a name."""
        if isinstance(binding, str):
            return self.get_binding_index(binding)
        return self._native.getBindingName(range(len(self))[binding])

    def get_binding_index(self, name: str) -> int:
        return int(self._native.getBindingIndex(name))

    def get_binding_name(self, index: int) -> str | None:
        return self._native.getBindingName(index) or None

    def binding_is_input(self, binding: Binding) -> bool:
        return bool(self._native.bindingIsInput(self._index(binding)))

    def get_binding_shape(self, binding: Binding) -> Dims:
        return to_dims(self._native.getBindingDimensions(self._index(binding)))

    def get_binding_dtype(self, binding: Binding) -> DataType:
        return DataType(self._native.getBindingDataType(self._index(binding)))

    def get_binding_format(self, binding: Binding, profile_index: int = 0) -> TensorFormat:
        return TensorFormat(self._native.getBindingFormat(self._index(binding)))

    def get_binding_bytes_per_component(self, binding: Binding, profile_index: int = 0) -> int:
        return int(self._native.getBindingBytesPerComponent(self._index(binding)))

    def get_binding_components_per_element(self, binding: Binding, profile_index: int = 0) -> int:
        return 1

    def get_binding_vectorized_dim(self, binding: Binding, profile_index: int = 0) -> int:
        return -1

    def get_location(self, binding: Binding) -> TensorLocation:
        return TensorLocation(self._native.getLocation(self._index(binding)))

    def is_shape_binding(self, binding: Binding) -> bool:
        return bool(self._native.isShapeBinding(self._index(binding)))

    def is_execution_binding(self, binding: Binding) -> bool:
        return not self.is_shape_binding(binding)

    def get_profile_shape(self, profile_index: int, binding: Binding) -> list[Dims]:
        index = self._index(binding)
        return [
            to_dims(self._native.getProfileDimensions(index, profile_index, n)) for n in range(3)
        ]

    def get_profile_shape_input(self, profile_index: int, binding: Binding) -> list[list[int]]:
        index = self._index(binding)
        return [self._native.getProfileShapeValues(profile_index, index, n) for n in range(3)]

    def get_tensor_name(self, index: int) -> str | None:
        return self._native.getIOTensorName(index) or None

    def get_tensor_mode(self, name: str) -> TensorIOMode:
        return TensorIOMode(self._native.getTensorIOMode(name))

    def get_tensor_shape(self, name: str) -> Dims:
        return to_dims(self._native.getTensorShape(name))

    def get_tensor_profile_shape(self, name: str, profile_index: int) -> list[Dims]:
        return self.get_profile_shape(profile_index, name)

    def get_tensor_dtype(self, name: str) -> DataType:
        return self.get_binding_dtype(name)

    def get_tensor_location(self, name: str) -> TensorLocation:
        return self.get_location(name)

    get_tensor_format = get_binding_format
    get_tensor_bytes_per_component = get_binding_bytes_per_component
    get_tensor_components_per_element = get_binding_components_per_element
    get_tensor_vectorized_dim = get_binding_vectorized_dim
    get_tensor_profile_values = get_profile_shape_input
    is_shape_inference_io = is_shape_binding

    def _index(self, binding: Binding) -> int:
        return self.get_binding_index(binding) if isinstance(binding, str) else binding


class Runtime(Owned, Strict):
    DLA_core = option(int, "DLACore")
    num_DLA_cores = 0
    max_threads = 1
    engine_host_code_allowed = False

    def __init__(self, logger: ILogger) -> None:
        self._given_logger = logger
        self._logger = native_logger(logger)
        self._native = _native.tensorrt.IRuntime(self._logger, MAJOR)

    @property
    def logger(self) -> ILogger:
        return self._given_logger

    def deserialize_cuda_engine(self, serialized_engine: Any) -> ICudaEngine | None:
        native = self._native.deserializeCudaEngine(to_bytes(serialized_engine))
        return None if native is None else ICudaEngine(self._logger, native)

    def get_plugin_registry(self) -> IPluginRegistry:
        return IPluginRegistry()


def Refitter(engine: ICudaEngine, logger: ILogger) -> NoReturn:
    raise UnsupportedError(
        "Swage does not support refitting",
        "build again with the new weights; with warm caches, nothing is tuned or compiled",
    )
