"""What every estimator shares: checks of its rows and its settings."""

import math
from collections.abc import Collection
from numbers import Integral
from typing import NoReturn, Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from clearwell.arrays import Floats
from clearwell.language import say
from clearwell.search import checks

XU_RANGE = 0.2, 1.0  # to which equation 7 of Xu's paper scales every column


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn regressor that can be stored without pickle.

    Its `name_` attributes hold only numbers, text, arrays, what `clearwell.learners` makes, other regressors,
    and lists, tuples or dicts of these.
    """

    def check_settings(self) -> None:
        """Refuse, by name, a setting that would be wrong with any rows. `fit` does this first."""
        raise NotImplementedError

    def learn(self, X: ArrayLike, y: ArrayLike) -> Self:
        """A fitted copy. This is how a sensor trains it."""
        copy: Self = clone(self).fit(X, y)
        return copy

    def _training_rows(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        self.check_settings()
        if _is_clean(X, 2) and _is_clean(y, 1) and len(X) == len(y):
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            return X, y.copy()
        rows, target = validate_data(self, X, y, dtype=np.float64, order="C", y_numeric=True)
        return np.require(rows, requirements="W"), np.array(target, dtype=np.float64)

    def _query_rows(self, X: ArrayLike) -> Floats:
        unnamed = not hasattr(self, "feature_names_in_")
        if unnamed and _is_clean(X, 2) and X.shape[1] == getattr(self, "n_features_in_", None):
            return X
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return np.asarray(np.require(rows, requirements="W"))

    def _generator(self) -> np.random.Generator:
        """Random numbers for one fit, from the setting `random_state`."""
        return np.random.default_rng(self._random_state().randint(2**31 - 1))

    def _random_state(self) -> np.random.RandomState:
        try:
            random: np.random.RandomState = check_random_state(self.random_state)
            return random
        except ValueError:
            self._refuse("random_state", say("None or a whole number from 0 to 2**32 - 1"))

    def _held_back_from(self, count: int) -> int:
        """The first of the last rows that the setting `held_back`, a share or a number, keeps for scoring."""
        if isinstance(self.held_back, Integral):
            self._require_integer("held_back", 1, count - 1)
            return count - int(self.held_back)
        return min(max(round(count * (1 - float(self.held_back))), 1), count - 1)

    def _require_held_back(self) -> None:
        if isinstance(self.held_back, Integral):
            self._require_integer("held_back", 1)
        elif not (isinstance(self.held_back, float | np.floating) and 0 < self.held_back < 1):
            self._refuse("held_back", say("a share between 0 and 1, or a whole number of rows"))

    def _require_number(self, name: str, low: float, high: float = math.inf, *, above: bool = False) -> None:
        checks.require_number(name, getattr(self, name), low, high, above=above, owner=type(self).__name__)

    def _require_integer(self, name: str, low: int, high: float = math.inf) -> None:
        checks.require_integer(name, getattr(self, name), low, high, owner=type(self).__name__)

    def _require_choice(self, name: str, choices: Collection[object]) -> None:
        checks.require_choice(name, getattr(self, name), choices, owner=type(self).__name__)

    def _refuse(self, name: str, wanted: str) -> NoReturn:
        checks.refuse(name, getattr(self, name), wanted, owner=type(self).__name__)

    def _fail(self, reason: str) -> NoReturn:
        checks.fail(reason, owner=type(self).__name__)


def _is_clean(values: object, dimensions: int) -> TypeGuard[Floats]:
    """Whether scikit-learn's checks, which take longer than a small fit, would pass `values` unchanged."""
    return (
        type(values) is np.ndarray
        and (values.ndim, values.dtype) == (dimensions, np.float64)
        and values.size > 0
        and values.flags.carray
        and bool(np.isfinite(values).all())
    )
