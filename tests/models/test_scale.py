"""The time and the memory of a build grow in proportion to the model. `-rP` shows the figures."""

import multiprocessing
import os
import subprocess
import sys
import time

import numpy as np
import onnx
import pytest
import small_models
from model_writer import ModelWriter, f32, i64

import swage


def transformer_block(m, x):
    centered = m.op("Sub", x, m.op("ReduceMean", x, axes=[-1]))
    variance = m.op("ReduceMean", m.op("Pow", centered, f32(2)), axes=[-1])
    y = m.op("Div", centered, m.op("Sqrt", m.op("Add", variance, f32(1e-5))))
    y = m.op("Add", m.op("MatMul", y, m.normal(16, 16)), m.normal(16))
    heads = m.op("Concat", m.op("Shape", y, end=1), i64([2, 8]), axis=0)
    y = m.op("Transpose", m.op("Reshape", y, heads), perm=[1, 0, 2])
    weights = m.op("Softmax", m.op("MatMul", y, m.op("Transpose", y, perm=[0, 2, 1])))
    y = m.op("Transpose", m.op("MatMul", weights, y), perm=[1, 0, 2])
    return m.op("Add", x, m.op("Reshape", y, m.op("Shape", x)))


def deep(m, nodes):
    x = "x"
    while len(m.nodes) < nodes:
        x = transformer_block(m, x)
    return x


def chain(m, nodes):
    x = "x"
    while len(m.nodes) < nodes:
        x = m.op("Tanh", m.op("Add", x, m.normal(16)))
    return x


def wide(m, nodes):
    """All branches read one value, and all their results are alive at once."""
    branches = [m.op("MatMul", "x", m.normal(16, 16)) for _ in range(nodes // 2)]
    total = branches.pop()
    while branches:
        total = m.op("Add", total, branches.pop())
    return total


def timed_build(model, shapes):
    swage.build(small_models.dense(), device="cpu", dims={"batch": 1})  # loads the back end
    start = time.process_time()
    swage.build(model, device="cpu", precision="fp16", shapes=shapes)
    return time.process_time() - start


def build_seconds(shape, nodes):
    """Each build has a new process, as in `swage build`: a used heap would decide the time."""
    m = ModelWriter()
    m.input("x", m.normal(4, 16), ["n", 16], [[1, 16], [4, 16], [8, 16]])
    m.output(shape(m, nodes))
    model = m.model().SerializeToString()
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        return min(pool.apply(timed_build, (model, m.shapes)) for _ in range(5))


@pytest.mark.parametrize("shape", [deep, chain, wide])
def test_ten_times_the_nodes_take_about_ten_times_as_long(shape):
    small, large = build_seconds(shape, 5_000), build_seconds(shape, 50_000)
    print(f"{small:.2f} s and {large:.2f} s of CPU time: {large / small:.1f} times")
    assert large / small < 15


@pytest.fixture(scope="module")
def large_model(tmp_path_factory):
    """Dense layers in each form that exporters write, with 2.2 GB of weights in one file."""
    folder = tmp_path_factory.mktemp("large")
    width, layers = 4096, 33
    m = ModelWriter()
    x = m.input("x", m.normal(1, width))
    weights = m.normal(width, width, scale=width**-0.5)
    with (folder / "weights").open("wb") as file:
        for layer in range(layers):
            tensor = onnx.TensorProto(name=f"w{layer}", dims=weights.shape)
            tensor.data_type, tensor.data_location = tensor.FLOAT, tensor.EXTERNAL
            place = {"location": "weights", "offset": file.tell(), "length": weights.nbytes}
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            m.constants.append(tensor)
            np.roll(weights, layer, axis=0).tofile(file)
            if layer % 3 == 0:
                x = m.op("MatMul", x, tensor.name)
            elif layer % 3 == 1:
                x = m.op("Gemm", x, tensor.name, m.normal(width), transB=1)
            else:
                x = m.op("MatMul", x, m.op("Transpose", tensor.name))
            x = m.op("Tanh", x)
    m.output(x)
    (folder / "model.onnx").write_bytes(m.model().SerializeToString())
    yield folder
    (folder / "weights").unlink()


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("place", ["--device=cpu", "--target=sm_90"])
def test_a_large_model_builds_in_little_more_than_its_size(large_model, place, precision):
    plan = large_model / "model.swage"
    arguments = [large_model / "model.onnx", "-o", plan, place, "--precision", precision]
    with subprocess.Popen([sys.executable, "-m", "swage", "build", *arguments]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    plan.unlink()
    size, peak = (large_model / "weights").stat().st_size, usage.ru_maxrss * 1024
    print(f"{peak / 1e9:.2f} GB at the peak for {size / 1e9:.2f} GB: {peak / size:.2f} times")
    assert peak <= 2.5 * size
