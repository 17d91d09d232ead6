"""A new sensor beside the one that it would replace: their settings, and their errors on the same results."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from clearwell.live.sensors.queries import Model, ModelSummary, SensorQueries
from clearwell.live.web.building.choices import format_bound
from clearwell.live.web.contest import Contest
from clearwell.live.web.wording import method
from clearwell.messages import format_date
from clearwell.sensor import Sensor
from clearwell.sensor.evaluation.results import Validation
from clearwell.sensor.task import Signal
from clearwell.timeutils import format_duration

_UNUSED = "Not used"


class Setting(NamedTuple):
    label: str
    old: str
    new: str


def compare_errors(old: Sensor, queries: SensorQueries, new: Sensor) -> dict[int, Contest]:
    """By horizon, on those results of the new sensor's test that the old one predicted too."""
    if old.task.grid != new.task.grid:
        return {}
    contests = {}
    for test in new.validations:
        tested = test.scored
        rows = pl.DataFrame({"time": tested.times, "measured": tested.measured, "new": tested.prediction})
        rows = rows.join(_gather_predictions(old, queries, test), "time")
        if contest := Contest.of(rows, "new", "old", new.task.lag(test.horizon)):
            contests[test.horizon] = contest
    return contests


def compare_settings(old: Sensor, new: Sensor) -> list[Setting]:
    """All the main ones, and those inputs that differ."""
    before, after = _describe(old), _describe(new)
    settings = [Setting(label, before[label], after[label]) for label in before]
    rename = new.conventions.current_name
    before, after = (
        {rename(each.name): _describe_input(each) for each in sensor.task.inputs} for sensor in (old, new)
    )
    inputs = [Setting(name, before.get(name, _UNUSED), after.get(name, _UNUSED)) for name in before | after]
    return settings + [each for each in inputs if each.old != each.new]


def describe_models(models: list[Model]) -> list[tuple[Model, list[str]]]:
    """Each of a sensor's models, newest first, with how it differs from the one before it."""
    earlier = [*(model.summary for model in models[1:]), None]
    return [(model, list(_list_differences(model, old))) for model, old in zip(models, earlier, strict=True)]


def _list_differences(model: Model, old: ModelSummary | None) -> Iterator[str]:
    new = model.summary
    if new and new.restores:
        yield f"Model {new.restores} is used again."
    if not (new and old):
        yield "The first model." if model.number == 1 else "What changed was not recorded."
        return
    if new.model_copy(update={"restores": old.restores}) == old:
        yield "Its settings and dates are as before."
    if (new.first, new.last) != (old.first, old.last):
        now, before = (f"{format_date(each.first)} to {format_date(each.last)}" for each in (new, old))
        yield f"It learned from {now}, not from {before}."
    if new.method != old.method:
        yield f"Its method is “{method(new.method)}”, not “{method(old.method)}”."
    if new.horizons != old.horizons:
        yield f"It looks {_list_lengths(new.horizons)} ahead, not {_list_lengths(old.horizons)}."
    if new.delay != old.delay:
        yield f"A result takes {format_duration(new.delay)}, not {format_duration(old.delay)}."
    if new.every != old.every:
        yield "Its steps have another length."
    changes = {
        "New inputs: {}.": [name for name in new.inputs if name not in old.inputs],
        "Inputs no longer used: {}.": [name for name in old.inputs if name not in new.inputs],
        "Inputs known at another time: {}.": [
            n for n, when in new.inputs.items() if old.inputs.get(n, when) != when
        ],
        "Newly left out: {}.": [period for period in new.excluded if period not in old.excluded],
        "No longer left out: {}.": [period for period in old.excluded if period not in new.excluded],
    }
    yield from (sentence.format(", ".join(names)) for sentence, names in changes.items() if names)


def _list_lengths(lengths: tuple[int, ...]) -> str:
    return ", ".join(map(format_duration, lengths))


def _gather_predictions(old: Sensor, queries: SensorQueries, test: Validation) -> pl.DataFrame:
    """What was issued live and, before that, in the old sensor's own test. Neither knew its result."""
    live = queries.predictions_between(int(test.scored.times[0]), int(test.scored.times[-1]))
    frames = [live.filter(pl.col("horizon") == test.horizon).select("time", old="first_prediction")]
    frames += [
        pl.DataFrame({"time": own.scored.times, "old": own.scored.prediction})
        for own in old.validations
        if own.horizon == test.horizon
    ]
    return pl.concat(frames).unique("time", keep="first")


def _describe(sensor: Sensor) -> dict[str, str]:
    task = sensor.task
    return {
        "Predicts": task.target.name,
        "Upper limit": format_bound(task.limit) or "None",
        "Lower limit": format_bound(task.floor) or "None",
        "How far ahead": ", ".join(map(format_duration, task.horizons)) if task.forecasts else "No forecast",
        "A result takes": format_duration(task.target.delay) if task.target.delay else "No time",
        "Steps": task.grid.describe().capitalize(),
        "Method": method(sensor.model.name),
        "Inputs": str(len(task.inputs)),
    }


def _describe_input(signal: Signal) -> str:
    if signal.ahead:
        return "Known ahead"
    return f"Late by {format_duration(signal.delay)}" if signal.delay else "Used"
