import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import small_models
from node_tally import NodeTally

import swage


def pytest_configure(config):
    config.pluginmanager.register(NodeTally())


class Cli:
    """Runs the `swage` program in the test's folder, and asserts its exit status."""

    program = Path(swage.get_lib()).parent / "bin" / "swage"

    def __init__(self, folder):
        self.folder = folder

    @property
    def is_sanitized(self):
        return b"__asan_init" in self.program.read_bytes()

    def __call__(self, *arguments, status=0, env=None):
        result = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            errors="replace",
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture
def dense_files(tmp_path):
    """Fills the test's folder with model.onnx, its inputs in.npz and its outputs expected.npz."""
    x = small_models.normal(2, 4)
    (tmp_path / "model.onnx").write_bytes(small_models.dense())
    np.savez(tmp_path / "in.npz", x=x)
    np.savez(tmp_path / "expected.npz", y=small_models.dense_output(x))
