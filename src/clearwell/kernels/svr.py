"""One ε-SVR fit, in memory that grows with the rows and not with their square.

A small table is solved as one block. In a large one, the rows that most want to change are solved as a
block, the change is passed on to all the others, and so on. Kernel values are computed afresh each time,
which is about as fast as storing them and fetching them from memory.
"""

from dataclasses import dataclass

import numpy as np

from clearwell.arrays import Floats, Floats32, Ints
from clearwell.kernels import rbf_kernel
from clearwell.kernels.simd import lines
from clearwell.kernels.smo import descend, set_offsets

TOLERANCE = 1e-3  # LIBSVM's, here in units of the target's spread
_ONE_BLOCK = 2560  # rows, whose matrix takes 26 MB
_FRESH = 448  # rows of a block that are chosen for wanting to change
_KEPT = 1024  # the most that it takes over from the last block; without them, blocks undo each other's work
_SHRINK = 0.1  # a block is solved until its gap is this share of the whole problem's
_BLOCK_STEPS = 50_000
_MAX_STEPS = 30_000_000


@dataclass(frozen=True)
class Solution:
    """The prediction at x is intercept + Σ weight × (K(row, x) - 1)."""

    weights: Floats
    intercept: float
    steps: int
    converged: bool


def solve(rows: Floats32, y: Floats, C: float, epsilon: float) -> Solution:
    """Fit to `rows` from `rbf_kernel.as_rows`."""
    centre, unit = _centre_and_std(y, C)
    target, weights = (y - centre) / unit, np.zeros(len(y))
    C, epsilon = C / unit, min(epsilon / unit, float(np.ptp(target)))
    if len(y) <= _ONE_BLOCK:
        steps, intercept = _solve_block(rows, weights, target, C, epsilon, TOLERANCE, _MAX_STEPS)
    else:
        steps, intercept = _solve_in_blocks(rows, weights, target, C, epsilon)
    return Solution(weights * unit, intercept * unit + centre, steps, steps < _MAX_STEPS)


def _centre_and_std(y: Floats, C: float) -> tuple[float, float]:
    """The target's median, and its standard deviation unless a few wild values have swollen that.

    Then the spread of the other values serves, but no finer than LIBSVM's tolerance asks, or than single
    precision can resolve beside weights as large as C.
    """
    ordered = np.sort(y)
    lower, median, upper = (float(ordered[len(y) * quarter // 4]) for quarter in (1, 2, 3))
    deviation = float((y - median).std())
    return median, min(deviation, max(upper - lower, 1.0, deviation / 1e6, C / 1000)) or 1.0


def _solve_block(
    rows: Floats32, weights: Floats, residuals: Floats, C: float, epsilon: float, tolerance: float, limit: int
) -> tuple[int, float]:
    """The steps taken, and the intercept. `weights` and `residuals` are changed in place."""
    D = rbf_kernel.distinctness(rows)
    working, rise, fall = lines(3, len(rows))
    working[: len(rows)] = residuals
    outcome = descend(D, weights, working, rise, fall, C, epsilon, tolerance, limit)
    residuals[:] = working[: len(rows)]
    return outcome


def _solve_in_blocks(
    rows: Floats32, weights: Floats, residuals: Floats, C: float, epsilon: float
) -> tuple[int, float]:
    rise, fall = np.empty((2, len(rows)), np.float32)
    steps, block = 0, np.empty(0, np.int64)
    while True:
        set_offsets(weights, C, epsilon, rise, fall)
        gains, costs = residuals + rise, residuals + fall
        highest, lowest = gains.max(), costs.min()
        gap, level = highest - lowest, (highest + lowest) / 2
        if gap < TOLERANCE or steps >= _MAX_STEPS:
            return steps, float(level)
        block = _next_block(gains, costs, block[rise[block] == fall[block]])
        chosen, after, left = rows.take(block, axis=0), weights[block], residuals[block] - level
        tolerance = max(0.9 * TOLERANCE, _SHRINK * gap)
        steps += 1 + _solve_block(chosen, after, left, C, epsilon, tolerance, _BLOCK_STEPS)[0]
        changes = (after - weights[block]).astype(np.float32)
        weights[block], residuals[block] = after, left + level
        outside = np.ones(len(rows), np.bool_)
        outside[block] = False
        changed, others = np.flatnonzero(changes), np.flatnonzero(outside)
        residuals[others] += rbf_kernel.weighted_sums(
            chosen.take(changed, axis=0), changes[changed], rows.take(others, axis=0)
        )


def _next_block(gains: Floats, costs: Floats, unsettled: Ints) -> Ints:
    """The rows that most want to rise and to fall, with some that the last block left between bounds."""
    kept = unsettled[:_KEPT]
    each = _FRESH // 2
    gains[kept], costs[kept] = -np.inf, np.inf
    rising = gains.argpartition(-each)[-each:]
    costs[rising] = np.inf
    return np.concatenate([rising, costs.argpartition(each)[:each], kept])
