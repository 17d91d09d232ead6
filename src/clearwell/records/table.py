"""What was read from a plant's files."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Self

import numpy as np
import polars as pl

from clearwell.arrays import Bools, Codes, Floats, Ints
from clearwell.errors import ClearwellError
from clearwell.messages import describe_period, format_count
from clearwell.records.column_names import distinct, find_name, match_name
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
    repeats: "Column | None" = None  # the values that were averaged because they share a time

    @property
    def date_only(self) -> bool:
        """Whether the times are calendar days, with no time of day."""
        return not ((self.times[:3] % DAY).any() or (self.times % DAY).any())  # the first few mostly tell

    def select(self, rows: Bools | Ints | slice) -> Self:
        return replace(self, times=self.times[rows], values=self.values[rows], flags=self.flags[rows])

    def followed_by(self, *others: "Column") -> Self:
        """The readings of all, end to end. The caller puts their times in order."""
        columns: list[Column] = [self, *others]
        return replace(
            self,
            times=np.concatenate([column.times for column in columns]),
            values=np.concatenate([column.values for column in columns]),
            flags=np.concatenate([column.flags for column in columns]),
        )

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
            blank = np.isnan(self.values) & (self.flags == Flag.MEASURED)
            flags = np.minimum.reduceat(np.where(blank, _NO_FLAG, self.flags), starts).astype(np.uint8)
            flags[flags == _NO_FLAG] = Flag.MEASURED
            flags[np.maximum.reduceat(self.flags, starts) == Flag.ABOVE] = Flag.ABOVE
        return replace(self, times=times, values=means, flags=flags)

    def spread(self, times: Ints) -> Self:
        """The column at `times`, which include its own. It is blank at the others."""
        values, flags = np.full(len(times), np.nan), np.zeros(len(times), np.uint8)
        rows = np.searchsorted(times, self.times)
        values[rows], flags[rows] = self.values, self.flags
        return replace(self, times=times, values=values, flags=flags)

    def describe(self) -> str:
        """Its name, unit, count and range, in one line."""
        values = self.present().values
        unit = f" ({self.unit})" if self.unit not in self.name else ""
        span = f" from {values.min():.4g} to {values.max():.4g}" if len(values) else ""
        return f"{self.name}{unit}: {format_count(len(values), 'value')}{span}"

    def __repr__(self) -> str:
        return f"<Column {self.describe()}>"


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Measurements, each at its own times, with the decisions that were taken in reading them."""

    columns: tuple[Column, ...]
    timed: bool = True
    source: str = "the table"  # how a message names it
    conventions: FileConventions = field(default_factory=FileConventions)
    decisions: tuple[str, ...] = ()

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
            raise ClearwellError(f"--every needs a length above zero, and times in {self.source}.")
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
        return "\n  ".join(
            [f"<Table of {self.source}: {format_count(len(self.columns), 'column')}{period}>", *lines]
        )


def unite_times(arrays: Iterable[Ints]) -> Ints:
    """The distinct times of them all, in order. An array that is shared is taken once."""
    distinct_arrays = {id(times): times for times in arrays}
    return pl.Series(np.concatenate([*distinct_arrays.values()])).unique().sort().to_numpy()
