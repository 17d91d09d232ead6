"""A radial basis network's least-squares weights, and the random walk that finds its width.

The units G come from `rbf_kernel`, in single precision. Wide units are nearly collinear, so their products
are summed and solved in double precision.
"""

import math
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Floats, Floats32
from clearwell.kernels import rbf_kernel
from clearwell.kernels.jit import fast_kernel, kernel
from clearwell.kernels.simd import lines

WIDEST = 10.0
FIRST_STRIDE, LAST_STRIDE = 2.0, 0.02
PATIENCE = 6  # failures in a row, before the stride halves

_STRIP = 480  # rows multiplied at a time, to stay in the cache
_LN2 = math.log(2)


class NetworkRows(NamedTuple):
    """Rows as one network sees them, padded with rows that count for nothing."""

    distances: Floats32  # squared, with a line per centre
    units: Floats32  # room for 1 - G
    y: Floats
    roots: Floats  # the square root of the times that each row counts


def sample(X: Floats, y: Floats, counts: Floats, centres: Floats) -> NetworkRows:
    distances = rbf_kernel.squared_distances(
        centres.astype(np.float32), rbf_kernel.as_tiles(X.astype(np.float32))
    )
    target, roots = np.zeros((2, distances.shape[1]))
    target[: len(y)], roots[: len(y)] = y, np.sqrt(counts)
    return NetworkRows(distances, lines(*distances.shape), target, roots)


def damped_weights(rows: NetworkRows, width: float, cutoff: float) -> Floats:
    """The w that minimises ‖Gw - y‖² + λ²‖w‖², where λ is `cutoff` times the largest that ‖G‖ can be.

    This is pinv(G) y, with singular values below the cutoff faded out rather than cut off.
    """
    strip, products, weights = _scratch(rows)
    _solve(rows, width, cutoff, strip, products, weights)
    return weights


def svd_weights(rows: NetworkRows, width: float, cutoff: float) -> Floats:
    """pinv(G) y, as the paper has it."""
    _activate(rows, width)
    G = 1 - rows.units.T.astype(np.float64)
    return np.asarray(np.linalg.lstsq(G * rows.roots[:, np.newaxis], rows.y * rows.roots, cutoff)[0], float)


def walk(
    fitted: NetworkRows, scored: NetworkRows, width: float, narrowest: float, cutoff: float, draws: Floats
) -> tuple[float, Floats]:
    """Improve the width by random walk, with one uniform number from `draws` for each trial.

    Returns the best width, and the least mean squared error at the start and after each trial. This is the
    rule of `search.walk`, compiled whole, since a trial can take less time than a call from Python.
    """
    errors = np.empty(len(draws) + 1)
    scratch = *_scratch(fitted), np.empty(len(scored.y))
    width, trials = _walk(fitted, scored, width, narrowest, cutoff, draws, scratch, errors)
    return width, errors[: trials + 1]


def _scratch(rows: NetworkRows) -> tuple[Floats, Floats, Floats]:
    centres, count = rows.distances.shape
    size = (centres + 4) // 4 * 4  # G's columns, y, and zeros up to a multiple of four
    strip = lines(size, 2 * min(max(count, 1), _STRIP)).view(np.float64)
    return strip, np.empty((size, size)), np.empty(centres)


@kernel
def _walk(
    fitted: NetworkRows,
    scored: NetworkRows,
    width: float,
    narrowest: float,
    cutoff: float,
    draws: Floats,
    scratch: tuple[Floats, Floats, Floats, Floats],
    errors: Floats,
) -> tuple[float, int]:
    strip, products, weights, misses = scratch
    stride, failures, trial, least = FIRST_STRIDE, 0, width, np.inf
    for done in range(len(errors)):
        _solve(fitted, trial, cutoff, strip, products, weights)
        error = _mean_square(scored, trial, weights, misses)
        if error < least:
            width, least, failures = trial, error, 0
        else:
            failures += 1
        if failures == PATIENCE:
            stride, failures = stride / 2, 0
        errors[done] = least
        if done == len(draws) or stride <= LAST_STRIDE:
            break
        trial = min(max(width + stride * (2 * draws[done] - 1), narrowest), WIDEST)
    return width, done


@kernel
def _activate(rows: NetworkRows, width: float) -> None:
    rbf_kernel.to_distinctness(rows.distances, 0.5 / (width * width * _LN2), rows.units)


@fast_kernel
def _mean_square(rows: NetworkRows, width: float, weights: Floats, misses: Floats) -> float:
    _activate(rows, width)
    _, units, y, roots = rows
    for i in range(len(y)):
        misses[i] = y[i]
    for j in range(len(weights)):
        weight = weights[j]
        for i in range(len(y)):
            misses[i] -= weight * (1.0 - units[j, i])
    total = count = 0.0
    for i in range(len(y)):
        total, count = total + roots[i] * roots[i] * misses[i] * misses[i], count + roots[i] * roots[i]
    return total / count


@fast_kernel
def _solve(
    rows: NetworkRows, width: float, cutoff: float, strip: Floats, products: Floats, weights: Floats
) -> None:
    """Sum the products of [G, y] with itself, a strip of rows at a time, and solve the normal equations."""
    _activate(rows, width)
    centres, count = len(weights), 0.0
    for j in range(len(products)):
        for k in range(len(products)):
            products[j, k] = 0.0
    for first in range(0, len(rows.y), _STRIP):
        y, roots = rows.y[first : first + _STRIP], rows.roots[first:]
        for j in range(centres):
            units = rows.units[j][first:]
            for i in range(len(y)):
                strip[j, i] = roots[i] * (1.0 - units[i])
        for i in range(len(y)):
            strip[centres, i] = roots[i] * y[i]
            count += roots[i] * roots[i]
        _add_products(strip, len(y), products)
    _cholesky(products, cutoff * cutoff * max(count, 1.0) * centres, weights)


@fast_kernel
def _add_products(A: Floats, length: int, products: Floats) -> None:
    """Add AAᵀ to the lower triangle, two lines by four at a time so that each load is used again."""
    for k in range(0, len(A), 4):
        for j in range(k, len(A), 2):
            p = q = r = s = t = u = v = w = 0.0
            for i in range(length):
                a, b, c, d, x, z = A[k, i], A[k + 1, i], A[k + 2, i], A[k + 3, i], A[j, i], A[j + 1, i]
                p, q, r, s = p + x * a, q + x * b, r + x * c, s + x * d
                t, u, v, w = t + z * a, u + z * b, v + z * c, w + z * d
            for column, (upper, lower) in enumerate(((p, t), (q, u), (r, v), (s, w))):
                products[j, k + column] += upper
                products[j + 1, k + column] += lower


@fast_kernel
def _cholesky(L: Floats, ridge: float, weights: Floats) -> None:
    """Factor the lower triangle in place. Its line after G's holds Gᵀy, which is solved along the way."""
    centres = len(weights)
    for j in range(centres):
        for i in range(j, centres + 1):
            rest = L[i, j]
            for k in range(j):
                rest -= L[i, k] * L[j, k]
            L[i, j] = math.sqrt(max(rest, 0.0) + ridge) if i == j else rest / L[j, j]
    for j in range(centres - 1, -1, -1):
        weights[j] = L[centres, j] / L[j, j]
        for k in range(j):
            L[centres, k] -= L[j, k] * weights[j]
