"""Strays: the results of rows that were left out, each at the times that it may belong to.

They are no readings. A permit looks at them only to see whether they could change a verdict.
"""

from dataclasses import replace

import numpy as np

from clearwell.arrays import Ints
from clearwell.errors import ClearwellError
from clearwell.records.account import Reason
from clearwell.records.cells.sheet import RawTable
from clearwell.records.context import Context
from clearwell.records.measurements import read_columns
from clearwell.records.table import Column, Reported
from clearwell.records.timestamps.date_order import count_against_trend
from clearwell.records.timestamps.parse_column import NO_TIME
from clearwell.timeutils import DAY

_MAX_DISORDER = 0.25  # the share of dates that step backwards, beyond which a row's place tells nothing
_LONG_STEP = 0.9  # the quantile of the steps between rows, beyond which one is missing


def add_strays(
    columns: tuple[Column, ...], raw: RawTable, times: Ints, context: Context
) -> tuple[Column, ...]:
    """`columns` were read from `raw`, whose rows have these `times`, and `context` says which were lost."""
    undated = context.list_rows(Reason.NO_TIME, Reason.MISTYPED_DATE)
    unread = np.union1d(np.array(context.broken_rows, np.int64), context.list_rows(Reason.NO_NAME))
    if not (len(undated) or len(unread)):
        return columns
    lost, dated = _read_undated(raw, times, undated, context), times != NO_TIME
    rows, times = raw.rows[dated], times[dated]
    steps = np.diff(times // DAY)
    in_order = count_against_trend(steps) <= max(_MAX_DISORDER * np.count_nonzero(steps), 1)

    def add(column: Column) -> Column:
        own = lost.get((column.name, column.unit)) or Reported.unknown(undated)
        own = own.joined_with(Reported.unknown(unread))
        if not len(own.times):
            return column
        if in_order:
            strays = _place_beside(own, rows, times).joined_with(_place_earlier(own, rows, times))
        else:
            strays = _place_anywhere(own, times)
        return replace(column, strays=replace(strays, period=column.period))

    return tuple(map(add, columns))


def _read_undated(
    raw: RawTable, times: Ints, undated: Ints, context: Context
) -> dict[tuple[str, str], Reported]:
    """The results in the `undated` rows by column and unit, with the numbers of their rows for times.

    Only the whole table shows what a row measured, so it is read again with these rows on days of their own.
    """
    if not len(undated):
        return {}
    after, is_undated = times.max() + DAY, np.isin(raw.rows, undated)
    times = times.copy()
    times[is_undated] = after + DAY * np.arange(len(undated))
    rows = np.flatnonzero(times != NO_TIME)
    try:
        columns = read_columns(raw.select(rows), times[rows], None, context.at(context.place))
    except ClearwellError:
        return {}
    found = {}
    for column in columns:
        results = column.select(column.times >= after).reported()
        numbers = raw.rows[is_undated][(results.times - after) // DAY]
        found[column.name, column.unit] = replace(results, times=numbers)
    return found


def _find_neighbours(lost: Reported, rows: Ints, times: Ints) -> tuple[Ints, Ints]:
    """The times of the rows above and below."""
    following = np.searchsorted(rows, lost.times)
    return times.take(following - 1, mode="clip"), times.take(following, mode="clip")


def _place_beside(lost: Reported, rows: Ints, times: Ints) -> Reported:
    """At the time of the row above, and at that of the row below if it is of another day."""
    above, below = _find_neighbours(lost, rows, times)
    again = replace(lost, times=below).select(above // DAY != below // DAY)
    return replace(lost, times=above).joined_with(again)


def _place_earlier(lost: Reported, rows: Ints, times: Ints) -> Reported:
    """A figure that fills no gap between its neighbours may be a late entry, of any day before them."""
    above, below = _find_neighbours(lost, rows, times)
    steps = np.diff(np.unique(times))
    long_step = np.quantile(steps, _LONG_STEP) if len(steps) else 0
    late = (np.abs(below - above) <= long_step) & ~np.isnan(lost.numbers)
    if not late.any():
        return lost.select(late)
    written = np.minimum(above, below)[late].max()
    return _place_anywhere(lost.select(late), times[times < written - written % DAY])


def _place_anywhere(lost: Reported, times: Ints) -> Reported:
    """On every day. The lowest and highest of each flag stand for the others."""
    order = np.lexsort((lost.numbers, lost.flags))
    changes = np.diff(lost.flags[order]) != 0
    extremes = order[np.append(True, changes) | np.append(changes, True)]
    firsts = times[np.unique(times // DAY, return_index=True)[1]]
    return replace(lost.select(np.tile(extremes, len(firsts))), times=np.repeat(firsts, len(extremes)))
