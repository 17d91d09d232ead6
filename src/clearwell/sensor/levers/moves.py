"""Which of a lever's changes were made on purpose, and so can show its effect.

A lever that wanders with the plant shows none: a controller that answers an unrecorded load leaves the very
records that a harmful lever would. Two patterns are no such controller's: steps that are held, and settings
that owe nothing to the one before, as in a randomised trial.
"""

from dataclasses import dataclass

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.language import say, say_count
from clearwell.messages import list_names
from clearwell.sensor.levers.record import LeverRecord
from clearwell.sensor.levers.regression import (
    correlate,
    fill_forward,
    partial_out,
    step_before,
    summarize_past,
    t_statistic,
)
from clearwell.sensor.levers.roles import is_incoming, is_resting
from clearwell.sensor.online.status import STALE
from clearwell.timegrid import find_runs
from clearwell.timeutils import DAY, WEEK

MIN_MOVES = 8
SUGGESTIVE, CONVINCING = 2.0, 3.0  # standard errors

_MIN_STEP = 0.02  # of the lever's usual size
_MIN_SCATTER = 0.05  # less may be the meter's noise
_MIN_RANDOM_SETTINGS = 60  # fewer cannot be told from a drift
_QUIET_SHARE, _QUIET_SIZE = 0.3, 0.385  # the 30% smallest of normal changes are within 0.385 deviations
_STANDS_OUT = 4  # deviations of the routine changes
_MAX_STEP_READINGS = 2  # a move made within a step shows in two means
_MIN_HELD_SHARE = 0.5  # of the jumps
_NEARLY_ALL = 0.8
_SLIGHT, _MARKED, _DICTATED = 0.1, 0.3, 0.9  # correlations
_VISITS_PER_STAGE = 4
_MIN_OWN_SHARE = 0.1  # of the moves' variance, beyond what other inputs explain
_MEMORIES = np.array([2.0, 8.0, 32.0])


class UnusableMovesError(Exception):
    """Why the records cannot show a lever's effect."""

    def __init__(self, reason: str, *, automatic: bool = False) -> None:
        super().__init__(reason)
        self.automatic = automatic  # whether a trial has to take the lever from a controller


@dataclass(frozen=True)
class Moves:
    made: Bools  # at each step, whether the lever's change was made on purpose
    starts: Ints  # the step at which each move began
    reaction: int  # +1 where the lever was raised after high results, -1 where lowered, else 0

    @property
    def usual_hold(self) -> int:
        """In steps."""
        return int(np.median(np.diff(self.starts)))


def find_moves(record: LeverRecord) -> Moves:
    """Raises `UnusableMovesError` where they cannot show an effect."""
    read = np.flatnonzero(~np.isnan(record.readings))
    values = record.readings[read]
    if len(values) <= MIN_MOVES:
        raise UnusableMovesError(
            say_count("it has only {count} reading", "it has only {count} readings", len(values))
        )
    jumps = _find_jumps(values, record.typical)
    steps = _find_held_steps(values, jumps)
    if steps.sum() > _MIN_HELD_SHARE * jumps.sum():
        return _check_steps(record, read, steps)
    if values.std() <= _MIN_SCATTER * record.typical:
        raise UnusableMovesError(
            say(
                "it has hardly moved: it stayed between {low} and {high}", low=values.min(), high=values.max()
            )
        )
    if is_resting(values):
        raise UnusableMovesError(
            say("it is moved in bursts, as in answer to the water, and is not set and held")
        )
    return _check_random_settings(record, read)


def _find_jumps(values: Floats, typical: float) -> Bools:
    """Which readings stand out from the one before."""
    sizes = np.abs(np.diff(values, prepend=values[0]))
    routine = np.quantile(sizes, _QUIET_SHARE) / _QUIET_SIZE
    return np.asarray(sizes > max(_STANDS_OUT * routine, _MIN_STEP * typical))


def _find_held_steps(values: Floats, jumps: Bools) -> Bools:
    """The jumps that lead briefly from one steady setting to another."""
    firsts, ends = find_runs(jumps).T
    resting = ~np.append(jumps[1:] & jumps[:-1], False)  # the last jump of a run begins a rest
    rests = np.searchsorted(firsts, np.flatnonzero(resting), "right")
    counts = np.bincount(rests)
    strays = values[resting] - (np.bincount(rests, values[resting]) / counts)[rests]
    scatter = np.sqrt(np.bincount(rests, strays**2) / counts)
    sizes = np.abs(values[ends - 1] - values[firsts - 1])
    stand_out = sizes > _STANDS_OUT * np.maximum(scatter[:-1], scatter[1:])
    held = jumps.copy()
    held[jumps] = np.repeat(stand_out & (ends - firsts <= _MAX_STEP_READINGS), ends - firsts)
    return held


def _check_steps(record: LeverRecord, read: Ints, steps: Bools) -> Moves:
    spacing = max(record.lever.spacing // record.step, 1)
    made = np.zeros(len(record.times), bool)
    # After a long gap in the readings, a move's time is unknown.
    made[read[steps & (np.diff(read, prepend=read[0]) <= STALE * spacing)]] = True
    changes = np.diff(record.levels, prepend=record.levels[0])
    sizes = changes * made
    starts = np.flatnonzero(made & (np.sign(sizes) != np.sign(step_before(sizes))))
    if len(starts) < MIN_MOVES:
        raise UnusableMovesError(
            say_count(
                "it has hardly moved: the records hold {count} clear move, and {needed} are needed",
                "it has hardly moved: the records hold {count} clear moves, and {needed} are needed",
                len(starts),
                needed=MIN_MOVES,
            )
        )
    evidence = measure_reaction(record, sizes, read)
    moves = Moves(made, starts, _judge_reaction(evidence))
    if _follows_clock(record, sizes):
        raise UnusableMovesError(
            say(
                "it moves at the same times each day or week, so its effect is mixed up with the "
                "plant's rhythm"
            ),
            automatic=True,
        )
    dictated = abs(correlate(sizes[starts], fill_forward(record.results)[starts - 1])) > _DICTATED
    if (
        (moves.reaction and dictated)
        or _is_staged(record, starts, evidence)
        or _is_sampled_drift(record, moves)
    ):
        raise _explain_drift(record, read)
    _check_own_share(record, changes, read)
    return moves


def _check_random_settings(record: LeverRecord, read: Ints) -> Moves:
    """A setting may answer earlier results and what comes in, so long as the rest of it is drawn afresh."""
    if len(read) < _MIN_RANDOM_SETTINGS:
        raise UnusableMovesError(
            say(
                "it changes at nearly every reading, and {readings} readings are too few to tell planned "
                "moves from a controller's",
                readings=len(read),
            )
        )
    levels, rows = record.levels, read[1:]
    results = fill_forward(record.results)
    given = np.column_stack([step_before(results), *record.independent.values(), record.calendar])[rows]
    earlier = step_before(summarize_past(levels, _MEMORIES[:1]))[rows]
    wanders = any(abs(t_statistic(levels[rows], past, given)) > CONVINCING for past in earlier.T)
    reaction = _judge_reaction(measure_reaction(record, levels, read))
    # A rule that reads the target may read it within the step, too.
    at_once = abs(t_statistic(results[rows], levels[rows], np.hstack([given, earlier]))) > CONVINCING
    if wanders or (reaction and at_once):
        raise _explain_drift(record, read)
    _check_own_share(record, levels, read)
    made = np.isin(np.arange(len(levels)), rows)
    return Moves(made, rows, reaction)


def measure_reaction(record: LeverRecord, moves: Floats, read: Ints) -> float:
    """By how many standard errors the last result foretells the moves."""
    results = step_before(fill_forward(record.results))
    own_past = step_before(summarize_past(record.levels, _MEMORIES))
    given = np.column_stack([own_past, *record.independent.values(), record.calendar])
    return t_statistic(moves[read], results[read], given[read])


def _judge_reaction(evidence: float) -> int:
    return int(np.sign(evidence)) if abs(evidence) > CONVINCING else 0


def _follows_clock(record: LeverRecord, sizes: Floats) -> bool:
    for period in (DAY, WEEK):
        lag = period // record.step
        if 1 < lag < len(sizes) and sizes[lag:].any():
            repeated = (sizes[lag:] * sizes[:-lag] > 0).sum()
            if repeated > _NEARLY_ALL * np.count_nonzero(sizes[lag:]):
                return True
    return False


def _is_staged(record: LeverRecord, starts: Ints, reaction: float) -> bool:
    """A controller that switches stages has few settings, and leans the way that the plant was going."""
    few = len(np.unique(record.levels[starts - 1])) * _VISITS_PER_STAGE <= len(starts)
    return few and (abs(reaction) > SUGGESTIVE or _measure_persistence(record, starts) > _SLIGHT)


def _measure_persistence(record: LeverRecord, starts: Ints) -> float:
    """The correlation of each setting with the one before, which is high where a drift is followed."""
    settings = record.levels[starts - 1]
    return correlate(settings[1:], settings[:-1])


def _is_sampled_drift(record: LeverRecord, moves: Moves) -> bool:
    """A controller that acts every few hours, or a daily mean written in each row, only looks like steps."""
    regular = np.mean(np.diff(moves.starts) % moves.usual_hold == 0) > _NEARLY_ALL
    return bool(
        regular
        and moves.usual_hold * record.step <= DAY
        and _measure_persistence(record, moves.starts) > _MARKED
    )


def _check_own_share(record: LeverRecord, moves: Floats, read: Ints) -> None:
    companions = [
        (list_names([n]), np.column_stack([x, step_before(x)])) for n, x in record.independent.items()
    ]
    for name, given in [*companions, (say("the clock"), record.calendar)]:
        if partial_out(moves[read], given[read]).var() < _MIN_OWN_SHARE * moves[read].var():
            raise UnusableMovesError(
                say("it only moves with {other}, so their effects cannot be told apart", other=name)
            )


def _explain_drift(record: LeverRecord, read: Ints) -> UnusableMovesError:
    if is_incoming(record.lever.name):
        return UnusableMovesError(say("nobody sets it, and it changes along with the weather and the load"))
    signals = {record.target.name: fill_forward(record.results), **record.independent, **record.probes}
    closeness = {name: abs(correlate(record.levels[read], x[read])) for name, x in signals.items()}
    closest = max(closeness, key=closeness.__getitem__)
    follows = say(
        'it moves with "{other}", as under a controller, and is not set and held on its own. '
        "What it did cannot be told from what made it move",
        other=closest,
    )
    drifts = say(
        "it drifts, as under a controller, and is not set and held on its own. "
        "What it did cannot be told from what made it move"
    )
    return UnusableMovesError(follows if closeness[closest] > _MARKED else drifts, automatic=True)
