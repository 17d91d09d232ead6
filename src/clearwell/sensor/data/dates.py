"""Where a reading that has only a date stands among readings with times."""

from dataclasses import replace
from typing import Self

import numpy as np

from clearwell.arrays import Bools, Ints
from clearwell.records import Column
from clearwell.sensor.data.arrays import latest_rows
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import DAY, NEVER

_FIRST_INSTANT = 1  # of a day's bin, whose start itself ends the day before


class Instants(Column):
    """Readings whose sender has said which are dates, so that nothing is guessed from a midnight."""

    @classmethod
    def of(cls, column: Column) -> Self:
        return cls(**vars(column))

    @property
    def date_only(self) -> bool:
        return False


def date_offset(task: Task) -> int:
    """How long after the start of its date a day's value is placed."""
    return task.grid.lead - DAY + _FIRST_INSTANT if task.grid.daily else DAY


def split_dates(instants: Ints, signal: Signal, task: Task) -> tuple[Ints, Bools]:
    """A signal's aligned `instants` as they were given, and which of them are dates."""
    dates = instants - date_offset(task)
    dated = (dates % DAY == 0) & (signal.daily or task.grid.daily)
    return np.where(dated, dates, instants), dated


def restore_dates(instants: Ints, signal: Signal, task: Task) -> Ints:
    """A signal's aligned `instants`, with a daily signal's dates as they were given."""
    dates = instants - date_offset(task)
    return np.where(dates % DAY == 0, dates, instants) if signal.daily else instants


def find_steps(times: Ints, signal: Signal, task: Task) -> Ints:
    """The step of each of a signal's `times`, with a daily signal's dates as they were given."""
    if signal.daily:
        times = np.where(times % DAY == 0, times + date_offset(task), times)
    return task.grid.stamps(times)


def align_dates(column: Column, signal: Signal, task: Task, stored: Ints) -> Column:
    """`column` with each date moved to an instant in the bin that holds its day's value.

    On a grid of days that is just after the day's start. On any other it is the day's end.
    `stored` has the times of the signal's earlier readings.
    """
    if not task.timed:
        return column
    if not (signal.daily or (task.grid.daily and _holds_daily_summaries(column, stored[-1:], task))):
        return column
    dates = column.times - column.times % DAY
    # A composite may carry the time at which it was collected.
    is_date = (dates == column.times) | (task.composite and signal == task.target)
    times = np.where(is_date, dates + date_offset(task), column.times)
    return replace(column, times=times).select(latest_rows(times))


def complete_until(instants: Ints, signal: Signal, task: Task) -> int:
    """The instant up to which aligned `instants` leave nothing to come. A day's only value covers the day."""
    if not len(instants):
        return NEVER
    last = int(instants[-1])
    if not (task.grid.daily and (signal.daily or _is_summary(last, task))):
        return last
    days = task.grid.stamps(instants[-3:])
    one_a_day = np.diff(days).all()
    return int(days[-1]) + task.grid.lead if one_a_day else last


def _is_summary(instant: int, task: Task) -> bool:
    return (instant - task.grid.lead) % DAY == _FIRST_INSTANT


def _holds_daily_summaries(column: Column, newest: Ints, task: Task) -> bool:
    """Whether a fast signal has come as dates. A lone midnight reading may only continue the signal."""
    if not column.date_only:
        return False
    follows_summary = any(_is_summary(time, task) for time in newest.tolist())
    follows_gap = np.ptp(np.append(newest, column.times)) >= DAY - _FIRST_INSTANT
    return bool(len(column.times) > 1 or follows_summary or follows_gap)
