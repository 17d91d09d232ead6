"""The six test functions of Xu's paper. Each has its least value, 0, at the origin until it is shifted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from clearwell.arrays import Floats


def sphere(x: Floats) -> Floats:
    return np.asarray(np.vecdot(x, x))


def schwefel(x: Floats) -> Floats:
    """Schwefel's problem 2.22."""
    size = np.abs(x)
    return np.asarray(size.sum(axis=1) + size.prod(axis=1))


def quartic(x: Floats) -> Floats:
    """Without its noise, which `Problem.objective` adds."""
    return np.square(x * x) @ _counting(x)


def griewank(x: Floats) -> Floats:
    return np.asarray(np.vecdot(x, x) / 4000 - np.cos(x / np.sqrt(_counting(x))).prod(axis=1) + 1)


def rastrigin(x: Floats) -> Floats:
    return np.asarray((x * x - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1))


def ackley(x: Floats) -> Floats:
    funnel = 20 * np.exp(-0.2 * np.sqrt((x * x).mean(axis=1)))
    return np.asarray((20 - funnel) + (np.e - np.exp(np.cos(2 * np.pi * x).mean(axis=1))))


def _counting(x: Floats) -> Floats:
    return np.arange(1.0, x.shape[1] + 1)


@dataclass(frozen=True)
class Problem:
    """A test function, searched from -`reach` to `reach` in every dimension."""

    formula: Callable[[Floats], Floats]
    reach: float
    noisy: bool = False

    def bounds(self, dimensions: int = 30) -> list[tuple[float, float]]:
        return [(-self.reach, self.reach)] * dimensions

    def optimum(self, dimensions: int = 30, *, shifted: bool = False) -> Floats:
        """The origin or, shifted, a fixed point scattered over the middle 80% of the box.

        The whale methods are drawn to the origin and to the diagonal, so the shift avoids both.
        """
        golden = np.arange(1, dimensions + 1) * (np.sqrt(5) - 1) / 2 % 1
        return np.asarray(shifted * 0.8 * self.reach * (2 * golden - 1))

    def objective(
        self, dimensions: int = 30, *, shifted: bool = False, seed: int | None = None
    ) -> Callable[[Floats], Floats]:
        """The function to give to `minimize`. `seed` fixes the noise, where there is any."""
        optimum, noise = self.optimum(dimensions, shifted=shifted), np.random.default_rng(seed)

        def f(x: Floats) -> Floats:
            values = self.formula(x - optimum if shifted else x)
            return values + noise.random(len(x)) if self.noisy else values

        return f


PROBLEMS = {
    "sphere": Problem(sphere, 100),
    "schwefel": Problem(schwefel, 10),
    "quartic": Problem(quartic, 1.28, noisy=True),
    "griewank": Problem(griewank, 600),
    "rastrigin": Problem(rastrigin, 5.12),
    "ackley": Problem(ackley, 32),
}
