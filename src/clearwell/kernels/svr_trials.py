"""Many SVR fits to the same rows, as a search needs them.

Distances are measured once. A kernel matrix serves all the trials of a batch that share its γ, and each
fit starts from the solution of the most similar trial of an *earlier* batch. Nothing passes between the
trials of one batch, so the results are the same however they are shared among threads.
"""

import numpy as np

from clearwell.arrays import Floats, Floats32, Ints
from clearwell.kernels import rbf_kernel
from clearwell.kernels.jit import kernel
from clearwell.kernels.simd import WIDTH, lines, load, padded, splat, store
from clearwell.kernels.smo import descend
from clearwell.kernels.svr import TOLERANCE
from clearwell.kernels.threads import parallel_map, thread_count

_REMEMBERED = 2048  # solutions
_STEPS_PER_ROW = 200  # a trial that needs more is all but interpolating, and would be slow to refit
# How much a solution changes with log C, with ε and with log γ.
_SENSITIVITY = np.array([1.0, 16.0, 1.5])


class Trials:
    """Fits standardised `X` and `y` with one batch of settings after another, and predicts `queries`."""

    def __init__(self, X: Floats, y: Floats, queries: Floats):
        origin = rbf_kernel.middle(X)
        rows = rbf_kernel.as_rows(X, origin, 1.0)
        self._within = rbf_kernel.squared_distances(rows, rbf_kernel.as_tiles(rows))
        self._across = rbf_kernel.squared_distances(
            rows, rbf_kernel.as_tiles(rbf_kernel.as_rows(queries, origin, 1.0))
        )
        self._queries = len(queries)
        self._target = padded(len(y))
        self._target[: len(y)] = y
        # A ring of solutions, each as shares of its C. It opens with zeros, which suit any settings.
        self._places, self._shares = np.zeros((3, _REMEMBERED)), np.zeros((_REMEMBERED, len(y)))
        self._solved = 0

    def predict(self, settings: Floats) -> Floats32:
        """A row of predictions for each row of (C, ε, γ); NaN where the fit did not converge."""
        places = np.column_stack([np.log(settings[:, 0]), settings[:, 1], np.log(settings[:, 2])])
        places *= _SENSITIVITY
        shares = np.empty((len(settings), len(self._within)))
        predictions = lines(len(settings), self._across.shape[1])
        known, by_gamma = min(max(self._solved, 1), _REMEMBERED), settings[:, 2].argsort()
        waiting = iter(np.split(by_gamma, np.flatnonzero(np.diff(settings[by_gamma, 2])) + 1))

        def work(_: int) -> None:
            D, across = lines(*self._within.shape), lines(*self._across.shape)
            scratch = lines(3, len(self._target))
            for trials in waiting:
                rbf_kernel.to_distinctness(self._within, settings[trials[0], 2], D)
                rbf_kernel.to_distinctness(self._across, settings[trials[0], 2], across)
                _start(trials, places, self._places, self._shares, known, shares)
                _fit(trials, settings, D, across, self._target, scratch, shares, predictions)

        parallel_map(work, range(min(thread_count(), len(settings))))
        slots = (self._solved + np.arange(len(settings)))[-_REMEMBERED:] % _REMEMBERED
        self._places[:, slots], self._shares[slots] = places[-_REMEMBERED:].T, shares[-_REMEMBERED:]
        self._solved += len(settings)
        return predictions[:, : self._queries]


@kernel
def _start(trials: Ints, places: Floats, earlier: Floats, theirs: Floats, known: int, shares: Floats) -> None:
    """Give each trial the shares of the nearest earlier one."""
    for trial in trials:
        nearest, least = 0, np.inf
        for k in range(known):
            a, b = places[trial, 0] - earlier[0, k], places[trial, 1] - earlier[1, k]
            c = places[trial, 2] - earlier[2, k]
            distance = a * a + b * b + c * c
            if distance < least:
                nearest, least = k, distance
        for i in range(shares.shape[1]):
            shares[trial, i] = theirs[nearest, i]


@kernel
def _fit(
    trials: Ints,
    settings: Floats,
    D: Floats32,
    across: Floats32,
    target: Floats32,
    scratch: Floats32,
    shares: Floats,
    predictions: Floats32,
) -> None:
    residuals, rise, fall, limit = scratch[0], scratch[1], scratch[2], _STEPS_PER_ROW * len(D)
    for trial in trials:
        C, epsilon, weights, out = settings[trial, 0], settings[trial, 1], shares[trial], predictions[trial]
        for i in range(len(weights)):
            weights[i] *= C
        _weigh(D, weights, residuals)
        for at in range(len(target) // WIDTH):
            store(residuals, at, load(residuals, at) + load(target, at))
        steps, intercept = descend(D, weights, residuals, rise, fall, C, epsilon, TOLERANCE, limit)
        _weigh(across, weights, out)
        for i in range(len(out)):
            out[i] = intercept - out[i] if steps < limit else np.nan
        for i in range(len(weights)):
            weights[i] /= C


@kernel
def _weigh(D: Floats32, weights: Floats, out: Floats32) -> None:
    """out = weights @ D."""
    line = len(out) // WIDTH
    for at in range(line):
        store(out, at, splat(0))
    for i in range(len(weights)):
        if weights[i] != 0:
            weight = splat(weights[i])
            for at in range(line):
                store(out, at, load(out, at) + weight * load(D, i * line + at))
