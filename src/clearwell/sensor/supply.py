"""A table, matched to a sensor's signals and steps."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clearwell.arrays import Ints
from clearwell.errors import ClearwellError
from clearwell.records import Column, Table
from clearwell.records.names import fold
from clearwell.sensor.engine import NEVER, Engine
from clearwell.sensor.task import Signal, Task


@dataclass(frozen=True)
class Supply:
    readings: dict[str, Column]
    steps: Ints  # those that the rows fall in, blank rows too
    closed: int  # steps up to here end within the rows

    @classmethod
    def of(cls, table: Table, engine: Engine) -> Self:
        """Rows without times are numbered on from the engine's last."""
        task, grid = engine.task, engine.task.grid
        if task.timed and not table.timed:
            raise ClearwellError(
                f"{table.source} has no times, which this sensor needs. Name them with --time."
            )
        readings = matched(table, task)
        if not task.timed:
            if table.timed:
                raise ClearwellError(
                    f"{table.source} was sorted by its times, but this sensor takes rows in order. "
                    'Give it the file itself, or read it with time="none".'
                )
            readings = {n: replace(c, times=c.times + max(engine.clock + 1, 0)) for n, c in readings.items()}
        instants = {s: engine.placed(s, readings[s.name]).times for s in task.signals if s.name in readings}
        steps = np.unique(np.concatenate([np.unique(grid.stamps(t, dated=False)) for t in instants.values()]))
        # Beside fast signals, a dated value does not show that its day is over.
        fast = any(not signal.dated for signal in task.signals)
        ends = [
            engine.covered(signal, times) for signal, times in instants.items() if not (fast and signal.dated)
        ]
        return cls(readings, steps, max(ends, default=NEVER) - grid.lead)

    def inputs(self, task: Task) -> dict[str, Column]:
        return {name: column for name, column in self.readings.items() if name != task.target.name}


def matched(table: Table, task: Task) -> dict[str, Column]:
    """The table's column for each signal that it has."""
    found = {signal: column for signal in task.signals if (column := table.find(signal.name))}
    if not found:
        table.column(task.signals[-1].name)  # raises, with a suggestion
    # A name matches whatever its unit, so one column may be all that is left of two signals.
    taken = {column.name for signal, column in found.items() if column.name == signal.name}
    found = {s: column for s, column in found.items() if column.name == s.name or column.name not in taken}
    for signal, column in found.items():
        if signal.unit and column.unit and _spelling(signal) != _spelling(column):
            raise ClearwellError(
                f'{table.source}: "{column.name}" is in {column.unit}, but the sensor learned it in '
                f"{signal.unit}. Convert it, or correct the unit in the header."
            )
    return {signal.name: column for signal, column in found.items()}


def _spelling(holder: Signal | Column) -> str:
    return "".join(filter(str.isalnum, fold(holder.unit)))
