"""Compares optimised engines with the unoptimised reference, on random graphs.

SWAGE_RANDOM_GRAPHS is the number of seeds, or a range such as 300:600. Odd seeds build in FP16.
"""

import os

import numpy as np
import pytest
from random_graphs import SAMPLES, RandomGraph

import swage

# Of an element, relative to the largest one. A wrong index gives an error near 1.
TOLERANCES = {"fp32": 1e-4, "fp16": 1e-2}


def seeds(default):
    return range(*map(int, os.environ.get("SWAGE_RANDOM_GRAPHS", str(default)).split(":")))


def check(seed, device):
    graph = RandomGraph(seed)
    precision = "fp16" if seed % 2 else "fp32"
    engine = graph.writer.build(device=device, precision=precision)
    model = graph.writer.model().SerializeToString()
    for sample in range(SAMPLES if graph.names else 1):
        inputs = graph.feeds(sample)
        actual = engine.run(inputs)
        for name, expected in swage.run_reference(model, inputs).items():
            limit = TOLERANCES[precision] * max(np.abs(expected).max(), 1)
            np.testing.assert_allclose(
                actual[name], expected, 0, limit, equal_nan=False, err_msg=name, strict=True
            )


@pytest.mark.parametrize("seed", seeds(200))
def test_on_the_cpu(seed):
    check(seed, "cpu")


@pytest.mark.gpu
@pytest.mark.parametrize("seed", seeds(300))
def test_on_the_gpu(seed):
    check(seed, "cuda")


@pytest.mark.parametrize("seed", range(1, 12, 2))
def test_kernels_compile_without_a_gpu(seed):
    assert RandomGraph(seed).writer.build(target="sm_90", precision="fp16").layers
