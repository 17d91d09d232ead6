"""Support vector regression with the Gaussian kernel."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from clearwell.arrays import Floats
from clearwell.language import say
from clearwell.learners.cautions import caution_poor_fit, fits_worse_than_mean
from clearwell.learners.scale import Scale
from clearwell.learners.support_vectors import SVRLearner
from clearwell.models.base import XU_RANGE, Regressor

SCALINGS = "standard", "range"

# γ times the columns' total variance. Xue's untuned γ is 0.1, on four standardised inputs.
_RELATIVE_GAMMAS = {"scale": 1.0, "xue": 0.4}


class SVR(Regressor):
    """ε-SVR with the kernel exp(-γ‖x - x'‖²). The defaults are the untuned model of Xue et al. (2020).

    Args:
        C: The cost of each unit of error beyond `epsilon`.
        epsilon: Errors smaller than this cost nothing.
        gamma: A number; "scale" or "auto", as in scikit-learn; or "xue", which is 0.4 times "scale". That
            is Xue's 0.1 on four standardised inputs, and keeps the kernel's reach on any other number.

    Nothing is scaled, so the three mean what they do in `sklearn.svm.SVR`.

    Attributes:
        support_, support_vectors_, dual_coef_, intercept_, n_iter_: As in `sklearn.svm.SVR`.
        gamma_: γ as a number.
    """

    def __init__(self, C: float = 2.0, epsilon: float = 0.1, gamma: float | str = 0.1):
        self.C = C
        self.epsilon = epsilon
        self.gamma = gamma

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, target = self._training_rows(X, y)
        self._fit(rows, target)
        if fits_worse_than_mean(self._predict, rows, target, robust=True):
            caution_poor_fit(self, say("Lower epsilon, or scale y."))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        return self._predict(self._query_rows(X))

    def check_settings(self) -> None:
        self._require_number("C", 0, above=True)
        self._require_number("epsilon", 0)
        if self.gamma not in ("auto", *_RELATIVE_GAMMAS):
            self._require_number("gamma", 0)

    def _fit(self, X: Floats, y: Floats) -> Self:
        self.gamma_ = self._gamma(X)
        self.predictor_, solution = SVRLearner(C=self.C, epsilon=self.epsilon, gamma=self.gamma_).solve(X, y)
        if not solution.converged:
            advice = f"SVR stopped short of the best fit after {solution.steps:,} steps. Lower C, or scale y."
            warnings.warn(advice, ConvergenceWarning, stacklevel=3)
        self.support_ = np.flatnonzero(solution.weights)
        self.support_vectors_ = X.take(self.support_, axis=0)
        self.dual_coef_ = solution.weights[np.newaxis, self.support_]
        self.intercept_ = np.array([solution.intercept])
        self.n_iter_ = solution.steps
        return self

    def _predict(self, X: Floats) -> Floats:
        return self.predictor_.predict(X)

    def _gamma(self, X: Floats) -> float:
        if self.gamma == "auto":
            return 1 / int(X.shape[1])
        if isinstance(self.gamma, str):
            return _RELATIVE_GAMMAS[self.gamma] / (int(X.shape[1]) * (float(X.var()) or 1.0))
        return float(self.gamma)


class ScaledSVR(SVR):
    """An SVR that scales X and y itself, so that its settings do not depend on their units.

    Args:
        C, epsilon, gamma: As for `SVR`, on the scaled rows.
        scaling: "standard" gives each column a mean of 0 and a standard deviation of 1. "range" takes it to
            [0.2, 1], as Xu does.

    Attributes:
        x_scale_, y_scale_: The scales. The attributes of `SVR` are of the scaled rows.
    """

    def __init__(
        self, C: float = 2.0, epsilon: float = 0.1, gamma: float | str = 0.1, *, scaling: str = "standard"
    ):
        super().__init__(C, epsilon, gamma)
        self.scaling = scaling

    def check_settings(self) -> None:
        super().check_settings()
        self._require_choice("scaling", SCALINGS)

    def _fit(self, X: Floats, y: Floats) -> Self:
        self.x_scale_, self.y_scale_ = learn_scales(X, y, self.scaling)
        return super()._fit(self.x_scale_.apply(X), self.y_scale_.apply(y))

    def _predict(self, X: Floats) -> Floats:
        return self.y_scale_.undo(super()._predict(self.x_scale_.apply(X)))


def learn_scales(X: Floats, y: Floats, scaling: str) -> tuple[Scale, Scale]:
    if scaling == "range":
        return Scale.to_range(X, *XU_RANGE).ignoring_constants(X), Scale.to_range(y, *XU_RANGE)
    return Scale.standard(X).ignoring_constants(X), Scale.standard(y)
