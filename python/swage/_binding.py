"""Runs an engine on tensors that lie on its device, without a copy."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swage import _native
from swage._device_arrays import (
    ALIGNMENT,
    HOST,
    DeviceArray,
    Shape,
    View,
    dense_strides,
    fits,
    gpu_of,
    item_size,
    stream_handle,
    stream_of,
    torch_of,
    view_of,
)
from swage._errors import InputError, ShapeError
from swage._info import TensorInfo
from swage._torch_calls import TorchCalls


def _misfit(kind: str, view: View, port: TensorInfo) -> InputError:
    layout = "channels-last" if port.channels_last else "row-major"
    return InputError(
        f"it is {view.dtype}{list(view.shape)} with strides {list(view.strides)} "
        f"at {view.address:#x}",
        f"pass {port.dtype}, dense and {layout}, aligned to {ALIGNMENT} bytes",
        f"{kind} '{port.name}'",
    )


def _expect_names(kind: str, given: Mapping[str, Any], ports: Sequence[TensorInfo]) -> None:
    names = [port.name for port in ports]
    for name in given:
        if name not in names:
            raise InputError(
                f"the engine has no {kind} of that name", f"use {names}", f"{kind} '{name}'"
            )


class Binder:
    """What the contexts of one engine share to bind tensors."""

    def __init__(self, engine: _native.Engine) -> None:
        self._engine = engine
        self._inputs = [TensorInfo(*row) for row in engine.inputs()]
        self._outputs = [TensorInfo(*row) for row in engine.outputs()]
        self._input_names = {port.name for port in self._inputs}
        self._output_shapes = functools.lru_cache(256)(engine.output_shapes)
        self.checks_indices = engine.checks_indices()

    @functools.cached_property
    def gpu(self) -> int:
        """The engine's GPU, or HOST. A context must exist, as that opens the device."""
        name = self._engine.device()
        return HOST if name == "cpu" else int(name.split()[0].removeprefix("cuda:"))

    @functools.cached_property
    def _torch_calls(self) -> TorchCalls:
        return TorchCalls(self._engine, self._inputs, self._outputs, self.gpu)

    def can_write(self, out: Mapping[str, Any]) -> bool:
        """Whether a run can write into these host arrays directly."""
        ports = [port for port in self._outputs if port.name in out]
        return self.gpu == HOST and all(fits(view_of(p.name, out[p.name], 0), p) for p in ports)

    def enqueue(
        self,
        context: _native.Context,
        inputs: Mapping[str, Any],
        out: Mapping[str, Any],
        stream: Any,
    ) -> dict[str, Any]:
        if (results := self._torch_calls.try_enqueue(context, inputs, out, stream)) is not None:
            return results
        if inputs.keys() != self._input_names:
            _expect_names("input", inputs, self._inputs)
            missing = min(self._input_names - inputs.keys())
            raise InputError("it is missing", "pass every input", f"input '{missing}'")
        if out:
            _expect_names("output", out, self._outputs)
        like = next(iter((inputs or out).values()), None)
        usual = stream_of(like)
        handle = usual if stream is None else stream_handle(stream)
        if handle == usual or self.gpu == HOST or not (torch := torch_of(like)):
            return self._enqueue(context, inputs, out, handle, like)
        # PyTorch must know on which stream the tensors made here are used.
        theirs = (
            torch.cuda.ExternalStream(handle, self.gpu)
            if handle
            else torch.cuda.default_stream(self.gpu)
        )
        with torch.cuda.stream(theirs):
            return self._enqueue(context, inputs, out, handle, like)

    def _enqueue(
        self,
        context: _native.Context,
        inputs: Mapping[str, Any],
        out: Mapping[str, Any],
        stream: int,
        like: object,
    ) -> dict[str, Any]:
        views = [self._input_view(port, inputs[port.name], stream) for port in self._inputs]
        rows = [(p.name, v.address, v.shape) for p, v in zip(self._inputs, views, strict=True)]
        shapes = self._output_shapes(tuple(view.shape for view in views))
        results = {}
        for port, known in zip(self._outputs, shapes, strict=True):
            room = tuple(most if n < 0 else n for n, most in zip(known, port.max, strict=True))
            if port.name in out:
                results[port.name] = out[port.name]
                address = self._output_view(port, out[port.name], room, -1 in known, stream).address
            else:
                results[port.name], address = self._allocate(port, room, like, stream)
            rows.append((port.name, address, ()))
        context.enqueue(rows, stream)
        for port, known in zip(self._outputs, shapes, strict=True):
            if -1 in known:
                actual = tuple(context.output_shape(port.name))
                results[port.name] = self._start_of(port, results[port.name], actual, stream)
        return results

    def _view(self, kind: str, port: TensorInfo, value: Any, stream: int) -> View:
        gpu = gpu_of(value)
        if gpu == self.gpu or (gpu is None and self.gpu != HOST):
            return view_of(port.name, value, stream)
        place = "the host" if gpu == HOST else "a GPU" if gpu is None else f"GPU {gpu}"
        raise InputError(
            f"it lies on {place}, but the engine is on {self._engine.device()}",
            "put all tensors of a run on the engine's device, or pass only host arrays to `run`",
            f"{kind} '{port.name}'",
        )

    def _input_view(self, port: TensorInfo, value: Any, stream: int) -> View:
        view = self._view("input", port, value, stream)
        if fits(view, port):
            return view
        narrows = port.dtype == "float16" and "float" in view.dtype
        if (view.dtype == port.dtype or narrows) and len(view.shape) != len(port.shape):
            return view  # for the engine to refuse
        if (view.dtype == port.dtype or narrows) and (
            torch_of(value) or isinstance(value, np.ndarray)
        ):
            copy, _ = self._allocate(port, view.shape, value, stream)
            copy[...] = value.detach() if torch_of(value) else value
            return view_of(port.name, copy, stream)
        raise _misfit("input", view, port)

    def _output_view(
        self, port: TensorInfo, value: Any, room: Shape, is_open: bool, stream: int
    ) -> View:
        view = self._view("output", port, value, stream)
        if math.prod(view.shape) < math.prod(room) if is_open else view.shape != room:
            verb = "may be as large as" if is_open else "is"
            raise ShapeError(
                f"it is {list(view.shape)}, but the result {verb} {list(room)}",
                "pass a tensor of that shape",
                f"output '{port.name}'",
            )
        if not fits(view, port):
            raise _misfit("output", view, port)
        if isinstance(value, np.ndarray) and not value.flags.writeable:
            raise InputError("it is read-only", "pass a writable array", f"output '{port.name}'")
        return view

    def _allocate(self, port: TensorInfo, shape: Shape, like: Any, stream: int) -> tuple[Any, int]:
        """A tensor of the same library as `like`, where that is possible, and its address."""
        if torch := torch_of(like):
            layout = torch.channels_last if port.channels_last else torch.contiguous_format
            tensor = torch.empty(
                shape, dtype=getattr(torch, port.dtype), device=like.device, memory_format=layout
            )
            return tensor, tensor.data_ptr()
        strides = dense_strides(shape, port.channels_last)
        if self.gpu == HOST:
            flat = np.empty(math.prod(shape), port.dtype)
            steps = [step * flat.itemsize for step in strides]
            return np.lib.stride_tricks.as_strided(flat, shape, steps), flat.ctypes.data
        address, owner = self._engine.allocate(math.prod(shape) * item_size(port.dtype))
        view = View(address, shape, strides, port.dtype, owner)
        return DeviceArray(view, self.gpu, stream, self._engine), address

    def _start_of(self, port: TensorInfo, room: Any, shape: Shape, stream: int) -> Any:
        strides = dense_strides(shape, port.channels_last)
        if torch_of(room):
            return room.as_strided(shape, strides)
        if isinstance(room, np.ndarray):
            return np.lib.stride_tricks.as_strided(
                room, shape, [n * room.itemsize for n in strides]
            )
        view = view_of(port.name, room, stream)._replace(shape=shape, strides=strides)
        return DeviceArray(view, self.gpu, stream, self._engine)
