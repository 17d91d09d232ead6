"""The whole GA-SVR search, beside the same memoised search over scikit-learn's SVR on every core."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import sklearn
import sklearn.svm

from benchmarks.harness import Result, best_time
from benchmarks.plant_rows import plant_rows
from clearwell.arrays import Floats
from clearwell.kernels.threads import parallel_map
from clearwell.models.searched_svr import GASVR, SearchedSVR
from clearwell.search import SearchResult, minimize

GENE_UNITS = np.array([0.1, 0.002, 0.002])  # the default grid of GASVR


def search_with_libsvm(X: Floats, y: Floats) -> SearchResult:
    cut = round(0.8 * len(y))

    def error(genes: Floats) -> float:
        C, epsilon, gamma = genes * GENE_UNITS
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            model = sklearn.svm.SVR(C=C, epsilon=epsilon, gamma=gamma).fit(X[:cut], y[:cut])
            return np.abs(model.predict(X[cut:]) - y[cut:]).mean()

    errors = partial(parallel_map, error)  # libsvm releases the GIL
    return minimize(
        errors, [(1, 64)] * 3, method="ga", population=500, iterations=200, integer=True, bits=6, seed=0
    )


def run() -> Iterator[Result]:
    X, y = plant_rows(365, 4, seed=1)
    GASVR(generations=1).fit(X, y)
    SearchedSVR(iterations=1).fit(X, y)
    for rows, columns in ((24, 4), (6000, 30)):
        for model in (GASVR(random_state=0), SearchedSVR(random_state=0)):
            seconds = best_time(partial(model.fit, *plant_rows(rows, columns, seed=1)), 1)
            yield Result(
                f"{type(model).__name__}, {rows} × {columns}", seconds, note=f"{model.n_evaluations_:,} fits"
            )

    model = GASVR(random_state=0)
    ours = best_time(partial(model.fit, X, y), 2)
    start = time.perf_counter()
    peer = search_with_libsvm(X, y)
    theirs = time.perf_counter() - start
    fits = f"{model.n_evaluations_:,} and {peer.nfev:,} fits"
    note = f"{fits}; best errors {model.history_[-1]:.4f} and {peer.fun:.4f}"
    yield Result("GA-SVR, 500 × 200, 365 × 4", ours, "scikit-learn", theirs, note=note)
