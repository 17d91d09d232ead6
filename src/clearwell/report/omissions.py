"""The cells that reading left out, as a line and as a list."""

from collections import Counter

import polars as pl

from clearwell.language import join_sentences, say, say_count, translate
from clearwell.messages import format_whole
from clearwell.records import Account, Omission

_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_FIELDS = ("source", "cell", "column", "text", "reason")


def name_column(number: int) -> str:
    """As a spreadsheet does: 1 is A, and 27 is AA."""
    before, last = divmod(number - 1, len(_LETTERS))
    return (name_column(before) if before else "") + _LETTERS[last]


def count_cells(account: Account) -> dict[str, int]:
    """How many cells are not empty, were left out, and were left out with a result."""
    counts = Counter({"filled": account.cells, "left_out": 0, "with_results": 0})
    for omission in account.omissions:
        counts["left_out"] += len(omission.rows)
        counts["with_results"] += len(omission.rows) * omission.loses_results
    return dict(counts)


def summarize_cells(account: Account) -> str:
    filled, left_out, lost = count_cells(account).values()
    if not left_out:
        return say("Every cell was read: {number} in all.", number=format_whole(filled))
    counts = {"read": format_whole(filled - left_out), "left_out": format_whole(left_out)}
    return join_sentences(
        say_count(
            "{read} of {count} cell read, and {left_out} left out.",
            "{read} of {count} cells read, and {left_out} left out.",
            filled,
            **counts,
        ),
        say_count(
            "{count} of those belongs to a result that was not read.",
            "{count} of those belong to results that were not read.",
            lost,
        )
        if lost
        else say("None looks like a result."),
    )


def list_cells(account: Account, most: int | None = None) -> pl.DataFrame:
    """A row for each cell, those of lost results first. `most` limits the others, column by column.

    It is in the reader's language.
    """
    empty = pl.DataFrame(schema=dict.fromkeys(_FIELDS, pl.String) | {"lost": pl.Boolean, "row": pl.Int64})
    cells = pl.concat([empty, *(_list_omission(omission, most) for omission in account.omissions)])
    return cells.sort(~pl.col("lost"), "source", "row", maintain_order=True).drop("row")


def _list_omission(omission: Omission, most: int | None) -> pl.DataFrame:
    most = None if omission.loses_results else most
    rows = pl.Series(omission.rows[:most], dtype=pl.Int64)
    if omission.axis == "row":
        addresses = name_column(omission.column) + rows.cast(pl.String)
    else:
        addresses = pl.Series([f"{name_column(number)}{omission.column}" for number in rows])
    return pl.DataFrame({"cell": addresses, "text": omission.cells[:most].cast(pl.String)}).select(
        source=pl.lit(translate(omission.place)),
        cell="cell",
        column=pl.lit(omission.name),
        text="text",
        reason=pl.lit(translate(omission.reason.value)),
        lost=pl.lit(omission.loses_results),
        row=rows,
    )
