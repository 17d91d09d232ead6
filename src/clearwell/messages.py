"""The pieces that messages are worded from. Each follows the reader's language."""

import difflib
import math
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Literal

from clearwell.language import Text, as_number, join_items, join_with, say, say_as, say_count
from clearwell.timeutils import EPOCH, format_time

Joint = Literal["and", "or"]

_MAX_NAME_LENGTH = 80

MONTHS = (
    say_as("month", "January"),
    say_as("month", "February"),
    say_as("month", "March"),
    say_as("month", "April"),
    say_as("month", "May"),
    say_as("month", "June"),
    say_as("month", "July"),
    say_as("month", "August"),
    say_as("month", "September"),
    say_as("month", "October"),
    say_as("month", "November"),
    say_as("month", "December"),
)
SHORT_MONTHS = (
    say("Jan"),
    say("Feb"),
    say("Mar"),
    say("Apr"),
    say("May"),
    say("Jun"),
    say("Jul"),
    say("Aug"),
    say("Sep"),
    say("Oct"),
    say("Nov"),
    say("Dec"),
)


def list_words(words: Sequence[str], joint: Joint = "and") -> str:
    """As a sentence lists them: a, b and c."""
    if len(words) < 2:
        return join_items(words)
    if joint == "or":
        return say("{others} or {last}", others=join_items(words[:-1]), last=words[-1])
    return say("{others} and {last}", others=join_items(words[:-1]), last=words[-1])


def list_names(names: Sequence[str], joint: Joint = "and", most: int = 8) -> str:
    """The first few names, in quotation marks."""
    shown = [say('"{name}"', name=_shorten(name)) for name in names[:most]]
    if len(names) > most:
        shown.append(say_count("{count} more", "{count} more", len(names) - most))
    return list_words(shown, joint)


def format_whole(count: int) -> str:
    return as_number(f"{count:,}")


def format_number(value: float, digits: int = 3) -> str:
    """About `digits` significant digits, with no exponent in the range of plant values."""
    if not math.isfinite(value):
        return "–"
    if not value:
        return "0"
    if not 1e-5 <= abs(value) < 1e12:
        return as_number(f"{value:.{digits - 1}e}")
    return format_fixed(value, max(digits - 1 - math.floor(math.log10(abs(value))), 0))


def format_fixed(value: float, decimals: int) -> str:
    return as_number(f"{value:,.{decimals}f}") if math.isfinite(value) else "–"


def format_percent(share: float, decimals: int = 0) -> str:
    return as_number(f"{share:,.{decimals}%}") if math.isfinite(share) else "–"


def add_unit(name: str, unit: str) -> str:
    """As a table's header or an axis gives it."""
    return join_with(" ", (name, f"({unit})")) if unit else name


def format_quantity(value: float, unit: str = "", digits: int = 3, *, signed: bool = False) -> str:
    """A number with its unit. A `signed` one has a plus where it is positive."""
    sign = "+" if signed and value > 0 else ""
    return join_with(" ", (as_number(sign + format_number(value, digits)), unit))


def format_date(time: int) -> str:
    """With the month in letters, so that nobody can take it for the day."""
    day = EPOCH + timedelta(microseconds=int(time))
    return say("{day} {month} {year}", day=day.day, month=SHORT_MONTHS[day.month - 1], year=day.year)


def describe_period(first: int, last: int, timed: bool = True) -> str:
    """A stretch of a table in words. Without times, it is counted in rows of data."""
    if timed and first == last:
        return say("at {time}", time=format_time(first))
    if timed:
        return say("from {first} to {last}", first=format_time(first), last=format_time(last))
    if first == last:
        return say("in data row {row}", row=first + 1)
    return say("in data rows {first} to {last}", first=first + 1, last=last + 1)


def locate(place: str, message: str) -> str:
    """A message, after the file, row or setting that it is about."""
    return say("{place}: {message}", place=place, message=message) if place else message


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the choice nearest to `word`; empty if none is near."""
    near = difflib.get_close_matches(word.lower(), list(choices), 1)
    return say("Did you mean {choice}?", choice=near[0]) if near else ""


def _shorten(name: str) -> str:
    is_short = len(name) <= _MAX_NAME_LENGTH or isinstance(name, Text)  # which would lose its translation
    return name if is_short else name[: _MAX_NAME_LENGTH - 3] + "..."
