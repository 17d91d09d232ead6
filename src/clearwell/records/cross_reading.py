"""What one file or sheet shows of how another is written: its dates' order and year, and its decimal mark."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from clearwell.language import say
from clearwell.records.column_names import is_same_header
from clearwell.records.context import YEAR_ASSUMED, AmbiguousFormatError, Context
from clearwell.records.conventions import DateOrder, FileConventions
from clearwell.records.parts import FoundTable
from clearwell.records.table import Table
from clearwell.records.timestamps.date_order import split_days
from clearwell.timeutils import DAY

_CONTESTED = ("day_first", "year_first", "decimal")  # left open where files disagree

_MAX_STEP = 3  # months from one table to the next, in tables that are given in time order


class _MonthSpan(NamedTuple):
    """A table's first month, from 0 for January, and its last, which is over 11 if it passes New Year."""

    first: int
    last: int


def settle_ambiguities(files: list[list[FoundTable]], conventions: FileConventions) -> None:
    """Read again what was left open. A date's order is shown only by its file, or one with its header."""
    everything = [part for parts in files for part in parts]
    shared = learn_conventions(conventions, [part.context for part in everything], only=("decimal",))
    orders = _list_date_orders(everything)
    for parts in files:
        own = learn_conventions(shared, [part.context for part in parts], only=_CONTESTED)
        for part in parts:
            if isinstance(part.error, AmbiguousFormatError):
                part.read(conventions=with_own_order(own, [*orders, *conventions.date_orders], part.names))


def _list_date_orders(parts: list[FoundTable]) -> list[DateOrder]:
    shown = (part for part in parts if "day_first" in part.context.learned)
    return list(dict.fromkeys(DateOrder(tuple(p.names), p.context.learned["day_first"]) for p in shown))


def with_own_order(
    conventions: FileConventions, orders: Sequence[DateOrder], names: list[str]
) -> FileConventions:
    """`conventions`, with the order of day and month of the files that have a header like `names`."""
    alike = {o.day_first for o in orders if is_same_header(names, o.names)}
    return replace(conventions, day_first=alike.pop()) if len(alike) == 1 else conventions


def remember_date_orders(conventions: FileConventions, parts: list[FoundTable]) -> FileConventions:
    orders = _list_date_orders(parts)
    differ = len({order.day_first for order in orders}) > 1
    return replace(conventions, date_orders=tuple(orders)) if differ else conventions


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


def pass_new_year(parts: list[FoundTable]) -> None:
    """Of tables that were all dated by one --year, read again those that lie after New Year."""
    parts = [part for part in parts if part.unsettled and part.filled]
    if len(parts) < 2 or len({part.start.year for part in parts}) > 1:
        return
    spans = [_find_months(part.table) for part in parts if part.table]
    for part, later in zip(parts, _count_new_years(spans), strict=True):
        if later and part.start.year:
            part.start.note(say("it follows the others past New Year."))
            part.read(year=part.start.year + later)


def _find_months(table: Table) -> _MonthSpan:
    ends = [time for column in table.columns for time in column.times[[0, -1]]]
    years, months, _ = split_days(np.array([min(ends), max(ends)]) // DAY)
    return _MonthSpan(int(months[0]) - 1, int(12 * (years[1] - years[0]) + months[1]) - 1)


def _count_new_years(spans: Sequence[_MonthSpan]) -> list[int]:
    """For each table, how many years after the first date it starts."""
    return _follow_order(spans) or _close_gap(spans)


def _follow_order(spans: Sequence[_MonthSpan]) -> list[int] | None:
    """The years, if each table starts soon after the one before it."""
    half = len(spans) // 2
    if spans[:half] == spans[half:]:  # the same months twice are two places, not two years
        return None
    years = [0]
    for before, span in pairwise(spans):
        step = (span.first - before.last) % 12
        if span.first == before.first:
            years.append(years[-1])
        elif step <= _MAX_STEP:
            years.append(years[-1] + (before.last + step) // 12)
        else:
            return None
    return years


def _close_gap(spans: Sequence[_MonthSpan]) -> list[int]:
    """In any order, months that make one unbroken run through New Year are taken as that run."""
    covered = {month % 12 for span in spans for month in range(span.first, span.last + 1)}
    starts = [month for month in covered if (month - 1) % 12 not in covered]
    start = starts[0] if len(starts) == 1 else 0
    if not starts:  # the whole year is covered, so only a table that passes New Year can show its start
        start = min((span.first for span in spans if span.last >= 12), default=0)
    return [int(span.first < start) for span in spans]
