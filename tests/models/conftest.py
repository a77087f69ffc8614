import fcntl
import os
from pathlib import Path

import pytest


@pytest.fixture
def exported(pytestconfig):
    """Calls `export(folder)`, unless an earlier test or run has finished it. Gives the folder."""
    root = Path(os.environ.get("SWAGE_MODELS", pytestconfig.rootpath / "build" / "models"))

    def once(kind, name, export):
        folder = root / kind
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / f"{name}.done").open("a") as marker:
            fcntl.flock(marker, fcntl.LOCK_EX)
            if os.fstat(marker.fileno()).st_size == 0:
                export(folder)
                marker.write("done\n")
        return folder

    return once


def pytest_configure():
    # Each worker of pytest-xdist would otherwise start a thread for every core.
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    if workers > 1:
        os.environ.setdefault("OMP_NUM_THREADS", str(max(os.cpu_count() // workers, 1)))
