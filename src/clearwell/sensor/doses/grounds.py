"""The effect that advice rests on: as it was stated, unless the records narrow it or contradict it."""

from dataclasses import dataclass, replace

import numpy as np

from clearwell.language import join_sentences, say
from clearwell.messages import format_whole
from clearwell.sensor.doses.action import Action
from clearwell.sensor.doses.effect_range import EffectRange
from clearwell.sensor.levers.effect import measure_effect
from clearwell.sensor.levers.moves import CONVINCING, SUGGESTIVE, find_moves, measure_reaction
from clearwell.sensor.levers.record import LeverRecord
from clearwell.sensor.levers.regression import fill_forward, t_statistic
from clearwell.sensor.levers.response import Response
from clearwell.sensor.levers.roles import is_known_to_remove
from clearwell.sensor.levers.trial import NoAnswerError

_NEAR = 0.25  # of the doses' range, on each side of the present one
_SETTLED = 0.5  # of the effect: moves that were judged before so much had come say little of the whole
# Factors by which the records may lie beyond the stated range, and not contradict it. Moves that answered
# the results may show no effect at all, since they were made against a load.
_PLANNED_SLACK, _ANSWERING_SLACK = 1.25, 3.0
_MAX_UNDERSTATING = 5.0  # where they do show one
_MIN_SIZE = 0.1  # of a measured effect, for the weak end of its range
_SMALL_AND_LARGE = (0.1, 0.9)  # quantiles of the moves' sizes
_ONE_SIZE = 2.5  # their ratio, where moves are of one stage or at times of two
_TO_AND_FRO = 0.9  # the share of a trial's moves that reverse the one before


class NoEffectError(NoAnswerError):
    """The records' moves were fit to show an effect, and show none."""


@dataclass(frozen=True)
class Grounds:
    effect: EffectRange
    action: Action
    stated: bool
    moves: int = 0  # of the past, that the range rests on
    usual_hold: int = 0  # in steps, of those moves


def find_grounds(record: LeverRecord, stated: EffectRange | None) -> Grounds:
    """Raises `NoAnswerError` where the effect is neither stated nor shown, or is contradicted."""
    if stated is None:
        return _measure_grounds(record)
    if stated.sign > 0 and is_known_to_remove(record.lever.name, record.target.name):
        raise NoAnswerError(
            say(
                "No advice: more {lever} does not raise {target}.",
                lever=record.lever.label,
                target=record.target.label,
            ),
            say("Write an effect that lowers the result with a minus, as in -0.1..-0.02."),
        )
    grounds = Grounds(stated, Action.learn(record, stated), stated=True)
    _check_direction(record, grounds)
    try:
        response = measure_effect(record, None)
    except NoAnswerError:
        return grounds
    return _weigh_moves(record, grounds, response)


def _measure_grounds(record: LeverRecord) -> Grounds:
    remedy = say("If you know its effect roughly, from chemistry or a jar test, state it with {--effect}.")
    try:
        response = measure_effect(record, None)
    except NoAnswerError as refusal:
        raise NoAnswerError(refusal.reason, join_sentences(remedy, refusal.proposal), refusal.trial) from None
    if _moves_by_stages(record):
        reason = say(
            'No advice: "{lever}" goes up and down a stage at a time, as under a controller. '
            "What it did cannot be told from what made it move.",
            lever=record.lever.name,
        )
        raise NoAnswerError(reason, remedy)
    if not response.is_clear:
        raise NoEffectError(
            say(
                'No advice: {moves} past moves of "{lever}" show no clear effect on "{target}".',
                moves=format_whole(response.moves),
                lever=record.lever.name,
                target=record.target.name,
            )
        )
    slope, error = _measure_slope(record, response)
    sizes = (
        max(abs(slope) - response.reach * error, _MIN_SIZE * abs(slope)),
        abs(slope) + response.reach * error,
    )
    effect = EffectRange.around([np.sign(slope) * size for size in sizes], 1)
    return Grounds(effect, Action.learn(record, effect), False, response.moves, len(response.path))


def _moves_by_stages(record: LeverRecord) -> bool:
    """Whether the dose wanders in moves of about one size, as when a controller follows a load.

    That load may be unrecorded, and then the moves can show even the wrong sign.
    """
    moves = np.diff(record.levels[np.append(find_moves(record).starts - 1, -1)])
    small, large = np.quantile(np.abs(moves), _SMALL_AND_LARGE)
    return bool(large < _ONE_SIZE * small and np.mean(moves[1:] * moves[:-1] <= 0) < _TO_AND_FRO)


def _measure_slope(record: LeverRecord, response: Response) -> tuple[float, float]:
    """The effect of one unit near the present dose, at the response's last step, and its standard error."""
    low, high = record.range
    start = max(record.present - _NEAR * (high - low), low)
    end = min(record.present + _NEAR * (high - low), high)
    change, error = response.predict_change(start, end)
    return float(change[-1] / (end - start)), float(error[-1] / (end - start))


def _weigh_moves(record: LeverRecord, grounds: Grounds, response: Response) -> Grounds:
    stated, action = grounds.effect, grounds.action
    arrived = float(action.timing.arrived(np.array([len(response.path)]))[0])
    if arrived < _SETTLED:
        return grounds
    slope, error = (value / arrived for value in _measure_slope(record, response))
    size, (weakest, strongest), planned = stated.sign * slope, stated.sizes, _are_planned(record)
    least = weakest / (_PLANNED_SLACK if planned else _MAX_UNDERSTATING)
    if not (planned or response.is_clear):
        least = 0
    most = strongest * (_PLANNED_SLACK if planned else _ANSWERING_SLACK)
    margin = max(CONVINCING, response.reach) * error
    if size + margin < least or size - margin > most:
        shown = EffectRange(slope - response.reach * error, slope + response.reach * error)
        finding = say(
            "{moves} past moves show {effect}", moves=format_whole(response.moves), effect=shown.describe()
        )
        raise _contradict(record, stated, finding)
    low, high = max(size - response.reach * error, weakest), min(size + response.reach * error, strongest)
    if not planned or not 0 < high - low < strongest - weakest:
        return grounds
    effect = EffectRange.around([stated.sign * low, stated.sign * high], 1, stated.source)
    action = replace(action, effect=min(max(action.effect, effect.low), effect.high))
    return replace(grounds, effect=effect, action=action, moves=response.moves)


def _check_direction(record: LeverRecord, grounds: Grounds) -> None:
    """Operators who answer results would not keep making them worse, so they too know the effect's sign."""
    stated = grounds.effect
    if stated.sign * _measure_answering(record) < SUGGESTIVE:
        return
    opposite = Action.learn(record, EffectRange(-stated.high, -stated.low))
    if opposite.evidence > grounds.action.evidence:
        fell = say("it fell after a higher dose, and operators have dosed as if it does")
        rose = say("it rose after a higher dose, and operators have dosed as if it does")
        raise _contradict(record, stated, fell if stated.sign > 0 else rose)


def _are_planned(record: LeverRecord) -> bool:
    """Whether the moves owe nothing to a load, nor to the result before them beyond the setting before."""
    moved = np.flatnonzero(np.diff(record.levels))
    sizes, results = np.diff(record.levels)[moved], fill_forward(record.results)[moved]
    among_moves = t_statistic(sizes, results, record.levels[moved, None])
    answering = max(abs(among_moves), abs(_measure_answering(record)))
    return answering < SUGGESTIVE and not _moves_by_stages(record)


def _measure_answering(record: LeverRecord) -> float:
    """By how many standard errors the dose was raised after high results."""
    changes = np.diff(record.levels, prepend=record.levels[0])
    return measure_reaction(record, changes, np.flatnonzero(~np.isnan(record.readings)))


def _contradict(record: LeverRecord, stated: EffectRange, finding: str) -> NoAnswerError:
    return NoAnswerError(
        say(
            "No advice: the records contradict the stated effect. One unit more of {lever} was to "
            "change {target} by {effect}, but {finding}.",
            lever=record.lever.label,
            target=record.target.label,
            effect=stated.describe(),
            finding=finding,
        ),
        say("Check the effect's sign and units, the pump and the chemical's strength, and state it again."),
    )
