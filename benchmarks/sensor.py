"""An hourly forecast with the default model, in Python: its fit, and one step.

It uses only the public calls, so it measures an earlier release too: put that one's `src` on PYTHONPATH.
"""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

import clearwell
from benchmarks.harness import Result, best_time
from clearwell import simulate

SEED = 11  # nothing was tuned to this plant
HOURS, STEPS = 7000, 300


def run() -> Iterator[Result]:
    hours = simulate.outfall(SEED, HOURS + STEPS)
    fit = partial(clearwell.fit, hours[:HOURS], "COD", horizon="1h", limit=35)
    sensor = fit()  # which also loads the compiled code
    started = time.process_time()
    seconds = best_time(fit, 2)
    busy = (time.process_time() - started) / 2
    note = f"{busy:.1f} s of processor time; RMSE {sensor.validations[0].scores.rmse:.4f}"
    yield Result(f"`fit` on {HOURS:,} hours of six signals", seconds, note=note)

    steps = [best_time(partial(sensor.update, row), 1) for row in hours[HOURS:].iter_slices(1)]
    note = f"mean {1000 * np.mean(steps):.1f} ms, of {STEPS} steps"
    yield Result(
        "`update` with one hour's readings, median", 1000 * float(np.median(steps)), unit="ms", note=note
    )
