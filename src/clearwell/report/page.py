"""Templates to HTML. Everything is escaped unless it is `Markup`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment

from clearwell import __version__
from clearwell.language import as_number, say
from clearwell.language.templates import make_environment
from clearwell.messages import (
    format_date,
    format_number,
    format_percent,
    format_quantity,
    format_whole,
)
from clearwell.timeutils import format_duration, format_time

_MIN_CHANCE = 0.01  # that is given as a figure


@dataclass(frozen=True)
class TextTable:
    """For a page and the terminal alike. The first `text_columns` are set to the left."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    note: str = ""


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)


def chance(share: float) -> str:
    """No model is sure enough for 0% or 100%."""
    if share < _MIN_CHANCE:
        return say("under 1%")
    if share > 1 - _MIN_CHANCE:
        return say("over 99%")
    return format_percent(share)


def format_hours(length: float) -> str:
    return say("{hours} h", hours=as_number(format_number(length, 2).removesuffix(".0")))


FILTERS: dict[str, Callable[..., str]] = {
    "number": format_number,
    "whole": format_whole,
    "quantity": format_quantity,
    "percent": format_percent,
    "chance": chance,
    "hours": format_hours,
    "date": format_date,
    "time": format_time,
    "duration": format_duration,
}


@cache
def _environment() -> Environment:
    environment = make_environment("clearwell.report", lstrip_blocks=True)
    environment.filters |= FILTERS
    environment.globals["version"] = __version__
    return environment
