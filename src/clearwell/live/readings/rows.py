"""Readings in the form in which the database has them."""

import math
from collections.abc import Sequence

import numpy as np

from clearwell.records import Column, Flag

Row = tuple[int, float | None, int]  # a reading's time, value and flag

_ROW = np.dtype([("time", np.int64), ("value", np.float64), ("flag", np.uint8)])


def make_column(name: str, rows: Sequence[Row]) -> Column:
    """From rows in time order."""
    fields = np.array(rows, _ROW)
    return Column(name, fields["time"].copy(), fields["value"].copy(), fields["flag"].copy())


def list_rows(column: Column) -> list[Row]:
    """The column's readings, with None for NaN, as the database has them."""
    values = [None if math.isnan(value) else value for value in column.values.tolist()]
    return list(zip(column.times.tolist(), values, column.flags.tolist(), strict=True))


def format_reading(value: float | None, flag: int) -> str:
    """A reading as a laboratory writes it. A blank is empty."""
    if flag == Flag.NOT_DETECTED:
        return "ND"
    if value is None:
        return ""
    if flag == Flag.BELOW:
        return f"<{2 * value:.7g}"
    return f">{value:.7g}" if flag == Flag.ABOVE else f"{value:.7g}"
