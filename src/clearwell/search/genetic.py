"""The binary genetic algorithm of Xue et al. (2020)."""

from dataclasses import dataclass

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.kernels.jit import kernel
from clearwell.search.checks import require_integer, require_number
from clearwell.search.optimiser import Optimiser


def roulette(values: Floats, draws: Floats) -> Ints:
    """One individual per uniform draw, with a chance in proportion to 1 / its value."""
    lowest = values.min()
    if not np.isfinite(lowest):
        weights = 1.0 * (values == lowest)
    elif lowest < 0:  # not errors, then: lift them until the best lies as far above zero as it lay below
        weights = 1 / (values - 2 * lowest + 1e-12)
    else:
        weights = 1 / (values + 1e-12)
    wheel = weights.cumsum()
    chosen: Ints = wheel[:-1].searchsorted(draws * wheel[-1], side="right")
    return chosen


@kernel
def exchange(genes: Ints, bits: int, rate: float, draws: Floats) -> None:
    """Neighbours swap the bits between two cuts. Each pair has three draws: whether to, and the cuts."""
    length = genes.shape[1] * bits
    for pair in range(len(genes) // 2):
        if draws[pair, 0] < rate:
            one, other = int(draws[pair, 1] * (length + 1)), int(draws[pair, 2] * (length + 1))
            for j in range(genes.shape[1]):
                first = min(max(min(one, other) - j * bits, 0), bits)
                last = min(max(max(one, other) - j * bits, 0), bits)
                segment = (1 << (bits - first)) - (1 << (bits - last))
                differing = (genes[2 * pair, j] ^ genes[2 * pair + 1, j]) & segment
                genes[2 * pair, j] ^= differing
                genes[2 * pair + 1, j] ^= differing


@kernel
def flip(genes: Ints, bits: int, places: Ints) -> None:
    """Invert the bits at `places`, counted through all the chromosomes laid end to end."""
    for place in places:
        gene = place // bits
        genes[gene // genes.shape[1], gene % genes.shape[1]] ^= 1 << (bits - 1 - place % bits)


@dataclass
class Genetic(Optimiser):
    """Roulette selection, two-cut crossover and mutation per bit; the best individual always survives.

    Each dimension is a gene of `bits` bits, whose values are spread evenly from one bound to the other.
    """

    bits: int = 16
    crossover: float = 0.6
    mutation: float = 0.01

    def begin(self) -> None:
        require_integer("bits", self.bits, 1, 52)
        require_number("crossover", self.crossover, 0, 1)
        require_number("mutation", self.mutation, 0, 1)
        self._score(
            self.random.integers(2**self.bits, size=(self.population, self.objective.space.dimensions))
        )

    def step(self, progress: float) -> None:
        random, bits = self.random, int(self.bits)
        genes = self.genes.take(roulette(self.values, random.random(self.population)), axis=0)
        exchange(genes, bits, float(self.crossover), random.random((self.population // 2, 3)))
        length = genes.size * bits
        flip(genes, bits, random.choice(length, random.binomial(length, self.mutation), False, shuffle=False))
        genes[0] = self.genes[self.values.argmin()]
        self._score(genes)

    def _score(self, genes: Ints) -> None:
        space = self.objective.space
        points = genes * (space.width / (2**self.bits - 1)) + space.low
        self.genes, self.values = genes, self.objective(np.minimum(points, space.high, out=points))
