"""Rows in time order, stored as parallel arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from clearwell.arrays import Bools, Floats, Ints

_NO_TIMES = np.empty(0, np.int64)


@dataclass(frozen=True)
class TimedArrays:
    """A subclass adds fields with one entry for each of `times`: arrays, or others of its kind."""

    times: Ints

    def __init_subclass__(cls) -> None:
        """Keeps `dataclass` from writing a `repr` that prints every array."""
        cls.__repr__ = TimedArrays.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} rows: {', '.join(vars(self))}>"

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
        first = self.times.searchsorted(newer.times[0]) if len(newer) else len(self)
        if first < len(self):
            both = self.stack([self[first:], newer])
            newer = both[latest_rows(both.times)]
        return self.stack([self[:first], newer])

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
    first = parts[0]
    if isinstance(first, TimedArrays):
        return first.stack(parts)
    if len(parts) == 2 and is_held_once(first) and parts[1].tobytes() == first[: len(parts[1])].tobytes():
        return hold_once(first.flat[0], (len(first) + len(parts[1]), *first.shape[1:]))
    return np.concatenate(parts)


def hold_once(value: np.generic, shape: tuple[int, ...]) -> NDArray[Any]:
    """A read-only array in which every entry is one copy of `value`."""
    return np.ndarray(shape, value.dtype, value.tobytes(), strides=(0,) * len(shape))


def is_held_once(values: NDArray[Any]) -> bool:
    return not any(values.strides) and values.size > 1


def unite(*times: Ints) -> Ints:
    """Each time that is in any of these, in order. NumPy's own set functions are slow on few values."""
    joined = np.sort(np.concatenate([_NO_TIMES, *times]), kind="stable")
    return np.concatenate([joined[:1], joined[1:][joined[1:] > joined[:-1]]])


def are_among(times: Ints, others: Ints) -> Bools:
    """As `np.isin` for sorted `others`, at a tenth of its fixed cost."""
    return others.searchsorted(times, "right") > others.searchsorted(times)


def zero_blanks(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0.0, values)


def latest_rows(times: Ints) -> Ints | slice:
    """The rows that put `times` in order, keeping the last of any that repeat."""
    if (times[1:] > times[:-1]).all():
        return slice(None)
    order = np.argsort(times, kind="stable")
    is_last = np.append(np.diff(times[order]) > 0, True)
    return np.compress(is_last, order)
