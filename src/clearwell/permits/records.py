"""What one limit is judged on, whether it comes from files or from the live service."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clearwell.arrays import Ints
from clearwell.permits.projection.estimates import Estimates
from clearwell.records import Table

if TYPE_CHECKING:  # a permit without sensors starts in half the time without their libraries
    from clearwell.permits.doubts import Doubts

Remarks = dict[str, Ints]  # words that follow "2 results", and the times of the results that they apply to


class Gap(NamedTuple):
    """A time for which the records may lack results. No period that touches it is shown as kept."""

    start: int
    end: int
    note: str


@dataclass(frozen=True)
class LimitRecords:
    """`estimates` and `doubts` are those of a sensor of the limit's column."""

    table: Table
    estimates: Estimates | None = None
    doubts: "Doubts | None" = None
    remarks: Remarks = field(default_factory=dict)
    gaps: tuple[Gap, ...] = ()


def cut_table(table: Table, now: int) -> Table:
    """`table` with nothing from `now` on."""
    columns = (column.select(slice(int(np.searchsorted(column.times, now)))) for column in table.columns)
    return replace(table, columns=tuple(columns))
