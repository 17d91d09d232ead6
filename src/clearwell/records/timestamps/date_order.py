"""A column of dates to day numbers. Order and year are settled by the whole column, never cell by cell."""

import re
from collections.abc import Sequence

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.language import join_sentences, name_option, on_page, say
from clearwell.messages import locate
from clearwell.records.cells.date import MONTHS, DateCandidates, Day, read_date
from clearwell.records.cells.sheet import Places
from clearwell.records.context import YEAR_ASSUMED, Context, DateOrderError
from clearwell.timeutils import YEARS

_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST = range(3)  # places in `DateCandidates`

ROUGH_MONTH, ROUGH_YEAR = 31, 372  # in days, near enough to compare steps
MAX_OUT_OF_ORDER = 0.05  # the share of steps that may go the wrong way in rows that are in order
_NEW_YEAR_JUMP = 270  # days; a longer step between dates without a year has crossed New Year
_EARLIER_FILE_PENALTY = 3  # a month before the files already read counts as this many after them
_FEWER_DATES, _MORE_DATES = 0.9, 1.1  # against a rival order's count, beyond what slips explain
_FAR_JUMPIER = 2  # times a rival order's jumps
_PROOFS_PER_SLIP = 10  # dates that prove one order, for each that may contradict it


def read_dates(
    texts: Sequence[str], places: Places, period: Day, context: Context, *, dense: bool = False
) -> tuple[Floats, Bools]:
    """Days since 1970 (NaN where unreadable), and whether each row's spelling left no doubt of the order.

    Row k holds `texts[places[k]]`. `period` is what the titles say; a `dense` column has many times a day.
    """
    candidates = [read_date(text) for text in _with_full_years(texts)]
    order = _choose_order(texts, candidates, dense, context)
    parts = np.array([candidate[order] or (np.nan,) * 3 for candidate in candidates], float).reshape(-1, 3)
    fixed = np.array(
        [candidate.day_first == candidate.month_first == candidate.year_first for candidate in candidates]
    )
    if not (parts == 0).any():
        return day_numbers(*parts.T)[places], fixed[places]
    years, months, days = parts[places].T
    return complete_dates(years, months, days, period, context), fixed[places]


def day_numbers(years: Floats, months: Floats, days: Floats) -> Floats:
    """Days since 1970, or NaN where there is no such date."""
    valid = (years >= YEARS.start) & (years < YEARS.stop) & (months >= 1) & (months <= 12) & (days >= 1)
    valid[valid] = ((years[valid] % 1) + (months[valid] % 1) + (days[valid] % 1)) == 0
    month = np.where(valid, (years - 1970) * 12 + months - 1, 0).astype(np.int64).astype("datetime64[M]")
    first, following = (start.astype("datetime64[D]").astype(float) for start in (month, month + 1))
    return np.where(valid & (days <= following - first), first + days - 1, np.nan)


def split_days(days: Floats) -> tuple[Floats, Floats, Floats]:
    """The year, month and day of days since 1970."""
    dates = days.astype(np.int64).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    count = months.astype(np.int64).astype(float)
    return count // 12 + 1970, count % 12 + 1, (dates - months).astype(float) + 1


def complete_dates(years: Floats, months: Floats, days: Floats, period: Day, context: Context) -> Floats:
    """Day numbers of dates whose year or month may be 0, which options, titles or conventions give."""
    if (months == 0).any():
        if not period.month:
            raise context.error(
                say(
                    "its dates give only the day of the month. "
                    "Write whole dates, or put the month in the title "
                    'or the sheet\'s name, as in "January 2024".'
                )
            )
        context.note(say("its dates give no month: took month {month} from the title.", month=period.month))
        months = np.where(months == 0, period.month, months)
    bare = years == 0
    if bare.any():
        years = years.copy()
        if (years > 0).sum() > bare.sum():  # slips among whole dates are not guessed at
            years[bare] = np.nan
        else:
            years[bare] = _infer_years(months[bare], days[bare], period, context)
    return day_numbers(years, months, days)


def _infer_years(months: Floats, days: Floats, period: Day, context: Context) -> Floats:
    """Each row's year, which goes up by one where January follows December in rows that are in order."""
    positions = ROUGH_MONTH * months + days
    steps = np.diff(positions, prepend=positions[0])
    turns = np.select([steps < -_NEW_YEAR_JUMP, steps > _NEW_YEAR_JUMP], [1.0, -1.0])
    moves = steps + ROUGH_YEAR * turns
    in_order = count_against_trend(moves) <= MAX_OUT_OF_ORDER * (moves != 0).sum()
    later: Floats = np.cumsum(turns) if in_order else np.zeros(len(months))
    later -= later.min()
    conventions = context.conventions
    if context.year:
        year, why = context.year, name_option("--year")
        context.learned[YEAR_ASSUMED] = True
    elif period.year:
        year, why = period.year, say("the title")
    elif conventions.is_today and conventions.year and conventions.month:
        year = conventions.year + int((conventions.month - np.nanmax(12 * later + months)) // 12)
        why = say("today's date")
    elif conventions.year:
        year = conventions.year + _find_year_shift(12 * later + months, conventions.month)
        why = say("the files read before")
    else:
        raise context.error(
            on_page(
                say("its dates give no year. Give the year of the first date under {--year}."),
                elsewhere=say(
                    "its dates give no year. Add {--year} with the year of the first date, "
                    "such as {--year} 2024."
                ),
            )
        )
    context.note(say("its dates give no year: the first is in {year}, by {source}.", year=year, source=why))
    return year + later


def _find_year_shift(months: Floats, seen: int | None) -> int:
    """The shift that puts `months` nearest to the latest month `seen`. New files more often follow it."""
    first, last = np.nanmin(months), np.nanmax(months)
    since = seen or last

    def distance(years: int) -> tuple[float, int]:
        before = since - (last + 12 * years)
        after = first + 12 * years - since
        return max(_EARLIER_FILE_PENALTY * before, after, 0), years

    return min(range(-int(last // 12) - 1, 2), key=distance)


def _with_full_years(texts: Sequence[str]) -> Sequence[str]:
    """Spreadsheets write a month as Jan-24. In a column of days, the numbers would outnumber the names."""
    short = [re.fullmatch(r"(\w+?)\.?[-'](\d\d)", text) for text in texts]
    found = [match for match in short if match and match[1] in MONTHS]
    if len({match[2] for match in found}) > len({match[1] for match in found}):
        return texts
    return [
        f"1 {m[1]} {m[2]}" if m and m[1] in MONTHS else text for text, m in zip(texts, short, strict=True)
    ]


def _choose_order(
    texts: Sequence[str], candidates: list[DateCandidates], dense: bool, context: Context
) -> int:
    """The index in `DateCandidates` of the column's order."""
    doubtful = {text: found for text, found in zip(texts, candidates, strict=True) if len(set(found)) > 1}
    if not doubtful:
        return _DAY_FIRST
    options = list(zip(*doubtful.values(), strict=True))
    counts = [sum(day is not None for day in option) for option in options]
    jumps = [_measure_jumps(option) for option in options]
    example = next((text for text, found in doubtful.items() if found[0] != found[1]), next(iter(doubtful)))
    if context.day_first is None and _is_year_first(counts, jumps, context):
        order = _YEAR_FIRST
    elif options[_DAY_FIRST] == options[_MONTH_FIRST]:
        return _DAY_FIRST
    else:
        proved = _find_proven_order(doubtful, context)
        example = next((text for text, found in doubtful.items() if not all(found[:_YEAR_FIRST])), example)
        order = _assume_order(example, counts, jumps, dense, context) if proved is None else proved
        context.learned["day_first"] = order == _DAY_FIRST
    if counts[_YEAR_FIRST]:
        context.learned["year_first"] = order == _YEAR_FIRST
    context.note(_describe_order(order, example))
    return order


def _describe_order(order: int, date: str) -> str:
    if order == _DAY_FIRST:
        return say('dates such as "{date}" are read day first.', date=date)
    if order == _MONTH_FIRST:
        return say('dates such as "{date}" are read month first.', date=date)
    return say('dates such as "{date}" are read year first.', date=date)


def _measure_jumps(option: Sequence[Day | None]) -> float:
    """How many days a reader travels, going down the column."""
    parts = np.array([(day.year or 2000, day.month, day.day) for day in option if day], float).reshape(-1, 3)
    return total_jump_days(day_numbers(*parts.T))


def count_against_trend(steps: Floats | Ints) -> int:
    """How many steps go the other way from most, whether the rows run forwards or backwards."""
    return int(min((steps > 0).sum(), (steps < 0).sum()))


def total_jump_days(days: Floats) -> float:
    return float(np.nansum(np.abs(np.diff(days))))


def _is_year_first(counts: list[int], jumps: list[float], context: Context) -> bool:
    """With two-digit years, the wrong order jumps by years where the right one steps by days."""
    most = max(counts[:_YEAR_FIRST])
    if not counts[_YEAR_FIRST] or counts[_YEAR_FIRST] < _FEWER_DATES * most:
        return False
    rival = min(jump for count, jump in zip(counts[:_YEAR_FIRST], jumps, strict=False) if count == most)
    if counts[_YEAR_FIRST] > _MORE_DATES * most or jumps[_YEAR_FIRST] < rival / _FAR_JUMPIER:
        return True
    return bool(context.conventions.year_first) and jumps[_YEAR_FIRST] <= _FAR_JUMPIER * rival


def _find_proven_order(doubtful: dict[str, DateCandidates], context: Context) -> int | None:
    """The order that dates such as 31/01/2024 prove, if any do."""
    proofs = [[text for text, found in doubtful.items() if found[k] and not found[1 - k]] for k in (0, 1)]
    if not any(proofs):
        return None
    order = _MONTH_FIRST if len(proofs[_MONTH_FIRST]) > len(proofs[_DAY_FIRST]) else _DAY_FIRST
    if _PROOFS_PER_SLIP * len(proofs[1 - order]) > len(proofs[order]):
        raise context.error(
            say(
                '"{one}" has its day first, but "{other}" its month. '
                "Write all the dates one way, best as 2024-01-31.",
                one=proofs[0][0],
                other=proofs[1][0],
            )
        )
    if context.alone and context.day_first is not None and context.day_first != (order == _DAY_FIRST):
        option = "--day-first" if context.day_first else "--month-first"
        raise context.error(
            say(
                '"{date}" is no date with {option}. Leave that option out.',
                date=proofs[order][0],
                option=name_option(option),
            )
        )
    return order


def _assume_order(example: str, counts: list[int], jumps: list[float], dense: bool, context: Context) -> int:
    if context.day_first is not None:
        return _DAY_FIRST if context.day_first else _MONTH_FIRST
    if dense and counts[0] > 1 and min(jumps[:_YEAR_FIRST]) == counts[0] - 1:
        # The readings run on from one day into the next.
        return _MONTH_FIRST if jumps[_MONTH_FIRST] < jumps[_DAY_FIRST] else _DAY_FIRST
    if context.conventions.day_first is not None:
        return _DAY_FIRST if context.conventions.day_first else _MONTH_FIRST
    if "." in example:
        return _DAY_FIRST  # those who write points put the day first
    doubt = say(
        '"{date}" could have its day or its month first, and no other date shows which.', date=example
    )
    advice = on_page(
        say("Choose {--day-first} or {--month-first}."),
        elsewhere=say("Add {--day-first} or {--month-first}."),
    )
    raise DateOrderError(locate(context.place, join_sentences(doubt, advice)))
