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
CASES = [f"{model}:{batch}" for batch in BATCHES for model in MODELS] + ["conv7x7:1"]


@dataclass(frozen=True)
class Result:
    model: str
    batch: int
    ms: float
    peer_ms: float
    error: float
    kernels: int
    build_s: float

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


def measure(folder: Path, case: str, peer_ms: float, options: list[str]) -> Result:
    """A failed check raises: a time counts only for a right answer."""
    stem = stem_of(folder, case)
    inputs = ["--input", f"{stem}.inputs.npz"]
    with tempfile.TemporaryDirectory() as scratch:
        plan = Path(scratch, "plan.swage")
        cache = [] if "--cache" in options else ["--cache", scratch]
        fp16 = ["--device", "cuda", "--precision", "fp16", "--fast-io"]
        built = swage("build", f"{stem}.onnx", "-o", plan, *fp16, *cache, *options)
        checked = swage("check", plan, *inputs, "--expect", f"{stem}.expected.npz")
        timed = swage("bench", plan, *inputs)
    model, batch = case.split(":")
    return Result(
        model=model,
        batch=int(batch),
        ms=timed["latency_ms"]["median"],
        peer_ms=peer_ms,
        error=max(output["relative_l2"] for output in checked["samples"][0]["outputs"]),
        kernels=len(built["layers"]),
        build_s=built["build_seconds"],
    )


def print_table(results: list[Result]) -> None:
    print("| Model | Batch | Swage, ms | Peer, ms | Speed-up | Error | Kernels | Build, s |")
    print("|---" * 8 + "|")
    for r in results:
        print(
            f"| {r.model} | {r.batch} | {r.ms:.3f} | {r.peer_ms:.3f} | {r.speedup:.2f} "
            f"| {r.error:.1e} | {r.kernels} | {r.build_s:.0f} |"
        )
    for batch in BATCHES:
        speedups = [r.speedup for r in results if r.batch == batch and r.model in MODELS]
        if speedups:
            mean = statistics.geometric_mean(speedups)
            print(f"\nAt batch {batch}, the mean of {len(speedups)} speed-ups is {mean:.2f}.")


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
    print_table(results)
    if args.chart:
        from chart import draw_speedups

        draw_speedups({(r.model, r.batch): r.speedup for r in results}, args.chart)


if __name__ == "__main__":
    main()
