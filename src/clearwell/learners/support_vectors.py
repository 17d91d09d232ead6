"""ε-SVR with the kernel exp(-γ‖x - x'‖²). `models.svr` describes the settings."""

from dataclasses import dataclass, field

import numpy as np

from clearwell.arrays import Floats, Floats32
from clearwell.kernels import rbf_kernel
from clearwell.kernels.svr import Solution, solve


@dataclass(frozen=True)
class SupportVectors:
    rows: Floats32 = field(repr=False)  # as `rbf_kernel.as_rows` gives them
    weights: Floats32 = field(repr=False)
    intercept: float
    origin: Floats = field(repr=False)
    gamma: float

    def predict(self, x: Floats) -> Floats:
        sums = rbf_kernel.weighted_sums(
            self.rows, self.weights, rbf_kernel.as_rows(x, self.origin, self.gamma)
        )
        return self.intercept - sums  # the weights sum to zero, so -D serves as well as K


@dataclass(frozen=True, kw_only=True)
class SVRLearner:
    C: float
    gamma: float
    epsilon: float = 0.1

    def learn(self, x: Floats, y: Floats) -> SupportVectors:
        return self.solve(x, y)[0]

    def solve(self, x: Floats, y: Floats) -> tuple[SupportVectors, Solution]:
        """What `learn` gives, and the solver's own account."""
        origin = rbf_kernel.middle(x)
        rows = rbf_kernel.as_rows(x, origin, self.gamma)
        solution = solve(rows, y, float(self.C), float(self.epsilon))
        support = np.flatnonzero(solution.weights)
        weights = solution.weights[support].astype(np.float32)
        return SupportVectors(rows[support], weights, solution.intercept, origin, self.gamma), solution
