"""Ensembles of randomised regression trees: averaged, or boosted. `models.trees` describes the settings."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from clearwell.arrays import Floats, Floats32, Ints
from clearwell.kernels import trees
from clearwell.kernels.simd import lines
from clearwell.kernels.threads import parallel_map
from clearwell.kernels.trees import Wholes
from clearwell.learners.line import huber_weights

Tree = tuple[Wholes, Floats32, Wholes]

MAX_DEPTH = 64

_LONE_ROOT = np.zeros(1, np.int64)
_TRIMMED = 10  # one such part of the trees is left out of the mean, at each end


@dataclass(frozen=True)
class Forest:
    """Trees end to end, as in `kernels.trees`. They predict the difference from `intercept`."""

    roots: Ints = field(repr=False)
    column: Wholes = field(repr=False)
    value: Floats32 = field(repr=False)
    child: Wholes = field(repr=False)
    intercept: float
    learning_rate: float | None  # of boosted trees, which are added up rather than averaged

    @classmethod
    def of(cls, grown: list[Tree], intercept: float, learning_rate: float | None = None) -> Self:
        roots = np.cumsum([0, *(len(tree[0]) for tree in grown[:-1])], dtype=np.int64)
        column, value, child = map(np.concatenate, zip(*grown, strict=True))
        return cls(roots, _narrow(column, np.int8), value, _narrow(child, np.int16), intercept, learning_rate)

    def predict(self, x: Floats) -> Floats:
        each = self.value.take(self._descend(x)).astype(np.float64, order="C")
        if self.learning_rate is not None:
            return np.asarray(self.learning_rate * each.sum(axis=1) + self.intercept)
        left_out = len(self.roots) // _TRIMMED
        each.sort(axis=1)
        return np.asarray(self.intercept + each[:, left_out : len(self.roots) - left_out].mean(axis=1))

    def find_leaves(self, x: Floats) -> NDArray[np.int16]:
        """The number of the leaf that each row falls into, within each tree (rows, trees)."""
        return np.asarray(self._descend(x) - self.roots, np.int16, order="C")

    def _descend(self, x: Floats) -> Ints:
        return _descend(x.astype(np.float32, order="C"), self.roots, (self.column, self.value, self.child))


@dataclass(frozen=True, kw_only=True)
class ExtraTreesLearner:
    seed: int
    n_estimators: int = 60
    min_leaf: int = 2
    max_leaves: int = 1000
    max_features: float = 0.7

    def learn(self, inputs: Floats, y: Floats) -> Forest:
        x, median = _pad(inputs), float(np.median(y))
        leaf = max(self.min_leaf, -(-len(x) // self.max_leaves))
        centred, weights = y - median, np.ones(len(x))
        limits = self.max_features, leaf, MAX_DEPTH

        def grow(seed: int) -> Tree:
            return _grow(x, inputs.shape[1], centred, weights, np.arange(len(x)), *limits, seed)

        return Forest.of(parallel_map(grow, _draw_seeds(self.seed, self.n_estimators)), median)


@dataclass(frozen=True, kw_only=True)
class BoostedTreesLearner:
    seed: int
    n_estimators: int = 120
    learning_rate: float = 0.06
    max_depth: int = 5
    min_leaf: int = 8
    max_features: float = 0.7

    def learn(self, inputs: Floats, y: Floats) -> Forest:
        x, median, seeds = _pad(inputs), float(np.median(y)), _draw_seeds(self.seed, self.n_estimators)
        residual, random, grown = y - median, np.random.default_rng(seeds), []
        limits = self.max_features, self.min_leaf, self.max_depth
        for seed in seeds:
            rows = random.permutation(len(x))[: -(-len(x) * 3 // 5)]  # each tree sees three rows in five
            tree = _grow(x, inputs.shape[1], residual, huber_weights(residual), rows, *limits, seed)
            residual -= self.learning_rate * tree[1].take(_descend(x, _LONE_ROOT, tree)[:, 0]).astype(
                np.float64
            )
            grown.append(tree)
        return Forest.of(grown, median, self.learning_rate)


def _narrow(numbers: Wholes, kind: type[np.int8 | np.int16]) -> Wholes:
    """Trees are a fifth of a sensor's memory."""
    return numbers.astype(kind) if numbers.max() <= np.iinfo(kind).max else numbers


def _pad(x: Floats) -> Floats32:
    padded = lines(*x.shape)
    padded[:, : x.shape[1]] = x
    return padded


def _draw_seeds(seed: int, count: int) -> Ints:
    return np.random.RandomState(seed).randint(2**31, size=count, dtype=np.int64)


def _grow(
    x: Floats32,
    columns: int,
    y: Floats,
    weights: Floats,
    rows: Ints,
    chance: float,
    leaf: int,
    depth: int,
    seed: int,
) -> Tree:
    most = 2 * len(rows)
    tree = np.empty(most, np.int16), np.empty(most, np.float32), np.empty(most, np.int32)
    y32, weights32 = y.astype(np.float32), weights.astype(np.float32)
    size = trees.grow(x, columns, y32, weights32, rows, float(chance), leaf, depth, seed, *tree)
    return tree[0][:size].copy(), tree[1][:size].copy(), tree[2][:size].copy()


def _descend(x: Floats32, roots: Ints, nodes: Tree) -> Ints:
    """The node at which each row leaves each tree (rows, trees)."""
    leaves = np.empty((len(roots), len(x)), np.int64)
    trees.find_leaves(x, roots, *nodes, leaves)
    return leaves.T
