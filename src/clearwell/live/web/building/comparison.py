"""A new sensor beside the one that it would replace: their settings, and their errors on the same results."""

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

import polars as pl

from clearwell.language import join_items, say, say_as
from clearwell.live.sensors.queries import Model, ModelSummary, SensorQueries
from clearwell.live.web.building.choices import format_bound
from clearwell.live.web.contest import Contest
from clearwell.live.web.wording import method
from clearwell.messages import format_date, format_whole
from clearwell.sensor import Sensor
from clearwell.sensor.evaluation.results import Validation
from clearwell.sensor.task import Signal
from clearwell.timeutils import format_duration

_UNUSED = say("Not used")
_NO_LIMIT = say_as("limit", "None")


class SettingPair(NamedTuple):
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


def compare_settings(old: Sensor, new: Sensor) -> list[SettingPair]:
    """All the main ones, and those inputs that differ."""
    before, after = _describe(old), _describe(new)
    settings = [SettingPair(label, before[label], after[label]) for label in before]
    rename = new.conventions.current_name
    before, after = (
        {rename(each.name): _describe_input(each) for each in sensor.task.inputs} for sensor in (old, new)
    )
    inputs = [
        SettingPair(name, before.get(name, _UNUSED), after.get(name, _UNUSED)) for name in before | after
    ]
    return settings + [each for each in inputs if each.old != each.new]


def describe_models(models: list[Model]) -> list[tuple[Model, list[str]]]:
    """Each of a sensor's models, newest first, with how it differs from the one before it."""
    earlier = [*(model.summary for model in models[1:]), None]
    return [(model, list(_list_differences(model, old))) for model, old in zip(models, earlier, strict=True)]


def _list_differences(model: Model, old: ModelSummary | None) -> Iterator[str]:
    new = model.summary
    if new and new.restores:
        yield say("Model {number} is used again.", number=new.restores)
    if not (new and old):
        yield say("The first model.") if model.number == 1 else say("What changed was not recorded.")
        return
    if new.model_copy(update={"restores": old.restores}) == old:
        yield say("Its settings and dates are as before.")
    if (new.first, new.last) != (old.first, old.last):
        yield say("It learned from {new}, not from {old}.", new=_name_dates(new), old=_name_dates(old))
    if new.method != old.method:
        yield say("Its method is “{new}”, not “{old}”.", new=method(new.method), old=method(old.method))
    if new.horizons != old.horizons:
        now, before = _list_lengths(new.horizons), _list_lengths(old.horizons)
        yield say("It looks {new} ahead, not {old}.", new=now, old=before)
    if new.delay != old.delay:
        now, before = format_duration(new.delay), format_duration(old.delay)
        yield say("A result takes {new}, not {old}.", new=now, old=before)
    if new.every != old.every:
        yield say("Its steps have another length.")
    if names := _list_lacking(new.inputs, old.inputs):
        yield say("New inputs: {names}.", names=names)
    if names := _list_lacking(old.inputs, new.inputs):
        yield say("Inputs no longer used: {names}.", names=names)
    if names := join_items(name for name, when in new.inputs.items() if old.inputs.get(name, when) != when):
        yield say("Inputs known at another time: {names}.", names=names)
    if periods := _list_lacking(new.excluded, old.excluded):
        yield say("Newly left out: {periods}.", periods=periods)
    if periods := _list_lacking(old.excluded, new.excluded):
        yield say("No longer left out: {periods}.", periods=periods)


def _name_dates(summary: ModelSummary) -> str:
    return say("{first} to {last}", first=format_date(summary.first), last=format_date(summary.last))


def _list_lacking(names: Iterable[str], others: Container[str]) -> str:
    return join_items(name for name in names if name not in others)


def _list_lengths(lengths: Iterable[int]) -> str:
    return join_items(map(format_duration, lengths))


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
    """Under the labels that the page shows."""
    task = sensor.task
    return {
        say("Predicts"): task.target.name,
        say("Upper limit"): format_bound(task.limit) or _NO_LIMIT,
        say("Lower limit"): format_bound(task.floor) or _NO_LIMIT,
        say("How far ahead"): _list_lengths(task.horizons) if task.forecasts else say("No forecast"),
        say("A result takes"): format_duration(task.target.delay) if task.target.delay else say("No time"),
        say("Steps"): task.grid.describe(),
        say("Method"): method(sensor.model.name),
        say("Inputs"): format_whole(len(task.inputs)),
    }


def _describe_input(signal: Signal) -> str:
    if signal.ahead:
        return say("Known ahead")
    return say("Late by {delay}", delay=format_duration(signal.delay)) if signal.delay else say("Used")
