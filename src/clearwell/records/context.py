"""What every step of reading shares: the user's options, the decisions taken, and the limits."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from clearwell.arrays import Ints
from clearwell.errors import ClearwellError
from clearwell.language import say, say_as
from clearwell.messages import format_whole, locate
from clearwell.records.account import Account, Omission, Reason
from clearwell.records.cells.sheet import RawTable
from clearwell.records.column_names import THE_TABLE
from clearwell.records.conventions import FileConventions, Layout

MAX_BYTES = 1_000_000_000  # of one file, and of one workbook when unpacked
MAX_COLUMNS = 2_000  # measurements
MAX_SHEET_COLUMNS = 20_000  # a transposed table has one for each time
MAX_CELLS = 150_000_000
MAX_SHEET_CELLS = 40_000_000

# What a limit counts.
BYTES = say_as("counted", "bytes")
CELLS = say_as("counted", "cells")
COLUMNS = say_as("counted", "columns")
MEASUREMENTS = say_as("counted", "measurements")

YEAR_ASSUMED = "year_assumed"  # the one key of `Context.learned` that is no convention


class AmbiguousFormatError(ClearwellError):
    """The file leaves something open that another file or sheet may settle."""


class DateOrderError(AmbiguousFormatError):
    """Its dates could have their day or their month first."""


class ImplausibleError(ClearwellError):
    """One way of reading the file gave what no plant's records would. Another way may be right."""


class _Fate(NamedTuple):
    """What became of some rows of some columns, by their numbers in the file."""

    rows: Ints
    columns: list[int]
    reason: Reason | None  # None if they were read


@dataclass(frozen=True)
class Context:
    """`place` names the file or sheet in messages. The first six fields are the options of `read`."""

    time: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    year: int | None = None
    layout: Layout = field(default_factory=Layout)
    conventions: FileConventions = field(default_factory=FileConventions)
    place: str = THE_TABLE
    alone: bool = True  # whether the options were given for this file only
    decisions: list[str] = field(default_factory=list)
    learned: dict[str, Any] = field(default_factory=dict)  # fields of `FileConventions`
    accounts: list[Account] = field(default_factory=list)
    fates: list[_Fate] = field(default_factory=list)  # of the cells of the table that is being read
    broken_rows: tuple[int, ...] = ()  # of that table, which were taken out before it was made

    def at(self, place: str) -> Self:
        """A context for one file or sheet, with nothing decided yet."""
        return replace(self, place=place, decisions=[], learned={}, accounts=[], fates=[])

    def adopt(self, attempt: Self) -> None:
        """Take over what another context decided."""
        self.decisions.extend(attempt.decisions)
        self.learned.update(attempt.learned)
        self.accounts.extend(attempt.accounts)
        self.fates.extend(attempt.fates)

    def count(self, whole: RawTable) -> None:
        self.accounts.append(Account(sum(column.cells.count() for column in whole.columns)))

    def mark(self, part: RawTable, reason: Reason | None = None, rows: Ints | None = None) -> None:
        """Record that cells were read, or why they were not. The first word on a cell stands."""
        if len(rows := part.rows if rows is None else part.rows[rows]):
            self.fates.append(_Fate(rows, [n for column in part.columns for n in column.numbers], reason))

    def list_rows(self, *reasons: Reason) -> Ints:
        """The numbers of the rows that are marked for one of these reasons."""
        marked = (fate.rows for fate in self.fates if fate.reason in reasons)
        return np.unique(np.concatenate([np.empty(0, np.int64), *marked]))

    def omit(self, whole: RawTable, reason: Reason) -> None:
        """Close the account of a table: whichever of its cells are not marked are left out for `reason`."""
        fates: dict[int, list[_Fate]] = defaultdict(list)
        for fate in self.fates:
            for number in fate.columns:
                fates[number].append(fate)
        self.fates.clear()
        found: dict[tuple[int, ...], list[tuple[Reason, Ints | slice]]] = {}  # most columns share their fates
        omissions = []
        for column in whole.columns:
            own = fates[column.numbers[0]]
            if (alike := tuple(map(id, own))) not in found:
                found[alike] = _find_left_out(whole.rows, own, reason)
            for why, at in found[alike]:
                cells, rows = column.cells[at], whole.rows[at]
                if cells.null_count() == len(cells):
                    continue
                if cells.has_nulls():
                    cells, rows = cells.drop_nulls(), rows[cells.is_not_null().to_numpy()]
                where = self.place, whole.source.name, whole.source.axis, column.name, column.numbers[0]
                omissions.append(Omission(*where, rows, cells, why))
        self.accounts.append(Account(omissions=tuple(omissions)))

    def note(self, decision: str) -> None:
        self.decisions.append(locate(self.place, decision))

    def error(self, problem: str) -> ClearwellError:
        return ClearwellError(locate(self.place, problem))

    def ambiguity(self, problem: str) -> AmbiguousFormatError:
        return AmbiguousFormatError(locate(self.place, problem))

    def implausible(self, problem: str) -> ImplausibleError:
        return ImplausibleError(locate(self.place, problem))

    def check_limit(self, count: int, most: int, things: str) -> None:
        if count > most:
            raise self.error(
                say(
                    "it has {count} {things}, and the limit is {most}. Save only the part that you need.",
                    count=format_whole(count),
                    things=things,
                    most=format_whole(most),
                )
            )


def _find_left_out(rows: Ints, fates: list[_Fate], otherwise: Reason) -> list[tuple[Reason, Ints | slice]]:
    """Each reason that holds in one column, with its places among `rows`. No cell is read twice."""
    said = {fate.reason for fate in fates} or {otherwise}
    if len(said) == 1 and (not fates or sum(len(fate.rows) for fate in fates) == len(rows)):
        return [(reason, slice(None)) for reason in said if reason]
    reasons = [None, *Reason]
    codes = np.full(rows[-1] + 1, reasons.index(otherwise), np.uint8)
    for fate in reversed(fates):
        codes[fate.rows] = reasons.index(fate.reason)
    codes = codes[rows]
    left = np.flatnonzero(codes)
    return [(why, left[codes[left] == code]) for code in np.unique(codes[left]) if (why := reasons[code])]
