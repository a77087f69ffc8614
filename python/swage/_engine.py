"""Engines and contexts."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike, NDArray

from swage import _native
from swage._arrays import dense_arrays
from swage._errors import InputError

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class TensorInfo:
    """An input or output. `shape` has -1 where it varies, from `min` to `max`.

    `dims` has a name or formula for each axis that varies. An input whose values decide sizes has
    the range of each element in `min_values`, `opt_values` and `max_values`.
    """

    name: str
    dtype: str
    shape: tuple[int, ...]
    min: tuple[int, ...]
    opt: tuple[int, ...]
    max: tuple[int, ...]
    channels_last: bool
    dims: tuple[str, ...]
    min_values: tuple[int, ...] = ()
    opt_values: tuple[int, ...] = ()
    max_values: tuple[int, ...] = ()


@dataclass(frozen=True)
class ProfileInfo:
    """The ranges of the tensors in one profile."""

    inputs: list[TensorInfo]
    outputs: list[TensorInfo]


@dataclass(frozen=True)
class LayerInfo:
    """One launch. `sources` are the model's nodes that it computes."""

    name: str
    sources: tuple[str, ...]
    tactic: str
    precision: str


class Context:
    """The memory for one run at a time, from `Engine.context`. Use one for each thread."""

    def __init__(self, native: _native.Context) -> None:
        self._native = native
        self._lock = threading.Lock()

    def run(self, inputs: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """Runs once, without the GIL. Returns new arrays by name, in the model's order."""
        arrays = dense_arrays(inputs)
        with self._lock:
            return self._native.run(arrays)


class Engine:
    """A compiled network, from `build` or `load`. It never changes, and threads may share it."""

    def __init__(self, native: _native.Engine) -> None:
        self._native = native
        self._idle_contexts: list[Context] = []

    @property
    def device(self) -> str:
        """Where it runs: "cpu", or such as "cuda:0 (NVIDIA H100 80GB HBM3)"."""
        return self._native.device()

    @property
    def target(self) -> str:
        """What it was compiled for: "cpu", or an architecture such as "sm_90"."""
        return self._native.target()

    @property
    def inputs(self) -> list[TensorInfo]:
        """The inputs, in the model's order."""
        return [TensorInfo(*row) for row in self._native.inputs()]

    @property
    def outputs(self) -> list[TensorInfo]:
        """The outputs, in the model's order."""
        return [TensorInfo(*row) for row in self._native.outputs()]

    @property
    def profiles(self) -> list[ProfileInfo]:
        """The tensors in each profile. The ranges of `inputs` and `outputs` span them all."""
        return [
            ProfileInfo([TensorInfo(*row) for row in inputs], [TensorInfo(*row) for row in outputs])
            for inputs, outputs in self._native.profiles()
        ]

    @property
    def waits(self) -> bool:
        """Whether sizes or control flow depend on data, so that the host waits within a run."""
        return self._native.waits()

    @property
    def layers(self) -> list[LayerInfo]:
        """The launches of one run, in order."""
        return [LayerInfo(*row) for row in self._native.layers()]

    @property
    def arena_bytes(self) -> int:
        """The memory that each context takes for activations."""
        return self._native.arena_bytes()

    def context(self, *, threads: int = 0, graphs: bool = True) -> Context:
        """A new context with `threads` CPU threads (0 takes all) that may replay CUDA `graphs`."""
        if threads < 0:
            raise InputError(f"threads is {threads}", "pass a count, or 0 for all cores")
        return Context(self._native.context(threads, graphs))

    def run(self, inputs: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """As `Context.run`. Calls from several threads run at once, each in its own context."""
        try:
            context = self._idle_contexts.pop()
        except IndexError:
            context = self.context()
        try:
            return context.run(inputs)
        finally:
            self._idle_contexts.append(context)

    def save(self, path: StrPath) -> None:
        """Writes the plan in one step, so a failure leaves an existing file as it was."""
        self._native.save(path)

    def __repr__(self) -> str:
        inputs = [tensor.name for tensor in self.inputs]
        outputs = [tensor.name for tensor in self.outputs]
        return f"<swage.Engine on {self.device}: {inputs} -> {outputs}>"


def load(path: StrPath, device: str = "auto") -> Engine:
    """Loads a plan. A plan contains code: load only those that you trust."""
    return Engine(_native.load(path, device))


def has_gpu() -> bool:
    """Whether there is a GPU that Swage can use."""
    return _native.has_gpu()
