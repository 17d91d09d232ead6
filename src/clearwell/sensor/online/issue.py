"""New entries for the log: each prediction with its distribution and its status.

The distribution is a mixture. Most of the time all its weight is on the `Pool`. Where a reading is
in doubt, the result that would follow from the other view of it gets the chance that this view is right.
"""

import numpy as np

from clearwell.arrays import Bools, Codes, Floats
from clearwell.kernels import spread
from clearwell.sensor.data.arrays import zero_blanks
from clearwell.sensor.distribution import SHARES, Distribution
from clearwell.sensor.ensemble.notebook import Notebook
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.online.combination import Combination
from clearwell.sensor.online.pool import LAPLACE, Said
from clearwell.sensor.online.prediction_log import LOGGED_SHARES, Precedents, PredictionLog
from clearwell.sensor.online.refit import FittedEnsemble
from clearwell.sensor.online.status import InputState, StatusFlag, find_input_states, flag_results
from clearwell.sensor.online.upsets import find_stuck_results

_UNLIKE = (1.5, 3.0)  # times the usual scale: from a row that the past speaks for, to one like none before
_DRIFT = 2.5  # recent errors this many times the usual ones mean drift
_TYPICAL_ERROR = 0.8  # of a normal distribution, in standard deviations
_LEAP_ERROR = 0.2  # the typical error of a step beyond what the members know, as a share of it
_UNSAMPLED_HOURS = 1.75  # times the errors, at a time of day that no result has tested
_DEAD_IS_TRUE, _INPUT_IS_WRONG = 0.5, 0.1  # chances

View = tuple[Floats | float, Floats, Floats]  # each row's chance of it, result (NaN with none) and scale


def issue_entries(
    view: AsOfView,
    ensemble: FittedEnsemble,
    log: PredictionLog,
    rows: LagFeatures,
    members: Floats,
    notebook: Notebook,
) -> PredictionLog:
    """The entries for `rows`, which follow `log`, given what the `members` said for them."""
    flags, states = flag_results(view, rows), find_input_states(view, rows, ensemble.training.ranges)
    dead = (states >= InputState.STALE) & (states != InputState.INCOMPLETE)
    flags[dead.all(axis=1) & dead.any(axis=1)] |= np.uint8(StatusFlag.NO_INPUTS)
    precedents = Precedents.gather(view, log, rows.times, flags)
    made, past = Combination.make(view, ensemble, rows, members, precedents), precedents.past
    predictions = np.append(past.prediction, made.prediction)
    scales = _track_scales(
        view, ensemble, precedents, predictions, _widen(view, ensemble, rows, made, states)
    )
    usual_scale, scale, error_ratio = scales[precedents.new].T

    said = Said(
        precedents.times, np.vstack([past.members, made.members]), predictions, scales[:, spread.SCALE]
    )
    samples = ensemble.pool.draw_samples(notebook, rows, precedents, said)
    errors = (samples - made.prediction[:, None, None]) / scale[:, None, None]
    ordinary = made.blend.freshness * np.interp(scale / usual_scale, _UNLIKE, (1, 0))
    pooled = made.prediction[:, None] + scale[:, None] * ensemble.pool.combine(errors, ordinary, precedents)
    views = _list_other_views(view, made, precedents, scales)
    distribution = Distribution(_allow_for(views, pooled).clip(min=ensemble.training.lowest))

    flags[~np.isnan(made.signs.unconfirmed)] |= np.uint8(StatusFlag.UNCONFIRMED)
    flags[_find_disagreeing(view, ensemble, rows, made)] |= np.uint8(StatusFlag.DISAGREES)
    flags[view.task.timed & (error_ratio > _DRIFT)] |= np.uint8(StatusFlag.DRIFTING)
    return PredictionLog(
        times=rows.times,
        members=made.members,
        weights=made.blend.weights.astype(np.float32),
        input_states=states,
        flags=flags,
        from_inputs=made.inputs.estimate,
        corrected=made.inputs.corrected,
        by_errors=made.blend.by_errors,
        blended=made.blend.value,
        followed=made.signs.followed,
        unconfirmed=made.signs.unconfirmed,
        prediction=made.prediction,
        usual_scale=usual_scale,
        scale=scale,
        samples=errors[:, :, LOGGED_SHARES].reshape(len(rows), -1).astype(np.float32),
        quantiles=distribution.holding(made.prediction).quantiles,
    )


def _find_disagreeing(
    view: AsOfView, ensemble: FittedEnsemble, rows: LagFeatures, made: Combination
) -> Bools:
    """Results disagree once they have done so for a while, or at once in an upset that no input explains."""
    is_news = view.known_until(view.task.target, rows.times) - rows.result_age > view.task.mended_at
    return (made.inputs.fault > 0) | (is_news & (ensemble.check.measure_upset(made.signs.unexplained) > 0))


def _list_other_views(
    view: AsOfView, made: Combination, precedents: Precedents, scales: Floats
) -> list[View]:
    """What else may be true."""
    signs, blended, times = made.signs, made.blend.value, precedents.times[precedents.new]
    usual, scale, _ = scales[precedents.new].T
    disputed = np.where(view.task.continuous, made.inputs.estimate, np.nan)  # a laboratory is believed
    unannounced = np.where(made.announced != 0, made.prediction - made.announced, np.nan)
    unconfirmed_scale = np.hypot(scale, _LEAP_ERROR * (signs.unconfirmed - blended))
    return [
        # A surprising result is true, and so is one that looks dead or frozen.
        (signs.credit_unconfirmed(blended, precedents), signs.unconfirmed, unconfirmed_scale),
        (_DEAD_IS_TRUE, find_stuck_results(view, times), usual),
        # The analyser is wrong, and so is an input that is out of range.
        (made.inputs.fault, disputed, _TYPICAL_ERROR * np.sqrt(made.inputs.variance)),
        (_INPUT_IS_WRONG, unannounced, usual),
        # An upset goes on, or is over.
        (made.persistence, signs.followed, scale),
        (signs.strength, blended, usual),
    ]


def _allow_for(views: list[View], pooled: Floats) -> Floats:
    """Each view takes its chance of the weight that those before it have left. The pool has the rest."""
    parts, weights, left = [], [], np.ones(len(pooled))
    for chance, result, scale in views:
        parts.append(result[:, None] + scale[:, None] * LAPLACE)
        weights.append(np.where(np.isnan(result), 0, chance * left))
        left = left - weights[-1]
    mixed = np.empty(pooled.shape)
    spread.mix_quantiles(np.stack([*parts, pooled], axis=1), np.column_stack([*weights, left]), SHARES, mixed)
    return mixed


def _widen(
    view: AsOfView, ensemble: FittedEnsemble, rows: LagFeatures, made: Combination, states: Codes
) -> Floats:
    """What makes each row's errors greater than the recent ones, in the columns of `kernels.spread`."""
    training, widenings = ensemble.training, np.zeros((len(rows), spread.WIDENINGS))
    low, high = training.ranges
    beyond = np.abs(rows.inputs.now - rows.inputs.now.clip(low, high))
    outside = (beyond / np.where(high > low, high - low, np.inf)).clip(max=1)
    lacking = np.where(states == InputState.OUTSIDE, outside**2, (states >= InputState.MISSING) / 2)
    followed = made.signs.strength * zero_blanks(made.signs.followed - made.blend.value)
    leap = np.abs(made.announced) + np.abs(followed)
    tested = training.has_sampled(rows.times) | (not view.task.timed)
    without_results = made.inputs.variance if ensemble.stand_in else training.std**2

    widenings[:, spread.DISAGREEMENT] = made.blend.disagreement
    widenings[:, spread.FACTOR] = np.where(tested, 1, _UNSAMPLED_HOURS**2)
    widenings[:, spread.LEAST] = (1 - made.blend.freshness**2) * without_results * _TYPICAL_ERROR**2
    widenings[:, spread.ADDED] = lacking @ ensemble.influence**2 + (_LEAP_ERROR * leap) ** 2
    return widenings


def _track_scales(
    view: AsOfView, ensemble: FittedEnsemble, precedents: Precedents, predictions: Floats, widenings: Floats
) -> Floats:
    """The columns that `kernels.spread` names, for all the entries of `precedents`."""
    past, scales = precedents.past, np.zeros((len(predictions), spread.SCALES))
    scales[: len(past), spread.USUAL_SCALE], scales[: len(past), spread.SCALE] = past.usual_scale, past.scale
    errors, prior = precedents.actual - predictions, _TYPICAL_ERROR * ensemble.training.std
    spread.track_scales(
        errors, precedents.scored, precedents.known, widenings, prior, view.task.timed, scales
    )
    return scales
