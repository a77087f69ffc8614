"""If, Loop and Scan, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx_models import (
    assert_matches_onnxruntime,
    assert_same,
    build,
    ints,
    make_model,
    node,
    normal,
    run_onnxruntime,
    subgraph,
)

import swage

YES, NO = np.array(True), np.array(False)
NO_LIMIT = ints(2**63 - 1)


def if_node(condition, outputs, then_branch, else_branch, name="if"):
    return node("If", [condition], outputs, name, then_branch=then_branch, else_branch=else_branch)


def loop_body(nodes, carried, outputs, prefix=""):
    """Its first inputs are `i` and `go`. The first output is the condition."""
    body = subgraph(nodes, [prefix + "i", prefix + "go", *carried], outputs)
    body.input[0].CopyFrom(helper.make_tensor_value_info(prefix + "i", TensorProto.INT64, []))
    body.input[1].CopyFrom(helper.make_tensor_value_info(prefix + "go", TensorProto.BOOL, []))
    return body


def for_body(nodes, carried, outputs, prefix=""):
    keep_going = node("Identity", [prefix + "go"], [prefix + "again"])
    return loop_body([*nodes, keep_going], carried, [prefix + "again", *outputs], prefix)


def assert_all_match(model, feeds, device, tmp_path, **options):
    """Runs a saved and loaded engine, and each feed twice, as the second run replays graphs."""
    build(model, device, **options).save(tmp_path / "plan.swage")
    engine = swage.load(tmp_path / "plan.swage")
    for inputs in feeds * 2:
        assert_same(engine.run(inputs), run_onnxruntime(model, inputs))
    return engine


def sized_branches():
    wide = subgraph([node("Concat", ["r", "x"], ["wide"], axis=1)], [], ["wide"])
    narrow = subgraph([node("MatMul", ["x", "w"], ["narrow"])], [], ["narrow"])
    # The If comes first: only what its branch reads puts it after the Relu.
    nodes = [
        if_node("c", ["t"], wide, narrow),
        node("Relu", ["x"], ["r"]),
        node("Softmax", ["t"], ["y"]),
    ]
    inputs = {"c": YES, "x": normal(2, 6)}
    return make_model(nodes, inputs, {"w": normal(6, 3)}, shapes={"x": ["n", 6]})


def test_branches_of_different_sizes(device, tmp_path):
    feeds = [{"c": c, "x": normal(n, 6)} for n in (1, 5) for c in (YES, NO)]
    assert_all_match(sized_branches(), feeds, device, tmp_path, dims={"n": (1, 2, 5)})


def squeeze_if_single(else_op):
    """As PyTorch exports `x.squeeze(0)`."""
    single = subgraph([node("Squeeze", ["x", "zero"], ["a"])], [], ["a"])
    if else_op == "Identity":
        several = subgraph([node("Identity", ["x"], ["b"])], [], ["b"])
    else:
        several = subgraph([node(else_op, ["x", "zero"], ["b"], keepdims=0)], [], ["b"])
    nodes = [
        node("Shape", ["x"], ["n"], end=1),
        node("Equal", ["n", "one"], ["c"]),
        if_node("c", ["y"], single, several),
    ]
    weights = {"zero": ints([0]), "one": ints([1])}
    return make_model(nodes, {"x": normal(2, 3)}, weights, shapes={"x": ["n", 3]})


@pytest.mark.parametrize("sizes", [(1, 1, 1), (2, 4, 8)])
def test_profile_decides_the_branch(sizes, device, tmp_path):
    feeds = [{"x": normal(n, 3)} for n in sizes]
    assert_all_match(squeeze_if_single("Identity"), feeds, device, tmp_path, dims={"n": sizes})


def test_undecided_ranks_are_refused():
    with pytest.raises(swage.UnsupportedError, match=r"(?s)node 'if'.*f32\[3\] in one branch"):
        build(squeeze_if_single("Identity"), dims={"n": (1, 4, 8)})


def test_branch_on_a_shape_does_not_wait(device, tmp_path):
    feeds = [{"x": normal(n, 3)} for n in (1, 4)]
    model = squeeze_if_single("ReduceSum")
    assert not assert_all_match(model, feeds, device, tmp_path, dims={"n": (1, 4, 8)}).waits


def scripted_loop():
    """As TorchScript exports `for i in range(x.size(0)): h = tanh(x[i] + h @ w)`."""
    step = [
        node("Gather", ["x", "i"], ["row"]),
        node("MatMul", ["h", "w"], ["mixed"]),
        node("Add", ["row", "mixed"], ["sum"]),
        node("Tanh", ["sum"], ["next"]),
        node("Identity", ["next"], ["seen"]),
    ]
    body = for_body(step, ["h"], ["next", "seen"])
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("Gather", ["shape", "zero"], ["steps"]),
        node("Loop", ["steps", "yes", "h0"], ["y", "all"], body=body),
    ]
    inputs = {"x": normal(3, 2, 8), "h0": normal(2, 8)}
    weights = {"w": normal(8, 8) / 4, "zero": ints(0), "yes": YES}
    shapes = {"x": ["t", "b", 8], "h0": ["b", 8]}
    return make_model(nodes, inputs, weights, shapes=shapes, outputs=("y", "all"))


SCRIPTED_DIMS = {"t": (1, 8, 40), "b": (1, 2, 5)}


@pytest.mark.parametrize("steps", [(1, 8, 40), (3, 3, 3), (40, 40, 40)])
def test_scripted_loop(steps, device, tmp_path):
    sizes = zip(steps, (5, 1, 2), strict=True)
    feeds = [{"x": normal(t, b, 8), "h0": normal(b, 8)} for t, b in sizes]
    dims = SCRIPTED_DIMS | {"t": steps}
    assert not assert_all_match(scripted_loop(), feeds, device, tmp_path, dims=dims).waits


def test_loop_in_fp16(device):
    inputs = {"x": normal(20, 3, 8), "h0": normal(3, 8)}
    expected = run_onnxruntime(scripted_loop(), inputs)["all"]
    actual = build(scripted_loop(), device, dims=SCRIPTED_DIMS, precision="fp16").run(inputs)["all"]
    assert 1e-5 < np.abs(actual - expected).max() < 5e-3


def counting_loop(limit="limit", start="start", stacks=True):
    """Adds 1 to `x` while its sum is below 100."""
    step = [
        node("Add", ["v", "one"], ["next"]),
        node("ReduceSum", ["next"], ["total"], keepdims=0),
        node("Less", ["total", "hundred"], ["again"]),
    ]
    outputs = ["y", "totals"][: 1 + stacks]
    body = loop_body(step, ["v"], ["again", "next", "total"][: 2 + stacks])
    nodes = [node("Loop", [limit, start, "x"], outputs, "loop", body=body)]
    weights = {"one": np.float32(1), "hundred": np.float32(100), "no_limit": NO_LIMIT}
    inputs = {"limit": ints(1), "start": YES, "x": normal(4)}
    return make_model(nodes, inputs, weights, outputs=outputs)


@pytest.mark.parametrize("start", ["start", ""])
@pytest.mark.parametrize("limit", ["limit", "no_limit", ""])
def test_loop_with_a_condition(limit, start, device, tmp_path):
    cases = [(ints(3), YES), (ints(99), YES), (NO_LIMIT, YES), (ints(0), YES), (ints(5), NO)]
    feeds = [{"limit": m, "start": c, "x": normal(4)} for m, c in [*cases, (ints(-2), YES)]]
    model = counting_loop(limit, start)
    for info in (model.graph.output[1], model.graph.node[0].attribute[0].g.output[2]):
        info.type.tensor_type.elem_type = TensorProto.FLOAT
    model.graph.node[0].attribute[0].g.output[2].type.tensor_type.shape.SetInParent()
    assert_all_match(model, feeds, device, tmp_path)


def test_only_what_is_stacked_bounds_the_trips(device):
    inputs = {"limit": NO_LIMIT, "start": YES, "x": np.full(4, -1100, np.float32)}
    assert_matches_onnxruntime(counting_loop(stacks=False), inputs, device)
    engine = build(counting_loop(), device)
    with pytest.raises(swage.ShapeError, match=r"(?s)node 'loop'.*1025.*0 to 1024"):
        engine.run(inputs)
    assert len(engine.run(inputs | {"x": np.zeros(4, np.float32)})["totals"]) == 25


def test_limit_from_data_has_room_up_to_its_bound(device):
    model = counting_loop("bounded")
    model.graph.node.insert(0, node("Constant", [], ["most"], value_int=2000))
    model.graph.node.insert(1, node("Min", ["limit", "most"], ["bounded"]))
    inputs = {"limit": NO_LIMIT, "start": YES, "x": np.full(4, -1100, np.float32)}
    assert_matches_onnxruntime(model, inputs, device)


def test_limit_from_an_input_has_room_for_its_range_of_values(device, tmp_path):
    feeds = [
        {"limit": ints(trips), "start": YES, "x": np.full(4, -3000, np.float32)}
        for trips in (3, 2000)
    ]
    values = {"limit": (0, 10, 2000)}
    engine = assert_all_match(counting_loop(), feeds, device, tmp_path, values=values)
    with pytest.raises(swage.ShapeError, match=r"(?s)'limit'.*2001"):
        engine.run(feeds[0] | {"limit": ints(2001)})


def test_value_carried_past_a_later_reader(device, tmp_path):
    """The next `a` is ready before the last matmul reads the present one."""
    step = [
        node("MatMul", ["b", "w"], ["next_a"]),
        node("MatMul", ["a", "w"], ["next_b"]),
    ]
    body = for_body(step, ["a", "b"], ["next_a", "next_b"])
    nodes = [node("Loop", ["limit", "", "x", "w"], ["y", "z"], body=body)]
    feeds = [{"limit": ints(trips), "x": normal(4, 4, seed=1)} for trips in (1, 4)]
    model = make_model(nodes, feeds[0], {"w": normal(4, 4) / 2}, outputs=("y", "z"))
    assert_all_match(model, feeds, device, tmp_path)


def growing_loop():
    """A cache that starts empty and grows by a row on each trip. Only its sums leave the loop."""
    step = [
        node("MatMul", ["h", "w"], ["mixed"]),
        node("Softmax", ["mixed"], ["weighted"]),
        node("MatMul", ["weighted", "w"], ["row"]),
        node("Concat", ["cache", "row"], ["longer"], axis=0),
        node("ReduceMean", ["longer", "zero"], ["next"]),
    ]
    body = for_body(step, ["cache", "h"], ["longer", "next"])
    nodes = [node("Loop", ["limit", "", "empty", "x"], ["unused", "y"], body=body)]
    weights = {"w": normal(8, 8), "empty": normal(0, 8), "zero": ints([0])}
    return make_model(nodes, {"limit": ints(1), "x": normal(1, 8)}, weights)


def test_carried_value_that_grows(device, tmp_path):
    feeds = [{"limit": ints(trips), "x": normal(1, 8)} for trips in (0, 1, 2, 50)]
    assert_all_match(growing_loop(), feeds, device, tmp_path)


def test_carried_values_that_double_shrink_and_swap(device, tmp_path):
    step = [
        node("Concat", ["big", "big"], ["bigger"], axis=0),
        node("Slice", ["small", "one", "end"], ["smaller"]),
        node("Identity", ["a"], ["next_b"]),
        node("Identity", ["b"], ["next_a"]),
    ]
    body = for_body(step, ["big", "small", "a", "b"], ["bigger", "smaller", "next_a", "next_b"])
    outputs = ["y0", "y1", "y2", "y3"]
    nodes = [
        node("Size", ["x"], ["n"]),
        node("Neg", ["x"], ["minus"]),
        node("Loop", ["n", "", "x", "x", "x", "minus"], outputs, body=body),
    ]
    weights = {"one": ints([1]), "end": ints([99])}
    model = make_model(nodes, {"x": normal(2)}, weights, shapes={"x": ["n"]}, outputs=outputs)
    feeds = [{"x": normal(n)} for n in (1, 2, 7)]
    assert_all_match(model, feeds, device, tmp_path, dims={"n": (1, 2, 7)})


def nested_loops():
    """The inner loop makes `i` trips, and its branch reads from all scopes around it."""
    up = subgraph([node("Add", ["u", "scaled"], ["raised"])], [], ["raised"])
    down = subgraph([node("Sub", ["u", "x2"], ["lowered"])], [], ["lowered"])
    inner = [
        node("ReduceSum", ["u"], ["total"], keepdims=0),
        node("Less", ["total", "zero"], ["low"]),
        if_node("low", ["moved"], up, down),
    ]
    outer = [
        node("Abs", ["v"], ["scaled"]),
        node("Loop", ["i", "", "v"], ["after"], body=for_body(inner, ["u"], ["moved"], "inner_")),
        node("Sin", ["after"], ["next"]),
    ]
    nodes = [
        node("Mul", ["x", "x"], ["x2"]),
        node("Loop", ["limit", "", "x"], ["y"], body=for_body(outer, ["v"], ["next"])),
    ]
    inputs = {"limit": ints(1), "x": normal(3)}
    return make_model(nodes, inputs, {"zero": np.float32(0)}, shapes={"x": ["n"]})


def test_nesting(device, tmp_path):
    feeds = [{"limit": ints(trips), "x": normal(n)} for trips, n in [(5, 3), (1, 1), (4, 6)]]
    assert_all_match(nested_loops(), feeds, device, tmp_path, dims={"n": (1, 3, 6)})


def scan_body():
    nodes = [
        node("Mul", ["a", "b"], ["product"]),
        node("Add", ["state", "product"], ["next"]),
        node("Neg", ["next"], ["first"]),
        node("Sub", ["a", "next"], ["second"]),
    ]
    return subgraph(nodes, ["state", "a", "b"], ["next", "first", "second"])


@pytest.mark.parametrize("steps", [(4, 4, 4), (1, 4, 30)])
def test_scan_with_directions_and_axes(steps, device, tmp_path):
    outputs = ["y", "firsts", "seconds"]
    scan = node(
        "Scan",
        ["s", "p", "q"],
        outputs,
        body=scan_body(),
        num_scan_inputs=2,
        scan_input_axes=[1, -1],
        scan_input_directions=[0, 1],
        scan_output_axes=[-1, 1],
        scan_output_directions=[1, 0],
    )
    feeds = [{"s": normal(2, 3), "p": normal(2, t, 3), "q": normal(2, 3, t)} for t in steps]
    shapes = {"p": [2, "t", 3], "q": [2, 3, "t"]}
    model = make_model([scan], feeds[0], shapes=shapes, outputs=outputs)
    assert_all_match(model, feeds, device, tmp_path, dims={"t": steps})


@pytest.mark.parametrize("lengths", ["lengths", ""])
@pytest.mark.parametrize("steps", [4, 20])
def test_scan_of_opset_8(lengths, steps, device):
    outputs = ["y", "firsts", "seconds"]
    attributes = {"body": scan_body(), "num_scan_inputs": 2, "directions": [0, 1]}
    nodes = [node("Scan", [lengths, "s", "p", "q"], outputs, **attributes)]
    inputs = {"s": normal(3, 2), "p": normal(3, steps, 2), "q": normal(3, steps, 2, seed=1)}
    inputs["lengths"] = ints([2, steps, 1])
    assert_matches_onnxruntime(make_model(nodes, inputs, opset=8, outputs=outputs), inputs, device)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize(
    ("model", "dims"),
    [
        (sized_branches, {"n": (1, 2, 5)}),
        (scripted_loop, SCRIPTED_DIMS),
        (counting_loop, {}),
        (growing_loop, {}),
        (nested_loops, {"n": (1, 3, 6)}),
    ],
)
def test_compiles_for_a_gpu(model, dims, precision):
    options = {"target": "sm_90", "precision": precision, "dims": dims}
    assert swage.build(model().SerializeToString(), **options).target == "sm_90"


def culprit(op_type, inputs, outputs=("y",), **attributes):
    return node(op_type, inputs, outputs, name="culprit", **attributes)


def giving(op_type, *inputs, name="inner", **attributes):
    return subgraph([node(op_type, inputs, ["out"], name, **attributes)], [], ["out"])


def culprit_if(then_branch, condition="c"):
    return if_node(condition, ["y"], then_branch, giving("Neg", "x"), "culprit")


KEEP = [node("Neg", ["v"], ["next"])]
TO_INTEGER = [node("Cast", ["v"], ["next"], to=TensorProto.INT32)]
INVALID = {
    "'ghost' is not defined": culprit_if(giving("Neg", "ghost", name="culprit")),
    "output 'ghost' of its graph is not defined": culprit_if(subgraph([], [], ["ghost"])),
    "cycle": culprit_if(giving("Neg", "y")),
    "must be equal, but are": if_node("c", ["y"], *[giving("Add", "x", "w", name="culprit")] * 2),
    "then_branch has 2 outputs, but must have 1": culprit_if(subgraph([], [], ["x", "x"])),
    "then_branch has 1 inputs, but must have 0": culprit_if(subgraph([], ["v"], ["v"])),
    "in one branch": culprit_if(giving("Cast", "x", to=TensorProto.INT32)),
    "condition is f32": culprit_if(giving("Neg", "x"), "x"),
    "'else_branch' is missing": culprit("If", ["c"], then_branch=giving("Neg", "x")),
    "body has 2 inputs, but must have 3": culprit(
        "Loop", ["n", "", "x"], body=for_body([], [], [])
    ),
    "body has 1 outputs, but must have 2": culprit(
        "Loop", ["n", "", "x"], body=for_body([], ["v"], [])
    ),
    "never ends": culprit("Loop", ["", "", "x"], body=for_body(KEEP, ["v"], ["next"])),
    "trip count is f32": culprit("Loop", ["x", "", "x"], body=for_body(KEEP, ["v"], ["next"])),
    "i32.* after a trip": culprit(
        "Loop", ["n", "", "x"], body=for_body(TO_INTEGER, ["v"], ["next"])
    ),
    "body has 3 inputs, but must have 2": culprit(
        "Scan", ["x", "x"], body=scan_body(), num_scan_inputs=1
    ),
    "num_scan_inputs is 2": culprit("Scan", ["x"], body=scan_body(), num_scan_inputs=2),
    "lengths of two scanned inputs": culprit(
        "Scan", ["x", "x", "w"], ["y", "a", "b"], body=scan_body(), num_scan_inputs=2
    ),
}


@pytest.mark.parametrize("message", INVALID)
def test_invalid_control_flow(message):
    inputs = {"c": YES, "n": ints(2), "x": normal(3)}
    with pytest.raises(swage.InputError, match=f"(?s)node 'culprit'.*{message}.*cure"):
        build(make_model([INVALID[message]], inputs, {"w": normal(4)}))


def test_stacked_output_must_keep_its_shape(device):
    step = [node("Concat", ["v", "x"], ["next"], axis=0), node("Neg", ["v"], ["seen"])]
    body = for_body(step, ["v"], ["next", "seen"])
    inputs = {"n": ints(1), "x": normal(3)}
    model = make_model([culprit("Loop", ["n", "", "x"], ["last", "y"], body=body)], inputs)
    engine = build(model, device)
    assert_same(engine.run(inputs), {"y": -inputs["x"][None]})
    with pytest.raises(swage.ShapeError, match="node 'culprit'"):
        engine.run(inputs | {"n": ints(2)})
