"""The caller's function as optimisers see it: counted, memoised and free of NaN."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from clearwell.arrays import Floats
from clearwell.language import say
from clearwell.search.checks import fail
from clearwell.search.space import Space

Function = Callable[[Floats], ArrayLike]


class AnyFunction:
    """Calls a function of a population, or of one point, with a population.

    Unless `vectorized` says which it is, the first call finds out: a function of one point cannot give one
    value for each row of an array that is not square.
    """

    def __init__(self, function: Function, vectorized: bool | None):
        self._function = function
        self._vectorized = vectorized

    def __call__(self, points: Floats) -> ArrayLike:
        if self._vectorized is None:
            return self._find_out(points)
        return self._function(points) if self._vectorized else self._call_with_each(points)

    def _find_out(self, points: Floats) -> Floats:
        count, dimensions = points.shape
        if count == dimensions > 1:
            return np.concatenate([self._find_out(points[:-1]), np.asarray(self(points[-1:]))])
        if count == dimensions:  # either kind would give one value, so a second row must tell
            return self._find_out(points.repeat(2, axis=0))[:1]
        try:
            values = np.asarray(self._function(points.copy()), np.float64)
            _require_one_each(values, count)
        except (TypeError, ValueError, IndexError, AssertionError):
            self._vectorized = False
            return self._call_with_each(points)  # in here, so that a fault in f shows with the first error
        self._vectorized = True
        return values

    def _call_with_each(self, points: Floats) -> Floats:
        values = np.array([np.squeeze(self._function(point)) for point in points], np.float64)
        _require_one_each(values, len(points))
        return values


def _require_one_each(values: Floats, count: int) -> None:
    if values.shape != (count,):
        fail(
            say(
                "f must return one value per candidate, but gave shape {shape} for {size} candidates. "
                "It may take one point, or all of them at once, one per row.",
                shape=values.shape,
                size=count,
            )
        )


class Objective:
    """Scores points of the box and keeps the best ever seen, the `leader`.

    A NaN counts as infinity, and so does any point past the budget, which the function never sees.
    """

    def __init__(self, function: Function, space: Space, budget: int | None, memoise: bool):
        self.space = space
        self.evaluations = 0
        self.leader = space.low
        self.best = math.inf
        self._function = function
        self._budget = math.inf if budget is None else budget
        self._memo: dict[bytes, float] | None = {} if memoise else None

    @property
    def spent(self) -> float:
        """The share of the budget that is gone."""
        return self.evaluations / self._budget

    def __call__(self, points: Floats) -> Floats:
        first = self.evaluations == 0
        decoded = self.space.decode(points)
        values = self._evaluate(decoded) if self._memo is None else self._recall(decoded, self._memo)
        winner = values.argmin()
        if values[winner] < self.best or first:
            self.leader, self.best = points[winner].copy(), float(values[winner])
        return values

    def _recall(self, points: Floats, memo: dict[bytes, float]) -> Floats:
        keys = points.view(f"V{points.strides[0]}").ravel().tolist()
        new = {key: row for row, key in enumerate(keys) if key not in memo}
        if new:
            memo.update(zip(new, self._evaluate(points[list(new.values())]).tolist(), strict=True))
        return np.array([memo[key] for key in keys])

    def _evaluate(self, points: Floats) -> Floats:
        count, left = len(points), self._budget - self.evaluations
        if count > left:
            affordable = self._evaluate(points[: int(left)]) if left else np.empty(0)
            return np.concatenate([affordable, np.full(count - int(left), np.inf)])
        values: Floats = np.fmin(self._function(points), np.inf, dtype=np.float64)  # fmin passes over NaN
        _require_one_each(values, count)
        self.evaluations += count
        return values
