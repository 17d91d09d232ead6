"""The dose that operators used to obtain a wanted residual. It is advice to a person, not a control."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clearwell.arrays import Floats
from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.messages import format_number, format_quantity
from clearwell.records import Column, Table, find_name, match_name
from clearwell.sensor.ensemble.training import training_rows
from clearwell.sensor.evaluation.metrics import long_run_variance
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.online.batch import Batch, match_columns
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.output import tabulate_predictions
from clearwell.sensor.task import Signal
from clearwell.timegrid import TimeGrid
from clearwell.timeutils import NEVER

CAUTION = say(
    "This is advice to a person: what operators dosed under like conditions. "
    "It does not establish a safe dose, so check it against the measured residual."
)

_CONVINCING = 2.0  # standard errors by which the dose must rise with the residual


@dataclass(frozen=True)
class Advice:
    column: str
    wanted: float
    dose: float
    lower: float
    upper: float
    status: str
    summary: str
    notes: tuple[str, ...] = ()
    caution: str = CAUTION


def advise(engine: Engine, table: Table | None, column: str, wanted: float) -> Advice:
    """For the conditions of the last row that has any. If it is already past, for the next step after it.

    Without a table, the conditions are those of the sensor's own newest step.
    """
    task, model = engine.task, engine.horizon_models[0]
    if task.forecasts:
        raise ClearwellError(
            say("Advice needs a sensor of the dose itself, not a forecast. Fit it without {--horizon}.")
        )
    if find_name(column, [signal.name for signal in task.signals]) == task.target.name:
        raise ClearwellError(
            say(
                '"{target}" is this sensor\'s target. Say with {--dose} which input is to move it.',
                target=task.target.name,
            )
        )
    names = [signal.name for signal in task.inputs]
    place = names.index(match_name(column, names))
    name, dose = names[place], task.target.name
    if task.inputs[place].delay:
        raise ClearwellError(
            say('"{name}" is a delayed input, so it cannot be set. Fit again without its delay.', name=name)
        )
    low, high = model.ensemble.training.ranges[:, place]
    if not low <= wanted <= high:
        raise ClearwellError(
            say(
                'No advice: "{name}" was between {low} and {high} in training, '
                "and {wanted} is outside that range.",
                name=name,
                low=low,
                high=high,
                wanted=wanted,
            )
        )
    view = model.view(engine.history, task)
    known = training_rows(view, len(view.result_times))
    if _measure_evidence(known, place, timed=task.timed) < _CONVINCING:
        raise ClearwellError(
            say(
                'No advice: the data does not show "{dose}" rising with "{name}". That is usual where '
                "operators dose more when the residual is low. Records of planned dose changes are needed.",
                dose=dose,
                name=name,
            )
        )
    ask = _Scenario.present(engine) if table is None else _Scenario.latest(engine, table)
    if not ask.answer(place, high).dose > ask.answer(place, low).dose:
        raise ClearwellError(
            say(
                'No advice: under these conditions the sensor\'s "{dose}" does not rise with "{name}".',
                dose=dose,
                name=name,
            )
        )
    return ask.answer(place, wanted)


def _measure_evidence(known: LagFeatures, place: int, *, timed: bool) -> float:
    """The t statistic of the dose's slope in one input, given the others and the recent doses."""
    x = np.hstack([known.inputs.now, *([known.results[:, :1], known.levels] if timed else [])])
    rows = ~np.isnan(x[:, place])
    others = np.delete(x[rows], place, axis=1)
    others = others[:, ~np.isnan(others).all(axis=0)]
    others = np.column_stack(
        [np.where(np.isnan(others), np.nanmean(others, axis=0), others), np.ones(len(others))]
    )
    pair = np.column_stack([x[rows, place], known.target[rows]])
    residual, dose = (pair - others @ np.linalg.lstsq(others, pair)[0]).T
    if residual @ residual <= 1e-12 * pair[:, 0].var() * len(pair) or len(pair) < 2 * others.shape[1]:
        return 0.0
    slope = residual @ dose / (residual @ residual)
    error = math.sqrt(len(pair) * long_run_variance(residual * (dose - slope * residual))) / (
        residual @ residual
    )
    return float(slope / max(error, 1e-300))


@dataclass(frozen=True)
class _Scenario:
    engine: Engine  # which has issued every step before `step`
    step: int
    conditions: Floats

    @classmethod
    def latest(cls, engine: Engine, table: Table) -> Self:
        task = engine.task
        inputs = {name: c for name, c in match_columns(table, task).items() if name != task.target.name}
        # A row without a date stands for now, and is binned by its number alone.
        given = Engine.empty(task if table.timed else replace(task, grid=TimeGrid(), timed=False))
        if table.timed:
            engine = engine.with_readings(Batch.from_table(table, engine).readings)
        rows = given.with_readings(inputs)
        last = rows.waiting_steps()[-1:]
        if not len(last):
            raise ClearwellError(
                say("The file has no value of any input. Give a row with the present conditions.")
            )
        conditions = np.concatenate(
            [s.measured_at(last) for s in (engine if table.timed else rows).history[1:]]
        )
        if table.timed and last[0] > engine.last_issued:
            return cls.at(engine, int(last[0]), conditions)
        return cls.at(engine, _next_step(engine), conditions)

    @classmethod
    def present(cls, engine: Engine) -> Self:
        newest = np.array([engine.last_issued])
        conditions = np.concatenate([series.measured_at(newest) for series in engine.history[1:]])
        return cls.at(engine, _next_step(engine), conditions)

    @classmethod
    def at(cls, engine: Engine, step: int, conditions: Floats) -> Self:
        waiting = engine.waiting_steps()
        return cls(engine.predict_steps(waiting[waiting < step]), step, conditions)

    def answer(self, place: int, wanted: float) -> Advice:
        task, steps = self.engine.task, np.array([self.step])
        values = np.where(np.arange(len(self.conditions)) == place, wanted, self.conditions)
        engine = set_inputs(self.engine, self.step, dict(zip(task.inputs, values, strict=True)))
        row = tabulate_predictions(engine.predict_steps(steps), steps, NEVER).row(0, named=True)
        name, dose, lower, upper = task.inputs[place].name, row["prediction"], row["lower"], row["upper"]
        summary = say(
            "For {name} = {wanted}: {target} {dose} (90% interval {lower} to {upper}).",
            name=name,
            wanted=wanted,
            target=task.target.label,
            dose=format_quantity(dose, task.target.unit),
            lower=format_number(lower),
            upper=format_number(upper),
        )
        return Advice(name, wanted, dose, lower, upper, row["status"], summary)


def set_inputs(engine: Engine, step: int, values: Mapping[Signal, float]) -> Engine:
    """`engine` with `values` as these inputs' readings in `step`, and with none of theirs after it."""
    task, history = engine.task, dict(zip(engine.task.signals, engine.history, strict=True))
    for signal, value in values.items():
        reading = Column(
            signal.name, np.array([step + task.grid.lead]), np.array([value]), np.zeros(1, np.uint8)
        )
        times = history[signal].bins.times
        earlier = history[signal].without(times[times >= step], signal, task)
        history[signal] = earlier.with_readings(reading, signal, task)
    return replace(engine, history=tuple(history.values()))


def _next_step(engine: Engine) -> int:
    newest = max([engine.last_issued, *engine.waiting_steps()])
    return int(newest + max(engine.task.grid.every, engine.task.target.spacing))
