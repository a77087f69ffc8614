"""Compiles models."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from swage import _native
from swage._arrays import dense_arrays
from swage._engine import Engine, StrPath
from swage._errors import InputError
from swage._network import Network
from swage._profiles import Ranges, profile_rows


def _read(model: StrPath | bytes | Network) -> _native.Network:
    if isinstance(model, Network):
        return model._native
    if isinstance(model, bytes | bytearray | memoryview):
        return _native.parse_onnx(bytes(model))
    if isinstance(model, str | os.PathLike):
        return _native.read_onnx(model)
    raise InputError(
        f"the model is of type {type(model).__name__}",
        "pass the path of an ONNX file, or its bytes, such as model.SerializeToString()",
    )


def build(
    model: StrPath | bytes | Network,
    *,
    precision: str = "fp32",
    device: str = "auto",
    target: str | None = None,
    shapes: Ranges = None,
    dims: Ranges = None,
    values: Ranges = None,
    fast_io: bool = False,
    tactics: Sequence[str] = (),
    cache: StrPath | None = None,
    dump: StrPath | None = None,
    progress: Callable[[str, int, int], object] | None = None,
) -> Engine:
    """Compiles a model, without the GIL. Ctrl-C cancels it.

    Args:
        model: The path of an ONNX file, its bytes, or a Network.
        precision: "fp32", "tf32", "fp16" or "bf16".
        device: "cpu", "cuda", "cuda:N", or "auto": $SWAGE_DEVICE, else a GPU if there is one.
        target: An architecture such as "sm_90", to build a plan for it with no GPU at hand.
        shapes: For each input whose shape varies, one shape or (least, usual, most).
        dims: For a named dimension, on every input: one size or (least, usual, most).
        values: For a small integer input that decides sizes: its elements, or three such lists.
            An input of one element also takes plain numbers. A list of dicts for `shapes`, `dims`
            or `values` makes a profile of each; a single dict holds for all profiles.
        fast_io: Keep float inputs and outputs in FP16 and channels-last. `run` converts.
        tactics: Which kernels may compete, of "own", "cublas" and "cudnn". By default all.
            Without "own", the libraries take every layer that they can run.
        cache: The folder of the timing and kernel caches. By default $XDG_CACHE_HOME/swage.
        dump: A folder for the graph after each pass and the generated sources.
        progress: Called with (stage, done, total). An exception from it cancels the build.
    """
    native = _native.build(
        _read(model),
        precision=precision,
        device=device,
        target=target or "",
        profiles=profile_rows(shapes, dims, values),
        fast_io=fast_io,
        tactics=tactics.split(",") if isinstance(tactics, str) else list(tactics),
        cache=os.fspath(cache or ""),
        dump=os.fspath(dump or ""),
        progress=progress,
    )
    return Engine(native)


def run_reference(
    model: StrPath | bytes | Network, inputs: Mapping[str, ArrayLike]
) -> dict[str, NDArray[Any]]:
    """Runs a model, unoptimised, on the slow and plain evaluator that engines are judged by."""
    return _native.run_reference(_read(model), dense_arrays(inputs))
