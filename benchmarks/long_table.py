"""Each family of estimators on 100,000 rows, in a process of its own: its peak memory, or its refusal."""

import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.preprocessing import scale

from benchmarks.harness import Result
from clearwell import ClearwellError
from clearwell.sensor.ensemble.registry import make_estimator

MODELS = ("svr", "ga-svr", "pso-svr", "lxsawoa-mbp", "lxsawoa-bp", "bagged-rbf", "rbf", "wavelet", "qwlstm")


def run() -> Iterator[Result]:
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        yield from pool.map(_measure, MODELS)


def _measure(model: str) -> Result:
    x, y = map(scale, make_friedman1(100_000, 12, noise=1, random_state=0))
    start, outcome = time.perf_counter(), "fitted"
    try:
        make_estimator(model).fit(np.reshape(x, (-1, 3, 4)) if model == "qwlstm" else x, y)
    except ClearwellError:
        outcome = "refused, naming another model,"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return Result(
        f"{model}, 100,000 × 12", peak, unit="MB", note=f"{outcome} in {time.perf_counter() - start:.1f} s"
    )
