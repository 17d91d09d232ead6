"""Storing what news led to: each step's result, new predictions, and revisions of earlier ones."""

import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.live.sensors.following import News
from clearwell.live.sensors.queries import MODEL_IN_USE, STORED_COLUMNS
from clearwell.live.sensors.state import StepOutput
from clearwell.timeutils import NEVER

_ROUNDING = 1e-9  # a smaller change is no revision
_NAMES = ", ".join(f'"{name}"' for name in STORED_COLUMNS)
_VALUES = f"(sensor, model, {_NAMES}) VALUES (?, ?, {', '.join('?' for _ in STORED_COLUMNS)})"
_STEP, _HORIZON = STORED_COLUMNS.index("step"), STORED_COLUMNS.index("horizon")


def store_outcome(db: sqlite3.Connection, sensor: int, outcome: StepOutput, news: News) -> None:
    (model,) = db.execute(f"SELECT number {MODEL_IN_USE}", [sensor]).fetchone()
    dropped = outcome.dropped.tolist() if news.revises else []
    query = "DELETE FROM predictions WHERE (sensor, model, step) = (?, ?, ?)"
    db.executemany(query, [(sensor, model, step) for step in dropped])
    rows = sorted(chain.from_iterable(map(_list_rows, outcome.issued)), key=itemgetter(_STEP))
    revised = _store_predictions(db, sensor, model, rows, revises=news.revises) if rows else []
    # A result that comes with the correction, or goes with it, did not come before it.
    suspects = [*dropped, *revised] if news.corrected else []
    _void_unscored(db, sensor, suspects)
    store_results(db, sensor, outcome.result_times, outcome.results)
    _void_unscored(db, sensor, suspects)


def store_results(db: sqlite3.Connection, sensor: int, times: Ints, results: Floats) -> None:
    """What the present model's predictions are scored against. NaN stands for one that is withdrawn."""
    (grid,) = db.execute(f"SELECT grid {MODEL_IN_USE}", [sensor]).fetchone()
    gone = np.isnan(results)
    db.executemany(
        "DELETE FROM results WHERE (sensor, grid, time) = (?, ?, ?)",
        [(sensor, grid, time) for time in times[gone].tolist()],
    )
    rows = zip(times[~gone].tolist(), results[~gone].tolist(), strict=True)
    db.executemany("REPLACE INTO results VALUES (?, ?, ?, ?)", [(sensor, grid, *row) for row in rows])


def _void_unscored(db: sqlite3.Connection, sensor: int, steps: list[int]) -> None:
    """What was first issued at `steps` is never scored, if it no longer holds and has no result yet."""
    query = f"""UPDATE issued AS i SET void = 1 WHERE sensor = ?1 AND step = ?2
                AND NOT EXISTS (
                    SELECT 1 FROM predictions WHERE (sensor, step, horizon) = (?1, ?2, i.horizon)
                    AND abs(prediction - i.prediction) <= {_ROUNDING} * abs(prediction)
                ) AND NOT EXISTS (
                    SELECT 1 FROM results WHERE sensor = ?1 AND time = ?2 + i.horizon
                    AND grid = (SELECT grid {MODEL_IN_USE})
                )"""
    db.executemany(query, [(sensor, step) for step in steps])


def _store_predictions(
    db: sqlite3.Connection, sensor: int, model: int, rows: list[tuple[Any, ...]], *, revises: bool
) -> list[int]:
    """A model revises only its own predictions, and adds none among an earlier model's. Gives those steps."""
    first, where = rows[0][_STEP], "FROM predictions WHERE sensor = ? AND step >= ?"
    query = f"SELECT coalesce(max(step), ?) {where} AND (model != ? OR NOT ?)"
    (taken,) = db.execute(query, [NEVER, sensor, first, model, revises]).fetchone()
    stored = {
        (row[_STEP], row[_HORIZON]): row for row in db.execute(f"SELECT {_NAMES} {where}", [sensor, first])
    }
    own = [row for row in rows if row[_STEP] > taken]
    news = [row for row in own if not _is_unchanged(row, stored.get((row[_STEP], row[_HORIZON])))]
    db.executemany(f"REPLACE INTO predictions {_VALUES}", [(sensor, model, *row) for row in news])
    db.executemany(f"INSERT OR IGNORE INTO issued {_VALUES}", [(sensor, model, *row) for row in news])
    if news and stored:
        query = "UPDATE sensors SET revised = min(coalesce(revised, ?1), ?1) WHERE id = ?2"
        db.execute(query, [news[0][_STEP], sensor])
    return [row[_STEP] for row in news if (row[_STEP], row[_HORIZON]) in stored]


def _is_unchanged(row: tuple[Any, ...], stored: tuple[Any, ...] | None) -> bool:
    return stored is not None and all(map(_is_same, row, stored))


def _is_same(new: object, old: object) -> bool:
    if isinstance(new, float) and isinstance(old, float):
        return math.isclose(new, old, rel_tol=_ROUNDING, abs_tol=_ROUNDING)
    return isinstance(new, bytes) or new == old  # quantiles change only if the interval does


def _list_rows(columns: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    return zip(*(_to_sql(columns.get(name, repeat(None))) for name in STORED_COLUMNS), strict=False)


def _to_sql(column: Iterable[Any]) -> Iterable[Any]:
    if not isinstance(column, np.ndarray):
        return column
    if column.ndim > 1:  # quantiles
        return [row.tobytes() for row in column.astype("<f8")]
    if column.dtype.kind == "f":
        return [None if math.isnan(value) else value for value in column.tolist()]
    return list(column.tolist())
