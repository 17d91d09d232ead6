"""Members that only repeat recent results."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.sensor.design import Recipe
from clearwell.sensor.rows import Rows
from clearwell.sensor.task import Task


@dataclass(frozen=True)
class Level:
    """The last known result or, if `smoothed`, their moving mean. A table without times has only the mean."""

    name: str
    smoothed: bool = False
    mean: float | None = None

    recipe: ClassVar[Recipe] = Recipe()
    memory: ClassVar[int] = 0

    def refitted(self, task: Task, known: Rows, *, tune: bool) -> Self:
        return replace(self, mean=None if task.timed else float(known.target.mean()))

    def predict(self, rows: Rows, recent: Rows, seen: Ints) -> Floats:
        if self.mean is not None:
            return np.full(len(rows), self.mean)
        return rows.levels[:, 1] if self.smoothed else rows.results[:, 0]
