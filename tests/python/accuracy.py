"""Judges whole tensors by their relative L2 error."""

import numpy as np

LIMITS = {"fp32": 1e-4, "fp16": 5e-3}


def relative_error(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    wanted = expected.astype(np.float64)
    return float(np.linalg.norm(actual - wanted) / np.linalg.norm(wanted))


def assert_close(actual, expected, precision):
    """Prints each error, which `pytest -rP` shows."""
    assert list(actual) == list(expected)
    for name, wanted in expected.items():
        error = relative_error(actual[name], wanted)
        print(f"{precision} {name} {list(wanted.shape)}: {error:.1e}")
        assert error <= LIMITS[precision], f"{name} in {precision}"
