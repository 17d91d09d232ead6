"""A lever's effect where the records can show it, and otherwise the trial that would."""

import math

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.kernels.threads import one_blas_thread
from clearwell.messages import format_quantity
from clearwell.sensor.levers.moves import CONVINCING, MIN_MOVES, Moves, UnusableMovesError, find_moves
from clearwell.sensor.levers.record import LeverRecord, fill_forward
from clearwell.sensor.levers.refusal import NoAnswerError, Trial
from clearwell.sensor.levers.response import Response, allow_for_foresight, estimate_response
from clearwell.sensor.levers.roles import is_incoming, is_known_to_remove
from clearwell.timeutils import DAY, format_duration, parse_duration

MAX_STEPS = 1000

_MIN_TRIAL_MOVE, _MAX_TRIAL_MOVE = 0.1, 0.3  # of the lever's usual size
_MAX_TRIAL_MOVES = 30
_TRIAL_PRECISION = 0.1  # of the target's usual size
_NORMAL_REACH = 1.645  # deviations that hold 90%
_MIN_DEFAULT_STEPS, _MAX_DEFAULT_HOLD = 3, 3 * DAY


def count_steps(record: LeverRecord, hold: str) -> int:
    """The steps that a hold such as "3d" covers."""
    steps = math.ceil(parse_duration(hold, "--for") / record.step)
    if not 1 <= steps <= MAX_STEPS:
        raise ClearwellError(
            f"--for {hold}: this sensor's steps are {format_duration(record.step)} long, so give a time from "
            f"{format_duration(record.step)} to {format_duration(MAX_STEPS * record.step)}."
        )
    return steps


def measure_effect(record: LeverRecord, steps: int | None, size: float = 0.0) -> Response:
    """The response over `steps`: by default, as long as past moves were held. `size` is the move in mind."""
    longest = min(max(_MAX_DEFAULT_HOLD // record.step, _MIN_DEFAULT_STEPS), MAX_STEPS)
    try:
        with one_blas_thread():
            moves = find_moves(record)
            steps = steps or min(max(moves.usual_hold, _MIN_DEFAULT_STEPS), longest)
            response = estimate_response(record, moves, steps)
            _check_direction(record, moves, response)
            return allow_for_foresight(record, moves, response)
    except UnusableMovesError as error:
        reason = (
            f'The records cannot show what "{record.lever.name}" does to "{record.target.name}": {error}.'
        )
        raise refuse(record, reason, steps or longest, size, automatic=error.automatic) from None


def refuse(
    record: LeverRecord, reason: str, steps: int, size: float = 0.0, *, automatic: bool = False
) -> NoAnswerError:
    """The error that gives `reason`, and proposes a trial of about `size` that is held for `steps`."""
    trial = _plan_trial(record, steps, size)
    verb, lever = "raise" if trial.size > 0 else "lower", record.lever
    proviso = ", but only if you have a way to set it" if is_incoming(lever.name) else ""
    proposal = (
        f"A trial would tell{proviso}: "
        f"{verb} {lever.label} by {format_quantity(abs(trial.size), lever.unit, 2)}, "
        f"hold it for {trial.hold}, then go back for as long, until you have made {trial.moves} moves. "
        f"That should give the effect to about ±{format_quantity(trial.precision, record.target.unit, 2)}. "
        "Fix the dates beforehand, vary the day and hour, and stop if a limit comes near."
    )
    if automatic:
        proposal += " Put its controller in manual meanwhile, or move the setpoint and give that as an input."
    return NoAnswerError(reason, proposal, trial)


def _check_direction(record: LeverRecord, moves: Moves, response: Response) -> None:
    """A lever that seems to worsen what it is there to correct is showing why it was moved."""
    removes = is_known_to_remove(record.lever.name, record.target.name)
    wrong = response.path * (1 if removes else moves.reaction)
    limits = np.append(np.full(len(wrong) - 1, max(CONVINCING, response.reach)), response.reach)
    if (wrong > limits * response.errors).any():
        way = "higher" if removes or moves.reaction > 0 else "lower"
        raise UnusableMovesError(
            f"more of it was followed by {way} results, as happens where it is moved in answer to a load "
            "that the records do not show",
            automatic=True,
        )


def _plan_trial(record: LeverRecord, steps: int, size: float) -> Trial:
    """As many moves as the target's own changes over such a hold call for."""
    usual = np.nan_to_num(record.typical)
    bounded = np.clip(abs(size) or np.inf, _MIN_TRIAL_MOVE * usual, _MAX_TRIAL_MOVE * usual)
    size = math.copysign(float(f"{bounded or abs(size) or 1:.2g}"), size)
    if record.present + size < 0 <= record.range[0]:
        size = -size
    steps = max(steps, record.target.spacing // record.step)
    results = fill_forward(record.results)
    lag = min(steps, len(results) // 2)
    noise = _NORMAL_REACH * float(np.std(results[lag:] - results[:-lag]))
    wanted = _TRIAL_PRECISION * float(np.abs(results).mean())
    needed = (noise / wanted) ** 2 if wanted else 0
    moves = 2 * math.ceil(np.clip(needed, MIN_MOVES + 1, _MAX_TRIAL_MOVES) / 2)
    return Trial(size, format_duration(steps * record.step), moves, noise / math.sqrt(moves))
