"""Models that ONNX Runtime's quantizer has written load, and agree with ONNX Runtime."""

import numpy as np
import onnx
import pytest
from model_writer import ModelWriter, f32, i64
from onnx_models import build, declare, normal, run_onnxruntime
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic, quantize_static

import swage

SCHEMES = {
    "int8 symmetric": (QuantType.QInt8, QuantType.QInt8, True),
    "int8": (QuantType.QInt8, QuantType.QInt8, False),
    "uint8 by int8": (QuantType.QUInt8, QuantType.QInt8, False),
    "uint8": (QuantType.QUInt8, QuantType.QUInt8, False),
}


def convolutional(m):
    """Its slope and windows give no exact ties, which FP32's last bit would decide."""

    def conv(x, filters, channels, size=3, **attributes):
        weights = m.normal(filters, channels, size, size, scale=(channels * size**2) ** -0.5)
        pads = [size // 2] * 4
        return m.op("Conv", x, weights, m.normal(filters, scale=0.2), pads=pads, **attributes)

    x = m.op("Relu", conv(m.input("x", m.normal(4, 3, 16, 16)), 32, 3))
    x = m.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = m.op("Relu", m.op("Add", x, conv(m.op("LeakyRelu", conv(x, 32, 32), alpha=0.1234), 32, 32)))
    depthwise = m.op("Clip", conv(x, 32, 1, group=32), f32(0), f32(6))
    gated = m.op("Mul", x, m.op("Sigmoid", conv(x, 32, 32, 1)))
    x = m.op("Concat", depthwise, gated, axis=1)
    x = m.op("AveragePool", x, kernel_shape=[3, 3], strides=[2, 2])
    x = m.op("Flatten", m.op("GlobalAveragePool", conv(x, 48, 64, 1)))
    m.op("Gemm", x, m.normal(16, 48, scale=0.2), m.normal(16), transB=1)


def residual(m):
    def conv(x, filters, channels, size=3, stride=1):
        weights = m.normal(filters, channels, size, size, scale=(channels * size**2) ** -0.5)
        window = {"pads": [size // 2] * 4, "strides": [stride] * 2}
        return m.op("Conv", x, weights, m.normal(filters, scale=0.2), **window)

    def relu(x):
        return m.op("Relu", x)

    x = relu(conv(m.input("x", m.normal(4, 3, 24, 24)), 32, 3, 7, 2))
    x = m.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = relu(m.op("Add", conv(relu(conv(x, 32, 32)), 32, 32), x))
    x = relu(m.op("Add", conv(relu(conv(x, 64, 32, 3, 2)), 64, 64), conv(x, 64, 32, 1, 2)))
    # The mean of an even number of levels is often an exact tie.
    pooled = m.op("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1)
    x = m.op("Concat", relu(conv(x, 32, 64)), relu(conv(pooled, 32, 64, 1)), x, axis=1)
    x = m.op("Flatten", m.op("GlobalAveragePool", relu(conv(x, 64, 128, 1))))
    m.op("Gemm", x, m.normal(16, 64, scale=0.2), m.normal(16), transB=1)


def attending(m):
    def linear(x):
        return m.op("Add", m.op("MatMul", x, m.normal(32, 32, scale=0.18)), m.normal(32, scale=0.1))

    def heads(x, perm):
        return m.op("Transpose", m.op("Reshape", linear(x), i64([4, 16, 2, 16])), perm=perm)

    x = m.input("x", m.normal(4, 16, 32))
    scores = m.op("MatMul", heads(x, [0, 2, 1, 3]), heads(x, [0, 2, 3, 1]))
    shares = m.op("Softmax", m.op("Mul", scores, f32(0.25)), axis=-1)
    mixed = m.op("Transpose", m.op("MatMul", shares, heads(x, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
    x = m.op("Add", x, linear(m.op("Reshape", mixed, i64([4, 16, 32]))))
    linear(m.op("LayerNormalization", x, m.normal(32, mean=1, scale=0.1), m.normal(32)))


class Batches:
    def __init__(self, shape):
        self.left = ({"x": normal(*shape, seed=seed)} for seed in range(4))

    def get_next(self):
        return next(self.left, None)


def write(define, folder):
    m = ModelWriter()
    define(m)
    m.nodes[-1].output[0] = "y"
    m.output("y")
    onnx.save(onnx.shape_inference.infer_shapes(m.model()), folder / "float.onnx")
    return m


@pytest.fixture(params=[convolutional, residual, attending])
def writer(request, tmp_path):
    return write(request.param, tmp_path)


def assert_agrees(writer, path, device, equal_share, **options):
    """A value on the edge of a step may fall either way, and later layers spread that over its
    sample. A fault would touch every sample, so `equal_share` of them must agree in every level."""
    engine = swage.build(path, device=device, **options)
    batches = [{"x": normal(*writer.feeds["x"].shape, seed=seed)} for seed in range(4, 12)]
    actual = np.concatenate([engine.run(batch)["y"] for batch in batches])
    expected, exact = (
        np.concatenate([run_onnxruntime(model, batch)["y"] for batch in batches])
        for model in (onnx.load(path), writer.model())
    )
    cost = np.linalg.norm(expected - exact)
    assert 0 < cost < 0.1 * np.linalg.norm(expected)
    is_equal = np.isclose(actual, expected, atol=1e-5).reshape(len(actual), -1).all(axis=1)
    assert is_equal.mean() >= equal_share
    assert np.linalg.norm(actual - expected) < 0.5 * cost
    return engine


def assert_each_layer_agrees(writer, path, device):
    """Nothing spreads if each layer is given ONNX Runtime's operands."""
    model = onnx.load(path)
    cuts = [node.output[0] for node in model.graph.node if node.op_type.startswith("Q")]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, cuts))
    expected = run_onnxruntime(model, writer.feeds)
    given = {f"given {name}": expected[name] for name in cuts}
    model.graph.input.extend(declare(*entry) for entry in given.items())
    for node in model.graph.node:
        node.input[:] = [f"given {name}" if name in cuts else name for name in node.input]
    actual = build(model, device).run(writer.feeds | given)
    for name in cuts:
        gaps = np.abs(actual[name].astype(int) - expected[name])
        assert gaps.max() <= 1, name
        assert gaps.mean() < 0.05, name


def quantize(writer, folder, form, scheme, per_channel):
    activations, weights, is_symmetric = SCHEMES[scheme]
    quantize_static(
        folder / "float.onnx",
        folder / "steps.onnx",
        Batches(writer.feeds["x"].shape),
        form,
        per_channel=per_channel,
        # Without VNNI, ONNX Runtime's own sums of uint8 by int8 saturate on full-range weights.
        reduce_range=weights == QuantType.QInt8,
        activation_type=activations,
        weight_type=weights,
        extra_options={"ActivationSymmetric": is_symmetric},
    )
    return folder / "steps.onnx"


@pytest.mark.parametrize("per_channel", [False, True], ids=["per tensor", "per channel"])
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator], ids=str)
def test_static_quantization(writer, tmp_path, device, form, scheme, per_channel):
    path = quantize(writer, tmp_path, form, scheme, per_channel)
    assert_each_layer_agrees(writer, path, device)
    assert_agrees(writer, path, device, equal_share=0.5)


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator], ids=str)
@pytest.mark.parametrize("scheme", ["int8 symmetric", "uint8 by int8"])
def test_products_run_in_8_bits_beside_fp16(writer, tmp_path, device, form, scheme):
    path = quantize(writer, tmp_path, form, scheme, per_channel=True)
    # Attention's operands are rounded to FP16, which moves some level of nearly every sample.
    attends = any(node.op_type == "Softmax" for node in writer.nodes)
    engine = assert_agrees(writer, path, device, 0 if attends else 0.5, precision="fp16")
    fused = {name for layer in engine.layers if layer.precision == "int8" for name in layer.sources}
    weights = {tensor.name for tensor in writer.constants}
    for node in writer.nodes:
        if node.op_type in ("Conv", "Gemm", "MatMul") and node.input[1] in weights:
            assert {node.name, node.name + "_quant"} & fused, node.name


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator], ids=str)
@pytest.mark.parametrize("scheme", ["int8", "int8 symmetric"])
def test_no_layer_only_converts(tmp_path, monkeypatch, form, scheme):
    monkeypatch.setenv("SWAGE_NO_JOINTS", "1")
    m = write(residual, tmp_path)
    path = quantize(m, tmp_path, form, scheme, per_channel=True)
    first, *rest = swage.build(path, target="sm_90", precision="fp16").layers
    assert first.tactic.startswith("pointwise")
    anchors = [n for n in m.nodes if n.op_type in ("Conv", "Gemm") or "Pool" in n.op_type]
    assert [layer.precision for layer in rest] == ["int8"] * len(anchors)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("per_channel", [False, True], ids=["per tensor", "per channel"])
@pytest.mark.parametrize("weights", [QuantType.QInt8, QuantType.QUInt8], ids=str)
def test_dynamic_quantization(writer, tmp_path, device, weights, per_channel, precision):
    path = tmp_path / "steps.onnx"
    options = {"per_channel": per_channel, "reduce_range": True, "weight_type": weights}
    quantize_dynamic(tmp_path / "float.onnx", path, **options)
    assert "DynamicQuantizeLinear" in {node.op_type for node in onnx.load(path).graph.node}
    assert_agrees(writer, path, device, 0.25 if precision == "fp32" else 0, precision=precision)
