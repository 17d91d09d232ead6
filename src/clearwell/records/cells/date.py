"""The ways that one date is written, and the dates that each could mean."""

import math
import re
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Floats
from clearwell.records.column_names import fold
from clearwell.timeutils import EPOCH, YEARS

CENTURY_PIVOT = 69  # as in POSIX, 68 is 2068 and 69 is 1969

_MONTH_NAMES = (
    "january januar jänner janvier enero janeiro gennaio januari 一月",
    "february februar février fevrier febrero fevereiro febbraio februari 二月",
    "march märz mrz mars marzo março maart mrt 三月",
    "april avril abril aprile 四月",
    "may mai mayo maio maggio mei 五月",
    "june juni juin junio junho giugno 六月",
    "july juli juillet julio julho luglio 七月",
    "august août aout agosto augustus 八月",
    "september septembre septiembre setembro settembre 九月",
    "october oktober octobre octubre outubro ottobre 十月",
    "november novembre noviembre novembro 十一月",
    "december dezember décembre decembre diciembre dezembro dicembre 十二月",
)
MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, None)
}
_WEEKDAYS_AND_FILLERS = re.compile(
    r"^(?:'|d-)|\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b\.?|^(?:mo|di|mi|do|fr|sa|so)\b\.?"
    r"|(?:星期|周)[一二三四五六日天]|(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:de|of|at|à|um)\b|[(),]"
    r"|^(?:(?:mon|diens|donners|frei|sams|sonn)tag|mittwoch|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche)\b"
    r"|^(?:lunes|martes|miércoles|jueves|viernes|sábado|domingo)\b"
)
_CHINESE = re.compile(r"(?:(\d{4}|\d\d) ?年 ?)?(?:(\d\d?) ?月份? ?)?(?:(\d\d?) ?[日号]?)?")
_NUMBERS = re.compile(r"(\d{1,4})([-/._ ]) ?(\d{1,4})(?:[-/._ ] ?(\d{1,4}))?(\.?)")
_NAMED = re.compile(r"(?:(\d{1,4})[-/. ]*)?([^\W\d_]{3,})[-/.' ]*(\d{1,4})?(?:[-/. ]+(\d{2}|\d{4}))?")

# Where the time of day starts in a cell, in the syntax that both Python and polars know.
TIME_OF_DAY_START = (
    r"(?:^|\s+|[t_日:-])(?:(?:上午|下午|凌晨|晚上)\s*)?\d{1,2}(?::\d|时|点|h\d\d|\s?[ap]\.?m).*$"
)

_FULL_DATE = r"^(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{8})[ t]"
TIME_OF_DAY_FIRST = r"^(\d{1,2}:[\d:]+(?: ?[ap]m)?),? (\d+[-/.]\S+)$"
# Rare spellings of a time, and how each is put as a usual one.
REWRITES = (
    (_FULL_DATE + r"(\d{1,2})$", "${1} ${2}:00"),
    (_FULL_DATE + r"(\d{1,2})[.-]?(\d\d)[.-]?(\d\d)?(z?)$", "${1} ${2}:${3}:${4}${5}"),
    (_FULL_DATE + r"(\d{1,2})时? ?[~至] ?(\d{1,2})时?$", "${1} ${2}:00~${3}:00"),
    (TIME_OF_DAY_FIRST, "${2} ${1}"),
    (r"^(.*) (\d\d:\d\d:\d\d)(?: [a-z]+)? (\d{4})$", "${1} ${3} ${2}"),
)
_RARE_TIME = re.compile("|".join(pattern for pattern, _ in REWRITES))

_FIRST_SECOND = 6e8  # in 1989; a smaller number is a count, or comes from a clock that was never set
_END_SECOND = (datetime(YEARS.stop, 1, 1) - EPOCH).total_seconds()


class Day(NamedTuple):
    """A date as written. A year or month that is not given is 0."""

    year: int
    month: int
    day: int


class DateCandidates(NamedTuple):
    """The date that a text means in each order, or None where it can mean none."""

    day_first: Day | None = None
    month_first: Day | None = None
    year_first: Day | None = None


@lru_cache(maxsize=4096)
def read_date(text: str) -> DateCandidates:
    """The meanings of a date without its time of day."""
    text = " ".join(_WEEKDAYS_AND_FILLERS.sub(" ", fold(text[:60])).split())
    if match := _NUMBERS.fullmatch(text):
        first, mark, second, third, stop = match.groups()
        if third and len(first) <= 2:
            year_first = _make_day(first, second, third) if len(first) == 2 and len(third) <= 2 else None
            return DateCandidates(
                _make_day(third, second, first), _make_day(third, first, second), year_first
            )
        if third or len(first) == 4:
            return _in_one_order(first, second, third or "1")
        if len(second) == 4:
            return _in_one_order(second, first, "1") if mark != "." else DateCandidates()
        if mark in "-/" or stop:
            return DateCandidates(_make_day("", second, first), _make_day("", first, second))
    elif re.fullmatch(r"\d{8}", text):
        return _in_one_order(text[:4], text[4:6], text[6:])
    elif (match := _CHINESE.fullmatch(text)) and (
        match[2] or (text[-1:] in "日号" and text and not match[1])
    ):
        return _in_one_order(match[1] or "", match[2] or "", match[3] or "1")
    elif (match := _NAMED.fullmatch(text)) and match[2] in MONTHS:
        numbers = [number for number in (match[1], match[3], match[4]) if number]
        if numbers and len(numbers[0]) == 4:
            numbers = [*numbers[1:], "1"][:1] + numbers[:1]
        if numbers:
            return _in_one_order("".join(numbers[1:]), str(MONTHS[match[2]]), numbers[0])
    return DateCandidates()


@lru_cache(maxsize=4096)
def read_part(text: str) -> float:
    """A part of a date, written as 3, 3., 3月 or March; or NaN."""
    match = re.fullmatch(r"(\d{1,20}(?:[.,]\d+)?) ?[年月周日号时分秒.]?份?", fold(text))
    return float(match[1].replace(",", ".")) if match else MONTHS.get(fold(text).rstrip("."), math.nan)


@lru_cache(maxsize=4096)
def date_part(text: str) -> str:
    """A cell without its time of day. The day zero that a spreadsheet puts before a time is no date."""
    return re.sub(
        r"^(?:1899-12-3[01]|1900-01-01|1904-01-0[12])$", "", re.sub(TIME_OF_DAY_START, "", fold(text))
    )


def is_time(text: str) -> bool:
    """Whether a cell holds a date, a time of day, or both."""
    text = fold(text[:80])
    if _RARE_TIME.search(text):
        return True
    if day := date_part(text):
        return any(read_date(day)) and not re.fullmatch(r"\d+(?:\.\d+)?", text)
    return bool(text) and not re.search(r"[^\W\d_apmhrtu时点分秒上下午凌晨晚至]", text)


@lru_cache(maxsize=256)
def read_period(titles: tuple[str, ...]) -> Day:
    """The year, month and day that titles name, as in "January 2024". Each is 0 unless they agree on it."""
    text = fold(" | ".join(titles))
    full = r"(?<!\d)((?:19|20)\d\d) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)(?!\d)"
    days = {Day(*map(int, parts)) for parts in re.findall(full, text)}
    # A full date may be that of the export, so it counts only where nothing else is said.
    text = re.sub(rf"{full}|\d\d?[-/.]\d\d?[-/.]\d{{4}}", " ", text)
    years = {int(year) for year in re.findall(r"(?<!\d)(?<!\d{3}-)((?:19|20)\d\d)(?:[01]\d)?(?!\d)", text)}
    numbered = re.findall(r"(?<!\d)(?:(\d\d?) ?月|(?:19|20)\d\d[-/._]?([01]\d|(?<=\D)\d)(?!\d))", text)
    months = {int(a or b) for a, b in numbered}
    months |= {
        MONTHS[word] for word in re.findall(r"[a-zà-ÿ]+|[一二三四五六七八九十]+月", text) if word in MONTHS
    }
    if not years and not months and len(days) == 1:
        return days.pop()
    return Day(years.pop() if len(years) == 1 else 0, months.pop() if len(months) == 1 else 0, 0)


def _in_one_order(year: str, month: str, day: str) -> DateCandidates:
    found = _make_day(year, month, day)
    return DateCandidates(found, found, found)


def _make_day(year: str, month: str, day: str) -> Day | None:
    full = int(year or 0)
    if len(year) == 2:
        full += 2000 if full < CENTURY_PIVOT else 1900
    try:
        date(full or 2000, int(month or 1), int(day))
    except ValueError:
        return None
    return Day(full, int(month or 0), int(day)) if not year or full in YEARS else None


def read_unix_seconds(numbers: Floats | float) -> Floats:
    """The seconds since 1970 that each number stands for, or NaN where it is no Unix time.

    From 1989 to 2199, seconds and milliseconds cannot be confused.
    For a single number, take `float` of the result.
    """
    given = np.asarray(numbers, float)
    seconds = np.where(given >= _END_SECOND, given / 1000, given)
    return np.where((seconds >= _FIRST_SECOND) & (seconds < _END_SECOND), seconds, np.nan)
