"""An estimator as a member: refitted on schedule, and corrected by a filter in between."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self, cast

import numpy as np

from clearwell.arrays import Floats
from clearwell.errors import ClearwellError
from clearwell.kernels.kalman import filter_weights
from clearwell.language import say
from clearwell.learners import Learner, Predictor
from clearwell.learners.line import huber_weights
from clearwell.learners.trees import BoostedTreesLearner, ExtraTreesLearner
from clearwell.sensor.data.arrays import TimedArrays
from clearwell.sensor.ensemble.base import Member, SearchSummary
from clearwell.sensor.ensemble.notebook import Recent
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
class _Estimates(TimedArrays):
    """Of some rows, before any correction."""

    anchors: Floats
    changes: Floats  # from those, scaled
    basis: Floats


@dataclass(frozen=True)
class EstimatorMember(Member):
    learner: Learner
    correction: OnlineCorrection | None = None
    latest: int | None = None  # the most results that it learns from
    fitted: FittedEstimator | None = None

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

    def predict(self, rows: LagFeatures, recent: Recent) -> Floats:
        assert self.fitted
        if not self.correction:
            return self.predict_uncorrected(rows)
        transformer, half_life, prior = (
            self.fitted.transformer,
            self.correction.half_life,
            self.correction.prior,
        )
        memory, keep = _HALF_LIVES_READ * half_life, 0.5 ** (1 / half_life)
        new, past, results = recent.recall(self, memory, rows, self._estimate)
        errors = transformer.scale_results(results, past.anchors) - past.changes
        basis, trust = np.ascontiguousarray(past.basis), huber_weights(errors, self.fitted.huber_delta)
        weights = np.empty(new.basis.shape)
        for part, read, seen in recent.split(memory):
            filter_weights(basis[read], errors[read], trust[read], seen, keep, prior, weights[part])
        return transformer.restore(new.changes + (new.basis * weights).sum(axis=1), new.anchors)

    def predict_uncorrected(self, rows: LagFeatures) -> Floats:
        assert self.fitted
        transformer, predictor = self.fitted.transformer, self.fitted.predictor
        x, anchors = transformer.apply(rows)
        return transformer.restore(predictor.predict(self._shape(x)), anchors)

    def summarize_search(self) -> SearchSummary:
        assert self.fitted
        return self.fitted.search

    def _estimate(self, rows: LagFeatures) -> _Estimates:
        assert self.fitted
        assert self.correction
        transformer, predictor = self.fitted.transformer, self.fitted.predictor
        x, anchors = transformer.apply(rows)
        x, basis = self._shape(x), np.full((len(rows), 1), _BIAS_FREEDOM)
        if self.correction.basis == "columns":
            basis = np.concatenate([basis, x], axis=1)
        elif self.correction.basis == "states":
            basis = np.hstack([basis, cast("RecurrentNetwork", predictor).hidden_states(x)])
        return _Estimates(rows.times, anchors, predictor.predict(x), basis)

    def _shape(self, x: Floats) -> Floats:
        return x.reshape(len(x), self.spec.steps, -1) if self.spec.columns == "window" else x


def _summarize_search(predictor: Predictor) -> SearchSummary:
    progress = np.asarray(getattr(predictor, "history_", []), np.float64)
    return SearchSummary(progress, dict(getattr(predictor, "best_params_", {})))
