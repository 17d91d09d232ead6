"""What is asked of a dose, read from the user's words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from clearwell.arrays import Bools, Floats
from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.records import Column, read, same_unit
from clearwell.sensor.data.history import Series
from clearwell.sensor.doses.effect_range import Effect, EffectRange, read_effect, read_jar_test
from clearwell.sensor.doses.goal import USUAL_CONFIDENCE, Goal, read_goals
from clearwell.sensor.levers.effect import count_steps
from clearwell.sensor.levers.record import LeverRecord
from clearwell.sensor.levers.roles import is_incoming
from clearwell.sensor.online.engine import Engine


@dataclass(frozen=True)
class Other:
    """A further sensor that a lever may affect."""

    engine: Engine
    effect: Effect | None = None
    lever: str | None = None  # its own name for the lever, if it reads it
    is_behind: bool = False  # its readings are overdue
    permit: Sequence[Goal] = ()  # the permit's limits on its target


@dataclass(frozen=True)
class Question:
    engine: Engine  # which has the lever among its inputs
    record: LeverRecord
    goals: list[Goal]
    effect: EffectRange | None  # as stated
    hold: int | None  # a length of time
    unlent: Engine | None = None  # the sensor's own engine, if the lever is another's input

    @classmethod
    def read(
        cls,
        engine: Engine,
        lever: str,
        wanted: float | str | None = None,
        *,
        confidence: float | str | None = None,
        hold: str | None = None,
        effect: Effect | None = None,
        jar_test: Any = None,
    ) -> Self:
        record = LeverRecord.of(engine, lever)
        if is_incoming(record.lever.name):
            raise ClearwellError(
                say('"{lever}" comes in with the water, so nobody can set it.', lever=record.lever.name)
            )
        dosed = np.arange(len(record.times)) >= np.isnan(record.readings).argmin()
        record = replace(record, results=np.where(dosed, record.results, np.nan))  # none without its dose
        goals, stated = read_goals(engine.task, wanted, confidence), None
        if effect is not None and jar_test is not None:
            raise ClearwellError(
                say("Give either {--effect} or {--jar-test}, since each says what the dose does.")
            )
        if effect is not None:
            stated = read_effect(effect, record.lever, record.target)
        if jar_test is not None:
            stated = read_jar_test(read(jar_test, time="none"), record.lever, record.target, record.present)
        return cls(engine, record, goals, stated, count_steps(record, hold) * record.step if hold else None)

    def put_to(self, other: Other) -> Self:
        """The same question, of another sensor's limits. One that lacks the lever in this unit is lent it."""
        engine, lever = other.engine, self.record.lever
        if other.is_behind:
            raise ClearwellError(say("Its readings are overdue."))
        ask = partial(self.read, confidence=self.confidence, effect=other.effect)
        if any(s.name == other.lever and same_unit(s.unit, lever.unit) for s in engine.task.inputs):
            return ask(engine, other.lever or "").keeping(other.permit)
        lent = ask(self._lend_lever(engine, other.lever), lever.name)
        return replace(lent, unlent=engine).keeping(other.permit)

    def keeping(self, goals: Sequence[Goal]) -> Self:
        return replace(self, goals=[*self.goals, *goals])

    @property
    def confidence(self) -> float:
        return self.goals[0].confidence or USUAL_CONFIDENCE

    def mark_breaches(self, results: Floats) -> Bools:
        """Not of the permit's limits, which single results need not decide."""
        broken = [goal.is_broken_by(results) for goal in self.goals if not goal.permit]
        return np.asarray(np.any(broken, axis=0))

    def _lend_lever(self, engine: Engine, replacing: str | None) -> Engine:
        """`engine` with the lever as a last input, on its own steps."""
        task, lever, read = engine.task, self.record.lever, ~np.isnan(self.record.readings)
        ends, values = self.record.times[read] + self.engine.task.grid.lead, self.record.readings[read]
        signal = replace(lever, spacing=max(lever.spacing, task.grid.every))
        column = Column(lever.name, ends, values, np.zeros(len(values), np.uint8), lever.unit)
        inputs = {s: engine.series(s) for s in task.inputs if s.name not in (replacing, lever.name)}
        inputs[signal] = Series.empty(signal).with_readings(column, signal, task)
        task = replace(task, inputs=tuple(inputs))
        return replace(engine, task=task, history=(engine.history[0], *inputs.values()))
