"""A sensor's predictions beside the results that followed: in its first test, and since the fit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from clearwell.arrays import Floats
from clearwell.language import say
from clearwell.sensor import Sensor
from clearwell.sensor.evaluation.backtest import BacktestRows, find_scorable, last_values
from clearwell.sensor.evaluation.metrics import Comparison, Scores, is_near_zero, overlap
from clearwell.sensor.evaluation.results import OutageScore
from clearwell.sensor.online.horizon import HorizonModel
from clearwell.sensor.task import Task
from clearwell.timeutils import WEEK

LINE, LAST_VALUE, MEAN = say("a straight line"), say("the last known value"), say("the mean")

_MIN_LATEST = 10  # results; "lately" is the last week, or longer if that holds fewer


@dataclass(frozen=True)
class Scorecard:
    """How a sensor did at one horizon, over a period with at least one result."""

    task: Task
    horizon: int
    rows: BacktestRows
    linear: Floats | None = None  # a straight line's predictions; only the first test has them
    left_out: int = 0  # results that the sensor calls faulty
    outages: tuple[OutageScore, ...] = ()  # only the first test has them

    @property
    def baselines(self) -> Mapping[str, Floats]:
        """Their predictions by name, with the naive one first."""
        naive = {naive_name(self.task): self.rows.last_value}
        return naive if self.linear is None else naive | {LINE: self.linear}

    @cached_property
    def scores(self) -> Scores:
        return self.score(self.rows.prediction)

    @cached_property
    def comparisons(self) -> Mapping[str, Comparison]:
        """With each of `baselines`."""
        rows = self.rows
        span = overlap(rows.times, self.task.lag(self.horizon))
        return {
            name: Comparison.of(rows.measured, rows.prediction, theirs, span)
            for name, theirs in self.baselines.items()
        }

    @property
    def naive_comparison(self) -> Comparison:
        return self.comparisons[naive_name(self.task)]

    @property
    def baselines_beaten(self) -> int:
        return sum(comparison.outcome == "better" for comparison in self.comparisons.values())

    @property
    def coverage(self) -> float:
        return self.rows.coverage

    @property
    def bias(self) -> float:
        """The mean of prediction less result."""
        return float(np.mean(self.rows.prediction - self.rows.measured))

    @cached_property
    def near_zero(self) -> bool:
        rmse = Scores.of(self.rows.measured, self.rows.prediction).rmse
        return is_near_zero(self.rows.measured, rmse)

    def score(self, predictions: Floats) -> Scores:
        """The scores to show. A target near zero has no relative errors."""
        scores = Scores.of(self.rows.measured, predictions)
        if self.near_zero:
            return replace(scores, mean_relative=math.nan, largest_relative=math.nan)
        return scores

    def latest(self) -> Self:
        """The end of this period."""
        times = self.rows.times
        in_last_week = int(np.sum(times > times[-1] - WEEK)) if self.task.timed else 0
        return type(self)(self.task, self.horizon, self.rows[-max(in_last_week, _MIN_LATEST) :])


def naive_name(task: Task) -> str:
    return LAST_VALUE if task.timed else MEAN


def assess_first_test(sensor: Sensor) -> list[Scorecard]:
    """One for each horizon."""
    return [
        Scorecard(sensor.task, each.horizon, each.scored, each.linear, each.left_out, each.outages)
        for each in sensor.validations
    ]


def assess_since_fit(sensor: Sensor) -> list[Scorecard]:
    """One for each horizon with a result since the fit, as far back as its prediction log reaches."""
    found = (_assess_log(sensor, model) for model in sensor.engine.horizon_models)
    return [scorecard for scorecard in found if scorecard]


def _assess_log(sensor: Sensor, model: HorizonModel) -> Scorecard | None:
    task, target, fitted_until = sensor.task, sensor.engine.history[0], sensor.provenance.last
    times = target.bins.times[target.bins.times > fitted_until]
    prediction, measured = model.log.lookup(times, model.log.prediction, np.nan), target.usable_at(times)
    predicted, faulty = ~np.isnan(prediction), ~np.isin(times, find_scorable(target, task))
    scored = predicted & ~faulty
    if not scored.any():
        return None
    if task.timed:
        naive = last_values(model.view(sensor.engine.history, task), times)
    else:
        result_times, results = target.valid
        naive = np.full(len(times), results[result_times < times[scored][0]].mean())
    rows = BacktestRows(
        times=times,
        measured=measured,
        above=target.bins.lookup(times, target.bins.above, False),
        prediction=prediction,
        quantiles=model.log.distribution_at(times).quantiles,
        weights=np.empty((len(times), 0), np.float32),
        last_value=naive,
    )
    return Scorecard(task, model.horizon, rows[scored], left_out=int(np.sum(predicted & faulty)))
