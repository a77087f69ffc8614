"""Shape arithmetic and windows over named dimensions: one engine must be right at every size."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from onnx_models import assert_same, build, ints, make_model, node, normal, run_onnxruntime

WEIGHTS = {
    "zero": ints(0),
    "at0": ints([0]),
    "at1": ints([1]),
    "at2": ints([2]),
    "at3": ints([3]),
    "minus1": ints([-1]),
    "minus4": ints([-4]),
    "end": ints([2**63 - 1]),
    "filters": normal(2, 4, 3, 2),
}

SHAPE = node("Shape", ["x"], ["shape"])
HEIGHT = node("Shape", ["x"], ["height"], start=2, end=3)
ROUNDED_UP = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1}

GRAPHS = {
    "flatten as exporters spell it": [
        SHAPE,
        node("Gather", ["shape", "zero"], ["batch"]),
        node("Unsqueeze", ["batch", "at0"], ["rows"]),
        node("Concat", ["rows", "minus1"], ["target"], axis=0),
        node("Reshape", ["x", "target"], ["y"]),
    ],
    "product of sizes in int32": [
        SHAPE,
        node("Cast", ["shape"], ["narrow"], to=TensorProto.INT32),
        node("Slice", ["narrow", "at1", "end"], ["tail"]),
        node("ReduceProd", ["tail"], ["count"]),
        node("Cast", ["count"], ["columns"], to=TensorProto.INT64),
        node("Concat", ["minus1", "columns"], ["target"], axis=0),
        node("Reshape", ["x", "target"], ["y"]),
    ],
    "expand as exporters spell it": [
        HEIGHT,
        node("Concat", ["height", "minus1"], ["asked"], axis=0),
        node("ConstantOfShape", ["at2"], ["ones"], value=numpy_helper.from_array(ints([1]))),
        node("Mul", ["ones", "minus1"], ["wildcards"]),
        node("Equal", ["asked", "wildcards"], ["is_kept"]),
        node("Where", ["is_kept", "ones", "asked"], ["target"]),
        node("ReduceMax", ["x", "at2"], ["row"]),
        node("Expand", ["row", "target"], ["y"]),
    ],
    "second half": [
        HEIGHT,
        node("Div", ["height", "at2"], ["half"]),
        node("Slice", ["x", "half", "end", "at2"], ["y"]),
    ],
    "start whose sign varies": [
        HEIGHT,
        node("Add", ["height", "minus4"], ["start"]),
        node("Slice", ["x", "start", "end", "at2"], ["y"]),
    ],
    "reversed": [node("Slice", ["x", "minus1", "minus4", "at2", "minus1"], ["y"])],
    "padded by its own height": [
        HEIGHT,
        node("Concat", ["height", "at1"], ["pads"], axis=0),
        node("Pad", ["x", "pads", "", "at3"], ["y"]),
    ],
    "shape as a result": [SHAPE, node("Mul", ["shape", "at2"], ["y"])],
    "same padding": [node("Conv", ["x", "filters"], ["y"], auto_pad="SAME_UPPER", strides=[2, 2])],
    "max pool": [node("MaxPool", ["x"], ["y"], **ROUNDED_UP)],
    "average pool": [node("AveragePool", ["x"], ["y"], **ROUNDED_UP)],
    "padded average": [node("AveragePool", ["x"], ["y"], count_include_pad=1, **ROUNDED_UP)],
    "global average": [node("GlobalAveragePool", ["x"], ["y"])],
}


@pytest.mark.parametrize("name", GRAPHS)
def test_one_engine_is_right_at_every_size(name, device):
    declared = {"x": ["batch", 4, "height", 5]}
    model = make_model(GRAPHS[name], {"x": np.float32()}, WEIGHTS, opset=22, shapes=declared)
    engine = build(model, device, shapes={"x": ((1, 4, 3, 5), (2, 4, 6, 5), (3, 4, 8, 5))})
    for batch, height in [(1, 3), (2, 4), (1, 7), (3, 8)]:
        inputs = {"x": normal(batch, 4, height, 5)}
        assert_same(engine.run(inputs), run_onnxruntime(model, inputs))


def test_shape_arithmetic_costs_no_launch():
    nodes = [*GRAPHS["flatten as exporters spell it"], node("Relu", ["y"], ["z"], name="relu")]
    model = make_model(nodes, {"x": normal(2, 4)}, WEIGHTS, shapes={"x": ["n", 4]}, outputs=["z"])
    engine = build(model, shapes={"x": ((1, 4), (2, 4), (8, 4))})
    assert len(engine.layers) == 1
    assert "relu" in engine.layers[0].sources


@pytest.mark.parametrize("step", [1, -2])
def test_a_slice_takes_positions_of_either_sign_from_data(step, device):
    x = normal(7, 3)
    inputs = {"x": x, "start": ints([0]), "end": ints([0])}
    nodes = [node("Slice", ["x", "start", "end", "axes", "steps"], ["y"])]
    engine = build(make_model(nodes, inputs, {"axes": ints([0]), "steps": ints([step])}), device)
    for start, end in itertools.product([-7, -3, -1, 0, 2, 9], [-9, -3, -1, 0, 2, 9]):
        y = engine.run({"x": x, "start": ints([start]), "end": ints([end])})["y"]
        np.testing.assert_array_equal(y, x[start:end:step], strict=True)
