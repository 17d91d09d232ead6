"""When an alarm is raised and when it clears. The backtest and the live service share this one rule."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.sensor.distribution import Distribution
from clearwell.sensor.task import Task
from clearwell.timeutils import HOUR

_HOLDING_SHARE = 0.5  # of the raising chance: the deadband


class Side(StrEnum):
    """Which of a sensor's two bounds is meant."""

    LIMIT = "limit"
    FLOOR = "floor"

    def bound(self, task: Task) -> float | None:
        return task.limit if self is Side.LIMIT else task.floor

    def read_chances(self, bound: float, distribution: Distribution) -> Floats:
        return distribution.chance_over(bound) if self is Side.LIMIT else distribution.chance_under(bound)

    def breaks(self, bound: float, values: Floats, over_range: Bools | bool = False) -> Bools:
        """Which `values` lie beyond `bound`. A reading over range counts as over any limit."""
        return (values > bound) | over_range if self is Side.LIMIT else values < bound


@dataclass(frozen=True)
class AlarmRule:
    """An alarm is raised at `chance`, and held by half of that. It clears `clear_after` it was last held.

    What was measured has a chance of 0 or 1.
    """

    chance: float = 0.5
    clear_after: int = 3 * HOUR

    def threshold(self, standing: bool) -> float:
        """The chance that raises an alarm, or that holds one which is `standing`."""
        return self.chance * _HOLDING_SHARE if standing else self.chance

    def follow(self, times: Ints, chances: Floats | Bools) -> Bools:
        """Whether the alarm stands at each of `times`. A chance that is NaN changes nothing."""
        rows = np.arange(len(times))

        def find_last(marks: Bools) -> Ints:
            return np.maximum.accumulate(np.where(marks, rows, -1))

        holding = self.threshold(standing=True)
        clears = (chances < holding) & (times - times[find_last(chances >= holding)] >= self.clear_after)
        return find_last(chances >= self.chance) > find_last(clears)


@dataclass(frozen=True)
class AlarmPolicy:
    """How a sensor's alarm is set: by a budget of `false_alarms` a month, or at a person's `chance`."""

    false_alarms: float
    chance: float | None = None
    clear_after: int = AlarmRule.clear_after
