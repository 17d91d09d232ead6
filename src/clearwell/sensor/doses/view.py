"""One sensor's view of a dose at present: its outlook, and whether that can be trusted."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from clearwell.arrays import Bools, Floats
from clearwell.kernels.surprises import UNCONFIRMED
from clearwell.sensor.doses.action import Action
from clearwell.sensor.doses.goal import Goal, list_own_goals
from clearwell.sensor.doses.grounds import Grounds, find_grounds
from clearwell.sensor.doses.outlook import DoseOutlook, Forecasts, check_enough
from clearwell.sensor.doses.question import Question
from clearwell.sensor.ensemble.extrapolation import MARGIN
from clearwell.sensor.levers.baseline import with_present_setting
from clearwell.sensor.levers.record import LeverRecord
from clearwell.sensor.levers.roles import is_chlorine_residual, is_resting
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.status import (
    InputState,
    RowKind,
    Status,
    StatusFlag,
)
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import DAY, HOUR

SHIFT = 8 * HOUR

_STILL = 6  # equal results in a row, where they seldom repeat
_RARE_JUMP, _JUMP_FACTOR = 0.99, 2.0  # a jump is suspect at so many times this quantile of the jumps
_LEARNED_AFTER, _LEARNED_RESULTS = 3 * DAY, 5  # an input's new range has by then taught the demand's forecast


@dataclass(frozen=True, eq=False)
class DoseView:
    task: Task
    record: LeverRecord
    goals: list[Goal]
    grounds: Grounds
    hold: int  # in steps
    forecasts: Forecasts
    outlook: DoseOutlook
    status: Status
    suspect: float | None  # the newest result, if it is in doubt

    @classmethod
    def of(cls, question: Question, hold: int | None = None) -> Self:
        """`hold` is a length of time, in place of the question's."""
        engine, record, goals = question.engine, question.record, question.goals
        check_enough(record)
        grounds = find_grounds(record, question.effect)
        steps, now = choose_hold(record, grounds, hold or question.hold), len(record.times) - 1
        age = int(np.isnan(record.results[::-1]).argmin())
        forecasts = Forecasts.make(engine, record, grounds.action, steps, np.array([now]), age)
        for goal in goals:
            forecasts.check_confidence(goal)
        doubt = _doubt_newest_result(engine, record, forecasts.demand)
        suspect = float(engine.history[0].bins.measured[-1]) if doubt else None
        outlook = forecasts.look_ahead(0, record.levels)
        status = _find_status(question, doubt)
        return cls(engine.task, record, goals, grounds, steps, forecasts, outlook, status, suspect)

    @property
    def set_aside(self) -> list[Goal]:
        """The sensor's own limits that the question has replaced."""
        asked = {(goal.side, goal.value) for goal in self.goals}
        return [goal for goal in list_own_goals(self.task) if (goal.side, goal.value) not in asked]

    @property
    def results_per_hold(self) -> int:
        return max(self.hold * self.record.step // self.record.target.spacing, 1)

    @property
    def is_chlorine(self) -> bool:
        return self.grounds.effect.sign > 0 and is_chlorine_residual(self.record.target.name)

    @property
    def kept(self) -> Bools:
        return mark_kept(self.record.results, self.goals[0], self.grounds.action)

    def is_threatened(self, goal: Goal) -> bool:
        """Whether a result that is in doubt, and so was not followed, would break the limit."""
        return self.suspect is not None and bool(goal.is_broken_by(np.array(self.suspect)))


def choose_hold(record: LeverRecord, grounds: Grounds, hold: int | None) -> int:
    """In steps. By default a shift or, for an effect that was measured, as long as its moves were held."""
    return math.ceil(hold / record.step) if hold else grounds.usual_hold or max(round(SHIFT / record.step), 1)


def mark_kept(results: Floats, goal: Goal, action: Action) -> Bools:
    """The results that reached the goal. A value to aim at is reached from the side that the dose acts."""
    return np.asarray((goal.side or np.sign(action.effect)) * (results - goal.value) >= 0)


def _doubt_newest_result(engine: Engine, record: LeverRecord, demand: Floats) -> StatusFlag:
    """Advice reads a result as soon as it is there, which may be before any prediction has judged it."""
    bins, results = engine.history[0].bins, record.results[~np.isnan(record.results)]
    if np.isnan(bins.usable[-1]) or (np.ptp(results[-_STILL:]) == 0 and not is_resting(results[:-_STILL])):
        return StatusFlag.RESULT_FAULTY
    jumps = np.abs(np.diff(demand[~np.isnan(demand)]))
    leapt = jumps[-1] > _JUMP_FACTOR * np.quantile(jumps, _RARE_JUMP)
    return StatusFlag.UNCONFIRMED if leapt or bins.surprises[-1] >= UNCONFIRMED else StatusFlag(0)


def _find_status(question: Question, doubt: StatusFlag) -> Status:
    """That of the sensor's newest prediction, with a further `doubt`.

    The demand is learned afresh for each answer, so an input that has only outgrown the sensor's last refit
    is no reason for doubt.
    """
    record = question.record
    engine = question.unlent or with_present_setting(question.engine, record)
    model = engine.horizon_models[0]
    log, times = model.log, record.times[-1:] + model.horizon
    if times[0] not in log.times:
        return Status(kind=RowKind.NOT_PREDICTED)
    states = log.lookup(times, log.input_states, 0)
    for place in np.flatnonzero(states[0] == InputState.OUTSIDE):
        if _is_familiar(engine, record, engine.task.inputs[place]):
            states[0, place] = InputState.VALID
    names = [signal.name for signal in engine.task.inputs]
    return Status.from_codes(names, states[0].tolist(), log.lookup(times, log.flags, 0)[0] | int(doubt))


def _is_familiar(engine: Engine, record: LeverRecord, signal: Signal) -> bool:
    times, values = engine.series(signal).valid
    learned = values[
        times <= record.times[-1] - max(_LEARNED_AFTER, _LEARNED_RESULTS * record.target.spacing)
    ]
    if not len(learned):
        return False
    margin, now = MARGIN * np.ptp(learned), values[times <= record.times[-1]][-1]
    # A dose that is above its range must be free to come back down.
    return bool(learned.min() - margin <= now and (now <= learned.max() + margin or signal == record.lever))
