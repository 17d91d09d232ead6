"""How a lever's effect grows with its setting. Most doses have diminishing returns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import softmax

from clearwell.arrays import Floats

# Under a bend b, the slope falls by a factor exp(b) from the lever's lowest setting to its highest.
TRIED_BENDS = np.array([-2.0, 0.0, 1.5, 3.0, 5.0])
_BENDS = np.arange(-2.0, 5.1, 0.125)
_STRAIGHT_PRIOR = 0.5  # the rest is spread evenly over the other bends
_UNBENT = 1e-20  # stands for a bend of zero, which cannot be divided by


@dataclass(frozen=True)
class Curve:
    """A weighted mean of curves of each bend, each scaled to vary alike over the lever's past."""

    low: float
    high: float
    scales: Floats
    bends: Floats
    weights: Floats

    @classmethod
    def of(cls, levels: Floats, bends: Floats, weights: Floats) -> Self:
        settings, counts = np.unique(levels, return_counts=True)
        unscaled = cls(float(settings[0]), float(settings[-1]), np.ones(len(bends)), bends, weights)
        each, shares = unscaled._each(settings), counts / len(levels)
        return replace(unscaled, scales=1 / np.sqrt(shares @ (each - shares @ each) ** 2))

    @classmethod
    def single(cls, levels: Floats, bend: float) -> Self:
        return cls.of(levels, np.array([bend]), np.ones(1))

    @classmethod
    def weigh(cls, levels: Floats, misfits: Floats, moves: int) -> Self:
        """By Bayes' rule, from the squared errors that `TRIED_BENDS` leave after so many moves."""
        between = CubicSpline(TRIED_BENDS, misfits)(_BENDS).clip(min=misfits.min() / 2)
        prior = np.where(_BENDS == 0, _STRAIGHT_PRIOR, (1 - _STRAIGHT_PRIOR) / (len(_BENDS) - 1))
        return cls.of(levels, _BENDS, softmax(np.log(prior) - moves / 2 * np.log(between)))

    def __call__(self, levels: Floats) -> Floats:
        starts = np.flatnonzero(np.diff(levels, prepend=np.nan))  # a lever mostly rests
        return np.repeat(self._each(levels[starts]) @ self.weights, np.diff(starts, append=len(levels)))

    def move(self, present: float, proposed: Floats | float) -> tuple[Floats, Floats]:
        """The rise of the curve between two settings, and its standard deviation over the bends."""
        rises = self._each(proposed) - self._each(present)
        mean = rises @ self.weights
        return mean, np.sqrt((rises - mean[..., None]) ** 2 @ self.weights)

    def _each(self, levels: Floats | float) -> Floats:
        share = (np.asarray(levels)[..., None] - self.low) / (self.high - self.low)
        rates = -np.where(self.bends, self.bends, _UNBENT)
        return np.asarray(np.expm1(rates * share) * (self.scales / rates))
