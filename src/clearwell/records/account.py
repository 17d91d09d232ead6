"""What became of a file's cells. Each was read, or is listed here with its address and the reason."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

import numpy as np
import polars as pl

from clearwell.arrays import Ints
from clearwell.language import join_items, say, say_count
from clearwell.messages import format_whole, list_names, locate

Axis = Literal["row", "column"]  # what a file calls one of our rows: a transposed table's are its columns

_MAX_QUOTED = 5
_MAX_QUOTED_LENGTH = 40


class Reason(Enum):
    """Why a cell gave no value, time, name, unit or flag."""

    TITLE = say("titles and details above the table")
    SUMMARY = say("summaries and notes")
    HIDDEN = say("a hidden sheet")
    OTHER_TABLE = say("a summary, or a table unlike the main one")
    CONTROL = say("blanks, spikes and a logger's own messages")
    MARKED_BAD = say("marked as not measured")
    TEXT = say("text or other times")
    LIST = say("lists, such as 2,4")
    NUMBERING = say("row numbers or IDs")
    DETAIL = say("details beside the result")
    UNREADABLE = say("cannot be read as a value")
    NO_TIME = say("no readable time")
    MISTYPED_DATE = say("a date that is far from its neighbours, and seems mistyped")
    NO_NAME = say("no word of what was measured")
    TOO_LONG = say("more cells than the header has")
    MISPLACED = say("a result among text, or beside its column")
    REFUSED_TABLE = say("a table that cannot be read")
    UNEXPLAINED = say("no part of any measurement")


_OF_COLUMNS = {Reason.TEXT, Reason.LIST, Reason.NUMBERING, Reason.DETAIL}
_HARMLESS = {
    Reason.TITLE,
    Reason.SUMMARY,
    Reason.HIDDEN,
    Reason.OTHER_TABLE,
    Reason.CONTROL,
    Reason.MARKED_BAD,
}


@dataclass(frozen=True, eq=False)
class Omission:
    """Cells of one column that were left out for one reason. Rows and columns are counted from 1."""

    place: str  # the file or sheet, as messages name it
    sheet: str
    axis: Axis
    name: str
    column: int
    rows: Ints = field(repr=False)
    cells: pl.Series = field(repr=False)
    reason: Reason

    @property
    def loses_results(self) -> bool:
        return self.reason not in _HARMLESS | _OF_COLUMNS


@dataclass(frozen=True, eq=False, repr=False)
class Account:
    cells: int = 0  # that are not empty
    omissions: tuple[Omission, ...] = ()

    @classmethod
    def of_all(cls, accounts: Iterable["Account"]) -> "Account":
        every = list(accounts)
        return cls(sum(each.cells for each in every), tuple(o for each in every for o in each.omissions))

    def describe_losses(self) -> list[str]:
        """A sentence for each kind of row that holds a result and gave none."""
        return list(describe_omissions(each for each in self.omissions if each.loses_results))

    def __repr__(self) -> str:
        return (
            f"<Account of {self.cells:,} cells: {sum(len(each.rows) for each in self.omissions):,} left out>"
        )


def describe_omissions(omissions: Iterable[Omission]) -> Iterator[str]:
    """A sentence for each reason in each place. It names whole columns, and quotes the first few rows."""
    groups: dict[tuple[str, Reason], list[Omission]] = defaultdict(list)
    for omission in omissions:
        groups[omission.place, omission.reason].append(omission)
    for (place, reason), group in groups.items():
        names = list(dict.fromkeys(each.name for each in group if each.name))
        if reason in _OF_COLUMNS:
            left_out = say("left out {columns}: {reason}.", columns=list_names(names), reason=reason.value)
            yield locate(place, left_out)
        else:
            yield locate(place, _describe_cells(group, names, reason))


def _describe_cells(group: list[Omission], names: list[str], reason: Reason) -> str:
    count = sum(len(each.rows) for each in group)
    details = {"reason": reason.value, "rows": _quote_rows(group)}
    if len(names) != 1:
        return say_count(
            "left out {count} cell ({reason}): {rows}.",
            "left out {count} cells ({reason}): {rows}.",
            count,
            **details,
        )
    return say_count(
        "left out {count} cell of {column} ({reason}): {rows}.",
        "left out {count} cells of {column} ({reason}): {rows}.",
        count,
        column=list_names(names),
        **details,
    )


def _quote_rows(group: list[Omission]) -> str:
    cells = {
        int(row): cell
        for each in reversed(group)  # so that each row is quoted by its first cell
        for row, cell in zip(each.rows, each.cells.head(_MAX_QUOTED).cast(pl.String), strict=False)
    }
    shown = join_items(quote_cell(group[0].axis, row, cells[row]) for row in sorted(cells)[:_MAX_QUOTED])
    more = len(np.unique(np.concatenate([each.rows for each in group]))) - _MAX_QUOTED
    return say("{rows} and {count} more", rows=shown, count=format_whole(more)) if more > 0 else shown


def quote_cell(axis: Axis, number: int, cell: str) -> str:
    if axis == "row":
        return say('row {number} "{cell}"', number=number, cell=cell[:_MAX_QUOTED_LENGTH])
    return say('column {number} "{cell}"', number=number, cell=cell[:_MAX_QUOTED_LENGTH])
