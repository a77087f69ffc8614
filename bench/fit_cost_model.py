#!/usr/bin/env python3
"""Fits the constants of src/cuda/tactics/cost_model.cpp to the tuner's times, and prints them.

    SWAGE_DEBUG=1 swage build model.onnx -o model.swage --device cuda --cache new 2> model.log
    fit_cost_model.py *.log

Use many models, at small and large batches. Needs NumPy and SciPy.
"""

import argparse
import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Array = NDArray[np.float64]

MULTIPROCESSORS = 132
LINE = re.compile(r"(layer '.*' in \d+ parts): '.*' takes (\S+) us, estimated \S+ from (\d.*)")

# Nanoseconds for one unit of each term, by the card's data sheet. A constant stays near its value
# here unless the times say otherwise.
FIXED = [700, 100, 0.05]
WAITING = [400, 20, 200, 0.3, 0.5, 0.1, 0.005, 200]
MULTIPLYING = [0.6, 0.02]
COPYING = [0.01, 0.2, 0.02, 0.005]
PRIOR = np.array([*FIXED, *WAITING, *MULTIPLYING, *COPYING, 0.18, 700])
PRIOR_WEIGHT = 0.2

# What counts most is the order within one layer.
ORDER_WEIGHT = 2.0


@dataclass(frozen=True)
class Trials:
    contest: NDArray[np.intp]
    us: Array
    family: NDArray[np.intp]
    work: Array  # a row for each of the other numbers in a basis


def read_trials(paths: list[Path]) -> Trials:
    rows: list[list[float]] = []
    for path in paths:
        # Layers may share a name, but then have different floors.
        found = LINE.findall(path.read_text())
        for _, lines in groupby(found, key=lambda line: (line[0], line[2].split()[-1])):
            contest = rows[-1][0] + 1 if rows else 0
            rows += [[contest, float(us), *map(float, basis.split())] for _, us, basis in lines]
    table = np.array(rows).T
    return Trials(table[0].astype(np.intp), table[1], table[2].astype(np.intp), table[3:])


def estimate_us(constants: Array, work: Array) -> Array:
    """As in cost_model.cpp, with a row of `constants` for each column of `work`."""
    blocks, resident, warps, products, copied, accesses, instructions = work[:7]
    stored, steps, trips, cluster, floor_us = work[7:]
    share = blocks / MULTIPROCESSORS
    mine = np.ceil(share)
    waves = np.ceil(mine / resident)
    issues = instructions / np.minimum(warps, 4)
    columns = iter(constants.T)

    def cost(*amounts: Array | float) -> Array:
        return np.asarray(sum(next(columns) * amount for amount in amounts))

    fixed = cost(1, np.minimum(share / resident, 1), instructions)
    limits = [
        waves * cost(1, steps, trips, products, issues, accesses, copied, cluster - 1),
        mine * cost(products, instructions),
        mine * cost(copied, accesses, stored, copied * share / mine),
        mine * cost(instructions),
        cost(floor_us),
    ]
    return np.asarray(fixed + np.cbrt(sum(limit**3 for limit in limits))) / 1000


def fit(trials: Trials) -> Array:
    counts = np.bincount(trials.contest)
    families = trials.family.max() + 1
    weights = (trials.us / np.median(trials.us)) ** 0.15  # long layers are few, but matter more

    def constants(logs: Array) -> Array:
        return np.asarray(PRIOR * np.exp(logs.reshape(families, -1)))

    def residuals(logs: Array) -> Array:
        errors = np.log(estimate_us(constants(logs)[trials.family], trials.work) / trials.us)
        common = (np.bincount(trials.contest, errors) / counts)[trials.contest]
        misses = weights * (common + ORDER_WEIGHT * (errors - common))
        return np.concatenate([misses, PRIOR_WEIGHT * logs])

    start = np.zeros(families * len(PRIOR))
    return constants(least_squares(residuals, start, loss="soft_l1", f_scale=0.2, ftol=1e-4).x)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("logs", nargs="+", type=Path)
    trials = read_trials(parser.parse_args().logs)
    constants = fit(trials)
    for row in constants:
        print("{" + ", ".join(f"{float(f'{value:.3g}'):g}" for value in row) + "},")

    estimates = estimate_us(constants[trials.family], trials.work)
    contests = [trials.contest == contest for contest in np.unique(trials.contest)]
    losses = [trials.us[c][estimates[c].argmin()] / trials.us[c].min() for c in contests]
    print(
        f"{len(trials.us)} times, with a median error of "
        f"{np.median(np.abs(estimates / trials.us - 1)):.1%}. In {len(contests)} layers, the "
        f"favourite takes {np.mean(losses):.3f} times as long as the fastest, as a mean."
    )


if __name__ == "__main__":
    main()
