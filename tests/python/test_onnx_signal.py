"""Norms, resampling, windows, attention and spectra over named dimensions, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_models import build, ints, make_model, node, normal, run_onnxruntime

import swage

WEIGHTS = {
    "gain": normal(4),
    "shift": normal(4, seed=1),
    "one": np.float32([1.5]),
    "steps": np.float32([0.01, 0.02, 0.05, 0.1]),
    "zero_points": np.uint8([0, 128, 200, 255]),
    "twice": np.float32([1, 1, 2, 2]),
    "uneven": np.float32([1, 1, 0.7, 2.5]),
    "roi": np.float32([0, 0, -0.1, 0.2, 1, 1, 0.8, 1.3]),
    "size": ints([4, 7]),
    "small": ints([2, 3]),
    "filters": normal(4, 3, 3, 4),
    "bias": normal(6),
    "grid": normal(1, 3, 5, 2),
    "boxes": np.float32([[0, 0, 4, 3], [1.2, -2, 9, 6.5], [2, 2, 2, 2]]),
    "images": ints([0, 0, 0]),
    "regions": np.float32([[0, 0, 0, 4, 3], [0, 1.5, -2, 9, 6.5], [0, 20, 20, 22, 22]]),
    "block": ints([2, 2]),
    "last": ints([-1]),
    "rows": ints([0, -1, 1]),
    "hop": ints(3),
    "window": normal(8),
    "grid_tail": ints([3, 5, 2]),
    "flat": ints([0, 0, -1]),
}

SPATIAL = node("Shape", ["x"], ["spatial"], start=2)
GRID = [
    node("Shape", ["x"], ["batch"], end=1),
    node("Concat", ["batch", "grid_tail"], ["grid_shape"], axis=0),
    node("Expand", ["grid", "grid_shape"], ["grids"]),
]


def one(op_type, *inputs, **attributes):
    return [node(op_type, ["x", *inputs], ["y"], **attributes)]


def resize(sizes, transform="half_pixel", **attributes):
    attributes["coordinate_transformation_mode"] = transform
    if WEIGHTS.get(sizes, ints(0)).dtype == np.float32:
        return one("Resize", "", sizes, **attributes)
    return one("Resize", "", "", sizes, axes=[2, 3], **attributes)


GRAPHS = {
    "layer norm": one("LayerNormalization", "one", axis=2),
    "instance norm": one("InstanceNormalization", "gain", "shift"),
    "group norm": one("GroupNormalization", "gain", "shift", num_groups=2),
    "response norm": one("LRN", size=3, alpha=0.5),
    "quantized": [
        node("QuantizeLinear", ["x", "steps", "zero_points"], ["q"]),
        node("DequantizeLinear", ["q", "steps", "zero_points"], ["y"]),
    ],
    "repeated": resize("twice", "asymmetric", nearest_mode="floor"),
    "nearest": resize("size", "asymmetric", nearest_mode="floor"),
    "linear by scales": resize("uneven", "half_pixel_symmetric", mode="linear"),
    "cubic": resize("size", "pytorch_half_pixel", mode="cubic", exclude_outside=1),
    "antialiased": resize("small", mode="linear", antialias=1, exclude_outside=1),
    "aspect ratio": resize("size", mode="linear", keep_aspect_ratio_policy="not_larger"),
    "linear to varying sizes": [
        SPATIAL,
        node("Add", ["spatial", "small"], ["larger"]),
        *resize("larger", "align_corners", mode="linear"),
    ],
    "cropped": one(
        "Resize",
        "roi",
        "twice",
        mode="linear",
        coordinate_transformation_mode="tf_crop_and_resize",
        extrapolation_value=9.0,
    ),
    "transposed": one(
        "ConvTranspose",
        "filters",
        "bias",
        group=2,
        strides=[2, 3],
        dilations=[3, 1],
        pads=[5, 0, 1, 2],
        output_padding=[1, 2],
    ),
    "transposed same": one("ConvTranspose", "filters", strides=[2, 1], auto_pad="SAME_LOWER"),
    "places of maxima": [
        node("Relu", ["x"], ["ties"]),
        node(
            "MaxPool",
            ["ties"],
            ["largest", "y"],
            kernel_shape=[2, 3],
            strides=[2, 2],
            pads=[1, 1, 0, 1],
            ceil_mode=1,
            storage_order=1,
        ),
    ],
    "norms of windows": one("LpPool", kernel_shape=[2, 2], dilations=[2, 1], p=3),
    "columns to image": [
        SPATIAL,
        node("Mul", ["spatial", "block"], ["image"]),
        node("Reshape", ["x", "flat"], ["columns"]),
        node("Col2Im", ["columns", "image", "block"], ["y"], strides=[2, 2]),
    ],
    "einsum": [node("Einsum", ["x", "x", "gain"], ["y"], equation="...cij,...dkj,c->d...ik")],
    "attention": one("Attention", "x", "x", is_causal=1),
    "reflected grid": [*GRID, *one("GridSample", "grids", padding_mode="reflection")],
    "cubic grid": [*GRID, *one("GridSample", "grids", mode="cubic", align_corners=1)],
    "aligned regions": one("RoiAlign", "boxes", "images", output_height=2, output_width=3),
    "pooled regions": one("MaxRoiPool", "regions", pooled_shape=[2, 3]),
    "fourier": [node("Unsqueeze", ["x", "last"], ["real"]), node("DFT", ["real"], ["y"])],
    "short-time fourier": [
        node("Reshape", ["x", "rows"], ["signal"]),
        node("STFT", ["signal", "hop", "window"], ["y"]),
    ],
}


def model_of(nodes):
    declared = {"x": ["batch", 4, "height", "width"]}
    # ONNX Runtime has the operators on regions only up to opset 21.
    opset = 21 if "Roi" in nodes[-1].op_type else 23
    return make_model(nodes, {"x": np.float32()}, WEIGHTS, opset=opset, shapes=declared)


RANGES = {"x": ((1, 4, 3, 4), (2, 4, 6, 6), (3, 4, 10, 11))}


@pytest.mark.parametrize("name", GRAPHS)
def test_one_engine_is_right_at_every_size(name, device):
    model = model_of(GRAPHS[name])
    engine = build(model, device, shapes=RANGES)
    for batch, height, width in [(1, 3, 4), (2, 4, 7), (1, 7, 5), (3, 10, 11)]:
        inputs = {"x": normal(batch, 4, height, width)}
        expected = run_onnxruntime(model, inputs)["y"]
        np.testing.assert_allclose(
            engine.run(inputs)["y"], expected, rtol=1e-4, atol=1e-4, strict=True
        )


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ii", [(3, 3)]),
        ("iji->ji", [(3, 2, 3)]),
        ("bA,a", [(2, 3), (4,)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("ij,jk->ik", [(2, 1), (3, 4)]),
        (",i->", [(), (3,)]),
    ],
)
def test_einsum_matches_numpy(equation, shapes):
    inputs = {f"x{index}": normal(*shape) for index, shape in enumerate(shapes)}
    model = make_model([node("Einsum", list(inputs), ["y"], equation=equation)], inputs)
    expected = np.einsum(equation, *inputs.values())
    np.testing.assert_allclose(build(model).run(inputs)["y"], expected, atol=1e-5, strict=True)


def test_determinant_pivots():
    x = normal(3, 5, 5)
    x[0, 0, 0] = 0
    x[1, :, 2] = 0
    y = build(make_model(one("Det"), {"x": x})).run({"x": x})["y"]
    np.testing.assert_allclose(y, np.linalg.det(x), rtol=1e-5, strict=True)


def test_region_beyond_the_room_for_samples_fails_the_run():
    nodes = one("RoiAlign", "boxes", "images", spatial_scale=100.0, name="crop")
    with pytest.raises(swage.InputError, match="crop"):
        build(model_of(nodes), shapes=RANGES).run({"x": normal(1, 4, 3, 4)})


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        (one("Einsum", equation="ab->a"), "does not fit"),
        (one("Einsum", equation="abcd->ae"), "one of no input"),
        (resize("twice", mode="smooth"), "its mode is 'smooth'"),
        (resize("gain"), "it has the scale"),
        (one("GroupNormalization", "gain", "shift", num_groups=3), "a multiple of 3"),
        (one("ConvTranspose", "filters", group=0), "'group' is 0"),
    ],
)
def test_invalid_node_is_explained(nodes, cause):
    with pytest.raises(swage.InputError, match=cause):
        build(model_of(nodes), shapes=RANGES)
