"""A Gaussian process over time and columns, conditioned on the most recent results."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import blas, cho_solve, lapack

from clearwell.arrays import Floats, Ints
from clearwell.sensor.data.arrays import TimedArrays
from clearwell.sensor.ensemble.base import Member
from clearwell.sensor.ensemble.covariance import SEARCHED_ROWS, Covariance
from clearwell.sensor.ensemble.notebook import Recent
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.features.matrix import FeatureTransformer
from clearwell.sensor.task import Task
from clearwell.timeutils import DAY

_MEMORY = 288  # results
_TUNING_ROWS, _SUPPORT_ROWS = 400, 800
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_MAX_CHANGE = 4  # standard deviations
_FEW = 6  # rows: up to so many, working on one at a time is quicker


@dataclass(frozen=True)
class _Points(TimedArrays):
    steps: Ints  # the times, counted in spacings
    x: Floats
    anchors: Floats

    @classmethod
    def of(cls, transformer: FeatureTransformer, rows: LagFeatures) -> Self:
        spacing = transformer.maker.setting.spacing
        return cls(rows.times, (rows.times + spacing // 2) // spacing, *transformer.apply(rows))


@dataclass(frozen=True)
class _Factor:
    """The Cholesky factor of some points' covariance. Its leading part is that of the earlier points."""

    covariance: Covariance
    points: _Points
    packed: Floats  # the lower triangle, row after row

    @classmethod
    def of(cls, covariance: Covariance, points: _Points, earlier: "_Factor | None") -> Self:
        """If the `earlier` factor lacks only the last few points, they are added to it."""
        shared = earlier.count_shared(covariance, points) if earlier else 0
        if not (earlier and shared and len(points) - shared <= _FEW):
            matrix = covariance.between(points.steps, points.x, points.steps, points.x)
            return cls(covariance, points, lapack.dtrttp(covariance.factor(matrix).T)[0])
        packed = np.empty(_triangle(len(points)))
        packed[: _triangle(shared)] = earlier.packed[: _triangle(shared)]
        added = covariance.between(points.steps[shared:], points.x[shared:], points.steps, points.x)
        for row, covariances in enumerate(added, shared):
            solved = blas.dtpsv(row, packed, covariances[:row], trans=1)
            packed[_triangle(row) : _triangle(row) + row] = solved
            packed[_triangle(row) + row] = math.sqrt(covariances[row] + covariance.noise - solved @ solved)
        return cls(covariance, points, packed)

    def count_shared(self, covariance: Covariance, points: _Points) -> int:
        """How many of the first `points` it has, if it is for them."""
        count = min(len(points), len(self.points))
        ours, theirs = self.points[:count], points[:count]
        same = covariance is self.covariance and np.array_equal(ours.steps, theirs.steps)
        return count if same and np.array_equal(ours.x, theirs.x) else 0

    def solve(self, sides: Floats) -> Floats:
        """Each row of `sides`, multiplied by the factor's inverse."""
        size = len(self.points)
        if len(sides) <= _FEW:
            return np.array([blas.dtpsv(size, self.packed, side, trans=1) for side in sides])
        return np.asarray(blas.dtrsm(1.0, lapack.dtpttr(size, self.packed)[0], sides.T, trans_a=1).T)


@dataclass(frozen=True)
class GaussianProcess(Member):
    relevance_spread: float  # of the prior on each column's log relevance
    fitted: tuple[FeatureTransformer, Covariance] | None = None

    def refit(self, task: Task, known: LagFeatures, *, tune: bool) -> Self:
        if not tune:
            return self  # it learns from each result as it predicts
        transformer = FeatureTransformer.learn(self.spec, task, known)
        day = DAY / task.target.spacing if task.timed else 0
        points = _Points.of(transformer, known[-SEARCHED_ROWS:])
        y = _scale(transformer, known.target[-SEARCHED_ROWS:], points)
        covariance = Covariance.learn(points.steps, points.x, y, day, self.relevance_spread)
        return replace(self, fitted=(transformer, covariance))

    def predict(self, rows: LagFeatures, recent: Recent) -> Floats:
        """One factor serves all the rows of a stride, though each may see more results than the last."""
        assert self.fitted
        (transformer, covariance), workings = self.fitted, recent.notebook.workings
        new, past, results = recent.recall(self, _MEMORY, rows, partial(_Points.of, transformer))
        y, changes = _scale(transformer, results, past), np.zeros(len(rows))
        for part, read, seen in recent.split(_MEMORY):
            if not seen[-1]:
                continue
            known = past[read]
            factor = workings[self.name] = _Factor.of(covariance, known, workings.get(self.name))
            with_rows = covariance.between(new.steps[part], new.x[part], known.steps, known.x)
            solved = factor.solve(np.concatenate([y[None, read], with_rows]))
            changes[part] = np.where(np.arange(len(known)) < seen[:, None], solved[1:], 0) @ solved[0]
        return transformer.restore(changes, new.anchors)


@dataclass(frozen=True)
class SmoothSurface(Member):
    """A Gaussian process with no terms in time, conditioned on results from all through its training."""

    relevance_spread: float
    fitted: tuple[FeatureTransformer, Covariance] | None = None
    support: tuple[Floats, Floats] | None = None  # rows of features, and the weight of each

    def refit(self, task: Task, known: LagFeatures, *, tune: bool) -> Self:
        if tune or not self.fitted:
            transformer, x = FeatureTransformer.learn_and_apply(self.spec, task, known)
            rows = _spread_out(len(known), _TUNING_ROWS)
            rows = np.append(rows[::2], rows[1::2])  # so that each block of the search spans all the time
            y = transformer.y(known)[rows]
            covariance = Covariance.learn(_no_times(y), x[rows], y, 0, self.relevance_spread)
        else:
            transformer, covariance = self.fitted
        known = known[_spread_out(len(known), _SUPPORT_ROWS)]
        x, _ = transformer.apply(known)
        factor = covariance.factor(covariance.between(_no_times(x), x, _no_times(x), x))
        weights = cho_solve((factor, True), transformer.y(known), check_finite=False)
        return replace(self, fitted=(transformer, covariance), support=(x, weights))

    def predict(self, rows: LagFeatures, recent: Recent) -> Floats:
        assert self.fitted
        assert self.support
        (transformer, covariance), (support, weights) = self.fitted, self.support
        x, anchors = transformer.apply(rows)
        changes = covariance.between(_no_times(x), x, _no_times(support), support) @ weights
        return transformer.restore(changes, anchors)


def _spread_out(count: int, most: int) -> Ints:
    """At most `most` of `count` rows. The golden ratio keeps them from falling in step with any cycle."""
    return np.sort(np.argsort(np.arange(count)[::-1] * _GOLDEN_RATIO % 1)[:most])


def _no_times(rows: Floats) -> Ints:
    return np.zeros(len(rows), np.int64)


def _scale(transformer: FeatureTransformer, results: Floats, points: _Points) -> Floats:
    """A very large change is cut. A level is not, since it may have shifted for good."""
    y = transformer.scale_results(results, points.anchors)
    return y.clip(-_MAX_CHANGE, _MAX_CHANGE) if transformer.maker.is_anchored else y


def _triangle(size: int) -> int:
    return size * (size + 1) // 2
