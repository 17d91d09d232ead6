"""The straight line that every other model has to beat."""

from dataclasses import dataclass

import numpy as np

from clearwell.arrays import Floats
from clearwell.learners.scale import Scale

_ROUNDS = 12
_FIRST_PENALTY, _LEAST_PENALTY = 30.0, 1e-6
_TINY = 1e-9


@dataclass(frozen=True)
class Line:
    slopes: Floats
    intercept: float

    def predict(self, x: Floats) -> Floats:
        return np.asarray(x @ self.slopes + self.intercept)


@dataclass(frozen=True)
class LineLearner:
    """Ridge regression whose penalty is set by MacKay's (1992) evidence rule. `robust` is Huber's loss."""

    robust: bool = False

    def learn(self, inputs: Floats, y: Floats) -> Line:
        standard, y_scale = Scale.standard(inputs), Scale.standard(y)
        x_scale = standard.ignoring_constants(inputs)
        x, z = x_scale.apply(inputs), y_scale.apply(y)
        weights, penalty = np.ones(len(z)), _FIRST_PENALTY
        for done in range(_ROUNDS):
            if self.robust or not done:  # the weights are new
                x_mean, z_mean = weights @ x / len(z), weights @ z / len(z)
                centred = x - x_mean
                weighted = centred * weights[:, None]
                eigenvalues, axes = np.linalg.eigh(weighted.T @ centred)
                pull = axes.T @ (weighted.T @ (z - z_mean))
            slopes = axes @ (pull / (eigenvalues + penalty))
            residual = z - z_mean - centred @ slopes
            determined = float(np.sum(eigenvalues / (eigenvalues + penalty)))
            noise = weights @ residual**2 / max(len(z) - determined - 1, 1)
            penalty = noise * (determined + _TINY) / (slopes @ slopes + _TINY) + _LEAST_PENALTY
            if self.robust:
                weights = huber_weights(residual)
                weights /= weights.mean()
        slopes = slopes * y_scale.factor / x_scale.factor
        return Line(slopes, float(y_scale.undo(z_mean) - slopes @ standard.undo(x_mean)))


def huber_weights(residual: Floats, knee: float | None = None) -> Floats:
    """Weights under which least squares follows Huber's loss. The default knee is the mean residual size."""
    size = np.abs(residual)
    knee = max(float(size.mean()) if knee is None else knee, 1e-100)
    return np.asarray(knee / np.maximum(size, knee))
