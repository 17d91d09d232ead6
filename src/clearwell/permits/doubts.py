"""The results that a sensor doubts. They count like any other, and their period says so."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clearwell.arrays import Ints
from clearwell.kernels.surprises import CONFIRMED, UNCONFIRMED
from clearwell.language import say
from clearwell.permits.remarks import Reason
from clearwell.sensor.data.dates import find_steps
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.evidence import find_disputed
from clearwell.sensor.task import Task

_SURPRISING = Reason(say("counted, though doubted by the sensor as surprising"))
_STUCK = Reason(say("counted, though doubted by the sensor as stuck"))
_DISPUTED = Reason(say("counted, though doubted by the sensor as disagreeing with the inputs"))


@dataclass(frozen=True)
class Doubts:
    task: Task
    steps: dict[Reason, Ints]

    @classmethod
    def of(cls, engine: Engine) -> Self:
        """As far back as the sensor remembers."""
        bins, (model, view) = engine.history[0].bins, engine.views()[0]
        borne_out = np.roll(bins.surprises == CONFIRMED, -1)  # by the next result
        steps = {
            _SURPRISING: bins.times[(bins.surprises >= UNCONFIRMED) & ~borne_out],
            _STUCK: bins.times[np.isnan(bins.usable)],
            _DISPUTED: find_disputed(view, model.log),
        }
        return cls(engine.task, steps)

    def select(self, times: Ints) -> dict[Reason, Ints]:
        """Those of the results' `times` that each doubt applies to."""
        steps = find_steps(times, self.task.target, self.task)
        return {reason: times[np.isin(steps, doubted)] for reason, doubted in self.steps.items()}
