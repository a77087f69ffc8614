"""Adds to a wheel from auditwheel the licences of the others' code in it. Needs Debian's dpkg."""

import importlib.metadata
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

# Libraries that are compiled in, so that no file of the wheel shows them.
DEBIAN_HEADERS = [
    "libcli11-dev",
    "libflatbuffers-dev",
    "libprotozero-dev",
    "libstb-dev",
    "libxxhash-dev",
    "nlohmann-json3-dev",
]
PYTHON_HEADERS = ["nanobind", "nvidia-nvtx"]


def debian_package(bundled: Path) -> str:
    name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", bundled.name)  # auditwheel's mark
    return subprocess.check_output(["dpkg-query", "-S", f"*/{name}"], text=True).split(":")[0]


def licenses(tree: Path) -> Iterator[tuple[str, str]]:
    for package in [*map(debian_package, tree.glob("*.libs/*")), *DEBIAN_HEADERS]:
        text = Path("/usr/share/doc", package, "copyright").read_text()
        yield package, text
        # Debian only points to the commonest texts.
        for common in Path("/usr/share/common-licenses").iterdir():
            if str(common) in text:
                yield f"common-licenses/{common.name}", common.read_text()
    for package in PYTHON_HEADERS:
        files = importlib.metadata.files(package) or []
        [license_file] = (file for file in files if file.parent.name == "licenses")
        yield package, license_file.read_text()
    # nanobind holds this library, whose licence is only at the top of its headers.
    nanobind = importlib.metadata.distribution("nanobind")
    header = nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h").read_text()
    yield "robin-map", header[: header.index("#ifndef")]


def add_licenses(wheel: Path) -> None:
    tool = [sys.executable, "-m", "wheel"]
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([*tool, "unpack", "--dest", scratch, wheel], check=True)
        [tree] = Path(scratch).iterdir()
        [folder] = tree.glob("*.dist-info/licenses")
        (folder / "common-licenses").mkdir(exist_ok=True)
        for name, text in licenses(tree):
            (folder / name).write_text(text)
        subprocess.run([*tool, "pack", "--dest-dir", wheel.parent, tree], check=True)


if __name__ == "__main__":
    add_licenses(Path(sys.argv[1]))
