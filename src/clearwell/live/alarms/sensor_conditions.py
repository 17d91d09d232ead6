"""The conditions of a sensor's alarms. Nothing here is stored or sent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from clearwell.arrays import Bools, Floats, Ints
from clearwell.language import join_sentences, say
from clearwell.live.alarms.conditions import INSTRUMENT_NEWS, SAMPLE_NEWS, AlarmKind, Condition, Key
from clearwell.live.alarms.doubts import find_result_doubt
from clearwell.live.alarms.results import spell_exactly, spell_time
from clearwell.live.sensors.runner import SensorRunner
from clearwell.messages import format_number, format_quantity
from clearwell.report.page import chance
from clearwell.sensor.alarm_rule import AlarmRule, Side
from clearwell.sensor.online.status import StatusFlag, parse_status

CHANCE_COLUMNS = {Side.LIMIT: "chance_over_limit", Side.FLOOR: "chance_under_floor"}

ChancesInForce = Callable[[Side, Ints], Floats]  # that raise the alarm on one side, at some steps

_Row = dict[str, Any]  # of the stored predictions
_TAKE_A_SAMPLE = say(
    "The analyser or the process has changed: take a grab sample, "
    "and say which it was on the sensor's Limits tab."
)


def check_sensor(
    runner: SensorRunner, rule: AlarmRule, find_chances: ChancesInForce, setting: str
) -> list[Condition]:
    """`setting` spells out how its chances are chosen, so that a change of that is taken for no recovery."""
    task, now = runner.sensor.task, runner.now()
    span = task.target.delay + (SAMPLE_NEWS if task.target.sampled else INSTRUMENT_NEWS)
    first = min(runner.queries.last_step(), now) - span
    watch = _SensorWatch(runner, rule, now - span, runner.queries.issued_since(first))
    conditions = [watch.check_analyser()]
    for side in Side:
        if (bound := side.bound(task)) is not None:
            likely = watch.check_chances(side, bound, find_chances)
            conditions.append(replace(likely, basis=f"{bound:.10g}, {setting}", judged_since=now - span))
    return conditions


@dataclass(frozen=True)
class _SensorWatch:
    runner: SensorRunner
    rule: AlarmRule
    news_since: int
    predictions: pl.DataFrame

    def check_chances(self, side: Side, bound: float, find_chances: ChancesInForce) -> Condition:
        """Each step speaks through its riskiest horizon. A chance of an earlier bound says nothing."""
        if self.predictions.is_empty():
            return Condition(
                self._make_key(AlarmKind.LIKELY, side),
                False,
                message=say("The readings that raised it are withdrawn."),
            )
        column = CHANCE_COLUMNS[side]
        rows = self.predictions.filter(pl.col(side) == bound).drop_nulls(column)
        rows = rows.sort("step", column).unique("step", keep="last", maintain_order=True)
        if rows.is_empty():
            return Condition(self._make_key(AlarmKind.LIKELY, side), None)

        def describe(row: int) -> str:
            values = rows.row(row, named=True)
            return join_sentences(self._describe_chance(side, bound, values), self._describe_estimate(values))

        name = self.runner.name
        if side is Side.LIMIT:
            title = say("{name}: may be over its limit", name=name)
        else:
            title = say("{name}: may be under its floor", name=name)
        steps = rows["step"].to_numpy()
        relative = rows[column].to_numpy() / find_chances(side, steps) * self.rule.chance
        return self._follow(AlarmKind.LIKELY, side, title, steps, relative, describe)

    def check_analyser(self) -> Condition:
        """A person's word ends a disagreement at once. Only later results can raise it again."""
        model, said = self.runner.sensor.engine.horizon_models[0], self.runner.queries.find_settlement()
        rows = self.predictions.drop_nulls("prediction").filter(pl.col("step") >= said.mended_at)
        rows = rows.unique("step", keep="first", maintain_order=True)
        if rows.is_empty():
            return Condition(self._make_key(AlarmKind.DISAGREES), None)
        flags = model.log.lookup(rows["step"].to_numpy() + model.horizon, model.log.flags, 0)
        disagrees = flags & StatusFlag.DISAGREES > 0

        def describe(row: int) -> str:
            values = rows.row(row, named=True)
            if values["step"] == said.mended_at:
                person = said.person or say("Someone")
                if said.changed_at == said.mended_at:
                    return say("{person} said that the process has changed.", person=person)
                return say("{person} said that the analyser is mended.", person=person)
            if not disagrees[row]:
                return say("The results of {target} no longer disagree with the inputs.", target=self._target)
            return join_sentences(self._describe_disagreement(values), _TAKE_A_SAMPLE)

        title = say("{name}: results disagree with the inputs", name=self.runner.name)
        return self._follow(AlarmKind.DISAGREES, "", title, rows["step"].to_numpy(), disagrees, describe)

    @property
    def _target(self) -> str:
        return self.runner.sensor.task.target.label

    def _make_key(self, kind: AlarmKind, subject: str = "") -> Key:
        return Key(self.runner.name, kind, subject)

    @property
    def _unit(self) -> str:
        return self.runner.sensor.task.target.unit

    def _spell_step(self, time: int) -> str:
        return spell_time(time, dated=self.runner.sensor.task.grid.daily)

    def _describe_chance(self, side: Side, bound: float, values: _Row) -> str:
        parts = {
            "target": self._target,
            "bound": spell_exactly(bound, self._unit),
            "time": self._spell_step(values["time"]),
            "chance": chance(values[CHANCE_COLUMNS[side]]),
        }
        if side is Side.LIMIT:
            return say(
                "The chance that {target} is over the limit of {bound} at {time} is {chance}.", **parts
            )
        return say("The chance that {target} is under the floor of {bound} at {time} is {chance}.", **parts)

    def _describe_estimate(self, values: _Row) -> str:
        estimate = say(
            "It is estimated at {estimate} (90% interval {lower} to {upper}).",
            estimate=format_quantity(values["prediction"], self._unit),
            lower=format_number(values["lower"]),
            upper=format_number(values["upper"]),
        )
        if (status := parse_status(values["status"])).is_ok:
            return estimate
        doubtful = say("The estimate is doubtful: {status}.", status=status.describe())
        if doubt := find_result_doubt(values["status"]):
            both = say("The chance and the interval allow for both.")
            return join_sentences(doubt.advice, estimate, doubt.caveat, both, doubtful)
        return join_sentences(estimate, doubtful)

    def _describe_disagreement(self, values: _Row) -> str:
        parts = {"time": self._spell_step(values["step"]), "target": self._target}
        if values["from_inputs"] is None:
            return say("At {time}, the results of {target} disagree with the inputs.", **parts)
        return say(
            "At {time}, the results of {target} disagree with the inputs, which give {estimate}.",
            estimate=format_quantity(values["from_inputs"], self._unit),
            **parts,
        )

    def _follow(
        self,
        kind: AlarmKind,
        subject: str,
        title: str,
        times: Ints,
        chances: Floats | Bools,
        describe: Callable[[int], str],
    ) -> Condition:
        """The rule runs over all the rows each time, so that late and corrected ones count."""
        active = bool(self.rule.follow(times, chances)[-1])
        raising = np.flatnonzero(chances >= self.rule.chance).tolist()
        causes = frozenset(int(times[row]) for row in raising if times[row] >= self.news_since)
        cause = describe(raising[-1]) if raising else ""
        latest = describe(len(times) - 1)
        message = latest
        if cause and cause != latest:
            message = join_sentences(cause, say("Since then: {message}", message=latest))
        key = self._make_key(kind, subject)
        return Condition(key, active, title, message, causes, cause, sensors=(self.runner.name,))
