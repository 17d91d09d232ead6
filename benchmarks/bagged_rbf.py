"""Bagged RW-RBF, beside the same method in NumPy and scikit-learn."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans
from sklearn.metrics import root_mean_squared_error
from sklearn.preprocessing import MinMaxScaler
from threadpoolctl import threadpool_limits

from benchmarks.harness import Result, best_time
from benchmarks.plant_rows import plant_rows
from clearwell.arrays import Floats
from clearwell.kernels.threads import spread
from clearwell.models.rbf import BaggedRBF


def learner(X: Floats, y: Floats, later: Floats, seed: int) -> Floats:
    """One network's predictions for `later`."""
    random, count, cut = np.random.default_rng(seed), math.isqrt(len(y)), round(0.8 * len(y))
    drawn = random.integers(len(y), size=len(y))
    centres = KMeans(count, init="random", n_init=1, tol=0, random_state=seed).fit(X[drawn]).cluster_centers_
    distances = cdist(X, centres, "sqeuclidean")

    def predict(width: float, known: Floats, targets: Floats, wanted: Floats) -> Floats:
        weights = np.linalg.lstsq(np.exp(known / (-2 * width**2)), targets, rcond=1e-10)[0]
        return np.exp(wanted / (-2 * width**2)) @ weights

    early = drawn[drawn < cut]
    held_back = partial(predict, known=distances[early], targets=y[early], wanted=distances[cut:])
    width, stride, failures = pdist(centres).max() / math.sqrt(2 * count), 0.5, 0
    best = np.mean((held_back(width) - y[cut:]) ** 2)
    for _ in range(100):
        trial = np.clip(width + stride * random.uniform(-1, 1), 0.001, 10)
        if (error := np.mean((held_back(trial) - y[cut:]) ** 2)) < best:
            width, best, failures = trial, error, 0
        elif (failures := failures + 1) == 6:
            stride, failures = stride / 2, 0
        if stride <= 0.01:
            break
    return predict(width, distances[drawn], y[drawn], cdist(later, centres, "sqeuclidean"))


def measure(rows: int, columns: int) -> Result:
    X, y = plant_rows(rows + 200, columns, seed=rows)
    X, y, later, truth = X[:rows], y[:rows], X[rows:], y[rows:]
    errors = {}

    def ours() -> None:
        errors["ours"] = root_mean_squared_error(truth, BaggedRBF(random_state=0).fit(X, y).predict(later))

    def theirs(threads: bool) -> None:
        scale = MinMaxScaler().fit(X)
        learn = partial(learner, scale.transform(X), (y - y.min()) / np.ptp(y), scale.transform(later))
        with threadpool_limits(1):
            outputs = spread(learn, range(20)) if threads else [learn(seed) for seed in range(20)]
        errors["theirs"] = root_mean_squared_error(truth, np.mean(outputs, axis=0) * np.ptp(y) + y.min())

    small = rows < 1000  # where the peer may be faster without threads
    peer = min(best_time(partial(theirs, threads), 2 if small else 1) for threads in {True, not small})
    seconds = best_time(ours)
    note = f"RMSE on later rows {errors['ours']:.3f} and {errors['theirs']:.3f}"
    return Result(f"Bagged RW-RBF, {rows} × {columns}", seconds, "NumPy and scikit-learn", peer, note=note)


def run() -> Iterator[Result]:
    BaggedRBF(learners=1).fit(*plant_rows(30, 3))
    for rows, columns in ((24, 5), (365, 5), (365, 20), (3650, 5), (3650, 20)):
        yield measure(rows, columns)
