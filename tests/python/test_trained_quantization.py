"""Q/DQ as training frameworks export it: on each product's operands, before the batch norm."""

import numpy as np
import pytest
from model_writer import ModelWriter
from onnx_models import run_onnxruntime


def residual(dtype):
    m = ModelWriter(opset=21)

    def weights(*shape, **options):
        return m.normal(*shape, **options).astype(dtype)

    def rounded(x, scale):
        scale = np.asarray(scale, dtype)
        zero = np.zeros(scale.shape, np.int8)
        steps = m.op("QuantizeLinear", x, scale, zero, axis=0)
        return m.op("DequantizeLinear", steps, scale, zero, axis=0)

    def filters(*shape):
        w = weights(*shape, scale=np.prod(shape[1:]) ** -0.5)
        return rounded(w, np.abs(w).reshape(len(w), -1).max(1) / 127)

    def conv(x, step, maps, channels, size=3, stride=1):
        window = {"pads": [size // 2] * 4, "strides": [stride] * 2}
        y = m.op("Conv", rounded(x, step), filters(maps, channels, size, size), **window)
        gain, variance = (weights(maps, mean=1, scale=0.1) for _ in range(2))
        return m.op(
            "BatchNormalization",
            y,
            gain,
            weights(maps, scale=0.1),
            weights(maps, scale=0.1),
            variance,
        )

    def relu(x):
        return m.op("Relu", x)

    x = relu(
        conv(
            m.input(
                "x",
                weights(4, 3, 24, 24),
                ["batch", 3, 24, 24],
                [(n, 3, 24, 24) for n in (1, 4, 8)],
            ),
            0.031,
            32,
            3,
            7,
            2,
        )
    )
    x = m.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = relu(m.op("Add", conv(relu(conv(x, 0.033, 32, 32)), 0.037, 32, 32), rounded(x, 0.033)))
    main = conv(relu(conv(x, 0.053, 64, 32, 3, 2)), 0.047, 64, 64)
    x = relu(m.op("Add", main, rounded(conv(x, 0.053, 64, 32, 1, 2), 0.059)))
    x = m.op("Flatten", m.op("GlobalAveragePool", rounded(x, 0.071)))
    m.output(m.op("Gemm", rounded(x, 0.043), filters(16, 64), weights(16), transB=1, out="y"))
    return m


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_no_layer_only_converts(monkeypatch, dtype):
    monkeypatch.setenv("SWAGE_NO_JOINTS", "1")
    m = residual(dtype)
    first, *rest = m.build(target="sm_90", precision="fp16").layers
    assert first.tactic.startswith("pointwise")
    anchors = [n for n in m.nodes if n.op_type in ("Conv", "Gemm") or "Pool" in n.op_type]
    assert [layer.precision for layer in rest] == ["int8"] * len(anchors)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_it_agrees_with_onnx_runtime(device, dtype, precision):
    m = residual(dtype)
    expected = np.float32(run_onnxruntime(m.model(), m.feeds)["y"])
    actual = m.build(device=device, precision=precision).run(m.feeds)["y"]
    # If every input of the last layer were a step off, at random, an output would be one step off.
    assert np.sqrt(np.mean(np.square(actual - expected))) < 0.043
