"""Signs that the wrong column was taken for the time."""

from collections.abc import Sequence

import numpy as np

from clearwell.arrays import Ints
from clearwell.language import say
from clearwell.messages import format_whole
from clearwell.records.context import Context
from clearwell.records.table import Column
from clearwell.timegrid import find_starts
from clearwell.timeutils import DAY, HOUR, format_time

_MAX_ROWS_AT_A_TIME = 120  # above the 96 quarter hours under one date, and the 60 seconds under one minute
_MANY = 10  # rows; fewer may be odd by chance
_NEARLY_ALL = 0.8


def check_times_of_day(times: Ints, name: str, context: Context) -> None:
    """Refuse plain numbers that were taken for times of day, if they crowd into each date's first hour."""
    clock = times % DAY
    if clock.max(initial=0) < HOUR and len(np.unique(clock)) >= _MANY and np.ptp(times) > DAY:
        raise context.implausible(
            say(
                'as times of day, the numbers in "{column}" would put all the rows within minutes of '
                'midnight. Write them as 08:30, or name the column "Day" if they are days of the month.',
                column=name,
            )
        )


def check_crowds(parts: Sequence[Sequence[Column]], context: Context) -> None:
    """Refuse more rows at one time than there could be samples. The columns of a part share their times."""
    rows = sum(len(columns[0].times) for columns in parts)
    repeating = [columns for columns in parts if (columns[0].times[1:] == columns[0].times[:-1]).any()]
    crowds = [_find_crowd(columns) for columns in repeating]
    count, time = max(crowds, default=(0, 0))
    crowded = sum(size for size, _ in crowds if size >= _MANY)
    if count > _MAX_ROWS_AT_A_TIME or crowded > _NEARLY_ALL * rows:
        raise context.implausible(
            say(
                "{count} rows have the one time {time}, and would be averaged. Name the column that tells "
                "them apart with {--time}, or use {--time} none for a table without times.",
                count=format_whole(count),
                time=format_time(time),
            )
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
