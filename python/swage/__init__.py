"""Swage compiles neural networks into engines for NVIDIA GPUs and CPUs.

engine = swage.build("model.onnx", precision="fp16")
outputs = engine.run({"input": x})
"""

from swage import _native
from swage._build import build, run_reference
from swage._engine import Context, Engine, LayerInfo, ProfileInfo, TensorInfo, has_gpu, load
from swage._errors import (
    DeviceError,
    Error,
    InputError,
    InternalError,
    ShapeError,
    UnsupportedError,
)
from swage._paths import get_include, get_lib

__version__ = _native.version

__all__ = [
    "Context",
    "DeviceError",
    "Engine",
    "Error",
    "InputError",
    "InternalError",
    "LayerInfo",
    "ProfileInfo",
    "ShapeError",
    "TensorInfo",
    "UnsupportedError",
    "build",
    "get_include",
    "get_lib",
    "has_gpu",
    "load",
    "run_reference",
]
