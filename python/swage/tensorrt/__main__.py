"""Runs a script in which `import tensorrt` gives swage.tensorrt."""

import runpy
import sys
from pathlib import Path

import swage.tensorrt


def main() -> None:
    if len(sys.argv) < 2 or not Path(sys.argv[1]).exists():
        print("usage: python -m swage.tensorrt SCRIPT.py [ARGUMENTS]", file=sys.stderr)
        sys.exit(2)
    sys.modules["tensorrt"] = swage.tensorrt
    del sys.argv[0]
    sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
