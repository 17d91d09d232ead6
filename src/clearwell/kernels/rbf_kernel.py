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
    empty,
    if_above,
    inlined,
    item,
    lines,
    load,
    nearest_whole,
    power_of_two,
    put,
    splat,
    store,
    vectors_for,
    zeros,
)
from clearwell.kernels.threads import parallel_map, thread_count

_FARTHEST = 1e15  # squares of this, and their sums, stay finite
_SATURATION = 10  # D from a distance costs as much as so many columns
_WORTH_THREADS = 1e7  # pairs × columns, about 0.2 ms: below it, waking a thread costs more than it saves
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
    return rows.clip(-_FARTHEST, _FARTHEST, out=rows).astype(np.float32, order="C")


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
    """Σ weight × D over the rows, for each of the queries. No matrix is stored."""
    totals = np.zeros(len(queries))
    share = -(-len(queries) // _count_threads(len(rows) * len(queries), rows.shape[1])) or 1

    def add_up(first: int) -> None:
        part = slice(first, first + share)
        _accumulate(rows, weights, queries[part], zeros(rows.shape[1]), zeros(_RUN), totals[part])

    parallel_map(add_up, range(0, len(queries), share))
    return totals


def distinctness(rows: Floats32) -> Floats32:
    """D between every two rows: a line per row, and a column per lane."""
    tiles, D = as_tiles(rows), empty(len(rows), vectors_for(len(rows))).reshape(len(rows), -1)
    threads = _count_threads(len(rows) ** 2 // 2, rows.shape[1])
    parallel_map(lambda first: _fill_stripes(rows, tiles, first, threads, zeros(WIDTH), D), range(threads))
    return D


def _count_threads(pairs: int, columns: int) -> int:
    return thread_count() if pairs * (columns + _SATURATION) > _WORTH_THREADS else 1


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
def _measure_block(
    rows: Floats32, first: int, end: int, tiles: Floats32, block: int, out: Floats32, at: int, stride: int
) -> None:
    """From rows `first` to `end`, to one block. They go to every `stride`th vector of `out`, from `at` on.

    Each load from the block serves four rows, whose sums stay in registers.
    """
    columns = rows.shape[1]
    for p in range(first, end, 4):
        q, r, s = min(p + 1, end - 1), min(p + 2, end - 1), min(p + 3, end - 1)
        a = b = c = d = splat(0)
        for column in range(columns):
            x = load(tiles, block * columns + column)
            a = _add_square(a, x - item(rows, p * columns + column))
            b = _add_square(b, x - item(rows, q * columns + column))
            c = _add_square(c, x - item(rows, r * columns + column))
            d = _add_square(d, x - item(rows, s * columns + column))
        store(out, at + (p - first) * stride, a)
        store(out, at + (q - first) * stride, b)
        store(out, at + (r - first) * stride, c)
        store(out, at + (s - first) * stride, d)


@inlined
def _add_square(total: Lanes, x: Lanes) -> Lanes:
    return total + x * x


@kernel
def measure(rows: Floats32, tiles: Floats32, out: Floats32) -> None:
    """`squared_distances`, into `out`."""
    for first in range(0, len(rows), WIDTH):
        end = min(first + WIDTH, len(rows))
        for block in range(len(tiles)):
            _measure_block(rows, first, end, tiles, block, out, first * len(tiles) + block, len(tiles))


@kernel
def _fill_stripes(
    rows: Floats32, tiles: Floats32, first_stripe: int, stride: int, square: Floats32, D: Floats32
) -> None:
    """Fill stripes of WIDTH lines as far as the diagonal, and their mirror image. `square` is scratch."""
    length = len(tiles)
    for stripe in range(first_stripe, length, stride):
        first, end = stripe * WIDTH, min((stripe + 1) * WIDTH, len(rows))
        for block in range(stripe + 1):
            _measure_block(rows, first, end, tiles, block, square, 0, 1)
            for row in range(end - first):
                values = _saturate(load(square, row))
                store(square, row, values)
                store(D, (first + row) * length + block, values)
            for lane in range(WIDTH if block < stripe else 0):
                mirrored = (block * WIDTH + lane) * length * WIDTH + first
                for row in range(WIDTH):
                    put(D, mirrored + row, item(square, row * WIDTH + lane))


@kernel
def _accumulate(
    rows: Floats32, weights: Floats32, queries: Floats32, tile: Floats32, distances: Floats32, totals: Floats
) -> None:
    """`tile` is scratch for one block of queries, and `distances` for one run of rows."""
    columns = rows.shape[1]
    for start in range(0, len(queries), WIDTH):
        lanes = range(min(WIDTH, len(queries) - start))
        for lane in lanes:
            for column in range(columns):
                put(tile, column * WIDTH + lane, item(queries, (start + lane) * columns + column))
        for first in range(0, len(rows), _RUN):
            end, total = min(first + _RUN, len(rows)), splat(0)
            _measure_block(rows, first, end, tile, 0, distances, 0, 1)
            for row in range(end - first):
                total = total + item(weights, first + row) * _saturate(load(distances, row))
            store(distances, 0, total)
            for lane in lanes:
                totals[start + lane] += item(distances, lane)
