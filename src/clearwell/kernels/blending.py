"""Weighting members by their recent known errors."""

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.kernels.jit import fast_kernel, kernel

HALF_LIVES = 6  # results older than this many half-lives are not read

_HUBER_DELTA = 2.0  # Huber's, in mean absolute errors of the blend
_EVEN_RESULTS = 10.0  # the pull towards equal weights is as strong as this many results
_EVEN_SHARE = 0.02  # and never weaker than this share of all results
_SIMILARITY_WEIGHT = 1.5  # how much more a past row counts where the members disagreed as they do now
_MAX_TRADES = 2000


@kernel
def blend(
    members: Floats,
    working: Bools,
    actual: Floats,
    scored: Ints,
    known: Ints,
    half_life: int,
    blended: Floats,
    weights: Floats,
) -> None:
    """Fill in `blended` and `weights` for the last `len(known)` rows of `members`.

    `scored` lists the rows that have an `actual` value; new row i may use the first `known[i]` of them. The
    weights are non-negative, sum to one, and minimise the blend's recent loss. In new row i, only the members
    that are `working[i]` get any.
    """
    rows, size = members.shape
    first = rows - len(known)
    keep = 0.5 ** (1 / half_life)
    apart, spread = np.empty((rows, size)), np.zeros(rows)
    for row in range(rows):
        mean = 0.0
        for a in range(size):
            mean += members[row, a] / size
        for a in range(size):
            apart[row, a] = members[row, a] - mean
            spread[row] += apart[row, a] ** 2
    errors, products = np.empty((size, len(scored))), np.empty((size, size))
    for k in range(len(scored)):
        for a in range(size):
            errors[a, k] = members[scored[k], a] - actual[scored[k]]
    trust = np.empty(HALF_LIVES * half_life)
    for i in range(len(known)):
        row, oldest = first + i, max(known[i] - HALF_LIVES * half_life, 0)
        count = loss = 0.0
        for k in range(oldest, known[i]):
            count = keep * count + 1
            loss = keep * loss + abs(blended[scored[k]] - actual[scored[k]])
        huber_delta = _HUBER_DELTA * loss / max(count, 1.0) + 1e-100
        recency = 1.0
        for k in range(known[i] - 1, oldest - 1, -1):
            past, agreement = scored[k], 0.0
            for a in range(size):
                agreement += apart[row, a] * apart[past, a]
            similarity = np.exp(
                _SIMILARITY_WEIGHT * (2 * abs(agreement) / (spread[row] + spread[past] + 1e-100) - 1)
            )
            weight = recency * similarity * huber_delta / max(abs(blended[past] - actual[past]), huber_delta)
            recency *= keep
            trust[k - oldest] = weight
        _multiply_errors(errors, oldest, trust[: known[i] - oldest], products)
        solve_weights(products, working[i], _EVEN_RESULTS / max(count, 1.0) + _EVEN_SHARE, weights[i])
        blended[row] = 0.0
        for a in range(size):
            blended[row] += weights[i, a] * members[row, a]


@fast_kernel
def _multiply_errors(errors: Floats, first: int, trust: Floats, products: Floats) -> None:
    """The sum of each two members' products of `errors`, from the `first` on, weighted by `trust`."""
    for a in range(len(errors)):
        for b in range(a + 1):
            ours, theirs, total = errors[a, first:], errors[b, first:], 0.0
            for k in range(len(trust)):
                total += trust[k] * ours[k] * theirs[k]
            products[a, b] = products[b, a] = total


@kernel
def solve_weights(products: Floats, working: Bools, pull: float, weights: Floats) -> None:
    """Minimise w'Pw + pull * min(diag P) * |w|² on the simplex, by trades between two members."""
    size = len(weights)
    first = count = 0
    for a in range(size):
        if working[a] and (not count or products[a, a] < products[first, first]):
            first = a
        count += working[a]
    best = products[first, first]
    slope = np.zeros(size)
    for a in range(size):
        products[a, a] += pull * best
        weights[a] = working[a] / count
        for b in range(size):
            slope[a] += working[b] * products[a, b] / count
    for _ in range(_MAX_TRADES):
        gains, loses = first, -1
        for a in range(size):
            if working[a] and slope[a] < slope[gains]:
                gains = a
            if weights[a] > 0 and (loses < 0 or slope[a] > slope[loses]):
                loses = a
        gap = slope[loses] - slope[gains]
        if gap <= 1e-12 * best:
            return
        curvature = products[gains, gains] + products[loses, loses] - 2 * products[gains, loses]
        moved = min(weights[loses], gap / max(curvature, 1e-300))
        weights[loses] -= moved
        weights[gains] += moved
        for a in range(size):
            slope[a] += moved * (products[a, gains] - products[a, loses])
