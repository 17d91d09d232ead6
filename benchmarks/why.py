"""Explanations and what-if from the live service, over HTTP on loopback, with the default model."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import clearwell
from benchmarks import lever_plants as plants
from benchmarks.harness import Result, best_time
from benchmarks.live import served

MANY = 197  # inputs beside the plant's own three
QUESTIONS = {
    "Explanation": "explanation",
    "What-if for three days": "what-if?lever=Dose&to=3&hold=3d",
}


def tables() -> dict[str, pl.DataFrame]:
    hours = plants.simulate(plants.planned, 0, hourly=True, days=365, probe=True).frame
    days = plants.simulate(plants.planned, 0, days=120, probe=True).frame
    extra = np.random.default_rng(0).normal(10, 1, (MANY, len(days)))
    wide = days.with_columns(pl.Series(f"x{i}", values) for i, values in enumerate(extra))
    return {"a year of hours, 3 inputs": hours, "120 days, 200 inputs": wide}


def run() -> Iterator[Result]:
    for what, frame in tables().items():
        with TemporaryDirectory() as name:
            clearwell.fit(frame, "Result").save(model := Path(name, "s.cwm"))
            with served(Path(name, "data"), model) as (service, _):
                for question, path in QUESTIONS.items():
                    seconds = best_time(partial(service.ask, f"/api/sensors/s/{path}"), repeats=15)
                    yield Result(f"{question}, {what}", 1000 * seconds, unit="ms")
