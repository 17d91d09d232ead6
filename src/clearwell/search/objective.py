"""The caller's function as optimisers see it: counted, memoised and free of NaN."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from clearwell.arrays import Floats
from clearwell.errors import ClearwellError
from clearwell.search.space import Space

Function = Callable[[Floats], ArrayLike]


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
        if values.shape != (count,):
            raise ClearwellError(
                f"minimize: f must return one value per candidate, but gave shape {values.shape} for "
                f"{count} candidates. It receives them all at once, one per row."
            )
        self.evaluations += count
        return values
