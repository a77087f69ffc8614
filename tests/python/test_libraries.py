"""cuBLASLt and cuDNN as tactics. A failure shows the debug log, which says why a candidate fell."""

import importlib.util
import logging
from pathlib import Path

import numpy as np
import pytest
from onnx_models import build, make_model, node, normal

import swage

FILES = {"cublas": ("cu13", "libcublasLt.so.13"), "cudnn": ("cudnn", "libcudnn.so.9")}


@pytest.fixture(autouse=True)
def debug_log(monkeypatch, caplog):
    monkeypatch.setenv("SWAGE_DEBUG", "1")
    caplog.set_level(logging.DEBUG)


@pytest.fixture(autouse=True)
def wheels(monkeypatch):
    """A build tree does not lie beside NVIDIA's wheels, as the installed package does."""
    spec = importlib.util.find_spec("nvidia")
    for root in spec.submodule_search_locations if spec else []:
        for library, (package, file) in FILES.items():
            if (path := Path(root, package, "lib", file)).exists():
                monkeypatch.setenv(f"SWAGE_{library.upper()}_DIR", str(path.parent))


def layer(operator, x, w, tail="", result=None, **attributes):
    """One anchor, then any of: b for a bias, z for a residual, r for ReLU, s for SiLU."""
    depth = np.prod(w[1:]) if operator == "Conv" else x[-1]
    inputs, weights = {"x": normal(*x)}, {"w": normal(*w, seed=1) / np.float32(np.sqrt(depth))}
    if operator == "MatMul" and len(w) > 2:
        inputs, weights = inputs | weights, {}
    if "b" in tail:
        weights["b"] = normal(*([w[0]] + [1] * (len(w) - 2) if operator == "Conv" else w[-1:]))
    if "z" in tail:
        inputs["z"] = normal(*result, seed=2)
    names = [f"v{i}" for i in range(len(tail))] + ["y"]
    nodes = [node(operator, ["x", "w"], names[:1], **attributes)]
    for step, value, to in zip(tail, names, names[1:], strict=False):
        if step == "s":
            nodes += [node("Sigmoid", [value], ["gate"]), node("Mul", [value, "gate"], [to])]
        else:
            nodes += [
                node("Relu", [value], [to]) if step == "r" else node("Add", [value, step], [to])
            ]
    return make_model(nodes, inputs, weights), inputs


IMAGE = (3, 32, 13, 11)
SAME = {"pads": [1, 1, 1, 1]}

# Each library must take these.
CASES = {
    "cublas-plain": layer("MatMul", (37, 53), (53, 29)),
    "cublas-one_row": layer("MatMul", (1, 200), (200, 1000), "b"),
    "cublas-bias": layer("MatMul", (3, 43, 72), (72, 136), "b"),
    "cublas-residual": layer("MatMul", (131, 72), (72, 40), "bz", (131, 40)),
    "cublas-deep": layer("MatMul", (24, 4104), (4104, 40), "b"),
    "cublas-batched": layer("MatMul", (5, 33, 24), (5, 24, 56)),
    "cublas-pointwise": layer("Conv", IMAGE, (40, 32, 1, 1), "b"),
    "cudnn-plain": layer("Conv", IMAGE, (24, 32, 3, 3), **SAME),
    "cudnn-strided": layer("Conv", IMAGE, (40, 32, 3, 5), strides=[2, 1], dilations=[1, 2]),
    "cudnn-bias": layer("Conv", IMAGE, (64, 32, 3, 3), "b", **SAME),
    "cudnn-residual": layer("Conv", IMAGE, (32, 32, 3, 3), "bz", IMAGE, **SAME),
    "cudnn-grouped": layer("Conv", IMAGE, (32, 8, 3, 3), group=4, **SAME),
    "cudnn-depthwise": layer("Conv", IMAGE, (32, 1, 3, 3), group=32, **SAME),
}

# A library may turn these down, or lose NaN in them. The results must be right all the same.
OPTIONAL_CASES = {
    "cublas-relu": layer("MatMul", (131, 72), (72, 40), "br"),
    "cudnn-relu": layer("Conv", IMAGE, (64, 32, 3, 3), "br", **SAME),
    "cudnn-residual_relu": layer("Conv", IMAGE, (32, 32, 3, 3), "bzr", IMAGE, **SAME),
    "cudnn-silu": layer("Conv", IMAGE, (64, 32, 3, 3), "bs", **SAME),
    "cudnn-odd_channels": layer("Conv", (2, 19, 9, 7), (21, 19, 3, 3), "b", pads=[0, 1, 2, 0]),
}

FP16 = {"precision": "fp16", "fast_io": True}


def build_with(library, model, **options):
    try:
        return build(model, "cuda", tactics=[library], **options)
    except swage.DeviceError as error:
        if "could not be loaded" not in str(error):
            raise
        pytest.skip(str(error))


def takes_part(library, engine):
    return any(step.tactic.startswith(library) for step in engine.layers)


def assert_right(engine, model, inputs, tolerance):
    """The first run launches plainly, the second captures a graph and the third replays it."""
    expected = swage.run_reference(model.SerializeToString(), inputs)["y"]
    context = engine.context()
    first = context.run(inputs)["y"]
    np.testing.assert_allclose(first, expected, rtol=tolerance, atol=tolerance)
    for _ in range(2):
        context.run({name: -value for name, value in inputs.items()})
        np.testing.assert_array_equal(context.run(inputs)["y"], first)


@pytest.mark.gpu
@pytest.mark.parametrize("name", CASES)
def test_a_library_runs_a_layer_in_fp16(name, tmp_path):
    library, (model, inputs) = name.split("-")[0], CASES[name]
    engine = build_with(library, model, **FP16)
    assert takes_part(library, engine), engine.layers
    assert_right(engine, model, inputs, 1e-2)
    engine.save(tmp_path / "plan")
    assert_right(swage.load(tmp_path / "plan", "cuda"), model, inputs, 1e-2)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "name", ["cublas-plain", "cublas-residual", "cublas-batched", "cudnn-plain"]
)
def test_fp32_is_not_tf32(name):
    library, (model, inputs) = name.split("-")[0], CASES[name]
    if library == "cudnn":
        # Between other convolutions, both of its images lie channels-last.
        nodes = [node("Conv", [x, "w"], [y], **SAME) for x, y in ("xa", "ab", "by")]
        model = make_model(nodes, inputs, {"w": normal(32, 32, 3, 3) / 17})
    engine = build_with(library, model)
    assert takes_part(library, engine), engine.layers
    assert_right(engine, model, inputs, 3e-5)


@pytest.mark.gpu
@pytest.mark.parametrize("name", OPTIONAL_CASES)
def test_activations_are_right_and_keep_nan(name):
    model, inputs = OPTIONAL_CASES[name]
    engine = build_with(name.split("-")[0], model, **FP16)
    print(engine.layers)
    assert_right(engine, model, inputs, 1e-2)
    assert np.isnan(engine.run(inputs | {"x": inputs["x"] * np.nan})["y"]).all()


@pytest.mark.gpu
def test_libraries_and_own_kernels_alternate(cli, tmp_path):
    inputs = {"x": normal(*IMAGE)}
    nodes = [
        node("Tanh", ["x"], ["a"]),
        node("Conv", ["a", "wide"], ["b"], **SAME),
        node("MaxPool", ["b"], ["c"], kernel_shape=[2, 2]),
        node("Conv", ["c", "point"], ["d"]),
        node("MaxPool", ["d"], ["y"], kernel_shape=[2, 2]),
    ]
    weights = {"wide": normal(48, 32, 3, 3) / 17, "point": normal(24, 48, 1, 1) / 7}
    model = make_model(nodes, inputs, weights)
    build_with("cudnn", CASES["cudnn-plain"][0], **FP16)
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    for plan in ("plan", "again"):
        options = ["--precision", "fp16", "--tactics", "cublas,cudnn"]
        print(cli("build", "model.onnx", "-o", plan, *options).stderr)
    assert (tmp_path / "plan").read_bytes() == (tmp_path / "again").read_bytes()
    tactics = [step["tactic"] for step in cli.json("inspect", "plan")["layers"]]
    assert [name.startswith(("cublas", "cudnn")) for name in tactics] == [0, 1, 0, 1, 0], tactics
    assert_right(swage.load(tmp_path / "plan", "cuda"), model, inputs, 1e-2)


@pytest.mark.gpu
def test_a_missing_library_is_an_error_only_when_named(cli, tmp_path):
    model, _ = layer("MatMul", (2048, 1024), (1024, 1024))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    command, missing = ["build", "model.onnx", "-o", "plan"], {"SWAGE_CUBLAS_DIR": str(tmp_path)}
    cli(*command, env=missing)
    assert "cublas" not in cli("inspect", "plan").stdout
    error = cli(*command, "--tactics", "own,cublas", env=missing, status=3).stderr
    assert "libcublasLt.so.13" in error
    assert "--tactics own" in error


@pytest.mark.parametrize("options", [{"device": "auto", "target": "sm_90"}, {"device": "cpu"}])
def test_libraries_compete_only_on_a_gpu(options):
    engine = build(CASES["cublas-bias"][0], tactics=["cublas", "cudnn"], **options)
    assert engine.layers
    assert not takes_part("cublas", engine)
