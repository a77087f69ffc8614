"""RNN, GRU and LSTM, against ONNX Runtime: unrolled for a short fixed length, and as a loop."""

import numpy as np
import pytest
from onnx_models import assert_same, build, make_model, node, normal, run_onnxruntime

import swage

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
WIDTH, HIDDEN = 5, 8
DYNAMIC = {"steps": (1, 8, 40), "batch": (1, 2, 6)}
BOTH = {"direction": "bidirectional"}


class Layer:
    """`given` names the optional inputs that the node has."""

    def __init__(self, op_type, given="b h c", outputs="y y_h y_c", **attributes):
        self.op_type, self.attributes = op_type, attributes
        self.directions = 2 if attributes.get("direction") == "bidirectional" else 1
        states = 2 if op_type == "LSTM" else 1
        optional = ["b", "lengths", "h", "c", "p"][: 1 + 2 * states]
        self.inputs = ["x", "w", "r", *(n if n in given.split() else "" for n in optional)]
        self.outputs = [
            n if n in outputs.split() else "" for n in ["y", "y_h", "y_c"][: 1 + states]
        ]

    def __str__(self):
        return "-".join([self.op_type, *filter(None, self.inputs[3:]), *self.attributes])

    def feed(self, steps, batch):
        arrays = {
            "x": normal(steps, batch, WIDTH),
            "lengths": np.resize([steps, steps // 2, 1, 0], batch).astype(np.int32),
            "h": normal(self.directions, batch, HIDDEN),
            "c": normal(self.directions, batch, HIDDEN, seed=1),
        }
        return {name: array for name, array in arrays.items() if name in self.inputs}

    def model(self, layout=0):
        rows = GATES[self.op_type] * HIDDEN
        sizes = {"w": (rows, WIDTH), "r": (rows, HIDDEN), "b": (2 * rows,), "p": (3 * HIDDEN,)}
        weights = {name: normal(self.directions, *shape) / 5 for name, shape in sizes.items()}
        state = [self.directions, "batch", HIDDEN]
        shapes = {"x": ["steps", "batch", WIDTH], "lengths": ["batch"], "h": state, "c": state}
        if layout:
            shapes = {name: shape[1::-1] + shape[2:] for name, shape in shapes.items()}
        attributes = {"hidden_size": HIDDEN, "layout": layout} | self.attributes
        nodes = [node(self.op_type, self.inputs, self.outputs, "layer", **attributes)]
        outputs = list(filter(None, self.outputs))
        return make_model(nodes, self.feed(1, 1), weights, shapes=shapes, outputs=outputs)


FULL_LSTM = Layer("LSTM", "b lengths h c p", **BOTH)
LAYERS = [
    Layer("RNN", ""),
    Layer("RNN", "b lengths h", direction="reverse", activations=["Relu"]),
    Layer("RNN", **BOTH, activations=["Softsign", "Elu"], activation_alpha=[0.7], clip=0.9),
    Layer(
        "RNN",
        **BOTH,
        activations=["Affine", "ScaledTanh"],
        activation_alpha=[0.5, 1.5],
        activation_beta=[0.1, 0.8],
    ),
    Layer("GRU", "", outputs="y_h"),
    Layer("GRU", "b lengths h", **BOTH),
    Layer("GRU", linear_before_reset=1, clip=0.6, direction="reverse"),
    Layer(
        "GRU",
        activations=["HardSigmoid", "LeakyRelu"],
        activation_alpha=[0.3, 0.2],
        activation_beta=[0.4],
    ),
    Layer("LSTM", "", outputs="y"),
    FULL_LSTM,
    Layer("LSTM", "b h c p", clip=0.5),
    Layer("LSTM", "b c", input_forget=1, direction="reverse", outputs="y_c"),
    Layer("LSTM", activations=["Sigmoid", "ThresholdedRelu", "Softplus"], activation_alpha=[0.1]),
]


@pytest.mark.parametrize("layer", LAYERS, ids=str)
def test_dynamic_batch_and_length(layer, device):
    model = layer.model()
    engine = build(model, device, dims=DYNAMIC)
    assert not engine.waits
    for size in [(7, 4), (1, 1), (40, 6), (7, 4)]:
        assert_same(engine.run(layer.feed(*size)), run_onnxruntime(model, layer.feed(*size)))


@pytest.mark.parametrize("layer", LAYERS, ids=str)
def test_unrolled(layer, device):
    model, inputs = layer.model(), layer.feed(3, 4)
    engine = build(model, device, dims={"steps": 3, "batch": 4})
    assert_same(engine.run(inputs), run_onnxruntime(model, inputs))


@pytest.mark.parametrize("steps", [0, (0, 2, 4)])
def test_empty_sequence_keeps_the_states(steps, device):
    layer = Layer("LSTM", **BOTH)
    inputs = layer.feed(0, 3)
    actual = build(layer.model(), device, dims={"steps": steps, "batch": 3}).run(inputs)
    assert_same(actual, {"y": normal(0, 2, 3, HIDDEN), "y_h": inputs["h"], "y_c": inputs["c"]})


def test_batch_first_layout(device):
    """ONNX Runtime lacks that layout, so it runs the other one."""
    inputs = FULL_LSTM.feed(7, 4)
    expected = run_onnxruntime(FULL_LSTM.model(), inputs)
    swapped = {name: x.swapaxes(0, 1).copy() if x.ndim == 3 else x for name, x in inputs.items()}
    actual = build(FULL_LSTM.model(layout=1), device, dims=DYNAMIC).run(swapped)
    assert_same(actual, {name: np.moveaxis(y, -2, 0) for name, y in expected.items()})


def test_fp16(device):
    model, inputs = FULL_LSTM.model(), FULL_LSTM.feed(40, 4)
    actual = build(model, device, dims=DYNAMIC, precision="fp16").run(inputs)
    for name, expected in run_onnxruntime(model, inputs).items():
        np.testing.assert_allclose(actual[name], expected, atol=5e-3)


@pytest.mark.parametrize("dims", [DYNAMIC, {"steps": 2, "batch": 4}], ids=["loop", "unrolled"])
def test_compiles_for_a_gpu(dims):
    model = FULL_LSTM.model().SerializeToString()
    engine = swage.build(model, target="sm_90", precision="fp16", dims=dims)
    assert engine.target == "sm_90"


@pytest.mark.parametrize("length", [-1, 8])
def test_length_outside_the_sequence(length, device):
    inputs = FULL_LSTM.feed(7, 1) | {"lengths": np.array([length], np.int32)}
    with pytest.raises(swage.InputError, match="node 'layer'"):
        build(FULL_LSTM.model(), device, dims=DYNAMIC).run(inputs)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"hidden_size": 7}, "axis 1 of R"),
        ({"direction": "sideways"}, "direction is 'sideways'"),
        ({"activations": ["Sigmoid"]}, "names 1 activations, but takes 2"),
        ({"activations": ["Sigmoid", "Gelu"]}, "activation 'Gelu'"),
    ],
)
def test_invalid_layer(attributes, message):
    with pytest.raises(swage.InputError, match=f"(?s)node 'layer'.*{message}"):
        build(Layer("GRU", **attributes).model(), dims=DYNAMIC)
