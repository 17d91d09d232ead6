"""Least squares on even steps, and the columns of a signal's past that it is given."""

import numpy as np

from clearwell.arrays import Floats
from clearwell.kernels.lookback import fade

_RIDGE = 1e-9  # only so that columns which repeat one another do no harm


def fill_forward(values: Floats) -> Floats:
    """Each gap takes the value before it, and one at the start takes the first value."""
    known = ~np.isnan(values)
    return values[np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))]


def summarize_past(values: Floats, memories: Floats) -> Floats:
    """Columns of the value at each step, and of its moving means over each of `memories` steps."""
    means = np.empty((len(values), len(memories)))
    fade(np.ascontiguousarray(values), np.exp(-1 / memories), means)
    return np.column_stack([values, means])


def step_before(values: Floats) -> Floats:
    return np.concatenate([values[:1], values[:-1]])


def partial_out(values: Floats, given: Floats) -> Floats:
    """What a linear function of the columns `given` leaves unexplained of `values`."""
    centred, values = given - given.mean(axis=0), values - values.mean(axis=0)
    return np.asarray(values - centred @ find_slopes(centred.T @ centred, centred.T @ values))


def find_slopes(gram: Floats, products: Floats) -> Floats:
    """From centred columns' products with one another, and with what they are to explain."""
    squares = gram.diagonal()
    ridge = np.diag(_RIDGE * (squares + (squares < _RIDGE)))
    return np.asarray(np.linalg.solve(gram + ridge, products), float)


def t_statistic(outcome: Floats, cause: Floats, given: Floats) -> float:
    """Of the slope of `outcome` in `cause`, with White's (1980) standard error under no slope."""
    products = partial_out(np.column_stack([outcome, cause]), given).prod(axis=1)
    return float(products.sum() / np.sqrt(products @ products)) if products.any() else 0.0


def correlate(first: Floats, second: Floats) -> float:
    """Zero where either is constant."""
    if len(first) < 2 or not (np.ptp(first) and np.ptp(second)):
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])
