"""Tables on their way out: as a summary, and as CSV that a spreadsheet opens rightly and does not run."""

import re
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from clearwell.arrays import Ints
from clearwell.records.table import Column, Table, unite_times
from clearwell.timegrid import find_spacing
from clearwell.timeutils import format_duration, format_time

# Apostrophes already there are matched too, so that taking one away always gives the text back.
_FORMULA = r"^('*[=+\-@\t\r])"


def write_csv(frame: pl.DataFrame, stream: BinaryIO) -> None:
    """Write UTF-8 with ISO times. Text that would start a formula gets a leading apostrophe."""
    # polars takes a name such as "^COD$" for a pattern, so the cells are worked on without theirs.
    columns = {re.sub(_FORMULA, r"'\1", series.name): _prepare(series.alias("")) for series in frame}
    # Excel needs the byte-order mark to see UTF-8. Scripts trip over it, so plain ASCII goes without.
    beyond_ascii = not "".join(frame.columns).isascii() or any(
        cells.str.contains(r"[^\x00-\x7f]").any() for cells in columns.values() if cells.dtype == pl.String
    )
    pl.DataFrame(columns).write_csv(stream, include_bom=beyond_ascii, datetime_format="%Y-%m-%dT%H:%M:%S%.f")


def _prepare(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Datetime:
        return cells.dt.date() if (cells == cells.dt.truncate("1d")).all() else cells
    if cells.dtype.is_float():
        return cells.fill_nan(None)
    if isinstance(cells.dtype, pl.String | pl.Categorical | pl.Enum):
        return cells.cast(pl.String).str.replace(_FORMULA, "'$1")
    return cells


def remove_formula_guard(name: str) -> str:
    """A name without the apostrophe that `write_csv` put before it."""
    return name[1:] if name.startswith("'") and re.match(_FORMULA, name) else name


def summarize(table: Table) -> dict[str, Any]:
    """`rows` counts the distinct times. What does not apply, such as an empty column's range, is None."""
    times = unite_times(column.times for column in table.columns)
    return {
        "source": table.source,
        "rows": len(times),
        **_summarize_period(times, table.timed),
        "timezone": table.conventions.timezone,
        "columns": [_summarize_column(column.present(), table.timed) for column in table.columns],
    }


def _summarize_column(column: Column, timed: bool) -> dict[str, Any]:
    levels = np.quantile(column.values, (0, 0.5, 1)).tolist() if len(column.values) else [None] * 3
    return {
        "name": column.name,
        "unit": column.unit,
        "count": len(column.values),
        **_summarize_period(column.times, timed),
        **dict(zip(("lowest", "median", "highest"), levels, strict=True)),
    }


def _summarize_period(times: Ints, timed: bool) -> dict[str, str | None]:
    if not (timed and len(times)):
        return dict.fromkeys(("first", "last", "spacing"))
    spacing = format_duration(find_spacing(times)) if len(times) > 1 else None
    return {"first": format_time(times[0]), "last": format_time(times[-1]), "spacing": spacing}
