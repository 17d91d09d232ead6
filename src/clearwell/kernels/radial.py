"""A radial basis network's arithmetic: Gaussian units and their least-squares weights.

Wide units are nearly collinear, so this is in double precision. Rows are held in *strips*, of shape
(strips, quantities, length): short enough to stay in the cache, with the rows along the contiguous axis.
"""

import math

import numpy as np

from clearwell.arrays import Floats
from clearwell.kernels.jit import fast_kernel, kernel

DAMPING = 1e-10
_LONGEST_STRIP = 256
_TAYLOR = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


def as_strips(rows: Floats) -> Floats:
    """Rows of shape (count, quantities), padded with zeros to equal strips of whole vectors."""
    strips = max(-(-len(rows) // _LONGEST_STRIP), 1)
    length = -(-len(rows) // (32 * strips)) * 32
    filled = np.zeros((strips * length, rows.shape[1]))
    filled[: len(rows)] = rows
    return np.ascontiguousarray(filled.reshape(strips, length, rows.shape[1]).transpose(0, 2, 1))


def squared_distances(rows: Floats, centres: Floats) -> Floats:
    """From each row to each centre, as strips."""
    strips = as_strips(rows)
    out = np.empty((len(strips), len(centres), strips.shape[2]))
    _measure(strips, centres, out)
    return out


def fit_weights(distances: Floats, targets: Floats, width: float) -> Floats:
    """The w that minimises ‖Gw - y‖² + λ²‖w‖², where λ is `DAMPING` times the largest that ‖G‖ can be.

    This is pinv(G) y, with singular values below the cutoff faded out rather than cut off. `targets` holds
    two quantities as strips: each row's y, and the square root of the times that it counts.
    """
    centres = distances.shape[1]
    R, weights = np.zeros((centres, centres + 4)), np.empty(centres)
    _solve(distances, targets, width, R, np.zeros((centres + 4, distances.shape[2])), weights)
    return weights


def outputs(distances: Floats, weights: Floats, width: float) -> Floats:
    """Gw, for every row and then the padding."""
    out = np.zeros((len(distances), distances.shape[2]))
    _add_units(distances, weights, width, out)
    return out.ravel()


@kernel
def _measure(strips: Floats, centres: Floats, out: Floats) -> None:
    for strip in range(len(strips)):
        for centre in range(len(centres)):
            line = out[strip, centre]
            for i in range(len(line)):
                line[i] = 0.0
            for column in range(centres.shape[1]):
                values, position = strips[strip, column], centres[centre, column]
                for i in range(len(line)):
                    line[i] += (values[i] - position) * (values[i] - position)


@kernel
def _decay(x: float) -> float:
    """exp(-x) for x >= 0, as exp(-x / 128) squared seven times. Unlike libm's, it vectorises."""
    small, value = x / -128, 0.0
    for coefficient in _TAYLOR:
        value = value * small + coefficient
    for _ in range(7):
        value *= value
    return value if x < 40 else 0.0


@kernel
def _add_units(distances: Floats, weights: Floats, width: float, out: Floats) -> None:
    rate = 0.5 / (width * width)
    for strip in range(len(distances)):
        for centre in range(len(weights)):
            line, total, weight = distances[strip, centre], out[strip], weights[centre]
            for i in range(len(line)):
                total[i] += weight * _decay(rate * line[i])


@fast_kernel
def _solve(distances: Floats, targets: Floats, width: float, R: Floats, A: Floats, weights: Floats) -> None:
    """Fold one strip of [G, y] after another into the triangle R, which starts as λI; then substitute."""
    centres, length, rate, rows = len(weights), A.shape[1], 0.5 / (width * width), 0.0
    for strip in range(len(targets)):
        for i in range(length):
            rows += targets[strip, 1, i] * targets[strip, 1, i]
    for j in range(centres):
        R[j, j] = DAMPING * math.sqrt((rows + 1) * centres)
    for strip in range(len(targets)):
        for j in range(centres):
            for i in range(length):
                A[j, i] = targets[strip, 1, i] * _decay(rate * distances[strip, j, i])
        for i in range(length):
            A[centres, i] = targets[strip, 1, i] * targets[strip, 0, i]
        _reflect(R, A)
    for j in range(centres - 1, -1, -1):
        rest = R[j, centres]
        for k in range(j + 1, centres):
            rest -= R[j, k] * weights[k]
        weights[j] = rest / R[j, j]


@fast_kernel
def _reflect(R: Floats, A: Floats) -> None:
    """Householder's reflections of R stacked on Aᵀ, four columns at a time; the last three are padding."""
    length = A.shape[1]
    for j in range(len(R)):
        v, square = A[j], 0.0
        for i in range(length):
            square += v[i] * v[i]
        norm = math.sqrt(R[j, j] * R[j, j] + square)
        head = R[j, j] + norm
        scale, R[j, j] = 1 / (norm * head), norm
        for k in range(j + 1, len(R) + 1, 4):
            a, b, c, d = A[k], A[k + 1], A[k + 2], A[k + 3]
            p, q, r, s = head * R[j, k], head * R[j, k + 1], head * R[j, k + 2], head * R[j, k + 3]
            for i in range(length):
                p, q, r, s = p + v[i] * a[i], q + v[i] * b[i], r + v[i] * c[i], s + v[i] * d[i]
            p, q, r, s = p * scale, q * scale, r * scale, s * scale
            # The row is negated, which keeps the diagonal positive.
            R[j, k], R[j, k + 1] = p * head - R[j, k], q * head - R[j, k + 1]
            R[j, k + 2], R[j, k + 3] = r * head - R[j, k + 2], s * head - R[j, k + 3]
            for i in range(length):
                x = v[i]
                a[i], b[i], c[i], d[i] = a[i] - p * x, b[i] - q * x, c[i] - r * x, d[i] - s * x
