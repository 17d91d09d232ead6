"""Training by shuffled mini-batches, as for the recurrent cells."""

import math
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Floats, Floats32, Ints
from clearwell.kernels.jit import kernel
from clearwell.kernels.networks.engine import Rows
from clearwell.kernels.networks.phases import to_phase_gradient, to_weights
from clearwell.kernels.networks.team import Team, backpropagate
from clearwell.kernels.networks.updates import Updater, update
from clearwell.kernels.simd import CACHE_LINE, WIDTH, inlined, item, padded, prefetch, put, vectors_for, zeros

_FETCHED_AHEAD = 8  # rows: the processor cannot foresee a shuffled order


class Batches(NamedTuple):
    """Training rows, each with its inputs and then its target, and the order in which they are taken."""

    rows: Floats32
    order: Ints
    seed: Ints  # the shuffle's state; empty, to keep the order


class Trainee(NamedTuple):
    """What is trained: weights, or the phases that stand for them if there are `activities`."""

    parameters: Floats32
    activities: Ints
    gradient: Floats32
    weights: Floats32
    sines: Floats32


def new_batches(rows: Floats32, random: np.random.Generator | None) -> Batches:
    seed = random.integers(2**63, size=1) if random else np.empty(0, np.int64)
    return Batches(rows, np.arange(len(rows)), seed)


def new_batch(rows: Floats32, size: int) -> Rows:
    """Room for the batch in hand, over which the team is formed."""
    size = min(int(size), len(rows))
    return Rows(zeros(vectors_for(size), rows.shape[1] + 1), size)


def new_trainee(start: Floats, activities: Ints | None = None) -> Trainee:
    parameters, gradient = padded(len(start)), padded(len(start))
    parameters[: len(start)] = start
    if activities is None:
        return Trainee(parameters, np.empty(0, np.int64), gradient, parameters, padded(0))
    return Trainee(parameters, activities, gradient, padded(len(activities)), padded(len(activities)))


@kernel
def train(
    team: Team,
    trainee: Trainee,
    batches: Batches,
    updater: Updater,
    losses: Floats,
    first: int,
    end: int,
) -> int:
    """Run epochs `first` to `end`. Returns how many are done in all: under `end` if training diverged.

    An epoch's loss is the mean over its batches, each before its update.
    """
    parameters, activities, gradient, weights, sines = trainee
    count = len(batches.rows)
    step = first * ((count + team.size - 1) // team.size)
    for epoch in range(first, end):
        if len(batches.seed):
            _shuffle(batches.order, batches.seed)
        squares = 0.0
        for start in range(0, count, team.size):
            size = min(team.size, count - start)
            _gather(batches, start, size, team.tiles)
            if len(activities):
                to_weights(parameters, activities, weights, sines)
            squares += size * backpropagate(team, weights, size, gradient)
            if len(activities):
                to_phase_gradient(gradient, activities, sines)
            step += 1
            update(updater, step, parameters, gradient)
        losses[epoch] = squares / count
        if not math.isfinite(squares):
            return epoch
    return end


@inlined
def _shuffle(order: Ints, seed: Ints) -> None:
    """Fisher and Yates's, on the high bits of Knuth's generator. NumPy's would take a fifth of the time."""
    state = item(seed, 0)
    for last in range(1, len(order)):
        state = np.int64(np.uint64(state) * np.uint64(6364136223846793005) + np.uint64(1442695040888963407))
        other = ((state >> 32 & 0xFFFFFFFF) * (last + 1)) >> 32
        moved = item(order, other)
        put(order, other, item(order, last))
        put(order, last, moved)
    put(seed, 0, state)


@inlined
def _gather(batches: Batches, start: int, size: int, tiles: Floats32) -> None:
    rows, columns = batches.rows, batches.rows.shape[1]
    for index in range(len(tiles) * WIDTH):
        source = item(batches.order, start + min(index, size - 1)) * columns
        later = item(batches.order, min(start + index + _FETCHED_AHEAD, len(rows) - 1)) * columns
        for column in range(0, columns + CACHE_LINE - 1, CACHE_LINE):
            prefetch(rows, later + column)
        lane = index // WIDTH * (columns + 1) * WIDTH + index % WIDTH
        for column in range(columns):
            put(tiles, lane + column * WIDTH, item(rows, source + column))
        put(tiles, lane + columns * WIDTH, index < size)
