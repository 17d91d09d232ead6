"""The range of a signal on ordinary days, and how far a value lies beyond it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clearwell.arrays import Bools, Floats

_EXTREME_SHARE = 0.025  # of the values, at each end
_UPSET_SHARE, _CALM_REACH = 0.15, 2.5  # calm days reach so many widths beyond all but this share
_MIN_WIDTH = 0.05  # of the values' size, for a signal that rests
# How far beyond the range, in widths of it, a value starts to be unusual, and is plainly an upset.
_UNUSUAL, _UPSET = 0.25, 0.75
_EXTREME = 5.0  # widths from the middle


@dataclass(frozen=True)
class UsualRange:
    """Of one signal, or of each of several."""

    middle: Floats
    width: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        """`values` has a row for each time. Blanks are passed over."""
        return cls._between(*_find_ends(values, _EXTREME_SHARE), values)

    @classmethod
    def of_calm_days(cls, values: Floats) -> Self:
        """As `of`, but not stretched by upsets that have filled up to a seventh of the time."""
        low, high = _find_ends(values, _EXTREME_SHARE)
        inner_low, inner_high = _find_ends(values, _UPSET_SHARE)
        reach = _CALM_REACH * (inner_high - inner_low)
        return cls._between(np.maximum(low, inner_low - reach), np.minimum(high, inner_high + reach), values)

    @classmethod
    def _between(cls, low: Floats, high: Floats, values: Floats) -> Self:
        size = np.maximum(np.abs(low), np.abs(high))
        size = np.where(size > 0, size, np.fmax.reduce(np.abs(values)))  # for a signal that rests at zero
        least = _MIN_WIDTH * size + 1e-9
        return cls(np.asarray((low + high) / 2), np.asarray(np.maximum(high - low, least)))

    def measure_upset(self, values: Floats) -> Floats:
        """From 0 for a value that is not unusual, or blank, to 1 in an upset; negative on the low side."""
        distance = (values - self.middle) / self.width
        upset = (np.abs(distance) - 0.5 - _UNUSUAL) / (_UPSET - _UNUSUAL)
        return np.where(upset > 0, np.copysign(np.minimum(upset, 1), distance), 0.0)

    def is_extreme(self, values: Floats) -> Bools:
        return np.asarray(np.abs(values - self.middle) > _EXTREME * self.width)

    def is_far(self, values: Floats) -> Bools:
        return np.asarray(self.measure_upset(values) != 0)


def _find_ends(values: Floats, share: float) -> tuple[Floats, Floats]:
    """The values that have this `share` of the others below them, and above them."""
    ranked, count = np.sort(values, axis=0), np.sum(~np.isnan(values), axis=0, keepdims=True)
    outer = (share * count).astype(np.int64)
    low, high = np.take_along_axis(ranked, np.concatenate([outer, count - 1 - outer]), axis=0)
    return low, high
