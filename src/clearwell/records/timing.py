"""Which of a block's fields give the time, and each row's time from them."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from clearwell.arrays import Floats, Ints
from clearwell.records.clock import DAY, MINUTE, SECOND
from clearwell.records.context import Context
from clearwell.records.dates import calendar, complete, day_numbers
from clearwell.records.factors import factorize
from clearwell.records.grid import Block, Field, Kind, kind
from clearwell.records.names import find_name, fold, listed
from clearwell.records.spellings import CLOCK_START, MONTHS, REWRITES, Day, period_of
from clearwell.records.times import NO_TIME, Stamps, read_clocks, read_stamps
from clearwell.records.vocabulary import LATER, PARTS, SAMPLED, SITE, TAG, TIME, says

NO_TIME_COLUMN = "none"


@dataclass(frozen=True)
class Timing:
    """The fields that give the time: whole dates, a time of day, and parts such as "year" by name."""

    date: Field | None = None
    clock: Field | None = None
    parts: dict[str, Field] = field(default_factory=dict)

    @property
    def fields(self) -> list[Field]:
        return list(dict.fromkeys(filter(None, (self.date, *self.parts.values(), self.clock))))


def find_timing(block: Block, context: Context) -> Timing | None:
    """None for a table without times."""
    asked = context.time or context.habits.time
    by_name = {field.name: field for field in block.fields}
    chosen = by_name.get(find_name(asked, list(by_name), context.place) or "") if asked else None
    if chosen or (asked and fold(asked) == NO_TIME_COLUMN):
        context.learned["time"] = asked
        if not chosen:
            return None
    parts = {
        part: found
        for part, pattern in PARTS.items()
        if (found := next((f for f in block.fields if says(f.name, pattern) and _is_part(f, part)), None))
    }
    timelike = [f for k, f in enumerate(block.fields) if f is chosen or _is_timelike(f, leading=k == 0)]
    clocks = [f for f in timelike if _is_clock(f)]
    dates = [f for f in timelike if f not in clocks and f not in parts.values()]
    if "month" in parts and "day" in parts and not any(map(_has_clock, dates)) and chosen not in dates:
        dates = [f for f in dates if f.kind is Kind.TIME and "year" not in parts]
    date = chosen if chosen in dates else max(dates, key=_merit, default=None)
    if date and date.kind is Kind.NUMBER and _within(date, 1, 31):
        parts["day"], date = date, None
    others = [f for f in timelike if f is not date and f not in parts.values() and not says(f.name, LATER)]
    clocks = [
        f
        for f in others
        if f in clocks or (f.kind is Kind.NUMBER and _within(f, 0, 240_000, unless=(20_000, 80_000)))
    ]
    clock = chosen if chosen in clocks else next((f for f in clocks if _is_time_of_day(f, block, date)), None)
    period = _period(block)
    whole = "day of year" in parts or ("month" in parts and ("day" in parts or "year" in parts))
    by_title = "day" in parts and (period.month or says(parts["day"].name, TIME))
    by_year = "year" in parts and (chosen is parts["year"] or _counts_years(parts["year"]))
    return Timing(date, clock, parts) if date or clock or whole or by_title or by_year else None


def read_times(block: Block, timing: Timing, context: Context) -> Ints:
    """Each row's time, or NO_TIME."""
    parts, period = timing.parts, _period(block)
    clock = timing.clock or parts.get("hour")
    keys = [f for f in block.fields if f.kind is Kind.TEXT and (says(f.name, SITE) or says(f.name, TAG))]
    if "year" in parts and not context.year and parts["year"].sample and len(set(parts["year"].sample)) == 1:
        period = period._replace(year=int(_numbers(parts["year"].cells.drop_nulls().head(1))[0]))
    if timing.date:
        cells = _filled(timing.date.cells, clock or next(iter(keys), None))
        dense = clock is not None and len(set(clock.sample)) >= 4
        if cells.dtype == pl.Categorical or (keys and cells.dtype == pl.String):  # each time comes once a tag
            distinct, places = factorize(cells)
            stamps = read_stamps(distinct, period, context, dense=dense)
            if clock is None:
                return _told(stamps.on_wall_clock(context)[places], [timing.date], context)
            stamps = Stamps(*(part[places] for part in stamps))
        else:
            stamps = read_stamps(cells, period, context, dense=dense)
        used = [timing.date]
        if "day" in parts and not _has_days(stamps.days):  # a month, and its day beside it
            used.append(parts["day"])
            years, months, _ = calendar(np.nan_to_num(stamps.days, nan=-1e5))
            stamps = stamps._replace(days=day_numbers(years, months, _numbers(parts["day"].cells)))
    else:
        used = [found for part, found in parts.items() if part not in ("hour", "minute", "second")]
        stamps = Stamps.local(_days_from_parts(block, parts, clock, period, context))
    if clock and not (np.nan_to_num(stamps.clocks) % DAY).any():
        clocks, offsets = read_clocks(clock.cells, hours=clock is parts.get("hour"))
        clocks[clock.cells.is_null().to_numpy()] = 0
        used.append(clock)
        for part, length in (("minute", MINUTE), ("second", SECOND)):
            if part in parts and clock is parts.get("hour"):
                used.append(parts[part])
                clocks += np.nan_to_num(_numbers(parts[part].cells)) * length
        stamps = Stamps(stamps.days, clocks, offsets)
    return _told(stamps.on_wall_clock(context), used, context)


def _told(times: Ints, used: list[Field], context: Context) -> Ints:
    context.say(f"times are taken from {listed([found.name for found in used])}.")
    if times.max() > NO_TIME:
        year, month, _ = calendar(np.array([times.max() // DAY], float))
        context.learned.update(year=int(year[0]), month=int(month[0]))
    return times


def _days_from_parts(
    block: Block, parts: dict[str, Field], clock: Field | None, period: Day, context: Context
) -> Floats:
    count = len(block.rows)
    finest = clock or parts.get("day") or parts.get("day of year") or parts.get("month")
    given = {part: _numbers(_filled(found.cells, finest)) for part, found in parts.items()}
    years = given.get("year", np.zeros(count))
    years = np.where((years > 0) & (years < 100), years + np.where(years < 69, 2000, 1900), years)
    if "day of year" in given and not ("day" in given and "month" in given):
        first = complete(years, np.ones(count), np.ones(count), period, context)
        days = first + given["day of year"] - 1
        return np.where((days >= first) & (days < first + 366), np.floor(days), np.nan)
    if "day" in given or "month" in given or "year" in given:
        months = given.get("month", np.full(count, 0.0 if "day" in given else 1.0))
        return complete(years, months, given.get("day", np.ones(count)), period, context)
    if not period.day:
        raise context.error(
            f'"{clock.name if clock else ""}" gives no dates. Add a column of dates, name one with --time, '
            f"or use --time {NO_TIME_COLUMN} for a table without times."
        )
    context.say("its times give no date: took it from the title.")
    return day_numbers(*(np.full(count, float(part)) for part in period))


def _period(block: Block) -> Day:
    """What the sheet's name and the titles say. The name wins: a sheet is often a copy of the last one."""
    name, titles = period_of((block.origin.sheet,)), period_of(block.origin.titles)
    if titles.day and not name.day and (name.year or name.month):
        titles = titles._replace(day=0)
    return Day(*(a or b for a, b in zip(name, titles, strict=True)))


def _filled(cells: pl.Series, beside: Field | None) -> pl.Series:
    """Cells that are merged downwards, repeated in every row that has something `beside` them."""
    if beside is None or not cells.has_nulls() or beside.cells is cells:
        return cells
    return cells.fill_null(strategy="forward").zip_with(beside.cells.is_not_null(), cells)


def _numbers(cells: pl.Series) -> Floats:
    """Parts of a date, written as 3, 3月 or March."""
    distinct, places = factorize(cells)
    return np.array([_number(text) for text in distinct], float)[places]


def _number(text: str) -> float:
    match = re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?[年月日号时分秒]?份?", fold(text))
    return float(match[1]) if match else MONTHS.get(fold(text).rstrip("."), np.nan)


def _is_part(found: Field, part: str) -> bool:
    low, high = {"year": (0, 2199), "month": (1, 12), "day": (1, 31), "day of year": (1, 367)}.get(
        part, (0, 60)
    )
    return _within(found, low, high)


def _within(found: Field, low: float, high: float, unless: tuple[float, float] = (0, 0)) -> bool:
    """Whether the numbers among the cells are most of them, and lie in a range."""
    numbers = [float(cell) if re.fullmatch(r"\d+(\.\d+)?", cell) else _number(cell) for cell in found.sample]
    read = [number for number in numbers if number == number]
    excepted = all(unless[0] < number < unless[1] for number in read)
    return (
        2 * len(read) > len(numbers)
        and sum(low <= n <= high for n in read) >= 0.97 * len(read)
        and not excepted
    )


def _counts_years(found: Field) -> bool:
    return _within(found, 1901, 2199) and found.cells.n_unique() == len(found.cells) > 1


def _has_days(days: Floats) -> bool:
    return bool((calendar(days[~np.isnan(days)][:5000])[2] != 1).any())


def _is_timelike(found: Field, *, leading: bool) -> bool:
    """Whether the cells are times, or the name says that they should be. "Time (min)" is a measurement."""
    named = says(found.name, TIME) or any(says(found.name, PARTS[part]) for part in ("day", "month"))
    if found.kind is Kind.TIME:
        # 1/5 and 3-5 are dates only where a date is expected.
        return named or leading or not all(re.fullmatch(r"\d+[-/]\d+", cell) for cell in found.sample)
    if found.kind is Kind.NUMBER and leading and (named or not found.named) and _within(found, 19e6, 21e12):
        return True
    if fold(found.name) in ("ts", "dt") and found.kind is not Kind.TEXT:  # total solids, as often as not
        return _within(found, 6e8, 2e12)
    return says(found.name, TIME) and not (found.kind is Kind.NUMBER and found.unit)


def _date_of(cell: str) -> str:
    """The date that is left of a cell without its time of day. A spreadsheet's day zero is none."""
    return re.sub(r"^1899-12-3[01]$|^1900-01-01$", "", re.sub(CLOCK_START, "", fold(cell)))


def _is_clock(found: Field) -> bool:
    times = [cell for cell in found.sample[:30] if kind(cell) is Kind.TIME]
    alone = [cell for cell in times if not _date_of(cell) and not re.search(REWRITES[2][0], fold(cell))]
    return found.kind is Kind.TIME and 2 * len(alone) > len(times)


def _has_clock(found: Field) -> bool:
    return any(re.search(r"[1-9]", cell[len(_date_of(cell)) :]) for cell in found.sample[:30])


def _is_time_of_day(found: Field, block: Block, date: Field | None) -> bool:
    """A column of hours and minutes may also be a running time, so it needs the name or the place."""
    place = block.fields.index(found)
    beside = place == (block.fields.index(date) + 1 if date else 0)
    return says(found.name, TIME) or says(found.name, PARTS["hour"]) or beside


def _merit(found: Field) -> tuple[bool, ...]:
    """Of several columns of dates, the fullest and most exact that says when the sample was taken."""
    readable = found.kind is Kind.TIME or _within(found, 20_000, 21e12)
    full = 2 * found.cells.null_count() < len(found.cells)
    later = says(found.name, LATER)
    return readable, full, not later, says(found.name, SAMPLED), says(found.name, TIME), _has_clock(found)


def side_by_side(block: Block) -> list[Block]:
    """A trend export gives each signal a time column of its own. Each such group is a block."""
    starts = [k for k, found in enumerate(block.fields) if found.kind is Kind.TIME and not _is_clock(found)]
    stops = [*starts[1:], len(block.fields)]
    groups = [block.fields[start:stop] for start, stop in zip(starts, stops, strict=False)]
    if (
        len(groups) < 2
        or starts[0] > 1
        or not all(any(f.kind is Kind.NUMBER for f in group) for group in groups)
    ):
        return [block]
    if any(says(group[0].name, LATER) for group in groups):
        return [block]
    alike = len({len(group) for group in groups}) == 1 or all(says(group[0].name, TIME) for group in groups)
    return [replace(block, fields=group) for group in groups] if alike else [block]
