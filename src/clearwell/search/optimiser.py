"""What an optimiser must do, and the simplest one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from clearwell.arrays import Floats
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
