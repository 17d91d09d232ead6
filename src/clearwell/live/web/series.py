"""Series as the charts take them: few enough points to draw at once, with every peak and gap kept."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from clearwell.arrays import Ints
from clearwell.records import Column, Reported

MAX_CHART_ROWS = 12  # of one chart, one beneath the other

_STRETCHES = 500  # about one for every two pixels
_GAP = 4.5  # usual spacings, from which a line is broken; a long weekend is no gap
_DIGITS = 6


def to_points(frame: pl.DataFrame, extremes: Sequence[str] = ("value",)) -> dict[str, list[Any]]:
    """A frame sorted by `time`, as lists. A long one keeps the rows in which `extremes` peak or dip."""
    frame = frame.fill_nan(None).drop_nulls("value")
    frame = frame.with_columns(run=_number_runs(frame["time"].to_numpy()))
    if len(frame) > 2 * _STRETCHES:
        frame = frame[_find_extremes(frame, extremes)]
    # A row of nulls between two runs breaks the line.
    breaks = frame.filter(pl.col("run").diff() > 0).select(pl.col("time") - 1)
    frame = pl.concat([frame.drop("run"), breaks], how="diagonal").sort("time")
    text = pl.col("time").cast(pl.Datetime("us")).dt.to_string("%Y-%m-%d %H:%M:%S")
    return frame.with_columns(text, pl.col(pl.Float64).round_sig_figs(_DIGITS)).to_dict(as_series=False)


def column_to_points(column: Column) -> dict[str, list[Any]]:
    return to_points(pl.DataFrame({"time": column.times, "value": column.values}))


def results_to_points(results: Reported) -> dict[str, list[Any]]:
    """Each sample at the number that was reported, since a mean could hide one beyond a limit."""
    return to_points(pl.DataFrame({"time": results.times, "value": results.numbers}))


def _number_runs(times: Ints) -> Ints:
    """The same number for the rows between two gaps. A gap too short to be seen is none."""
    gaps = np.diff(times, prepend=times[:1])
    if len(times) < 2:
        return gaps
    longest = max(_GAP * np.median(gaps[1:]), (times[-1] - times[0]) / _STRETCHES)
    return np.cumsum(gaps > longest)


def _find_extremes(frame: pl.DataFrame, columns: Sequence[str]) -> Ints:
    time, row = pl.col("time"), pl.col("row")
    stretch = (time - time.min()) // ((time.max() - time.min()) // _STRETCHES + 1)
    places = [place for name in columns for place in (pl.col(name).arg_min(), pl.col(name).arg_max())]
    kept = (
        frame.with_row_index("row")
        .group_by(stretch, "run")
        .agg(row.get(place).alias(str(number)) for number, place in enumerate(places))
        .drop("time", "run")
    )
    return np.union1d(kept.unpivot()["value"].drop_nulls().to_numpy(), [0, len(frame) - 1]).astype(np.int64)
