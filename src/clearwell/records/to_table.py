"""One raw table to one table: which column gives its times, and which rows are data."""

from dataclasses import replace

import numpy as np

from clearwell.arrays import Bools, Ints
from clearwell.language import say
from clearwell.messages import list_names
from clearwell.records.account import Reason, quote_cell
from clearwell.records.cells.sheet import CellType, RawTable, classify_cell
from clearwell.records.context import Context, ImplausibleError
from clearwell.records.keywords import IDENTIFIER, SUMMARY, name_matches
from clearwell.records.layout.header import take_units
from clearwell.records.measurements import read_columns
from clearwell.records.strays import add_strays
from clearwell.records.table import Table
from clearwell.records.timestamps.assemble import read_times
from clearwell.records.timestamps.dates_alone import find_midnights
from clearwell.records.timestamps.find_columns import TimeColumns, find_time_columns
from clearwell.records.timestamps.parse_column import NO_TIME
from clearwell.records.values.status_columns import settle_statuses
from clearwell.timeutils import DAY, HOUR

_MAX_FOOT_ROWS = 15
_MAX_LOST_ROWS = 2  # with an unreadable time, however short the table
_MAX_LOST_RATIO = 0.25  # of such rows to the readable ones
_MAX_SUMMARY_ROWS = 2000
_MIN_CROWDED_TIMES = 10  # fewer may lie in the first hour by chance
_RESULT_START = r"^\s*(?:[-<>≤≥]?\s*[\d.,]*\d|ND$)"


def to_table(raw: RawTable, context: Context) -> Table:
    """The table by the likeliest of its time columns that gives a plausible one."""
    raw = settle_statuses(take_units(raw, context))
    choices = find_time_columns(raw, context)
    if not choices:
        raw = _without_foot(raw, context)
        context.note(say("it has no time column, so its rows are taken in order."))
        return Table(read_columns(raw, None, None, context), timed=False)
    refusals: list[ImplausibleError] = []
    for time_columns in choices:
        attempt = context.at(context.place)
        try:
            times, period, mistyped = read_times(raw, time_columns, attempt)
            if (clock := time_columns.time_of_day) and clock.kind is CellType.NUMBER:
                _check_times_of_day(times[times != NO_TIME], clock.name, attempt)
            midnights = None if period else find_midnights(raw, time_columns, times)
            columns = read_columns(
                *_rows_with_times(raw, time_columns, times, mistyped, attempt), midnights, attempt
            )
        except ImplausibleError as refusal:
            refusals.append(refusal)
            continue
        if refusals:
            context.note(
                say(
                    '"{column}" does not tell the rows apart, so it is not their time.',
                    column=choices[0].columns[0].name,
                )
            )
        context.adopt(attempt)
        columns = tuple(replace(column, period=period) for column in columns)
        return Table(add_strays(columns, raw.without(time_columns.columns), times, attempt))
    raise refusals[0]


def _check_times_of_day(times: Ints, name: str, context: Context) -> None:
    """Refuse plain numbers that were taken for times of day, if they crowd into each date's first hour."""
    clock = times % DAY
    if clock.max(initial=0) < HOUR and len(np.unique(clock)) >= _MIN_CROWDED_TIMES and np.ptp(times) > DAY:
        raise context.implausible(
            say(
                'as times of day, the numbers in "{column}" would put all the rows within minutes of '
                'midnight. Write them as 08:30, or name the column "Day" if they are days of the month.',
                column=name,
            )
        )


def _rows_with_times(
    raw: RawTable, time_columns: TimeColumns, times: Ints, mistyped: Ints, context: Context
) -> tuple[RawTable, Ints]:
    """The table without summaries, notes and rows whose time cannot be read. Too many are an error."""
    timeless = np.flatnonzero(times == NO_TIME)
    rest = raw.without(time_columns.columns)
    if len(timeless):
        suspects = timeless[holds_results(rest.select(timeless))]
        summaries = [row for row in suspects[:_MAX_SUMMARY_ROWS].tolist() if _is_summary(raw, row)]
        lost, found = np.setdiff1d(suspects, [*summaries, *mistyped]), len(times) - len(timeless)
        if not found or len(lost) > max(_MAX_LOST_ROWS, _MAX_LOST_RATIO * found):
            row = int((lost if len(lost) else timeless)[0])
            cell = str(time_columns.columns[0].cells[row] or "")
            names = list_names([column.name for column in time_columns.columns])
            raise context.error(
                say(
                    "the times in {columns} cannot be read: {example}. Write them as 2024-01-31 08:30, name "
                    "another column with {--time}, or use {--time} none for a table without times.",
                    columns=names,
                    example=quote_cell(raw.source.axis, raw.rows[row], cell),
                )
            )
        context.mark(raw, Reason.MISTYPED_DATE, mistyped)
        context.mark(raw, Reason.NO_TIME, lost)
        context.mark(raw, Reason.SUMMARY, timeless)
    context.mark(raw.only(time_columns.columns))
    if not len(timeless):
        return rest, times
    rows = np.flatnonzero(times != NO_TIME)
    return rest.select(rows), times[rows]


def holds_results(raw: RawTable) -> Bools:
    """For each row, whether a cell other than an ID starts as a result does."""
    found = np.zeros(len(raw.rows), bool)
    for column in raw.columns:
        if column.kind is not CellType.TIME and column.sample and not name_matches(column.name, IDENTIFIER):
            found |= column.contains(_RESULT_START)
    return found


def _is_summary(raw: RawTable, row: int) -> bool:
    cells = (raw_column.cells[row] for raw_column in raw.columns[:4])
    return any(isinstance(cell, str) and name_matches(cell[:60], SUMMARY) for cell in cells)


def _without_foot(raw: RawTable, context: Context) -> RawTable:
    """A table without times has only its wording to tell totals and notes from data."""
    count = stop = len(raw.rows)
    if not (raw.source.separator or raw.source.name):
        return raw
    while stop > max(1, count - _MAX_FOOT_ROWS):
        kinds = [classify_cell(raw_column.cells[stop - 1]) for raw_column in raw.columns]
        note = kinds[0] is CellType.TEXT and len(kinds) > 1 and set(kinds[1:]) == {CellType.BLANK}
        if not (note or _is_summary(raw, stop - 1)):
            break
        stop -= 1
    if stop in (count, count - _MAX_FOOT_ROWS):
        return raw
    context.mark(raw, Reason.SUMMARY, np.arange(stop, count))
    return raw.select(np.arange(stop))
