"""Programs in the styles of TensorRT 8 and 10."""

import gc
import json
import multiprocessing
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import small_models
from device_memory import call, create, gpu_memory
from model_writer import ModelWriter, f32, i64
from small_models import dense, dense_output, normal
from tensorrt_programs import Profiler, Program, allocate_bindings, run

import swage.tensorrt as trt

BATCHES = [(1, 4), (2, 4), (8, 4)]


def dense_program(memory):
    program = Program(memory).parse(dense())
    program.add_profile(x=BATCHES)
    return program


def assert_dense(memory, address, x):
    np.testing.assert_allclose(memory.download(address, (len(x), 3)), dense_output(x), atol=1e-5)


def test_dims_act_as_tuples():
    dims = trt.Dims([-1, 3, 4])
    assert (len(dims), dims[-1], dims[1:], repr(dims)) == (3, 4, (3, 4), "(-1, 3, 4)")
    assert (trt.volume(dims), trt.volume([])) == (-12, 1)
    dims[0] = 2
    assert dims == [2, 3, 4]
    assert np.empty(dims, trt.nptype(trt.float16)).nbytes == 24 * trt.float16.itemsize
    assert (trt.__version__, int(trt.BuilderFlag.TF32)) == ("8.6.1", 7)


def test_every_way_to_run_by_binding(memory):
    with dense_program(memory).engine() as engine, engine.create_execution_context() as context:
        assert list(engine) == ["x", "y"]
    assert [engine.binding_is_input(each) for each in ("x", 1)] == [True, False]
    assert engine.get_binding_shape("y") == (-1, 3)
    assert engine.get_profile_shape(profile_index=0, binding="x") == BATCHES
    del engine
    gc.collect()
    context.active_optimization_profile = 0
    assert not context.all_binding_shapes_specified
    calls = [
        context.execute_v2,
        lambda bindings: context.execute_async_v2(bindings, memory.stream),
        lambda bindings: context.execute_async(bindings=bindings, stream_handle=memory.stream),
        lambda bindings: context.execute_async_v2(bindings=bindings, stream_handle=0),
    ]
    for batch, execute in enumerate(calls, 1):
        x = normal(batch, 4, seed=batch)
        assert context.set_binding_shape(0, x.shape)
        assert context.get_binding_shape(1) == (batch, 3)
        bindings = allocate_bindings(context, memory)
        memory.write(bindings[0], x)
        assert execute(bindings)
        assert_dense(memory, bindings[1], x)


def test_bindings_may_be_unaligned_or_shared(memory):
    context, x = dense_program(memory).engine().create_execution_context(), normal(8, 4)
    context.set_binding_shape(0, x.shape)
    for offset in (0, 4):
        address = memory.allocate(x.nbytes + 4) + offset
        memory.write(address, x)
        assert context.execute_v2([address, address])
        assert_dense(memory, address, x)


def test_each_profile_has_its_own_bindings(memory):
    program = dense_program(memory)
    assert program.add_profile(x=[(9, 4), (9, 4), (16, 4)]) == 1
    engine, x = program.engine(), normal(12, 4)
    assert list(engine) == ["x", "y", "x [profile 1]", "y [profile 1]"]
    context = engine.create_execution_context()
    assert not context.set_binding_shape(0, x.shape)
    assert context.set_optimization_profile_async(1, memory.stream)
    assert context.set_binding_shape(2, x.shape)
    bindings = [0, 0, memory.upload(x), memory.allocate(12 * 3 * 4)]
    assert context.execute_v2(bindings)
    assert_dense(memory, bindings[3], x)
    with pytest.raises(RuntimeError):
        context.active_optimization_profile = 2


def test_an_input_decides_a_shape(memory):
    m = ModelWriter()
    m.output(m.op("Expand", m.input("x", f32([1, 2])), m.input("size", i64([1, 2])), out="y"))
    program = Program(memory).parse(m.model().SerializeToString())
    profile = program.builder.create_optimization_profile()
    profile.set_shape_input("size", [1, 2], [2, 2], [5, 2])
    program.config.add_optimization_profile(profile)
    context = program.engine().create_execution_context()
    assert context.engine.is_shape_binding("size")
    assert context.set_shape_input(1, [3, 2])
    assert context.get_binding_shape(2) == (3, 2)
    bindings = [memory.upload(f32([1, 2])), 0, memory.allocate(24)]
    assert context.execute_v2(bindings)
    assert memory.download(bindings[2], (3, 2)).tolist() == [[1, 2]] * 3


def test_a_parsed_network_is_edited(memory):
    program, x = Program(memory).parse(dense()), normal(5, 4)
    network = program.network
    assert [layer.name for layer in network] == ["project", "activate"]
    assert network.get_layer(1).type == trt.LayerType.ACTIVATION
    network.get_input(0).shape = x.shape
    product = network.get_layer(0).get_output(0)
    assert product.shape == (5, 3)
    network.unmark_output(network.get_output(0))
    program.feeds = {"x": x}
    negated = network.add_unary(product, trt.UnaryOperation.NEG)
    program.expect(negated, -x @ small_models.WEIGHTS)
    network.get_layer(1).set_input(0, negated.get_output(0))
    program.expect(network.get_layer(1), dense_output(-x))
    program.check()


def test_a_layer_keeps_its_precision(memory):
    program = Program(memory)
    x = program.input(f32([[[[2049]]]]))
    layer = program.network.add_fully_connected(x, 1, f32([2]), f32([3]))
    program.expect(layer, [[[[4101.0]]]], precision=trt.float32)
    program.config.set_flag(trt.BuilderFlag.FP16)
    program.config.set_flag(trt.BuilderFlag.OBEY_PRECISION_CONSTRAINTS)
    program.check()


def test_the_profiler_and_the_inspector_name_the_layers(memory):
    program = dense_program(memory)
    program.config.profiling_verbosity = trt.ProfilingVerbosity.DETAILED
    context = program.engine().create_execution_context()
    inspector = context.engine.create_engine_inspector()
    layers = json.loads(inspector.get_engine_information(trt.LayerInformationFormat.JSON))["Layers"]
    assert "project" in [source for layer in layers for source in layer["Sources"]]
    context.profiler = Profiler()
    run(context, memory, {"x": normal(2, 4)})
    assert [name for name, _ in context.profiler.times] == [layer["Name"] for layer in layers]
    context.enqueue_emits_profile = False
    run(context, memory, {"x": normal(2, 4)})
    assert len(context.profiler.times) == len(layers)
    assert context.report_to_profiler()
    assert len(context.profiler.times) == 2 * len(layers)
    assert all(0 < ms < 1000 for _, ms in context.profiler.times)


def test_a_timing_cache_gives_the_same_plan(memory):
    plans, stored = [], b""
    for _ in range(2):
        program = dense_program(memory)
        assert program.config.set_timing_cache(program.config.create_timing_cache(stored), False)
        plans.append(program.plan())
        stored = program.config.get_timing_cache().serialize()
        assert stored.nbytes > 0
    assert plans[0] == plans[1] is not None
    program.config.create_timing_cache(b"of another program")
    assert "starts empty" in program.logger.warnings


@pytest.mark.gpu
def test_a_run_is_captured_in_the_callers_graph():
    with gpu_memory() as memory:
        context = dense_program(memory).engine().create_execution_context()
        context.set_binding_shape(0, (3, 4))
        context.profiler = Profiler()
        bindings = allocate_bindings(context, memory)
        assert context.execute_v2(bindings)
        replay = memory.capture(lambda: context.execute_async_v2(bindings, memory.stream))
        for seed in range(3):
            memory.write(bindings[0], x := normal(3, 4, seed=seed))
            replay()
            assert_dense(memory, bindings[1], x)


def run_in_an_own_context():
    with gpu_memory(own_context=True) as memory:
        own, x = create("cuCtxGetCurrent"), normal(3, 4)
        context = dense_program(memory).engine().create_execution_context()
        context.set_binding_shape(0, x.shape)
        bindings = [memory.upload(x), memory.allocate(36)]
        thread = threading.Thread(target=context.execute_async_v2, args=(bindings, memory.stream))
        thread.start()
        thread.join()
        assert_dense(memory, bindings[1], x)
        assert create("cuCtxGetCurrent").value == own.value
    call("cuCtxDestroy_v2", own)
    del context  # programs often free their engine after their CUDA context


@pytest.mark.gpu
def test_a_program_makes_its_own_cuda_context():
    process = multiprocessing.get_context("spawn").Process(target=run_in_an_own_context)
    process.start()
    process.join()
    assert process.exitcode == 0


VERSION_10 = """
import sys
import numpy as np
import tensorrt as trt
from device_memory import HostMemory, gpu_memory
from tensorrt_programs import Allocator

def main(memory):
    assert trt.__version__.startswith("10.") and int(trt.BuilderFlag.TF32) == 6
    logger = trt.Logger(trt.Logger.WARNING)
    builder = trt.Builder(logger)
    network = builder.create_network(0)
    assert trt.OnnxParser(network, logger).parse_from_file("model.onnx")
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, 1 << 20)
    plan = builder.build_serialized_network(network, config)
    engine = trt.Runtime(logger).deserialize_cuda_engine(plan)
    names = [engine.get_tensor_name(i) for i in range(engine.num_io_tensors)]
    assert [engine.get_tensor_mode(name).name for name in names] == ["INPUT", "OUTPUT"]
    context, allocator = engine.create_execution_context(), Allocator(memory)
    assert context.set_tensor_address("x", memory.upload(np.float32([0, 5, 0, 6])))
    assert context.set_output_allocator("y", allocator)
    assert context.execute_async_v3(stream_handle=memory.stream)
    dtype = trt.nptype(engine.get_tensor_dtype("y"))
    print(memory.download(allocator.address, allocator.shape, dtype), dtype.__name__)

if sys.argv[1] == "cpu":
    main(HostMemory())
else:
    with gpu_memory() as memory:
        main(memory)
"""


def test_a_script_for_version_10_runs_untouched(device, tmp_path):
    m = ModelWriter()
    m.output(m.op("NonZero", m.input("x", normal(4)), out="y"))
    (tmp_path / "model.onnx").write_bytes(m.model().SerializeToString())
    (tmp_path / "script.py").write_text(VERSION_10)
    path = os.pathsep.join([str(Path(__file__).parent), *map(os.path.abspath, sys.path)])
    env = os.environ | {"SWAGE_TENSORRT_VERSION": "10", "SWAGE_DEVICE": device, "PYTHONPATH": path}
    command = [sys.executable, "-m", "swage.tensorrt", "script.py", device]
    assert subprocess.check_output(command, cwd=tmp_path, env=env, text=True) == "[[1 3]] int64\n"
