"""Averaged and boosted trees, as estimators."""

from numbers import Integral
from typing import Self

from numpy.typing import ArrayLike

from clearwell.arrays import Floats
from clearwell.learners.trees import MAX_DEPTH, BoostedTreesLearner, ExtraTreesLearner
from clearwell.models.base import Regressor


class _Trees(Regressor):
    _learner: type[ExtraTreesLearner | BoostedTreesLearner]

    def check_settings(self) -> None:
        self._require_integer("n_estimators", 1)
        self._require_integer("min_leaf", 1)
        self._require_number("max_features", 0, 1, above=True)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, target = self._training_rows(X, y)
        settings, drawn = self.get_params(), self._random_state().randint(2**31 - 1)
        given = settings.pop("random_state")
        learner = self._learner(seed=int(given) if isinstance(given, Integral) else drawn, **settings)
        self.forest_ = learner.learn(rows, target)
        self.intercept_ = self.forest_.intercept
        return self

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._query_rows(X)
        return self.forest_.predict(rows)


class ExtraTrees(_Trees):
    """Deep trees whose thresholds are random (Geurts, Ernst and Wehenkel, 2006).

    The highest and lowest tenth of the trees are left out of the mean, so that a stray branch does not pull
    it.

    Args:
        n_estimators: How many trees.
        min_leaf: The fewest rows in a leaf.
        max_leaves: Leaves grow beyond `min_leaf` rows where a tree would otherwise have more than this many.
        max_features: The share of the columns that a split chooses among.
        random_state: Seeds the trees.

    Attributes:
        forest_: The trees.
        intercept_: The median of y, from which the trees predict the difference.
    """

    _learner = ExtraTreesLearner

    def __init__(
        self,
        n_estimators: int = 60,
        min_leaf: int = 2,
        max_leaves: int = 1000,
        max_features: float = 0.7,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.min_leaf = min_leaf
        self.max_leaves = max_leaves
        self.max_features = max_features
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        self._require_integer("max_leaves", 1)


class BoostedTrees(_Trees):
    """Shallow randomised trees, each fitted under Huber's loss to what the earlier ones leave.

    Args:
        n_estimators: How many trees.
        learning_rate: The share of each tree's answer that is added.
        max_depth: The most splits above a leaf.
        min_leaf: The fewest rows in a leaf.
        max_features: The share of the columns that a split chooses among.
        random_state: Seeds the trees.

    Attributes:
        forest_: The trees.
        intercept_: The median of y, from which the trees predict the difference.
    """

    _learner = BoostedTreesLearner

    def __init__(
        self,
        n_estimators: int = 120,
        learning_rate: float = 0.06,
        max_depth: int = 5,
        min_leaf: int = 8,
        max_features: float = 0.7,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.min_leaf = min_leaf
        self.max_features = max_features
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        self._require_number("learning_rate", 0, 1, above=True)
        self._require_integer("max_depth", 1, MAX_DEPTH)
