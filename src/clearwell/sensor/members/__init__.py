"""The models inside a sensor. Each is immutable: learning returns a new one."""

from typing import Protocol, Self

from clearwell.arrays import Floats, Ints
from clearwell.sensor.design import Recipe
from clearwell.sensor.rows import Rows
from clearwell.sensor.task import Task


class Member(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def recipe(self) -> Recipe: ...

    @property
    def memory(self) -> int:
        """The recent results that it reads when it predicts."""

    def refitted(self, task: Task, known: Rows, *, tune: bool) -> Self:
        """This member, trained on `known`. Slow searches for settings run only with `tune`."""

    def predict(self, rows: Rows, recent: Rows, seen: Ints) -> Floats:
        """Predict `rows`. Row i may use the first `seen[i]` of `recent`; `seen` never falls."""
