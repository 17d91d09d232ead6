"""What was read from a plant's files."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Self

import numpy as np
import polars as pl

from clearwell.arrays import Bools, Codes, Floats, Ints
from clearwell.errors import ClearwellError
from clearwell.language import say, say_count
from clearwell.messages import describe_period
from clearwell.records.account import Account
from clearwell.records.column_names import THE_TABLE, distinct, find_name, match_name
from clearwell.records.conventions import FileConventions
from clearwell.timegrid import DAYS, TimeGrid, bin_means, find_starts
from clearwell.timeutils import DAY, parse_duration

_MAX_SHOWN_COLUMNS = 20
_NO_FLAG = 255  # above every `Flag`, so that a blank never gives the lowest


class Flag(IntEnum):
    """What a value stands for."""

    MEASURED = 0
    BELOW = 1  # below a stated detection limit; the value is half of it
    NOT_DETECTED = 2  # below a limit that the cell does not give; NaN where none is known
    ABOVE = 3  # above the range; the value is a lower bound
    UNREADABLE = 4  # neither a value nor a mark for none; only in `Reported`, and a blank in a `Column`


@dataclass(frozen=True, eq=False, repr=False)
class Reported:
    """A column's results as they were reported: no blanks, no substitutes and no means.

    Times never fall, and repeat where samples share one, in the file's order.
    """

    times: Ints  # on the plant's wall clock
    numbers: Floats  # as written: 0.05 for "<0.05"; NaN for a bare ND and for an unreadable cell
    flags: Codes
    dated: Bools  # where the time is a date without a time of day
    period: int = 0  # of means, each of which ends at its time; 0 for spot readings and samples
    floors: Floats | None = None  # as `lowest` gives them; None where all are zero

    @classmethod
    def unknown(cls, times: Ints) -> Self:
        """Results that may have been anything."""
        flags = np.full(len(times), Flag.UNREADABLE, np.uint8)
        return cls(times, np.full(len(times), np.nan), flags, np.zeros(len(times), bool))

    @property
    def lowest(self) -> Floats:
        """The least that a result flagged BELOW can be: zero, but 100 for the calculated 100 + "<1"."""
        return np.zeros(len(self.times)) if self.floors is None else self.floors

    def select(self, rows: Bools | Ints | slice) -> Self:
        floors = None if self.floors is None else self.floors[rows]
        return type(self)(
            self.times[rows], self.numbers[rows], self.flags[rows], self.dated[rows], self.period, floors
        )

    def joined_with(self, *others: "Reported") -> Self:
        """The results of all in time order. Of those at one time, these come first."""
        every: list[Reported] = [self, *others]
        has_floors = any(results.floors is not None for results in every)
        whole = type(self)(
            np.concatenate([results.times for results in every]),
            np.concatenate([results.numbers for results in every]),
            np.concatenate([results.flags for results in every]),
            np.concatenate([results.dated for results in every]),
            self.period,
            np.concatenate([results.lowest for results in every]) if has_floors else None,
        )
        return whole.select(np.argsort(whole.times, kind="stable"))

    def to_column(self, name: str, unit: str = "") -> "Column":
        """The column with substitutes for non-detects, and the mean where samples share a time."""
        values = np.where(self.flags == Flag.BELOW, (self.lowest + self.numbers) / 2, self.numbers)
        column = Column(name, self.times, values, self.flags, unit, dated=self.dated, period=self.period)
        column = column.merge_samples()
        if self.floors is not None:
            column = replace(column, originals=self)
        return resolve_non_detects(column, DetectionLimit())[0]

    def __repr__(self) -> str:
        return f"<Reported: {len(self.times):,} results>"


@dataclass(frozen=True, eq=False, repr=False)
class Column:
    """One measurement. `times` rise strictly; in a table without times they are the row numbers 0, 1, ...

    A blank is NaN. Columns read from the same rows share one `times` array.
    """

    name: str
    times: Ints
    values: Floats
    flags: Codes
    unit: str = ""
    rescaled: bool = False  # some of its values were written in a larger or smaller unit
    dated: Bools | bool | None = None  # as in `Reported`; None if only the times can tell
    period: int = 0  # as in `Reported`
    originals: Reported | None = None  # all the results at times whose value does not tell them
    excused: Ints | None = None  # the times of blanks whose cells are not empty, as "pending" is not
    strays: Reported | None = None  # results that were lost, at times near which they belong

    @property
    def date_only(self) -> bool:
        """Whether the times are calendar days, with no time of day."""
        return not ((self.times[:3] % DAY).any() or (self.times % DAY).any())  # the first few mostly tell

    def reported(self) -> Reported:
        """Each result as it was written, where `values` has substitutes and means."""
        results = self._list_cells()
        if self.originals is None:
            return results
        return results.select(~np.isin(results.times, self.originals.times)).joined_with(self.originals)

    def _list_cells(self) -> Reported:
        given = ~self._blank
        rows = slice(None) if given.all() else given  # a slice takes no memory
        times, numbers, flags = self.times[rows], self.values[rows], self.flags[rows]
        if flags.any():
            numbers = np.where(flags == Flag.BELOW, 2 * numbers, numbers)
            numbers[flags == Flag.NOT_DETECTED] = np.nan
        return Reported(times, numbers, flags, np.array(self.dated_rows[rows]), self.period)

    @property
    def _blank(self) -> Bools:
        """A bare non-detect may have no number, but is no blank."""
        return np.asarray(np.isnan(self.values) & (self.flags == Flag.MEASURED))

    @property
    def dated_rows(self) -> Bools:
        return np.broadcast_to(self.date_only if self.dated is None else self.dated, len(self.times))

    def select(self, rows: Bools | Ints | slice) -> Self:
        times, originals = self.times[rows], self.originals
        return replace(
            self,
            times=times,
            values=self.values[rows],
            flags=self.flags[rows],
            dated=self.dated[rows] if isinstance(self.dated, np.ndarray) else self.dated,
            originals=originals and _keep(originals, np.isin(originals.times, times)),
        )

    def blanked(self, rows: Bools) -> Self:
        """The column with nothing in `rows`."""
        return replace(
            self,
            values=np.where(rows, np.nan, self.values),
            flags=np.where(rows, Flag.MEASURED, self.flags).astype(np.uint8),
            originals=self.originals and self.select(~rows).originals,
        )

    def followed_by(self, *others: "Column") -> Self:
        """The readings of all, end to end. The caller sorts their times, and keeps the last of each."""
        columns: list[Column] = [self, *others]
        originals = self.originals
        for column in others:
            originals = originals and _keep(originals, ~np.isin(originals.times, column.reported().times))
            if column.originals:
                originals = originals.joined_with(column.originals) if originals else column.originals
        alike = not isinstance(self.dated, np.ndarray) and all(c.dated is self.dated for c in others)
        return replace(
            self,
            times=np.concatenate([column.times for column in columns]),
            values=np.concatenate([column.values for column in columns]),
            flags=np.concatenate([column.flags for column in columns]),
            dated=self.dated if alike else np.concatenate([column.dated_rows for column in columns]),
            period=max(columns, key=lambda column: len(column.times)).period,
            originals=originals,
            strays=join_strays(columns),
        )

    def merge_samples(self) -> Self:
        """One value at each time, of cells whose times may repeat and whose flags may be UNREADABLE."""
        again = self.times[1:] == self.times[:-1]
        repeats = bool(again.any())
        if not repeats and self.flags.max(initial=0) < Flag.UNREADABLE:
            return self
        unreadable = self.flags == Flag.UNREADABLE
        special = unreadable | np.append(again, False) | np.append(False, again)
        cells = replace(self, dated=self.dated_rows).select(special)._list_cells()
        column = replace(self, flags=np.where(unreadable, Flag.MEASURED, self.flags).astype(np.uint8))
        if repeats:
            firsts = find_starts(self.times)
            dated = self.dated[firsts] if isinstance(self.dated, np.ndarray) else self.dated
            column = replace(column.average(self.times), dated=dated, period=self.period)
        return replace(column, originals=cells if len(cells.times) else None)

    def present(self) -> Self:
        """The column without its blanks."""
        blank = np.isnan(self.values)
        return self.select(~blank) if blank.any() else self

    def average(self, stamps: Ints) -> Self:
        """The mean of the readings at each of their sorted `stamps`.

        A mean is a lower bound if any of its values is, and otherwise measured if any is.
        """
        times, means, _ = bin_means(stamps, self.values)
        flags = np.zeros(len(times), np.uint8)
        if self.flags.any():
            starts = find_starts(stamps)
            flags = np.minimum.reduceat(np.where(self._blank, _NO_FLAG, self.flags), starts).astype(np.uint8)
            flags[flags == _NO_FLAG] = Flag.MEASURED
            flags[np.maximum.reduceat(self.flags, starts) == Flag.ABOVE] = Flag.ABOVE
        return replace(self, times=times, values=means, flags=flags, dated=None, period=0, originals=None)

    def spread(self, times: Ints) -> Self:
        """The column at `times`, which include its own. It is blank at the others."""
        values, flags = np.full(len(times), np.nan), np.zeros(len(times), np.uint8)
        rows = np.searchsorted(times, self.times)
        values[rows], flags[rows] = self.values, self.flags
        dated = np.isin(times, self.times[self.dated]) if isinstance(self.dated, np.ndarray) else self.dated
        return replace(self, times=times, values=values, flags=flags, dated=dated)

    def describe(self) -> str:
        """Its name, unit, count and range, in one line."""
        values = self.present().values
        unit = f" ({self.unit})" if self.unit not in self.name else ""
        span = f" from {values.min():.4g} to {values.max():.4g}" if len(values) else ""
        count = say_count("{count} value", "{count} values", len(values))
        return f"{self.name}{unit}: {count}{span}"

    def __repr__(self) -> str:
        return f"<Column {self.describe()}>"


def join_strays(columns: Iterable[Column]) -> Reported | None:
    found = [column.strays for column in columns if column.strays]
    return found[0].joined_with(*found[1:]) if found else None


def _keep(results: Reported, rows: Bools) -> Reported | None:
    return results.select(rows) if rows.any() else None


@dataclass(frozen=True)
class DetectionLimit:
    """What a column's earlier readings say of its detection limit."""

    limit: float = math.nan  # the latest that a cell stated
    smallest: float = math.nan  # the smallest measured value above zero


def resolve_non_detects(column: Column, earlier: DetectionLimit) -> tuple[Column, DetectionLimit]:
    """Give each bare non-detect half the latest earlier limit, else half the smallest earlier value.

    With neither it is NaN. Also returns what to pass as `earlier` with the column's next readings.
    """
    values, flags = column.values, column.flags
    if not flags.any():
        least = np.fmin.reduce(values, where=values > 0, initial=earlier.smallest)
        return column, DetectionLimit(earlier.limit, float(least))
    stated = np.flatnonzero((flags == Flag.BELOW) & ~np.isnan(values))
    limits = np.append(earlier.limit, 2 * values[stated])
    measured = np.where((flags == Flag.MEASURED) & (values > 0), values, np.nan)
    smallest = np.fmin.accumulate(np.append(earlier.smallest, measured))
    bare = np.flatnonzero(flags == Flag.NOT_DETECTED)
    if len(bare):
        limit = limits[np.searchsorted(stated, bare)]
        column = replace(column, values=values.copy())
        column.values[bare] = np.where(np.isnan(limit), smallest[bare], limit) / 2
    return column, DetectionLimit(float(limits[-1]), float(smallest[-1]))


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Measurements, each at its own times, with the decisions that were taken in reading them."""

    columns: tuple[Column, ...]
    timed: bool = True
    source: str = THE_TABLE  # how a message names it
    conventions: FileConventions = field(default_factory=FileConventions)
    decisions: tuple[str, ...] = ()
    account: Account = field(default_factory=Account)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def column(self, name: str) -> Column:
        """The column that `name` means, regardless of case, spacing, unit or a renaming."""
        return self.find(name) or self.columns[self.names.index(match_name(name, self.names, self.source))]

    def find(self, name: str) -> Column | None:
        """As `column`, but None where there is no such column."""
        found = find_name(name, self.names, self.source)
        found = found or find_name(self.conventions.current_name(name), self.names, self.source)
        return None if found is None else self.columns[self.names.index(found)]

    def joined(self, every: str | int | None = None) -> "Table":
        """The table with all columns at the same times, as the means of bins of length `every`.

        Without `every`, daily results meet that day's mean of the fast signals, and other readings keep
        their own times. In bins shorter than a day, a daily result stands at its day's end.
        """
        length = parse_duration(every, "--every") if isinstance(every, str) else every
        if length is not None and not (self.timed and length > 0):
            raise ClearwellError(
                say("{--every} needs a length above zero, and times in {table}.", table=self.source)
            )
        by_times = {id(column.times): column for column in self.columns}
        if length is None and len(by_times) <= 1:
            return self
        date_only = {array: self.timed and column.date_only for array, column in by_times.items()}
        has_days = any(date_only[array] and len(column.times) for array, column in by_times.items())
        grid = DAYS if length == DAY or (length is None and has_days) else TimeGrid(length or 1)
        stamps = {
            array: grid.stamps(column.times, date_only=date_only[array]) for array, column in by_times.items()
        }
        times = unite_times(stamps.values())
        return replace(
            self, columns=tuple(c.average(stamps[id(c.times)]).spread(times) for c in self.columns)
        )

    def to_polars(self, every: str | int | None = None) -> pl.DataFrame:
        """The tidy table: `time` first (where there are times), oldest row first, and blanks as nulls."""
        columns = self.joined(every).columns
        series = [pl.Series(column.values, nan_to_null=True) for column in columns]
        if not (self.timed and columns):
            return pl.DataFrame(dict(zip(self.names, series, strict=True)))
        times = pl.Series(columns[0].times).cast(pl.Datetime("us"))
        return pl.DataFrame(dict(zip(distinct(["time", *self.names]), [times, *series], strict=True)))

    def __repr__(self) -> str:
        ends = [int(time) for column in self.columns if len(column.times) for time in column.times[[0, -1]]]
        period = f" {describe_period(min(ends), max(ends), self.timed)}" if ends else ""
        lines = [column.describe() for column in self.columns[:_MAX_SHOWN_COLUMNS]]
        if len(self.columns) > _MAX_SHOWN_COLUMNS:
            lines.append(f"and {len(self.columns) - _MAX_SHOWN_COLUMNS:,} more")
        count = say_count("{count} column", "{count} columns", len(self.columns))
        return "\n  ".join([f"<Table of {self.source}: {count}{period}>", *lines])


def unite_times(arrays: Iterable[Ints]) -> Ints:
    """The distinct times of them all, in order. An array that is shared is taken once."""
    distinct_arrays = {id(times): times for times in arrays}
    return pl.Series(np.concatenate([*distinct_arrays.values()])).unique().sort().to_numpy()
