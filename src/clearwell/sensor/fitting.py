"""From a table to a validated sensor."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from clearwell import __version__, progress
from clearwell.models.base import Regressor
from clearwell.records import Table, findings, read
from clearwell.sensor.backtest import Backtest
from clearwell.sensor.catalog import members_for, name_of
from clearwell.sensor.define import Request
from clearwell.sensor.engine import one_blas_thread
from clearwell.sensor.members import Member
from clearwell.sensor.members.learner import Learner
from clearwell.sensor.sensor import Sensor
from clearwell.sensor.track import Track
from clearwell.sensor.validation import Origin, Use, Validation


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
    model: str | Regressor = "auto",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Sensor:
    """Score a model on the last 30% of `data`, then learn from all of it.

    `data` is a `Table`, a pandas or polars frame, or a path. `inputs` defaults to the other numeric columns;
    "B@5d" is an input known five days late. A `delay` makes a soft sensor, and a `horizon` a forecast.
    `model` is a name or one of `clearwell.models`, and `settings` go to it.
    """
    table = read(data)
    backtest = Backtest.prepare(table, Request(target, inputs, delay, horizon, every, limit, floor))
    task = backtest.engine.task
    members = members_for(model, task, settings or {}, seed)
    tracks, validations = zip(*(_validated(backtest, members, ahead) for ahead in task.horizons), strict=True)
    engine = replace(backtest.engine, tracks=tracks, clock=int(backtest.steps[-1]))
    origin = _origin(table, backtest, name_of(model), seed)
    return Sensor(engine.trimmed(), table.habits, origin, validations, backtest.closed)


def _validated(backtest: Backtest, members: tuple[Member, ...], horizon: int) -> tuple[Track, Validation]:
    engine = backtest.engine
    track, scored = backtest.run(members, horizon)
    _, line = backtest.run(members_for("linear", engine.task, {}, 0), horizon)
    view = track.view(engine.history, engine.task)
    with one_blas_thread(), progress.stage("Learning from all rows", 1) as advance:
        # Results that are not yet due at the next step join as they become due.
        next_step = backtest.steps[-1:] + engine.task.grid.every
        track = track.refitted(view, int(view.known(next_step + horizon)[0]), tune=True)
        advance(1)
    only, *others = track.training.members
    fitted = only.fitted if isinstance(only, Learner) and not others else None
    return track, Validation(
        horizon,
        scored,
        line.prediction,
        tuple(member.name for member in members),
        track.training.influence,
        fitted.search if fitted else np.empty(0),
        dict(getattr(fitted.estimator, "best_params_", {})) if fitted else {},
    )


def _origin(table: Table, backtest: Backtest, model: str, seed: int) -> Origin:
    task, steps = backtest.engine.task, backtest.steps
    uses = []
    for signal, series in zip(task.signals, backtest.engine.history, strict=True):
        sound = series.sound[1]
        span = (float(sound.min()), float(sound.max())) if len(sound) else (np.nan, np.nan)
        uses.append(Use(signal.name, signal.unit, len(series.bins), len(series.bins) - len(sound), *span))
    used = {signal.name for signal in task.signals}
    return Origin(
        table.source,
        model,
        seed,
        __version__,
        int(steps[0]),
        int(steps[-1]),
        len(steps),
        tuple(uses),
        tuple(name for name in table.names if name not in used),
        tuple(backtest.assumptions),
        table.decisions,
        tuple(findings(table, task.target.name)),
    )
