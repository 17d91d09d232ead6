"""The net under the reader: results that no plant's records would give, whatever led to them."""

from collections.abc import Sequence

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.messages import list_names
from clearwell.records.context import Context
from clearwell.records.table import Column
from clearwell.timegrid import find_starts
from clearwell.timeutils import DAY, HOUR, format_time

_MAX_ROWS_AT_A_TIME = 120  # above the 96 quarter hours under one date, and the 60 seconds under one minute
_MANY = 10  # rows or columns; fewer may be odd by chance
_NEARLY_ALL = 0.8
_MAX_REPEAT_RATIO = 10  # the usual ratio between repeated readings of one thing is far below it
_TIME_ADVICE = (
    "Name the column that tells them apart with --time, or use --time none for a table without times."
)


def check_times_of_day(times: Ints, name: str, context: Context) -> None:
    """Refuse plain numbers that were taken for times of day, if they crowd into each date's first hour."""
    clock = times % DAY
    if clock.max(initial=0) < HOUR and len(np.unique(clock)) >= _MANY and np.ptp(times) > DAY:
        raise context.implausible(
            f'as times of day, the numbers in "{name}" would put all the rows within minutes of midnight. '
            'Write them as 08:30, or name the column "Day" if they are days of the month.'
        )


def check_rows(parts: Sequence[Sequence[Column]], context: Context) -> None:
    """Refuse rows that must not be averaged. The columns of a part share their times, which may repeat."""
    rows = sum(len(columns[0].times) for columns in parts)
    _check_rows_per_column(parts, rows, context)
    repeating = [columns for columns in parts if (columns[0].times[1:] == columns[0].times[:-1]).any()]
    crowds = [_find_crowd(columns) for columns in repeating]
    count, time = max(crowds, default=(0, 0))
    crowded = sum(size for size, _ in crowds if size >= _MANY)
    if count > _MAX_ROWS_AT_A_TIME or crowded > _NEARLY_ALL * rows:
        raise context.implausible(
            f"{count:,} rows have the one time {format_time(time)}, and would be averaged. {_TIME_ADVICE}"
        )
    mixed = [columns for columns in repeating if 2 * sum(map(_mixes_scales, columns)) >= len(columns)]
    if 2 * sum(len(columns[0].times) for columns in mixed) > rows:
        raise context.implausible(
            f"rows with the same time differ many times over in {list_names([mixed[0][0].name])}, "
            'so they are not repeats of one measurement. Name the column that says what each is "Parameter".'
        )


def _check_rows_per_column(parts: Sequence[Sequence[Column]], rows: int, context: Context) -> None:
    """One reading of every tag is a snapshot. Spread over days, it shows that an ID was taken for a tag."""
    if len(parts) < max(_MANY, _NEARLY_ALL * rows):
        return
    days = np.unique([columns[0].times[0] // DAY for columns in parts])
    if len(days) > 2:
        examples = list_names([columns[0].name for columns in parts[:2]])
        raise context.implausible(
            f"nearly every row would become a column of its own, such as {examples}. Remove the column that "
            'gives those names, and name the one that says what was measured "Parameter".'
        )


def _find_crowd(columns: Sequence[Column]) -> tuple[int, int]:
    """The most rows with values that share a time, and that time."""
    filled = np.zeros(len(columns[0].times), bool)
    for column in columns:
        filled |= ~np.isnan(column.values)
    times = columns[0].times[filled]
    if not len(times):
        return 0, 0
    starts = find_starts(times)
    sizes = np.diff(starts, append=len(times))
    return int(sizes.max()), int(times[starts[sizes.argmax()]])


def _mixes_scales(column: Column) -> bool:
    """Whether at most times the largest value is many times the smallest."""
    starts = find_starts(column.times)
    positive: Floats = np.where(column.values > 0, column.values, np.nan)
    apart = np.fmax.reduceat(positive, starts) > _MAX_REPEAT_RATIO * np.fmin.reduceat(positive, starts)
    return bool(len(column.times) >= _MANY and apart.mean() > _NEARLY_ALL)
