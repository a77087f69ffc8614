"""TensorRT's headers compile as C++11 and under nvcc, and a program links to the package."""

import shutil
import subprocess
from pathlib import Path

import pytest

import swage

HEADERS = Path(swage.get_include(), "swage/tensorrt")
NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")

PROGRAM = """
struct Logger : nvinfer1::ILogger {
  void log(Severity, const char*) override {}
};

int main() {
  Logger logger;
  nvinfer1::IBuilder* builder = nvinfer1::createInferBuilder(logger);
  nvinfer1::INetworkDefinition* network = builder->createNetworkV2(0);
  const bool is_implicit = network->hasImplicitBatchDimension();
  delete network;
  builder->destroy();
  return is_implicit == (NV_TENSORRT_MAJOR == 8) ? 0 : 1;
}
"""


def source():
    return "".join(f"#include <{header.name}>\n" for header in HEADERS.glob("*.h")) + PROGRAM


@pytest.mark.parametrize("version", [8, 10])
def test_a_cpp11_program_builds_and_runs(version, tmp_path):
    (tmp_path / "app.cpp").write_text(source())
    flags = f"-std=c++11 -Wall -Wextra -Werror -pedantic -DSWAGE_TENSORRT_VERSION={version}".split()
    library = [f"-L{swage.get_lib()}", f"-Wl,-rpath,{swage.get_lib()}", "-lswage_tensorrt"]
    subprocess.run(["c++", *flags, f"-I{HEADERS}", "app.cpp", *library], cwd=tmp_path, check=True)
    assert subprocess.call([tmp_path / "a.out"]) == 0


@pytest.mark.skipif(NVCC is None, reason="no nvcc")
def test_nvcc_compiles_them(tmp_path, monkeypatch):
    monkeypatch.delenv("LD_PRELOAD", raising=False)  # a sanitizer's runtime crashes nvcc
    (tmp_path / "app.cu").write_text(source())
    command = [NVCC, "-std=c++14", "-Werror=all-warnings", f"-I{HEADERS}", "-c", "app.cu"]
    assert subprocess.call(command, cwd=tmp_path) == 0
