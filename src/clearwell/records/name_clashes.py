"""Columns of one name in several files or sheets: one measurement, or one for each place."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Ints
from clearwell.language import say
from clearwell.messages import describe_period, list_names
from clearwell.records.column_names import distinct, stem, words
from clearwell.records.context import Context
from clearwell.records.keywords import PLACE
from clearwell.records.table import Column, Table
from clearwell.records.units import find_conversion
from clearwell.timeutils import WEEK

# Two columns of one name are two measurements if most of their values at the same times differ.
_MIN_SHARED_TIMES = 5
_TOLERANCE = 0.01  # relative
_MIN_READINGS = 3  # to tell daily results from timed readings
_LONGEST_CORRECTION = 2 * WEEK  # a later file that changes most values for longer is dated wrongly


class _Namesake(NamedTuple):
    """A column without its blanks, and which of the tables has it."""

    table: int
    column: Column


def prefix_clashing_names(tables: Sequence[Table], context: Context) -> list[Table]:
    """Sheets for influent and effluent may have the same header. Such columns take their table's name."""
    places = [match[0] if (match := PLACE.search(words(table.source))) else "" for table in tables]
    sources = [table.source for table in tables]
    labels = places if len(set(places)) > 1 and all(places) else sources
    labels = labels if len(set(labels)) > 1 else distinct(labels)
    by_name: dict[str, list[_Namesake]] = defaultdict(list)
    for k, table in enumerate(tables):
        for column in table.columns:
            by_name[stem(column.name)].append(_Namesake(k, column.present()))
    prefixes: dict[str, dict[int, str]] = {}
    for name, entries in by_name.items():
        # Places decide whatever the values, so that one day's files get the same names as a year's.
        if len({places[entry.table] for entry in entries} - {""}) > 1:
            prefixes[name] = dict(enumerate(labels))
        elif owners := _tell_apart(entries, sources, context):
            prefixes[name] = {k: labels[owners.get(k, k)] for k in range(len(tables))}
    if prefixes:
        names = list_names([by_name[name][0].column.name for name in sorted(prefixes)])
        context.note(
            say(
                "the values of {columns} differ between files or sheets, so each is named for where it comes "
                "from.",
                columns=names,
            )
        )

    def rename(column: Column, table: int) -> Column:
        own = prefixes.get(stem(column.name))
        return replace(column, name=f"{own[table]} {column.name}") if own else column

    return [replace(t, columns=tuple(rename(c, k) for c in t.columns)) for k, t in enumerate(tables)]


def _tell_apart(entries: list[_Namesake], sources: list[str], context: Context) -> dict[int, int]:
    """For columns of one name that are several measurements, the table that each table's is named for."""
    filled = sorted((e for e in entries if len(e.column.times)), key=lambda e: int(e.column.times[0]))
    if len({entry.table for entry in filled}) < 2:
        return {}
    daily = [entry for entry in filled if entry.column.date_only]
    timed = [entry for entry in filled if not entry.column.date_only]
    telling = ([e.column for e in kind if len(e.column.times) >= _MIN_READINGS] for kind in (daily, timed))
    if any(_measure_overlap(a, b) > 0 and find_conversion(a.unit, b.unit) for a, b in product(*telling)):
        # A laboratory's results and an analyser's readings, each perhaps in a file a month.
        owners = {entry.table: kind[0].table for kind in (daily, timed) for entry in kind}
        return owners | _find_rivals(daily, sources, context) | _find_rivals(timed, sources, context)
    return _find_rivals(filled, sources, context)


def _measure_overlap(a: Column, b: Column) -> int:
    return int(min(a.times[-1], b.times[-1]) - max(a.times[0], b.times[0]))


def _find_rivals(entries: list[_Namesake], sources: list[str], context: Context) -> dict[int, int]:
    """Tables that all cover one period with different values are different places, each named for itself.

    Where only some do, or for only a part of their period, one would overwrite the other's months.
    """
    for a, b in _pair_overlapping(entries):
        times = _find_disagreement(a.column, b.column)
        if times is None:
            continue
        overlap = _measure_overlap(a.column, b.column)
        mostly = 2 * overlap >= max(np.ptp(a.column.times), np.ptp(b.column.times))
        if mostly and all(_measure_overlap(a.column, other.column) > 0 for other in entries):
            return {entry.table: entry.table for entry in entries}
        if mostly or overlap >= _LONGEST_CORRECTION:
            raise context.error(
                say(
                    '"{one}" and "{other}" give different values of "{column}" {period}. Check their dates '
                    "and years. If they are two measurements, give the columns different names; if one is "
                    "out of date, remove those rows.",
                    one=sources[a.table],
                    other=sources[b.table],
                    column=a.column.name,
                    period=describe_period(times[0], times[-1]),
                )
            )
    return {}


def _pair_overlapping(entries: list[_Namesake]) -> Iterator[tuple[_Namesake, _Namesake]]:
    """The pairs from different tables whose periods overlap. `entries` are in the order of their starts."""
    starts = [int(entry.column.times[0]) for entry in entries]
    for k, a in enumerate(entries):
        overlapping = entries[k + 1 : bisect_left(starts, int(a.column.times[-1]))]
        yield from ((a, b) for b in overlapping if b.table != a.table)


def _find_disagreement(a: Column, b: Column) -> Ints | None:
    """The times that two columns share, if most of their values there differ."""
    conversion = find_conversion(b.unit, a.unit)
    if conversion is None:
        return None
    times, first, second = np.intersect1d(a.times, b.times, assume_unique=True, return_indices=True)
    equal = np.isclose(a.values[first], conversion.apply(b.values[second]), rtol=_TOLERANCE)
    return times if len(times) >= _MIN_SHARED_TIMES and 2 * equal.sum() < len(times) else None
