"""An estimator as a member: refitted on schedule, and corrected by a filter in between."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self, cast

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.errors import ClearwellError
from clearwell.kernels.kalman import filter_weights
from clearwell.language import say
from clearwell.learners import Learner, Predictor
from clearwell.learners.line import huber_weights
from clearwell.learners.trees import BoostedTreesLearner, ExtraTreesLearner
from clearwell.sensor.ensemble.base import Member, SearchSummary
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.features.matrix import FeatureTransformer
from clearwell.sensor.task import Task

if TYPE_CHECKING:
    from clearwell.models import RecurrentNetwork

_HALF_LIVES_READ = 4
_HUBER_DELTA = 2.0  # in mean absolute training errors
_BIAS_FREEDOM = 2.0  # a bias moves more freely than a slope


@dataclass(frozen=True)
class OnlineCorrection:
    """Tracks an estimator's errors as a drifting linear function of its `basis`.

    That is a constant alone (a bias correction), or with the estimator's columns, or with a recurrent
    network's last hidden state (which updates its read-out). The half-life and the prior count results.
    """

    basis: Literal["constant", "columns", "states"]
    half_life: int
    prior: float


BIAS_CORRECTION = OnlineCorrection("constant", half_life=20, prior=30)


@dataclass(frozen=True)
class FittedEstimator:
    transformer: FeatureTransformer
    predictor: Predictor
    settled: Learner  # with the settings that the last search found
    huber_delta: float  # larger errors count less in the filter
    search: SearchSummary


@dataclass(frozen=True)
class EstimatorMember(Member):
    learner: Learner
    correction: OnlineCorrection | None = None
    latest: int | None = None  # the most results that it learns from
    fitted: FittedEstimator | None = None

    @property
    def memory(self) -> int:
        return _HALF_LIVES_READ * self.correction.half_life if self.correction else 0

    @property
    def is_bounded(self) -> bool:
        return isinstance(self.learner, ExtraTreesLearner | BoostedTreesLearner)

    def refit(self, task: Task, known: LagFeatures, *, tune: bool) -> Self:
        known = known[-self.latest :] if self.latest else known
        transformer, x = FeatureTransformer.learn_and_apply(self.spec, task, known)
        x, y = self._shape(x), transformer.y(known)
        if not (np.isfinite(x).all() and np.isfinite(y).all()):  # the kernels would not notice
            raise ClearwellError(
                say("The values are too small or too large to learn from. Change their unit.")
            )
        # Settings that were found for another number of features may not fit these.
        reusable = not tune and self.fitted and len(self.fitted.transformer.names) == len(transformer.names)
        before = self.fitted if reusable else None
        learner = before.settled if before else self.learner
        predictor = learner.learn(x, y)
        settled = predictor.settled() if hasattr(predictor, "settled") else learner
        search = before.search if before else _summarize_search(predictor)
        mean_error = float(np.abs(y - predictor.predict(x)).mean()) if self.correction else 0.0
        fitted = FittedEstimator(transformer, predictor, settled, _HUBER_DELTA * mean_error, search)
        return replace(self, fitted=fitted, correction=self.correction if task.timed else None)

    def predict(self, rows: LagFeatures, recent: LagFeatures, seen: Ints) -> Floats:
        assert self.fitted
        transformer, predictor = self.fitted.transformer, self.fitted.predictor
        if not self.correction:
            return transformer.restore(predictor.predict(self._shape(transformer.x(rows))), rows)
        x = self._shape(transformer.x(LagFeatures.stack([recent, rows])))
        past, now = np.split(predictor.predict(x), [len(recent)])
        errors = transformer.y(recent) - past
        basis = np.full((len(x), 1), _BIAS_FREEDOM)
        if self.correction.basis == "columns":
            basis = np.hstack([basis, x])
        elif self.correction.basis == "states":
            basis = np.hstack([basis, cast("RecurrentNetwork", predictor).hidden_states(x)])
        weights = np.empty((len(rows), basis.shape[1]))
        keep, trust = 0.5 ** (1 / self.correction.half_life), huber_weights(errors, self.fitted.huber_delta)
        filter_weights(np.ascontiguousarray(basis), errors, trust, seen, keep, self.correction.prior, weights)
        return transformer.restore(now + (basis[len(recent) :] * weights).sum(axis=1), rows)

    def summarize_search(self) -> SearchSummary:
        assert self.fitted
        return self.fitted.search

    def _shape(self, x: Floats) -> Floats:
        return x.reshape(len(x), self.spec.steps, -1) if self.spec.columns == "window" else x


def _summarize_search(predictor: Predictor) -> SearchSummary:
    progress = np.asarray(getattr(predictor, "history_", []), np.float64)
    return SearchSummary(progress, dict(getattr(predictor, "best_params_", {})))
