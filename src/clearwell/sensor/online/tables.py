"""A table through the engine: which of its steps are shown, and which are kept.

A row without a time is predicted from its own inputs alone.
"""

import warnings
from dataclasses import replace

import numpy as np
import polars as pl

from clearwell.arrays import Bools, Ints
from clearwell.errors import ClearwellError, ClearwellWarning
from clearwell.kernels.threads import one_blas_thread
from clearwell.language import say
from clearwell.messages import describe_period, format_whole, list_names
from clearwell.sensor.data.arrays import unite
from clearwell.sensor.data.calculated import KEPT_READINGS, find_lacking
from clearwell.sensor.data.history import RAW_STRETCH
from clearwell.sensor.online.advance import advance
from clearwell.sensor.online.batch import Batch
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.output import tabulate_predictions
from clearwell.sensor.online.status import TRAINING
from clearwell.timeutils import DAY, NEVER


def apply_table(engine: Engine, batch: Batch, reported: int) -> tuple[Engine, Engine, Ints]:
    """The engine to keep, one that has also predicted the steps left open, and the steps to show.

    `reported` is the last step that was shown before.
    """
    last_row = int(batch.steps[-1]) if len(batch.steps) else engine.last_issued
    finished = min(max(batch.finished, reported, engine.last_issued), last_row)
    outcome = advance(engine, replace(batch, finished=finished))
    if outcome.problem:
        raise ClearwellError(outcome.problem)
    new = unite(outcome.issued, outcome.left_open)
    shown = unite(batch.steps[batch.steps <= finished], new[new > reported])
    if not len(batch.steps):  # the rows hold only what is known ahead, which revises the newest forecasts
        shown = outcome.issued
    return outcome.engine, outcome.engine.predict_steps(outcome.left_open), shown


def check_corrections(engine: Engine, batch: Batch, source: str) -> None:
    """Ask for the whole of an old step that is given in part. If there is nothing else, that is an error."""
    for name, parts in find_lacking(engine.task, engine.parts, batch.readings).items():
        warnings.warn(
            say(
                '{source} has old readings that "{name}" cannot follow: only the last {kept} of {parts} '
                "are kept. To correct older values, give all its parts for that time.",
                source=source,
                name=name,
                kept=format_whole(KEPT_READINGS),
                parts=list_names(parts),
            ),
            ClearwellWarning,
            stacklevel=3,
        )
    partial = engine.find_uncorrectable(batch.readings)
    if not partial:
        return
    steps = unite(*partial.values())
    message = say(
        "{source} has only some readings of {names} in the steps {period}, so those steps stay as they were. "
        "Single readings are kept for {days} days: to correct an older step, give all its readings.",
        source=source,
        names=list_names([signal.name for signal in partial]),
        period=describe_period(int(steps[0]), int(steps[-1])),
        days=RAW_STRETCH // DAY,
    )
    if len(steps) == len(batch.steps):
        raise ClearwellError(message)
    warnings.warn(message, ClearwellWarning, stacklevel=3)


def predict_rows(engine: Engine, batch: Batch) -> pl.DataFrame:
    inputs = {name: column for name, column in batch.readings.items() if name != engine.task.target.name}
    frame = tabulate_predictions(engine.with_readings(inputs).predict_steps(batch.steps), batch.steps, NEVER)
    measured = engine.with_readings(batch.readings).history[0].measured_at(batch.steps)
    return frame.select(pl.int_range(1, len(frame) + 1).alias("row"), pl.exclude("time")).with_columns(
        status=pl.when(pl.Series(_find_learned(engine, batch))).then(pl.lit(TRAINING)).otherwise("status"),
        measured=pl.Series(measured, nan_to_null=True),
    )


def learn_rows(engine: Engine, batch: Batch) -> Engine:
    """The engine after learning from the rows that it has not had before."""
    steps = batch.steps[~_find_learned(engine, batch)]
    readings = {name: column.select(np.isin(column.times, steps)) for name, column in batch.readings.items()}
    engine = engine.with_readings(readings).predict_steps(steps)
    (model,) = engine.horizon_models
    view = model.view(engine.history, engine.task)
    count = len(view.result_times)
    if count == view.count(model.ensemble.cutoff):
        return engine
    with one_blas_thread():
        model = model.refit(view, count)
    return replace(engine, horizon_models=(model,))


def _find_learned(engine: Engine, batch: Batch) -> Bools:
    """Which rows equal, in the target and every input, a row already learned."""
    history = engine.with_readings(batch.readings).history
    old, new = (
        np.column_stack([series.measured_at(times) for series in history])
        for times in (engine.history[0].bins.times, batch.steps)
    )
    known = {row.tobytes() for row in old}
    return np.array([row.tobytes() in known for row in new], bool)
