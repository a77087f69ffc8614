"""Swage as a user installs it: into a new virtual environment, far from the checkout."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import small_models
import tuned_kernel
from fake_gpu import FAKE_GPU
from runtime_app import build_app

ROOT = Path(__file__).parents[2]

# What every manylinux system has.
SYSTEM_LIBRARIES = {"c", "m", "dl", "pthread", "rt", "z", "stdc++", "gcc_s"}


def the_wheel():
    [wheel] = ROOT.glob("dist/*.whl")
    return wheel


class Installation:
    def __init__(self, folder, source):
        self.folder = folder
        self.prefix = folder / "an environment"
        hints = ("PYTHONPATH", "LD_LIBRARY_PATH", "SWAGE_")
        self.variables = {
            key: text for key, text in os.environ.items() if not key.startswith(hints)
        }
        subprocess.run([sys.executable, "-m", "venv", self.prefix], check=True)
        self.run("python", "-m", "pip", "install", source)
        self.run("python", "-m", "pip", "install", "swage-engine[cuda]")
        self.lib = Path(self.python("print(swage.get_lib())").strip())

    def run(self, program, *arguments, env=None):
        result = subprocess.run(
            [self.prefix / "bin" / program, *arguments],
            cwd=self.folder,
            env=self.variables | (env or {}),
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def swage(self, command, env=None):
        return self.run("swage", *command.split(), env=env)

    def python(self, code):
        return self.run("python", "-c", f"import numpy as np, swage\n{code}")


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    sources = {"wheel": the_wheel(), "git": f"git+{ROOT.as_uri()}"}
    folder = tmp_path_factory.mktemp(request.param)
    x = small_models.normal(2, 4)
    (folder / "model.onnx").write_bytes(small_models.dense(batch=2))
    (folder / "two.onnx").write_bytes(small_models.sum_and_difference())
    np.savez(folder / "in.npz", x=x)
    np.savez(folder / "expected.npz", y=small_models.dense_output(x))
    return Installation(folder, sources[request.param])


def test_the_wheel_is_small():
    assert the_wheel().stat().st_size < 30e6


def test_the_wheel_has_the_licences_of_what_it_holds():
    with zipfile.ZipFile(the_wheel()) as wheel:
        names = wheel.namelist()
        texts = {
            found[1]: wheel.read(name).decode()
            for name in names
            if (found := re.search(r"dist-info/licenses/(.*[^/])$", name))
        }
    bundled = {name.lower() for name in re.findall(r"\.libs/lib(\w+)-", " ".join(names))}
    assert "dnnl" in bundled
    packaged_as = {"crypto": "ssl"}
    compiled_in = "cli11 flatbuffers nanobind nlohmann nvtx protozero robin-map stb xxhash"
    for library in bundled | set(compiled_in.split()):
        [text] = (text for name, text in texts.items() if packaged_as.get(library, library) in name)
        assert "copyright" in text.lower()
        for common in re.findall(r"/usr/share/(common-licenses/[\w.-]*\w)", text):
            assert common in texts


@pytest.mark.parametrize("installed", ["wheel"], indirect=True, scope="module")
def test_the_wheel_is_self_contained(installed):
    package = installed.lib.parent
    binaries = [*package.rglob("*.so"), package / "bin/swage", package / "lib/swage-tune-worker"]
    listing = subprocess.check_output(["ldd", *binaries], env=installed.variables, text=True)
    found = re.findall(r"lib([\w+]+)\S* => (.*)", listing)
    outside = {name for name, path in found if not path.startswith(str(installed.prefix))}
    assert {"c"} <= outside <= SYSTEM_LIBRARIES


def test_the_command_builds_runs_and_measures(installed):
    installed.swage("build model.onnx -o model.swage")
    installed.swage("run model.swage --input in.npz --output out.npz")
    got, wanted = (np.load(installed.folder / name)["y"] for name in ("out.npz", "expected.npz"))
    np.testing.assert_allclose(got, wanted, rtol=1e-5)
    assert json.loads(installed.swage("bench model.swage --runs 5 --json"))["runs"] == 5
    assert "PASSED" in installed.swage("trtexec --loadEngine=model.swage --duration=0 --warmUp=0")


def test_the_profiler_writes_its_page(installed):
    report = json.loads(installed.swage("profile model.onnx --rounds 3 --html page.html --json"))
    assert report["layers"][0]["ms"] > 0
    assert report["layers"][0]["name"] in (installed.folder / "page.html").read_text()


def test_python_builds_and_runs(installed):
    installed.python("""
import swage.tensorrt
y = swage.build("model.onnx").run(dict(np.load("in.npz")))["y"]
np.testing.assert_allclose(y, np.load("expected.npz")["y"], rtol=1e-5)
""")
    assert (installed.lib.parent / "py.typed").is_file()


def test_nvrtc_comes_from_the_extra(installed):
    maps = installed.python("""
swage.build("model.onnx", target="sm_90", precision="fp16", cache="new").save("gpu.swage")
print(open("/proc/self/maps").read())
""")
    paths = set(re.findall(r"/.*libnvrtc.*", maps))
    assert paths
    assert all(path.startswith(str(installed.prefix)) for path in paths)
    installed.swage("check gpu.swage --device cpu --input in.npz --expect expected.npz")


def test_the_tuner_finds_its_worker_and_cudas_headers(installed):
    spec = {
        "kernel": "fake_double",
        "source": "double.cu",
        "problem_size": 8,
        "arguments": [
            {"dtype": "f32", "shape": [8], "value": 0},
            {"dtype": "f32", "shape": [8], "value": 1},
            {"dtype": "i32", "value": 8},
        ],
        "parameters": {"block_size_x": [32]},
    }
    (installed.folder / "spec.json").write_text(json.dumps(spec))
    (installed.folder / "double.cu").write_text("#include <cuda_fp16.h>" + tuned_kernel.SOURCE)
    report = json.loads(installed.swage("tune spec.json --json", env=FAKE_GPU))
    assert [variant["status"] for variant in report["variants"]] == ["ok"]


def test_a_cmake_project_runs_a_plan(installed, tmp_path):
    app = build_app(tmp_path, installed.lib, ["app", "app_with_everything"])
    installed.swage("build two.onnx -o two.swage --target sm_90")
    command = [app, installed.folder / "two.swage"]
    assert subprocess.check_output([*command, "cpu"], text=True).startswith("6\n")
    maps = subprocess.check_output([*command, "cuda"], env=os.environ | FAKE_GPU, text=True)
    assert not re.search(r"libswage\.|libswage_cpu|dnnl|nvrtc|cudnn|cublas", maps)


def test_the_runtime_is_small(installed):
    assert (installed.lib / "libswage_runtime.so").stat().st_size < 3e6
