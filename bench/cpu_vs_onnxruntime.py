"""Time an ONNX model on Swage's CPU back end and on ONNX Runtime, side by side, in FP32.

    python bench/cpu_vs_onnxruntime.py resnet50-b1.onnx --threads 1 4

The inputs are those that zoo.py wrote beside the model.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

import swage

# Both libraries keep their threads spinning after a run, which would slow the other one's turn.
SETTLE_SECONDS = 0.3
RUNS_IN_TURN = 5


def open_session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def time_turn(run: Callable[[], object]) -> list[float]:
    """Return the milliseconds of a few runs, after one that wakes threads and fills caches."""
    time.sleep(SETTLE_SECONDS)
    run()
    times = []
    for _ in range(RUNS_IN_TURN):
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) * 1e3)
    return times


def compare(model: Path, engine: swage.Engine, threads: int, turns: int) -> str:
    session = open_session(model, threads)
    context = engine.context(threads=threads)
    inputs = dict(np.load(model.with_suffix(".inputs.npz")))
    pairs = zip(context.run(inputs).values(), session.run(None, inputs), strict=True)
    error = np.max([np.abs(got - wanted).max() / np.abs(wanted).max() for got, wanted in pairs])

    ours: list[float] = []
    theirs: list[float] = []
    for _ in range(turns):
        ours += time_turn(lambda: context.run(inputs))
        theirs += time_turn(lambda: session.run(None, inputs))
    figures = [
        f"{name} {pick(ours):.2f} ms against {pick(theirs):.2f} ms "
        f"({pick(ours) / pick(theirs):.2f}x)"
        for name, pick in (("median", statistics.median), ("least", np.min))
    ]
    return f"threads {threads}: {', '.join(figures)}, error {error:.1e} of the largest output"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path)
    parser.add_argument("--threads", type=int, nargs="+", default=[1], help="counts to try")
    parser.add_argument("--turns", type=int, default=8, help="turns that each library gets")
    args = parser.parse_args()

    engine = swage.build(args.model, precision="fp32", device="cpu")
    print(f"{args.model.name}: Swage against ONNX Runtime {onnxruntime.__version__}")
    for threads in args.threads:
        print(compare(args.model, engine, threads, args.turns), flush=True)


if __name__ == "__main__":
    main()
