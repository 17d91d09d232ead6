"""Training by shuffled mini-batches, as for the recurrent cells."""

import math
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Floats, Floats32, Ints
from clearwell.kernels.jit import kernel
from clearwell.kernels.networks.phases import to_phase_gradient, to_weights
from clearwell.kernels.networks.team import Team, backpropagate_batch
from clearwell.kernels.networks.updates import Updater, update
from clearwell.kernels.simd import inlined, item, padded, put


class Trainee(NamedTuple):
    """What is trained: weights, or the phases that stand for them if there are `activities`."""

    parameters: Floats32
    activities: Ints
    gradient: Floats32
    weights: Floats32
    sines: Floats32


def new_trainee(start: Floats, activities: Ints | None = None) -> Trainee:
    parameters, gradient = padded(len(start)), padded(len(start))
    parameters[: len(start)] = start
    if activities is None:
        return Trainee(parameters, np.empty(0, np.int64), gradient, parameters, padded(0))
    return Trainee(parameters, activities, gradient, padded(len(activities)), padded(len(activities)))


@kernel
def train(
    team: Team, trainee: Trainee, updater: Updater, seed: Ints, losses: Floats, first: int, end: int
) -> int:
    """Run epochs `first` to `end`. Returns how many are done in all: under `end` if training diverged.

    An epoch's loss is the mean over its batches, each before its update. `seed` holds the shuffle's
    state, or is empty to keep the order.
    """
    parameters, activities, gradient, weights, sines = trainee
    count = len(team.table)
    step = first * ((count + team.size - 1) // team.size)
    for epoch in range(first, end):
        if len(seed):
            _shuffle(team.order, seed)
        squares = 0.0
        for start in range(0, count, team.size):
            size = min(team.size, count - start)
            if len(activities):
                to_weights(parameters, activities, weights, sines)
            squares += size * backpropagate_batch(team, weights, start, size, gradient)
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
