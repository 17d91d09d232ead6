"""What has changed in the record, as a sensor takes it: by signal, in its unit and in its steps."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.live.record import blocks
from clearwell.live.record.record import Record, Touched
from clearwell.live.record.rows import (
    Mark,
    Rows,
    are_marked,
    find_local_times,
    find_slots,
    make_blanks,
)
from clearwell.live.record.tags import Match
from clearwell.records import Column, Reported, convert_unit
from clearwell.records.amendments import apply_exclusions
from clearwell.sensor import Sensor
from clearwell.sensor.data.arrays import are_among, unite
from clearwell.sensor.data.dates import Instants, date_offset, find_steps
from clearwell.sensor.online.readiness import awaited_signals
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import DAY, NEVER


@dataclass(frozen=True)
class News:
    readings: dict[str, Column] = field(default_factory=dict)  # a blank moves time on, and replaces nothing
    emptied: dict[Signal, Ints] = field(default_factory=dict)  # steps that hold only what `readings` have
    version: int = 0  # of the record, with it
    revises: bool = True  # else stored predictions stay as they are
    corrected: bool = False  # a person has replaced or taken back a value


def are_within_step(touched: Touched, step: int, sensor: Sensor) -> bool:
    """Whether all lie after its start and before its end. A day's value may complete a step at any time."""
    grid, named = sensor.task.grid, make_blanks(np.concatenate(list(touched.values())))
    if named["marks"].any() or any(signal.daily for signal in awaited_signals(sensor.task)):
        return False
    times, end = find_local_times(named, sensor.conventions.timezone), step + grid.lead
    return bool(end - grid.every < times.min() and times.max() < end)


def find_missed(record: Record, sensor: Sensor, links: Mapping[str, Match], version: int) -> Touched:
    """The slots that may have changed since `version`, as far back as the sensor remembers."""
    first = min(int(series.bins.times[:1].max(initial=NEVER)) for series in sensor.engine.history) - DAY
    with record.database.reading() as db:
        found = {tag.id: blocks.read_written_since(db, tag.id, version, first) for tag, _ in links.values()}
    return {tag: find_slots(rows[rows["time"] >= first]) for tag, rows in found.items() if len(rows)}


def gather_news(record: Record, sensor: Sensor, links: Mapping[str, Match], touched: Touched) -> News:
    news = News()
    for signal in sensor.task.sources:
        match = links[signal.name]
        if match.tag.id not in touched:
            continue
        named = make_blanks(touched[match.tag.id])
        named = named if signal.ahead else named[~are_marked(named, Mark.PLAN)]
        if len(named):
            _gather_signal(record, sensor, signal, match, named, news)
    return news


def _gather_signal(
    record: Record, sensor: Sensor, signal: Signal, match: Match, named: Rows, news: News
) -> None:
    task, (tag, unit) = sensor.task, match
    wanted = unite(_place(named, signal, task, tag.timezone))
    reach = task.grid.every + DAY * (signal.daily or task.grid.daily)
    rows = record.read_rows(tag, int(wanted[0]) - reach, int(wanted[-1]) + reach)
    times = _place(rows, signal, task, tag.timezone)
    usable, emptied = ~are_marked(rows, Mark.OVERRULED | Mark.PLAN), wanted[:0]
    if not usable.all():
        usable = _are_usable(rows, times, signal)
        gone = np.setdiff1d(times[are_marked(rows, Mark.OVERRULED)], times[usable])
        emptied = unite(find_steps(gone[are_among(gone, wanted)], signal, task))
    if (recalled := usable & are_marked(rows, Mark.RECALLED) & are_among(times, wanted)).any():
        values = convert_unit(rows["number"][recalled], tag.unit, unit)
        known = times[recalled][_are_remembered(sensor, signal, times[recalled], values)]
        wanted = np.setdiff1d(wanted, np.setdiff1d(known, times[usable & ~recalled]))

    # The engine forgets old single readings, so a late one goes to it with the rest of its step.
    newest = sensor.engine.series(signal).raw.times[-1:] if signal in task.signals else wanted[:0]
    is_chosen, late = are_among(times, wanted), wanted[wanted <= newest.max(initial=NEVER)]
    if len(late) or len(emptied):
        whole = np.union1d(emptied, find_steps(late, signal, task))
        is_chosen |= are_among(find_steps(times, signal, task), whole)
        wanted = wanted[~are_among(find_steps(wanted, signal, task), emptied)]
    chosen = np.flatnonzero(usable & is_chosen)
    chosen = chosen[times[chosen].argsort(kind="stable")]
    numbers = convert_unit(rows["number"][chosen], tag.unit, unit)
    results = Reported(times[chosen], numbers, rows["flag"][chosen], np.zeros(len(chosen), bool))
    column = _make_column(results, wanted, signal, sensor)
    if len(column.times):
        news.readings[signal.name] = column
    if len(emptied):
        news.emptied[signal] = emptied


def _make_column(results: Reported, sent: Ints, signal: Signal, sensor: Sensor) -> Column:
    """It is blank at those of the times `sent` that have no result."""
    merged = results.to_column(signal.name)
    column = Instants(signal.name, merged.times, merged.values, merged.flags, signal.unit)
    if not are_among(sent, column.times).all():
        column = column.spread(np.union1d(column.times, sent))
    return apply_exclusions(column, sensor.conventions)


def _place(rows: Rows, signal: Signal, task: Task, timezone: str) -> Ints:
    """A composite stands under its date. A running signal's date stands for the step of that date."""
    times = find_local_times(rows, timezone)
    if task.composite and signal == task.target:
        return times - times % DAY
    if task.grid.daily and not signal.daily:
        return np.asarray(times + date_offset(task) * are_marked(rows, Mark.DATED))
    return times


def _are_usable(rows: Rows, times: Ints, signal: Signal) -> Bools:
    """What is known ahead is taken from its plan, until it has been measured."""
    standing, planned = ~are_marked(rows, Mark.OVERRULED), are_marked(rows, Mark.PLAN)
    if not signal.ahead:
        return standing & ~planned
    return standing & ~(planned & np.isin(times, times[standing & ~planned]))


def _are_remembered(sensor: Sensor, signal: Signal, times: Ints, values: Floats) -> Bools:
    """Which recalled values would tell the sensor nothing, as those of its own model file would not."""
    bins, steps = sensor.engine.series(signal).bins, find_steps(times, signal, sensor.task)
    same = np.isclose(bins.lookup(steps, bins.measured, np.nan), values, equal_nan=True)
    are_means = bins.lookup(steps, bins.counts, 0) > 1
    return np.asarray(are_means | same | (steps < bins.times[:1].max(initial=NEVER)))
