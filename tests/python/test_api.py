"""The Python package."""

import logging
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import small_models
from small_models import dense_output, normal

import swage

RANGE = {"x": ((0, 4), (2, 4), (8, 4))}


@pytest.fixture
def engine(device):
    return swage.build(small_models.dense(), device=device, shapes=RANGE)


def assert_runs_dense(runner, x, atol=1e-5):
    np.testing.assert_allclose(runner.run({"x": x})["y"], dense_output(x), atol=atol)


def test_build_from_a_path_then_save_and_load(tmp_path, dense_files, device):
    swage.build(tmp_path / "model.onnx", device=device, shapes={"x": (2, 4)}).save(
        tmp_path / "plan"
    )
    engine = swage.load(str(tmp_path / "plan"))
    assert engine.device.startswith(device)
    assert_runs_dense(engine, normal(2, 4))
    assert_runs_dense(engine.context(threads=1, graphs=False), normal(2, 4))


def test_an_engine_describes_itself(engine):
    assert engine.inputs == [
        swage.TensorInfo("x", "float32", (-1, 4), *RANGE["x"], False, ("batch", ""))
    ]
    assert [(y.name, y.max) for y in engine.outputs] == [("y", (8, 3))]
    assert any("project" in layer.sources for layer in engine.layers)


def test_outputs_are_in_the_models_order(device):
    a, b = normal(2, 3)
    outputs = swage.build(small_models.sum_and_difference(), device=device).run({"b": b, "a": a})
    assert list(outputs) == ["sum", "difference"]
    np.testing.assert_array_equal(outputs["difference"], a - b)


def test_any_layout_of_an_array_will_do(engine):
    x = normal(4, 4)
    misaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(4, 4)
    for view in (x.T, x[::-2], np.broadcast_to(x[0], (3, 4)), x.astype(">f4"), misaligned, x[:0]):
        assert_runs_dense(engine, view)


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, np.float32, np.float64])
def test_types_and_ranks(device, dtype, shape):
    x = np.asarray(np.abs(9 * normal(*shape))).astype(dtype)
    y = swage.build(small_models.identity(shape, dtype), device=device).run({"x": x})["y"]
    np.testing.assert_array_equal(y, x, strict=True)
    assert y.flags.writeable
    assert not np.shares_memory(x, y)


def test_outputs_outlive_later_runs_and_their_engine(device):
    engine = swage.build(small_models.dense(2), device=device)
    x = normal(2, 4)
    y = engine.run({"x": x})["y"]
    engine.run({"x": -x})
    context = engine.context()
    del engine
    assert_runs_dense(context, 2 * x)
    np.testing.assert_allclose(y, dense_output(x), atol=1e-5)


def test_fast_io_converts(device):
    engine = swage.build(small_models.dense(2), device=device, precision="fp16", fast_io=True)
    assert engine.inputs[0].dtype == "float16"
    assert_runs_dense(engine, normal(2, 4), atol=5e-3)


@pytest.mark.parametrize("shared", ["engine", "context"])
def test_threads_may_share(engine, shared):
    runner = engine if shared == "engine" else engine.context()
    inputs = [normal(1 + seed % 8, 4, seed=seed) for seed in range(200)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda x: assert_runs_dense(runner, x), inputs))


def test_progress_is_reported(tmp_path):
    steps = []
    model = small_models.dense(2)
    swage.build(model, target="sm_90", cache=tmp_path, progress=lambda *step: steps.append(step))
    assert any(stage == "compiling" and done == total for stage, done, total in steps)


def test_ctrl_c_cancels_a_build(tmp_path):
    # The timer is a Python thread, so it also shows that the build has released the GIL.
    model = small_models.ResNet50().serialize()
    options = {"target": "sm_90", "precision": "fp16", "shapes": {"input": (1, 3, 224, 224)}}
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        swage.build(model, dump=tmp_path / "dump", cache=tmp_path / "cache", **options)
    signal.signal(signal.SIGINT, handler)
    assert not list(tmp_path.glob("dump/*.cu")), "the build ran to its end"


def test_messages_go_to_logging(caplog):
    with caplog.at_level(logging.INFO, "swage"):
        engine = swage.build(small_models.dense(2))
    assert engine.device in caplog.text


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        ("missing.onnx", {}, swage.InputError, "missing.onnx"),
        (small_models.dense()[:-20], {}, swage.InputError, "truncated"),
        (7, {}, swage.InputError, "type int"),
        (small_models.unsupported(), {}, swage.UnsupportedError, "Frobnicate"),
        (small_models.dense(), {}, swage.ShapeError, "input 'x'"),
        (small_models.dense(), {"shapes": {"x": ((1, 4), (2, 4))}}, swage.InputError, "three"),
        (small_models.dense(), {"shapes": {"x": (1.5, 4)}}, swage.InputError, "1.5"),
        (small_models.dense(2), {"precision": "fp12"}, swage.InputError, "fp12"),
        (small_models.dense(2), {"device": "cuda:99"}, swage.DeviceError, "cuda:99"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_build_errors(model, options, error, message):
    with pytest.raises(error, match=message):
        swage.build(model, **options)


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ({}, swage.InputError, "missing"),
        ({"z": normal(2, 4)}, swage.InputError, "'z'"),
        ({"x": normal(9, 4)}, swage.ShapeError, "is 9"),
        ({"x": np.zeros((2, 4))}, swage.InputError, "f64"),
        ({"x": np.zeros((2, 4), np.complex64)}, swage.InputError, "complex64"),
        ({"x": [[1], [2, 3]]}, swage.InputError, "not an array"),
        (normal(2, 4), swage.InputError, "not a mapping"),
    ],
)
def test_an_engine_survives_bad_inputs(engine, inputs, error, message):
    with pytest.raises(error, match=message):
        engine.run(inputs)
    assert_runs_dense(engine, normal(2, 4))


def test_errors_have_parts_and_pickle():
    with pytest.raises(swage.Error) as caught:
        swage.load("missing.swage")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert copy.where == "file 'missing.swage'"
    assert str(copy) == f"{copy.where}\n  cause: {copy.cause}\n  cure:  {copy.cure}"


def test_the_module_starts_the_command():
    version = subprocess.check_output([sys.executable, "-m", "swage", "--version"], text=True)
    assert version == f"swage {swage.__version__}\n"
