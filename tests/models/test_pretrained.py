"""Models that others made, against ONNX Runtime. One engine serves all sizes of a model."""

import onnxruntime
import pretrained
import pytest
from accuracy import LIMITS, assert_close

import swage

# Beside the usual sizes: the ends of each range, and sizes that divide by nothing.
SIZES = {
    "minilm": [
        {"batch": 1, "sequence": 1},
        {"batch": 3, "sequence": 37},
        {"batch": 1, "sequence": 512},
        {"batch": 32, "sequence": 9},
    ],
    "detr": [{"height": 64, "width": 800}, {"height": 203, "width": 131}],
    "wav2vec2": [{"samples": 400}, {"samples": 23457}],
}


def assert_matches_onnxruntime(name, folder, device, precisions):
    architecture = pretrained.ARCHITECTURES[name]
    path = folder / f"{name}.onnx"
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    samples = [architecture.sample(**sizes) for sizes in [{}, *SIZES.get(name, [])]]
    results = [session.run(architecture.outputs, inputs) for inputs in samples]
    for precision in precisions:
        engine = swage.build(path, device=device, precision=precision, shapes=architecture.shapes())
        for inputs, result in zip(samples, results, strict=True):
            expected = dict(zip(architecture.outputs, result, strict=True))
            assert_close(engine.run(inputs), expected, precision)


@pytest.mark.parametrize("name", pretrained.ARCHITECTURES)
def test_trained_weights(name, exported):
    folder = exported("trained", name, lambda to: pretrained.export(name, to, seeded=False))
    assert_matches_onnxruntime(name, folder, "cpu", ["fp32"])


@pytest.mark.parametrize("name", pretrained.ARCHITECTURES)
def test_seeded_weights(name, device, exported):
    folder = exported("seeded", name, lambda to: pretrained.export(name, to, seeded=True))
    assert_matches_onnxruntime(name, folder, device, LIMITS)
