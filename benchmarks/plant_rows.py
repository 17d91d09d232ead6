"""Simulated rows for timing tabular models."""

import numpy as np

from clearwell.arrays import Floats


def plant_rows(rows: int, columns: int, seed: int = 0) -> tuple[Floats, Floats]:
    """Standardised, correlated, skewed inputs, and a noisy target that bends with them."""
    random = np.random.default_rng(seed)
    causes = random.normal(size=(rows, 3))
    X = np.exp(0.3 * (causes @ random.normal(size=(3, columns)) + 0.6 * random.normal(size=(rows, columns))))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = X[:, 0] + np.sin(causes[:, 1]) + 0.3 * np.tanh(X[:, 1] * X[:, -1]) + 0.4 * random.normal(size=rows)
    return X, (y - y.mean()) / y.std()
