"""The layers that speed depends on get their kernels, however a model spells them."""

from itertools import pairwise

import numpy as np
import pytest
from onnx_models import make_model, node, normal

import swage

HEADS = {"q": normal(2, 4, 24, 32), "k": normal(2, 4, 40, 32), "v": normal(2, 4, 40, 32, seed=1)}
SHARED_HEADS = HEADS | {"k": normal(2, 2, 40, 32), "v": normal(2, 2, 40, 32, seed=1)}
MASK = {"mask": (normal(2, 1, 24, 40) > -1) & (normal(2, 1, 24, 1) > -1)}
IMAGE = {"x": normal(2, 32, 9, 11)}


def attention(inputs, **attributes):
    return make_model([node("Attention", list(inputs), ["y"], **attributes)], inputs, opset=23)


def spelled_out_attention():
    nodes = [
        node("Transpose", ["k"], ["keys"], perm=[0, 1, 3, 2]),
        node("MatMul", ["q", "keys"], ["products"]),
        node("Div", ["products", "root"], ["scores"]),
        node("Where", ["mask", "scores", "lowest"], ["masked"]),
        node("Softmax", ["masked"], ["weights"]),
        node("MatMul", ["weights", "v"], ["y"]),
    ]
    weights = {"root": np.float32(32**0.5), "lowest": np.finfo(np.float32).min}
    return make_model(nodes, HEADS | MASK, {k: np.asarray(v) for k, v in weights.items()})


def convolution(operator, *filter_shape, **attributes):
    weights = {"w": normal(*filter_shape) / 16}
    return make_model([node(operator, ["x", "w"], ["y"], **attributes)], IMAGE, weights)


# The model, its inputs, and the kernel of its only product.
CASES = {
    "attention": (attention(HEADS), HEADS, "attention"),
    "causal attention": (attention(HEADS, is_causal=1), HEADS, "attention"),
    "masked attention": (attention(HEADS | MASK), HEADS | MASK, "attention"),
    "shared heads": (attention(SHARED_HEADS | MASK), SHARED_HEADS | MASK, "attention"),
    "spelled-out attention": (spelled_out_attention(), HEADS | MASK, "attention"),
    "depthwise": (convolution("Conv", 32, 1, 3, 3, group=32), IMAGE, "depthwise"),
    "narrow groups": (convolution("Conv", 32, 4, 3, 3, group=8), IMAGE, "wgmma"),
    "doubling": (convolution("ConvTranspose", 32, 16, 2, 2, strides=[2, 2]), IMAGE, "wgmma"),
    "overlapping": (
        convolution("ConvTranspose", 32, 16, 4, 4, strides=[2, 2], pads=[1] * 4),
        IMAGE,
        "wgmma",
    ),
}


def build(model, **options):
    return swage.build(model.SerializeToString(), precision="fp16", fast_io=True, **options)


@pytest.mark.parametrize("name", CASES)
def test_the_product_gets_its_kernel(name):
    model, _, wanted = CASES[name]
    families = [layer.tactic.split()[0] for layer in build(model, target="sm_90").layers]
    products = [family for family in families if family not in ("pointwise", "reduce")]
    assert [family.split("-")[0] for family in products] == [wanted]


@pytest.mark.parametrize("name", CASES)
def test_the_result_is_right(name, device):
    model, inputs, _ = CASES[name]
    expected = swage.run_reference(model.SerializeToString(), inputs)["y"]
    actual = build(model, device=device).run(inputs)["y"]
    np.testing.assert_allclose(actual, expected, rtol=4e-3, atol=4e-3)


def test_layers_that_differ_only_in_their_scales_share_their_code(monkeypatch, tmp_path):
    monkeypatch.setenv("SWAGE_NO_JOINTS", "1")
    nodes, weights = [], {}
    for i, (source, result) in enumerate(pairwise(["x", "a", "b", "c", "y"])):
        weights |= {f"d{i}": normal(32, 1, 1, 9, seed=i), f"p{i}": normal(32, 32, 1, 1, seed=i)}
        nodes += [
            node("Conv", [source, f"d{i}"], [f"u{i}"], group=32, pads=[0, 4, 0, 4]),
            node("Conv", [f"u{i}", f"p{i}"], [result]),
        ]
    model = make_model(nodes, IMAGE, weights).SerializeToString()
    swage.build(model, target="sm_90", precision="int8", calibrate=[IMAGE], dump=tmp_path)
    sources = [path.read_text() for path in tmp_path.glob("*.cu")]
    quantizing = [text for text in sources if "swage_depthwise" in text and "store_levels" in text]
    assert len(quantizing) == 4
    assert len(set(quantizing)) == 1


@pytest.mark.gpu
def test_every_contender_survives_a_layer_that_does_little_but_store(monkeypatch, tmp_path):
    """Blocks of a cluster then end while their signals to each other are still queued."""
    monkeypatch.setenv("SWAGE_CONTENDERS", "40")
    inputs = {"x": normal(32, 64, 56, 56)}
    filters = normal(256, 64, 1, 1) / 8
    model = make_model([node("Conv", ["x", "w"], ["y"])], inputs, {"w": filters})
    engine = build(model, device="cuda", tactics=["own"], cache=tmp_path)
    expected = np.einsum("mc,nchw->nmhw", filters[:, :, 0, 0], inputs["x"], optimize=True)
    np.testing.assert_allclose(engine.run(inputs)["y"], expected, rtol=4e-3, atol=4e-3)
