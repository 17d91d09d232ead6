"""Regression trees with random thresholds (Geurts, Ernst and Wehenkel, 2006).

A tree is three arrays over its nodes. `column` is the split's column, or -1 at a leaf; `value` is the
threshold, or the leaf's prediction; `child` is the left child, and the right one follows it.
"""

import numpy as np
from numpy.typing import NDArray

from clearwell.arrays import Floats, Floats32, Ints
from clearwell.kernels.jit import kernel
from clearwell.kernels.simd import WIDTH, if_above, inlined, item, load, put, splat, store

Wholes = NDArray[np.signedinteger]


@kernel
def grow(
    x: Floats32,
    columns: int,
    y: Floats32,
    weights: Floats32,
    rows: Ints,
    chance: float,
    min_leaf: int,
    max_depth: int,
    seed: int,
    column: Wholes,
    value: Floats32,
    child: Wholes,
) -> int:
    """Grow a tree on `rows`, which it reorders, and return its number of nodes.

    At each node each column competes with the given `chance`, at one random threshold. The rows of `x`
    are padded from their `columns` to whole vectors.
    """
    work, excess = np.zeros((6, x.shape[1]), np.float32), np.empty(len(rows), np.float32)
    low, high, cut, left_sum, left_weight, left_count = work[0], work[1], work[2], work[3], work[4], work[5]
    stack = np.zeros((max_depth + 2, 4), np.int64)  # node, start, end, depth
    stack[0, 2] = len(rows)
    pending = nodes = 1
    state = seed
    while pending:
        pending -= 1
        node, start, end, depth = stack[pending, 0], stack[pending, 1], stack[pending, 2], stack[pending, 3]
        total = weight = 0.0
        varies = False
        for i in range(start, end):
            row = item(rows, i)
            total += item(weights, row) * item(y, row)
            weight += item(weights, row)
            varies |= item(y, row) != item(y, item(rows, start))
        mean = total / weight
        column[node], value[node], child[node] = -1, mean, 0
        if not varies or depth == max_depth or end - start < 2 * min_leaf:
            continue
        _find_ranges(x, rows, start, end, low, high)
        for j in range(columns):
            state, draw = _uniform(state)
            cut[j] = low[j] + draw * (high[j] - low[j])
        for i in range(start, end):
            put(excess, i, item(weights, item(rows, i)) * (item(y, item(rows, i)) - np.float32(mean)))
        _sum_left(x, excess, weights, rows, start, end, cut, left_sum, left_weight, left_count)
        best, best_gain, best_competes = -1, 0.0, False
        for j in range(columns):
            state, draw = _uniform(state)
            if min_leaf <= left_count[j] <= end - start - min_leaf:
                competes = draw < chance
                gain = left_sum[j] ** 2 / max(left_weight[j] * (weight - left_weight[j]), 1e-12)
                if best < 0 or competes > best_competes or (competes == best_competes and gain > best_gain):
                    best, best_gain, best_competes = j, gain, competes
        if best < 0:
            continue
        middle = start
        for i in range(start, end):
            row = item(rows, i)
            put(rows, i, item(rows, middle))
            put(rows, middle, row)
            middle += item(x, row * x.shape[1] + best) <= item(cut, best)
        column[node], value[node], child[node] = best, cut[best], nodes
        for side in range(2):
            stack[pending, 0], stack[pending, 3] = nodes, depth + 1
            stack[pending, 1] = middle if side else start
            stack[pending, 2] = end if side else middle
            pending += 1
            nodes += 1
    return nodes


@kernel
def leaves(x: Floats32, roots: Ints, column: Wholes, value: Floats32, child: Wholes, out: Floats) -> None:
    """Fill `out` (rows, trees) with predictions. The trees lie end to end, starting at `roots`."""
    for tree in range(len(roots)):
        for row in range(len(x)):
            node = roots[tree]
            while column[node] >= 0:
                node = roots[tree] + child[node] + (x[row, column[node]] > value[node])
            out[row, tree] = value[node]


@kernel
def _uniform(state: int) -> tuple[int, float]:
    """One step of Knuth's 64-bit congruential generator, and its top 24 bits as a number in [0, 1)."""
    state = state * 6364136223846793005 + 1442695040888963407
    return state, ((state >> 40) & 0xFFFFFF) / 0x1000000


@inlined
def _find_ranges(x: Floats32, rows: Ints, start: int, end: int, low: Floats32, high: Floats32) -> None:
    line = x.shape[1] // WIDTH
    for at in range(line):
        least = most = load(x, item(rows, start) * line + at)
        for i in range(start + 1, end):
            values = load(x, item(rows, i) * line + at)
            least, most = if_above(least, values, values, least), if_above(values, most, values, most)
        store(low, at, least)
        store(high, at, most)


@inlined
def _sum_left(
    x: Floats32,
    excess: Floats32,
    weights: Floats32,
    rows: Ints,
    start: int,
    end: int,
    cut: Floats32,
    sums: Floats32,
    weight: Floats32,
    count: Floats32,
) -> None:
    """What lies at or below each column's `cut`, for a vector of columns at a time."""
    line = x.shape[1] // WIDTH
    for at in range(line):
        threshold = load(cut, at)
        left_sum = left_weight = left_count = splat(0)
        for i in range(start, end):
            row = item(rows, i)
            left = if_above(load(x, row * line + at), threshold, 0, 1)
            left_sum = left_sum + left * item(excess, i)
            left_weight = left_weight + left * item(weights, row)
            left_count = left_count + left
        store(sums, at, left_sum)
        store(weight, at, left_weight)
        store(count, at, left_count)
