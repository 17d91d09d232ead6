"""Any scikit-learn regressor, held to what a sensor expects of ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from clearwell.arrays import Floats
from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.learners.cautions import caution_poor_fit, fits_worse_than_mean
from clearwell.models.base import Regressor


class ForeignRegressor(Regressor):
    """Gives one number for each row, and names the estimator in any error or caution.

    Args:
        estimator: The regressor. It is copied, and never fitted itself.

    Attributes:
        estimator_: The fitted copy.
        best_params_: What it found, if it searches as `GridSearchCV` does. All but numbers become text.
    """

    is_foreign = True

    def __init__(self, estimator: BaseEstimator):
        self.estimator = estimator

    def check_settings(self) -> None:
        """scikit-learn checks its own, when it fits."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, target = self._training_rows(X, y)
        with self._naming_errors():
            self.estimator_ = clone(self.estimator)
            self.estimator_.fit(rows.copy(), target.copy())  # some scale their rows in place
        found = getattr(self.estimator_, "best_params_", {})
        self.best_params_ = {key: v if isinstance(v, int | float) else str(v) for key, v in found.items()}
        if fits_worse_than_mean(self.predict, rows, target, robust=True):
            caution_poor_fit(self.estimator, say("Check its settings."))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._query_rows(X)
        with self._naming_errors():
            return np.asarray(self.estimator_.predict(rows.copy()), np.float64).reshape(len(rows))

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:
            name = type(self.estimator).__name__
            raise ClearwellError(say("{model} failed: {reason}", model=name, reason=error)) from error


def is_setting(name: str) -> bool:
    """A pipeline's `memory` is none: it names a folder of pickles, which no model file may point to."""
    return name.split("__")[-1] != "memory"
