"""Something in a table that would mislead a model."""

from dataclasses import dataclass, field

from clearwell.arrays import Bools, Ints
from clearwell.records.conventions import Exclusion
from clearwell.timegrid import find_runs

Periods = tuple[tuple[int, int], ...]  # first and last times

_MAX_PERIODS = 200


@dataclass(frozen=True)
class Finding:
    """One fault, with the columns that it concerns and a message in plain words."""

    kind: str  # as the manual's table of findings names them
    columns: tuple[str, ...]
    message: str
    periods: Periods = field(default=(), compare=False, repr=False)  # for plots; a model file keeps none

    @property
    def exclusion(self) -> Exclusion | None:
        """For a step whose two ends are known, what would leave it out."""
        has_ends = self.kind == "step" and self.periods and self.periods[0][0] < self.periods[0][1]
        return Exclusion(*self.periods[0], self.columns[0]) if has_ends else None


def find_periods(times: Ints, marked: Bools) -> Periods:
    """The first runs of marked readings."""
    return tuple(
        (int(times[start]), int(times[stop - 1])) for start, stop in find_runs(marked)[:_MAX_PERIODS]
    )
