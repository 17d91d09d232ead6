"""Summaries of a series as it stood at given times."""

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.kernels.jit import fast_kernel, kernel

_NEAR = 4  # values


@kernel
def look_back(
    times: Ints, values: Floats, at: Ints, lags: Ints, spans: Ints, past: Floats, means: Floats, ages: Ints
) -> None:
    """For each of `at`, fill in the values `lags` (rising from 0) earlier, the moving means and the age.

    A mean reaches one of `spans` back from the latest value, with weights that fall linearly. A lag that
    reaches before the start gets the first value. Where nothing is known yet, all is NaN and the age is -1.
    Each reads a bounded stretch of the past.
    """
    latest = -1
    for row in range(len(at)):
        near = latest + _NEAR  # rows mostly follow each other closely
        latest = _latest(
            times, at[row], near if 0 <= near < len(times) and times[near] > at[row] else len(times)
        )
        ages[row] = at[row] - times[latest] if latest >= 0 else -1
        found = latest
        for k in range(len(lags)):
            found = _latest(times, at[row] - lags[k], found + 1)
            past[row, k] = values[max(found, 0)] if latest >= 0 else np.nan
        for k in range(len(spans)):
            means[row, k] = _find_mean(times, values, latest, spans[k]) if latest >= 0 else np.nan


@fast_kernel
def _find_mean(times: Ints, values: Floats, latest: int, span: int) -> float:
    start = times[latest] - span
    first = _latest(times, start, latest) + 1
    stamps, stretch, newest = times[first : latest + 1], values[first : latest + 1], values[latest]
    total = weights = 0.0
    for row in range(len(stamps)):
        weight = float(stamps[row] - start)
        total += weight * (stretch[row] - newest)  # so that a constant's mean is exact
        weights += weight
    return float(newest + total / weights)


@kernel
def fade(values: Floats, keeps: Floats, means: Floats) -> None:
    """Fill each column of `means` with the moving mean that keeps this share of itself at each step."""
    for column in range(len(keeps)):
        mean = values[0]
        for row in range(len(values)):
            mean += (1 - keeps[column]) * (values[row] - mean)
            means[row, column] = mean


@kernel
def _latest(times: Ints, time: int, end: int) -> int:
    """The last index before `end` whose time is at most `time`, or -1. Fast when it is near `end`."""
    stride = 1
    while end - stride >= 0 and times[end - stride] > time:
        end -= stride
        stride *= 2
    low = max(end - stride, -1)
    while end - low > 1:
        middle = (low + end) // 2
        if times[middle] > time:
            end = middle
        else:
            low = middle
    return low
