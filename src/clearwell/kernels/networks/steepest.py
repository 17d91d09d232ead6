"""Full-batch steepest descent, as for the wavelet network and the BP network that it is compared with.

A wavelet unit's input, (W·x - b)/a, is an ordinary layer's with weights W/a and bias -b/a.
"""

import math
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Floats, Floats32
from clearwell.kernels.jit import kernel
from clearwell.kernels.networks.team import Team, backpropagate
from clearwell.kernels.simd import inlined, item, put

_LEAST_DILATION = 0.001


class Slope(NamedTuple):
    """A run so far. The parameters are W (inputs by units), b, v, the read-out's bias and a, in order."""

    units: int
    penalty: float  # the loss is the mean squared error plus this times the engine's squared weights
    parameters: Floats
    gradient: Floats
    free: Floats  # 1 for each parameter that is trained, else 0
    trial: Floats
    weights: Floats32  # the trial, as the engine takes it
    weight_gradient: Floats32
    rate: Floats  # one number, which multiplies the loss's gradient
    losses: Floats  # entry k is the loss after k epochs


def new_slope(start: Floats, free: Floats, units: int, penalty: float, rate: float, epochs: int) -> Slope:
    weights, slopes = np.zeros((2, len(start) - units), np.float32)
    gradient, losses = np.zeros(len(start)), np.zeros(epochs + 1)
    return Slope(
        int(units),
        float(penalty),
        start.copy(),
        gradient,
        free,
        start.copy(),
        weights,
        slopes,
        np.array([rate]),
        losses,
    )


def weights_of(run: Slope) -> Floats:
    """The parameters, as the engine takes them."""
    dilations, weights = run.parameters[-run.units :], run.parameters[: -run.units].copy()
    layer = weights[: -run.units - 1].reshape(-1, run.units)
    layer /= dilations
    layer[-1] *= -1
    return weights


@kernel
def descend(team: Team, run: Slope, tolerance: float, guarded: bool, first: int, end: int) -> int:
    """Run epochs `first` to `end`. Returns how many are done in all: under `end` if training is over.

    If `guarded`, a step that raises the loss is taken back and the rate halved.
    """
    parameters, trial, losses = run.parameters, run.trial, run.losses
    if first == 0:
        losses[0] = _try(team, run)
        _accept(run)
    for epoch in range(first, end):
        if epoch and 0 < abs(losses[epoch - 1] - losses[epoch]) < tolerance * losses[epoch - 1]:
            return epoch
        if not math.isfinite(losses[epoch]):
            return epoch
        rate = run.rate[0]
        for index in range(len(trial)):
            trial[index] = parameters[index] - rate * run.free[index] * run.gradient[index]
        for index in range(len(trial) - run.units, len(trial)):
            trial[index] = math.copysign(max(abs(trial[index]), _LEAST_DILATION), trial[index])
        loss = _try(team, run)
        if guarded and not loss <= losses[epoch]:
            losses[epoch + 1] = losses[epoch]
            run.rate[0] = rate / 2
        else:
            losses[epoch + 1] = loss
            _accept(run)
    return end


@inlined
def _try(team: Team, run: Slope) -> float:
    _to_weights(run.trial, run.units, run.weights)
    loss = backpropagate(team, run.weights, run.weight_gradient)
    for index in range(len(run.weights) if run.penalty else 0):
        weight = item(run.weights, index)
        loss += run.penalty * weight * weight
        put(run.weight_gradient, index, item(run.weight_gradient, index) + 2 * run.penalty * weight)
    return loss


@inlined
def _to_weights(parameters: Floats, units: int, weights: Floats32) -> None:
    read_out = len(weights) - units - 1
    for unit in range(units):
        scale = 1 / item(parameters, len(weights) + unit)
        for index in range(unit, read_out - units, units):
            put(weights, index, scale * item(parameters, index))
        put(weights, read_out - units + unit, -scale * item(parameters, read_out - units + unit))
    for index in range(read_out, len(weights)):
        put(weights, index, item(parameters, index))


@inlined
def _accept(run: Slope) -> None:
    """Move to the trial, and turn the gradient by the engine's weights into that by the parameters."""
    units, weights, slopes, gradient = run.units, run.weights, run.weight_gradient, run.gradient
    read_out = len(weights) - units - 1
    for index in range(len(run.trial)):
        put(run.parameters, index, item(run.trial, index))
    for unit in range(units):
        scale, stretch = 1 / item(run.trial, len(weights) + unit), 0.0
        for index in range(unit, read_out, units):
            put(gradient, index, scale * item(slopes, index))
            stretch += item(slopes, index) * item(weights, index)
        put(gradient, read_out - units + unit, -item(gradient, read_out - units + unit))
        put(gradient, len(weights) + unit, -scale * stretch)
    for index in range(read_out, len(weights)):
        put(gradient, index, item(slopes, index))
