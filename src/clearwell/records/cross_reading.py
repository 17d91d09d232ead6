"""What one file or sheet shows of how another is written: its dates' order and year, and its decimal mark."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from clearwell.language import say
from clearwell.records.column_names import shares_most
from clearwell.records.context import YEAR_ASSUMED, AmbiguousFormatError, Context
from clearwell.records.conventions import DateOrder, FileConventions
from clearwell.records.parts import Part
from clearwell.records.table import Table
from clearwell.records.timestamps.date_order import split_days
from clearwell.records.timestamps.new_year import MonthSpan, count_new_years
from clearwell.timeutils import DAY

_CONTESTED = ("day_first", "year_first", "decimal")  # left open where files disagree


def settle_ambiguities(files: list[list[Part]], conventions: FileConventions) -> None:
    """Read again what was left open. A date's order is shown only by its file, or one with its header."""
    everything = [part for parts in files for part in parts]
    shared = learn_conventions(conventions, [part.context for part in everything], only=("decimal",))
    orders = _list_date_orders(everything)
    for parts in files:
        own = learn_conventions(shared, [part.context for part in parts], only=_CONTESTED)
        for part in parts:
            if isinstance(part.error, AmbiguousFormatError):
                part.read(conventions=with_own_order(own, [*orders, *conventions.date_orders], part.names))


def _list_date_orders(parts: list[Part]) -> list[DateOrder]:
    shown = (part for part in parts if "day_first" in part.context.learned)
    return list(dict.fromkeys(DateOrder(tuple(p.names), p.context.learned["day_first"]) for p in shown))


def with_own_order(
    conventions: FileConventions, orders: Sequence[DateOrder], names: list[str]
) -> FileConventions:
    """`conventions`, with the order of day and month of the files that have a header like `names`."""
    alike = {o.day_first for o in orders if shares_most(names, o.names) and shares_most(o.names, names)}
    return replace(conventions, day_first=alike.pop()) if len(alike) == 1 else conventions


def remember_date_orders(conventions: FileConventions, parts: list[Part]) -> FileConventions:
    orders = _list_date_orders(parts)
    differ = len({order.day_first for order in orders}) > 1
    return replace(conventions, date_orders=tuple(orders)) if differ else conventions


def pass_new_year(parts: list[Part]) -> None:
    """Of tables that were all dated by one --year, read again those that lie after New Year."""
    parts = [part for part in parts if part.unsettled and part.filled]
    if len(parts) < 2 or len({part.start.year for part in parts}) > 1:
        return
    spans = [_find_months(part.table) for part in parts if part.table]
    for part, later in zip(parts, count_new_years(spans), strict=True):
        if later and part.start.year:
            part.start.note(say("it follows the others past New Year."))
            part.read(year=part.start.year + later)


def _find_months(table: Table) -> MonthSpan:
    ends = [time for column in table.columns for time in column.times[[0, -1]]]
    years, months, _ = split_days(np.array([min(ends), max(ends)]) // DAY)
    return MonthSpan(int(months[0]) - 1, int(12 * (years[1] - years[0]) + months[1]) - 1)


def learn_conventions(
    conventions: FileConventions, contexts: list[Context], only: tuple[str, ...] | None = None
) -> FileConventions:
    """`conventions`, with what the files showed. A convention on which they disagree is left open."""
    shown: dict[str, list[Any]] = {}
    for context in sorted(contexts, key=lambda c: (c.learned.get("year", 0), c.learned.get("month", 0))):
        for name, value in context.learned.items():
            if name != YEAR_ASSUMED and (only is None or name in only):
                shown.setdefault(name, []).append(value)
    return replace(
        conventions,
        **{
            name: None if name in _CONTESTED and len(set(seen)) > 1 else seen[-1]
            for name, seen in shown.items()
        },  # type: ignore[arg-type]
    )
