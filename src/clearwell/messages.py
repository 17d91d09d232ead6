"""The pieces that messages are worded from."""

import difflib
import math
from collections.abc import Iterable, Sequence

from clearwell.timeutils import format_time

_MAX_NAME_LENGTH = 80


def list_words(words: Sequence[str], joint: str = "and") -> str:
    """As a sentence lists them: a, b and c."""
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {joint} {words[-1]}"


def list_names(names: Sequence[str], joint: str = "and", most: int = 8) -> str:
    """The first few names, in quotation marks."""
    shown = [f'"{_shorten(name)}"' for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return list_words(shown, joint)


def format_count(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def format_number(value: float, digits: int = 3) -> str:
    """About `digits` significant digits, with no exponent in the range of plant values."""
    if not math.isfinite(value):
        return "–"
    if value and not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}" if value else "0"


def format_fixed(value: float, decimals: int) -> str:
    return f"{value:,.{decimals}f}" if math.isfinite(value) else "–"


def add_unit(name: str, unit: str) -> str:
    """As a table's header or an axis gives it."""
    return f"{name} ({unit})" if unit else name


def format_quantity(value: float, unit: str = "", digits: int = 3, *, signed: bool = False) -> str:
    """A number with its unit. A `signed` one has a plus where it is positive."""
    sign = "+" if signed and value > 0 else ""
    return f"{sign}{format_number(value, digits)} {unit}".rstrip()


def describe_period(first: int, last: int, timed: bool = True) -> str:
    """A stretch of a table in words. Without times, it is counted in rows of data."""
    if not timed:
        return f"in data row {first + 1}" if first == last else f"in data rows {first + 1} to {last + 1}"
    if first == last:
        return f"at {format_time(first)}"
    return f"from {format_time(first)} to {format_time(last)}"


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a space before it, that names the choice nearest to `word`; empty if none is near."""
    near = difflib.get_close_matches(word.lower(), list(choices), 1)
    return f" Did you mean {near[0]}?" if near else ""


def _shorten(name: str) -> str:
    return name if len(name) <= _MAX_NAME_LENGTH else name[: _MAX_NAME_LENGTH - 3] + "..."
