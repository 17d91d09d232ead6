"""In place of an answer that the records cannot bear out: the reason, and a trial if one helps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, join_with, say
from clearwell.messages import format_quantity
from clearwell.sensor.levers.moves import MIN_MOVES
from clearwell.sensor.levers.record import LeverRecord
from clearwell.sensor.levers.regression import fill_forward
from clearwell.sensor.levers.roles import is_incoming, is_settable
from clearwell.timeutils import DAY

_MIN_MOVE, _MAX_MOVE = 0.1, 0.3  # of the lever's usual setting
_FEWEST_MOVES, _MOST_MOVES = MIN_MOVES + 2, 30
_LONGEST = 90 * DAY
_GOOD_PRECISION, _WORST_PRECISION = 0.1, 0.3  # of the target's usual size, or of its limit if that is less
NORMAL_REACH = 1.645  # deviations that hold 90%


@dataclass(frozen=True)
class Trial:
    """Move the lever by `size`, hold it for `hold`, move it back for as long, and so on for `moves` moves."""

    size: float
    hold: str
    moves: int
    precision: float  # about half the width of the 90% interval that it would give, in the target's unit


class NoAnswerError(ClearwellError):
    """The records cannot answer a question on a lever. `proposal` says what would, and `trial` may be it."""

    def __init__(self, reason: str, proposal: str = "", trial: Trial | None = None) -> None:
        super().__init__(reason, proposal, trial)
        self.reason, self.proposal, self.trial = reason, proposal, trial

    def __str__(self) -> str:
        return join_with("\n", (self.reason, self.proposal))


def choose_move(record: LeverRecord, asked: float = 0.0) -> float:
    """A move like the one `asked` about, that is large enough to show and small enough to risk."""
    used = np.abs(record.levels[record.levels != 0])
    if not len(used):
        return asked
    usual = float(np.median(used))
    if record.present == 0:  # a chemical that is off is tried at a dose that it is given at
        return usual
    size = math.copysign(np.clip(abs(asked) or np.inf, _MIN_MOVE * usual, _MAX_MOVE * usual), asked)
    return -size if record.present + size < 0 <= record.range[0] else size


def propose_trial(
    record: LeverRecord, reason: str, steps: int, size: float, *, automatic: bool = False
) -> NoAnswerError:
    """The error that gives `reason`, with a trial of moves of `size` that are each held for about `steps`."""
    lever, target = record.lever, record.target
    if is_incoming(lever.name):
        return NoAnswerError(reason, say("Only a lever can be moved, so no trial would tell."))
    if not is_settable(lever.name, record.readings):
        return NoAnswerError(
            reason,
            say(
                'Only a lever can be moved. If you do set {lever}, put "dose" or "setpoint" in its name.',
                lever=lever.label,
            ),
        )
    trial = _plan_trial(record, steps, size)
    if trial is None:
        return NoAnswerError(
            reason,
            say(
                "No trial of up to {days} days would tell, since {target} varies too much by itself. "
                "A jar test may.",
                days=_LONGEST // DAY,
                target=target.label,
            ),
        )
    sentences = list(_describe_trial(record, trial, steps))
    if automatic:
        sentences.append(
            say("Put its controller in manual meanwhile, or move the setpoint and give that as an input.")
        )
    return NoAnswerError(reason, join_sentences(*sentences), trial)


def _describe_trial(record: LeverRecord, trial: Trial, steps: int) -> Iterator[str]:
    lever, target, hold = record.lever, record.target, _fit_hold(record, steps)
    size = format_quantity(abs(trial.size), lever.unit, 2)
    plan = {"lever": lever.label, "size": size, "hold": trial.hold, "moves": trial.moves}
    if trial.size > 0:
        yield say(
            "A trial would tell: raise {lever} by {size}, hold it for {hold}, then go back for as long, "
            "until you have made {moves} moves.",
            **plan,
        )
    else:
        yield say(
            "A trial would tell: lower {lever} by {size}, hold it for {hold}, then go back for as long, "
            "until you have made {moves} moves.",
            **plan,
        )
    yield say(
        "That should give the effect to about ±{precision}. "
        "Fix the dates beforehand, vary the day and hour, and stop if a limit comes near.",
        precision=format_quantity(trial.precision, target.unit, 2),
    )
    if hold < steps:
        yield say(
            "It would show the effect after {hold}, and not after {asked}: a trial of such long holds would "
            "take over {days} days.",
            hold=trial.hold,
            asked=record.spell_steps(steps),
            days=_LONGEST // DAY,
        )
    if target.spacing > hold * record.step:
        yield say("Sample {target} at the end of each hold.", target=target.label)


def _fit_hold(record: LeverRecord, steps: int) -> int:
    """In steps: long enough for a result, if a trial of such holds ends in good time."""
    wanted = max(steps, record.target.spacing // record.step)
    return min(wanted, _LONGEST // (_FEWEST_MOVES * record.step))


def _plan_trial(record: LeverRecord, steps: int, size: float) -> Trial | None:
    """As many moves as the target's own changes over such a hold call for; None if too many."""
    hold, results = _fit_hold(record, steps), fill_forward(record.results)
    lag = min(max(hold, record.target.spacing // record.step), len(results) // 2)
    scale = min([float(np.abs(results).mean()), *(abs(bound) for bound in record.bounds if bound)])
    if not (hold and lag and size and scale):
        return None
    noise = NORMAL_REACH * float(np.std(results[lag:] - results[:-lag]))
    most = min(_MOST_MOVES, _LONGEST // (hold * record.step) // 2 * 2)
    needed = (noise / (_GOOD_PRECISION * scale)) ** 2
    moves = 2 * math.ceil(np.clip(needed, _FEWEST_MOVES, most) / 2)
    precision = noise / math.sqrt(moves)
    if precision > _WORST_PRECISION * scale:
        return None
    return Trial(float(f"{size:.2g}"), record.spell_steps(hold), moves, precision)
