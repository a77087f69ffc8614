"""Tensors that are used where they lie, the caller's buffers and streams, threads and forks."""

import subprocess
import sys
from collections import UserDict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from device_memory import gpu_memory
from model_writer import ModelWriter, i64
from small_models import dense, dense_output, identity, normal

import swage


def dense_engine(device, **options):
    return swage.build(dense(), device=device, dims={"batch": (1, 2, 8)}, **options)


class CudaArray:
    """As Numba's arrays."""

    def __init__(self, memory, array):
        self.address = memory.upload(array)
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": array.shape,
            "typestr": array.dtype.str,
            "data": (self.address, False),
        }


class DlpackOnly:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def place(memory, device, array):
    return array.copy() if device == "cpu" else CudaArray(memory, array)


def fetch(memory, tensor):
    if isinstance(tensor, np.ndarray):
        return tensor
    interface = tensor.__cuda_array_interface__
    return memory.download(interface["data"][0], interface["shape"], interface["typestr"])


def test_results_go_to_new_tensors_or_the_callers(device, memory):
    engine, x = dense_engine(device), normal(3, 4)
    inputs = {"x": place(memory, device, x)}
    first = engine.run(inputs, stream=memory.stream)["y"]
    out = place(memory, device, np.zeros((3, 3), np.float32))
    assert engine.run({"x": place(memory, device, -x)}, out={"y": out})["y"] is out
    np.testing.assert_allclose(fetch(memory, first), dense_output(x), atol=1e-5)
    np.testing.assert_allclose(fetch(memory, out), dense_output(-x), atol=1e-5)


def test_host_arrays_of_any_layout_take_results(device):
    engine, x, room = dense_engine(device), normal(3, 4), np.zeros((3, 6), np.float32)
    engine.run({"x": DlpackOnly(x)}, out={"y": room[:, ::2]})
    np.testing.assert_allclose(room[:, ::2], dense_output(x), atol=1e-5)
    assert not room[:, 1::2].any()


def test_dlpack_is_used_in_place_on_the_cpu():
    x, y = normal(3, 4), np.zeros((3, 3), np.float32)
    dense_engine("cpu").context().enqueue({"x": DlpackOnly(x)}, out={"y": DlpackOnly(y)})
    np.testing.assert_allclose(y, dense_output(x), atol=1e-5)


def test_a_bad_buffer_is_refused(device, memory):
    engine, inputs = dense_engine(device), {"x": place(memory, device, normal(3, 4))}
    for name, array in [("y", normal(2, 3)), ("y", np.zeros((3, 3))), ("z", normal(3, 3))]:
        with pytest.raises(swage.InputError, match=f"output '{name}'"):
            engine.run(inputs, out={name: place(memory, device, array)})
    with pytest.raises(swage.ShapeError):
        engine.context().enqueue({"x": place(memory, device, normal(9, 4))})


def test_a_size_that_depends_on_data(device, memory):
    m = ModelWriter()
    m.output(m.op("NonZero", m.input("x", normal(4)), out="y"))
    context = m.build(device=device).context()
    result = context.enqueue({"x": place(memory, device, np.float32([0, 1, 0, 1]))})["y"]
    assert fetch(memory, result).tolist() == [[1, 3]]


def test_a_bad_index_fails_its_own_request(device, memory):
    m = ModelWriter()
    m.output(m.op("Gather", normal(5), m.input("at", i64([0])), out="y"))
    engine = m.build(device=device)
    good, bad = ({"at": place(memory, device, i64([at]))} for at in (4, 5))
    with pytest.raises(swage.InputError, match="Gather0"):
        engine.run(bad)
    assert fetch(memory, engine.run(good)["y"]) == normal(5)[4]
    context = engine.context()
    context.enqueue(bad)
    with pytest.raises(swage.InputError, match="Gather0"):
        context.check()
    context.enqueue(good)
    context.check()


def test_many_threads_share_few_contexts(device, monkeypatch):
    engine, made = dense_engine(device), []
    engine.max_contexts = 2
    make = engine.context
    monkeypatch.setattr(engine, "context", lambda: made.append(1) or make())
    inputs = [normal(1 + seed % 8, 4, seed=seed) for seed in range(200)]
    with ThreadPoolExecutor(12) as pool:
        results = list(pool.map(lambda x: engine.run({"x": x})["y"], inputs))
    for x, y in zip(inputs, results, strict=True):
        np.testing.assert_allclose(y, dense_output(x), atol=1e-5)
    assert 1 <= len(made) <= 2


def test_pytorch_tensors(device):
    torch = pytest.importorskip("torch")
    engine, x = dense_engine(device), normal(4, 4)
    tensor = torch.from_numpy(x).to(device)
    for given, same in [(tensor, x), (tensor.T, x.T), (tensor[1:, :], x[1:])]:
        y = engine.run({"x": given})["y"]
        assert y.device == tensor.device
        np.testing.assert_allclose(y.cpu(), dense_output(same), atol=1e-5)


def test_pytorch_tensors_are_checked_in_each_new_layout(device):
    torch = pytest.importorskip("torch")
    context, x = dense_engine(device).context(), normal(4, 4)
    tensor, y = torch.from_numpy(x).to(device), torch.zeros(4, 3, device=device)
    unaligned = torch.cat([tensor[0, :1], tensor.flatten()])[1:].view(4, 4)
    calls = [(tensor, x), (-tensor, -x), (tensor.T, x.T), (unaligned, x), (tensor[:2], x[:2])]
    results = [context.enqueue({"x": given})["y"] for given, _ in calls]
    for result, (_, same) in zip(results, calls, strict=True):
        np.testing.assert_allclose(result.cpu(), dense_output(same), atol=1e-5)
    assert context.enqueue({"x": tensor}, out={"y": y})["y"] is y
    np.testing.assert_allclose(y.cpu(), dense_output(x), atol=1e-5)
    for name, bad in [("y", y[:2]), ("y", y.double()), ("y", y.T.contiguous().T), ("z", y)]:
        with pytest.raises(swage.InputError, match=f"output '{name}'"):
            context.enqueue({"x": tensor}, out={name: bad})
    for name, bad in [("x", tensor.int()), ("x", tensor.repeat(3, 1)), ("x", y), ("z", tensor)]:
        with pytest.raises(swage.InputError, match=f"'{name}'"):
            context.enqueue({name: bad})


def test_tensors_made_on_access_live_through_the_run(device):
    torch = pytest.importorskip("torch")

    class Negated(UserDict):
        def __getitem__(self, name):
            return -self.data[name]

    m, x = ModelWriter(), normal(1 << 12)
    m.output(m.op("Sub", m.input("a", x), m.input("b", x), out="y"))
    a = torch.from_numpy(x).to(device)
    y = m.build(device=device).context().enqueue(Negated(a=a, b=3 * a))["y"]
    np.testing.assert_allclose(y.cpu(), 2 * x, atol=1e-5)


@pytest.mark.gpu
def test_work_is_ordered_on_the_callers_stream():
    torch = pytest.importorskip("torch")
    engine, x, stream = dense_engine("cuda"), normal(4, 4), torch.cuda.Stream()
    source = torch.from_numpy(x).cuda()
    copier, other = swage.build(identity([4, 3]), device="cuda"), torch.cuda.Stream()
    copier.run({"x": normal(4, 3)})
    late = torch.zeros_like(source)
    with torch.cuda.stream(stream):
        for _ in range(3):
            engine.run({"x": late})
        torch.cuda.synchronize()
        torch.cuda._sleep(2_000_000_000)
        late.copy_(source)
        theirs = engine.run({"x": late})["y"]
    assert not stream.query()
    ours = engine.run({"x": DlpackOnly(late)}, stream=stream)["y"]
    assert isinstance(ours, swage.DeviceArray)
    passed_on = copier.run({"x": ours}, stream=other)["y"]
    for y in (torch.from_dlpack(passed_on), torch.from_dlpack(ours), theirs):
        np.testing.assert_allclose(y.cpu(), dense_output(x), atol=1e-5)


@pytest.mark.gpu
def test_a_tensor_on_another_device_is_refused():
    with gpu_memory() as memory, pytest.raises(swage.InputError, match="lies on a GPU"):
        dense_engine("cpu").run({"x": CudaArray(memory, normal(2, 4))})


FORK = """
import os, sys, numpy, swage
engine, inputs = swage.load(sys.argv[1]), {"x": numpy.ones((2, 4), "float32")}
engine.run(inputs)
if os.fork() == 0:
    try:
        engine.run(inputs)
    except swage.DeviceError as error:
        print(error)
    sys.exit()
assert os.wait()[1] == 0
engine.run(inputs)
"""


@pytest.mark.gpu
def test_the_gpu_is_refused_after_a_fork(tmp_path):
    dense_engine("cuda").save(tmp_path / "plan")
    command = [sys.executable, "-c", FORK, tmp_path / "plan"]
    assert "fork" in subprocess.check_output(command, text=True, timeout=60)
