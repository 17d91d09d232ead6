"""The straight line, as an estimator."""

from typing import Self

from numpy.typing import ArrayLike

from clearwell.arrays import Floats
from clearwell.learners.line import Line, LineLearner
from clearwell.models.base import Regressor


class LinearModel(Regressor):
    """Ridge regression whose penalty is set by MacKay's (1992) evidence rule.

    Args:
        robust: Use Huber's loss, so that a wild result pulls less.

    Attributes:
        coef_, intercept_: The line, in the units of X and y.
    """

    def __init__(self, robust: bool = False) -> None:
        self.robust = robust

    def check_settings(self) -> None:
        self._require_choice("robust", (False, True))

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        line = LineLearner(self.robust).learn(*self._training_rows(X, y))
        self.coef_, self.intercept_ = line.slopes, line.intercept
        return self

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._query_rows(X)
        return Line(self.coef_, self.intercept_).predict(rows)
