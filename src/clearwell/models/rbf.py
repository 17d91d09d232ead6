"""Radial basis networks: plain, with a width found by random walk, and bagged (Tang et al. 2023)."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist
from sklearn.base import clone

from clearwell.arrays import Floats
from clearwell.errors import ClearwellError
from clearwell.kernels import radial
from clearwell.kernels.clusters import k_means
from clearwell.kernels.threads import spread, thread_count
from clearwell.models.base import Regressor, Scale
from clearwell.progress import stage
from clearwell.search import minimize

_NARROWEST, _WIDEST = 0.001, 10.0
_FIRST_STRIDE, _LAST_STRIDE = 0.5, 0.01
_PATIENCE = 6
_MOST_CENTRES = 1000
_MOST_DISTANCES = 10_000_000  # rows × centres, which each thread holds
_WORTH_THREADS = 300_000  # rows × centres²: below it, threads would mostly wait for the interpreter
_PREDICTED_AT_ONCE = 2048


class _Learner(NamedTuple):
    centres: Floats
    width: float
    weights: Floats
    history: Floats


class RBFNetwork(Regressor):
    """Gaussian units at k-means centres, with one shared width and least-squares weights.

    X and y are scaled to [0, 1], and widths are on that scale.

    Args:
        centres: How many units; by default the square root of the rows. Never more than the distinct rows.
        width: σ, or with `walk` where σ starts; by default the centres' span over sqrt(2 × centres).
        walk: Whether σ is improved by a random walk (RW-RBF).
        trials: The most widths that the walk tries.
        fitness: Where the walk measures error: on the "held-back" last rows, or on the "training" rows.
        held_back: The share of rows held back, or their number. The final weights learn from them too.

    After `fit`: `centres_`, `widths_` and `weights_`, with one entry per learner; `best_params_`; and
    `history_`, the walk's best RMSE after each trial in the target's unit, which is empty without a walk.
    """

    def __init__(
        self,
        centres: int | None = None,
        width: float | None = None,
        walk: bool = True,
        trials: int = 100,
        fitness: str = "held-back",
        held_back: float = 0.2,
        random_state: int | None = None,
    ):
        self.centres = centres
        self.width = width
        self.walk = walk
        self.trials = trials
        self.fitness = fitness
        self.held_back = held_back
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, target = self._training_rows(X, y)
        units = self._checked_units(len(rows))
        self.x_scale_, self.y_scale_ = Scale.to_range(rows, 0, 1), Scale.to_range(target, 0, 1)
        learners = self._learners(self.x_scale_.apply(rows), self.y_scale_.apply(target), units)
        centres, widths, weights, histories = zip(*learners, strict=True)
        self.centres_, self.widths_, self.weights_ = list(centres), np.array(widths), list(weights)
        self.best_params_ = {"width": float(np.median(widths))}
        trials = np.arange(max(map(len, histories)))
        errors = np.mean([history.take(trials, mode="clip") for history in histories], axis=0)
        self.history_ = np.sqrt(errors) * self.y_scale_.factor
        return self

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._query_rows(X)
        parts = np.split(self.x_scale_.apply(rows), range(_PREDICTED_AT_ONCE, len(rows), _PREDICTED_AT_ONCE))
        return self.y_scale_.undo(np.concatenate(spread(self._mean_output, parts)))

    def settled(self) -> Self:
        """An unfitted copy that does not walk, but takes the width found (of several, the median)."""
        copy: Self = clone(self).set_params(walk=False, **self.best_params_)
        return copy

    def _mean_output(self, rows: Floats) -> Floats:
        total = np.zeros(len(rows))
        for centres, width, weights in zip(self.centres_, self.widths_, self.weights_, strict=True):
            total += radial.outputs(radial.squared_distances(rows, centres), weights, width)[: len(rows)]
        return total / len(self.widths_)

    def _checked_units(self, count: int) -> int:
        if self.centres is not None:
            self._require_integer("centres", 1, _MOST_CENTRES)
        if self.width is not None:
            self._require_number("width", _NARROWEST, _WIDEST)
        self._require_choice("walk", (True, False))
        self._require_integer("trials", 1)
        self._require_choice("fitness", ("held-back", "training"))
        units = min(self.centres or math.isqrt(count), count)
        if count * units > _MOST_DISTANCES:
            raise ClearwellError(
                f"{type(self).__name__}: {count:,} rows are too many for {units} centres. Use the model "
                f"svr instead, or set centres to {max(_MOST_DISTANCES // count, 1)} or fewer."
            )
        return units

    def _learners(self, X: Floats, y: Floats, units: int) -> list[_Learner]:
        return [self._learn(X, y, np.ones(len(y)), units, self._generator())]

    def _learn(
        self, X: Floats, y: Floats, counts: Floats, units: int, random: np.random.Generator
    ) -> _Learner:
        """One network, for which each row counts `counts` times."""
        drawn = np.flatnonzero(counts)
        rows, targets = X[drawn], np.column_stack([y[drawn], np.sqrt(counts[drawn])])
        centres = k_means(rows, counts[drawn], _distinct_rows(rows, units, random))
        span = pdist(centres).max(initial=0)
        width = float(self.width or np.clip(span / math.sqrt(2 * len(centres)) or 1, _NARROWEST, _WIDEST))
        history = np.empty(0)
        if self.walk:
            cut = self._held_back_from(len(y))
            if self.fitness == "training":
                fitted, scored, measured = drawn >= 0, rows, targets
            else:
                fitted, scored = drawn < cut, X[cut:]
                measured = np.column_stack([y[cut:], np.ones(len(scored))])
            width, history = self._walk(
                centres, width, rows[fitted], targets[fitted], scored, measured, random
            )
        weights = radial.fit_weights(
            radial.squared_distances(rows, centres), radial.as_strips(targets), width
        )
        return _Learner(centres, width, weights, history)

    def _walk(
        self,
        centres: Floats,
        start: float,
        rows: Floats,
        targets: Floats,
        scored: Floats,
        measured: Floats,
        random: np.random.Generator,
    ) -> tuple[float, Floats]:
        near, far = radial.squared_distances(rows, centres), radial.squared_distances(scored, centres)
        strips, truth, shares = radial.as_strips(targets), measured[:, 0].copy(), measured[:, 1] ** 2
        shares /= shares.sum()

        def error(widths: Floats) -> list[float]:
            width = widths[0, 0]
            miss = radial.outputs(far, radial.fit_weights(near, strips, width), width)[: len(truth)] - truth
            return [(miss * miss * shares).sum()]

        found = minimize(
            error,
            [(_NARROWEST, _WIDEST)],
            method="random-walk",
            population=1,
            iterations=self.trials,
            seed=random,
            start=[start],
            stride=_FIRST_STRIDE / (_WIDEST - _NARROWEST),
            shortest_stride=_LAST_STRIDE / (_WIDEST - _NARROWEST),
            patience=_PATIENCE,
            restart=False,
        )
        return float(found.x[0]), found.history


class BaggedRBF(RBFNetwork):
    """The mean of `learners` RBF networks, each with its own bootstrap sample, centres, width and weights.

    The other settings, and what `fit` leaves, are as for `RBFNetwork`.
    """

    def __init__(
        self,
        learners: int = 20,
        centres: int | None = None,
        width: float | None = None,
        walk: bool = True,
        trials: int = 100,
        fitness: str = "held-back",
        held_back: float = 0.2,
        random_state: int | None = None,
    ):
        super().__init__(centres, width, walk, trials, fitness, held_back, random_state)
        self.learners = learners

    def _learners(self, X: Floats, y: Floats, units: int) -> list[_Learner]:
        self._require_integer("learners", 1)

        def learn(random: np.random.Generator) -> _Learner:
            counts = np.bincount(random.integers(len(y), size=len(y)), minlength=len(y))
            return self._learn(X, y, counts.astype(np.float64), units, random)

        randoms, learners = self._generator().spawn(self.learners), []
        together = 2 * thread_count() if len(y) * units**2 > _WORTH_THREADS else 1
        with stage("Fitting RBF networks", self.learners) as advance:
            for first in range(0, self.learners, together):
                batch = spread(learn, randoms[first : first + together])
                learners += batch
                advance(len(batch))
        return learners


def _distinct_rows(rows: Floats, wanted: int, random: np.random.Generator) -> Floats:
    """Up to `wanted` different rows, chosen at random."""
    chosen: dict[bytes, int] = {}
    for row in random.permutation(len(rows)):
        chosen[rows[row].tobytes()] = row
        if len(chosen) == wanted:
            break
    return rows[list(chosen.values())]
