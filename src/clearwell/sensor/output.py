"""A ledger's entries as the rows of `predictions.csv`."""

import numpy as np
import polars as pl

from clearwell.arrays import Ints
from clearwell.kernels import intervals
from clearwell.records.clock import format_duration
from clearwell.sensor.engine import Engine
from clearwell.sensor.status import NOT_PREDICTED, TRAINING, in_words
from clearwell.sensor.track import Track


def predictions(engine: Engine, steps: Ints, trained_until: int) -> pl.DataFrame:
    """What `engine` issued at `steps`, by step and then by horizon. What does not exist is null."""
    frames = [_frame(engine, track, steps, trained_until) for track in engine.tracks]
    return frames[0] if len(frames) == 1 else pl.concat(frames).sort("issued", maintain_order=True)


def _frame(engine: Engine, track: Track, steps: Ints, trained_until: int) -> pl.DataFrame:
    task, ledger, times = engine.task, track.ledger, steps + track.horizon
    prediction, bounds = (
        ledger.lookup(times, ledger.prediction, np.nan),
        ledger.lookup(times, ledger.bounds, np.nan),
    )
    words = in_words(
        task, ledger.lookup(times, ledger.input_states, 0), ledger.lookup(times, ledger.doubts, 0)
    )
    status = np.where(np.isnan(prediction), NOT_PREDICTED, np.array(words, object))
    columns = {
        "time": times.view("datetime64[us]"),
        "prediction": prediction,
        "lower": bounds[:, intervals.LOWER],
        "upper": bounds[:, intervals.UPPER],
        "status": pl.Series(np.where(times <= trained_until, TRAINING, status).tolist(), dtype=pl.String),
    }
    waits = task.grid.dated and not all(signal.dated for signal in task.signals)
    if task.forecasts or waits:
        columns["issued"] = (steps + waits * task.grid.lead).view("datetime64[us]")
    if len(engine.tracks) > 1:
        columns["horizon"] = pl.Series([format_duration(track.horizon)] * len(steps), dtype=pl.String)
    columns["measured"] = engine.history[0].measured_at(times)
    if task.limit is not None:
        columns["chance_over_limit"] = bounds[:, intervals.OVER]
    if task.floor is not None:
        columns["chance_under_floor"] = bounds[:, intervals.UNDER]
    return pl.DataFrame(columns, nan_to_null=True)


def as_records(frame: pl.DataFrame) -> list[dict[str, object]]:
    """The rows as JSON can hold them, with ISO times."""
    return frame.with_columns(pl.col(pl.Datetime).dt.to_string("%Y-%m-%dT%H:%M:%S%.f")).to_dicts()
