"""The box in which optimisers move, and how its points become the caller's."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from clearwell.arrays import Bools, Floats
from clearwell.language import say
from clearwell.search.checks import fail, refuse

Dimensions = bool | Sequence[int]


class Space:
    """A continuous box from `low` to `high`.

    An integer dimension from a to b is searched over [a, b + 1) and rounded down, so that every value has
    an equal share. A logarithmic one is searched by its logarithm.
    """

    def __init__(self, bounds: ArrayLike, integer: Dimensions = False, logarithmic: Dimensions = False):
        self._least, self._most = _checked(bounds)
        self.dimensions = len(self._least)
        self.integer = self._chosen("integer", integer)
        self._logarithmic = self._chosen("logarithmic", logarithmic)
        self._plain = not (self.integer.any() or self._logarithmic.any())
        if np.any(self._least[self.integer] % 1) or np.any(self._most[self.integer] % 1):
            fail(say("the bounds of an integer dimension must be whole numbers."))
        if np.any(self._least[self._logarithmic] <= 0):
            fail(say("the bounds of a logarithmic dimension must be above 0."))
        self.low, self.high = self._to_box(self._least), self._to_box(self._most + self.integer)
        self.width = self.high - self.low

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        """Points drawn uniformly from the box."""
        points = random.random((count, self.dimensions))
        points *= self.width
        points += self.low
        return points

    def encode(self, point: ArrayLike) -> Floats:
        """Where in the box one of the caller's points lies."""
        given = np.asarray(point, dtype=np.float64)
        if given.shape != self.low.shape or not np.all((self._least <= given) & (given <= self._most)):
            refuse("start", point, say("one point within the bounds"))
        return self._to_box(given + self.integer / 2)

    def decode(self, points: Floats) -> Floats:
        """Points of the box in the caller's terms, as a new array."""
        decoded = points.copy()
        if self._plain:
            return decoded
        np.exp(decoded, out=decoded, where=self._logarithmic)
        np.floor(decoded, out=decoded, where=self.integer)
        return np.minimum(np.maximum(decoded, self._least), self._most)

    def _to_box(self, point: Floats) -> Floats:
        moved: Floats = np.log(point, out=point.copy(), where=self._logarithmic)
        return moved

    def _chosen(self, name: str, which: Dimensions) -> Bools:
        if isinstance(which, bool):
            return np.full(self.dimensions, which)
        indices, dimensions = np.asarray(which), np.arange(self.dimensions)
        if indices.ndim != 1 or indices.dtype == bool or not np.isin(indices, dimensions).all():
            last = self.dimensions - 1
            refuse(name, which, say("True, False or a list of dimensions from 0 to {last}", last=last))
        return np.isin(dimensions, indices)


def _checked(bounds: ArrayLike) -> tuple[Floats, Floats]:
    try:
        low, high = np.array(bounds, dtype=np.float64, ndmin=2).T.copy()
    except (TypeError, ValueError):
        low = high = np.empty(0)
    if low.ndim != 1 or not len(low) or not np.all(np.isfinite([low, high]) & (low <= high)):
        fail(say("bounds must hold one finite (low, high) pair per dimension, with low <= high."))
    return low, high
