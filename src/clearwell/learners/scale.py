"""Scaling columns, and scaling them back."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clearwell.arrays import Floats

_ROUNDING = 1e-12  # of a value's size: means of one steady reading differ by less


@dataclass(frozen=True)
class Scale:
    """A linear map of each column, learned on training rows. A constant column is shifted, not stretched."""

    offset: Floats
    factor: Floats

    @classmethod
    def standard(cls, values: Floats) -> Self:
        """To mean 0 and standard deviation 1."""
        varies = np.ptp(values, axis=0) > 0
        return cls(np.asarray(values.mean(axis=0)), np.where(varies, values.std(axis=0), 1.0))

    @classmethod
    def to_range(cls, values: Floats, low: float, high: float) -> Self:
        """The smallest value to `low` and the largest to `high`; a constant to midway."""
        least, most = values.min(axis=0), values.max(axis=0)
        factor = np.where(most > least, (most - least) / (high - low), 1.0)
        return cls(np.asarray((least + most - (low + high) * factor) / 2), factor)

    def ignoring_constants(self, inputs: Floats) -> Self:
        """Map to 0, whatever it holds later, each column of `inputs` that varies only by rounding.

        Nothing can be learned from such a column, so a later change in it must not move a prediction.
        """
        least, most = inputs.min(axis=0), inputs.max(axis=0)
        return replace(self, factor=np.where(most - least > _ROUNDING * np.abs(most), self.factor, np.inf))

    def apply(self, values: Floats) -> Floats:
        return (values - self.offset) / self.factor

    def undo(self, scaled: Floats) -> Floats:
        return scaled * self.factor + self.offset
