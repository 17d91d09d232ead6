"""A lever's effect where the records can show it, and otherwise the trial that would."""

import math

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.kernels.threads import one_blas_thread
from clearwell.language import say
from clearwell.sensor.levers.moves import CONVINCING, Moves, UnusableMovesError, find_moves
from clearwell.sensor.levers.record import LeverRecord
from clearwell.sensor.levers.response import Response, allow_for_foresight, estimate_response
from clearwell.sensor.levers.roles import is_known_to_remove
from clearwell.sensor.levers.trial import NoAnswerError, choose_move, propose_trial
from clearwell.timeutils import DAY, parse_duration

MAX_STEPS = 1000

_MIN_HOLDS = 8  # the records are at least this many times as long as the hold
_MIN_DEFAULT_STEPS, _MAX_DEFAULT_HOLD = 3, 3 * DAY


def count_steps(record: LeverRecord, hold: str) -> int:
    """The steps that a hold such as "3d" covers."""
    steps = math.ceil(parse_duration(hold, "--for") / record.step)
    if not 1 <= steps <= MAX_STEPS:
        raise ClearwellError(
            say(
                "{--for} {hold}: this sensor's steps are {step} long, so give a time from {step} to {most}.",
                hold=hold,
                step=record.spell_steps(1),
                most=record.spell_steps(MAX_STEPS),
            )
        )
    return steps


def measure_effect(record: LeverRecord, steps: int | None, size: float = 0.0) -> Response:
    """The response over `steps`: by default, as long as past moves were held. `size` is the move in mind."""
    longest = min(max(_MAX_DEFAULT_HOLD // record.step, _MIN_DEFAULT_STEPS), MAX_STEPS)
    held = steps or longest
    try:
        with one_blas_thread():
            moves = find_moves(record)
            held = steps or min(max(moves.usual_hold, _MIN_DEFAULT_STEPS), longest)
            _check_length(record, held, asked=bool(steps))
            response = estimate_response(record, moves, held)
            _check_direction(record, moves, response)
            return allow_for_foresight(record, moves, response)
    except UnusableMovesError as error:
        reason, move = _explain_refusal(record, str(error)), choose_move(record, size)
        raise propose_trial(record, reason, held, move, automatic=error.automatic) from None


def _explain_refusal(record: LeverRecord, reason: str) -> str:
    return say(
        'The records cannot show what "{lever}" does to "{target}": {reason}.',
        lever=record.lever.name,
        target=record.target.name,
        reason=reason,
    )


def _check_length(record: LeverRecord, steps: int, *, asked: bool) -> None:
    """Sound moves need no trial, even if the hold that was `asked` is too long for them."""
    most = len(record.times) // _MIN_HOLDS
    if steps <= most:
        return
    reason = say("the records are not yet {times} times as long as the hold", times=_MIN_HOLDS)
    if not asked:
        raise UnusableMovesError(reason)
    shorter = say("Ask about a hold of up to {hold}.", hold=record.spell_steps(most))
    raise NoAnswerError(_explain_refusal(record, reason), shorter)


def _check_direction(record: LeverRecord, moves: Moves, response: Response) -> None:
    """A lever that seems to worsen what it is there to correct is showing why it was moved."""
    removes = is_known_to_remove(record.lever.name, record.target.name)
    wrong = response.path * (1 if removes else moves.reaction)
    limits = np.append(np.full(len(wrong) - 1, max(CONVINCING, response.reach)), response.reach)
    if (wrong > limits * response.errors).any():
        higher = say(
            "more of it was followed by higher results, as happens where it is moved in answer to a load "
            "that the records do not show"
        )
        lower = say(
            "more of it was followed by lower results, as happens where it is moved in answer to a load "
            "that the records do not show"
        )
        raise UnusableMovesError(higher if removes or moves.reaction > 0 else lower, automatic=True)
