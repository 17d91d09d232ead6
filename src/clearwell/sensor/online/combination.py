"""The members' predictions to one, in stages: from the inputs, blended, and followed into an upset."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clearwell.arrays import Bools, Floats
from clearwell.kernels import blending
from clearwell.sensor.data.arrays import zero_blanks
from clearwell.sensor.ensemble.stand_in import StandIn
from clearwell.sensor.features.lags import AT_LAST_RESULT, NOW, LagFeatures
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.online.prediction_log import Precedents
from clearwell.sensor.online.refit import FittedEnsemble
from clearwell.sensor.online.status import STALE
from clearwell.sensor.online.upsets import UpsetSigns
from clearwell.sensor.task import Task

_HALF_LIFE, _UNTIMED_HALF_LIFE = 100, 250  # of a result in the weights
_FRESH_FOR = 2.0  # lags or spacings: over so long beyond their usual age, results lose most of their worth
_UNEXPLAINED = (0.25, 0.55)  # of the results' standard deviation: from no caution to all
_STAND_IN = -1  # the members that read only the inputs take part as one, in the last column


@dataclass(frozen=True)
class InputsEstimate:
    """The estimates are NaN for a model with no members that read only the inputs."""

    estimate: Floats
    corrected: Floats  # by its last known errors
    variance: Floats  # of the error that is then left, and among the members
    warning: Floats  # how plainly the inputs announce an upset, from 0 to 1
    fault: Floats  # the chance that the analyser is wrong; 0 unless the results known by then disagree

    @classmethod
    def make(
        cls, task: Task, ensemble: FittedEnsemble, rows: LagFeatures, members: Floats, precedents: Precedents
    ) -> Self:
        if ensemble.stand_in is None:
            nothing = np.full(len(rows), np.nan)
            return cls(nothing, nothing, nothing, np.zeros(len(rows)), np.zeros(len(rows)))
        estimate = members[:, ensemble.reads_inputs_only] @ ensemble.stand_in.weights
        estimate, warning = _heed_the_line(estimate, ensemble, rows)
        estimates = np.append(precedents.past.from_inputs, estimate)
        agreed, fault = _check_results(task, ensemble, estimates, precedents)
        entries, known = precedents.select(agreed)
        residuals = precedents.times[entries], (precedents.actual - estimates)[entries]
        correction, variance = ensemble.stand_in.correct(*residuals, known, rows.times)
        variance += members[:, ensemble.reads_inputs_only].var(axis=1)
        corrected = (estimate + correction).clip(min=ensemble.training.lowest)
        return cls(estimate, corrected, variance, warning, fault)


def _heed_the_line(estimate: Floats, ensemble: FittedEnsemble, rows: LagFeatures) -> tuple[Floats, Floats]:
    """Where the line is in an upset and further out than the members, the estimate goes with it."""
    training = ensemble.training
    line = ensemble.extrapolation.predict(rows.inputs.unscreened[:, :, NOW]).clip(min=training.lowest)
    upset = training.usual.measure_upset(line)
    further = np.sign(upset) * (line - estimate)
    return estimate + upset * further.clip(min=0), np.abs(upset)


def _check_results(
    task: Task, ensemble: FittedEnsemble, estimates: Floats, precedents: Precedents
) -> tuple[Bools, Floats]:
    """Which scored results agreed with the inputs, and for each new row the chance of a fault."""
    compared = (~np.isnan(estimates) & precedents.informed & (precedents.times > task.mended_at))[
        precedents.scored
    ]
    entries, known = precedents.select(compared)
    results, agreed = precedents.actual[entries], compared.copy()
    verdicts = np.append(0, ensemble.check.judge(results, estimates[entries]))  # by how many are known
    agreed[compared] = verdicts[1:] == 0
    lasted = known - np.maximum.accumulate(np.where(verdicts > 0, 0, np.arange(len(verdicts))))[known]
    return agreed, ensemble.check.weigh_fault(verdicts[known], lasted, np.append(np.nan, results)[known])


@dataclass(frozen=True)
class Blend:
    weights: Floats  # (rows, members)
    value: Floats
    by_errors: Floats  # the value under the weights from recent errors alone
    disagreement: Floats  # the variance among the members that have weight
    freshness: Floats

    @classmethod
    def make(
        cls,
        view: AsOfView,
        ensemble: FittedEnsemble,
        rows: LagFeatures,
        members: Floats,
        working: Bools,
        corrected: Floats,
        precedents: Precedents,
    ) -> Self:
        """`corrected` is what the stand-in says, if there is one."""
        past, reads_results = precedents.past, ~ensemble.reads_inputs_only
        said, usable = np.vstack([past.members, members])[:, reads_results], working[:, reads_results]
        if ensemble.stand_in:
            earlier = np.where(np.isnan(past.corrected), past.blended, past.corrected)
            said = np.column_stack([said, np.append(earlier, corrected)])
            usable = np.column_stack([usable, ensemble.is_blend | ~usable.any(axis=1)])
        weights, by_errors = _weigh_by_errors(said, usable, precedents, timed=view.task.timed)
        said, freshness = said[precedents.new], measure_freshness(view, ensemble, rows)
        disagreement = freshness * np.sum(weights * (said - by_errors[:, None]) ** 2, axis=1)
        if not ensemble.stand_in:
            return cls(weights, by_errors, by_errors, disagreement, freshness)

        bounded = np.append(
            np.array([member.is_bounded for member in ensemble.members])[reads_results], False
        )
        weights = _lean_on(bounded & usable, _measure_caution(ensemble, ensemble.stand_in, rows), weights)
        weights *= freshness[:, None]
        weights[:, _STAND_IN] += 1 - freshness
        each = np.empty(members.shape)
        each[:, reads_results] = weights[:, :_STAND_IN]
        each[:, ~reads_results] = np.outer(weights[:, _STAND_IN], ensemble.stand_in.weights)
        return cls(each, np.sum(weights * said, axis=1), by_errors, disagreement, freshness)


def measure_freshness(view: AsOfView, ensemble: FittedEnsemble, rows: LagFeatures) -> Floats:
    """The share of each row's blend that may read results. It falls with the age of the last one."""
    spacing, training = view.task.target.spacing, ensemble.training
    if not view.task.timed:
        return np.ones(len(rows))
    # A lone model keeps its say until the status tells that results have stopped.
    usual_age = training.usual_age if ensemble.is_blend else max(training.usual_age, STALE * spacing)
    overdue = (rows.result_age - usual_age).clip(min=0)
    return np.asarray(np.exp(-overdue / (_FRESH_FOR * max(view.lag, spacing))))


def _weigh_by_errors(
    said: Floats, usable: Bools, precedents: Precedents, *, timed: bool
) -> tuple[Floats, Floats]:
    half_life = _HALF_LIFE if timed else _UNTIMED_HALF_LIFE
    weights = np.empty(usable.shape)
    blended = np.append(precedents.past.by_errors, np.empty(len(usable)))
    said, usable = np.ascontiguousarray(said), np.ascontiguousarray(usable)
    blending.blend(
        said, usable, precedents.screened, precedents.scored, precedents.known, half_life, blended, weights
    )
    return weights, blended[precedents.new]


def _measure_caution(ensemble: FittedEnsemble, stand_in: StandIn, rows: LagFeatures) -> Floats:
    """At a time of day that no result has tested, how far the members that extrapolate are distrusted.

    The less of the results the inputs explain, the more of their relation may be the time of day in disguise.
    """
    unexplained = stand_in.std / ensemble.training.std
    caution = np.interp(unexplained, _UNEXPLAINED, (0, 1))
    return np.where(ensemble.training.has_sampled(rows.times), 0.0, caution)


def _lean_on(chosen: Bools, shares: Floats, weights: Floats) -> Floats:
    """`weights` with a share of each row's moved, evenly, to the members that are `chosen` in it."""
    counts = chosen.sum(axis=1, keepdims=True)
    moved = np.where(counts > 0, shares[:, None], 0)
    return np.asarray(weights + moved * (chosen / counts.clip(min=1) - weights))


@dataclass(frozen=True)
class Combination:
    """Each array has an entry for each new row."""

    members: Floats
    announced: Floats  # what inputs beyond their range have added since the newest result
    inputs: InputsEstimate
    blend: Blend
    signs: UpsetSigns
    persistence: Floats  # the chance that an upset goes on
    prediction: Floats

    @classmethod
    def make(
        cls,
        view: AsOfView,
        ensemble: FittedEnsemble,
        rows: LagFeatures,
        members: Floats,
        precedents: Precedents,
    ) -> Self:
        """`members` holds NaN where one has failed. It goes on record with the mean of the others."""
        working, lowest = ~np.isnan(members), ensemble.training.lowest
        beyond, announced = _extrapolate(view, ensemble, rows)
        added = np.where(ensemble.reads_inputs_only, beyond[:, None], announced[:, None])
        members = (np.where(working, members, np.nanmean(members, axis=1)[:, None]) + added).clip(min=lowest)
        inputs = InputsEstimate.make(view.task, ensemble, rows, members, precedents)
        blend = Blend.make(view, ensemble, rows, members, working, inputs.corrected, precedents)
        signs = UpsetSigns.find(view, ensemble, rows, inputs.estimate, inputs.warning)
        persistence = signs.credit_followed(blend.value, precedents)
        prediction = blend.value + persistence * zero_blanks(signs.followed - blend.value)
        return cls(members, announced, inputs, blend, signs, persistence, prediction.clip(min=lowest))


def _extrapolate(view: AsOfView, ensemble: FittedEnsemble, rows: LagFeatures) -> tuple[Floats, Floats]:
    """What inputs beyond their range add, and the part of it that the newest result has not yet shown."""
    line, responses = ensemble.extrapolation, rows.inputs.unscreened
    now = line.predict_beyond(responses[:, :, NOW])
    shown = line.predict_beyond(responses[:, :, AT_LAST_RESULT]) if view.task.timed else 0
    announced = (now - shown).clip(np.minimum(now, 0), np.maximum(now, 0))
    return now, announced * ensemble.is_blend  # a lone model extrapolates in its own way
