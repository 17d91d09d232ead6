"""Readings that arrive together, from a file or a live source."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from clearwell.arrays import Ints
from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.records import Column, Table, find_conversion
from clearwell.sensor.data.arrays import unite
from clearwell.sensor.data.calculated import calculate_rows
from clearwell.sensor.data.dates import complete_until
from clearwell.sensor.data.held import blank_held, is_laboratory
from clearwell.sensor.data.history import Readings
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import FOREVER, NEVER


@dataclass(frozen=True)
class Batch:
    readings: Readings
    steps: Ints  # those that the rows fall in, blank rows too
    finished: int = FOREVER  # later steps end after the rows do
    closes: int = NEVER  # steps up to here wait for no more inputs
    reached: Mapping[str, int] | None = None  # where signals come one by one, the latest step of each
    believed: int = NEVER  # steps up to here have no mistyped date
    withdrawn: Mapping[Signal, Ints] = field(default_factory=dict)  # steps whose stored readings go first
    reissues: int = FOREVER  # steps from here on are issued again, though no reading has changed

    @classmethod
    def from_table(cls, table: Table, engine: Engine) -> Self:
        """Rows without times are numbered on from the engine's last."""
        task = engine.task
        _check_times(table, timed=task.timed)
        readings = match_columns(table, task)
        if not task.timed:
            first = max(engine.last_issued + 1, 0)
            readings = {name: replace(c, times=c.times + first) for name, c in readings.items()}
        for signal in task.sources:
            if signal.name in readings and is_laboratory(signal, task):
                readings[signal.name] = blank_held(readings[signal.name])
        instants = _find_observed_times(readings, engine)
        stamps = [task.grid.stamps(times) for s, times in instants.items() if makes_steps(s, task)]
        steps = unite(*stamps)
        # Beside fast signals, a daily value does not show that its day is over.
        has_fast = any(not (signal.daily or signal.ahead) for signal in (*task.signals, *task.parts))
        ends = [
            complete_until(times, signal, task)
            for signal, times in instants.items()
            if not (has_fast and signal.daily)
        ]
        return cls(readings, steps, max(ends, default=NEVER) - task.grid.lead)


def makes_steps(signal: Signal, task: Task) -> bool:
    """Where each row is a step, a part's rows are not: a sample times a flow has no value at each minute."""
    return (
        signal in task.places or task.grid.every > 1 or signal.spacing >= min(s.spacing for s in task.signals)
    )


def _find_observed_times(readings: Readings, engine: Engine) -> dict[Signal, Ints]:
    """The rows' times, less the last rows if they hold nothing but what is known ahead."""
    instants = engine.align_times(readings)
    if not any(signal.ahead for signal in instants):
        return instants
    present = engine.align_times({name: column.present() for name, column in readings.items()})
    now = max((times[-1] for s, times in present.items() if len(times) and not s.ahead), default=NEVER)
    return {signal: times[times <= now] for signal, times in instants.items() if not signal.ahead}


def _check_times(table: Table, *, timed: bool) -> None:
    if timed and not table.timed:
        raise ClearwellError(
            say(
                "{source} has no times, which this sensor needs. Name them with {--time}.",
                source=table.source,
            )
        )
    if table.timed and not timed:
        raise ClearwellError(
            say(
                "{source} was sorted by its times, but this sensor takes rows in order. "
                'Give it the file itself, or read it with time="none".',
                source=table.source,
            )
        )


def match_columns(table: Table, task: Task) -> dict[str, Column]:
    """The table's column for each of the task's `sources` that it has, by that one's name and in its unit.

    Rows without times need nothing from earlier ones, so their formulas are worked out here.
    """
    found = {signal: column for signal in task.sources if (column := table.find(signal.name))}
    if not found:
        table.column(task.sources[-1].name)  # raises, with a suggestion
    # A name matches whatever its unit, so one column may be all that is left of two signals.
    taken = {column.name for signal, column in found.items() if column.name == signal.name}
    found = {s: column for s, column in found.items() if column.name == s.name or column.name not in taken}
    readings = {signal.name: _convert(column, signal, table.source) for signal, column in found.items()}
    return readings if table.timed else calculate_rows(task, readings)


def _convert(column: Column, signal: Signal, source: str) -> Column:
    conversion = find_conversion(column.unit, signal.unit)
    if conversion is None:
        raise ClearwellError(
            say(
                '{source}: "{name}" is in {unit}, but the sensor learned it in {learned}. '
                "Convert it, or correct the unit in the header.",
                source=source,
                name=column.name,
                unit=column.unit,
                learned=signal.unit,
            )
        )
    return replace(column, values=conversion.apply(column.values), unit=signal.unit or column.unit)
