"""Small simulated tables, and the comparison that several test files make."""

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

ISSUED = ["time", "prediction", "lower", "upper", "status"]


def plant(rows=120, step="1d", seed=0, gaps=0.0, start="2024-01-01"):
    """`y` follows `a` and `b`, with drift and noise. A share `gaps` of the rows and of the cells is lost."""
    random = np.random.default_rng(seed)
    a, b = 50 + 8 * random.normal(size=(2, rows))
    y = 20 + 2 * a + 0.5 * b + np.cumsum(random.normal(0, 0.6, rows)) + random.normal(0, 2, rows)
    unit = {"1d": "D", "1h": "h", "1min": "m"}[step]
    times = (np.datetime64(start, unit) + np.arange(rows)).astype("datetime64[us]")
    cells = {
        name: np.where(random.random(rows) < gaps, np.nan, v) for name, v in {"a": a, "b": b, "y": y}.items()
    }
    return pl.DataFrame({"time": times, **cells}, nan_to_null=True).filter(random.random(rows) >= gaps)


def with_values(frame, column, rows, value):
    values = frame[column].to_numpy().copy()
    values[rows] = value
    return frame.with_columns(pl.Series(column, values, nan_to_null=True))


def assert_same(left, right, columns=ISSUED):
    assert len(left) > 0
    assert_frame_equal(left.select(columns), right.select(columns), rel_tol=1e-6, abs_tol=1e-8)
