"""A sensor's report: the verdict, the time since the fit, the first test, and then the detail."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from markupsafe import Markup

from clearwell.files import write_file
from clearwell.language import join_items, say, speaking
from clearwell.report import charts
from clearwell.report.breaches import name_bound, tabulate_alarms
from clearwell.report.inputs import trace_responses
from clearwell.report.page import TextTable, render
from clearwell.report.scorecard import Scorecard
from clearwell.report.tables import tabulate_errors
from clearwell.report.verdict import SensorVerdict
from clearwell.report.wording import describe_results
from clearwell.sensor import Sensor
from clearwell.sensor.alarm_rule import AlarmPolicy
from clearwell.sensor.ensemble.training import training_window
from clearwell.sensor.evaluation.backtest import BacktestRows
from clearwell.sensor.evaluation.results import Validation
from clearwell.sensor.task import Task

_CLOSE_UP = 240  # results
_MEMBERS_DRAWN = 7  # more colours are hard to tell apart


def write_report(
    sensor: Sensor, path: str | os.PathLike[str], name: str | None = None, *, language: str = "en"
) -> None:
    """Write the sensor's report as of now: one HTML file that needs no network.

    It calls the sensor `name`, or else by the file's stem. `language` is "en" or "zh".
    """
    with speaking(language):
        write_file(path, sensor_report(sensor, name or Path(path).stem).encode())


def sensor_report(sensor: Sensor, name: str, policy: AlarmPolicy | None = None) -> str:
    task, verdict = sensor.task, SensorVerdict.of(sensor, policy)
    nearest = sensor.validations[0]
    findings, other_findings = _sort_findings(sensor)
    return render(
        "sensor.html",
        name=name,
        task=task,
        provenance=sensor.provenance,
        model=sensor.model,
        window=training_window(task),
        newest=sensor.engine.last_issued,
        verdict=verdict,
        since_fit=_Period.of(verdict.since_fit) if verdict.since_fit else None,
        first_test=_Period.of(verdict.first_test),
        alarms={name_bound(each.side, each.bound): tabulate_alarms(each) for each in verdict.alarms},
        findings=findings,
        other_findings=other_findings,
        validation=nearest,
        inputs=trace_responses(sensor),
        parity=charts.parity(nearest.scored.measured, nearest.scored.prediction),
        blend=_Blend.of(task, nearest) if sensor.engine.horizon_models[0].ensemble.is_blend else None,
        search=_draw_search(nearest) if len(nearest.search) else None,
        colours=charts.COLOURS,
    )


@dataclass(frozen=True)
class _Period:
    """The charts and table of the first test, or of the time since the fit."""

    results: str  # how many, and when
    table: TextTable
    trends: dict[int, Markup]  # by horizon
    close_up: Markup | None  # of the first horizon

    @classmethod
    def of(cls, period: Sequence[Scorecard]) -> Self:
        task, rows = period[0].task, period[0].rows
        trends = {each.horizon: _draw_trend(task, each.rows) for each in period}
        close_up = _draw_trend(task, rows[-_CLOSE_UP:]) if len(rows) > 2 * _CLOSE_UP else None
        return cls(describe_results(period[0]), tabulate_errors(period), trends, close_up)


@dataclass(frozen=True)
class _Blend:
    """The members' weights over the first test. The lighter ones are drawn as one."""

    chart: Markup
    key: list[tuple[str, float]]  # names and mean weights

    @classmethod
    def of(cls, task: Task, validation: Validation) -> Self:
        rows = validation.scored
        order = np.argsort(-rows.weights.mean(axis=0), kind="stable")
        heavy, light = order[:_MEMBERS_DRAWN], order[_MEMBERS_DRAWN:]
        names, weights = [validation.members[i] for i in heavy], rows.weights[:, heavy]
        if len(light):
            names.append(
                say("the rest ({members})", members=join_items(validation.members[i] for i in light))
            )
            weights = np.column_stack([weights, rows.weights[:, light].sum(axis=1)])
        key = list(zip(names, weights.mean(axis=0).tolist(), strict=True))
        return cls(charts.shares(rows.times, weights, timed=task.timed), key)


def _sort_findings(sensor: Sensor) -> tuple[list[str], list[str]]:
    """What the data checks found in the target and inputs, the target's first; and in the other columns."""
    target, unused = sensor.task.target.name, set(sensor.provenance.unused)
    bearing, others = [], []
    for finding in sorted(sensor.provenance.findings, key=lambda each: target not in each.columns):
        if finding.columns and unused.issuperset(finding.columns):
            others.append(finding.message)
        else:
            bearing.append(finding.message)
    return bearing, others


def _draw_trend(task: Task, rows: BacktestRows) -> Markup:
    limits, interval = (task.limit, task.floor), (rows.distribution.lower, rows.distribution.upper)
    return charts.trend(
        rows.times, rows.measured, rows.prediction, *interval, timed=task.timed, limits=limits
    )


def _draw_search(validation: Validation) -> Markup:
    if validation.settings:
        return charts.convergence(validation.search, say("Iteration"), say("Best error so far"))
    return charts.convergence(validation.search, say("Epoch"), say("Training loss"))
