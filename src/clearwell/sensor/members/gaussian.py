"""A Gaussian process over time and columns, conditioned on the most recent results."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.linalg import solve_triangular

from clearwell.arrays import Floats, Ints
from clearwell.records.clock import DAY
from clearwell.sensor.design import Design, Recipe
from clearwell.sensor.members.covariance import Covariance
from clearwell.sensor.rows import Rows
from clearwell.sensor.task import Task


@dataclass(frozen=True)
class GaussianProcess:
    name: str
    recipe: Recipe
    relevance_spread: float  # of the prior on each column's log relevance
    fitted: tuple[Design, Covariance] | None = None

    memory: ClassVar[int] = 288

    def refitted(self, task: Task, known: Rows, *, tune: bool) -> Self:
        if not tune:
            return self  # it learns from each result as it predicts
        design = Design.learn(self.recipe, task, known)
        day = DAY / task.target.spacing if task.timed else 0
        covariance = Covariance.learn(*_points(design, known), _y(design, known), day, self.relevance_spread)
        return replace(self, fitted=(design, covariance))

    def predict(self, rows: Rows, recent: Rows, seen: Ints) -> Floats:
        """The leading part of a Cholesky factor is that of the earlier rows, so one factor serves all."""
        assert self.fitted
        design, covariance = self.fitted
        points = _points(design, recent)
        factor = covariance.factor(covariance.between(*points, *points))
        sides = np.column_stack([_y(design, recent), covariance.between(*points, *_points(design, rows))])
        solved = solve_triangular(factor, sides, lower=True, check_finite=False)
        shares = np.where(np.arange(len(recent))[:, None] < seen, solved[:, :1] * solved[:, 1:], 0)
        return design.restore(shares.sum(axis=0), rows)


def _points(design: Design, rows: Rows) -> tuple[Ints, Floats]:
    return (rows.times + design.spacing // 2) // design.spacing, design.x(rows)


def _y(design: Design, rows: Rows) -> Floats:
    """A change of over four deviations is cut. A level is not, since it may have shifted for good."""
    return design.y(rows).clip(-4, 4) if design.anchor >= 0 else design.y(rows)
