"""The Gaussian kernel K, in single precision, held as the *distinctness* D = 1 - K.

D keeps its digits where γ is small and K is all but 1.

One side of each product is `rows`, of shape (count, columns). The other is `tiles`, of shape
(blocks, columns, WIDTH): the same numbers with one row to each lane. A lane never sees its neighbours,
so a row's result does not depend on which rows come with it.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from clearwell.arrays import Floats, Floats32
from clearwell.kernels.jit import kernel
from clearwell.kernels.lanes import WIDTH, aligned, load, padded, saturate, splat, store
from clearwell.kernels.threads import spread, thread_count

_FARTHEST = 1e15  # squares of this, and their sums, stay finite
_WORTH_THREADS = 4e6  # rows × rows × columns: below it, waking a thread costs more than it saves
_RUN = 64  # terms summed in single precision before they join the total


def middle(X: Floats) -> Floats:
    """A point among the rows that no outlier can drag away. Measuring from it spares digits."""
    sample = np.sort(X[:: 1 + len(X) // 32], axis=0)
    return np.array(sample[len(sample) // 2])


def as_rows(X: Floats, origin: Floats, gamma: float) -> Floats32:
    """X, stretched so that K = 2^-(squared distance)."""
    rows = X - origin
    rows *= math.sqrt(gamma / math.log(2))
    return rows.clip(-_FARTHEST, _FARTHEST, out=rows).astype(np.float32)


def as_tiles(rows: Floats32) -> Floats32:
    tiles = aligned(padded(len(rows)) // WIDTH, rows.shape[1], WIDTH)
    _transpose(rows, tiles)
    return tiles


def squared_distances(rows: Floats32, tiles: Floats32) -> Floats32:
    """A matrix with a line per row, and a column per lane."""
    out = aligned(len(rows), len(tiles) * WIDTH)
    measure(rows, tiles, out)
    return out


def weighted_sums(rows: Floats, weights: Floats, queries: Floats, origin: Floats, gamma: float) -> Floats:
    """Σ weight × D over the rows, for each of the queries."""
    totals = np.zeros(padded(len(queries)))
    add_weighted(as_rows(rows, origin, gamma), weights, as_tiles(as_rows(queries, origin, gamma)), totals)
    return totals[: len(queries)]


def add_weighted(rows: Floats32, weights: Floats, tiles: Floats32, totals: Floats) -> None:
    """To each lane's total, add Σ weight × D over the rows. No matrix is stored."""
    singles = np.zeros(padded(len(rows)), np.float32)
    singles[: len(rows)] = weights
    spread(
        lambda part: _accumulate(rows, singles, tiles[part], totals[part.start * WIDTH :]),
        _shares(len(tiles), len(rows) * tiles.size),
    )


def distinctness(rows: Floats32) -> Floats32:
    """D between every two rows: a line per row, and a column per lane."""
    tiles, D = as_tiles(rows), aligned(len(rows), padded(len(rows)))

    def fill(part: slice) -> None:
        measure(rows[part], tiles, D[part])
        to_distinctness(D[part], 1.0, D[part])

    spread(fill, _shares(len(rows), len(rows) * tiles.size))
    return D


def _shares(count: int, work: int) -> list[slice]:
    share = -(-count // (thread_count() if work > _WORTH_THREADS else 1))
    return [slice(first, first + share) for first in range(0, count, share)]


@kernel
def to_distinctness(distances: Floats32, stretch: float, out: Floats32) -> None:
    """D from squared distances, for `stretch` times the γ that they were measured with."""
    for at in range(0, distances.size, WIDTH):
        store(out, at, saturate(load(distances, at) * splat(stretch)))


@kernel
def _transpose(rows: Floats32, tiles: Floats32) -> None:
    for block in range(len(tiles)):
        for lane in range(WIDTH):
            row = block * WIDTH + lane
            for column in range(rows.shape[1]):
                tiles[block, column, lane] = rows[row, column] if row < len(rows) else 0.0


@register_jitable(inline="always")  # type: ignore[untyped-decorator]
def _four_distances(rows: Floats32, p: int, q: int, r: int, s: int, tiles: Floats32, block: int) -> Any:
    """From four rows to one block. Four at a time, each load from the block is used four times."""
    a = b = c = d = splat(0)
    for column in range(rows.shape[1]):
        x = load(tiles, (block * rows.shape[1] + column) * WIDTH)
        da, db = x - splat(rows[p, column]), x - splat(rows[q, column])
        dc, dd = x - splat(rows[r, column]), x - splat(rows[s, column])
        a, b, c, d = a + da * da, b + db * db, c + dc * dc, d + dd * dd
    return a, b, c, d


@kernel
def measure(rows: Floats32, tiles: Floats32, out: Floats32) -> None:
    """`squared_distances`, into `out`."""
    last, length = len(rows) - 1, out.shape[1]
    for p in range(0, len(rows), 4):
        q, r, s = p + (p + 1 <= last), p + 2 * (p + 2 <= last), p + 3 * (p + 3 <= last)
        for block in range(len(tiles)):
            a, b, c, d = _four_distances(rows, p, q, r, s, tiles, block)
            store(out, p * length + block * WIDTH, a)
            store(out, q * length + block * WIDTH, b)
            store(out, r * length + block * WIDTH, c)
            store(out, s * length + block * WIDTH, d)


@kernel
def _accumulate(rows: Floats32, weights: Floats32, tiles: Floats32, totals: Floats) -> None:
    last, sums = len(rows) - 1, np.empty(WIDTH, np.float32)
    for block in range(len(tiles)):
        for start in range(0, len(rows), _RUN):
            total = splat(0)
            for p in range(start, start + _RUN if start + _RUN <= last else last + 1, 4):
                q, r, s = p + (p + 1 <= last), p + 2 * (p + 2 <= last), p + 3 * (p + 3 <= last)
                a, b, c, d = _four_distances(rows, p, q, r, s, tiles, block)
                total += splat(weights[p]) * saturate(a) + splat(weights[p + 1]) * saturate(b)
                total += splat(weights[p + 2]) * saturate(c) + splat(weights[p + 3]) * saturate(d)
            store(sums, 0, total)
            for lane in range(WIDTH):
                totals[block * WIDTH + lane] += sums[lane]
