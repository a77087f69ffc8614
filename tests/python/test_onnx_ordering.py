"""Sorts, running totals, selections and scatters: one engine must be right at every size."""

import numpy as np
import pytest
from onnx_models import assert_same, build, ints, make_model, node, normal, run_onnxruntime

import swage

LARGEST = 2500


def tied(*shape, seed=0):
    return np.round(2 * normal(*shape, seed=seed))


def positions(extent, *shape):
    return np.random.default_rng(shape).integers(-extent, extent, shape)


def detections(n):
    return {"boxes": tied(2, n, 4) + 0.25, "scores": tied(2, 3, n)}


def case(op_type, inputs, constants=(), outputs=1, smallest=0, **attributes):
    """`inputs` makes the fed inputs for a size; the extents that follow the size are named."""
    first, second = inputs(17), inputs(19)
    shapes = {
        name: [a if a == b else "n" for a, b in zip(x.shape, second[name].shape, strict=True)]
        for name, x in first.items()
    }
    weights = {f"w{i}": array for i, array in enumerate(constants)}
    names = [f"y{i}" for i in range(outputs)]
    nodes = [node(op_type, [*first, *weights], names, name="it", **attributes)]
    model = make_model(nodes, first, weights, shapes=shapes, outputs=names)
    return pytest.param(model, inputs, smallest, id="-".join([op_type, *attributes]))


CASES = [
    case("TopK", lambda n: {"x": tied(2, n, 3)}, [ints([4])], 2, smallest=4, axis=1),
    case("TopK", lambda n: {"x": tied(n, 5).astype(np.int64)}, [ints([5])], 2, 1, largest=0),
    case("CumSum", lambda n: {"x": tied(n, 3)}, [ints(0)], exclusive=1, reverse=1),
    case("NonZero", lambda n: {"x": tied(2, n, 3)}),
    case("Compress", lambda n: {"x": normal(2, n), "keep": normal(n) > 0.5}, axis=-1),
    case("Unique", lambda n: {"x": tied(n, 2)}, outputs=4, sorted=0),
    case("Unique", lambda n: {"x": tied(3, n)}, outputs=4, smallest=1, axis=1),
    case("NonMaxSuppression", detections, [ints([20]), np.float32([0.3]), np.float32([0.5])]),
    case("NonMaxSuppression", detections, [ints([2**63 - 1])], center_point_box=0),
    case(
        "ScatterElements",
        lambda n: {"x": tied(n, 5), "at": positions(5, n, 7), "new": tied(n, 7)},
        axis=1,
        reduction="add",
    ),
    case(
        "ScatterND",
        lambda n: {"x": normal(4, 4, 3), "at": positions(4, n, 2), "new": normal(n, 3)},
        reduction="max",
    ),
]


@pytest.mark.parametrize(("model", "inputs", "smallest"), CASES)
def test_every_size(model, inputs, smallest, device):
    engine = build(model, device, dims={"n": (smallest, 100, LARGEST)})
    for size in (LARGEST, smallest, 5, 333):
        assert_same(engine.run(inputs(size)), run_onnxruntime(model, inputs(size)))


@pytest.mark.parametrize(
    ("op_type", "inputs"),
    [
        ("ScatterElements", {"x": normal(3), "at": ints([1, 3]), "new": normal(2)}),
        ("ScatterND", {"x": normal(3, 2), "at": ints([[0, 2]]), "new": normal(1)}),
        ("Compress", {"x": normal(2), "keep": np.array([True, False, True])}),
        ("TensorScatter", {"x": normal(1, 4, 2), "new": normal(1, 2, 2), "at": ints([3])}),
        ("TensorScatter", {"x": normal(1, 4, 2), "new": normal(1, 2, 2), "at": ints([-1])}),
    ],
)
def test_a_bad_index_names_the_node(op_type, inputs, device):
    model = make_model([node(op_type, list(inputs), ["y"], name="culprit")], inputs, opset=24)
    engine = build(model, device)
    with pytest.raises(swage.InputError, match="culprit"):
        engine.run(inputs)
