"""Rows without times through the engine. Each is predicted from its own inputs alone."""

from dataclasses import replace

import numpy as np
import polars as pl

from clearwell.arrays import Bools
from clearwell.sensor.engine import NEVER, Engine, one_blas_thread
from clearwell.sensor.output import predictions
from clearwell.sensor.status import TRAINING
from clearwell.sensor.supply import Supply


def row_by_row(engine: Engine, supply: Supply) -> pl.DataFrame:
    frame = predictions(engine.absorbed(supply.inputs(engine.task)).issued(supply.steps), supply.steps, NEVER)
    measured = engine.absorbed(supply.readings).history[0].measured_at(supply.steps)
    return frame.select(pl.int_range(1, len(frame) + 1).alias("row"), pl.exclude("time")).with_columns(
        status=pl.when(pl.Series(_learned(engine, supply))).then(pl.lit(TRAINING)).otherwise("status"),
        measured=pl.Series(measured, nan_to_null=True),
    )


def taught(engine: Engine, supply: Supply) -> Engine:
    """The engine after learning from the rows that it has not had before."""
    steps = supply.steps[~_learned(engine, supply)]
    readings = {name: column.select(np.isin(column.times, steps)) for name, column in supply.readings.items()}
    engine = engine.absorbed(readings).issued(steps)
    (track,) = engine.tracks
    view = track.view(engine.history, engine.task)
    count = len(view.result_times)
    if count == view.count(track.training.cutoff):
        return engine
    with one_blas_thread():
        track = track.refitted(view, count, tune=track.training.needs_tuning(view, count))
    return replace(engine, tracks=(track,))


def _learned(engine: Engine, supply: Supply) -> Bools:
    """Which rows equal, in the target and every input, a row already learned."""
    history = engine.absorbed(supply.readings).history
    old, new = (
        np.column_stack([series.measured_at(times) for series in history])
        for times in (engine.history[0].bins.times, supply.steps)
    )
    known = {row.tobytes() for row in old}
    return np.array([row.tobytes() in known for row in new], bool)
