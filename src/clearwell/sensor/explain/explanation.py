"""One prediction as its usual value plus a share for each input, and the causes behind those."""

from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.kernels.threads import one_blas_thread
from clearwell.language import join_sentences, say, say_as
from clearwell.messages import (
    format_number,
    format_quantity,
)
from clearwell.records.column_names import distinct
from clearwell.sensor.explain.causes import find_causes
from clearwell.sensor.explain.shares import Shares
from clearwell.sensor.explain.usual import average_inputs, read_rows, recall_results
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.online.batch import Batch
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.horizon import HorizonModel
from clearwell.sensor.online.output import tabulate_predictions
from clearwell.sensor.online.status import InputState
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import DAY, EPOCH, NEVER, format_duration, format_time, parse_duration

RECENT_RESULTS, CALENDAR = "recent results", "calendar"  # the keys of the shares that are no input's
CAUTION = say("A sign goes with the prediction, but moving it need not move the result.")

_MAX_NAMED = 3  # causes or signs in the sentence
_MOSTLY = 0.5  # of the way from the usual value: if causes explain less, the signs are named too
_WORTH_NAMING = 0.15  # of the largest share


@dataclass(frozen=True)
class Explanation:
    time: datetime | int  # without times, the row's number
    prediction: float
    usual: float
    contributions: dict[str, float] = field(repr=False)  # largest first; they add up to the way from `usual`
    readings: dict[str, float | None] = field(repr=False)  # each input's newest; None if missing or faulty
    usual_readings: dict[str, float | None] = field(repr=False)
    status: str
    sentence: str = ""
    causes: dict[str, float] = field(default_factory=dict)  # the whole effects of loads and levers

    @property
    def signs(self) -> dict[str, float]:
        """The shares of whatever is not known to be a cause."""
        return {name: share for name, share in self.contributions.items() if name not in self.causes}

    @property
    def when(self) -> str:
        if isinstance(self.time, int):
            return say("Row {row}", row=self.time)
        return format_time((self.time - EPOCH) // timedelta(microseconds=1))

    def name_share(self, key: str) -> str:
        if key in self.readings:
            return key
        return say_as("share", "calendar") if key.startswith(CALENDAR) else say_as("share", "recent results")

    def as_record(self) -> dict[str, object]:
        """As JSON can hold it."""
        return asdict(self) | {"time": self.time if isinstance(self.time, int) else self.time.isoformat()}


def choose_horizon(engine: Engine, horizon: str | None) -> HorizonModel:
    """The model for `horizon`, or the first."""
    if horizon is None:
        return engine.horizon_models[0]
    length, horizons = parse_duration(horizon, "--horizon"), engine.task.horizons
    if length not in horizons:
        raise ClearwellError(
            say(
                "{--horizon} {horizon}: this sensor is a {kind}.",
                horizon=horizon,
                kind=engine.task.describe(),
            )
        )
    return engine.horizon_models[horizons.index(length)]


def explain_time(engine: Engine, horizon: int, time: int) -> Explanation:
    """The logged prediction for the step that holds `time`, by the model as it then stood."""
    task, place = engine.task, engine.task.horizons.index(horizon)
    logged = engine.horizon_models[place].log.times
    start = time - time % DAY if task.grid.daily else time
    found = logged[(logged >= start) & (logged < start + max(task.grid.every, task.target.spacing))]
    if not len(found):
        raise ClearwellError(
            say(
                "There is no prediction for {time}. This sensor has them from {first} to {last}, "
                "for the steps that have readings.",
                time=format_time(time),
                first=format_time(logged[0]),
                last=format_time(logged[-1]),
            )
        )
    step = int(found[0]) - horizon
    if engine.earliest_revisable_step() <= step < engine.last_issued:
        engine = engine.rewind(step).predict_steps(np.array([step]))
    return _explain(engine, place, step)


def explain_row(engine: Engine, batch: Batch, number: object) -> Explanation:
    """A row of a table without times, counted from 1; by default the last."""
    count = len(batch.steps)
    text = str(count if number is None else number)
    if not (text.isdecimal() and 1 <= int(text) <= count):
        raise ClearwellError(
            say(
                "{--at} {given}: this sensor has no times, so give a row from 1 to {rows}.",
                given=text[:40],
                rows=count,
            )
        )
    inputs = {name: column for name, column in batch.readings.items() if name != engine.task.target.name}
    step = int(batch.steps[int(text) - 1])
    engine = engine.with_readings(inputs).predict_steps(np.array([step]))
    return replace(_explain(engine, 0, step), time=int(text))


def _explain(engine: Engine, place: int, step: int) -> Explanation:
    task, (model, view) = engine.task, engine.views()[place]
    time = step + model.horizon
    issued = tabulate_predictions(engine, np.array([step]), NEVER).row(place, named=True)
    row, sample = read_rows(view, time)
    usual_row = average_inputs(sample)
    with one_blas_thread():
        shares = Shares.of(model, view, row, usual_row)
    names, parts = [signal.name for signal in task.inputs], shares.inputs.tolist()
    if task.timed:
        usual = float(recall_results(view, time)[1].mean())
        parts += [issued["prediction"] - usual - sum(parts) - shares.calendar, shares.calendar]
    else:
        usual = issued["prediction"] - sum(parts)
    contributions = zip(distinct([*names, RECENT_RESULTS, CALENDAR]), parts, strict=False)
    explanation = Explanation(
        EPOCH + timedelta(microseconds=time),
        issued["prediction"],
        usual,
        dict(sorted(contributions, key=lambda pair: -abs(pair[1]))),
        _find_readings(model, view, time),
        {n: None if np.isnan(v) else v for n, v in zip(names, usual_row.inputs.now[0].tolist(), strict=True)},
        issued["status"],
        causes=find_causes(engine, step, model.horizon) if task.timed else {},
    )
    return replace(explanation, sentence=_write_sentence(explanation, task, model.horizon))


def _find_readings(model: HorizonModel, view: AsOfView, time: int) -> dict[str, float | None]:
    times = np.array([time])
    states = model.log.lookup(times, model.log.input_states, InputState.MISSING)[0]
    readings: dict[str, float | None] = {}
    for signal, series, state in zip(view.task.inputs, view.history[1:], states, strict=True):
        sampled, values = series.valid
        count = int(np.searchsorted(sampled, view.known_until(signal, times)[0], "right"))
        readings[signal.name] = float(values[count - 1]) if count and state < InputState.MISSING else None
    return readings


def _write_sentence(explanation: Explanation, task: Task, horizon: int) -> str:
    gap = explanation.prediction - explanation.usual
    named = _choose_largest(explanation.causes)
    if abs(gap - sum(explanation.causes.values())) > _MOSTLY * abs(gap):
        named += _choose_largest(explanation.signs)[: max(_MAX_NAMED - len(named), 1)]
    opening = _describe_prediction(explanation, task.target, horizon)
    return join_sentences(opening, *(_describe_share(explanation, task, *pair) for pair in named))


def _describe_prediction(explanation: Explanation, target: Signal, horizon: int) -> str:
    gap = explanation.prediction - explanation.usual
    values = {
        "target": target.label,
        "horizon": format_duration(horizon),
        "value": format_quantity(explanation.prediction, target.unit),
        "gap": format_number(abs(gap), 2),
        "usual": format_number(explanation.usual),
    }
    if horizon and gap >= 0:
        return say(
            "{target} is forecast {horizon} ahead at {value}, {gap} above its usual {usual}.", **values
        )
    if horizon:
        return say(
            "{target} is forecast {horizon} ahead at {value}, {gap} below its usual {usual}.", **values
        )
    if gap >= 0:
        return say("{target} is predicted at {value}, {gap} above its usual {usual}.", **values)
    return say("{target} is predicted at {value}, {gap} below its usual {usual}.", **values)


def _choose_largest(shares: dict[str, float]) -> list[tuple[str, float]]:
    largest = list(shares.items())[:_MAX_NAMED]
    return [(name, share) for name, share in largest if abs(share) > _WORTH_NAMING * abs(largest[0][1])]


def _describe_share(explanation: Explanation, task: Task, name: str, share: float) -> str:
    values = {"subject": _name_subject(explanation, task, name), "size": format_number(abs(share), 2)}
    if name in explanation.causes and share > 0:
        return say("{subject} adds {size}.", **values)
    if name in explanation.causes:
        return say("{subject} takes off {size}.", **values)
    if share > 0:
        return say("{subject} goes with {size} more.", **values)
    return say("{subject} goes with {size} less.", **values)


def _name_subject(explanation: Explanation, task: Task, name: str) -> str:
    signal = next((signal for signal in task.inputs if signal.name == name), None)
    if signal is None and name.startswith(CALENDAR):
        return say("The time of day and week") if task.target.spacing < DAY else say("The day of the week")
    if signal is None:
        return say("The level of recent results")
    value, usual = explanation.readings[name], explanation.usual_readings[name]
    if value is None or usual is None:
        return say("What stands in for {input}, which has no usable reading,", input=signal.label)
    return say(
        "{input} at {value} (usually {usual})",
        input=signal.label,
        value=format_quantity(value, signal.unit),
        usual=format_number(usual),
    )
