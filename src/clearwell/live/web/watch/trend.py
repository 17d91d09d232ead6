"""What a sensor's chart draws, and how well the sensor did over the same time."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from clearwell.language import translate
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.web.contest import Contest
from clearwell.live.web.series import results_to_points, to_points
from clearwell.live.web.watch.view import View
from clearwell.records import Reported, convert_unit
from clearwell.sensor.evaluation.backtest import find_scorable
from clearwell.sensor.online.status import OK, parse_status

_SCORED = ("time", "measured", "first_prediction", "first_lower", "first_upper", "last_value")
_DRAWN = ("time", "lower", "upper", "status", "prediction")


@dataclass(frozen=True)
class RecentError:
    """Of the predictions as they were first issued, against the results as they now stand."""

    contest: Contest  # with the last known value
    coverage: float
    left_out: int  # results that the sensor calls stuck, impossible or pegged

    @classmethod
    def of(cls, runner: SensorRunner, view: View) -> Self | None:
        sensor = runner.sensor
        rows = runner.queries.predictions_ahead(view.horizon, view.first, view.last, _SCORED)
        rows = rows.drop_nulls(["measured", "first_prediction", "last_value"])
        series = sensor.engine.history[0]
        unscored = np.setdiff1d(series.bins.times, find_scorable(series, sensor.task))
        faulty = np.isin(rows["time"].to_numpy(), unscored)
        rows = rows.filter(~faulty)
        contest = Contest.of(rows, "first_prediction", "last_value", sensor.task.lag(view.horizon))
        if contest is None:
            return None
        held = rows["measured"].is_between(rows["first_lower"], rows["first_upper"])
        return cls(contest, float(held.to_numpy().mean()), int(faulty.sum()))


def draw_trend(runner: SensorRunner, view: View) -> dict[str, Any]:
    task, queries = runner.sensor.task, runner.queries
    predictions = queries.predictions_ahead(view.horizon, view.first, view.last, _DRAWN)
    if runner.target.tag.sampled:
        results = results_to_points(_read_signal(runner, task.target.name, view))
    else:
        results = to_points(queries.results(view.first, view.last).rename({"measured": "value"}))
    inputs = [
        {
            "name": signal.name,
            "daily": signal.daily,
            "points": results_to_points(_read_signal(runner, signal.name, view)),
        }
        for signal in task.inputs
        if signal.name in view.inputs
    ]
    return {
        "range": [view.since, view.until],
        "name": task.target.name,
        "daily": task.grid.daily,
        "limits": [bound for bound in (task.limit, task.floor) if bound is not None],
        "predictions": _draw_predictions(predictions),
        "results": results,
        "inputs": inputs,
    }


def _draw_predictions(predictions: pl.DataFrame) -> dict[str, list[Any]]:
    """Each with a note, where its status gives a reason to doubt it."""
    points = to_points(predictions.rename({"prediction": "value"}), ("value", "lower", "upper"))
    statuses = points.pop("status")
    notes = {each: translate(parse_status(each).describe()) for each in set(statuses) - {OK, None}}
    return points | {"note": [notes.get(each) for each in statuses]}


def _read_signal(runner: SensorRunner, name: str, view: View) -> Reported:
    tag, unit = runner.links[name]
    results = runner.record.read(tag, view.first, view.last, recalled=True)
    return replace(results, numbers=convert_unit(results.numbers, tag.unit, unit))
