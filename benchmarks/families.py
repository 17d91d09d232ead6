"""Building a sensor with each family of the papers' models."""

import warnings
from collections.abc import Iterator
from functools import partial

import clearwell
from benchmarks.harness import Result, best_time
from clearwell import simulate

SEED = 7  # nothing was tuned to this plant
FAMILIES = ("linear", "ga-svr", "lxsawoa-mbp", "bagged-rbf", "wavelet", "qwmgu")


def run() -> Iterator[Result]:
    for model in FAMILIES:
        for rows in (24, 365, 3650):
            sheet = simulate.laboratory(SEED, rows * 2).drop_nulls("BOD5 (mg/L)")[:rows]
            fit = partial(clearwell.fit, sheet, "BOD5", "COD,SS,Ammonia,pH,Flow", model=model)
            with warnings.catch_warnings(action="ignore", category=clearwell.ClearwellWarning):
                seconds = best_time(fit, 2 if rows == 24 else 1)
            yield Result(f"Python `fit`, {model}, {rows:,} results", seconds)
