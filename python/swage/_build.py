"""Compiles ONNX models."""

import os
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from swage import _native
from swage._engine import Engine, StrPath
from swage._errors import InputError

Shape = Sequence[int]


def _shape_range(name: str, given: Shape | Sequence[Shape]) -> tuple[tuple[int, ...], ...]:
    error = InputError(
        f"{given!r} is neither a shape nor three shapes of one rank",
        "pass one shape such as (1, 3, 224, 224), or three: the least, the usual and the most",
        f"shapes[{name!r}]",
    )
    try:
        sizes = np.array(given)
    except ValueError:
        raise error from None
    if sizes.ndim == 1:
        sizes = np.stack([sizes] * 3)
    if sizes.ndim != 2 or len(sizes) != 3 or (sizes.size and sizes.dtype.kind != "i"):
        raise error
    return tuple(tuple(shape) for shape in sizes.tolist())


def _read(model: StrPath | bytes) -> _native.Network:
    if isinstance(model, bytes | bytearray | memoryview):
        return _native.parse_onnx(bytes(model))
    if isinstance(model, str | os.PathLike):
        return _native.read_onnx(model)
    raise InputError(
        f"the model is of type {type(model).__name__}",
        "pass the path of an ONNX file, or its bytes, such as model.SerializeToString()",
    )


def build(
    model: StrPath | bytes,
    *,
    precision: str = "fp32",
    device: str = "auto",
    target: str | None = None,
    shapes: Mapping[str, Shape | Sequence[Shape]] | None = None,
    fast_io: bool = False,
    tactics: Sequence[str] = (),
    cache: StrPath | None = None,
    dump: StrPath | None = None,
    progress: Callable[[str, int, int], object] | None = None,
) -> Engine:
    """Compiles a model, without the GIL. Ctrl-C cancels it.

    Args:
        model: The path of an ONNX file, or its bytes.
        precision: "fp32" or "fp16".
        device: "cpu", "cuda", "cuda:N", or "auto": $SWAGE_DEVICE, else a GPU if there is one.
        target: An architecture such as "sm_90", to build a plan for it with no GPU at hand.
        shapes: For each input whose shape varies, one shape or (least, usual, most).
        fast_io: Keep float inputs and outputs in FP16 and channels-last. `run` converts.
        tactics: Which kernels may compete, of "own", "cublas" and "cudnn". By default all.
        cache: The folder of the timing and kernel caches. By default $XDG_CACHE_HOME/swage.
        dump: A folder for the graph after each pass and the generated sources.
        progress: Called with (stage, done, total). An exception from it cancels the build.
    """
    native = _native.build(
        _read(model),
        precision=precision,
        device=device,
        target=target or "",
        shapes={name: _shape_range(name, given) for name, given in (shapes or {}).items()},
        fast_io=fast_io,
        tactics=tactics.split(",") if isinstance(tactics, str) else list(tactics),
        cache=os.fspath(cache or ""),
        dump=os.fspath(dump or ""),
        progress=progress,
    )
    return Engine(native)
