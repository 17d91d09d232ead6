"""What was read from a plant's files."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Self

from clearwell.arrays import Bools, Codes, Floats, Ints
from clearwell.records.clock import DAY


class Flag(IntEnum):
    """What a value stands for."""

    MEASURED = 0
    BELOW = 1  # below a stated detection limit; the value is half of it
    NOT_DETECTED = 2  # below a limit that the cell does not give; NaN where none is known
    ABOVE = 3  # above the range; the value is a lower bound


@dataclass(frozen=True, eq=False)
class Column:
    """One measurement. `times` rise strictly; in a table without times they are the row numbers 0, 1, ...

    A blank is NaN. Columns read from the same rows share one `times` array.
    """

    name: str
    times: Ints
    values: Floats
    flags: Codes
    unit: str = ""

    @property
    def dated(self) -> bool:
        """Whether the times are calendar days, with no time of day."""
        return not (self.times % DAY).any()

    def select(self, rows: Bools | Ints | slice) -> Self:
        return replace(self, times=self.times[rows], values=self.values[rows], flags=self.flags[rows])


@dataclass(frozen=True)
class Habits:
    """How a plant writes its files. A sensor remembers them, to settle what a later file leaves open."""

    timezone: str = "UTC"
    day_first: bool | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """Measurements, each at its own times, with the decisions that were taken in reading them."""

    columns: tuple[Column, ...]
    timed: bool = True
    source: str = "the table"  # how a message names it
    habits: Habits = field(default_factory=Habits)
    decisions: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]
