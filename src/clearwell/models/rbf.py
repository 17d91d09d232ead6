"""Radial basis networks: plain, with a width found by random walk, and bagged (Tang et al. 2023)."""

import math
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist
from sklearn.base import clone

from clearwell.arrays import Floats
from clearwell.kernels import rbf_kernel, rbf_network
from clearwell.kernels.kmeans import k_means
from clearwell.kernels.threads import parallel_map, thread_count
from clearwell.language import say
from clearwell.learners.cautions import caution_poor_fit, fits_worse_than_mean
from clearwell.learners.scale import Scale
from clearwell.messages import format_whole
from clearwell.models.base import Regressor
from clearwell.progress import stage

_NARROWEST = 1e-6
_MAX_CENTRES = 1000
_MAX_DISTANCES = 10_000_000  # rows × centres, which each thread holds
_WORTH_THREADS = 50_000  # rows × centres²: below it, threads would mostly wait for the interpreter
_INVERSES = {"damped": rbf_network.damped_weights, "svd": rbf_network.svd_weights}


class _Learner(NamedTuple):
    centres: Floats
    width: float
    weights: Floats
    history: Floats


class RBFNetwork(Regressor):
    """Gaussian units at k-means centres, with one shared width and least-squares weights.

    X is scaled to [0, 1], and widths are on that scale. Far from every centre, it predicts the mean of y.

    Args:
        centres: How many units; by default the square root of the rows. Never more than the distinct rows.
        width: σ, or with `walk` where σ starts: a number, "span" for the largest distance between
            centres, or "narrow" for the textbook's span / sqrt(2 × centres).
        walk: Whether σ is improved by a random walk (RW-RBF).
        trials: The most widths that the walk tries.
        fitness: Where the walk measures error: on the "held-back" last rows, or on the "training" rows.
        held_back: The share of rows held back, or their number. The final weights learn from them too.
        cutoff: The pseudo-inverse's, relative to the largest singular value.
        inverse: Whether the final weights fade smaller singular values out ("damped") or drop them ("svd").
        random_state: Seeds the centres and the walk.

    Attributes:
        centres_, widths_, weights_: One entry for each learner.
        best_params_: The width; of several, the median.
        history_: The walk's best RMSE after each trial, in the target's unit. Empty without a walk.
    """

    def __init__(
        self,
        centres: int | None = None,
        width: float | str = "span",
        walk: bool = True,
        trials: int = 100,
        fitness: str = "held-back",
        held_back: float = 0.2,
        cutoff: float = 1e-5,
        inverse: str = "damped",
        random_state: int | None = None,
    ):
        self.centres = centres
        self.width = width
        self.walk = walk
        self.trials = trials
        self.fitness = fitness
        self.held_back = held_back
        self.cutoff = cutoff
        self.inverse = inverse
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, target = self._training_rows(X, y)
        units = self._units(len(rows))
        self.x_scale_ = Scale.to_range(rows, 0, 1).ignoring_constants(rows)
        self.y_scale_ = Scale.standard(target)
        learners = self._learners(self.x_scale_.apply(rows), self.y_scale_.apply(target), units)
        centres, widths, weights, histories = zip(*learners, strict=True)
        self.centres_, self.widths_, self.weights_ = list(centres), np.array(widths), list(weights)
        self.best_params_ = {"width": float(np.median(widths))}
        trials = np.arange(max(map(len, histories)))
        errors = np.mean([history.take(trials, mode="clip") for history in histories], axis=0)
        self.history_ = np.sqrt(errors) * self.y_scale_.factor
        if fits_worse_than_mean(self._predict, rows, target):
            caution_poor_fit(self, say("Use fewer centres, or give each learner more rows."))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        return self._predict(self._query_rows(X))

    def _predict(self, queries: Floats) -> Floats:
        rows, total = self.x_scale_.apply(queries), np.zeros(len(queries))
        for centres, width, weights in zip(self.centres_, self.widths_, self.weights_, strict=True):
            stretch = partial(rbf_kernel.as_rows, origin=centres[0], gamma=0.5 / width**2)
            singles = weights.astype(np.float32)
            total += weights.sum() - rbf_kernel.weighted_sums(stretch(centres), singles, stretch(rows))
        return self.y_scale_.undo(total / len(self.widths_))

    def settled(self) -> Self:
        """An unfitted copy that does not walk, but takes the width found (of several, the median)."""
        copy: Self = clone(self).set_params(walk=False, **self.best_params_)
        return copy

    def check_settings(self) -> None:
        if self.centres is not None:
            self._require_integer("centres", 1, _MAX_CENTRES)
        if isinstance(self.width, str):
            self._require_choice("width", ("span", "narrow"))
        else:
            self._require_number("width", _NARROWEST, rbf_network.WIDEST)
        self._require_number("cutoff", 1e-6, 1)
        self._require_choice("inverse", _INVERSES)
        self._require_choice("walk", (True, False))
        self._require_integer("trials", 1)
        self._require_choice("fitness", ("held-back", "training"))
        self._require_held_back()

    def _units(self, count: int) -> int:
        units = min(self.centres or math.isqrt(count), count)
        if count * units > _MAX_DISTANCES:
            self._fail(
                say(
                    "{rows} rows are too many for {centres} centres. "
                    "Use the model svr instead, or set centres to {most} or fewer.",
                    rows=format_whole(count),
                    centres=units,
                    most=max(_MAX_DISTANCES // count, 1),
                )
            )
        return units

    def _learners(self, X: Floats, y: Floats, units: int) -> list[_Learner]:
        return [self._learn(X, y, np.ones(len(y)), units, self._generator())]

    def _learn(
        self, X: Floats, y: Floats, counts: Floats, units: int, random: np.random.Generator
    ) -> _Learner:
        """One network, for which each row counts `counts` times."""
        drawn = np.flatnonzero(counts)
        rows, target, counts = X[drawn], y[drawn], counts[drawn]
        centres = k_means(rows, counts, _distinct_rows(rows, units, random))
        span = float(np.clip(pdist(centres).max(initial=0) or 1, _NARROWEST, rbf_network.WIDEST))
        narrow = max(span / math.sqrt(2 * len(centres)), _NARROWEST)
        width = (
            {"span": span, "narrow": narrow}[self.width] if isinstance(self.width, str) else float(self.width)
        )
        sample, history, cutoff = (
            rbf_network.sample(rows, target, counts, centres),
            np.empty(0),
            float(self.cutoff),
        )
        if self.walk:
            fitted = scored = sample
            if self.fitness == "held-back":
                cut = self._held_back_from(len(y))
                early = drawn.searchsorted(cut)
                fitted = rbf_network.sample(rows[:early], target[:early], counts[:early], centres)
                scored = rbf_network.sample(X[cut:], y[cut:], np.ones(len(y) - cut), centres)
            # Narrower units no longer overlap, and take huge weights to reach the rows between them.
            narrowest = min(narrow, width)
            width, history = rbf_network.walk(
                fitted, scored, width, narrowest, cutoff, random.random(self.trials)
            )
        return _Learner(centres, width, _INVERSES[self.inverse](sample, width, cutoff), history)


class BaggedRBF(RBFNetwork):
    """The mean of `learners` RBF networks, each with its own bootstrap sample, centres, width and weights.

    Args:
        learners: How many networks.
        sample_share: The size of each one's sample, drawn with replacement, as a share of the rows.
        centres, width, walk, trials, fitness, held_back, cutoff, inverse: As for `RBFNetwork`.
        random_state: Seeds the samples, the centres and the walks.

    Attributes:
        centres_, widths_, weights_, best_params_, history_: As for `RBFNetwork`.
    """

    def __init__(
        self,
        learners: int = 20,
        centres: int | None = None,
        width: float | str = "span",
        walk: bool = True,
        trials: int = 100,
        fitness: str = "held-back",
        held_back: float = 0.2,
        cutoff: float = 1e-5,
        inverse: str = "damped",
        random_state: int | None = None,
        *,
        sample_share: float = 1.0,
    ):
        super().__init__(centres, width, walk, trials, fitness, held_back, cutoff, inverse, random_state)
        self.learners = learners
        self.sample_share = sample_share

    def check_settings(self) -> None:
        super().check_settings()
        self._require_integer("learners", 1)
        self._require_number("sample_share", 0, 1, above=True)

    def _learners(self, X: Floats, y: Floats, units: int) -> list[_Learner]:
        size = math.ceil(self.sample_share * len(y))

        def learn(random: np.random.Generator) -> _Learner:
            counts = np.bincount(random.integers(len(y), size=size), minlength=len(y))
            return self._learn(X, y, counts.astype(np.float64), units, random)

        randoms, learners = self._generator().spawn(self.learners), []
        together = 2 * thread_count() if len(y) * units**2 > _WORTH_THREADS else 1
        with stage(say("Fitting RBF networks"), self.learners) as advance:
            for first in range(0, self.learners, together):
                batch = parallel_map(learn, randoms[first : first + together])
                learners += batch
                advance(len(batch))
        return learners


def _distinct_rows(rows: Floats, wanted: int, random: np.random.Generator) -> Floats:
    """Up to `wanted` different rows, chosen at random."""
    chosen: dict[bytes, int] = {}
    for row in random.permutation(len(rows)):
        chosen[(rows[row] + 0.0).tobytes()] = row  # the sum turns -0.0 into 0.0
        if len(chosen) == wanted:
            break
    return rows[list(chosen.values())]
