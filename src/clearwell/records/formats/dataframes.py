"""A pandas or polars frame, or a Parquet file, as a raw table."""

import io
import math
from typing import Any

import numpy as np
import polars as pl

from clearwell.language import say
from clearwell.records.cells.sheet import RawColumn, RawTable
from clearwell.records.column_names import distinct, split_unit
from clearwell.records.context import CELLS, COLUMNS, MAX_CELLS, MAX_COLUMNS, Context


def read_parquet(data: bytes, context: Context) -> RawTable:
    try:
        lazy = pl.scan_parquet(io.BytesIO(data))
        context.check_limit(
            lazy.select(pl.len()).collect().item() * lazy.collect_schema().len(), MAX_CELLS, CELLS
        )
        return read_frame(lazy.collect(), context)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise context.error(say("it is a damaged Parquet file. Export it again.")) from error


def read_frame(frame: Any, context: Context) -> RawTable:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        columns = frame.get_columns()
    elif hasattr(frame, "iloc"):
        columns = _from_pandas(frame if frame.ndim == 2 else frame.to_frame())
    else:
        raise context.error(
            say("cannot read a {kind}. Give a path, or a pandas or polars frame.", kind=type(frame).__name__)
        )
    context.check_limit(len(columns), MAX_COLUMNS, COLUMNS)
    names = distinct([series.name or f"column {k}" for k, series in enumerate(columns, 1)])
    raw_columns = [
        RawColumn(name, _plain(series.alias("cells")), (k,), split_unit(name)[1], named=bool(series.name))
        for k, (name, series) in enumerate(zip(names, columns, strict=True), 1)
    ]
    return RawTable(raw_columns, np.arange(1, len(frame) + 1))


def _plain(series: pl.Series) -> pl.Series:
    """The series as floats, times or text."""
    if series.dtype == pl.Duration:
        return series.dt.total_microseconds() / 3.6e9  # hours
    if series.dtype.is_numeric() or series.dtype == pl.Boolean:
        if series.dtype.is_integer():
            return series
        numbers = series.cast(pl.Float64)  # filling is a query, which costs more than a small frame's reading
        return numbers.fill_nan(None) if math.isnan(numbers.sum()) else numbers
    if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary):
        return pl.repeat(str(series.dtype), len(series), eager=True)  # as text, it is left out and listed
    return series if series.dtype in (pl.Datetime, pl.Date) else series.cast(pl.String)


def _from_pandas(frame: Any) -> list[pl.Series]:
    """Each column, after those levels of the index that say more than a row's number."""
    levels = [frame.index.get_level_values(k) for k in range(frame.index.nlevels)]
    named = [
        (level.name or "", level.to_series()) for level in levels if level.name or level.dtype.kind in "MO"
    ]
    columns = []
    for label, values in [*named, *frame.items()]:
        name = " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)
        if str(values.dtype).startswith("period"):
            values = values.dt.to_timestamp()
        if values.dtype.kind == "M":
            zoned = values.dt.tz is not None
            series = pl.Series(
                name, (values.dt.tz_convert(None) if zoned else values).to_numpy("datetime64[us]")
            )
            columns.append(series.dt.replace_time_zone("UTC") if zoned else series)
        elif values.dtype.kind == "m":
            columns.append(pl.Series(name, values.to_numpy("timedelta64[us]")))
        elif values.dtype.kind in "fiub":
            columns.append(pl.Series(name, values.to_numpy(np.float64, na_value=np.nan)))
        else:
            cells = [None if blank else str(cell) for cell, blank in zip(values, values.isna(), strict=True)]
            columns.append(pl.Series(name, cells, pl.String))
    return columns
