"""Builds in which the tuner may join layers and fold norms."""

import numpy as np
import pytest
from model_writer import ModelWriter, f32, i64
from onnx_models import run_onnxruntime


def conv(m, x, channels, maps, taps=1, stride=1, groups=1):
    scale = (2 * groups / channels) ** 0.5 / taps
    weights = m.normal(maps, channels // groups, taps, taps, scale=scale)
    settings = {"pads": [taps // 2] * 4, "strides": [stride] * 2, "group": groups}
    return m.op("Conv", x, weights, m.normal(maps, scale=0.2), **settings)


def linear(m, x, width, columns):
    product = m.op("MatMul", x, m.normal(width, columns, scale=width**-0.5))
    return m.op("Add", product, m.normal(columns, scale=0.2))


def rolled(m, x, axis, start):
    tail = m.op("Slice", x, i64([start]), i64([2**31]), i64([axis]))
    return m.op("Concat", tail, m.op("Slice", x, i64([0]), i64([start]), i64([axis])), axis=axis)


def convolutions(m):
    shapes = [(1, 3, 40, 64), (2, 3, 64, 64), (4, 3, 90, 64)]
    x = m.input("x", m.normal(*shapes[1]), ["batch", 3, "height", 64], shapes)
    x = m.op("Relu", conv(m, x, 3, 32, 7, 2))
    x = m.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    wide = m.op("Relu", conv(m, m.op("Relu", conv(m, x, 32, 96)), 96, 96, 3, groups=96))
    x = m.op("Add", conv(m, wide, 96, 32), x)
    branch = conv(m, m.op("Relu", conv(m, m.op("Relu", conv(m, x, 32, 64)), 64, 64, 3, 2)), 64, 128)
    return m.op("Add", branch, conv(m, x, 32, 128, 1, 2)), shapes


def mlps(m):
    shapes = [(1, 5, 64), (2, 40, 64), (4, 77, 64)]
    x = linear(m, m.input("x", m.normal(*shapes[1]), ["batch", "length", 64], shapes), 64, 96)
    for _ in range(3):
        normed = m.op("LayerNormalization", x, m.normal(96, scale=0.2, mean=1), m.normal(96))
        x = m.op("Add", x, linear(m, m.op("Relu", linear(m, normed, 96, 384)), 384, 96))
    return x, shapes


def attention(m, longest=128, keeps_projection=False):
    shapes = [(1, 5, 512), (32, 100, 512), (33, longest, 512)]
    x = m.input("x", m.normal(*shapes[1]), ["batch", "length", 512], shapes)
    projected = linear(m, x, 512, 1536)
    if keeps_projection:
        m.output(projected)
    heads = m.op("Reshape", projected, i64([0, 0, 24, 64]))

    def third(number, order):
        part = m.op("Slice", heads, i64([8 * number]), i64([8 * number + 8]), i64([2]))
        return m.op("Transpose", part, perm=order)

    scores = m.op("Mul", m.op("MatMul", third(0, [0, 2, 1, 3]), third(1, [0, 2, 3, 1])), f32(0.125))
    return m.op("MatMul", m.op("Softmax", scores), third(2, [0, 2, 1, 3])), shapes


def written(define):
    m = ModelWriter()
    output, shapes = define(m)
    m.output(output)
    return m, shapes


@pytest.mark.parametrize("define", [convolutions, mlps, attention])
def test_joints_save_launches_and_name_every_node(define, monkeypatch):
    m, _ = written(define)
    joined = m.build(precision="fp16", target="sm_90").layers
    monkeypatch.setenv("SWAGE_NO_JOINTS", "1")
    apart = m.build(precision="fp16", target="sm_90").layers
    assert len(joined) < len(apart)
    assert {name for layer in joined for name in layer.sources} >= {
        name for layer in apart for name in layer.sources
    }


@pytest.mark.parametrize(
    ("settings", "joins"),
    [({}, True), ({"longest": 129}, False), ({"keeps_projection": True}, False)],
)
def test_only_a_short_attention_joins_a_projection_of_its_own(settings, joins):
    m, _ = written(lambda m: attention(m, **settings))
    layers = m.build(precision="fp16", target="sm_90").layers
    assert any(layer.tactic.startswith("wgmma-attend") for layer in layers) == joins


@pytest.mark.gpu
@pytest.mark.parametrize("define", [convolutions, mlps, attention])
def test_a_tuned_chain_is_right_and_is_recalled(define, tmp_path):
    m, shapes = written(define)
    engine = m.build(precision="fp16", device="cuda", cache=tmp_path)
    for shape in shapes:
        feeds = {"x": m.normal(*shape)}
        (expected,), (actual,) = (
            run_onnxruntime(m.model(), feeds).values(),
            engine.run(feeds).values(),
        )
        assert np.linalg.norm(actual - expected) < 2e-3 * np.linalg.norm(expected)

    stages = set()
    again = m.build(
        precision="fp16",
        device="cuda",
        cache=tmp_path,
        progress=lambda stage, *_: stages.add(stage),
    )
    assert "tuning" not in stages
    assert [layer.tactic for layer in again.layers] == [layer.tactic for layer in engine.layers]


@pytest.mark.parametrize("starts", [(3, 3), (-2, 1), (4, 6), (0, 7)])
def test_a_roll_is_a_view(device, starts):
    m = ModelWriter()
    x = m.input("x", m.normal(2, 5, 7, 8))
    x = rolled(m, rolled(m, m.op("Mul", x, f32(3)), 1, starts[0]), 2, starts[1])
    m.output(m.op("Relu", x))
    engine = m.build(device=device)
    (y,) = engine.run(m.feeds).values()
    shifts = [-start for start in starts]
    np.testing.assert_array_equal(y, np.roll(np.maximum(3 * m.feeds["x"], 0), shifts, (1, 2)))
    if all(starts):  # a start of 0 makes an empty slice, which is no roll
        assert len(engine.layers) == 1
