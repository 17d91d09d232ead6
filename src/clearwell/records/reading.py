"""Files and frames to one table."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import tzlocal

from clearwell.records.table import Column, Habits, Table


def read(
    *sources: Any,
    time: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    year: int | None = None,
    habits: Habits | None = None,
) -> Table:
    """Read plain tables with ISO times."""
    columns: list[Column] = []
    timed = True
    for source in sources:
        if isinstance(source, Table):
            columns += source.columns
            timed = source.timed
            continue
        if isinstance(source, str | Path):
            excel = str(source).endswith("xlsx")
            frame = (
                pl.read_excel(source)
                if excel
                else pl.read_csv(source, try_parse_dates=True, infer_schema_length=None)
            )
        elif isinstance(source, pl.DataFrame):
            frame = source
        else:
            flat = source.reset_index(drop=source.index.dtype.kind != "M")
            frame = pl.DataFrame({str(name): values.to_numpy() for name, values in flat.items()})
        clock = next((series for series in frame if series.dtype.is_temporal()), None)
        timed = clock is not None
        times = np.arange(frame.height)
        if clock is not None:
            frame = frame.sort(clock.name)
            times = frame[clock.name].cast(pl.Datetime("us")).to_physical().to_numpy()
        for series in frame:
            if series.dtype.is_numeric() or series.null_count() == len(series):
                values = series.cast(pl.Float64).to_numpy()
                columns.append(Column(series.name, times, values, np.zeros(len(times), np.uint8)))
    zone = timezone or (habits.timezone if habits else tzlocal.get_localzone_name())
    return Table(tuple(columns), timed, habits=Habits(zone))
