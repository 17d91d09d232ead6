"""From a table to a validated sensor."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from clearwell import __version__, progress
from clearwell.kernels.threads import one_blas_thread, thread_count
from clearwell.language import say
from clearwell.records import Exclusions, Formulas, Renamings, Table, findings, read
from clearwell.sensor.ensemble.base import Member, SearchSummary, is_blend
from clearwell.sensor.ensemble.blends import make_line
from clearwell.sensor.ensemble.registry import ModelChoice, make_estimator
from clearwell.sensor.evaluation.backtest import Backtest, BacktestRows
from clearwell.sensor.evaluation.results import Validation, score_outages
from clearwell.sensor.online.horizon import HorizonModel
from clearwell.sensor.request import Request
from clearwell.sensor.sensor import Sensor
from clearwell.sensor.state import ColumnUsage, Provenance

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def fit(
    data: Any,
    target: str,
    inputs: str | Sequence[str] | None = None,
    *,
    delay: str | None = None,
    horizon: str | Sequence[str] | None = None,
    every: str | None = None,
    limit: float | None = None,
    floor: float | None = None,
    false_alarms: float | None = None,
    ahead: str | Sequence[str] | None = None,
    composite: str | None = None,
    exclude: Exclusions = None,
    same: Renamings = None,
    calc: Formulas = None,
    model: "str | BaseEstimator" = "auto",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Sensor:
    """Score a model on the last 30% of `data`, then learn from all of it.

    `data` is a `Table`, a pandas or polars frame, or a path. `inputs` defaults to the other numeric columns;
    "B@5d" is an input known five days late. `delay` is how long a result takes, and a `horizon` makes a
    forecast. Inputs named in `ahead` are known up to the predicted time. With `composite="08:00"`, a dated
    result is the mean of the 24 hours that end then. `model` is a name or one of `clearwell.models`, and
    `settings` go to it. `exclude`, `same` and `calc` are as in `read`.

    An alarm on the `limit` or the `floor` is set to give at most `false_alarms` a month, by default 2.
    """
    table = read(data, exclude=exclude, same=same, calc=calc)
    request = Request(target, inputs, delay, horizon, every, limit, floor, ahead, composite, false_alarms)
    backtest = Backtest.prepare(table, request)
    estimator = model if isinstance(model, str) else make_estimator(model)
    choice = ModelChoice(estimator, dict(settings or {}), seed)
    members = choice.make_sensor_members(backtest.engine.task)
    tested = [_validate(backtest, members, length) for length in request.horizons]
    models, validations = zip(*tested, strict=True)
    task = replace(backtest.engine.task, watched_from=int(backtest.steps[-1]))
    engine = replace(backtest.engine, task=task, horizon_models=models, last_issued=int(backtest.steps[-1]))
    provenance = _describe_sources(table, backtest)
    return Sensor(engine.trim(), choice, table.conventions, provenance, validations, backtest.finished)


def _validate(
    backtest: Backtest, members: tuple[Member, ...], horizon: int
) -> tuple[HorizonModel, Validation]:
    engine = backtest.engine
    with one_blas_thread(), _testing_line(backtest, horizon) as test_line:
        model, refits, scored = backtest.trace(members, horizon)
        _, line = test_line()
    view = model.align(backtest.view(members, horizon))
    with one_blas_thread(), progress.stage(say("Learning from all rows"), 1) as advance:
        outages = score_outages(model, refits, view, scored.times, scored.measured)
        # Results that are not yet due at the next step join as they become due.
        next_step = backtest.steps[-1:] + engine.task.grid.every
        count = int(view.known(next_step + horizon)[0])
        model = HorizonModel.resume(model.ensemble.members, view, count, model.log)
        advance(1)
    search = SearchSummary() if is_blend(members) else model.ensemble.members[0].summarize_search()
    return model, Validation(
        horizon=horizon,
        scored=scored,
        linear=line.prediction,
        members=tuple(member.name for member in members),
        influence=model.ensemble.influence,
        search=search.progress,
        settings=search.found,
        left_out=backtest.choose_scored(horizon)[1],
        outages=outages,
        dynamics=model.ensemble.tuning.dynamics if engine.task.timed else (),
    )


@contextmanager
def _testing_line(
    backtest: Backtest, horizon: int
) -> Iterator[Callable[[], tuple[HorizonModel, BacktestRows]]]:
    """Gives what to call for the straight line's test. Given a second core, that has begun already."""
    test = partial(backtest.run, make_line(), horizon)
    if thread_count() == 1:
        yield test
        return
    with ThreadPoolExecutor(1) as background:
        yield background.submit(test).result


def _describe_sources(table: Table, backtest: Backtest) -> Provenance:
    task, steps = backtest.engine.task, backtest.steps
    uses = []
    for signal, series in zip(task.signals, backtest.engine.history, strict=True):
        valid = series.valid[1]
        span = (float(valid.min()), float(valid.max())) if len(valid) else (np.nan, np.nan)
        uses.append(
            ColumnUsage(signal.name, signal.unit, len(series.bins), len(series.bins) - len(valid), *span)
        )
    used = {signal.name for signal in task.signals}
    used.update(part for each in task.calculations for part in each.formula.parts)
    return Provenance(
        source=table.source,
        version=__version__,
        first=int(steps[0]),
        last=int(steps[-1]),
        steps=len(steps),
        uses=tuple(uses),
        unused=tuple(name for name in table.names if name not in used),
        assumptions=tuple(backtest.assumptions),
        decisions=table.decisions,
        findings=tuple(findings(table, task.target.name)),
    )
