"""Prepares the caller's arrays for the native module."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swage._errors import InputError


def _dense_array(name: str, value: ArrayLike) -> tuple[NDArray[Any], bool]:
    """Copies only what is not yet row-major, aligned and in the machine's byte order."""
    where = f"input '{name}'"
    cure = "pass a NumPy array of booleans, integers or floats"
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"it is not an array: {error}", cure, where) from error
    is_bf16 = array.dtype.name == "bfloat16"
    if is_bf16:
        array = array.view(np.uint16)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8 or array.dtype.isbuiltin == 2:
        raise InputError(f"its type is {array.dtype}", cure, where)
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A"]), is_bf16


def dense_arrays(inputs: Mapping[str, ArrayLike]) -> dict[str, tuple[NDArray[Any], bool]]:
    """Gives each array with whether it holds the bits of bfloat16."""
    if not isinstance(inputs, Mapping):
        raise InputError(
            f"the inputs are of type {type(inputs).__name__}, not a mapping",
            "pass a dict from input names to arrays",
        )
    return {str(name): _dense_array(name, value) for name, value in inputs.items()}
