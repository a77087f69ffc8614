#!/usr/bin/env python3
"""Compares one bert_base engine for all batches and sequences with static ones. Needs a GPU.

    dynamic_bert.py models

The folder keeps the export. Each engine is checked against PyTorch before it is timed.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import zoo
from compare import swage as command

import swage

RANGES = {"batch": (1, 32), "sequence": (16, 512)}
SEQUENCE = 128
NEW_SHAPES = [(3, 77), (32, 512), (1, 16), (17, 200), (8, 333)]


def export(folder: Path, batches: list[int]) -> Path:
    path = folder / "bert_base-dynamic.onnx"
    if path.exists():
        return path
    model, _ = zoo.load("bert_base", 1)
    with torch.no_grad():
        for batch in batches:
            inputs = zoo.tokens(batch)
            np.savez(f"{path}.{batch}.inputs.npz", **{k: v.numpy() for k, v in inputs.items()})
            np.savez(f"{path}.{batch}.expected.npz", output=model(*inputs.values()).numpy())
        axes = {name: dict(enumerate(RANGES)) for name in inputs}
        torch.onnx.export(
            model, tuple(zoo.tokens(2).values()), path, input_names=list(inputs),
            output_names=["output"], dynamic_axes=axes, opset_version=17, dynamo=False,
        )  # fmt: skip
    return path


def time_engine(model: Path, plan: Path, batch: int, dims: list[str]) -> float:
    options = [part for dim in dims for part in ("--dim", dim)]
    command("build", model, "-o", plan, "--device=cuda", "--precision=fp16", "--fast-io", *options)
    inputs = ["--input", f"{model}.{batch}.inputs.npz"]
    command("check", plan, *inputs, "--expect", f"{model}.{batch}.expected.npz")
    return float(command("bench", plan, *inputs)["latency_ms"]["median"])


def first_run_costs(plan: Path, place: str) -> list[float]:
    """For each new shape, the milliseconds by which its first run exceeds the later ones."""
    context = swage.load(plan).context()

    def run(shape: tuple[int, int]) -> float:
        inputs = dict.fromkeys(("ids", "mask"), torch.ones(shape, dtype=torch.int64, device=place))
        torch.cuda.synchronize()
        start = time.perf_counter()
        context.run(inputs)
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e3

    torch.empty(1 << 26, device="cuda")  # leaves PyTorch's allocator the room for every result
    run((2, SEQUENCE))
    return [run(s) - statistics.median(run(s) for _ in range(9)) for s in NEW_SHAPES]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--batches", type=int, nargs="+", default=[8], help="optimum batch sizes")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    model = export(args.folder, args.batches)
    with tempfile.TemporaryDirectory() as scratch:
        plan = Path(scratch, "plan.swage")
        for batch in args.batches:
            optimum = {"batch": batch, "sequence": SEQUENCE}
            static = time_engine(model, plan, batch, [f"{k}={v}" for k, v in optimum.items()])
            ranges = [f"{k}={low},{optimum[k]},{high}" for k, (low, high) in RANGES.items()]
            dynamic = time_engine(model, plan, batch, ranges)
            print(
                f"batch {batch}: {dynamic:.3f} ms against {static:.3f} ms, {dynamic / static:.2f}x"
            )
            for place in ("cuda", "cpu"):
                costs = zip(NEW_SHAPES, first_run_costs(plan, place), strict=True)
                listed = ", ".join(f"{ms:.2f} ms at {shape}" for shape, ms in costs)
                print(f"  with tensors on {place}, a first run adds {listed}")


if __name__ == "__main__":
    main()
