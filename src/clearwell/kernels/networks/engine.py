"""Running a network forwards, and backwards through time for the gradient of its mean squared error.

Rows come in *tiles* of `WIDTH`. A tile holds a vector for each step's each input, then the targets, then
a 1 for each lane that holds a row. No lane affects another, so a prediction never depends on its neighbours.
"""

import math
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Floats, Floats32, Ints
from clearwell.kernels.jit import kernel
from clearwell.kernels.networks.functions import sigmoid
from clearwell.kernels.networks.graph import Network, Op
from clearwell.kernels.networks.operations import backward, forward
from clearwell.kernels.networks.products import add_gradient
from clearwell.kernels.simd import (
    CACHE_LINE,
    WIDTH,
    Lanes,
    if_above,
    inlined,
    item,
    load,
    prefetch,
    put,
    splat,
    store,
    total,
    vectors_for,
    zeros,
)

_FETCHED_AHEAD = 8  # rows: the processor cannot foresee a shuffled order
_NOTHING = np.empty(0, np.float32)


class TiledRows(NamedTuple):
    tiles: Floats32
    size: int  # how many rows they hold


def tiled(rows: Floats, targets: Floats | float = 0.0) -> TiledRows:
    """Rows of shape (rows, features) or (rows, steps, features), as tiles."""
    count, columns = len(rows), math.prod(rows.shape[1:])
    padded = np.zeros((vectors_for(count) * WIDTH, columns + 2), np.float32)
    padded[:count, :-2], padded[:count, -2], padded[:count, -1] = rows.reshape(count, columns), targets, 1
    tiles = zeros(vectors_for(count), columns + 2)
    tiles[:] = padded.reshape(len(tiles), WIDTH, columns + 2).transpose(0, 2, 1)
    return TiledRows(tiles, count)


def empty_batch(table: Floats32, size: int) -> TiledRows:
    """Room for up to `size` rows of a table, each of which has its inputs and then its target."""
    size = min(int(size), len(table))
    return TiledRows(zeros(vectors_for(size), table.shape[1] + 1), size)


@inlined
def gather(table: Floats32, order: Ints, start: int, size: int, tiles: Floats32) -> None:
    """Put into `tiles` the `size` rows that `order` lists from `start` on."""
    columns, last = table.shape[1], len(order) - 1
    for index in range((size + WIDTH - 1) // WIDTH * WIDTH):
        source = item(order, min(start + index, start + size - 1, last)) * columns
        later = item(order, min(start + index + _FETCHED_AHEAD, last)) * columns
        for column in range(0, columns + CACHE_LINE - 1, CACHE_LINE):
            prefetch(table, later + column)
        lane = index // WIDTH * (columns + 1) * WIDTH + index % WIDTH
        for column in range(columns):
            put(tiles, lane + column * WIDTH, item(table, source + column))
        put(tiles, lane + columns * WIDTH, index < size)


def outputs(network: Network, weights: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Each row's prediction, and the values from which the read-out makes it."""
    tiles = tiled(rows).tiles
    kept = zeros(len(tiles), 1 + network.ops[-1, 5])
    evaluate(network, weights.astype(np.float32), tiles, len(rows), _NOTHING, kept)
    table = kept.transpose(0, 2, 1).reshape(len(tiles) * WIDTH, -1)[: len(rows)].astype(np.float64)
    return table[:, 0].copy(), table[:, 1:]


def errors(network: Network, candidates: Floats, rows: TiledRows) -> Floats:
    """The mean squared error with each row of `candidates` as the weights."""
    given = rows.tiles, rows.size, _NOTHING, rows.tiles[:0]
    return np.array(
        [evaluate(network, weights, *given) for weights in candidates.astype(np.float32, order="C")]
    )


@kernel
def evaluate(
    network: Network, weights: Floats32, tiles: Floats32, rows: int, gradient: Floats32, kept: Floats32
) -> float:
    """The mean squared error over the first `rows` rows. Fills `gradient` and `kept` unless empty."""
    ops, sources, carried, steps, features, frequency, frames, memory, slopes, read_out = network
    last = len(ops) - 1
    activation, _, _, listed, count, live, start, _ = _op(ops, last)
    tile_count, columns = (rows + WIDTH - 1) // WIDTH, tiles.shape[1]
    for index in range(len(gradient)):
        put(gradient, index, 0.0)

    squares, used = 0.0, 0
    for tile in range(tile_count):
        for step in range(steps):
            frame = item(frames, used + step)
            for feature in range(features):
                store(memory, frame + 1 + feature, load(tiles, tile * columns + step * features + feature))
            for index in range(last):
                forward(memory, frame, sources, weights, _op(ops, index), frequency)
        used += steps

        frame, weighted = item(frames, used - 1), splat(0.0)
        for row in range(count):
            weighted = weighted + item(weights, start + row) * load(
                memory, frame + item(sources, listed + row)
            )
        output, slope = _read_out(activation, weighted)
        error = (output - load(tiles, (tile + 1) * columns - 2)) * load(tiles, (tile + 1) * columns - 1)
        squares += total(error * error)
        if len(kept):
            store(kept, tile * (1 + live), output)
            for row in range(live):
                store(kept, tile * (1 + live) + 1 + row, load(memory, frame + item(sources, listed + row)))
        if not len(gradient):
            used = 0
            continue

        delta = error * slope * (2 / rows)
        for index in range(len(carried)):  # every other slope was cleared as it was passed back
            store(slopes, item(carried, index), 0.0)
        for row in range(count):
            source = item(sources, listed + row)
            earlier = load(read_out, row) if tile else splat(0.0)
            store(read_out, row, earlier + delta * load(memory, frame + source))
            store(slopes, source, delta * item(weights, start + row))
        for step in range(steps):
            frame = item(frames, used - 1 - step)
            for index in range(last):
                backward(memory, frame, sources, weights, _op(ops, last - 1 - index), slopes)

        if used == len(frames) or tile == tile_count - 1:
            for index in range(last):
                if _op(ops, index)[0] <= Op.RELU:
                    add_gradient(memory, frames, used, sources, _op(ops, index), gradient)
            used = 0

    for row in range(count if len(gradient) else 0):
        put(gradient, start + row, total(load(read_out, row)))
    return squares / rows


@inlined
def _op(ops: Ints, index: int) -> tuple[int, ...]:
    at = 8 * index
    kind, result, units = item(ops, at), item(ops, at + 1), item(ops, at + 2)
    a, b, c = item(ops, at + 3), item(ops, at + 4), item(ops, at + 5)
    return kind, result, units, a, b, c, item(ops, at + 6), item(ops, at + 7)


@inlined
def _read_out(activation: int, weighted: Lanes) -> tuple[Lanes, Lanes]:
    """The activation's value and slope."""
    if activation == Op.SIGMOID:
        value = sigmoid(weighted)
        return value, value * (1 - value)
    if activation == Op.RELU:
        return if_above(0, weighted, 0, weighted), if_above(weighted, 0, 1, 0)
    return weighted, splat(1.0)
