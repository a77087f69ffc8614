"""A model's own functions."""

import numpy as np
import pytest
from onnx import AttributeProto, helper
from onnx_models import (
    assert_matches_onnxruntime,
    assert_same,
    build,
    make_model,
    node,
    normal,
    subgraph,
)

import swage

X = {"x": normal(2, 3, 4)}


def call(name, inputs, outputs, node_name="", **attributes):
    return node(name, inputs, outputs, node_name, domain="local", **attributes)


def function(name, inputs, outputs, nodes, opset=18, **options):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs, outputs, nodes, opsets, **options)


def referring(target, name, reference, kind=AttributeProto.FLOAT):
    target.attribute.append(AttributeProto(name=name, ref_attr_name=reference, type=kind))
    return target


def with_functions(nodes, functions, inputs=X, **options):
    model = make_model(nodes, inputs, **options)
    model.opset_import.append(helper.make_opsetid("local", 1))
    model.functions.extend(functions)
    return model


def test_attributes_defaults_and_nesting(device):
    leak = referring(node("LeakyRelu", ["x"], ["y"]), "alpha", "slope")
    twice = [
        referring(call("Leak", ["x"], ["t"]), "slope", "first"),
        call("Leak", ["t"], ["y"]),
    ]
    default = [helper.make_attribute("slope", 0.5)]
    functions = [
        function("Twice", ["x"], ["y"], twice, attributes=["first"]),
        function("Leak", ["x"], ["y"], [leak], attribute_protos=default),
        function("Bare", ["x"], ["y"], [leak], attributes=["slope"]),
    ]
    nodes = [
        call("Twice", ["x"], ["t"], first=3.0),
        call("Twice", ["t"], ["y"]),
        call("Bare", ["x"], ["z"]),
    ]
    engine = build(with_functions(nodes, functions, outputs=("t", "y", "z")), device)
    slopes = {"t": 1.5, "y": 1.5 / 4, "z": 0.01}
    x = X["x"]
    assert_same(engine.run(X), {name: np.where(x < 0, x * k, x) for name, k in slopes.items()})


def test_overloads_and_what_a_call_leaves_out(device):
    clip = [node("Clip", ["x", "low", "high"], ["y"]), node("Neg", ["y"], ["z"])]
    functions = [
        function("F", ["x", "low", "high"], ["y", "z"], clip, overload="clip"),
        function("F", ["x"], ["y"], [node("Exp", ["x"], ["y"])], overload="exp"),
    ]
    nodes = [
        call("F", ["x", "", "half"], ["", "t"], overload="clip"),
        call("F", ["t"], ["u"], overload="exp"),
        call("F", ["u", "one"], ["y"], overload="clip"),
    ]
    weights = {"half": np.float32(0.5), "one": np.float32(1)}
    engine = build(with_functions(nodes, functions, weights=weights), device)
    assert_same(engine.run(X), {"y": np.maximum(np.exp(-np.minimum(X["x"], 0.5)), 1)})


def test_calls_within_and_around_branches(device):
    calling = subgraph([call("Square", ["a"], ["out"])], [], ["out"])
    plain = subgraph([node("Neg", ["a"], ["out"])], [], ["out"])
    choose = [node("If", ["flag"], ["b"], then_branch=calling, else_branch=plain)]
    functions = [
        function("Choose", ["flag", "a"], ["b"], choose),
        function("Square", ["a"], ["b"], [node("Mul", ["a", "a"], ["b"])]),
    ]
    nodes = [call("Choose", ["c", "x"], ["a"]), call("Choose", ["d", "a"], ["y"])]
    inputs = X | {"c": np.array(True), "d": np.array(False)}
    assert_matches_onnxruntime(with_functions(nodes, functions, inputs), inputs, device)


def test_function_keeps_its_opset_and_may_return_its_input():
    # Before opset 13, Softmax takes all axes from 1 on together.
    old = function("Old", ["a"], ["b", "a"], [node("Softmax", ["a"], ["b"])], opset=11)
    model = with_functions([call("Old", ["x"], ["y", "z"])], [old], outputs=("y", "z"))
    powers = np.exp(X["x"])
    expected = {"y": powers / powers.sum((1, 2), keepdims=True), "z": X["x"]}
    assert_same(build(model).run(X), expected)


def relay(name, *callees):
    names = ["a", *(f"t{i}" for i in range(1, len(callees))), "b"]
    nodes = [call(callee, [names[i]], [names[i + 1]], "on") for i, callee in enumerate(callees)]
    return function(name, ["a"], ["b"], nodes)


INVALID = {
    "'culprit/on/on'.*'F0' calls itself": [relay("F0", "F1"), relay("F1", "F0")],
    "'culprit/on/.*128 calls": [relay(f"F{i}", f"F{i + 1}") for i in range(200)],
    "'culprit'.*1 inputs, but its function has 0": [function("F0", [], ["b"], [])],
    "'culprit/add'.*'x.*' is not defined": [
        function("F0", ["a"], ["b"], [node("Add", ["a", "x"], ["b"], "add")])
    ],
}


@pytest.mark.parametrize("message", INVALID)
def test_invalid_function(message):
    with pytest.raises(swage.InputError, match=f"(?s)node {message}"):
        build(with_functions([call("F0", ["x"], ["y"], "culprit")], INVALID[message]))


def test_inspect_lists_what_is_unsupported_in_graphs_and_functions(cli, tmp_path):
    def unknown(name, output):
        return node("Blur", ["x"], [output], name, domain="com.example")

    def branches(name):
        first = subgraph([unknown(name, "out")], [], ["out"])
        return {"then_branch": first, "else_branch": subgraph([], [], ["x"])}

    inner = [unknown("in function", "t"), node("If", ["x"], ["y"], **branches("in both"))]
    nodes = [
        unknown("on top", "t"),
        node("If", ["x"], ["u"], **branches("in branch")),
        call("F", ["x"], ["y"], "call"),
    ]
    model = with_functions(nodes, [function("F", ["x"], ["y"], inner)])
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    report = cli.json("inspect", "model.onnx", status=2)
    listed = [entry["name"] for entry in report["unsupported"]]
    assert listed == ["on top", "in branch", "call/in function", "call/in both"]
