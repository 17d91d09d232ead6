"""The tables that a return is made of. The workbook and the page show the same ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Ints
from clearwell.language import as_number, say, say_as
from clearwell.messages import format_whole
from clearwell.permits.completeness import format_share, round_share
from clearwell.permits.periods import Periods
from clearwell.permits.ranges import Range
from clearwell.permits.wording import describe_span
from clearwell.timeutils import DAY, EPOCH, format_time

_DIGITS = 4  # at least so many are shown
_MAX_LISTED = 4  # results of one day: more are an instrument's, and share a row

# The headings that several tables have.
LIMIT, TERMS, PARAMETER = say_as("return", "Limit"), say_as("return", "Terms"), say_as("return", "Parameter")
PERIOD, WHEN, UNIT = say_as("return", "Period"), say_as("return", "When"), say_as("return", "Unit")
MEASURED, RESULTS = say_as("return", "Measured"), say_as("return", "Results")
COMPLETE = say_as("return", "Complete")
SUMMARY = say_as("return", "Minimum"), say_as("return", "Mean"), say_as("return", "Maximum")


class ReturnCell(NamedTuple):
    """A spreadsheet gets the `value`, and a reader the `text`."""

    value: float
    text: str


Cell = ReturnCell | date | str


@dataclass(frozen=True)
class ReturnTable:
    title: str
    header: Sequence[str]
    rows: list[list[Cell]] = field(default_factory=list)
    note: str = ""
    if_empty: str = say("None.")

    @property
    def worded_columns(self) -> list[bool]:
        """Those with no number, which are set to the left."""
        columns = zip(self.header, *self.rows, strict=True)
        return [not any(isinstance(cell, ReturnCell | date) for cell in cells) for cells in columns]


def spell(value: float) -> str:
    """Without the zeros that a laboratory did not write."""
    digits = max(_DIGITS, len(f"{abs(value):.0f}"))
    return as_number(f"{float(f'{value:.{digits}g}'):,.12g}")


def mark(sign: str, value: float) -> str:
    return as_number(sign + spell(value))


def show_count(count: int) -> Cell:
    return ReturnCell(count, format_whole(count))


def show_share(share: float | None) -> Cell:
    return "" if share is None else ReturnCell(round_share(share), format_share(share))


def show_range(values: Range, row: int = 0) -> Cell:
    """A figure, or as much of it as is known."""
    best, low, high = (float(end[row]) for end in values)
    if np.isnan(low):
        return ""
    if spell(low) == spell(high):
        return ReturnCell(best, spell(best))
    if np.isinf(high):
        known = mark("≥", low) if low > 0 else say_as("figure", "uncertain")
        return (
            known
            if np.isnan(best) or spell(best) == spell(low)
            else say("{figure} ({range})", figure=spell(best), range=known)
        )
    if np.isfinite(low) and low:
        return describe_span(spell(low), spell(high))
    return mark("≤" if best == high else "<", high)


def show_day(time: int) -> date:
    return (EPOCH + timedelta(microseconds=int(time))).date()


def group_results(times: Ints) -> list[tuple[str, slice]]:
    """The rows of each result, or of a day's many readings, and when that was."""
    days, groups = Periods.around(times, DAY), []
    for first, count in zip(np.searchsorted(times, days.starts).tolist(), days.count(times), strict=True):
        if count <= _MAX_LISTED:
            groups += [(format_time(times[row]), slice(row, row + 1)) for row in range(first, first + count)]
        else:
            start, end = (
                EPOCH + timedelta(microseconds=int(times[row])) for row in (first, first + count - 1)
            )
            groups.append(
                (describe_span(f"{start:%Y-%m-%d %H:%M}", f"{end:%H:%M}"), slice(first, first + count))
            )
    return groups
