"""A sensor's calculated signals, kept up from the readings of their parts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clearwell.arrays import Bools, Ints
from clearwell.records import SCREEN_MEMORY, Column, DetectionLimit, Flag, calculate, resolve_non_detects
from clearwell.sensor.data.arrays import latest_rows
from clearwell.sensor.data.dates import Instants, align_dates, find_steps
from clearwell.sensor.data.held import are_blank
from clearwell.sensor.data.history import History, Readings, Series
from clearwell.sensor.task import Calculation, Signal, Task
from clearwell.timeutils import DAY, FOREVER, NEVER

KEPT_READINGS = 50_000  # of a part: a month at one a minute, or every laboratory result


@dataclass(frozen=True)
class KeptPart:
    """A part's single readings, with dates as they were given."""

    readings: Column
    whole_since: int = NEVER  # earlier readings have been let go

    def find_news(self, supplied: Column) -> Column:
        """Those of the `supplied` readings that it does not hold already. A blank says nothing."""
        supplied = supplied.select(~are_blank(supplied))
        values = np.where(supplied.flags == Flag.NOT_DETECTED, np.nan, supplied.values)
        rows = np.searchsorted(self.readings.times, supplied.times)
        held = np.flatnonzero(rows < len(self.readings.times))
        old = self.readings.select(rows[held])
        same = (old.times == supplied.times[held]) & (old.flags == supplied.flags[held])
        same &= (old.values == values[held]) | (old.flags == Flag.NOT_DETECTED)
        news = Column(self.readings.name, supplied.times, values, supplied.flags, self.readings.unit)
        return news.select(np.delete(np.arange(len(values)), held[same]))

    def with_readings(self, news: Column) -> Self:
        both = self.readings.followed_by(news)
        return replace(self, readings=both.select(latest_rows(both.times)))

    def read_from(self, time: int) -> Column:
        """The readings from `time` on, and those before it that screening reads."""
        readings = self.readings
        if readings.flags.any():
            readings, _ = resolve_non_detects(readings, DetectionLimit())
        return readings.select(
            slice(max(int(np.searchsorted(readings.times, time)) - SCREEN_MEMORY, 0), None)
        )

    def trim(self, stretch: int) -> Self:
        """Only the latest `KEPT_READINGS`, or more if they do not cover the latest `stretch` of time."""
        times = self.readings.times
        if len(times) <= KEPT_READINGS:
            return self
        since = max(int(min(times[-KEPT_READINGS], times[-1] - stretch)), self.whole_since)
        first = int(np.searchsorted(times, since)) - SCREEN_MEMORY
        return type(self)(self.readings.select(np.arange(first, len(times))), since) if first > 0 else self


@dataclass(frozen=True)
class Parts:
    """What a sensor keeps so that a look-back, a late part or a correction finds the other readings."""

    kept: tuple[KeptPart, ...] = ()  # for each of the task's `parts`
    until: int = NEVER  # the latest time of any row, up to which `before` has carried values forward

    @classmethod
    def empty(cls, task: Task) -> Self:
        return cls(tuple(KeptPart(Series.empty(signal).raw) for signal in task.parts))

    def by_name(self) -> dict[str, KeptPart]:
        return {part.readings.name: part for part in self.kept}

    def find_news(self, readings: Readings) -> dict[str, Column]:
        news = {
            name: part.find_news(readings[name]) for name, part in self.by_name().items() if name in readings
        }
        return {name: column for name, column in news.items() if len(column.times)}


def add_parts(task: Task, parts: Parts, history: History, readings: Readings) -> tuple[Parts, History]:
    """The parts with `readings`, and the history with the calculated values that follow from them."""
    if not (task.calculations and task.timed):
        return parts, history
    news = parts.find_news(readings)
    kept = [
        part.with_readings(news[name]) if name in news else part for name, part in parts.by_name().items()
    ]
    observed = [readings[s.name].times for s in task.sources if s.name in readings and not s.ahead]
    after = Parts(tuple(kept), max([parts.until, *(int(times[-1]) for times in observed if len(times))]))
    changes = {name: int(column.times[0]) for name, column in news.items()}
    history = _recalculate(task, after, history, changes, parts.until, readings)
    stretch = max(_find_lead_in(task, signal.name) for signal in task.signals)
    stretch += max(signal.delay for signal in task.parts)
    return replace(after, kept=tuple(part.trim(stretch) for part in kept)), history


def withdraw_parts(
    task: Task, parts: Parts, history: History, steps: Mapping[Signal, Ints]
) -> tuple[Parts, History]:
    """As `add_parts`, after taking out each part's readings in its `steps`."""
    kept, changes = [], {}
    for signal, part in zip(task.parts, parts.kept, strict=True):
        if signal in steps:
            gone = np.isin(find_steps(part.readings.times, signal, task), steps[signal])
            changes[signal.name] = int(part.readings.times[gone].min(initial=FOREVER))
            # Where the other parts are no longer kept, nothing else would take these values out.
            history = tuple(
                series.without(steps[signal], own, task) if _reads_at_once(task, own, signal) else series
                for own, series in zip(task.signals, history, strict=True)
            )
            kept.append(replace(part, readings=part.readings.select(~gone)))
        else:
            kept.append(part)
    parts = replace(parts, kept=tuple(kept))
    return parts, _recalculate(task, parts, history, changes, parts.until, {})


def find_lacking(task: Task, parts: Parts, readings: Readings) -> dict[str, list[str]]:
    """Each calculated signal that old `readings` cannot correct, with the parts that they would also need."""
    news, kept, lacking = parts.find_news(readings), parts.by_name(), {}
    for signal in task.signals:
        reaches = task.trace_parts(signal.name)
        first = min((int(news[name].times[0]) for name in reaches if name in news), default=FOREVER)
        absent = [name for name in reaches if name not in readings and kept[name].whole_since > first]
        if absent:
            lacking[signal.name] = absent
    return lacking


def calculate_rows(task: Task, readings: Readings) -> dict[str, Column]:
    """For rows without times, which stand alone: the signals, as they are given or calculated."""
    columns = dict(readings)
    for calculation in task.calculations:
        formula = calculation.formula
        if not formula.looks_back and columns.keys() >= set(formula.parts):
            rows = columns[formula.parts[0]].times
            columns[formula.name] = _as_signal(calculate(formula, columns, timed=False)).spread(rows)
    return {signal.name: columns[signal.name] for signal in task.signals if signal.name in columns}


def _recalculate(
    task: Task, parts: Parts, history: History, changes: Mapping[str, int], until: int, supplied: Readings
) -> History:
    """`changes` has each part's first changed time, and `until` is how far values were carried before."""
    revised = []
    for signal, series in zip(task.signals, history, strict=True):
        reaches = task.trace_parts(signal.name)
        first = min((changes[name] for name in reaches if name in changes), default=FOREVER)
        if reaches and NEVER < until < parts.until:
            first = min(first, until)
        revised.append(series if first == FOREVER else _revise(series, signal, task, parts, first, supplied))
    return tuple(revised)


def _revise(
    series: Series, signal: Signal, task: Task, parts: Parts, first: int, supplied: Readings
) -> Series:
    """`series` with every step that a reading from the time `first` on can bear on calculated afresh."""
    reaches, kept = task.trace_parts(signal.name), parts.by_name()
    slack = _find_slack(task, signal.name)
    since = first - slack
    columns = {name: kept[name].read_from(since - _find_lead_in(task, signal.name)) for name in reaches}
    values = _calculate(signal.name, columns, task)
    values = values.select(values.times <= (FOREVER if signal.ahead else parts.until))
    values = align_dates(Instants.of(_as_signal(values)), signal, task, values.times[:0])

    # Where a part's readings have been let go, a value counts only if they have been given again.
    whole_since, whole = since, values.times >= since
    for name, reach in reaches.items():
        if kept[name].whole_since > NEVER:
            covered = kept[name].whole_since + reach + slack
            whole_since = max(whole_since, covered)
            whole &= (values.times >= covered) | _are_within(
                values.times, supplied.get(name), reach or -slack
            )
    first_step = task.grid.stamps(np.array([whole_since]))[0]
    series = series.without(series.bins.times[series.bins.times >= first_step], signal, task)
    whole |= task.grid.stamps(values.times) >= first_step
    return series.with_readings(values.select(whole), signal, task)


def _are_within(times: Ints, readings: Column | None, lead_in: int) -> Bools:
    if readings is None or not len(readings.times):
        return np.zeros(len(times), bool)
    return np.asarray((times >= readings.times[0] + lead_in) & (times <= readings.times[-1]))


def _calculate(name: str, columns: dict[str, Column], task: Task) -> Column:
    """The column `name`. Those that are calculated on the way are added to `columns`."""
    if name not in columns and (calculation := task.find_calculation(name)):
        formula = calculation.formula
        columns[name] = calculate(
            formula,
            {part: _calculate(part, columns, task) for part in formula.parts},
            paces=dict(zip(formula.parts, calculation.paces, strict=True)),
            until=FOREVER,
            day_end=task.grid.lead if task.grid.daily else DAY,
        )
    return columns[name]


def _as_signal(column: Column) -> Column:
    """A non-detect's substitute has been calculated, so the series must not choose one of its own."""
    flags = np.where(column.flags == Flag.NOT_DETECTED, Flag.BELOW, column.flags).astype(np.uint8)
    return Column(column.name, column.times, column.values, flags, column.unit).present()


def _reads_at_once(task: Task, signal: Signal, part: Signal) -> bool:
    return task.trace_parts(signal.name).get(part.name) == 0


def _find_slack(task: Task, name: str) -> int:
    """How far a value's time can lie from those of the readings that meet in it."""
    if not task.find_calculation(name):
        return 0
    return task.grid.every + sum(map(_measure_meeting, task.calculations))


def _measure_meeting(calculation: Calculation) -> int:
    if any(pace.dated for pace in calculation.paces):
        return DAY
    return sum(min(pace.spacing, DAY) for pace in calculation.paces)


def _find_lead_in(task: Task, name: str) -> int:
    """How long before a step's end the readings in its values can lie."""
    return max(task.trace_parts(name).values(), default=0) + 2 * _find_slack(task, name)
