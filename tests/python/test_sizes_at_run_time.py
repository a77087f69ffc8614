"""What only a run can tell: which axes broadcast, and sizes that data decides."""

import pytest
from model_writer import ModelWriter, f32, i64
from onnx_models import assert_same, normal, run_onnxruntime

import swage

MEETINGS = {
    "add": lambda m: m.op("Add", "a", "b"),
    "skip": lambda m: m.op("Mul", m.op("Sub", "a", "b"), "a"),
    "where": lambda m: m.op("Where", m.op("Less", "a", f32(0)), "b", "a"),
    "matmul": lambda m: m.op("MatMul", "a", "b"),
    "expand": lambda m: m.op("Expand", "a", m.op("Shape", "b")),
}


def check(m, engine, **inputs):
    assert_same(engine.run(inputs), run_onnxruntime(m.model(), inputs))


@pytest.mark.parametrize("name", MEETINGS)
def test_a_dimension_of_one_broadcasts(name, device):
    m = ModelWriter()
    m.input("a", normal(2, 3, 3), ["n", 3, 3])
    m.input("b", normal(2, 3, 3), ["m", 3, 3])
    m.output(MEETINGS[name](m))
    engine = m.build(device=device, dims={"n": (1, 2, 5), "m": (1, 2, 5)})
    for a, b in [(1, 1), (1, 5), (4, 1), (3, 3)]:
        check(m, engine, a=normal(a, 3, 3), b=normal(b, 3, 3, seed=1))
    with pytest.raises(swage.ShapeError, match="m=3, n=2"):
        engine.run({"a": normal(2, 3, 3), "b": normal(3, 3, 3)})


def test_a_small_operand_broadcasts_and_leaves_the_shape_alone(device):
    m = ModelWriter()
    m.input("x", normal(2, 8, 3), ["n", 8, 3])
    m.input("mask", normal(2, 1, 3), ["m", 1, 3])
    m.output(m.op("Add", m.op("Add", "mask", "x"), m.normal(1, 8, 3)))
    engine = m.build(device=device, dims={"n": (1, 2, 5), "m": (1, 2, 5)})
    assert engine.outputs[0].dims[0] == "n"
    for rows in [1, 4]:
        check(m, engine, x=normal(4, 8, 3), mask=normal(rows, 1, 3))


def test_one_range_of_values_serves_an_input_whose_shape_varies(device):
    m = ModelWriter()
    m.input("lengths", i64([2, 3]), ["n"])
    steps = m.op("Range", i64(0), m.op("ReduceMax", "lengths", keepdims=0), i64(1))
    m.output(m.op("Less", steps, m.op("Unsqueeze", "lengths", i64([1]))))
    engine = m.build(device=device, dims={"n": (1, 2, 90)}, values={"lengths": ([0], [5], [9])})
    for lengths in [[4], [0, 9, 2], [1, 3] * 45]:
        check(m, engine, lengths=i64(lengths))
    with pytest.raises(swage.ShapeError, match="element 2 decides a size and is 10"):
        engine.run({"lengths": i64([1, 1, 10])})


def test_top_k_takes_its_count_from_data(device):
    m = ModelWriter()
    m.input("x", normal(2, 6))
    m.input("k", i64([1]))
    m.output(m.op("TopK", "x", "k"))
    m.nodes[-1].output.append("indices")
    engine = m.build(device=device)
    for k in [1, 4, 6]:
        check(m, engine, x=normal(2, 6), k=i64([k]))
    for k in [-3, 50]:
        with pytest.raises(swage.ShapeError, match="TopK"):
            engine.run({"x": normal(2, 6), "k": i64([k])})


def test_a_count_is_squeezed_unless_that_would_change_the_rank(device):
    m = ModelWriter()
    m.input("x", f32([0, 0, 0, 0]))
    m.output(m.op("Squeeze", m.op("NonZero", "x")))
    engine = m.build(device=device)
    check(m, engine, x=f32([1, 0, 2, 3]))
    with pytest.raises(swage.ShapeError, match="change the rank"):
        engine.run({"x": f32([0, 0, 2, 0])})


def test_a_region_may_overhang_its_feature_map(device):
    m = ModelWriter()
    m.input("x", normal(1, 2, 60, 60))
    boxes = m.input("boxes", f32([[-9, -12, 70, 75]]))
    m.output(m.op("RoiAlign", "x", boxes, i64([0]), output_height=3, output_width=3))
    check(m, m.build(device=device), **m.feeds)
