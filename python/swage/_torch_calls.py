"""The short way for the usual call: PyTorch's tensors, which lie just as the engine wants them.

A small model runs faster than Python checks its tensors, so each layout is checked only once.
"""

import functools
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from swage import _native
from swage._device_arrays import (
    ALIGNMENT,
    HOST,
    Shape,
    View,
    dense_strides,
    fits,
    stream_handle,
    torch_stream,
    torch_type_name,
)
from swage._info import TensorInfo


class _NewTensor(NamedTuple):
    shape: Shape
    strides: Shape
    dtype: Any
    device: Any


# A tensor's name, PyTorch's type, shape, strides and GPU.
_Layout = tuple[str, Any, Shape, Shape, int]


class TorchCalls:
    def __init__(
        self, engine: _native.Engine, inputs: list[TensorInfo], outputs: list[TensorInfo], gpu: int
    ) -> None:
        self._engine = engine
        self._gpu = gpu
        self._inputs = inputs
        self._outputs = outputs
        self._results_for = functools.lru_cache(256)(self._plan_results)

    def try_enqueue(
        self,
        context: _native.Context,
        inputs: Mapping[str, Any],
        out: Mapping[str, Any],
        stream: Any,
    ) -> dict[str, Any] | None:
        """Gives None, having started nothing, if a tensor is not as the engine wants it."""
        torch = sys.modules.get("torch")
        if torch is None or not inputs:
            return None
        # Held until the run has started, as a mapping may make its tensors on access.
        inputs, out = dict(inputs), dict(out)
        layouts, rows = [], []
        for name, tensor in (*inputs.items(), *out.items()):
            if not isinstance(tensor, torch.Tensor) or (address := tensor.data_ptr()) % ALIGNMENT:
                return None
            shape = tuple(tensor.shape)
            layouts.append((name, tensor.dtype, shape, tensor.stride(), tensor.get_device()))
            rows.append((name, address, shape if name in inputs else ()))
        planned = self._results_for(tuple(layouts), len(inputs))
        if planned is None:
            return None
        handle = torch_stream(torch, self._gpu)
        if stream is not None and stream_handle(stream) != handle:
            return None
        results = {}
        for name, new in planned.items():
            if new is None:
                results[name] = out[name]
                continue
            tensor = torch.empty_strided(new.shape, new.strides, dtype=new.dtype, device=new.device)
            results[name] = tensor
            rows.append((name, tensor.data_ptr(), ()))
        context.enqueue(rows, handle)
        return results

    def _plan_results(
        self, layouts: tuple[_Layout, ...], input_count: int
    ) -> dict[str, _NewTensor | None] | None:
        """What to allocate for each output, or None for an output that the caller gives."""
        torch = sys.modules["torch"]
        views = [
            (name, View(0, shape, strides, torch_type_name(dtype), None))
            for name, dtype, shape, strides, gpu in layouts
            if gpu == self._gpu
        ]
        inputs, out = dict(views[:input_count]), dict(views[input_count:])
        if (
            len(views) != len(layouts)
            or inputs.keys() != {port.name for port in self._inputs}
            or not all(fits(inputs[port.name], port) for port in self._inputs)
        ):
            return None
        shapes = self._engine.output_shapes(tuple(inputs[port.name].shape for port in self._inputs))
        device = torch.device("cpu") if self._gpu == HOST else torch.device("cuda", self._gpu)
        results: dict[str, _NewTensor | None] = {}
        for port, shape in zip(self._outputs, map(tuple, shapes), strict=True):
            given = out.pop(port.name, None)
            if -1 in shape or (given and not (given.shape == shape and fits(given, port))):
                return None
            strides = dense_strides(shape, port.channels_last)
            new = _NewTensor(shape, strides, getattr(torch, port.dtype), device)
            results[port.name] = None if given else new
        return None if out else results
