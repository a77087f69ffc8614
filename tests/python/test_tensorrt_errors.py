"""Failures follow TensorRT's convention: a logged cause, and None or False."""

import pytest
import small_models
from device_memory import HostMemory
from model_writer import ModelWriter, i64
from small_models import normal
from tensorrt_programs import Logger, Program

import swage
import swage.tensorrt as trt

NVIDIA_PLAN = b"ftrt" + bytes(20) + bytes([8, 6, 1, 6]) + bytes(100)


@pytest.fixture
def program(monkeypatch):
    monkeypatch.setenv("SWAGE_DEVICE", "cpu")
    return Program(HostMemory()).parse(small_models.dense(2))


@pytest.mark.parametrize("prefix", [b"", b'\x08\0\0\0{"a": 1}'])
def test_a_plan_of_nvidia_is_recognised(prefix, cli, tmp_path):
    logger = Logger()
    assert trt.Runtime(logger).deserialize_cuda_engine(prefix + NVIDIA_PLAN) is None
    (tmp_path / "model.engine").write_bytes(prefix + NVIDIA_PLAN)
    for message in (logger.errors, cli("bench", "model.engine", status=2).stderr):
        assert "NVIDIA's TensorRT 8.6.1" in message
        assert "swage trtexec --onnx=" in message


def test_a_damaged_plan_gives_none(program):
    plan = program.plan()
    for damaged in (b"", plan[:40], plan[:-1], bytes(len(plan))):
        logger = Logger()
        assert trt.Runtime(logger).deserialize_cuda_engine(damaged) is None
        assert "cure" in logger.errors


def test_the_parser_lists_its_errors():
    program = Program(None)
    parser = trt.OnnxParser(program.network, program.logger)
    assert not parser.parse(small_models.unsupported())
    errors = [parser.get_error(i) for i in range(parser.num_errors)]
    assert [(e.node(), e.code().name) for e in errors] == [(i, "UNSUPPORTED_NODE") for i in (0, 1)]
    assert "Frobnicate" in str(errors[0])
    parser.clear_errors()
    assert not parser.parse_from_file("missing.onnx")
    assert "missing.onnx" in parser.get_error(0).desc()
    assert program.network.num_layers == 0


def test_a_network_needs_an_output_and_a_profile():
    program = Program(None)
    assert program.plan() is None
    assert "output" in program.logger.errors
    assert program.parse(small_models.dense()).plan() is None
    assert "no optimization profile" in program.logger.errors
    with pytest.raises(RuntimeError, match="min <= opt <= max"):
        program.add_profile(x=[(4, 4), (2, 4), (8, 4)])


def test_what_is_not_supported_says_so(program):
    with pytest.raises(swage.UnsupportedError, match="tf2onnx"):
        trt.UffParser()
    with pytest.raises(swage.UnsupportedError, match="caffe2onnx"):
        trt.CaffeParser()
    with pytest.raises(AttributeError, match=r"does not support INetworkDefinition\.add_loop"):
        program.network.add_loop()
    with pytest.raises(AttributeError, match="algorithm_selector"):
        program.config.algorithm_selector = object()
    program.config.set_flag(trt.BuilderFlag.REFIT)
    assert program.plan() is not None
    assert "kREFIT has no effect" in program.logger.warnings
    program.config.set_flag(trt.BuilderFlag.STRIP_PLAN)
    assert program.plan() is None


def test_a_setting_of_a_parsed_layer_is_not_ignored(program):
    layer = program.network.get_layer(1)
    layer.__class__ = trt.IActivationLayer
    layer.type = trt.ActivationType.TANH
    assert program.plan() is None
    assert "'activate' cannot be changed" in program.logger.errors


def test_bad_bindings_give_false(program):
    context = program.engine().create_execution_context()
    assert not context.execute_v2([0, 0])
    assert not context.execute_v2([program.memory.allocate(32)])
    assert not context.execute_async_v3(0)
    assert not context.set_binding_shape(7, (2, 4))
    assert not context.set_tensor_address("z", 0)
    assert context.engine.get_binding_index("z") == -1
    with pytest.raises(IndexError):
        context.engine[2]


def test_a_bad_index_fails_one_run(memory):
    m = ModelWriter()
    m.output(m.op("Gather", normal(5), m.input("at", i64([0]))))
    program = Program(memory).parse(m.model().SerializeToString())
    context, y = program.engine().create_execution_context(), memory.allocate(4)
    assert not context.execute_v2([memory.upload(i64([9]).astype("int32")), y])
    assert "Gather0" in program.logger.errors
    assert context.execute_v2([memory.upload(i64([4]).astype("int32")), y])
    assert memory.download(y, ()) == normal(5)[4]
