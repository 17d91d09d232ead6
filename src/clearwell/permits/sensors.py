"""What sensors add to a permit: estimates of results to come, and doubts of those that came.

Only a permit with sensors imports this, since their libraries double the time that it takes to start.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from clearwell.arrays import Ints
from clearwell.errors import ClearwellWarning
from clearwell.kernels.surprises import CONFIRMED, UNCONFIRMED
from clearwell.language import say
from clearwell.permits.permit import Permit
from clearwell.permits.projection.estimates import Estimates
from clearwell.permits.records import LimitRecords
from clearwell.permits.remarks import Uncertainty
from clearwell.records import Column, Table
from clearwell.sensor import Sensor
from clearwell.sensor.data.dates import find_steps
from clearwell.sensor.online.batch import Batch
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.output import tabulate_predictions
from clearwell.sensor.online.prediction_log import find_disputed
from clearwell.sensor.online.tables import apply_table
from clearwell.sensor.task import Task
from clearwell.timeutils import format_time

_SURPRISING = Uncertainty(say("counted, though doubted by the sensor as surprising"))
_STUCK = Uncertainty(say("counted, though doubted by the sensor as stuck"))
_DISPUTED = Uncertainty(say("counted, though doubted by the sensor as disagreeing with the inputs"))


@dataclass(frozen=True)
class Doubts:
    """The results that a sensor doubts. They count like any other, and their period says so."""

    task: Task
    steps: dict[Uncertainty, Ints]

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

    def select(self, times: Ints) -> dict[Uncertainty, Ints]:
        """Those of the results' `times` that each doubt applies to."""
        steps = find_steps(times, self.task.target, self.task)
        return {reason: times[np.isin(steps, doubted)] for reason, doubted in self.steps.items()}


def consult_sensors(sensors: Sequence[Sensor], table: Table, permit: Permit) -> dict[Column, LimitRecords]:
    """The records of each limited column that has a sensor. Of two, the first with estimates counts."""
    found: dict[Column, LimitRecords] = {}
    for sensor in sensors:
        column = table.find(sensor.task.target.name)
        if not sensor.task.timed:
            _warn_unused(sensor, "it was built without times")
        elif not column or all(table.find(limit.column) is not column for limit in permit.limits):
            _warn_unused(sensor, "no limit is on it")
        elif column not in found or not found[column].estimates:
            records = found[column] = _run_sensor(sensor, table)
            if not records.estimates:
                last = format_time(sensor.provenance.last)
                _warn_unused(sensor, f"it was trained up to {last}, and has no later row")
    return found


def _run_sensor(sensor: Sensor, table: Table) -> LimitRecords:

    own, task = sensor.read(table), sensor.task
    batch = Batch.from_table(own, sensor.engine)
    if task.inputs and not task.forecasts and set(batch.readings) == {task.target.name}:
        own.column(task.inputs[0].name)  # raises, with a suggestion
    _, engine, steps = apply_table(sensor.engine, batch, sensor.reported)
    estimates = Estimates.of(
        sensor, tabulate_predictions(engine, steps, sensor.provenance.last, quantiles=True)
    )
    return LimitRecords(table, estimates if len(estimates.rows) else None, Doubts.of(engine))


def _warn_unused(sensor: Sensor, reason: str) -> None:
    message = f'The sensor of "{sensor.task.target.name}" is not used: {reason}.'
    warnings.warn(message, ClearwellWarning, stacklevel=5)
