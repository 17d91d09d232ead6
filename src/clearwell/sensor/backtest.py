"""Scoring a model on later rows, by replaying the past as it happened."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from clearwell import progress
from clearwell.arrays import Bools, Floats, Ints
from clearwell.errors import ClearwellError
from clearwell.kernels import intervals
from clearwell.records import Table
from clearwell.records.clock import format_duration
from clearwell.sensor.blocks import confirmed
from clearwell.sensor.columnar import Columnar
from clearwell.sensor.define import Request, define
from clearwell.sensor.engine import Engine, one_blas_thread
from clearwell.sensor.members import Member
from clearwell.sensor.rows import View
from clearwell.sensor.supply import Supply
from clearwell.sensor.track import Track, view_for

FEWEST_RESULTS = 20
MOST_STEPS = 1_100_000
SCORED_SHARE = 0.3

_FEWEST_TO_LEARN, _FEWEST_TO_SCORE = 8, 4


@dataclass(frozen=True)
class Scored(Columnar):
    """The measured values that a sensor was scored on, beside what it predicted for them."""

    measured: Floats
    above: Bools  # over range, so `measured` is a lower bound
    prediction: Floats
    lower: Floats
    upper: Floats
    chance_over: Floats
    chance_under: Floats
    weights: Floats  # (rows, members)
    last_value: Floats  # uncorrected; the training mean in a table without times


@dataclass(frozen=True)
class Backtest:
    """A table's history, ready to replay with any members. All are scored on the same rows."""

    engine: Engine
    steps: Ints  # of the training period
    closed: int  # the table's last finished step
    assumptions: list[str]
    scored_share: float = SCORED_SHARE

    @classmethod
    def prepare(cls, table: Table, request: Request, scored_share: float = SCORED_SHARE) -> Self:
        task, assumptions = define(table, request)
        supply = Supply.of(table, Engine.empty(task))
        engine = Engine.empty(task).absorbed(supply.readings)
        steps = engine.waiting()
        if len(steps) > MOST_STEPS:
            raise ClearwellError(
                f"{len(steps):,} steps are over the limit of {MOST_STEPS:,}. Use --every 1h."
            )
        results = len(engine.history[0].sound[0])
        if results < FEWEST_RESULTS:
            raise ClearwellError(
                f'{table.source}: "{task.target.name}" has {results} usable results, and a sensor needs '
                f"at least {FEWEST_RESULTS}. Add more rows{', or shorten --every' if request.every else ''}."
            )
        # Rows after the last result teach nothing yet, so the finished sensor predicts them like new ones.
        end = min(supply.closed, confirmed(engine.history[0].bins.times, task)[-1])
        return cls(engine, steps[steps <= end], supply.closed, assumptions, scored_share)

    def run(self, members: tuple[Member, ...], horizon: int) -> tuple[Track, Scored]:
        """Replay from half-way to the scored rows, to know some errors; tune again; then score the rest."""
        task = self.engine.task
        view, times = view_for(members, self.engine.history, task, horizon), self.steps + horizon
        results, known = view.result_times, view.known(times)
        start = results[int(len(results) * (1 - self.scored_share))]
        learned = int(view.known(start[None])[0])
        bins = self.engine.history[0].bins
        bins = bins[(bins.times >= start) & np.isin(bins.times, times)]
        if learned < _FEWEST_TO_LEARN or len(bins) < _FEWEST_TO_SCORE:
            option = "--horizon" if horizon else "--delay"
            raise ClearwellError(
                f"With {option} {format_duration(view.lag)}, these rows leave {learned} results to learn "
                f"from and {len(bins)} to score, which is too few. Add more rows, or choose another {option}."
            )
        first = math.ceil(learned / 2)
        description = f"Testing {members[0].name if len(members) == 1 else 'the blend'} on later rows"
        with one_blas_thread(), progress.stage(description, int(np.sum(known >= first))) as advance:
            track = Track.start(members, view, first).advanced(
                view, times[(known >= first) & (known < learned)], advance
            )
            track = track.refitted(view, learned, tune=True).advanced(view, times[known >= learned], advance)
        entries = track.ledger[np.searchsorted(track.ledger.times, bins.times)]
        lower, upper, over, under = entries.bounds.T[intervals.LOWER : intervals.UNDER + 1]
        last = (
            last_values(view, bins.times)
            if task.timed
            else np.full(len(bins), view.results(0, learned).target.mean())
        )
        return track, Scored(
            bins.times,
            bins.measured,
            bins.above,
            entries.prediction,
            lower,
            upper,
            over,
            under,
            entries.weights,
            last,
        )


def last_values(view: View, times: Ints) -> Floats:
    """The last result known when each of `times` was predicted, just as it was measured."""
    bins = view.history[0].bins
    return np.append(np.nan, bins.measured)[np.searchsorted(bins.times, times - view.lag, "right")]
