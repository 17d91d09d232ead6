"""The random walk of Tang et al. (2023)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from clearwell.arrays import Floats
from clearwell.kernels.jit import kernel
from clearwell.search.checks import require_integer, require_number
from clearwell.search.optimiser import Optimiser


@kernel
def random_step(here: Floats, stride: float, draws: Floats, low: Floats, high: Floats) -> None:
    """Turn each row of uniform `draws` into a trial, up to `stride` of the box away in each coordinate."""
    for i in range(len(draws)):
        for j in range(len(here)):
            moved = here[j] + stride * (high[j] - low[j]) * (2 * draws[i, j] - 1)
            draws[i, j] = min(max(moved, low[j]), high[j])


@dataclass
class RandomWalk(Optimiser):
    """One walker, who makes `population` trials at a time and moves to the best if it is strictly better.

    After `patience` failed trials in a row the stride halves. Once it is down to `shortest_stride` the walk
    starts afresh from a random point, or ends if `restart` is off. Strides are shares of the box's width.
    """

    start: ArrayLike | None = None
    stride: float = 0.25
    shortest_stride: float = 1e-6
    patience: int = 99
    restart: bool = True

    def begin(self) -> None:
        require_number("stride", self.stride, 0)
        require_number("shortest_stride", self.shortest_stride, 0)
        require_integer("patience", self.patience, 1)
        if self.start is None:
            self._set_out(*self.newcomers())
        else:
            points = self.objective.space.encode(self.start)[np.newaxis]
            self._set_out(points, self.objective(points))

    def _set_out(self, points: Floats, values: Floats) -> None:
        self._here: Floats = points[values.argmin()]
        self._value: float = values.min()
        self._stride: float = float(self.stride)
        self._failures: int = 0

    def step(self, progress: float) -> None:
        if self._stride <= self.shortest_stride:
            self._set_out(*self.newcomers())
            return
        space = self.objective.space
        trials = self.random.random((self.population, space.dimensions))
        random_step(self._here, self._stride, trials, space.low, space.high)
        values = self.objective(trials)
        best = values.argmin()
        if values[best] < self._value:
            self._here, self._value, self._failures = trials[best], values[best], 0
        else:
            self._failures += self.population
        if self._failures >= self.patience:
            self._stride, self._failures = self._stride / 2, 0

    def finished(self) -> bool:
        return not self.restart and self._stride <= self.shortest_stride
