"""Scoring a model on later rows, by replaying the past as it happened."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from clearwell import progress
from clearwell.arrays import Bools, Floats, Floats32, Ints
from clearwell.errors import ClearwellError
from clearwell.kernels.threads import one_blas_thread
from clearwell.language import join_sentences, name_option, say, say_count
from clearwell.messages import format_whole
from clearwell.records import Table, find_pegged
from clearwell.sensor.data.arrays import TimedArrays
from clearwell.sensor.data.bins import Bins
from clearwell.sensor.data.history import Series
from clearwell.sensor.distribution import Distribution
from clearwell.sensor.ensemble.base import Member
from clearwell.sensor.features.dynamics import InputDynamics
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.infer_task import infer_task
from clearwell.sensor.online.advance import drop_date_outliers
from clearwell.sensor.online.batch import Batch
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.horizon import HorizonModel, make_view
from clearwell.sensor.online.refit import FittedEnsemble
from clearwell.sensor.request import Request
from clearwell.sensor.task import Task
from clearwell.timeutils import format_duration

MIN_RESULTS = 20
MAX_STEPS = 1_100_000
SCORED_SHARE = 0.3

_MIN_TO_LEARN, _MIN_TO_SCORE = 8, 4
_TRACED_REFITS = 4


@dataclass(frozen=True)
class BacktestRows(TimedArrays):
    """The measured values that a sensor was scored on, beside what it predicted for them."""

    measured: Floats
    above: Bools  # over range, so `measured` is a lower bound
    prediction: Floats
    quantiles: Floats
    weights: Floats32  # (rows, members)
    last_value: Floats  # the training mean in a table without times

    @property
    def distribution(self) -> Distribution:
        return Distribution(self.quantiles)

    @property
    def coverage(self) -> float:
        """The share of the results that their intervals held."""
        lower, upper = self.distribution.lower, self.distribution.upper
        return float(np.mean((lower <= self.measured) & (self.measured <= upper)))


@dataclass(frozen=True)
class Backtest:
    """A table's history, ready to replay with any members. All are scored on the same rows."""

    engine: Engine
    steps: Ints  # of the training period
    finished: int  # the table's last finished step
    assumptions: list[str]
    scored_share: float = SCORED_SHARE
    found_dynamics: dict[int, tuple[InputDynamics, ...]] = field(default_factory=dict)  # for all its views

    @classmethod
    def prepare(cls, table: Table, request: Request, scored_share: float = SCORED_SHARE) -> Self:
        task, assumptions = infer_task(table, request)
        batch = Batch.from_table(table, Engine.empty(task))
        engine = Engine.empty(task).with_readings(batch.readings)
        steps = engine.waiting_steps()
        _check_size(engine, len(steps), table.source, request)
        # Rows after the last result teach nothing yet, so the finished sensor predicts them like new ones.
        end = min(batch.finished, drop_date_outliers(engine.history[0].bins.times, task)[-1])
        return cls(engine, steps[steps <= end], batch.finished, assumptions, scored_share)

    def view(self, members: tuple[Member, ...], horizon: int) -> AsOfView:
        view = make_view(members, self.engine.history, self.engine.task, horizon)
        return replace(view, found_dynamics=self.found_dynamics)

    def run(self, members: tuple[Member, ...], horizon: int) -> tuple[HorizonModel, BacktestRows]:
        """The model at the end of the test, and the rows that it was scored on."""
        model, _, rows = self.trace(members, horizon)
        return model, rows

    def trace(
        self, members: tuple[Member, ...], horizon: int
    ) -> tuple[HorizonModel, list[FittedEnsemble], BacktestRows]:
        """As `run`, with the members as they stood when scoring began, and after some later refits.

        It replays from half-way to the scored rows, to know some errors; tunes again; then scores the rest.
        """
        task = self.engine.task
        view, times = self.view(members, horizon), self.steps + horizon
        bins, _ = self.choose_scored(horizon)
        known, learned = view.known(times), int(view.known(bins.times[:1]).sum())
        if learned < _MIN_TO_LEARN or len(bins) < _MIN_TO_SCORE:
            raise ClearwellError(
                say(
                    "With {option} {lag}, these rows leave {learned} results to learn from and {scored} to "
                    "score, which is too few. Add more rows, or choose another {option}.",
                    option=name_option("--horizon" if horizon else "--delay"),
                    lag=format_duration(view.lag),
                    learned=learned,
                    scored=len(bins),
                )
            )
        first = math.ceil(learned / 2)
        description = say("Testing the model on later rows")
        with one_blas_thread(), progress.stage(description, int(np.sum(known >= first))) as advance:
            model = HorizonModel.start(members, view, first)
            model = model.predict_times(view, times[(known >= first) & (known < learned)], advance)
            tuned = HorizonModel.resume(model.ensemble.members, view, learned, model.log)
            refits = [tuned.ensemble]
            for model in tuned.replay(view, times[known >= learned], advance):
                if view.count(model.ensemble.cutoff) >= learned + len(refits) * len(bins) / _TRACED_REFITS:
                    refits.append(model.ensemble)
        entries = model.log[np.searchsorted(model.log.times, bins.times)]
        mean = np.full(len(bins), view.history[0].valid[1][:learned].mean())
        rows = BacktestRows(
            times=bins.times,
            measured=bins.measured,
            above=bins.above,
            prediction=entries.prediction,
            quantiles=entries.quantiles,
            weights=entries.weights,
            last_value=last_values(view, bins.times) if task.timed else mean,
        )
        return model, refits, rows

    def choose_scored(self, horizon: int) -> tuple[Bins, int]:
        """The results that are scored, and how many among them are left out as faulty."""
        series = self.engine.history[0]
        results, _ = series.valid
        start = results[int(len(results) * (1 - self.scored_share))]
        bins = series.bins[(series.bins.times >= start) & np.isin(series.bins.times, self.steps + horizon)]
        valid = bins[np.isin(bins.times, find_scorable(series, self.engine.task))]
        return replace(valid, measured=valid.usable), len(bins) - len(valid)


def _check_size(engine: Engine, steps: int, source: str, request: Request) -> None:
    if steps > MAX_STEPS:
        raise ClearwellError(
            say(
                "{steps} steps are over the limit of {most}. Use {--every} 1h.",
                steps=format_whole(steps),
                most=format_whole(MAX_STEPS),
            )
        )
    results = len(engine.history[0].valid[0])
    if results < MIN_RESULTS:
        lack = say_count(
            '{source}: "{name}" has {count} usable result, and a sensor needs at least {least}.',
            '{source}: "{name}" has {count} usable results, and a sensor needs at least {least}.',
            results,
            source=source,
            name=engine.task.target.name,
            least=MIN_RESULTS,
        )
        advice = say("Add more rows, or shorten {--every}.") if request.every else say("Add more rows.")
        raise ClearwellError(join_sentences(lack, advice))


def find_scorable(series: Series, task: Task) -> Ints:
    """The times of the results that are not dead, frozen or impossible, nor from a pegged analyser."""
    times, values = series.valid
    return times[~find_pegged(task.target.name, task.target.unit, times, values)] if task.timed else times


def last_values(view: AsOfView, times: Ints) -> Floats:
    """The last result known when each of `times` was predicted: as it was measured, unless it was faulty."""
    stamps, values = view.history[0].valid
    return np.append(np.nan, values)[view.count_known(stamps, times)]
