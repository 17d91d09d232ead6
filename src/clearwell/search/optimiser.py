"""What an optimiser must do, and the simplest one."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from clearwell.arrays import Floats
from clearwell.errors import ClearwellError
from clearwell.search.objective import Objective


@dataclass
class Optimiser(ABC):
    """A population that moves. A subclass's own fields are the options that `minimize` passes on."""

    objective: Objective
    population: int
    random: np.random.Generator

    def begin(self) -> None:
        """Place and score the first population."""
        self.points, self.values = self.newcomers()

    @abstractmethod
    def step(self, progress: float) -> None:
        """Make one iteration. `progress` rises from 0 towards 1 over the run."""

    def finished(self) -> bool:
        """Whether the method's own stopping rule is met."""
        return False

    def newcomers(self) -> tuple[Floats, Floats]:
        """A population drawn uniformly from the box, and its values."""
        points = self.objective.space.sample(self.population, self.random)
        return points, self.objective(points)


class RandomSearch(Optimiser):
    """Fresh uniform points in every iteration: the baseline that any other method should beat."""

    def step(self, progress: float) -> None:
        self.newcomers()


def require(name: str, value: object, low: float, high: float = math.inf, *, whole: bool = False) -> None:
    """Refuse a setting, by name, unless it is a number from `low` to `high`."""
    number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (number and isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high):
        span = f"from {low:g} to {high:g}" if math.isfinite(high) else f"of at least {low:g}"
        raise ClearwellError(f"minimize: {name} must be a {'whole ' * whole}number {span}, not {value!r}.")
