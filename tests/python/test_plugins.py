"""The plugins of tests/plugins, one of each kind, and the example."""

import ctypes
import gc
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import helper
from small_models import declare, normal, serialize
from tensorrt_programs import Program, run

import swage
import swage.tensorrt as trt

LIBRARY = Path(swage.get_lib()).parent / "tests" / "libplugins.so"
EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"
STATIC = ["PowersV2", "PowersExt", "PowersIOExt"]
DYNAMIC = ["PowersDynamicExt", "PowersV3"]
ALL = [*STATIC, *DYNAMIC, "PowersNative"]


@pytest.fixture(autouse=True)
def library(memory):
    return ctypes.CDLL(LIBRARY)


def powers(x, factor):
    return np.stack([x * factor, x * factor**2], 1)


def model(name, shape, **attributes):
    nodes = [
        helper.make_node("Neg", ["x"], ["negated"]),
        helper.make_node(name, ["negated"], ["t"], "custom", domain="com.example", **attributes),
        helper.make_node("Relu", ["t"], ["y"]),
    ]
    return serialize(nodes, [declare("x", shape)], [helper.make_empty_tensor_value_info("y")])


@pytest.mark.parametrize("name", ALL)
def test_an_onnx_node_finds_its_plugin(name, device, library, tmp_path):
    varies = name not in STATIC
    dims = {"rows": (1, 2, 4)} | ({"n": (1, 4, 9)} if varies else {})
    source = model(name, ["rows", "n" if varies else 5], factor=-2.0)
    gc.collect()
    living = library.living_plugins()
    swage.build(source, device=device, precision="fp16", dims=dims).save(tmp_path / "plan")
    engine = swage.load(tmp_path / "plan")
    for shape in [(3, 5), (1, 5), (3, 5), (3, 5), (4, 9 if varies else 5)]:
        x = normal(*shape).round(0)
        np.testing.assert_array_equal(engine.run({"x": x})["y"], np.maximum(powers(-x, -2), 0))
    del engine
    gc.collect()
    assert library.living_plugins() == living


@pytest.mark.parametrize("name", STATIC + DYNAMIC)
def test_a_network_adds_a_plugin_from_the_registry(name, memory):
    creator = trt.get_plugin_registry().get_creator(name, "1", "")
    assert [field.name for field in creator.field_names] == ["factor"]
    factor = trt.PluginField("factor", np.float32([3]), trt.PluginFieldType.FLOAT32)
    plugin = creator.create_plugin("layer", trt.PluginFieldCollection([factor]))
    program, x = Program(memory), normal(2, 5)
    inputs = [program.input(x)]
    if name == "PowersV3":
        layer = program.network.add_plugin_v3(inputs, [], plugin)
    else:
        layer = program.network.add_plugin_v2(inputs, plugin)
    del plugin
    assert layer.get_output(0).shape == (2, 2, 5)
    program.expect(layer, powers(x, 3))
    program.check()


def test_the_parser_finds_a_plugin(memory):
    program, x = Program(memory).parse(model("PowersV3", [2, 5], factor=2.0)), normal(2, 5)
    outputs = run(program.engine().create_execution_context(), memory, {"x": x})
    np.testing.assert_array_equal(outputs["y"], np.maximum(powers(-x, 2), 0))


@pytest.mark.parametrize("name", ["PowersV2", "PowersV3", "PowersNative"])
def test_a_failure_names_the_node(name, device):
    with pytest.raises(swage.Error, match="custom"):
        swage.build(model(name, [2, 5]), device=device)
    engine = swage.build(model(name, [2, 5], factor=0.0), device=device)
    with pytest.raises(swage.Error, match=r"(?s)custom.*enqueue"):
        engine.run({"x": normal(2, 5)})


def test_a_plan_names_the_plugin_that_it_lacks(cli, tmp_path):
    (tmp_path / "model.onnx").write_bytes(model("PowersV3", [2, 5], factor=2.0))
    assert "PowersV3" in cli("build", "model.onnx", "-o", "plan", status=2).stderr
    cli("build", "model.onnx", "-o", "plan", "--plugin", LIBRARY)
    assert "needs the plugin 'PowersV3'" in cli("bench", "plan", status=2).stderr
    assert cli.json("bench", "plan", "--runs=2", "--plugin", LIBRARY)["runs"] == 2
    brief = ["trtexec", "--loadEngine=plan", "--warmUp=0", "--duration=0"]
    assert "PASSED" in cli(*brief, f"--staticPlugins={LIBRARY}").stdout
    assert "missing.so" in cli("bench", "plan", "--plugin", "missing.so", status=2).stderr


@pytest.mark.skipif(shutil.which("cmake") is None, reason="no CMake")
def test_the_example(device, tmp_path):
    package = f"-Dswage_DIR={swage.get_lib()}/cmake/swage"
    subprocess.run(["cmake", "-S", EXAMPLE, "-B", tmp_path, "-G", "Ninja", package], check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    if (
        device == "cuda"
        and "CUDA_COMPILER:FILEPATH=/" not in (tmp_path / "CMakeCache.txt").read_text()
    ):
        pytest.skip("no nvcc")
    command = [sys.executable, EXAMPLE / "run.py", tmp_path / "libsnake.so", "--device", device]
    assert float(subprocess.check_output(command, text=True).split()[-1]) < 1e-5
