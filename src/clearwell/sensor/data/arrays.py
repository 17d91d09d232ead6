"""Rows in time order, stored as parallel arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from clearwell.arrays import Bools, Ints


@dataclass(frozen=True)
class TimedArrays:
    """A subclass adds fields with one entry for each of `times`: arrays, or others of its kind."""

    times: Ints

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: Bools | Ints | slice) -> Self:
        if isinstance(rows, slice):
            return type(self)(*[values[rows] for values in vars(self).values()])
        numbers: Any = rows.nonzero()[0] if rows.dtype == bool else rows
        return type(self)(*[_take(values, numbers) for values in vars(self).values()])

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        return cls(*[_join(each) for each in zip(*[vars(part).values() for part in parts], strict=True)])

    def override_with(self, newer: Self) -> Self:
        both = self.stack([self, newer])
        return both[latest_rows(both.times)]

    def find(self, times: Ints) -> tuple[Ints, Ints]:
        """The places in `times` of those that have a row, and their rows."""
        rows = self.times.searchsorted(times)
        found = (self.times.searchsorted(times, "right") > rows).nonzero()[0]
        return found, rows[found]

    def lookup(self, times: Ints, values: NDArray[Any], absent: object) -> NDArray[Any]:
        """The entry of `values` at exactly each of `times`, or `absent`."""
        entries = np.full((len(times), *values.shape[1:]), absent, values.dtype)
        found, rows = self.find(times)
        entries[found] = values[rows]
        return entries


def _take(values: Any, rows: Ints) -> Any:
    """For an array with several axes, `take` is much quicker than an index."""
    return values[rows] if isinstance(values, TimedArrays) or values.ndim == 1 else values.take(rows, axis=0)


def _join(parts: Sequence[Any]) -> Any:
    return parts[0].stack(parts) if isinstance(parts[0], TimedArrays) else np.concatenate(parts)


def latest_rows(times: Ints) -> Ints | slice:
    """The rows that put `times` in order, keeping the last of any that repeat."""
    if (times[1:] > times[:-1]).all():
        return slice(None)
    order = np.argsort(times, kind="stable")
    is_last = np.append(np.diff(times[order]) > 0, True)
    return np.compress(is_last, order)
