"""Samples stream: the peak of a build's memory does not depend on how many there are."""

import os
import subprocess
import sys

import numpy as np
import pytest
from calibration_models import dense_stack
from onnx_models import normal

SHAPE = (1, 4096, 32)  # half a megabyte
FEW, MANY = 48, 304
MOST_GROWTH_MB = 16  # of the 128 that the further samples take

# A child's peak starts at its parent's size, so a small process goes between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""

GENERATE = f"""
import sys, numpy as np, swage
device, count = sys.argv[1:]
# All are alike: other scales would need other kernels, and the compiler takes 40 MB.
samples = (np.random.default_rng(0).standard_normal({SHAPE}, np.float32) for _ in range(int(count)))
swage.build("model.onnx", device=device, precision="int8", calibrate=samples)
"""


@pytest.fixture
def assert_steady(tmp_path, monkeypatch):
    """Takes a function from the number of samples to a command."""
    (tmp_path / "model.onnx").write_bytes(dense_stack({"/a": 1, "/b": 1}, SHAPE))
    # AddressSanitizer would hold back 256 MB of what is freed.
    monkeypatch.setenv("ASAN_OPTIONS", os.getenv("ASAN_OPTIONS", "") + ":quarantine_size_mb=1")

    def check(command_for):
        def peak_mb(count):
            command = [sys.executable, "-c", MEASURE, *map(str, command_for(count))]
            return float(subprocess.check_output(command, cwd=tmp_path))

        peak_mb(FEW)  # fills the kernel cache, since compiling would hide any growth
        assert peak_mb(MANY) - peak_mb(FEW) < MOST_GROWTH_MB

    return check


def save_as_one_file(folder, count):
    np.savez(folder / "all.npz", x=np.repeat(normal(*SHAPE), count, axis=0))


def save_as_many_files(folder, count):
    np.save(folder / "0.npy", normal(*SHAPE))
    for number in range(1, count):
        (folder / f"{number}.npy").hardlink_to(folder / "0.npy")


@pytest.mark.parametrize(
    ("save", "options"),
    [
        (save_as_one_file, "--precision int8"),
        (save_as_many_files, "--precision int8"),
        (save_as_many_files, "--precision fp16 --max-error 0.01"),
    ],
    ids=["one file", "many files", "max-error"],
)
def test_files(assert_steady, cli, tmp_path, device, save, options):
    for count in (FEW, MANY):
        (tmp_path / str(count)).mkdir()
        save(tmp_path / str(count), count)
    build = [cli.program, "build", "model.onnx", "-o", "plan", "--device", device, *options.split()]
    assert_steady(lambda count: [*build, "--calibrate", count])


def test_a_generator(assert_steady, device):
    assert_steady(lambda count: [sys.executable, "-c", GENERATE, device, count])
