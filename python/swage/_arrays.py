"""Prepares the caller's arrays for the native module."""

import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swage._device_arrays import torch_of
from swage._errors import InputError


def _to_numpy(value: Any) -> NDArray[Any]:
    if torch := torch_of(value):
        if value.dtype == torch.bfloat16:
            bfloat16: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
            return np.asarray(value.detach().view(torch.int16)).view(bfloat16)
        return np.asarray(value.detach())
    is_only_dlpack = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
    return np.from_dlpack(value) if is_only_dlpack else np.asarray(value)


def dense_array(where: str, value: ArrayLike) -> tuple[NDArray[Any], bool]:
    """Gives the array, and whether it holds the bits of bfloat16.

    Copies only what is not yet row-major, aligned and in the machine's byte order.
    """
    cure = "pass a NumPy array of booleans, integers or floats"
    try:
        array = _to_numpy(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"it is not an array: {error}", cure, where) from error
    is_bf16 = array.dtype.name == "bfloat16"
    if is_bf16:
        array = array.view(np.uint16)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8 or array.dtype.isbuiltin == 2:
        raise InputError(f"its type is {array.dtype}", cure, where)
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A"]), is_bf16


def expect_mapping(tensors: Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(tensors, (dict, Mapping)):
        return tensors
    raise InputError(
        f"the tensors are of type {type(tensors).__name__}, not a mapping",
        "pass a dict from names to arrays",
    )


def dense_arrays(inputs: Mapping[str, ArrayLike]) -> dict[str, tuple[NDArray[Any], bool]]:
    return {
        str(name): dense_array(f"input '{name}'", x) for name, x in expect_mapping(inputs).items()
    }
