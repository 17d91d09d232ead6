"""New entries for the log: a prediction with its interval, its chances of a breach, and its status."""

import numpy as np

from clearwell.arrays import Bools, Codes, Floats
from clearwell.kernels import intervals
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.online.combine import Combination
from clearwell.sensor.online.evidence import Evidence
from clearwell.sensor.online.prediction_log import PredictionLog
from clearwell.sensor.online.refit import FittedEnsemble
from clearwell.sensor.online.status import InputState, StatusFlag, find_input_states, flag_results
from clearwell.sensor.online.upsets import find_doubtful_readings

_DRIFT = 2.5  # recent errors this many times the usual ones mean drift
_TYPICAL_ERROR = 0.8  # of a normal distribution, in standard deviations
_LEAP_ERROR = 0.2  # the typical error of a step beyond what the members know, as a share of it
_AGEING = 1.15  # times the stand-in's errors, since without results it is not refitted either
_UNSAMPLED_HOURS = 1.75  # times the errors, at a time of day that no result has tested
_FORGETTING = 24  # lags or spacings, over which a model with no stand-in loses its results' worth
_UNCONFIRMED_IS_TRUE = 0.7  # enough to raise an alarm


def issue_entries(
    view: AsOfView, ensemble: FittedEnsemble, log: PredictionLog, rows: LagFeatures, members: Floats
) -> PredictionLog:
    """The entries for `rows`, which follow `log`, given what the `members` said for them."""
    task, flags = view.task, flag_results(view, rows)
    evidence = Evidence.gather(view, log, rows.times, flags)
    made = Combination.make(view, ensemble, rows, members, evidence)
    states = find_input_states(view, rows, ensemble.training.ranges)
    checked = ensemble.stand_in is not None and bool(task.inputs)
    disagrees = made.inputs.disagrees | (checked & made.lead.unexplained)
    cases, credence = _list_cases(view, rows, made, disagrees)
    doubts = _add_doubts(view, ensemble, rows, made, states)
    bounds, below = _calibrate(view, ensemble, evidence, cases, doubts)
    marks = {
        StatusFlag.UNCONFIRMED: ~np.isnan(made.lead.unconfirmed),
        StatusFlag.DISAGREES: disagrees,
        StatusFlag.DRIFTING: task.timed & (bounds[:, intervals.ERROR_RATIO] > _DRIFT),
    }
    for flag, marked in marks.items():
        flags[marked] |= np.uint8(flag)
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
        followed=made.lead.followed,
        prediction=made.prediction,
        usual_scale=bounds[:, intervals.USUAL_SCALE],
        scale=bounds[:, intervals.SCALE],
        lower=bounds[:, intervals.LOWER],
        upper=bounds[:, intervals.UPPER],
        chance_over=_allow_for_cases(1 - below[:, :, 0], credence),
        chance_under=_allow_for_cases(below[:, :, 1], credence),
    )


def _list_cases(
    view: AsOfView, rows: LagFeatures, made: Combination, disagrees: Bools
) -> tuple[Floats, Floats]:
    """Each row's prediction and what else may be true; and how far its chances go towards each, if worse."""
    prediction, lead = made.prediction, made.lead
    doubtful = find_doubtful_readings(view, rows.times) if view.task.timed else np.nan
    cases: list[tuple[Floats | float, Floats | float]] = [
        (prediction, 1.0),
        (lead.unconfirmed, _UNCONFIRMED_IS_TRUE),
        (prediction + lead.strength * (lead.followed - prediction), made.persistence),  # the upset goes on
        (doubtful, 1.0),
        (np.where(disagrees, made.inputs.estimate, np.nan), 1.0),  # the analyser is wrong
        (prediction - made.announced, 1.0),  # an input that is out of range is wrong
    ]
    values = np.column_stack([np.where(np.isnan(value), prediction, value) for value, _ in cases])
    return values, np.column_stack([np.broadcast_to(credence, len(rows)) for _, credence in cases])


def _add_doubts(
    view: AsOfView, ensemble: FittedEnsemble, rows: LagFeatures, made: Combination, states: Codes
) -> Floats:
    """What widens each row's interval, in the columns that `kernels.intervals` names."""
    training, doubts = ensemble.training, np.zeros((len(rows), intervals.DOUBTS))
    absent = states >= InputState.MISSING
    low, high = training.ranges
    outside = np.abs(rows.inputs.now - rows.inputs.now.clip(low, high)) / np.where(
        high > low, high - low, np.inf
    )
    lacking = absent / 2 + np.where(states == InputState.OUTSIDE, outside.clip(max=1) ** 2, 0)
    leap = np.abs(made.announced) + made.lead.strength * np.abs(
        np.nan_to_num(made.lead.followed - made.blend.value)
    )

    doubts[:, intervals.DISAGREEMENT] = made.blend.disagreement
    doubts[:, intervals.FACTOR] = 1 + absent.sum(axis=1) / max(absent.shape[1], 1)
    doubts[:, intervals.ADDED] = lacking @ ensemble.influence**2 + (_LEAP_ERROR * leap) ** 2
    if not view.task.timed:
        return doubts
    doubts[~training.has_sampled(rows.times), intervals.FACTOR] *= _UNSAMPLED_HOURS**2
    if ensemble.stand_in:
        doubts[:, intervals.LEAST] = (1 - made.blend.freshness**2) * _AGEING**2 * made.inputs.variance
    else:  # without results, the error grows towards the target's own spread
        memory = _FORGETTING * max(view.lag, view.task.target.spacing)
        doubts[:, intervals.ADDED] -= training.std**2 * np.expm1(-rows.result_age.clip(min=0) / memory)
    return doubts


def _calibrate(
    view: AsOfView, ensemble: FittedEnsemble, evidence: Evidence, cases: Floats, doubts: Floats
) -> tuple[Floats, Floats]:
    """The new rows' bounds, and in each of their cases the chances of lying below the limit and the floor."""
    task, past, training = view.task, evidence.past, ensemble.training
    bounds = np.zeros((len(evidence.times), intervals.BOUNDS))
    logged = [intervals.USUAL_SCALE, intervals.SCALE, intervals.LOWER, intervals.UPPER]
    bounds[: len(past), logged] = np.column_stack([past.usual_scale, past.scale, past.lower, past.upper])
    levels = np.array([np.nan if level is None else level for level in (task.limit, task.floor)], float)
    below = np.empty((*cases.shape, len(levels)))
    errors = evidence.actual - np.append(past.prediction, cases[:, 0])
    history = evidence.actual, errors, evidence.scored, evidence.known
    prior = _TYPICAL_ERROR * training.std
    intervals.calibrate(*history, cases, doubts, prior, task.timed, training.lowest, levels, bounds, below)
    return bounds[evidence.new], below


def _allow_for_cases(chances: Floats, credence: Floats) -> Floats:
    """The first column's chances, raised towards any other's that is worse."""
    own = chances[:, :1]
    return np.asarray(own[:, 0] + (credence * (chances - own)).max(axis=1))
