"""A column of times of day, with their offsets from UTC."""

import numpy as np
import polars as pl

from clearwell.arrays import Bools, Floats, Ints
from clearwell.records.cells.sheet import factorize
from clearwell.timeutils import DAY, HOUR, MINUTE, SECOND

_MAX_FLOAT_DRIFT = SECOND / 50
_MAX_STRAY_SHARE = 0.2  # of a column's numbers, that may be spelled unlike the rest
_MAX_PERIOD = 12 * HOUR  # of a period such as 08:00-20:00
_TIME_OF_DAY = (
    r"^[\st_日:-]*(?<before>上午|下午|凌晨|晚上)?\s*(?<hour>\d{1,2})"
    r"(?:[:时点h](?<minute>\d{1,2})?分?:?(?<second>\d{1,2}(?:[.,:]\d+)?)?秒?)?\s*(?:(?<after>[ap])\.?m\.?)?\s*"
    r"(?:(?<utc>z|utc|gmt)|[a-z]{3,4}|[ds])?\s*"  # D and S mark the hour that repeats
    r"(?:(?<sign>[-+~–至])\s*(?<hours>\d{1,2})[:时]?(?<minutes>\d\d)?(?::00)?)?(?:\s*\[.*\]|\s+[a-z]{3,4})?$"
)


def read_times_of_day(cells: pl.Series, *, hours: bool = False) -> tuple[Floats, Floats]:
    """A column of times of day, and their offsets. Plain numbers are `hours`, parts of a day, or 0830."""
    distinct, places = factorize(cells)
    texts = fold_cells(distinct)
    # A spreadsheet gives a time of day on its day zero, and 24:00 on the day after.
    if texts.str.contains("^(?:1899|1904)-").any():
        texts = texts.str.replace("^(?:1900-01-01|1904-01-02) 00", "24")
    times_of_day, offsets = parse_times_of_day(texts.str.replace(r"^\d{4}-\d\d-\d\d[ t]", ""))
    numbers = texts.str.replace(",", ".", literal=True).cast(float, strict=False).to_numpy()
    given = np.isfinite(numbers) & (numbers >= 0)
    if given.any():
        found = _to_hours(numbers[given], texts.filter(given), np.bincount(places)[given], hours=hours)
        times_of_day[given] = np.where(found <= 24, np.round(found * (HOUR // SECOND)) * SECOND, np.nan)
    return snap_to_minutes(times_of_day)[places], offsets[places]


def _to_hours(numbers: Floats, texts: pl.Series, counts: Ints, *, hours: bool) -> Floats:
    """Hours into the day, for plain numbers that `texts` spell in `counts` rows. A stray one is NaN."""

    def are_usual(which: Bools) -> bool:
        return bool(counts[which].sum() > _MAX_STRAY_SHARE * counts.sum())

    if are_usual(numbers > 24):  # 0830, or 083000
        rest, second = np.divmod(numbers if are_usual(numbers > 2400) else numbers * 100, 100)
        hour, minute = np.divmod(rest, 100)
        readable = (minute < 60) & (second < 60) & (numbers % 1 == 0)
        return np.where(readable, hour + minute / 60 + second / 3600, np.nan)
    if hours:
        return numbers
    if not are_usual(numbers > 1) and are_usual(numbers % 1 > 0):  # parts of a day
        return 24 * numbers
    hour, hundredths = np.divmod(numbers, 1)
    pointed = texts.str.contains(r"^\d+[.,][0-5]\d$").to_numpy()
    if not are_usual(~pointed):  # 8.30 is half past eight
        return np.where(hundredths < 0.6, hour + hundredths * 100 / 60, np.nan)
    return numbers


def fold_cells(cells: pl.Series) -> pl.Series:
    if (cells.str.len_bytes() != cells.str.len_chars()).any():
        cells = cells.str.normalize("NFKC")
    return cells.str.to_lowercase().str.strip_chars()


def join_time_of_day(hour: Floats, minute: Floats, second: Floats) -> Floats:
    """Microseconds into the day, up to 24:00, or NaN."""
    times_of_day = np.round(hour * HOUR + minute * MINUTE + second * SECOND)
    return np.where(
        (minute < 60) & (second < 61) & (times_of_day >= 0) & (times_of_day <= DAY), times_of_day, np.nan
    )


def parse_times_of_day(texts: pl.Series) -> tuple[Floats, Floats]:
    distinct, places = factorize(texts)
    parts = distinct.str.extract_groups(_TIME_OF_DAY).struct.unnest()
    numbers = pl.col("hour", "minute", "second", "hours", "minutes").str.replace("[,:]", ".")
    hour, minute, second, hours, minutes = parts.select(numbers.cast(float, strict=False)).to_numpy().T
    minute, second, minutes = np.nan_to_num([minute, second, minutes])
    half = parts["after"].fill_null(parts["before"]).fill_null("").to_numpy()
    afternoon = np.isin(half, ("p", "下午", "晚上"))
    hour = np.where((half != "") & (hour <= 12), hour % 12 + 12 * afternoon, hour)
    times_of_day = snap_to_minutes(join_time_of_day(hour, minute, second))

    # 08:00-09:00 is a period, and counts at its end. 08:00-05:00 has an offset.
    sign, other = parts["sign"].fill_null("").to_numpy(), hours * HOUR + minutes * MINUTE
    length = (other - times_of_day) % DAY
    dashed = sign == "-"
    spans = (length[dashed] > 0) & (length[dashed] <= _MAX_PERIOD)
    bare = parts["second"].filter(dashed).is_null().all() and not distinct.str.starts_with("t").any()
    one_offset = dashed.sum() > 1 and np.ptp(other[dashed]) == 0
    period = np.isin(sign, ("~", "–", "至")) | (dashed & (spans.all() and bare and not one_offset))
    offsets = np.where(
        sign == "", np.where(parts["utc"].is_null(), np.nan, 0), np.where(dashed, -other, other)
    )
    times_of_day = np.where(period, times_of_day + length, times_of_day)
    offsets = np.where(period, np.nan, offsets)
    return times_of_day[places], offsets[places]


def snap_to_minutes(times_of_day: Floats) -> Floats:
    """Spreadsheets add up hours in floating point, and so arrive at 07:59:59.999 among whole minutes."""
    for part in (times_of_day[:100], times_of_day):  # the first few mostly tell, and take no memory
        minutes = np.round(part / MINUTE) * MINUTE
        if (np.abs(part - minutes) > _MAX_FLOAT_DRIFT).any():
            return times_of_day
    return minutes
