"""Graphs that are invalid or unsupported get an error that names the node."""

import pytest
from onnx import TensorProto, helper
from onnx_models import assert_same, build, ints, make_model, node, normal

import swage

X = {"x": normal(1, 2, 4, 4)}
WEIGHTS = {"filters": normal(3, 2, 3, 3), "pair": normal(2), "seven": ints([7]), "zero": ints([0])}


def culprit(op_type, inputs, outputs=("y",), **attributes):
    return node(op_type, inputs, outputs, name="culprit", **attributes)


INVALID = {
    "cycle": [culprit("Add", ["x", "t"]), node("Relu", ["y"], ["t"], name="culprit")],
    "'ghost' is not defined": [culprit("Add", ["x", "ghost"])],
    "'y' is defined twice": [node("Relu", ["x"], ["y"]), culprit("Neg", ["x"])],
    "input 1 .* is missing": [culprit("Conv", ["x"])],
    "has no output 1": [culprit("Relu", ["x"], ["y", "extra"])],
    "'kernel_shape' is missing": [culprit("MaxPool", ["x"])],
    "'axis' is of type float": [culprit("Softmax", ["x"], axis=1.0)],
    "no axis 4": [culprit("Softmax", ["x"], axis=4)],
    "axis 1 is named twice": [culprit("Unsqueeze", ["x"], axes=[1, -5])],
    "'strides' holds 0": [culprit("Conv", ["x", "filters"], strides=[1, 0])],
    "'pads' has 2 values": [culprit("Conv", ["x", "filters"], pads=[1, 1])],
    "auto_pad is 'SAME'": [culprit("Conv", ["x", "filters"], auto_pad="SAME")],
    "channels must be equal, but are 2 and 3": [culprit("Conv", ["x", "filters", "pair"])],
    "must be a matrix": [culprit("Gemm", ["x", "x"])],
    "must be a scalar": [culprit("Clip", ["x", "pair"])],
    "32 and 7": [culprit("Reshape", ["x", "seven"])],
    "index 7 is out of range": [culprit("Gather", ["x", "seven"])],
    "step on axis 0 is 0": [culprit("Slice", ["x", "zero", "seven", "zero", "zero"])],
}


@pytest.mark.parametrize("message", INVALID)
def test_invalid_graph(message):
    with pytest.raises(swage.Error, match=f"(?s)node 'culprit'.*{message}.*cure") as caught:
        build(make_model(INVALID[message], X, WEIGHTS))
    assert not isinstance(caught.value, swage.UnsupportedError)


def test_weight_of_the_wrong_length():
    model = make_model([culprit("Conv", ["x", "filters"])], X, WEIGHTS)
    model.graph.initializer[0].dims[0] = 2**30
    with pytest.raises(swage.Error, match=r"(?s)node 'culprit'.*weight 'filters'.*it has 216"):
        build(model)


def test_unnamed_node_goes_by_its_type_and_output():
    with pytest.raises(swage.Error, match="node 'Add_y'"):
        build(make_model([node("Add", ["x", "filters"], ["y"])], X, WEIGHTS))


def test_undefined_output():
    with pytest.raises(swage.Error, match=r"(?s)output 'y'.*not defined"):
        build(make_model([node("Relu", ["x"], ["t"])], X))


def test_long_unsorted_chain_is_sorted():
    names = ["x", *(f"t{i}" for i in range(100_000)), "y"]
    nodes = [node("Identity", [names[i - 1]], [names[i]]) for i in range(len(names) - 1, 0, -1)]
    assert_same(build(make_model(nodes, X)).run(X), {"y": X["x"]})


def test_everything_unsupported_is_listed_at_once():
    nodes = [
        node("StringNormalizer", ["words"], ["lower"], name="first"),
        node("Blur", ["x"], ["blurred"], name="second", domain="com.example"),
        node("Cast", ["x"], ["y"], name="third", to=TensorProto.COMPLEX64),
    ]
    model = make_model(nodes, X)
    model.graph.input.append(helper.make_tensor_value_info("words", TensorProto.STRING, [1]))
    model.graph.input.append(helper.make_tensor_sequence_value_info("list", TensorProto.FLOAT, [1]))
    with pytest.raises(swage.UnsupportedError) as caught:
        build(model)
    for part in [
        "StringNormalizer 'first'",
        "com.example.Blur 'second'",
        "Cast 'third': tensors of type complex64",
        "input 'words': tensors of type string",
        "input 'list': sequence",
    ]:
        assert part in str(caught.value)


@pytest.mark.parametrize("opset", [6, 1000])
def test_opset_whose_meaning_is_not_known(opset):
    with pytest.raises(swage.UnsupportedError, match=f"the model has {opset}"):
        build(make_model([culprit("Add", ["x", "x"])], X, opset=opset))


def test_training_mode_is_refused():
    nodes = [culprit("BatchNormalization", ["x", *["pair"] * 4], training_mode=1)]
    with pytest.raises(swage.UnsupportedError, match="'culprit': training mode"):
        build(make_model(nodes, X, WEIGHTS))


def test_nesting_is_bounded():
    def field(number, content):
        """A length-delimited field. The protobuf package itself refuses to nest so deep."""
        length = bytes([len(content) & 127 | 128, len(content) >> 7])
        return bytes([number << 3 | 2]) + length + content

    graph = b""
    for _ in range(1000):
        graph = field(1, field(5, field(6, graph)))
    with pytest.raises(swage.Error, match="nest more than 64 deep"):
        swage.build(field(7, graph), device="cpu")
