"""The places that keep a limit's column, and their values as one column in which each result counts once."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from clearwell.arrays import Bools, Ints
from clearwell.errors import ClearwellError
from clearwell.live.readings import make_column
from clearwell.messages import list_names
from clearwell.records import Column, Context, DetectionLimit, Table, find_conversion, resolve_non_detects
from clearwell.records.merge import merge_tables
from clearwell.timeutils import DAY

_ROUNDING = 0.01  # relative: by so much one result may differ between two sheets


def _read_nothing(first: int) -> Column:
    return make_column("", [])


@dataclass(frozen=True)
class Origin:
    """A sensor's signal, or an uploaded column. Its two functions read from a time on."""

    owner: str
    name: str
    read: Callable[[int], Column]
    read_withdrawn: Callable[[int], Column] = _read_nothing
    aliases: tuple[str, ...] = ()
    daily: bool = False  # a value stands for its day, whatever time it was sent with
    is_target: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.owner}: {self.name}"


def merge_origins(origins: list[Origin], name: str, first: int) -> tuple[Column, Ints]:
    """The column from `first` on, and the times of the results that it lacks since they were withdrawn.

    Of two values at one time, the later origin's counts. A result that is withdrawn from one origin
    counts in no other.
    """
    parts = [replace(origin.read(first), name=name) for origin in origins]
    if sum(bool(len(part.times)) for part in parts) > 1 and any(_has_dates(part) for part in parts):
        parts = [
            _move_to_dates(part) if origin.daily else part
            for origin, part in zip(origins, parts, strict=True)
        ]
    left_out = [np.empty(0, np.int64)]
    for origin in origins:
        withdrawn = origin.read_withdrawn(first)
        for place, part in enumerate(parts):
            if origins[place] is not origin and len(withdrawn.times):
                same = _find_same(part, withdrawn, DAY if origin.daily and part.date_only else 1)
                parts[place] = part.select(~same)
                left_out.append(part.times[same])
    tables = [Table((part,), source=str(place)) for place, part in enumerate(parts) if len(part.times)]
    merged = merge_tables(tables, Context()) if tables else parts[:1]
    if len(merged) > 1:
        choices = list_names([origin.full_name for origin in origins], "or")
        raise ClearwellError(f'"{name}" names measurements that differ. Write {choices}.')
    column, _ = resolve_non_detects(merged[0], DetectionLimit())
    return column, np.setdiff1d(np.concatenate(left_out), column.times)


def _has_dates(column: Column) -> bool:
    return bool(len(column.times)) and column.date_only


def _move_to_dates(column: Column) -> Column:
    """A day's only result is the one that a laboratory's sheet gives under that date."""
    days = column.times - column.times % DAY
    _, places, counts = np.unique(days, return_inverse=True, return_counts=True)
    return replace(column, times=np.where(counts[places] == 1, days, column.times))


def _find_same(column: Column, others: Column, width: int) -> Bools:
    """Which results of `column` are among `others`, with their times cut to a multiple of `width`."""
    same = np.zeros(len(column.times), bool)
    conversion = find_conversion(others.unit, column.unit)
    if conversion is None or not len(column.times):
        return same
    times = others.times - others.times % width
    rows = np.searchsorted(column.times, times).clip(max=len(column.times) - 1)
    equal = np.isclose(column.values[rows], conversion.apply(others.values), _ROUNDING, 0)
    equal |= np.isnan(others.values)  # a bare non-detect has no number to compare
    same[rows[equal & (column.times[rows] == times) & (column.flags[rows] == others.flags)]] = True
    return same
