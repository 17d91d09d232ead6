"""The results that a sensor doubts. They count like any other, and their period says so."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clearwell.arrays import Ints
from clearwell.kernels.surprises import CONFIRMED, UNCONFIRMED
from clearwell.sensor.data.dates import find_steps
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.status import StatusFlag
from clearwell.sensor.task import Task


@dataclass(frozen=True)
class Doubts:
    task: Task
    steps: dict[str, Ints]  # by the words that follow "doubted as"

    @classmethod
    def of(cls, engine: Engine) -> Self:
        """As far back as the sensor remembers."""
        bins = engine.history[0].bins
        borne_out = np.roll(bins.surprises == CONFIRMED, -1)  # by the next result
        steps = {
            "surprising": bins.times[(bins.surprises >= UNCONFIRMED) & ~borne_out],
            "stuck": bins.times[np.isnan(bins.usable)],
            "disagreeing with the inputs": _find_disagreeing(engine),
        }
        return cls(engine.task, steps)

    def select(self, times: Ints) -> dict[str, Ints]:
        """Those of the results' `times` that each doubt applies to."""
        steps = find_steps(times, self.task.target, self.task)
        return {words: times[np.isin(steps, doubted)] for words, doubted in self.steps.items()}


def _find_disagreeing(engine: Engine) -> Ints:
    """A prediction's status speaks of the last result that was known when it was made."""
    model, (results, _) = engine.horizon_models[0], engine.history[0].valid
    flagged = model.log.times[model.log.flags & StatusFlag.DISAGREES > 0]
    known = np.searchsorted(results, flagged - engine.task.lag(model.horizon), "right")
    return results[known[known > 0] - 1]
