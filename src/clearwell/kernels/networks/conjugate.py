"""Polak-Ribière conjugate gradients with Charalambous's line search, as MATLAB's traincgp has them."""

import math
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Floats, Floats32
from clearwell.kernels.jit import kernel
from clearwell.kernels.networks.team import Team, backpropagate
from clearwell.kernels.simd import (
    WIDTH,
    inlined,
    item,
    load,
    put,
    splat,
    store,
    total,
    vectors_for,
    zeros,
)

_FIRST_STEP = 0.01
_MAX_TRIALS = 50


class Descent(NamedTuple):
    """A run so far. The loss is the mean squared error plus `penalty` times the sum of squared weights."""

    penalty: float
    weight_count: int
    weights: Floats32
    gradient: Floats32
    direction: Floats32
    trial: Floats32
    trial_gradient: Floats32
    next_gradient: Floats32
    line: Floats  # the line search's first step and tolerance, which it carries from epoch to epoch
    losses: Floats  # entry k is the loss after k epochs


def new_descent(start: Floats, penalty: float, epochs: int) -> Descent:
    vectors = zeros(6, vectors_for(len(start))).reshape(6, -1)
    vectors[0, : len(start)] = start
    line = np.array([_FIRST_STEP, _FIRST_STEP / 20])
    return Descent._make([float(penalty), len(start), *vectors, line, np.zeros(epochs + 1)])


@kernel
def descend(team: Team, run: Descent, goal: float, first: int, end: int) -> int:
    """Run epochs `first` to `end`. Returns how many are done in all: under `end` if training is over."""
    weights, gradient, direction, losses = run.weights, run.gradient, run.direction, run.losses
    if first == 0:
        losses[0] = _try(team, run, 0.0, gradient)
    for epoch in range(first, end):
        squared = _dot(gradient, gradient)
        if not (losses[epoch] > goal and math.sqrt(squared) > 1e-10):
            return epoch
        length = math.sqrt(_dot(direction, direction))
        if not _dot(gradient, direction) < -0.001 * math.sqrt(squared) * length:
            _combine(direction, 0.0, direction, -1.0, gradient)
            length = math.sqrt(squared)

        step, loss = _line_search(team, run, length, epoch)
        if step == 0 or not loss <= losses[epoch]:
            return epoch
        losses[epoch + 1] = loss
        _combine(weights, 1.0, weights, step / length, direction)
        change = _dot(run.next_gradient, run.next_gradient) - _dot(gradient, run.next_gradient)
        z = change / squared if (epoch + 1) % run.weight_count else 0.0
        _copy(gradient, run.next_gradient)
        _combine(direction, z, direction, -1.0, gradient)
    return end


@inlined
def _line_search(team: Team, run: Descent, length: float, epoch: int) -> tuple[float, float]:
    """How far to go along the direction, and the loss there. The gradient there is left in `next_gradient`.

    The minimum is bracketed by steps a and b, with values fa, fb and slopes sa, sb. m is the lower of them.
    """
    delta, tolerance = item(run.line, 0), item(run.line, 1)
    f0, s0 = item(run.losses, epoch), _dot(run.gradient, run.direction) / length
    if epoch == 0:
        delta = max(delta, 2 * f0 / abs(s0))
    a, fa, sa = b, fb, sb = m, fm, sm = 0.0, f0, s0
    for _ in range(_MAX_TRIALS):
        c = a + delta
        fc = _try(team, run, c / length, run.trial_gradient)
        sc = _dot(run.trial_gradient, run.direction) / length
        if c > b:
            a, fa, sa, b, fb, sb = b, fb, sb, c, fc, sc
        elif sc > 0 or fc > fa:
            b, fb, sb = c, fc, sc
        else:
            a, fa, sa = c, fc, sc
        m, fm, sm = (a, fa, sa) if fa < fb else (b, fb, sb)
        if b - a <= tolerance or (fm <= f0 + 0.001 * m * s0 and abs(sm) <= 0.1 * abs(s0)):
            break
        if sb < 0:
            delta = delta / 3 if fb > fa else delta * 3
        else:
            w = 3 * (fa - fb) / (b - a) + sa + sb
            v = math.sqrt(max(w * w - sa * sb, 0.0))
            delta = (b - a) * min(max(1 - (sb + v - w) / (sb - sa + 2 * v), 0.1), 0.9)

    if m == c:
        _copy(run.next_gradient, run.trial_gradient)
    elif m > 0:
        _try(team, run, m / length, run.next_gradient)
    put(run.line, 0, max(m, _FIRST_STEP))
    put(run.line, 1, min(tolerance, max(m, _FIRST_STEP) / 20))
    return m, fm


@inlined
def _try(team: Team, run: Descent, distance: float, gradient: Floats32) -> float:
    """The loss and its gradient, `distance` times the direction away from the weights."""
    _combine(run.trial, 1.0, run.weights, distance, run.direction)
    error = backpropagate(team, run.trial, gradient)
    _combine(gradient, 1.0, gradient, 2 * run.penalty, run.trial)
    return error + run.penalty * _dot(run.trial, run.trial)


@inlined
def _dot(x: Floats32, y: Floats32) -> float:
    sums = splat(0.0)
    for index in range(len(x) // WIDTH):
        sums = sums + load(x, index) * load(y, index)
    return np.float64(total(sums))


@inlined
def _combine(result: Floats32, p: float, x: Floats32, q: float, y: Floats32) -> None:
    for index in range(len(result) // WIDTH):
        store(result, index, p * load(x, index) + q * load(y, index))


@inlined
def _copy(result: Floats32, x: Floats32) -> None:
    for index in range(len(result) // WIDTH):
        store(result, index, load(x, index))
