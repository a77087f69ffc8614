"""Where the native parts are, in an installed package or in a build tree."""

from pathlib import Path

from swage import _native


def prefix() -> Path:
    """The folder that holds bin, include and lib."""
    return _native.runtime_library().resolve().parents[1]


def get_include() -> str:
    """The folder of the C++ headers."""
    return str(prefix() / "include")


def get_lib() -> str:
    """The folder of the C++ libraries. The CMake package is in its cmake/swage."""
    return str(prefix() / "lib")
