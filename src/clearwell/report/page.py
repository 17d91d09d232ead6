"""Templates to HTML. Everything is escaped unless it is `Markup`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from clearwell import __version__
from clearwell.messages import format_count, format_number
from clearwell.timeutils import format_duration, format_time

_MIN_CHANCE = 0.01  # that is given as a figure

number = format_number  # by the name of its filter


@dataclass(frozen=True)
class TextTable:
    """For a page and the terminal alike. The first `text_columns` are set to the left."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    note: str = ""


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)


def percent(share: float, decimals: int = 0) -> str:
    return f"{share:,.{decimals}%}" if math.isfinite(share) else "–"


def chance(share: float) -> str:
    """No model is sure enough for 0% or 100%."""
    if share < _MIN_CHANCE:
        return "under 1%"
    if share > 1 - _MIN_CHANCE:
        return "over 99%"
    return percent(share)


def hours(length: float) -> str:
    return f"{number(length, 2).removesuffix('.0')} h"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("clearwell.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": number,
        "percent": percent,
        "chance": chance,
        "hours": hours,
        "count": format_count,
        "time": format_time,
        "duration": format_duration,
    }
    environment.globals["version"] = __version__
    return environment
