"""What a running sensor knows of the past, as a table that its successor can learn from."""

from dataclasses import replace

import numpy as np

from clearwell.arrays import Ints
from clearwell.live.storage.queries import SensorQueries
from clearwell.records import Column, Context, Flag, Table, convert_unit, find_conversion
from clearwell.records.merge import sort_by_time
from clearwell.sensor import Sensor
from clearwell.sensor.data.history import Series
from clearwell.sensor.task import Signal
from clearwell.timegrid import TimeGrid
from clearwell.timeutils import DAY


def remembers_readings(sensor: Sensor) -> bool:
    """Whether its model holds its first files' readings one by one, and not just their means."""
    return all(np.median(series.bins.counts) <= 1 for series in sensor.engine.history if len(series.bins))


def gather_history(sensor: Sensor, queries: SensorQueries) -> Table:
    """The stored readings and, before them, those that the model remembers."""
    grid, whole = sensor.task.grid, remembers_readings(sensor)
    columns = []
    for signal, series in zip(sensor.task.signals, sensor.engine.history, strict=True):
        stored = _read_stored(signal, queries)
        columns.append(_overlay(_recall(signal, series, grid), stored, grid) if whole else stored)
    conventions = replace(sensor.conventions, exclude=(), same=())
    return Table(tuple(columns), source="the sensor's readings", conventions=conventions)


def add_files(history: Table, files: Table, grid: TimeGrid) -> Table:
    """The files' columns take the sensor's names and units. In a step that both have, the files count."""
    columns, taken = [], set()
    for own in history.columns:
        alike = tuple(column for column in files.columns if find_conversion(column.unit, own.unit))
        if added := Table(alike, source=files.source).find(own.name):
            taken.add(added)
            values = convert_unit(added.values, added.unit, own.unit)
            own = _overlay(own, replace(added, values=values).present(), grid)
        columns.append(own)
    columns += [column for column in files.columns if column not in taken]
    return replace(files, columns=tuple(columns), source=f"{history.source} and {files.source}")


def _read_stored(signal: Signal, queries: SensorQueries) -> Column:
    column = queries.signal_readings(signal.name)
    column = replace(
        column, times=_to_dates(column.times) if signal.daily else column.times, unit=signal.unit
    )
    return sort_by_time([column], Context())[0]


def _recall(signal: Signal, series: Series, grid: TimeGrid) -> Column:
    bins = series.bins
    # In steps shorter than a day, a daily value stands at the end of its day.
    times = _to_dates(bins.times - DAY) if signal.daily and not grid.daily else bins.times
    flags = np.where(bins.above, Flag.ABOVE, Flag.MEASURED).astype(np.uint8)
    return Column(signal.name, times, bins.measured, flags, signal.unit)


def _overlay(under: Column, over: Column, grid: TimeGrid) -> Column:
    """`over`, and `under` in the steps that it lacks."""
    under_steps, over_steps = (grid.stamps(each.times, date_only=each.date_only) for each in (under, over))
    under = under.select(~np.isin(under_steps, over_steps))
    return sort_by_time([under.followed_by(over)], Context())[0]


def _to_dates(times: Ints) -> Ints:
    return times - times % DAY
