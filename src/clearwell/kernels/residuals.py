"""The errors of an estimate from the inputs: how far they carry on, and when they have lasted too long."""

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.kernels.jit import fast_kernel, kernel
from clearwell.kernels.ranked import insert_ranked, remove_ranked


@kernel
def carry_residuals(
    times: Ints,
    residuals: Floats,
    known: Ints,
    at: Ints,
    memory: int,
    lifetimes: Floats,
    variances: Floats,
    noise: float,
    means: Floats,
    spreads: Floats,
) -> None:
    """Fill in the expected residual at each of `at`, and its variance, from the first `known[i]` residuals.

    A residual is `noise` plus parts that each forget over one of `lifetimes`, and have these `variances`.
    A Kalman filter reads the latest `memory` residuals.
    """
    parts = len(lifetimes)
    state, covariance = np.zeros(parts), np.zeros((parts, parts))
    keep, gain = np.ones(parts), np.empty(parts)
    for i in range(len(at)):
        if i == 0 or known[i] != known[i - 1]:
            state[:], covariance[:], gap = 0.0, np.diag(variances), -1
            first = max(known[i] - memory, 0)
            for k in range(first, known[i]):
                if k > first:
                    if times[k] - times[k - 1] != gap:
                        gap = times[k] - times[k - 1]
                        keep = np.exp(-gap / lifetimes)
                    _forget(state, covariance, keep, variances)
                _observe(state, covariance, residuals[k], noise, gain)
        later, later_covariance = state.copy(), covariance.copy()
        if known[i]:
            _forget(later, later_covariance, np.exp((times[known[i] - 1] - at[i]) / lifetimes), variances)
        means[i], spreads[i] = later.sum(), later_covariance.sum() + noise


@kernel
def _forget(state: Floats, covariance: Floats, keep: Floats, variances: Floats) -> None:
    for a in range(len(state)):
        state[a] *= keep[a]
        for b in range(len(state)):
            covariance[a, b] *= keep[a] * keep[b]
        covariance[a, a] += variances[a] * (1 - keep[a] ** 2)


@kernel
def _observe(state: Floats, covariance: Floats, residual: float, noise: float, gain: Floats) -> None:
    surprise, variance = residual, noise
    for a in range(len(state)):
        gain[a] = 0.0
        for b in range(len(state)):
            gain[a] += covariance[a, b]
        surprise, variance = surprise - state[a], variance + gain[a]
    for a in range(len(state)):
        state[a] += gain[a] / variance * surprise
        for b in range(len(state)):
            covariance[a, b] -= gain[a] * gain[b] / variance


@kernel
def roll_medians(values: Floats, window: int, out: Floats) -> None:
    """The median of each value and the `window` - 1 before it; NaN until there are so many."""
    ranked = np.empty(window)
    out[: window - 1] = np.nan
    size = 0
    for row in range(len(values)):
        if size == window:
            size = remove_ranked(ranked, size, values[row - window])
        size = insert_ranked(ranked, size, values[row])
        if size == window:
            out[row] = (ranked[(window - 1) // 2] + ranked[window // 2]) / 2


@fast_kernel
def roll_spreads(values: Floats, window: int, out: Floats) -> None:
    """As `roll_medians`, for the standard deviation."""
    out[: window - 1] = np.nan
    for row in range(window - 1, len(values)):
        stretch, total, squares = values[row + 1 - window : row + 1], 0.0, 0.0
        for place in range(window):
            offset = stretch[place] - values[row]
            total, squares = total + offset, squares + offset**2
        out[row] = np.sqrt(max(squares / window - (total / window) ** 2, 0.0))
