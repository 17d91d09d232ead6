"""A prediction log's entries as the rows of `predictions.csv`."""

from typing import Any

import numpy as np
import polars as pl

from clearwell.arrays import Ints
from clearwell.sensor.distribution import QUANTILES, Distribution
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.horizon import HorizonModel
from clearwell.sensor.online.status import NOT_PREDICTED, TRAINING, describe_status
from clearwell.sensor.task import Task
from clearwell.timeutils import format_duration

# Every column that a sensor can put out, in order.
OUTPUT_COLUMNS = pl.Schema(
    {
        "time": pl.Datetime("us"),
        "prediction": pl.Float64(),
        "lower": pl.Float64(),
        "upper": pl.Float64(),
        "status": pl.String(),
        "issued": pl.Datetime("us"),
        "horizon": pl.String(),
        "measured": pl.Float64(),
        "chance_over_limit": pl.Float64(),
        "chance_under_floor": pl.Float64(),
        "from_inputs": pl.Float64(),
    }
)


def output_columns(task: Task) -> list[str]:
    """Those of `OUTPUT_COLUMNS` that a sensor of `task` has."""
    applies = {
        "issued": task.forecasts or _waits_for_day_end(task),
        "horizon": len(task.horizons) > 1,
        "chance_over_limit": task.limit is not None,
        "chance_under_floor": task.floor is not None,
        "from_inputs": task.timed and bool(task.inputs),
    }
    return [name for name in OUTPUT_COLUMNS if applies.get(name, True)]


def tabulate_predictions(
    engine: Engine, steps: Ints, trained_until: int, *, quantiles: bool = False
) -> pl.DataFrame:
    """What `engine` issued at `steps`, by step and then by horizon. What does not exist is null.

    With `quantiles`, a last column holds each row's whole distribution.
    """
    listed = [list_predictions(engine, model, steps, trained_until) for model in engine.horizon_models]
    frames = [_tabulate(columns, quantiles=quantiles) for columns in listed]
    return frames[0] if len(frames) == 1 else pl.concat(frames).sort("issued", maintain_order=True)


def as_records(frame: pl.DataFrame) -> list[dict[str, object]]:
    """The rows as JSON can hold them, with ISO times."""
    return frame.with_columns(pl.col(pl.Datetime).dt.to_string("%Y-%m-%dT%H:%M:%S%.f")).to_dicts()


def list_predictions(engine: Engine, model: HorizonModel, steps: Ints, trained_until: int) -> dict[str, Any]:
    """The sensor's `output_columns` for one horizon, and the `QUANTILES`, as arrays or lists of text.

    Times are whole microseconds.
    """
    task, log, times = engine.task, model.log, steps + model.horizon
    prediction = log.lookup(times, log.prediction, np.nan)
    written = describe_status(task, log.lookup(times, log.input_states, 0), log.lookup(times, log.flags, 0))
    status = np.where(np.isnan(prediction), NOT_PREDICTED, np.array(written, object))
    distribution = log.distribution_at(times)
    issued = steps + task.grid.lead if _waits_for_day_end(task) else steps
    values = {
        "time": times,
        "prediction": prediction,
        "lower": distribution.lower,
        "upper": distribution.upper,
        "status": np.where(times <= trained_until, TRAINING, status).tolist(),
        "issued": issued,
        "horizon": [format_duration(model.horizon)] * len(steps),
        "measured": engine.history[0].measured_at(times),
        "chance_over_limit": None if task.limit is None else distribution.chance_over(task.limit),
        "chance_under_floor": None if task.floor is None else distribution.chance_under(task.floor),
        "from_inputs": log.lookup(times, log.from_inputs, np.nan),
    }
    return {name: values[name] for name in output_columns(task)} | {QUANTILES: distribution.quantiles}


def _tabulate(columns: dict[str, Any], *, quantiles: bool) -> pl.DataFrame:
    series = [
        pl.Series(name, columns[name], kind, nan_to_null=True)
        for name, kind in OUTPUT_COLUMNS.items()
        if name in columns
    ]
    return pl.DataFrame([*series, Distribution(columns[QUANTILES]).to_series()] if quantiles else series)


def _waits_for_day_end(task: Task) -> bool:
    return task.grid.daily and not all(signal.daily for signal in task.signals)
