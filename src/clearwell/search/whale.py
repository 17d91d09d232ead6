"""The whale optimiser (Mirjalili and Lewis 2016), with Xu's Laplace crossover and annealing."""

import math
from dataclasses import dataclass

import numpy as np

from clearwell.arrays import Floats
from clearwell.kernels.jit import kernel
from clearwell.search.checks import require_number
from clearwell.search.optimiser import Optimiser


@kernel
def woa_update(
    whales: Floats, leader: Floats, a: float, b: float, draws: Floats, low: Floats, high: Floats
) -> None:
    """Move the whales in turn, in place, then clip them to the box.

    A whale's row of `draws` holds uniform numbers in [0, 1): for A, C, p and l, then one per coordinate.
    """
    count, dimensions = whales.shape
    for i in range(count):
        A, C, p, turn = a * (2 * draws[i, 0] - 1), 2 * draws[i, 1], draws[i, 2], 2 * draws[i, 3] - 1
        if p >= 0.5:  # spiral towards the leader
            spiral = math.exp(b * turn) * math.cos(2 * math.pi * turn)
            for j in range(dimensions):
                whales[i, j] = abs(leader[j] - whales[i, j]) * spiral + leader[j]
        elif abs(A) < 1:  # encircle the leader
            for j in range(dimensions):
                whales[i, j] = leader[j] - A * abs(C * leader[j] - whales[i, j])
        else:  # explore around other whales
            for j in range(dimensions):
                other = whales[int(draws[i, 4 + j] * count), j]
                whales[i, j] = other - A * abs(C * other - whales[i, j])
    for i in range(count):
        for j in range(dimensions):
            whales[i, j] = min(max(whales[i, j], low[j]), high[j])


@kernel
def cross(
    whales: Floats, draws: Floats, location: float, scale: float, printed: bool, low: Floats, high: Floats
) -> Floats:
    """Two children of two different whales, by Laplace crossover (Deep and Thakur 2007).

    `draws` has two rows of uniform numbers in [0, 1): one to pick a parent, then one per coordinate,
    for the size of the step in the first row and for its sign in the second.
    """
    count, dimensions = whales.shape
    first = int(draws[0, 0] * count)
    second = (first + 1 + int(draws[1, 0] * (count - 1))) % count
    children = np.empty((2, dimensions))
    for j in range(dimensions):
        u = 1 - draws[0, 1 + j]
        r = u if printed else draws[1, 1 + j]
        beta = location - scale * math.log(u) if r <= 0.5 else location + scale * math.log(u)
        shift = beta * abs(whales[first, j] - whales[second, j])
        children[0, j] = min(max(whales[first, j] + shift, low[j]), high[j])
        children[1, j] = min(max(whales[second, j] + shift, low[j]), high[j])
    return children


@kernel
def anneal(
    whales: Floats, values: Floats, newcomers: Floats, theirs: Floats, temperature: float, draws: Floats
) -> None:
    """Each newcomer takes its whale's place if it is better, or else by Metropolis's rule."""
    for i in range(len(whales)):
        if theirs[i] < values[i] or draws[i] < math.exp((values[i] - theirs[i]) / temperature):
            values[i] = theirs[i]
            for j in range(whales.shape[1]):
                whales[i, j] = newcomers[i, j]


@dataclass
class WOA(Optimiser):
    """`spiral` is b: 2 in Xu's paper, 1 in Mirjalili's code.

    The reach a falls from 2 to 0. With `printed_schedule` it is Xu's a = 2 - j/M, which ends at 1.
    """

    spiral: float = 2.0
    printed_schedule: bool = False

    def begin(self) -> None:
        require_number("spiral", self.spiral, 0, 100)
        super().begin()

    def step(self, progress: float) -> None:
        space = self.objective.space
        a = 2 - progress if self.printed_schedule else 2 - 2 * progress
        draws = self.random.random((self.population, 4 + space.dimensions))
        woa_update(self.points, self.objective.leader, a, float(self.spiral), draws, space.low, space.high)
        self.values = self.objective(self.points)


@dataclass
class LXWOA(WOA):
    """After each move, two children each replace the worst whale if they are better.

    With `printed_crossover`, one draw sets both the size and the sign of the step, as Xu's equation 5 has
    it. Children then drift upward. `crossover_location` and `crossover_scale` are its s and q.
    """

    crossover_location: float = 0.0
    crossover_scale: float = 0.1
    printed_crossover: bool = False

    def begin(self) -> None:
        require_number("crossover_location", self.crossover_location, -100, 100)
        require_number("crossover_scale", self.crossover_scale, 0)
        super().begin()

    def step(self, progress: float) -> None:
        super().step(progress)
        space, laplace = self.objective.space, (float(self.crossover_location), float(self.crossover_scale))
        draws = self.random.random((2, 1 + space.dimensions))
        children = cross(self.points, draws, *laplace, bool(self.printed_crossover), space.low, space.high)
        for child, value in enumerate(self.objective(children).tolist()):
            worst = self.values.argmax()
            if value < self.values[worst]:
                self.points[worst], self.values[worst] = children[child], value


@dataclass
class LXSAWOA(LXWOA):
    """After each crossover, every whale is challenged by a random newcomer."""

    temperature: float = 0.1
    cooling: float = 0.99

    def begin(self) -> None:
        require_number("temperature", self.temperature, 0)
        require_number("cooling", self.cooling, 0, 1)
        super().begin()

    def step(self, progress: float) -> None:
        super().step(progress)
        newcomers, theirs = self.newcomers()
        draws = self.random.random(self.population)
        anneal(self.points, self.values, newcomers, theirs, float(self.temperature), draws)
        self.temperature *= self.cooling
