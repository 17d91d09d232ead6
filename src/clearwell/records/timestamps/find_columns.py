"""Which of a raw table's columns give the time."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from clearwell.arrays import Bools, Floats
from clearwell.records.cells.date import (
    TIME_OF_DAY_FIRST,
    Day,
    date_part,
    read_part,
    read_period,
    read_unix_seconds,
)
from clearwell.records.cells.sheet import CellType, RawColumn, RawTable, classify_cell
from clearwell.records.column_names import find_name, fold, is_unit
from clearwell.records.context import Context
from clearwell.records.conventions import NO_COLUMN
from clearwell.records.keywords import (
    DATE_HINT,
    DURATION,
    END,
    IDENTIFIER,
    MONITORED,
    PAPERWORK,
    PARTS,
    SAMPLED,
    TIME,
    TIME_HINT,
    name_matches,
)
from clearwell.records.timestamps.parse_column import FIRST_SERIAL, LAST_SERIAL
from clearwell.timeutils import YEARS

_MIN_FITTING_SHARE = 0.97  # of a column's numbers; the rest may be slips of the hand
_MAX_CHOICES = 3  # of columns of dates that are tried
_SAMPLED_CELLS = 30  # show whether a column has times of day
_DIGIT_RUNS = (19e6, 21e12)  # from 19000101 to 21000101000000, with Unix times between
_NUMBERED_MONTHS = (YEARS[0], 100 * YEARS[-1] + 12)  # years, serials, and months such as 202401
_LAST_CLOCK_NUMBER = 240_000  # 24:00:00
_MINUTES_OR_SECONDS = (0, 60)
_RANGES = {
    "year": (0, YEARS[-1]),
    "month": (1, 12),
    "week": (1, 53),
    "day": (1, 31),
    "day of year": (1, 367),
    "hour": (0, 24),
}


@dataclass(frozen=True)
class TimeColumns:
    """The columns that give the time: whole dates, a time of day, and parts such as "year" by name."""

    date: RawColumn | None = None
    time_of_day: RawColumn | None = None
    parts: dict[str, RawColumn] = field(default_factory=dict)

    @property
    def columns(self) -> list[RawColumn]:
        return list(dict.fromkeys(filter(None, (self.date, *self.parts.values(), self.time_of_day))))


def find_time_columns(raw: RawTable, context: Context) -> list[TimeColumns]:
    """The ways to read the rows' times, the likeliest first. A table without times has none."""
    asked = context.time or context.layout.time or context.conventions.time
    by_name = {column.name: column for column in raw.columns}
    chosen = by_name.get(find_name(asked, list(by_name), context.place) or "") if asked else None
    if chosen or (asked and fold(asked) == NO_COLUMN):
        context.learned["time"] = asked
        if not chosen:
            return []
    parts = _find_parts(raw)
    # A column before the day's may be its month, as the first of all may be the date, without saying so.
    leading = [raw.columns[0], *(c for c, after in pairwise(raw.columns) if _holds_days(after))]
    timelike = [c for c in raw.columns if c is chosen or _is_timelike(c, leading=c in leading)]
    timelike = [c for c in timelike if c not in parts.values()]
    if day := next((c for c in timelike if _holds_days(c)), None):
        parts["day"] = day
        timelike.remove(day)

    dates = [c for c in timelike if not holds_times_of_day(c)]
    if "day of year" in parts or ("month" in parts and "day" in parts):  # only a whole date beats these
        dates = [
            c
            for c in dates
            if c is chosen or (c.kind is CellType.TIME and not name_matches(c.name, PAPERWORK))
        ]
    elif day:
        dates = [c for c in dates if c is chosen or _holds_dates(c)]
    ranked = [chosen] if chosen and chosen in dates else sorted(dates, key=_rank, reverse=True)
    others = [c for c in ranked[1:] if _holds_dates(c) and not name_matches(c.name, PAPERWORK)]
    choices = [next(iter(ranked), None), *others][:_MAX_CHOICES]
    found = [_combine(raw, date, timelike, parts, chosen) for date in choices]
    return [each for each in found if each.date or each.time_of_day or chosen or _give_dates(each.parts, raw)]


def _combine(
    raw: RawTable,
    date: RawColumn | None,
    timelike: list[RawColumn],
    parts: dict[str, RawColumn],
    chosen: RawColumn | None,
) -> TimeColumns:
    """A column of dates, with the time of day and the parts that belong to it."""
    times_of_day = [c for c in timelike if c is not date and _gives_sampling_time(c, raw, date)]
    time_of_day = max(times_of_day, key=lambda c: _rank_beside(c, date), default=None)
    if chosen and holds_times_of_day(chosen):
        time_of_day = chosen
    parts = dict(parts)
    if date and "year" not in parts:  # beside whole dates, Mo is a metal, HR a humidity, and Tag no day
        parts = {part: c for part, c in parts.items() if not re.match(r"(?i)(?:mo|hr|tag)(?![a-z])", c.name)}
    if date and "month" in parts and parts["month"].name == "MES":  # French for suspended solids
        del parts["month"]
    if "week" in parts and (date or not _is_weekly(parts)):
        del parts["week"]
    if any(fold(column.name) == "max" for column in raw.columns):
        parts = {part: c for part, c in parts.items() if fold(c.name) != "min"}
    if "hour" not in parts:
        parts = {part: c for part, c in parts.items() if part not in ("minute", "second")}
    return TimeColumns(date, time_of_day, parts)


def _rank_beside(time_of_day: RawColumn, date: RawColumn | None) -> bool:
    """An end time goes with an end date. Under a plain date, a period's end may be on the next day."""
    return name_matches(time_of_day.name, END) == bool(date and name_matches(date.name, END))


def _holds_days(column: RawColumn) -> bool:
    """Whether a column holds only days of the month. Under "Time", they must go beyond the hours of a day."""
    named = name_matches(column.name, DATE_HINT, PARTS["day"])
    if column.kind is not CellType.NUMBER or not (named or name_matches(column.name, TIME)):
        return False
    may_be_hours = not named and _within(column, *_RANGES["hour"])
    return _within(column, *_RANGES["day"]) and _is_whole(column) and not may_be_hours


def _holds_dates(column: RawColumn) -> bool:
    return column.kind is CellType.TIME or _is_numbered_date(column) or _is_numbered_month(column)


def _find_parts(raw: RawTable) -> dict[str, RawColumn]:
    """The columns that are named for a part of a date, and hold such numbers."""
    parts: dict[str, RawColumn] = {}
    for part, pattern in PARTS.items():
        for column in (c for c in raw.columns if name_matches(c.name, pattern)):
            if _within(column, *_RANGES.get(part, _MINUTES_OR_SECONDS)) and (
                part not in ("month", "week") or _is_whole(column)
            ):
                parts.setdefault(part, column)
            elif part == "day" and "year" in parts and _within(column, *_RANGES["day of year"]):
                parts["day of year"] = column
    return parts


def _is_weekly(parts: dict[str, RawColumn]) -> bool:
    """Whether a year and the number of a week are all that date the rows, with one row a week."""
    weeks = parts["week"].cells
    return parts.keys() == {"year", "week"} and not (weeks == weeks.shift()).any()


def _give_dates(parts: dict[str, RawColumn], raw: RawTable) -> bool:
    """Whether parts date the rows. Alone, a day may count an experiment's days, and a month be a class."""
    if parts.keys() & {"day of year", "week"} or ("month" in parts and ("day" in parts or "year" in parts)):
        return True
    if "day" in parts:
        return bool(read_title_period(raw).month) or not name_matches(parts["day"].name, PARTS["day"])
    if "month" in parts:
        return parts["month"] is raw.columns[0] and parts["month"].kind is CellType.TEXT
    years = parts.get("year")
    return (
        years is not None
        and _within(years, YEARS[0], YEARS[-1])
        and years.cells.n_unique() == len(years.cells) > 1
    )


def read_title_period(raw: RawTable) -> Day:
    """What the sheet's name and the titles say. The name wins: a sheet is often a copy of the last one."""
    name, titles = read_period((raw.source.name,)), read_period(raw.source.titles)
    if titles.day and not name.day and (name.year or name.month):
        titles = titles._replace(day=0)
    return Day(*(a or b for a, b in zip(name, titles, strict=True)))


def _numbers_fit(column: RawColumn, fits: Callable[[Floats], Bools]) -> bool:
    """Whether most of the cells are numbers, and nearly all of those fit."""
    numbers = np.array([read_part(cell) for cell in column.sample])
    numbers = numbers[~np.isnan(numbers)]
    mostly_numbers = 2 * len(numbers) > len(column.sample)
    return mostly_numbers and bool(fits(numbers).sum() >= _MIN_FITTING_SHARE * len(numbers))


def _within(column: RawColumn, low: float, high: float) -> bool:
    return _numbers_fit(column, lambda numbers: (numbers >= low) & (numbers <= high))


def _is_unix_time(column: RawColumn) -> bool:
    return _numbers_fit(column, lambda numbers: ~np.isnan(read_unix_seconds(numbers)))


def _is_whole(column: RawColumn) -> bool:
    return not any(re.search(r"[.,]\d*[1-9]", cell) for cell in column.sample)


def holds_serials(column: RawColumn) -> bool:
    return _within(column, FIRST_SERIAL, LAST_SERIAL)


def _is_numbered_date(column: RawColumn) -> bool:
    """Whether the cells are spreadsheet serials, or as long as 20240131 and Unix times are."""
    return holds_serials(column) or _within(column, *_DIGIT_RUNS)


def _is_numbered_month(column: RawColumn) -> bool:
    return name_matches(column.name, PARTS["month"]) and _within(column, *_NUMBERED_MONTHS)


def _is_timelike(column: RawColumn, *, leading: bool) -> bool:
    """Whether the cells are times, or the name says that they should be. "Time (min)" is a measurement."""
    hinted = name_matches(column.name, TIME_HINT, PARTS["day"], PARTS["month"])
    named = name_matches(column.name, TIME, DATE_HINT)
    if column.kind is CellType.TIME:  # 1/5 and 3-5 are dates only where a date is expected
        return named or hinted or leading or not all(re.fullmatch(r"\d+[-/]\d+", c) for c in column.sample)
    if column.kind is CellType.TEXT:
        looks_like_date = leading and all(
            re.search(r"\d{4}\D+\d+\D+\d|\d\D+\d+\D+\d{4}|\d:\d\d", c) for c in column.sample
        )
        return named or (looks_like_date and not name_matches(column.name, IDENTIFIER))
    if name_matches(column.name, PARTS["month"]):
        return _is_numbered_month(column)
    if name_matches(column.name, PARTS["hour"]):  # such as 0830
        return bool(column.sample) and all(
            re.fullmatch(r"0|\d{1,2}[0-5][05]", cell) for cell in column.sample
        )
    if fold(column.name) in ("ts", "dt"):  # total solids, as often as not
        return _is_unix_time(column)
    if (
        column.kind is CellType.NUMBER
        and leading
        and (hinted or not column.named)
        and _is_numbered_date(column)
    ):
        return named or column.sample == sorted(column.sample)
    return name_matches(column.name, DATE_HINT) or (named and not is_unit(column.unit))


def holds_times_of_day(column: RawColumn) -> bool:
    times = [cell for cell in column.sample[:_SAMPLED_CELLS] if classify_cell(cell) is CellType.TIME]
    alone = [cell for cell in times if not date_part(cell) and not re.search(TIME_OF_DAY_FIRST, fold(cell))]
    return column.kind is CellType.TIME and 2 * len(alone) > len(times)


def _has_time_of_day(column: RawColumn) -> bool:
    return any(re.search(r"[1-9]", cell[len(date_part(cell)) :]) for cell in column.sample[:_SAMPLED_CELLS])


def _gives_sampling_time(column: RawColumn, raw: RawTable, date: RawColumn | None) -> bool:
    """Hours and minutes may also be a running time, so a column needs the name or the place."""
    if name_matches(column.name, PAPERWORK, DURATION):
        return False
    named = name_matches(column.name, TIME, PARTS["hour"])
    if column.kind is CellType.NUMBER:
        return named and _within(column, 0, _LAST_CLOCK_NUMBER) and not holds_serials(column)
    beside = raw.columns.index(column) == (raw.columns.index(date) + 1 if date else 0)
    return holds_times_of_day(column) and (named or beside or name_matches(column.name, TIME_HINT))


def _rank(column: RawColumn) -> tuple[bool, ...]:
    """Of several columns of dates, the fullest and plainest that says when the sample was taken.

    A period's values are known at its end, but a sample is dated by its start.
    """
    spelled, sampled = column.kind is CellType.TIME, name_matches(column.name, SAMPLED)
    return (
        spelled or _is_numbered_date(column),
        2 * column.cells.null_count() < len(column.cells),
        not name_matches(column.name, PAPERWORK),
        sampled,
        name_matches(column.name, MONITORED),
        name_matches(column.name, END) and not sampled and not column.cells.null_count(),
        spelled,
        name_matches(column.name, TIME),
        _has_time_of_day(column),
    )
