#!/usr/bin/env python3
"""Runs the plugin of snake.cu between two other layers, and prints its error.

cmake -B build -Dswage_DIR="$(python -c 'import swage; print(swage.get_lib())')/cmake/swage"
cmake --build build
python run.py build/libsnake.so
"""

import argparse

import numpy as np

import swage


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("library")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()

    swage.load_plugin(args.library)
    net = swage.Network()
    samples = net.input("samples", ["length"])
    net.output("shaped", net.op("Snake", samples * 2, alpha=0.5) + 1)
    engine = swage.build(net, device=args.device, dims={"length": (1, 1000, 16000)})

    x = np.linspace(-3, 3, 1001, dtype=np.float32)
    error = engine.run({"samples": x})["shaped"] - (2 * x + 2 * np.sin(x) ** 2 + 1)
    print(f"largest error: {np.abs(error).max():.1e}")


if __name__ == "__main__":
    main()
