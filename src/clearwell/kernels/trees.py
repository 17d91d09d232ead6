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

_BARRED = -1.0  # the gain of a split that leaves too few rows on one side
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407  # of Knuth's 64-bit generator
_TOGETHER = 64  # descents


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
    state, leaps = seed, _find_leaps(2 * columns)
    draws, gains = np.empty(2 * columns), np.empty(columns)  # a draw for each threshold, then for each chance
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
        if not (varies and columns) or depth == max_depth or end - start < 2 * min_leaf:
            continue
        _find_ranges(x, rows, start, end, low, high)
        state = _draw(state, leaps, draws)
        for j in range(columns):
            put(cut, j, item(low, j) + item(draws, j) * (item(high, j) - item(low, j)))
        for i in range(start, end):
            put(excess, i, item(weights, item(rows, i)) * (item(y, item(rows, i)) - np.float32(mean)))
        _sum_left(x, excess, weights, rows, start, end, cut, left_sum, left_weight, left_count)
        for j in range(columns):
            count, left = item(left_count, j), item(left_weight, j)
            gain = item(left_sum, j) ** 2 / max(left * (weight - left), 1e-12)
            put(gains, j, gain if (min_leaf <= count) & (count <= end - start - min_leaf) else _BARRED)
        best = _choose(gains, draws[columns:], chance)
        if best < 0:  # no column that competes can split these rows
            best = _choose(gains, draws[columns:], 1.0)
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
def find_leaves(
    x: Floats32, roots: Ints, column: Wholes, value: Floats32, child: Wholes, leaves: Ints
) -> None:
    """Fill `leaves` (trees, rows) with nodes' numbers. The trees lie end to end, starting at `roots`.

    Many descents go on side by side, a level at a time, so that none waits for a branch or for memory.
    """
    own_root, own_row = np.empty(_TOGETHER, np.int64), np.empty(_TOGETHER, np.int64)
    for first in range(0, leaves.size, _TOGETHER):
        descents, moving = range(min(_TOGETHER, leaves.size - first)), x.shape[1] > 0
        tree, row = divmod(first, len(x))
        for i in descents:
            put(own_root, i, item(roots, tree))
            put(own_row, i, row * x.shape[1])
            put(leaves, first + i, item(roots, tree))
            tree, row = (tree, row + 1) if row + 1 < len(x) else (tree + 1, 0)
        while moving:
            moving = False
            for i in descents:
                node = item(leaves, first + i)
                split = item(column, node)
                right = item(x, item(own_row, i) + max(split, 0)) > item(value, node)
                below = item(own_root, i) + item(child, node) + right
                put(leaves, first + i, node + (split >= 0) * (below - node))
                moving |= split >= 0


@kernel
def _find_leaps(count: int) -> Ints:
    """The multipliers and increments that take the generator 1 to `count` steps on at once."""
    leaps = np.empty((2, count), np.int64)
    multiplier, increment = 1, 0
    for step in range(count):
        multiplier, increment = multiplier * _MULTIPLIER, increment * _MULTIPLIER + _INCREMENT
        leaps[0, step], leaps[1, step] = multiplier, increment
    return leaps


@inlined
def _draw(state: int, leaps: Ints, draws: Floats) -> int:
    """Fill `draws` with the top 24 bits of the next states, as numbers in [0, 1). Returns the last state."""
    count = len(draws)
    for step in range(count):
        later = state * item(leaps, step) + item(leaps, count + step)
        put(draws, step, np.int32((later >> 40) & 0xFFFFFF) / 0x1000000)
    last: int = state * item(leaps, count - 1) + item(leaps, 2 * count - 1)
    return last


@inlined
def _choose(gains: Floats, draws: Floats, chance: float) -> int:
    """The first column with the highest gain, of those whose draw is below `chance`; -1 if all are barred."""
    best, highest = -1, _BARRED
    for j in range(len(gains)):
        gain = item(gains, j)
        gain = gain if item(draws, j) < chance else _BARRED
        if gain > highest:
            best, highest = j, gain
    return best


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
