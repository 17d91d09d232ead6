"""An estimator as a member: refitted on schedule, and corrected by a filter in between."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from sklearn.base import clone

from clearwell.arrays import Floats, Ints
from clearwell.kernels.filtering import filter_weights
from clearwell.models.base import Regressor
from clearwell.models.linear import huber_weights
from clearwell.sensor.design import Design, Recipe
from clearwell.sensor.rows import Rows
from clearwell.sensor.task import Task


@dataclass(frozen=True)
class Filter:
    """Tracks an estimator's errors as a drifting linear function of its `basis`.

    That is a constant alone (a bias correction), or with the estimator's columns, or with a recurrent
    network's last hidden state (which updates its read-out). The half-life and the prior count results.
    """

    basis: Literal["constant", "columns", "states"]
    half_life: int
    prior: float


@dataclass(frozen=True)
class Fitted:
    design: Design
    estimator: Regressor
    settled: Regressor  # unfitted, with the settings that the last search found
    knee: float  # larger errors count less in the filter
    search: Floats  # the best fitness after each iteration of that search, or the training loss


@dataclass(frozen=True)
class Learner:
    name: str
    estimator: Regressor
    recipe: Recipe
    filter: Filter | None = None
    latest: int | None = None  # the most results that it learns from
    fitted: Fitted | None = None

    @property
    def memory(self) -> int:
        return 4 * self.filter.half_life if self.filter else 0

    def refitted(self, task: Task, known: Rows, *, tune: bool) -> Self:
        known = known[-self.latest :] if self.latest else known
        design = Design.learn(self.recipe, task, known)
        x, y = self._shaped(design.x(known)), design.y(known)
        before = None if tune else self.fitted
        estimator = clone(before.settled if before else self.estimator).fit(x, y)
        settled = estimator.settled() if hasattr(estimator, "settled") else clone(estimator)
        search = before.search if before else np.asarray(getattr(estimator, "history_", []), np.float64)
        knee = 2 * float(np.abs(y - estimator.predict(x)).mean()) if self.filter else 0.0
        fitted = Fitted(design, estimator, settled, knee, search)
        return replace(self, fitted=fitted, filter=self.filter if task.timed else None)

    def predict(self, rows: Rows, recent: Rows, seen: Ints) -> Floats:
        assert self.fitted
        design, estimator = self.fitted.design, self.fitted.estimator
        if not self.filter:
            return design.restore(estimator.predict(self._shaped(design.x(rows))), rows)
        x = self._shaped(design.x(Rows.stack([recent, rows])))
        past, now = np.split(estimator.predict(x), [len(recent)])
        errors = design.y(recent) - past
        basis = np.full((len(x), 1), 2.0)  # a bias moves more freely than a slope
        if self.filter.basis != "constant":
            basis = np.hstack([basis, estimator.hidden_states(x) if self.filter.basis == "states" else x])
        weights = np.empty((len(rows), basis.shape[1]))
        keep, trust = 0.5 ** (1 / self.filter.half_life), huber_weights(errors, self.fitted.knee)
        filter_weights(np.ascontiguousarray(basis), errors, trust, seen, keep, self.filter.prior, weights)
        return design.restore(now + (basis[len(recent) :] * weights).sum(axis=1), rows)

    def _shaped(self, x: Floats) -> Floats:
        return x.reshape(len(x), self.recipe.steps, -1) if self.recipe.columns == "window" else x
