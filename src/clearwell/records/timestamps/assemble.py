"""Each row's time, put together from the columns that give it."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from clearwell.arrays import Bools, Floats, Ints
from clearwell.language import say
from clearwell.messages import list_names
from clearwell.records.cells.date import CENTURY_PIVOT, Day, read_part
from clearwell.records.cells.sheet import RawColumn, RawTable, factorize
from clearwell.records.column_names import fold
from clearwell.records.context import Context
from clearwell.records.keywords import DATE_HINT, PARTS, SITE, TAG, name_matches
from clearwell.records.timestamps.date_order import (
    complete_dates,
    day_numbers,
    split_days,
)
from clearwell.records.timestamps.excel_repairs import restore_trailing_zeros
from clearwell.records.timestamps.find_columns import (
    TimeColumns,
    holds_serials,
    read_title_period,
)
from clearwell.records.timestamps.parse_column import MIN_TIMES_A_DAY, NO_TIME, Stamps, read_stamps
from clearwell.records.timestamps.period_means import move_to_period_end
from clearwell.records.timestamps.row_order import find_mistyped_dates, roll_past_midnight
from clearwell.records.timestamps.time_of_day import read_times_of_day
from clearwell.timeutils import DAY, MINUTE, SECOND, YEARS

_MANY_ROWS = 100_000
_MIN_MERGED_SHARE = 0.25  # of blank cells, in a column whose cells are merged downwards
_DAYS_TO_1904 = 1462  # from the usual day zero of spreadsheets
_ZONE = re.compile(r":\d\d(?: ?[AP]M)? ?([A-Z]{3,4})\b(?! ?[-+])")  # such as CEST
_DATE_PATTERN = re.compile(r"dd?\W?mm?\W?[yj]{2}|mm?\W?dd?\W?yy")  # as in "Date (dd/mm/yyyy)"


class RowTimes(NamedTuple):
    times: Ints  # NO_TIME where a row has none
    period: int  # of means that end at those times, or 0
    mistyped: Ints  # the rows whose date was read, and is not believed


def read_times(raw: RawTable, time_columns: TimeColumns, context: Context) -> RowTimes:
    time_of_day = time_columns.time_of_day or time_columns.parts.get("hour")
    keys = list(filter(_is_key, raw.columns))
    key = keys[0] if keys else None
    period, places = read_title_period(raw), None
    if time_columns.date:
        cells = _fill_down(time_columns.date.cells, time_of_day or key or time_columns.parts.get("day"))
        if context.time or name_matches(time_columns.date.name, DATE_HINT, PARTS["month"]):
            cells = restore_trailing_zeros(cells, context)
        if isinstance(cells.dtype, pl.Categorical) or (key and _repeats(cells)):
            cells, places = factorize(cells)  # each time comes once for every tag
        stamps = _from_dates(cells, time_columns, period, context)
        if places is not None and len(time_columns.columns) > 1:
            stamps, places = Stamps(*(part[places] for part in stamps)), None
        if raw.source.counts_from_1904 and holds_serials(time_columns.date):
            stamps = stamps._replace(days=stamps.days + _DAYS_TO_1904)
        stamps = _with_day(stamps, time_columns.parts.get("day"))
        if not (time_of_day or key) and _looks_merged(cells):
            stamps = _with_merged_dates(stamps, cells.is_null().to_numpy(), context)
    else:
        stamps = Stamps.local(_from_parts(raw, time_columns, period, context))
    if time_of_day and not (np.nan_to_num(stamps.times_of_day) % DAY).any():
        stamps = _with_time_of_day(stamps, time_of_day, time_columns.parts)
        if not _divides_rows(key):
            stamps = roll_past_midnight(stamps, context)
    if any(re.search(r"(?<![a-z])(?:utc|gmt)(?![a-z]| ?[-+−])", fold(c.name)) for c in time_columns.columns):
        stamps = stamps._replace(offsets=np.nan_to_num(stamps.offsets))

    times = stamps.to_plant_time(context)
    names = [column.name for column in time_columns.columns]
    context.note(say("times are taken from {columns}.", columns=list_names(names)))
    zones = (_ZONE.search(cell) for column in time_columns.columns for cell in column.sample)
    if names := sorted({zone[1] for zone in zones if zone} - {"UTC", "GMT"}):
        context.note(
            say("times marked {zones} are taken as they stand, as the plant's own.", zones=list_names(names))
        )
    if places is not None:
        times = times[places]
    mistyped = find_mistyped_dates(times, keys, context)
    times[mistyped] = NO_TIME
    if times.max() > NO_TIME:
        year, month, _ = split_days(np.array([times.max() // DAY], float))
        context.learned.update(year=int(year[0]), month=int(month[0]))
    return RowTimes(*move_to_period_end(raw, time_columns.columns, times, context), np.flatnonzero(mistyped))


def _is_key(column: RawColumn) -> bool:
    """Whether a column names each row's place or tag."""
    return column.holds_labels and name_matches(column.name, SITE, TAG)


def _divides_rows(key: RawColumn | None) -> bool:
    """Whether the rows are those of several tags or places, whose times start again."""
    return key is not None and len(set(key.sample)) > 1


def _repeats(cells: pl.Series) -> bool:
    """Whether texts are worth reading once each. A historian may stamp every reading on its own."""
    if cells.dtype != pl.String:
        return False
    return len(cells) < _MANY_ROWS or bool(
        2 * cells.to_frame().select(pl.all().approx_n_unique()).item() < len(cells)
    )


def _from_dates(cells: pl.Series, time_columns: TimeColumns, period: Day, context: Context) -> Stamps:
    """A column of dates, with what its name and a column of years add."""
    if "year" in time_columns.parts:
        years = {read_part(cell) for cell in time_columns.parts["year"].sample}
        if len(years) == 1 and YEARS.start <= (year := years.pop()) < YEARS.stop:
            period = period._replace(year=int(year))
    if time_columns.date and (pattern := _DATE_PATTERN.search(fold(time_columns.date.name))):
        conventions = replace(context.conventions, day_first=pattern[0].startswith("d"))
        context = replace(context, conventions=conventions)
    time_of_day = time_columns.time_of_day or time_columns.parts.get("hour")
    dense = time_of_day is not None and len(set(time_of_day.sample)) >= MIN_TIMES_A_DAY
    return read_stamps(cells, period, context, dense=dense)


def _with_day(stamps: Stamps, day: RawColumn | None) -> Stamps:
    """Where the dates are only months, the day may stand beside them."""
    if day is None:
        return stamps
    years, months, days = split_days(np.nan_to_num(stamps.days, nan=-1e5))
    dated = years >= YEARS.start
    dates = np.unique(stamps.days[dated])
    one_a_month = len(dates) == len(np.unique((12 * years + months)[dated])) < dated.sum()
    if not (one_a_month or (days[dated] == 1).all()):
        return stamps
    return stamps._replace(days=day_numbers(years, months, _read_parts(day.cells)))


def _with_merged_dates(stamps: Stamps, blank: Bools, context: Context) -> Stamps:
    """Between one day and the next, undated rows can only be more samples of the first."""
    with_date = np.flatnonzero(~np.isnan(stamps.days))
    if (
        len(with_date) < 2
        or np.median(np.diff(stamps.days[with_date])) != 1
        or np.nan_to_num(stamps.times_of_day).any()
    ):
        return stamps
    rows = np.arange(len(blank))
    above = with_date[np.maximum(np.searchsorted(with_date, rows, side="right") - 1, 0)]
    merged = blank & (rows > above) & (rows - above < np.median(np.diff(with_date)))
    if merged.any():
        context.note(say("rows without a date take that of the row above, as under a merged cell."))
    return Stamps(*(np.where(merged, part[above], part) for part in stamps))


def _from_parts(raw: RawTable, time_columns: TimeColumns, period: Day, context: Context) -> Floats:
    parts, count = time_columns.parts, len(raw.rows)
    finer = map(parts.get, ("hour", "day", "day of year", "week", "month"))
    finest = time_columns.time_of_day or next(filter(None, finer), None)
    given = {part: _read_parts(_fill_down(found.cells, finest)) for part, found in parts.items()}
    years = given.get("year", np.zeros(count))
    years = np.where((years > 0) & (years < 100), years + np.where(years < CENTURY_PIVOT, 2000, 1900), years)
    if "day of year" in given and not ("day" in given and "month" in given):
        first = complete_dates(years, np.ones(count), np.ones(count), period, context)
        days = first + given["day of year"] - 1
        return np.where((days >= first) & (days < first + 366), np.floor(days), np.nan)
    if "week" in given:
        fourth = day_numbers(years, np.ones(count), np.full(count, 4.0))  # of January, always in ISO week 1
        context.note(say("each week stands at its Monday."))
        return np.asarray(fourth - (fourth + 3) % 7 + 7 * (given["week"] - 1))
    if "day" in given or "month" in given or "year" in given:
        months = given.get("month", np.full(count, 0.0 if "day" in given else 1.0))
        return complete_dates(years, months, given.get("day", np.ones(count)), period, context)
    if not period.day:
        raise context.error(
            say(
                '"{column}" gives no dates. Add a column of dates, name one with {--time}, or use {--time} '
                "none for a table without times.",
                column=time_columns.columns[0].name,
            )
        )
    context.note(say("its times give no date: took it from the title."))
    return day_numbers(*(np.full(count, float(part)) for part in period))


def _with_time_of_day(stamps: Stamps, time_of_day: RawColumn, parts: dict[str, RawColumn]) -> Stamps:
    in_parts = time_of_day is parts.get("hour")
    times_of_day, offsets = read_times_of_day(time_of_day.cells, hours=in_parts)
    times_of_day[time_of_day.cells.is_null().to_numpy()] = 0
    for part, length in (("minute", MINUTE), ("second", SECOND)):
        if in_parts and part in parts:
            times_of_day += np.nan_to_num(_read_parts(parts[part].cells)) * length
    return Stamps(stamps.days, times_of_day, offsets)


def _looks_merged(cells: pl.Series) -> bool:
    return cells.null_count() >= _MIN_MERGED_SHARE * len(cells)


def _fill_down(cells: pl.Series, beside: RawColumn | None) -> pl.Series:
    """Cells that are merged downwards, repeated in every row that has something `beside` them."""
    if beside is None or not _looks_merged(cells) or beside.cells is cells:
        return cells
    return cells.fill_null(strategy="forward").zip_with(beside.cells.is_not_null(), cells)


def _read_parts(cells: pl.Series) -> Floats:
    distinct, places = factorize(cells)
    return np.array([read_part(text) for text in distinct], float)[places]
