"""What each command does with good input."""

import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
import small_models
from small_models import dense_output, normal

import swage

pytestmark = pytest.mark.usefixtures("dense_files")

RANGE = ("--shape", "x=1x4,2x4,8x4")


def test_version_and_help(cli):
    assert cli("--version").stdout == f"swage {swage.__version__}\n"
    assert "--precision" in cli("build", "--help").stdout


def test_a_plan_runs_every_batch_in_its_range(cli, tmp_path, device):
    report = cli.json("build", "model.onnx", "-o", "plan", "--device", device, *RANGE)
    assert report["device"].startswith(device)
    assert report["build_seconds"] > 0
    for batch in (1, 5, 8):
        x = normal(batch, 4)
        np.savez(tmp_path / "in.npz", x=x)
        report = cli.json("run", "plan", "--input", "in.npz", "--output", "out.npz")
        assert report["outputs"] == [{"name": "y", "dtype": "f32", "shape": [batch, 3]}]
        np.testing.assert_allclose(np.load(tmp_path / "out.npz")["y"], dense_output(x), atol=1e-5)


def test_auto_says_which_device_it_took(cli):
    result = cli("run", "model.onnx", "--input", "in.npz", env={"SWAGE_DEVICE": "cpu"})
    assert "device: cpu" in result.stderr
    assert "f32[2, 3]" in result.stdout


def test_two_warm_builds_give_the_same_bytes(cli, tmp_path, device):
    for plan in ("cold", "first", "second"):
        cli("build", "model.onnx", "-o", plan, "--device", device, "--cache", "cache", *RANGE)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_a_saved_plan_never_loads_nvrtc(cli, device):
    cli("build", "model.onnx", "-o", "plan", "--device", device, *RANGE)
    loaded = cli("run", "plan", "--input", "in.npz", env={"LD_DEBUG": "files"}).stderr
    assert ("libcuda.so" if device == "cuda" else "libswage_cpu.so") in loaded
    assert "libnvrtc" not in loaded


@pytest.mark.parametrize(
    "options",
    [
        ["--precision", "fp32", "--shape", "input=1x3x224x224"],
        [
            "--precision",
            "fp16",
            "--fast-io",
            "--shape",
            "input=1x3x224x224,8x3x224x224,32x3x224x224",
        ],
    ],
    ids=["fp32", "fp16"],
)
def test_resnet50_compiles_for_sm_90_with_no_gpu(cli, tmp_path, options):
    (tmp_path / "resnet.onnx").write_bytes(small_models.ResNet50().serialize())
    no_gpu = {"CUDA_VISIBLE_DEVICES": ""}
    cli("build", "resnet.onnx", "-o", "plan", "--target", "sm_90", *options, env=no_gpu)
    plan = cli.json("inspect", "plan", env=no_gpu)
    assert plan["target"] == "sm_90"
    sources = {source for layer in plan["layers"] for source in layer["sources"]}
    assert sum(source.startswith("Conv_") for source in sources) == 53
    # Norms, activations and residual sums take no launch of their own.
    assert len(plan["layers"]) <= 53 + 5


def test_dump_holds_graphs_and_sources(cli, tmp_path):
    cli("build", "model.onnx", "-o", "plan", "--target", "sm_90", "--dump", "dump", *RANGE)
    assert {".graph", ".cu"} <= {file.suffix for file in (tmp_path / "dump").iterdir()}


def test_progress_is_redrawn_only_on_a_terminal(cli, tmp_path):
    arguments = ["build", "model.onnx", "-o", "plan", "--target", "sm_90", *RANGE]
    plain = cli(*arguments, "--cache", "first").stderr
    assert "swage: compiling" in plain
    assert "\x1b" not in plain

    screen, terminal = pty.openpty()
    command = [cli.program, *arguments, "--cache", "second"]
    subprocess.run(command, cwd=tmp_path, stderr=terminal, check=True)
    drawn = os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    assert b"\rcompiling [" in drawn


@pytest.mark.parametrize(
    "options", [[], ["--threads", 1], ["--streams", 2], ["--transfers", "--no-graph"]], ids=str
)
def test_bench(cli, device, options):
    report = cli.json("bench", "model.onnx", "--device", device, "--runs", 20, *RANGE, *options)
    latency = report["latency_ms"]
    assert report["runs"] == 20
    assert 0 < latency["min"] <= latency["median"] <= latency["p99"]
    assert report["throughput"] > 0
    assert (report["enqueue_us"] > 0) == (device == "cuda")


def test_bench_takes_shapes_from_its_input(cli):
    assert "ms median" in cli("bench", "model.onnx", "--input", "in.npz").stdout


@pytest.mark.parametrize(
    ("scale", "options", "status"),
    [
        (1, [], 0),
        (1.002, [], 1),
        (1.002, ["--precision", "fp16"], 0),
        (1.002, ["--precision", "fp16", "--fast-io"], 0),
        (1.02, ["--precision", "fp16"], 1),
        (1.02, ["--rtol", 0.03], 0),
        (1.02, ["--atol", 1e-4], 1),
        (np.nan, [], 1),
    ],
)
def test_check_judges_by_precision_or_tolerance(cli, tmp_path, device, scale, options, status):
    np.savez(tmp_path / "scaled.npz", y=np.load(tmp_path / "expected.npz")["y"] * scale)
    files = ["--input", "in.npz", "--expect", "scaled.npz"]
    report = cli.json("check", "model.onnx", "--device", device, *files, *options, status=status)
    assert report["passed"] == (status == 0)


def test_check_reports_both_errors(cli, tmp_path):
    y = np.load(tmp_path / "expected.npz")["y"]
    np.savez(tmp_path / "doubled.npz", y=2 * y)
    report = cli.json("check", "model.onnx", "-i", "in.npz", "--expect", "doubled.npz", status=1)
    [output] = report["samples"][0]["outputs"]
    assert output["relative_l2"] == pytest.approx(0.5, rel=1e-5)
    assert output["max_absolute"] == pytest.approx(y.max(), rel=1e-5)


def test_check_wants_integers_exact(cli, tmp_path):
    (tmp_path / "model.onnx").write_bytes(small_models.identity([1], np.int64))
    np.savez(tmp_path / "in.npz", x=[2**60])
    np.savez(tmp_path / "expected.npz", y=[2**60 + 1])
    result = cli("check", "model.onnx", "--input", "in.npz", "--expect", "expected.npz", status=1)
    assert "FAILED" in result.stdout


@pytest.mark.parametrize("options", [["--input", "in.npz"], RANGE], ids=["file", "random"])
def test_check_falls_back_on_the_reference(cli, device, options):
    report = cli.json("check", "model.onnx", "--device", device, *options)
    assert [sample["expected"] for sample in report["samples"]] == ["reference"]


def test_check_covers_a_folder_with_one_engine(cli, tmp_path):
    (tmp_path / "data").mkdir()
    for name, batch, error in [("a", 3, 0), ("b", 1, 1), ("c", 7, 0)]:
        x = normal(batch, 4)
        np.savez(tmp_path / f"data/{name}.inputs.npz", x=x)
        np.savez(tmp_path / f"data/{name}.expected.npz", y=dense_output(x) + error)
    report = cli.json("check", "model.onnx", "--data", "data", status=1)
    assert [sample["outputs"][0]["passed"] for sample in report["samples"]] == [True, False, True]


def test_inspect_a_plan(cli):
    cli("build", "model.onnx", "-o", "plan", "--device", "cpu", *RANGE)
    plan = cli.json("inspect", "plan")
    assert {"format_version", "arena_bytes"} <= plan.keys()
    assert plan["target"] == "cpu"
    assert [(x["name"], x["shape"], x["max"]) for x in plan["inputs"]] == [("x", [-1, 4], [8, 4])]
    assert {name for layer in plan["layers"] for name in layer["sources"]} >= {
        "project",
        "activate",
    }
    assert "f32[1..8, 4]" in cli("inspect", "plan").stdout


def test_inspect_builds_a_model_once_its_shapes_are_known(cli):
    model = cli.json("inspect", "model.onnx")
    assert model["inputs"] == [{"name": "x", "dtype": "f32", "shape": ["batch", 4]}]
    assert model["operators"] == {"MatMul": 1, "Relu": 1}
    assert "layers" not in model
    assert cli.json("inspect", "model.onnx", *RANGE)["layers"]


def test_inspect_lists_every_unsupported_node(cli, tmp_path):
    (tmp_path / "model.onnx").write_bytes(small_models.unsupported())
    model = cli.json("inspect", "model.onnx", status=2)
    assert [node["name"] for node in model["unsupported"]] == ["first", "second"]


def test_the_page_of_operators_is_current(cli):
    page = Path(__file__).parents[2] / "docs" / "operators.md"
    assert page.read_text() == cli("operators").stdout, "run: swage operators >docs/operators.md"
