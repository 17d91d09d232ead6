"""The Gaussian kernel K, in single precision, held as the *distinctness* D = 1 - K.

D keeps its digits where γ is small and K is all but 1.

One side of each product is `rows`, of shape (count, columns). The other is `tiles`, of shape
(blocks, columns, WIDTH): the same numbers with one row to each lane. A lane never sees its neighbours,
so a row's result does not depend on which rows come with it.
"""

import math

import numpy as np

from clearwell.arrays import Floats, Floats32
from clearwell.kernels.jit import kernel
from clearwell.kernels.simd import (
    WIDTH,
    Lanes,
    if_above,
    inlined,
    item,
    lines,
    load,
    nearest_whole,
    power_of_two,
    splat,
    store,
    vectors_for,
    zeros,
)
from clearwell.kernels.threads import parallel_map, thread_count

_FARTHEST = 1e15  # squares of this, and their sums, stay finite
_WORTH_THREADS = 4e6  # rows × rows × columns: below it, waking a thread costs more than it saves
_RUN = 96  # terms summed in single precision before they join the total
# (2^f - 1) / f on [-1/2, 1/2], interpolated at Chebyshev points.
_SERIES = (0.693147188, 0.240226508, 0.0555035711, 0.00961808256, 0.00133908634, 0.000154531629)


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
    tiles = zeros(vectors_for(len(rows)), rows.shape[1])
    _transpose(rows, tiles)
    return tiles


def squared_distances(rows: Floats32, tiles: Floats32) -> Floats32:
    """A matrix with a line per row, and a column per lane."""
    out = lines(len(rows), len(tiles) * WIDTH)
    measure(rows, tiles, out)
    return out


def weighted_sums(rows: Floats32, weights: Floats32, queries: Floats32) -> Floats:
    """Σ weight × D over the rows, for each of the queries."""
    totals = np.zeros(vectors_for(len(queries)) * WIDTH)
    add_weighted(rows, weights, as_tiles(queries), totals)
    return totals[: len(queries)]


def add_weighted(rows: Floats32, weights: Floats32, tiles: Floats32, totals: Floats) -> None:
    """To each lane's total, add Σ weight × D over the rows. No matrix is stored."""
    parallel_map(
        lambda part: _accumulate(rows, weights, tiles[part], zeros(_RUN), totals[part.start * WIDTH :]),
        _shares(len(tiles), len(rows) * tiles.size),
    )


def distinctness(rows: Floats32) -> Floats32:
    """D between every two rows: a line per row, and a column per lane."""
    tiles, D = as_tiles(rows), lines(len(rows), len(rows))

    def fill(part: slice) -> None:
        measure(rows[part], tiles, D[part])
        to_distinctness(D[part], 1.0, D[part])

    parallel_map(fill, _shares(len(rows), len(rows) * tiles.size))
    return D


def _shares(count: int, work: int) -> list[slice]:
    share = -(-count // (thread_count() if work > _WORTH_THREADS else 1))
    return [slice(first, first + share) for first in range(0, count, share)]


@kernel
def to_distinctness(distances: Floats32, stretch: float, out: Floats32) -> None:
    """D from squared distances, for `stretch` times the γ that they were measured with."""
    for at in range(distances.size // WIDTH):
        store(out, at, _saturate(load(distances, at) * stretch))


@inlined
def _saturate(x: Lanes) -> Lanes:
    """1 - 2^-x for x >= 0, to full relative precision even where x is tiny."""
    exponent = 0 - if_above(64, x, x, 64)
    whole = nearest_whole(exponent)
    power, f = power_of_two(whole), exponent - whole
    a, b, c, d, e, g = _SERIES
    return (1 - power) - power * (f * (a + f * (b + f * (c + f * (d + f * (e + f * g))))))


@kernel
def _transpose(rows: Floats32, tiles: Floats32) -> None:
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            tiles[row // WIDTH, column, row % WIDTH] = rows[row, column]


@inlined
def _three_distances(rows: Floats32, p: int, q: int, r: int, tiles: Floats32, block: int) -> Lanes:
    """From three rows to one block, each load from which serves all three. A fourth would spill registers."""
    a = b = c = splat(0)
    columns = rows.shape[1]
    for column in range(columns):
        x = load(tiles, block * columns + column)
        da = x - item(rows, p * columns + column)
        db = x - item(rows, q * columns + column)
        dc = x - item(rows, r * columns + column)
        a, b, c = a + da * da, b + db * db, c + dc * dc
    return a, b, c


@kernel
def measure(rows: Floats32, tiles: Floats32, out: Floats32) -> None:
    """`squared_distances`, into `out`."""
    last, length = len(rows) - 1, len(tiles)
    for p in range(0, len(rows), 3):
        q, r = min(p + 1, last), min(p + 2, last)
        for block in range(len(tiles)):
            a, b, c = _three_distances(rows, p, q, r, tiles, block)
            store(out, p * length + block, a)
            store(out, q * length + block, b)
            store(out, r * length + block, c)


@kernel
def _accumulate(
    rows: Floats32, weights: Floats32, tiles: Floats32, distances: Floats32, totals: Floats
) -> None:
    """`distances` is scratch for one run of rows."""
    for block in range(len(tiles)):
        for start in range(0, len(rows), _RUN):
            run, total = rows[start : start + _RUN], splat(0)
            measure(run, tiles[block : block + 1], distances)
            for row in range(len(run)):
                total = total + item(weights, start + row) * _saturate(load(distances, row))
            store(distances, 0, total)
            for lane in range(WIDTH):
                totals[block * WIDTH + lane] += item(distances, lane)
