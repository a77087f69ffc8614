"""A full disk, a killed build and a bad cache each give a clear error or a clean recovery."""

import contextlib
import os
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import small_models
from fake_gpu import FAKE_GPU
from onnx_models import node
from small_models import declare, normal

import swage

CUDA_BUILD = ["build", "model.onnx", "--target", "sm_90"]
CPU_BUILD = ["build", "model.onnx", "--device", "cpu"]


def write_model(folder):
    """Two kernels and 64 KiB of weights. The input and the output have 2 KiB each."""
    nodes = [node("MatMul", ["x", "w"], ["t"]), node("Softmax", ["t"], ["y"])]
    ports = [[declare(name, [4, 128])] for name in "xy"]
    model = small_models.serialize(nodes, *ports, {"w": normal(128, 128)})
    (folder / "model.onnx").write_bytes(model)
    np.save(folder / "in.npy", normal(4, 128))


@pytest.fixture(autouse=True)
def model(tmp_path):
    write_model(tmp_path)


@pytest.fixture(scope="module")
def sound_plan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    write_model(folder)
    swage.build(folder / "model.onnx", target="sm_90", cache=folder / "cache").save(folder / "plan")
    return (folder / "plan").read_bytes()


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run_with_full_disk(cli, *arguments):
    """Each write fails halfway, at a limit on the size of files."""
    return subprocess.run(
        ["prlimit", "--fsize=16", cli.program, *arguments],
        cwd=cli.folder,
        capture_output=True,
        text=True,
    )


def build_with_cache(cli, plan="plan"):
    result = cli(*CUDA_BUILD, "--cache", "cache", "-o", plan)
    return (cli.folder / plan).read_bytes(), result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "build model.onnx -o out",
        "run model.onnx -i in.npy -o out",
        "bench model.onnx --runs 2 --csv out",
        "build model.onnx -o plan --dump dumped",
        "build model.onnx -o plan --precision int8 --calibrate in.npy --calibration-cache new",
    ],
)
def test_a_full_disk_is_named_and_spoils_no_file(cli, tmp_path, command):
    runs_model = not command.startswith("build") or "--calibrate" in command
    if runs_model and cli.is_sanitized:
        pytest.skip("a sanitized build has LLVM's OpenMP, which cannot start without a 1 kB file")
    if "--csv" not in command:
        (tmp_path / "out").write_text("precious")
    before = files_in(tmp_path)
    result = run_with_full_disk(cli, *command.split(), "--device", "cpu")
    assert result.returncode == 2, result.stderr
    assert "cannot be written" in result.stderr
    assert "has room" in result.stderr
    assert files_in(tmp_path) == before


def test_a_program_goes_on_after_a_full_disk(tmp_path):
    script = """if True:
        import resource, swage
        engine = swage.build("model.onnx", device="cpu")
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
        try:
            engine.save("plan")
        except swage.InputError as error:
            print(error)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        engine.save("plan")
    """
    output = subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True)
    assert "File too large" in output
    assert swage.load(tmp_path / "plan").run({"x": normal(4, 128)})["y"].shape == (4, 128)


def test_a_full_cache_costs_a_warning(cli, tmp_path):
    result = run_with_full_disk(cli, *CUDA_BUILD, "--cache", "cache", "-o", os.devnull)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("without saving to the cache") == 1
    assert not files_in(tmp_path / "cache")


def test_a_writer_that_dies_halfway_leaves_the_old_plan(tmp_path):
    script = """if True:
        import resource, signal, swage
        engine = swage.build("model.onnx", device="cpu")
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        engine.save("plan")
    """
    (tmp_path / "plan").write_text("precious")
    before = files_in(tmp_path)
    result = subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path)
    assert result.returncode == -signal.SIGXFSZ
    assert (tmp_path / "plan").read_text() == "precious"
    with contextlib.suppress(OSError):  # where files can have no name, none is left either
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
        assert files_in(tmp_path) == before


def test_a_build_may_be_killed_at_any_moment(cli, tmp_path, sound_plan):
    start = time.monotonic()
    cli(*CUDA_BUILD, "--cache", "other", "-o", os.devnull)
    seconds = time.monotonic() - start
    for share in np.linspace(0.1, 1, 7):
        command = [cli.program, *CUDA_BUILD, "--cache", "cache", "-o", "plan"]
        with subprocess.Popen(command, cwd=tmp_path) as build:
            with contextlib.suppress(subprocess.TimeoutExpired):
                build.wait(share * seconds)
            build.kill()
        assert not (tmp_path / "plan").exists() or (tmp_path / "plan").read_bytes() == sound_plan
    assert build_with_cache(cli)[0] == sound_plan


@pytest.mark.parametrize("plans", ["abc", "aaa"])
def test_builds_share_a_cache_and_even_their_output(cli, tmp_path, sound_plan, plans):
    with ThreadPoolExecutor() as pool:
        for plan, log in pool.map(lambda name: build_with_cache(cli, name), plans):
            assert plan == sound_plan
            assert "cache" not in log
    assert not list(tmp_path.rglob("*.partial"))


def test_damaged_cache_entries_are_made_again(cli, tmp_path, sound_plan):
    build_with_cache(cli)
    entries = files_in(tmp_path / "cache")
    assert entries
    for damage in (
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
    ):
        for path, content in entries.items():
            path.write_bytes(damage(content))
        assert build_with_cache(cli)[0] == sound_plan
        assert files_in(tmp_path / "cache") == entries


def test_a_cache_that_is_no_folder_costs_a_warning(cli, tmp_path, sound_plan):
    (tmp_path / "cache").write_text("precious")
    plan, log = build_with_cache(cli)
    assert plan == sound_plan
    assert "without saving to the cache" in log
    assert (tmp_path / "cache").read_text() == "precious"


def test_a_read_only_cache_is_read(cli, tmp_path, sound_plan):
    build_with_cache(cli)
    lost, *kept = sorted(files_in(tmp_path / "cache"))
    lost.unlink()
    # Permissions do not bind root, but nobody can put a file in the place of a folder.
    lost.mkdir()
    times = [path.stat().st_mtime_ns for path in kept]
    lost.parent.chmod(0o555)
    plan, log = build_with_cache(cli)
    lost.parent.chmod(0o755)
    assert plan == sound_plan
    assert "without saving to the cache" in log
    assert kept
    assert [path.stat().st_mtime_ns for path in kept] == times


def test_saving_keeps_links_and_permissions_and_takes_any_name(cli, tmp_path):
    real = tmp_path / ("n" * 255)
    real.touch(0o600)
    (tmp_path / "latest").symlink_to(real.name)
    cli(*CPU_BUILD, "-o", "latest")
    assert (tmp_path / "latest").is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
    assert cli.json("inspect", real.name)["target"] == "cpu"


def test_a_loaded_engine_outlives_the_replacement_of_its_plan(cli, tmp_path):
    cli(*CPU_BUILD, "-o", "plan")
    engine, inputs = swage.load(tmp_path / "plan"), {"x": normal(4, 128)}
    expected = engine.run(inputs)["y"]
    swage.build(small_models.dense(2), device="cpu").save(tmp_path / "plan")
    np.testing.assert_array_equal(engine.run(inputs)["y"], expected)


def test_a_plan_too_large_for_the_gpu_says_how_much_it_needs(cli, tmp_path):
    (tmp_path / "large.onnx").write_bytes(small_models.identity(["rows", 1 << 20]))
    np.save(tmp_path / "in.npy", np.zeros((1, 1 << 20), np.float32))
    cli("build", "large.onnx", "--target", "sm_90", "--dim", "rows=1,1,100000", "-o", "plan")
    message = cli("run", "plan", "-i", "in.npy", status=3, env=FAKE_GPU).stderr
    assert "out of memory" in message
    assert "800000.0 MiB is needed" in message
