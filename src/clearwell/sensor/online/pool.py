"""Where a result may lie if nothing is amiss: a pool of four samples of the past.

They are the recent errors; the errors in like states; the results' changes in like states; and the recent
results. Their weights are those that would have given the best quantiles. A lone model has only the first.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from clearwell.arrays import Floats, Ints
from clearwell.kernels import spread
from clearwell.kernels.blending import solve_weights
from clearwell.learners.trees import ExtraTreesLearner, Forest
from clearwell.sensor.data.arrays import TimedArrays, zero_blanks
from clearwell.sensor.distribution import SHARES
from clearwell.sensor.ensemble.notebook import Notebook
from clearwell.sensor.features.columns import FeatureSpec
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.features.matrix import FeatureTransformer
from clearwell.sensor.online.prediction_log import LOGGED_SHARES, MEMORY, SAMPLES, Precedents, PredictionLog
from clearwell.sensor.task import Task

LAPLACE = np.where(SHARES < 0.5, np.log(2 * SHARES), -np.log(2 - 2 * SHARES))  # with a typical error of 1

_PRIOR_ERRORS = 16  # so many known errors count as much as that distribution
_ERRORS_ALONE: Floats = np.eye(SAMPLES)[0]
_NO_TREES = (np.empty((0, 0), np.int16),) * 2
_MIN_RESULTS = 30  # to grow trees on
# The weight of each result in a sample, up to the newest.
_ERRORS = np.ones(spread.MEMORY)
_ANALOGUES = 0.5 ** (np.arange(MEMORY)[::-1] / 600)
_RESULTS = 0.5 ** (np.arange(100)[::-1] / 12)
_EVEN_ERRORS, _EVEN_CHANGES = 0.1, 0.001  # the share of the weight that takes no heed of the state
_ROUNDS, _SMALL_MISS = 15, 0.05  # in the search for the weights; a smaller miss counts by its square
_HALF_LIFE = 300  # of a result in the loss
_EVEN_RESULTS, _EVEN_SHARE = 3.0, 0.003  # the pull towards equal weights, as in the blend

Leaves = NDArray[np.int16]  # (rows, trees)

_LATEST = 4000  # results that the trees learn from
_SPEC = FeatureSpec("rich", target_log_offset=0.2)
_FOR_CHANGES = ExtraTreesLearner(seed=0, n_estimators=30, min_leaf=4, max_features=0.4)
_FOR_ERRORS = ExtraTreesLearner(seed=1, n_estimators=20, min_leaf=8, max_features=0.3)


@dataclass(frozen=True)
class Said(TimedArrays):
    """What the sensor made of some rows."""

    members: Floats
    prediction: Floats
    scale: Floats

    def describe(self) -> Floats:
        """As columns for trees."""
        apart = self.members - self.prediction[:, None]
        return np.column_stack([self.prediction, self.scale, self.members.std(axis=1), apart])


@dataclass(frozen=True)
class Located(TimedArrays):
    anchors: Floats  # from which the trees learn the change
    by_change: Leaves
    by_error: Leaves


@dataclass(frozen=True)
class Analogues:
    """Rows are alike as far as they fall into the same leaves.

    Trees that are grown on ranks follow where most values lie, whatever a few wild ones do.
    """

    transformer: FeatureTransformer  # its `y` is the result's change, on a logarithmic scale
    by_change: tuple[Forest, ...]  # grown on that change, and on its rank
    by_error: tuple[Forest, ...]  # grown on the error's rank, and on how far that is from the middle

    @classmethod
    def learn(cls, task: Task, known: LagFeatures, rows: LagFeatures, said: Floats, errors: Floats) -> Self:
        """`rows` are those of `known` that were predicted. `said` has columns of what was made of them."""
        transformer, x = FeatureTransformer.learn_and_apply(_SPEC, task, known[-_LATEST:])
        changes, ranks = transformer.y(known[-_LATEST:]), _rank(errors)
        states = np.hstack([transformer.apply(rows)[0], said])
        return cls(
            transformer,
            tuple(_FOR_CHANGES.learn(x, y) for y in (changes, _rank(changes))),
            tuple(_FOR_ERRORS.learn(states, y) for y in (ranks, np.abs(ranks - 0.5))),
        )

    def locate(self, rows: LagFeatures, said: Floats) -> Located:
        features, anchors = self.transformer.apply(rows)
        x = np.hstack([features, said])
        by_change, by_error = (
            np.hstack([forest.find_leaves(x) for forest in forests])
            for forests in (self.by_change, self.by_error)
        )
        return Located(rows.times, anchors, by_change, by_error)


@dataclass(frozen=True)
class Pool:
    weights: Floats  # of the samples
    analogues: Analogues | None = None

    @classmethod
    def learn(cls, task: Task, known: LagFeatures, past: PredictionLog) -> Self:
        """From the `known` results, and the entries that predicted some of them."""
        if len(past) < _MIN_RESULTS:
            return cls(_ERRORS_ALONE)
        rows = known[np.searchsorted(known.times, past.times)]
        errors = (rows.target - past.prediction) / past.scale
        said = Said(past.times, past.members, past.prediction, past.scale).describe()
        return cls(_weigh_samples(past, errors), Analogues.learn(task, known, rows, said, errors))

    def draw_samples(
        self, notebook: Notebook, rows: LagFeatures, precedents: Precedents, said: Said
    ) -> Floats:
        """The quantiles (rows, samples, shares) of the new `rows`; NaN for a sample that there is not."""
        scored, new, known = precedents.scored, precedents.new, precedents.known
        prediction, scale = said.prediction[new, None], said.scale[new, None]
        errors = ((precedents.actual - said.prediction) / said.scale)[scored]
        order = errors.argsort(kind="stable")
        samples = np.full((len(rows), SAMPLES, len(SHARES)), np.nan)
        samples[:, 0] = prediction + scale * _sample(errors, order, known, _ERRORS)
        if not (analogues := self.analogues):
            return samples

        def locate(times: Ints) -> Located:
            return analogues.locate(notebook.rows(times), said[said.times.searchsorted(times)].describe())

        now, results = analogues.locate(rows, said[new].describe()), precedents.screened[scored]
        old = notebook.recall(analogues, said.times[scored], now, locate)
        changes = analogues.transformer.scale_results(results, old.anchors)
        like_errors = _sample(errors, order, known, _ANALOGUES, (old.by_error, now.by_error), _EVEN_ERRORS)
        like_changes = _sample(
            changes,
            changes.argsort(kind="stable"),
            known,
            _ANALOGUES,
            (old.by_change, now.by_change),
            _EVEN_CHANGES,
        )
        samples[:, 1] = prediction + scale * like_errors
        samples[:, 2] = analogues.transformer.restore(like_changes, now.anchors[:, None])
        oldest = max(known[0] - len(_RESULTS), 0)
        samples[:, 3] = _sample(
            results[oldest:], results[oldest:].argsort(kind="stable"), known - oldest, _RESULTS
        )
        return samples

    def combine(self, errors: Floats, ordinary: Floats, precedents: Precedents) -> Floats:
        """Each quantile is the weighted mean of the samples' own, which are given as scaled `errors`.

        Laplace's distribution stands in while few errors are known, and as far as a row is not `ordinary`.
        """
        used, known = self.weights > 0, precedents.known.clip(max=len(_ERRORS))
        pooled, trust = self.weights[used] @ errors[:, used], ordinary * known / (known + _PRIOR_ERRORS)
        return np.asarray(LAPLACE + trust[:, None] * zero_blanks(pooled - LAPLACE))


def _sample(
    values: Floats,
    order: Ints,
    known: Ints,
    recency: Floats,
    leaves: tuple[Leaves, Leaves] = _NO_TREES,
    even: float = 1.0,
) -> Floats:
    """Each new row's quantiles of the first `known` of `values`, which `order` sorts."""
    quantiles = np.empty((len(known), len(SHARES)))
    spread.find_quantiles(values, order, *leaves, known, recency, even, SHARES, quantiles)
    return quantiles


def _weigh_samples(past: PredictionLog, errors: Floats) -> Floats:
    """The weights with the least pinball loss, by iteratively reweighted least squares."""
    whole = ~np.isnan(past.samples).any(axis=1)
    if not whole.any():
        return _ERRORS_ALONE
    samples = past.samples[whole].reshape(-1, SAMPLES, len(LOGGED_SHARES))
    misses = (samples - errors[whole, None, None]).transpose(0, 2, 1)
    recency = 0.5 ** (np.arange(len(misses))[::-1, None] / _HALF_LIFE)
    pull, weights = _EVEN_RESULTS / recency.sum() + _EVEN_SHARE, np.full(SAMPLES, 1 / SAMPLES)
    for _ in range(_ROUNDS):
        missed = misses @ weights
        slopes = recency * np.abs((missed > 0) - SHARES[LOGGED_SHARES]) / np.abs(missed).clip(min=_SMALL_MISS)
        products = np.tensordot(misses * slopes[:, :, None], misses, axes=([0, 1], [0, 1]))
        solve_weights(products, np.ones(SAMPLES, bool), pull, weights)
    return weights


def _rank(values: Floats) -> Floats:
    """The share of the values that lie below each."""
    return np.searchsorted(np.sort(values), values) / len(values)
