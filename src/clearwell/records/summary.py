"""A table's period and spacing, and each column's unit, count and range, as plain values."""

from typing import Any

import numpy as np

from clearwell.arrays import Ints
from clearwell.records.table import Column, Table, unite_times
from clearwell.timegrid import find_spacing
from clearwell.timeutils import format_duration, format_time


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
