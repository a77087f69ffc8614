"""Small files that stand for too much are refused at once, and names stay out of code."""

import struct
import subprocess
import sys
import zipfile
from itertools import pairwise

import numpy as np
import pytest
from onnx import ModelProto, helper, numpy_helper
from onnx_models import build, ints, make_model, node, normal, subgraph

X = {"x": np.ones(1, np.float32)}

# A child's peak memory starts at its parent's, so a small process stands between them.
MEASURE = """if True:
    import resource, subprocess, sys
    status = subprocess.call(sys.argv[1:])
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)
"""


def run_cheaply(cli, *arguments, status):
    """Asserts under a second of CPU time and under 200 MB, and returns the messages."""
    command = [sys.executable, "-S", "-c", MEASURE, cli.program, *arguments, "--device", "cpu"]
    result = subprocess.run(command, cwd=cli.folder, capture_output=True, text=True, check=True)
    ended, seconds, megabytes = map(float, result.stdout.split()[-3:])
    print(f"{seconds:.2f} s, {megabytes:.0f} MB")
    assert ended == status, result.stderr
    if not cli.is_sanitized:  # AddressSanitizer multiplies both
        assert seconds < 1
        assert megabytes < 200
    return result.stderr


def field(number, content):
    """A length-delimited field of protobuf."""
    encoded = b""
    for value in (number << 3 | 2, len(content)):
        while value > 127:
            encoded += bytes([value & 127 | 128])
            value >>= 7
        encoded += bytes([value])
    return encoded + content


def with_graph(content):
    return ModelProto(opset_import=[helper.make_opsetid("", 18)]).SerializeToString() + field(
        7, content
    )


def nested_graphs(depth):
    graph = b""
    for _ in range(depth):
        graph = field(1, field(5, field(6, graph)))
    return with_graph(graph)


def calls(depth, width):
    """Each function calls the next one `width` times."""
    model = make_model([node("f0", ["x"], ["y"], domain="own")], X)
    for level in range(depth):
        inner = (f"f{level + 1}", "own") if level + 1 < depth else ("Neg", "")
        body = [node(inner[0], [f"t{i}"], [f"t{i + 1}"], domain=inner[1]) for i in range(width)]
        model.functions.append(
            helper.make_function(
                "own", f"f{level}", ["t0"], [f"t{width}"], body, model.opset_import
            )
        )
    return model


def expanded(*shape):
    return make_model([node("Expand", ["x", "shape"], ["y"])], X, {"shape": ints(shape)})


def declared(*shape):
    return make_model([node("Neg", ["x"], ["y"])], X, shapes={"x": shape})


def sparse(*shape):
    model = make_model([node("Add", ["x", "w"], ["y"])], X)
    parts = numpy_helper.from_array(np.float32([7]), "w"), numpy_helper.from_array(ints([0]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, shape))
    return model


def doubled(times):
    nodes = [node("Concat", [f"c{i}"] * 2, [f"c{i + 1}"], axis=i % 2) for i in range(times)]
    nodes.append(node("Add", ["x", f"c{times}"], ["y"]))
    return make_model(nodes, X, {"c0": np.ones((1, 1), np.float32)})


def nested_loops(depth, length):
    """Unrolling all of its levels would multiply `length` by 16 for each."""
    value = helper.make_tensor_value_info
    names = [f"in{depth}", *(f"t{i}" for i in range(1, length)), f"out{depth}"]
    nodes = [node("Sin", [a], [b]) for a, b in pairwise(names)]
    for level in range(depth, 0, -1):
        condition, state = value(f"go{level}", 9, []), value(f"in{level}", 1, [1])
        inputs = [value(f"trip{level}", 7, []), condition, state]
        body = helper.make_graph(nodes, "body", inputs, [condition, value(f"out{level}", 1, [1])])
        source, result = (f"in{level - 1}", f"out{level - 1}") if level > 1 else "xy"
        nodes = [node("Loop", ["trips", "", source], [result], body=body)]
    return make_model(nodes, X, {"trips": np.array(16)})


def of_constants(operator, *constants, **attributes):
    weights = {f"w{i}": np.ones(shape, np.float32) for i, shape in enumerate(constants)}
    nodes = [node(operator, list(weights), ["t"], **attributes), node("Add", ["x", "t"], ["y"])]
    return make_model(nodes, X, weights)


REFUSED = {
    "nodes": (lambda: with_graph(field(1, b"") * 1_000_001), "more than 1000000 nodes"),
    "attributes": (lambda: with_graph(field(1, field(5, b"") * 10_000_001)), "other fields"),
    "nested graphs": (lambda: nested_graphs(2000), "nest more than 64 deep"),
    "nested calls": (lambda: calls(200, 1), "more than 128 calls"),
    "inlined nodes": (lambda: calls(40, 2), "expand to over 1000000 nodes"),
    "declared rank": (lambda: declared(*[1] * 100_000), "more than 12 axes"),
    "computed rank": (lambda: expanded(*[1] * 13), "13 axes, and the limit is 12"),
    "declared size": (lambda: declared(2**19, 2**19), "2^37"),
    "computed size": (lambda: expanded(2**19, 2**19), "2^37"),
    "size that wraps to 0": (lambda: expanded(2**30, 2**30, 2**30), "2^37"),
    "doubled constant": (lambda: doubled(45), "2^37"),
    "sparse weight": (lambda: sparse(2**15, 2**15), "2^28"),
}

LEFT_TO_THE_DEVICE = {
    "doubling": lambda: doubled(30),
    "nested loops": lambda: nested_loops(5, 300),
    "matmul": lambda: of_constants("MatMul", (1024, 1024), (1024, 1024)),
    "conv": lambda: of_constants("Conv", (1, 1, 512, 512), (1, 1, 256, 256)),
    "pool": lambda: of_constants(
        "MaxPool", (1, 1, 8, 8), kernel_shape=[30_001] * 2, pads=[15_000] * 4
    ),
}


def write(folder, model):
    content = model if isinstance(model, bytes) else model.SerializeToString()
    (folder / "model.onnx").write_bytes(content)


@pytest.mark.parametrize("case", REFUSED)
def test_a_model_beyond_a_limit(cli, tmp_path, case):
    make, fragment = REFUSED[case]
    write(tmp_path, make())
    message = run_cheaply(cli, "build", "model.onnx", "-o", "plan", status=2)
    assert fragment in message
    assert "cure:" in message


@pytest.mark.parametrize("case", LEFT_TO_THE_DEVICE)
def test_folding_stops_at_its_limit(cli, tmp_path, case):
    write(tmp_path, LEFT_TO_THE_DEVICE[case]())
    run_cheaply(cli, "build", "model.onnx", "-o", "plan", status=0)
    assert (tmp_path / "plan").stat().st_size < 50e6


def test_what_is_not_folded_is_still_right(device):
    result = build(of_constants("MatMul", (300, 300), (300, 300)), device).run(X)["y"]
    np.testing.assert_array_equal(result, np.full((300, 300), 301, np.float32))


def test_models_at_the_limits_run():
    assert build(expanded(*[1] * 12)).run(X)["y"].ndim == 12
    assert build(calls(127, 1)).run(X)["y"] == -1


def test_an_image_beyond_the_limit(cli, tmp_path):
    write(tmp_path, declared(1, 3, 8, 8))
    (tmp_path / "huge.ppm").write_bytes(b"P6 20000 20000 255\n")
    options = ["--precision", "int8", "--calibrate", "huge.ppm"]
    message = run_cheaply(cli, "build", "model.onnx", "-o", "plan", *options, status=2)
    assert "20000 x 20000 pixels" in message


def test_an_array_with_an_endless_header(cli, tmp_path):
    write(tmp_path, declared(1))
    with zipfile.ZipFile(tmp_path / "in.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", b"\x93NUMPY\2\0" + struct.pack("<I", 1 << 20) + b" " * (1 << 20))
    assert "header claims" in run_cheaply(cli, "run", "model.onnx", "-i", "in.npz", status=2)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_names_never_reach_generated_source(tmp_path, precision):
    def name(what):
        return f'MARK{what} */ "; \\\n#error é'

    x, i, w, y = map(name, "xiwy")
    branch = subgraph([node("Neg", [name("g")], [name("n")], name("inner"))], [], [name("n")])
    nodes = [
        node("MatMul", [x, w], [name("p")], name("product")),
        node("Softmax", [name("p")], [name("s")], name("softmax")),
        node("Gather", [name("s"), i], [name("g")], name("gather")),
        node("If", [name("c")], [name("b")], name("if"), then_branch=branch, else_branch=branch),
        node("NonZero", [name("b")], [y], name("nonzero")),
    ]
    inputs = {x: normal(4, 16), i: ints([0, 1]), name("c"): np.array(True)}
    shapes = {x: [name("rows"), 16], i: [""]}
    model = make_model(nodes, inputs, {w: normal(16, 16)}, shapes=shapes, outputs=[y])
    ranges = {x: ((1, 16), (4, 16), (9, 16)), i: ((1,), (2,), (3,))}
    build(model, "auto", target="sm_90", precision=precision, shapes=ranges, dump=tmp_path)
    sources = [path.read_text() for path in tmp_path.glob("*.cu")]
    assert len(sources) >= 4
    assert not any("MARK" in source for source in sources)
