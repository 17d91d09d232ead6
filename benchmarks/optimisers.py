"""Each optimiser in 30 dimensions, 50 × 500, beside mealpy's where it has one."""

import json
import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Result, best_time
from clearwell.search import METHODS, PROBLEMS, minimize


def run() -> Iterator[Result]:
    if "MEALPY_PYTHON" not in os.environ:
        raise SystemExit("Set MEALPY_PYTHON to an interpreter that has benchmarks/requirements-mealpy.txt.")
    script = Path(__file__).with_name("optimisers_mealpy.py")
    peers = json.loads(subprocess.check_output([os.environ["MEALPY_PYTHON"], "-I", script]))
    for method in METHODS:
        for name in ("sphere", "rastrigin"):
            search = partial(minimize, PROBLEMS[name].objective(), PROBLEMS[name].bounds(), method=method)
            note = f"median best {np.median([search(seed=seed).fun for seed in range(3)]):.3g}"
            work, ours = f"{method}, {name}", best_time(partial(search, seed=0))
            if peer := peers.get(f"{method} {name}"):
                yield Result(work, ours, "mealpy", peer[0], note=f"{note} and {peer[1]:.3g}")
            else:
                yield Result(work, ours, note=note)
