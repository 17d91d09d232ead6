"""Cells to times on the plant's wall clock."""

import re
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from clearwell.arrays import Floats, Ints
from clearwell.language import say
from clearwell.records.cells.date import REWRITES, TIME_OF_DAY_START, Day, read_unix_seconds
from clearwell.records.cells.sheet import factorize
from clearwell.records.context import Context
from clearwell.records.timestamps.date_order import day_numbers, read_dates
from clearwell.records.timestamps.excel_repairs import fix_swapped_day_month
from clearwell.records.timestamps.time_of_day import (
    fold_cells,
    join_time_of_day,
    parse_times_of_day,
    snap_to_minutes,
)
from clearwell.timeutils import DAY, EPOCH, SECOND, YEARS

NO_TIME = np.iinfo(np.int64).min

_FIRST_DAY, _DAY_AFTER_LAST = ((datetime(year, 1, 1) - EPOCH).days for year in (YEARS.start, YEARS.stop))
_SERIAL_1970 = 25569  # spreadsheets count days from the end of 1899
FIRST_SERIAL, LAST_SERIAL = 20_000, 80_000  # in 1954 and 2119
_DIGIT_RUN_LENGTHS = (6, 8, 10, 12, 14)  # from 202401 to 20240131083000
_DIGIT_RUN_YEARS = range(1950, 2100)
# 2024013108 is an hour in 2024, and a Unix time in 2034. Few Unix times spell a date, so the column decides.
_MAX_CHANCE_DIGIT_RUNS = 0.25
MIN_TIMES_A_DAY = 4  # in a dense column, whose readings run on through midnight
_DENSE_SAMPLE = 1000  # rows


class Stamps(NamedTuple):
    """Times in parts, which may come from several columns. An unreadable day or time of day is NaN."""

    days: Floats  # since 1970
    times_of_day: Floats  # microseconds into the day
    offsets: Floats  # microseconds ahead of UTC; NaN for the plant's own time

    @classmethod
    def local(cls, days: Floats, times_of_day: Floats | None = None) -> "Stamps":
        return cls(
            days, np.zeros(len(days)) if times_of_day is None else times_of_day, np.full(len(days), np.nan)
        )

    def to_plant_time(self, context: Context) -> Ints:
        """The times, or NO_TIME. Those with an offset are converted to the plant's zone."""
        unread = (
            np.isnan(self.days + self.times_of_day)
            | (self.days < _FIRST_DAY)
            | (self.days >= _DAY_AFTER_LAST)
        )
        times = np.where(unread, 0, self.days).astype(np.int64) * DAY
        times += np.where(unread, 0, self.times_of_day).astype(np.int64)
        zoned = ~np.isnan(self.offsets)
        if zoned.any():
            utc = pl.Series(times[zoned] - self.offsets[zoned].astype(np.int64)).cast(
                pl.Datetime("us", "UTC")
            )
            local = utc.dt.convert_time_zone(context.conventions.timezone).dt.replace_time_zone(None)
            times[zoned] = local.to_physical().to_numpy()
            context.learned["offsets"] = True
            context.note(
                say("times with an offset are converted to {zone} time.", zone=context.conventions.timezone)
            )
        times[unread] = NO_TIME
        return times


def read_stamps(cells: pl.Series, period: Day, context: Context, *, dense: bool = False) -> Stamps:
    """A column of dates, with or without times of day. `period` is what the titles say."""
    fixed = np.ones(len(cells), bool)
    if cells.dtype in (pl.Datetime, pl.Date):
        stamps = _from_datetimes(cells)
    elif cells.dtype.is_numeric():
        stamps = _from_numbers(cells.cast(pl.Float64).to_numpy())
    else:
        cells = cells.cast(pl.String)
        stamps = _from_iso(cells)
        rest = np.flatnonzero(np.isnan(stamps.days) & cells.is_not_null().to_numpy())
        if len(rest):
            texts = fold_cells(cells.gather(rest))
            numbered = _from_numbers(
                texts.str.replace(",", ".", literal=True).cast(float, strict=False).to_numpy()
            )
            for whole, part in zip(stamps, numbered, strict=True):
                whole[rest] = part
            rest, texts = rest[np.isnan(numbered.days)], texts.filter(np.isnan(numbered.days))
        if len(rest):
            dates, times_of_day = _split(texts)
            distinct, places = factorize(dates)
            stamps.times_of_day[rest], stamps.offsets[rest] = parse_times_of_day(times_of_day)
            dense = dense or (
                len(texts) >= MIN_TIMES_A_DAY * len(distinct)
                and texts.head(_DENSE_SAMPLE).n_unique()
                >= min(MIN_TIMES_A_DAY * len(distinct), _DENSE_SAMPLE)
            )
            stamps.days[rest], fixed[rest] = read_dates(
                distinct.to_list(), places, period, context, dense=dense
            )
    return stamps._replace(days=fix_swapped_day_month(stamps.days, fixed, context))


def _from_datetimes(cells: pl.Series) -> Stamps:
    zoned = isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone is not None
    instants = cells.cast(pl.Int64) if cells.dtype == pl.Datetime("us") else cells.dt.epoch("us")
    instants = instants.fill_null(0) if cells.has_nulls() else instants
    days, times_of_day = (part.astype(float) for part in np.divmod(instants.to_numpy(), DAY))
    if cells.has_nulls():
        days[cells.is_null().to_numpy()] = np.nan
    return Stamps(days, times_of_day, np.full(len(days), 0.0 if zoned else np.nan))


def _from_iso(cells: pl.Series) -> Stamps:
    """The quick way, for cells that are spelled just as the middle one is."""
    middle = re.fullmatch(
        r"[12]\d{3}-\d\d-\d\d(?:([ T])\d\d:\d\d(:\d\d(\.\d+)?)?)?", cells[len(cells) // 2] or ""
    )
    if not middle:
        return Stamps.local(np.full(len(cells), np.nan))
    pieces = (f"{middle[1]}%H:%M", ":%S", "%.f")
    pattern = "%Y-%m-%d" + "".join(
        piece for piece, given in zip(pieces, middle.groups(), strict=True) if given
    )
    stamps = _from_datetimes(cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False))
    stamps.days[stamps.days < _FIRST_DAY] = np.nan  # 20-01-24 is not in the year 20
    return stamps._replace(times_of_day=snap_to_minutes(stamps.times_of_day)) if middle[3] else stamps


def _from_numbers(numbers: Floats) -> Stamps:
    """Spreadsheet serials, runs of digits such as 202401310830, and Unix seconds or milliseconds."""
    stamps = Stamps.local(np.full(len(numbers), np.nan))
    rows = np.flatnonzero((numbers > FIRST_SERIAL) & (numbers < LAST_SERIAL))
    seconds = np.round((numbers[rows] - _SERIAL_1970) * (DAY // SECOND))
    stamps.days[rows], stamps.times_of_day[rows] = np.divmod(seconds * SECOND, DAY)

    for length in _DIGIT_RUN_LENGTHS:
        years = numbers // 10.0 ** (length - 4)
        rows = np.flatnonzero((years >= _DIGIT_RUN_YEARS.start) & (years < _DIGIT_RUN_YEARS.stop))
        stamps.days[rows], stamps.times_of_day[rows] = _split_digit_runs(numbers[rows], length)

    seconds = read_unix_seconds(numbers)
    rows = np.flatnonzero(~np.isnan(seconds))
    also_digit_runs = ~np.isnan(stamps.days[rows] + stamps.times_of_day[rows])
    if also_digit_runs.sum() <= _MAX_CHANCE_DIGIT_RUNS * len(rows):
        stamps.days[rows], stamps.times_of_day[rows] = np.divmod(np.round(seconds[rows] * SECOND), DAY)
        stamps.offsets[rows] = 0
    return stamps


def _split_digit_runs(numbers: Floats, length: int) -> tuple[Floats, Floats]:
    """The days and times of day of numbers that spell the first `length` digits of YYYYMMDDhhmmss."""
    rest = np.floor(numbers * 10.0 ** (len("YYYYMMDDhhmmss") - length))
    rest, second = np.divmod(rest, 100)
    rest, minute = np.divmod(rest, 100)
    rest, hour = np.divmod(rest, 100)
    rest, day = np.divmod(rest, 100)
    year, month = np.divmod(rest, 100)
    if length == len("YYYYMM"):
        day += 1  # a month stands at its first day
    return day_numbers(year, month, day), join_time_of_day(hour, minute, second)


def _split(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each cell's date and its time of day, which is midnight where it gives none."""
    sample = set(texts.gather_every(1 + len(texts) // 200))
    for pattern, usual in REWRITES:
        if any(map(re.compile(pattern).search, sample)):
            texts = texts.str.replace(pattern, usual)
    dates = texts.str.replace(TIME_OF_DAY_START, "")
    times_of_day = texts.str.slice(dates.str.len_chars())
    if (cut := times_of_day.str.starts_with("日")).any():  # 20日 is a date only with its last character
        dates = dates.zip_with(~cut, dates + "日")
    return dates, times_of_day.replace("", "0:00")
