"""The benchmark models, from both of PyTorch's exporters, against PyTorch."""

import numpy as np
import pytest
import zoo
from accuracy import LIMITS, assert_close

import swage


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
@pytest.mark.parametrize("name", zoo.MODELS)
def test_matches_pytorch(name, exporter, device, exported):
    stem = f"{name}-b1"
    folder = exported(exporter, stem, lambda to: zoo.export(name, 1, to, exporter == "dynamo"))
    inputs = dict(np.load(folder / f"{stem}.inputs.npz"))
    expected = dict(np.load(folder / f"{stem}.expected.npz"))
    for precision in LIMITS:
        engine = swage.build(folder / f"{stem}.onnx", device=device, precision=precision)
        assert_close(engine.run(inputs), expected, precision)
