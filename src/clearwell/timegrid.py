"""The rule on bins: which step a reading belongs to, and each step's summary."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.language import say
from clearwell.timeutils import DAY, MINUTE, format_duration


@dataclass(frozen=True)
class TimeGrid:
    """Bins (start, end] of length `every`, stamped at their end, which lies `phase` past a multiple of it.

    The bins of a `daily` grid are stamped with a date, and end `lead` after that date begins. With
    `every` = 1, each distinct time is a bin of its own.
    """

    every: int = 1
    phase: int = 0
    daily: bool = False
    lead: int = 0  # how long after its stamp a bin ends

    @classmethod
    def of_days(cls, end: int = DAY) -> Self:
        """Days that end `end` after their date begins: by default, calendar days."""
        return cls(DAY, end % DAY, daily=True, lead=end)

    def stamps(self, times: Ints, *, date_only: bool = False) -> Ints:
        """The stamp of each reading's bin. A `date_only` reading counts at the end of its day."""
        instants = times + (self.lead if self.daily else DAY) if date_only else times
        return instants + (self.phase - instants) % self.every - self.lead

    def describe(self) -> str:
        if self.daily and self.lead != DAY:
            hours, minutes = divmod(self.lead // MINUTE, 60)
            return say("the 24 hours that end at {time} on each date", time=f"{hours:02}:{minutes:02}")
        if self.daily:
            return say("calendar days")
        if self.every > 1:
            return say("means over {duration}", duration=format_duration(self.every))
        return say("the times of the rows")


DAYS = TimeGrid.of_days()


def find_starts(stamps: Ints) -> Ints:
    """The row at which each run of equal stamps starts."""
    return np.flatnonzero(np.diff(stamps, prepend=stamps[:1] - 1))


def find_runs(marked: Bools) -> Ints:
    """A row for each run of marks: where it starts, and where it stops."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


def find_spacing(times: Ints) -> int:
    """The usual step between two or more times. It is one that occurs."""
    return int(np.quantile(np.diff(times), 0.5, method="lower"))


def bin_means(stamps: Ints, values: Floats) -> tuple[Ints, Floats, Ints]:
    """The distinct (sorted) stamps, and each one's mean and count of values. With none, the mean is NaN."""
    starts = find_starts(stamps)
    present = ~np.isnan(values)
    counts = np.add.reduceat(present, starts, dtype=np.int64)
    sums = np.add.reduceat(np.where(present, values, 0.0), starts)
    return stamps[starts], sums / np.where(counts, counts, np.nan), counts
