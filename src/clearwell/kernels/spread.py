"""How widely a result may lie: the scale of recent errors, quantiles of like cases, and mixtures of those."""

import numpy as np
from numpy.typing import NDArray

from clearwell.arrays import Floats, Ints
from clearwell.kernels.jit import kernel

MEMORY = 600  # errors that make the scale

# Columns of `scales`, and of `widenings`.
USUAL_SCALE, SCALE, ERROR_RATIO = range(SCALES := 3)
DISAGREEMENT, FACTOR, LEAST, ADDED = range(WIDENINGS := 4)

# What each result leaves of the older ones.
_FAST = 0.5 ** (1 / 8)
_SLOW = 0.5 ** (1 / 80)
_PRIOR_KEPT = 0.7

_FAST_SHARE, _SLOW_SHARE = 0.5, 0.4  # in the typical error; the plain mean has the rest
_MAX_SCALED_ERROR = 12.0  # a mistyped result must not widen the interval for months
_MIN_SCALE = 1e-6  # of the prior


@kernel
def track_scales(
    errors: Floats, scored: Ints, known: Ints, widenings: Floats, prior: float, drifts: bool, scales: Floats
) -> None:
    """Fill in the last `len(known)` rows of `scales`. New row i may use the first `known[i]` of `scored`.

    The square of its usual scale is that of recent errors (at first `prior`) plus its DISAGREEMENT. For its
    own scale, that is multiplied by its FACTOR, raised to LEAST, and has ADDED added. Unless the rows are in
    an order that `drifts`, the latest errors count no more than the others. ERROR_RATIO is recent errors
    over usual ones.
    """
    first = len(errors) - len(known)
    fast = slow = mean = prior
    for i in range(len(known)):
        if i == 0 or known[i] > known[i - 1]:
            rows = scored[max(known[i] - MEMORY, 0) : known[i]]
            fast, slow, mean = _average_errors(errors, rows, prior, scales)
        typical = _FAST_SHARE * fast + _SLOW_SHARE * slow + (1 - _FAST_SHARE - _SLOW_SHARE) * mean
        usual = ((typical if drifts else mean) + _MIN_SCALE * prior) ** 2 + widenings[i, DISAGREEMENT]
        own = max(usual * widenings[i, FACTOR], widenings[i, LEAST]) + widenings[i, ADDED]
        scales[first + i, USUAL_SCALE], scales[first + i, SCALE] = np.sqrt(usual), np.sqrt(own)
        scales[first + i, ERROR_RATIO] = fast / (mean + _MIN_SCALE * prior)


@kernel
def _average_errors(errors: Floats, rows: Ints, prior: float, scales: Floats) -> tuple[float, float, float]:
    """Fast, slow and plain means of the absolute errors.

    Where a row was known to lack something, only its usual share of the error counts.
    """
    fast_count = slow_count = count = _PRIOR_KEPT ** len(rows)
    fast = slow = total = prior * count
    for row in rows:
        usual = scales[row, USUAL_SCALE]
        error = min(abs(errors[row]) * usual / scales[row, SCALE], max(_MAX_SCALED_ERROR * usual, prior))
        fast, fast_count = _FAST * fast + error, _FAST * fast_count + 1
        slow, slow_count = _SLOW * slow + error, _SLOW * slow_count + 1
        total, count = total + error, count + 1
    return fast / fast_count, slow / slow_count, total / count


@kernel
def find_quantiles(
    values: Floats,
    order: Ints,
    leaves: NDArray[np.int16],
    new_leaves: NDArray[np.int16],
    known: Ints,
    recency: Floats,
    even: float,
    shares: Floats,
    quantiles: Floats,
) -> None:
    """Fill row i of `quantiles` from the first `known[i]` of `values`, which `order` sorts; NaN with none.

    A value weighs as much as it shares leaves with the row (Meinshausen, 2006), but the share `even` of all
    weight is spread evenly. That is multiplied by `recency`, which runs from the oldest value that is read to
    the newest. The two arrays of leaves have a column for each tree, and there may be none.
    """
    by_tree = np.empty((leaves.shape[1], len(leaves)), np.int16)
    for row in range(len(leaves)):
        for tree in range(len(by_tree)):
            by_tree[tree, row] = leaves[row, tree]
    ranked, passed = np.empty(len(recency)), np.empty(len(recency))
    for i in range(len(known)):
        count = min(known[i], len(recency))
        if not count:
            quantiles[i] = np.nan
            continue
        first = known[i] - count
        weights = np.full(count, even / count, np.float32)
        for tree in range(len(by_tree)):
            _add_leaf(
                by_tree[tree, first : known[i]], new_leaves[i, tree], (1 - even) / len(by_tree), weights
            )
        size, total = 0, 0.0
        for row in order:
            if first <= row < known[i]:
                weight = weights[row - first] * recency[row - known[i]]
                ranked[size], passed[size] = values[row], total + weight / 2
                size, total = size + 1, total + weight
        _interpolate(shares * total, passed[:size], ranked[:size], quantiles[i])


@kernel
def _add_leaf(leaves: NDArray[np.int16], leaf: int, weight: float, weights: NDArray[np.float32]) -> None:
    """Share `weight` among the rows that are in `leaf`."""
    count = np.int32(0)
    for row in range(len(leaves)):
        count = np.int32(count + (leaves[row] == leaf))
    each = np.float32(weight / max(int(count), 1))
    for row in range(len(leaves)):
        weights[row] += each if leaves[row] == leaf else np.float32(0)


@kernel
def mix_quantiles(parts: Floats, weights: Floats, shares: Floats, mixed: Floats) -> None:
    """Fill in the quantiles of each row's mixture of `parts` (rows, parts, shares).

    A row's `weights` add up to 1. A part without weight is not read.
    """
    size = len(shares)
    values, below = np.empty(parts.shape[1] * size), np.empty(parts.shape[1] * size)
    for i in range(len(parts)):
        used = np.flatnonzero(weights[i])
        passed = np.zeros(parts.shape[1], np.int64)  # of each part's quantiles
        count = len(used) * size
        for step in range(count):
            least = -1
            for part in used:
                if passed[part] < size and (least < 0 or parts[i, part, passed[part]] < values[step]):
                    least, values[step] = int(part), parts[i, part, passed[part]]
            passed[least] += 1
            below[step] = 0.0
            for part in used:
                share = _find_share(parts[i, part], passed[part], values[step], shares)
                below[step] += weights[i, part] * share
        _interpolate(shares, below[:count], values[:count], mixed[i])


@kernel
def _find_share(quantiles: Floats, passed: int, value: float, shares: Floats) -> float:
    """The share that lies below `value`, which has `passed` so many of the `quantiles`."""
    if not passed:
        return 0.0
    if value == quantiles[passed - 1]:
        return float(shares[passed - 1])
    if passed == len(shares):
        return 1.0
    way = (value - quantiles[passed - 1]) / (quantiles[passed] - quantiles[passed - 1])
    return float(shares[passed - 1] + way * (shares[passed] - shares[passed - 1]))


@kernel
def _interpolate(wanted: Floats, x: Floats, y: Floats, out: Floats) -> None:
    """As `np.interp` for rising `wanted`, which takes many seconds to compile."""
    right = 0
    for k in range(len(wanted)):
        while right < len(x) and x[right] < wanted[k]:
            right += 1
        if right == 0 or right == len(x):
            out[k] = y[max(right - 1, 0)]
        else:
            way = (wanted[k] - x[right - 1]) / (x[right] - x[right - 1])
            out[k] = min(y[right - 1] + way * (y[right] - y[right - 1]), y[right])
