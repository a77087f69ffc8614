"""The execution context."""

from collections.abc import Iterable
from typing import Any

from swage import _native
from swage._device_arrays import stream_handle as to_handle
from swage.tensorrt._callbacks import IOutputAllocator, IProfiler, native_allocator
from swage.tensorrt._forward import Forward, Strict, option
from swage.tensorrt._values import Dims, Owned, to_dims, to_extents


def _addresses(bindings: Iterable[Any]) -> list[int]:
    return [0 if each is None else int(each) for each in bindings]


def _handle(stream_or_event: Any) -> int:
    return 0 if stream_or_event is None else to_handle(stream_or_event)


class IExecutionContext(Owned, Strict):
    """Runs release the GIL. On the CPU, addresses are the host's, and every run blocks."""

    name = option(str, "Name")
    debug_sync = option(bool, "DebugSync")
    enqueue_emits_profile = option(bool, "EnqueueEmitsProfile")
    all_binding_shapes_specified = Forward(bool, "allInputDimensionsSpecified")
    all_shape_inputs_specified = Forward(bool, "allInputShapesSpecified")
    device_memory = 0  # unused, as the context has its own

    def __init__(self, engine: Any, native: Any) -> None:
        self._engine = engine
        self._native = native
        self._profiler: tuple[IProfiler | None, Any] = (None, None)
        self._allocators: dict[str, tuple[IOutputAllocator | None, Any]] = {}

    @property
    def engine(self) -> Any:
        return self._engine

    @property
    def profiler(self) -> IProfiler | None:
        return self._profiler[0]

    @profiler.setter
    def profiler(self, profiler: IProfiler | None) -> None:
        native = None if profiler is None else _native.tensorrt.Profiler(profiler)
        self._native.setProfiler(native)
        self._profiler = profiler, native

    def report_to_profiler(self) -> bool:
        return bool(self._native.reportToProfiler())

    @property
    def active_optimization_profile(self) -> int:
        return int(self._native.getOptimizationProfile())

    @active_optimization_profile.setter
    def active_optimization_profile(self, index: int) -> None:
        if not self._native.setOptimizationProfile(index):
            raise RuntimeError(f"the engine has no optimization profile number {index}")

    def set_optimization_profile_async(self, profile_index: int, stream_handle: Any) -> bool:
        return bool(self._native.setOptimizationProfile(profile_index))

    def set_binding_shape(self, binding: int, shape: Iterable[int]) -> bool:
        return bool(self._native.setBindingDimensions(binding, to_extents(shape)))

    def get_binding_shape(self, binding: int) -> Dims:
        return to_dims(self._native.getBindingDimensions(binding))

    def get_strides(self, binding: int) -> Dims:
        return to_dims(self._native.getStrides(binding))

    def set_shape_input(self, binding: int, shape: Iterable[int]) -> bool:
        return bool(self._native.setInputShapeBinding(binding, [int(value) for value in shape]))

    def set_input_shape(self, name: str, shape: Iterable[int]) -> bool:
        return bool(self._native.setInputShape(name, to_extents(shape)))

    def get_tensor_shape(self, name: str) -> Dims:
        return to_dims(self._native.getTensorShape(name))

    def get_tensor_strides(self, name: str) -> Dims:
        return to_dims(self._native.getTensorStrides(name))

    def get_max_output_size(self, name: str) -> int:
        return int(self._native.getMaxOutputSize(name))

    def infer_shapes(self) -> list[str]:
        """The inputs that still lack a shape or values."""
        missing = self._native.inferShapes()
        if missing is None:
            raise RuntimeError("the inputs' shapes do not fit together; see the log")
        return list(missing)

    def set_tensor_address(self, name: str, memory: Any) -> bool:
        return bool(self._native.setTensorAddress(name, 0 if memory is None else int(memory)))

    def get_tensor_address(self, name: str) -> int:
        return int(self._native.getTensorAddress(name))

    def set_input_consumed_event(self, event: Any) -> bool:
        return bool(self._native.setInputConsumedEvent(_handle(event)))

    def set_output_allocator(self, name: str, output_allocator: IOutputAllocator | None) -> bool:
        native = None if output_allocator is None else native_allocator(output_allocator)
        if not self._native.setOutputAllocator(name, native):
            return False
        self._allocators[name] = output_allocator, native
        return True

    def get_output_allocator(self, name: str) -> IOutputAllocator | None:
        return self._allocators.get(name, (None, None))[0]

    def execute(self, batch_size: int = 1, bindings: Iterable[Any] = ()) -> bool:
        return bool(self._native.execute(batch_size, _addresses(bindings)))

    def execute_v2(self, bindings: Iterable[Any]) -> bool:
        return bool(self._native.execute(None, _addresses(bindings)))

    def execute_async(
        self,
        batch_size: int = 1,
        bindings: Iterable[Any] = (),
        stream_handle: Any = None,
        input_consumed: Any = None,
    ) -> bool:
        handles = _handle(stream_handle), _handle(input_consumed)
        return bool(self._native.enqueue(batch_size, _addresses(bindings), *handles))

    def execute_async_v2(
        self, bindings: Iterable[Any], stream_handle: Any, input_consumed: Any = None
    ) -> bool:
        handles = _handle(stream_handle), _handle(input_consumed)
        return bool(self._native.enqueue(None, _addresses(bindings), *handles))

    def execute_async_v3(self, stream_handle: Any) -> bool:
        return bool(self._native.enqueueV3(_handle(stream_handle)))
