"""A raw table's rows of data to its measurements, without its text, row numbers and statuses."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from clearwell.arrays import Floats, Ints
from clearwell.language import join_sentences, say
from clearwell.messages import format_whole, list_names
from clearwell.records.account import Reason
from clearwell.records.cells.quality_flag import QualityFlag
from clearwell.records.cells.sheet import CellType, RawColumn, RawTable, classify_cell
from clearwell.records.column_names import is_unit
from clearwell.records.context import Context
from clearwell.records.keywords import CODED, COUNTER, IDENTIFIER, REMARK, TIME, name_matches
from clearwell.records.layout.long_form import split_long_form
from clearwell.records.merge import average_repeats, pool_samples, share_times, sort_by_time
from clearwell.records.table import Column, Flag
from clearwell.records.timestamps.dates_alone import Midnights
from clearwell.records.values.parse_column import Numbers, find_decimal_mark, find_lists, read_numbers
from clearwell.records.values.status_columns import StatusColumn, apply_flags, match_statuses
from clearwell.timegrid import find_starts
from clearwell.timeutils import DAY, format_time

_FIRST_ROWS = 10
_LIKE_A_RESULT = r"(?i)^\s*(?:[-<>]?\s*[\d.,]*\d|present|positive|detected)\s*$"

_MAX_ROWS_AT_A_TIME = 120  # above the 96 quarter hours under one date, and the 60 seconds under one minute
_MIN_CROWD = 10  # rows; fewer may be odd by chance
_NEARLY_ALL = 0.8


def read_columns(
    raw: RawTable, times: Ints | None, midnights: Midnights | None, context: Context
) -> tuple[Column, ...]:
    """`raw` is without its time columns, and `times` is None if it had none."""
    if lists := find_lists(raw.columns):
        context.mark(raw.only(lists), Reason.LIST)
        raw = raw.without(lists)
    decimal = find_decimal_mark(raw.columns)
    if decimal:
        context.learned["decimal"] = decimal
    if decimal == ",":
        context.note(say("its decimal mark is a comma."))
    pieces = [(raw, np.arange(len(raw.rows)))] if times is None else split_long_form(raw, times, context)
    parts = [part for piece in pieces if (part := _read_measurements(*piece, midnights, decimal, context))]
    _check_crowds(parts, context)
    by_name: dict[str, list[Column]] = defaultdict(list)  # a tag has a part for each of its units
    while parts:
        for column in average_repeats(parts.pop(0), context):
            by_name[column.name].append(column)
    return share_times([pool_samples(group, context) for group in by_name.values()])


def _read_measurements(
    raw: RawTable, times: Ints, midnights: Midnights | None, decimal: str | None, context: Context
) -> list[Column]:
    statuses = match_statuses(raw.columns)
    read: dict[RawColumn, Numbers] = {}
    for raw_column in raw.without(statuses).columns:
        unused_time = raw_column.kind is CellType.TIME or (
            raw_column.kind is CellType.BLANK and name_matches(raw_column.name, TIME)
        )
        if not unused_time and not _is_wording(raw_column):
            read[raw_column] = read_numbers(raw_column, decimal, raw.source.separator, context)
    for status, judges in statuses.items():
        _apply_status(status, raw.only(column for column in judges if column in read), read, context)
    for raw_column in raw.without([*statuses, *read]).columns:
        _leave_out_text(raw.only([raw_column]), context)

    columns, headed = [], any(raw_column.named for raw_column in raw.columns)
    dated = midnights.find_dated(raw.rows, times) if midnights else False
    for raw_column, (values, flags, unit) in read.items():
        if _is_numbering(raw_column, read[raw_column], headed=headed):
            context.mark(raw.only([raw_column]), Reason.NUMBERING)
            continue
        context.mark(
            raw.only([raw_column]), Reason.UNREADABLE, np.flatnonzero(flags == Flag.UNREADABLE.value)
        )
        if raw_column.named or not np.isnan(values).all():
            excused = times[_find_excused(raw_column, values)]
            daily = midnights is not None and dated is not True and _is_daily(times, values)
            columns.append(
                Column(raw_column.name, times, values, flags, unit, dated=daily or dated, excused=excused)
            )
    context.mark(raw)
    return sort_by_time(columns, context)


def _find_excused(column: RawColumn, values: Floats) -> Ints:
    """The rows that give no number, although their cells are not empty."""
    if len(rows := np.flatnonzero(np.isnan(values))) <= column.cells.null_count():
        return rows[:0]
    texts = column.cells.gather(rows).cast(pl.String).str.strip_chars().fill_null("")
    return rows[np.flatnonzero(texts != "")]


def _leave_out_text(raw: RawTable, context: Context) -> None:
    """Leave out a column of words or times. A number among words may be a result, as Present is."""
    (column,) = raw.columns
    if column.kind is CellType.TEXT and not name_matches(column.name, CODED, REMARK):
        context.mark(raw, Reason.MISPLACED, np.flatnonzero(column.contains(_LIKE_A_RESULT)))
    context.mark(raw, Reason.TEXT)


def _is_daily(times: Ints, values: Floats) -> bool:
    """Whether a column among timed ones has its values only at midnights, as a day's result has."""
    for rows in (slice(_FIRST_ROWS), slice(None)):  # the first few mostly tell
        given = times[rows][~np.isnan(values[rows])]
        if (given % DAY).any():
            return False
    return len(given) > 1


def _is_wording(raw_column: RawColumn) -> bool:
    """Whether a column is text. A dead tag repeats a few words, and a slip of the hand starts as a number."""
    if raw_column.kind is not CellType.TEXT or is_unit(raw_column.unit):
        return False
    kinds = {cell: classify_cell(cell) for cell in raw_column.sample}
    texts = [cell for cell, found in kinds.items() if found is CellType.TEXT]
    slips = len(raw_column.sample) <= 2 and all(re.fullmatch(r"[\d.,/]+", cell) for cell in texts)
    return not slips and len(texts) >= [*kinds.values()].count(CellType.NUMBER)


def _is_numbering(raw_column: RawColumn, numbers: Numbers, *, headed: bool) -> bool:
    values = numbers.values
    if name_matches(raw_column.name, IDENTIFIER) and not numbers.unit:
        return not (values % 1 > 0).any()
    if raw_column.named and not name_matches(raw_column.name, COUNTER):
        return False
    steps = np.diff(values[~np.isnan(values)])
    if len(steps) < (2 if raw_column.named else 1) or (values % 1 > 0).any():
        return raw_column.name.strip() in ("#", "No.")
    # Rows may have been deleted, or be newest first. The first column of a saved frame may have kept few.
    counts = 2 * max((steps == 1).sum(), (steps == -1).sum()) > len(steps)
    is_index = raw_column.numbers == (1,) and headed and not raw_column.named and (steps > 0).all()
    return bool(counts or is_index) or raw_column.name.strip() in ("#", "No.")


def _apply_status(
    status: StatusColumn, judged: RawTable, read: dict[RawColumn, Numbers], context: Context
) -> None:
    if not judged.columns:
        context.mark(judged.only([status]), Reason.TEXT)
        return
    found, unknown = status.read()
    for raw_column in judged.columns:
        read[raw_column] = apply_flags(read[raw_column], found)
    bad = np.flatnonzero(found == QualityFlag.BAD.value)
    context.mark(judged, Reason.MARKED_BAD, bad)
    if len(bad) or unknown:
        meaning = say(
            '"{column}" is read as {convention}.', column=status.name, convention=status.convention.title
        )
        kept = say("Numbers marked {marks} are kept.", marks=list_names(unknown, "or")) if unknown else ""
        context.note(join_sentences(meaning, kept))


def _check_crowds(parts: Sequence[Sequence[Column]], context: Context) -> None:
    """Refuse more rows at one time than there could be samples. The columns of a part share their times."""
    rows = sum(len(columns[0].times) for columns in parts)
    repeating = [columns for columns in parts if (columns[0].times[1:] == columns[0].times[:-1]).any()]
    crowds = [_find_crowd(columns) for columns in repeating]
    count, time = max(crowds, default=(0, 0))
    crowded = sum(size for size, _ in crowds if size >= _MIN_CROWD)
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
