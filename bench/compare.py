#!/usr/bin/env python3
"""Exports, builds, checks and times the benchmark cases beside the peer, and prints the table.

    compare.py models --chart docs/speedup.svg
    compare.py models --cases resnet50:1 vit_b16:32 -- --tactics own

What follows `--` goes to `swage build`. The folder keeps the models and the peer's times, and a
later run takes them from there. Needs a GPU, the `swage` command, and what zoo.py needs.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
MODELS = ["resnet50", "mobilenet_v2", "mobilevit_s", "yolov5s", "quartznet", "bert_base", "vit_b16"]
BATCHES = [1, 32]
OTHER_MODELS = ["efficientnet_b0", "convnext_t", "swin_t"]  # outside the means
CASES = [f"{model}:{batch}" for batch in BATCHES for model in MODELS + OTHER_MODELS] + ["conv7x7:1"]


@dataclass(frozen=True)
class Result:
    model: str
    batch: int
    ms: float
    peer_ms: float
    error: float
    kernels: int
    floor_ms: float
    build_s: float
    untuned_ms: float

    @property
    def speedup(self) -> float:
        return self.peer_ms / self.ms


def output_of(*command: object) -> str:
    arguments = [str(part) for part in command]
    return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, text=True).stdout


def swage(*arguments: object) -> Any:
    return json.loads(output_of("swage", *arguments, "--json"))


def stem_of(folder: Path, case: str) -> Path:
    return folder / case.replace(":", "-b")


def export_missing(folder: Path, cases: list[str]) -> None:
    missing = [case for case in cases if not Path(f"{stem_of(folder, case)}.onnx").exists()]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda c: output_of(sys.executable, HERE / "zoo.py", folder, c), missing))


def peer_times(folder: Path, cases: list[str]) -> dict[str, float]:
    path = folder / "peer.json"
    times: dict[str, float] = json.loads(path.read_text()) if path.exists() else {}
    if missing := [case for case in cases if case not in times]:
        for line in output_of(sys.executable, HERE / "peers.py", "compile", *missing).splitlines():
            row = json.loads(line)
            if row["ms"] is not None:
                times[row["case"]] = row["ms"]
        path.write_text(json.dumps(times, indent=2))
    return times


def build(stem: Path, plan: Path, *options: object) -> Any:
    return swage("build", f"{stem}.onnx", "-o", plan, "--precision=fp16", "--fast-io", *options)


def time_and_error(stem: Path, plan: Path) -> tuple[float, float]:
    """A failed check raises: a time counts only for a right answer."""
    inputs = ["--input", f"{stem}.inputs.npz"]
    checked = swage("check", plan, *inputs, "--expect", f"{stem}.expected.npz")
    error = max(output["relative_l2"] for output in checked["samples"][0]["outputs"])
    return swage("bench", plan, *inputs)["latency_ms"]["median"], error


def measure(folder: Path, case: str, peer_ms: float, options: list[str]) -> Result:
    stem = stem_of(folder, case)
    with tempfile.TemporaryDirectory() as scratch:
        plan = Path(scratch, "plan.swage")
        cache = [] if "--cache" in options else ["--cache", scratch]
        built = build(stem, plan, "--device=cuda", *cache, *options)
        ms, error = time_and_error(stem, plan)
        layers = swage("profile", plan, "--rounds=1")["layers"]
        build(stem, plan, "--target", built["target"], *cache, *options)
        untuned_ms, _ = time_and_error(stem, plan)
    model, batch = case.split(":")
    return Result(
        model=model,
        batch=int(batch),
        ms=ms,
        peer_ms=peer_ms,
        error=error,
        kernels=len(layers),
        floor_ms=sum(layer["floor_ms"] for layer in layers),
        build_s=built["build_seconds"],
        untuned_ms=untuned_ms,
    )


def print_table(results: list[Result]) -> None:
    print("| Model | Swage | Peer | Speed-up | Kernels | Floor | Error | Untuned | Build, s |")
    print("|---" * 9 + "|")
    for r in results:
        print(
            f"| {r.model} | {r.ms:.3f} | {r.peer_ms:.3f} | {r.speedup:.2f} | {r.kernels} "
            f"| {r.floor_ms:.3f} | {r.error:.1e} | {r.untuned_ms:.3f} | {r.build_s:.0f} |"
        )
    if counted := [r for r in results if r.model in MODELS]:
        speedup = statistics.geometric_mean(r.speedup for r in counted)
        untuned = statistics.geometric_mean(r.untuned_ms / r.ms for r in counted)
        print(f"\nMeans of {len(counted)}: speed-up {speedup:.2f}, untuned / tuned {untuned:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", nargs="+", default=CASES, metavar="NAME:BATCH")
    parser.add_argument("--chart", type=Path, help="draw the speed-ups here; needs matplotlib")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args = parser.parse_args(sys.argv[1:split])
    args.folder.mkdir(parents=True, exist_ok=True)

    export_missing(args.folder, args.cases)
    peer = peer_times(args.folder, args.cases)
    results = []
    for case in args.cases:
        results.append(measure(args.folder, case, peer.get(case, math.nan), sys.argv[split + 1 :]))
        print(json.dumps(asdict(results[-1])), file=sys.stderr, flush=True)
    for batch in sorted({r.batch for r in results}):
        print(f"\nBatch {batch}, in milliseconds:\n")
        print_table([r for r in results if r.batch == batch])
    if args.chart:
        from chart import draw_speedups

        counted = {(r.model, r.batch): r.speedup for r in results if r.model in MODELS}
        draw_speedups(counted, args.chart)


if __name__ == "__main__":
    main()
