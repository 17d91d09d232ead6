"""One signal's stored readings, within a transaction."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from clearwell.arrays import Ints
from clearwell.live.readings import RepeatedHourReading, Row, list_rows, make_column
from clearwell.live.storage.database import MEASURED
from clearwell.records import Column, Flag
from clearwell.sensor.data.dates import find_steps, restore_dates
from clearwell.sensor.data.held import are_blank, find_held, is_laboratory
from clearwell.sensor.data.history import Series
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import DAY, NEVER

_ADD = "INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?)"
_ADD_OR_CORRECT = """
    INSERT INTO readings VALUES (?, ?, ?, ?) ON CONFLICT (signal, time)
    DO UPDATE SET value = excluded.value, flag = excluded.flag
    WHERE value IS NOT excluded.value OR flag != excluded.flag
"""
# As in a file, a mean is a lower bound if either value is, and otherwise measured if either is.
_MEAN_OF_PASSES = f"""SELECT time, avg(value), iif(max(flag) = {Flag.ABOVE.value}, max(flag), min(flag))
                      FROM repeated_hour WHERE signal = ? AND time = ?"""


@dataclass(frozen=True)
class StoredSignal:
    """A withdrawn reading leaves a blank, so that a source's standing value does not bring it back."""

    db: sqlite3.Connection
    id: int
    signal: Signal
    task: Task

    @classmethod
    def list_all(cls, db: sqlite3.Connection, sensor: int, task: Task) -> dict[str, Self]:
        """Those that `task` uses, by name."""
        ids = dict(db.execute("SELECT name, id FROM signals WHERE sensor = ?", [sensor]))
        return {signal.name: cls(db, ids[signal.name], signal, task) for signal in task.signals}

    def store(
        self, sent: Column, repeated: Sequence[RepeatedHourReading], *, old: bool
    ) -> tuple[int, Column]:
        """Gives how many readings were new, and what the engine must be given. `old` ones correct nothing."""
        (newest,) = self.db.execute("SELECT max(time) FROM readings WHERE signal = ?", [self.id]).fetchone()
        if is_laboratory(self.signal, self.task):
            sent = self._drop_held(sent)
        rows, blank = list_rows(sent), are_blank(sent)
        news = {row[0]: row for row in compress(rows, blank)}
        statement = _ADD if old else _ADD_OR_CORRECT
        changed = [
            row for row in compress(rows, ~blank) if self.db.execute(statement, (self.id, *row)).rowcount
        ]
        changed += [mean for reading in repeated if (mean := self._store_pass(reading, old=old))]
        if changed and newest is not None and min(row[0] for row in changed) < newest:
            # The engine forgets old single readings, so a late one goes to it with the rest of its step.
            steps = self.find_steps(np.array([row[0] for row in changed]))
            late = steps[steps < self.find_steps(np.array([newest]))]
            news |= {row[0]: row for row in self.read_steps(late)}
        news |= {row[0]: row for row in changed}
        return len(changed), make_column(self.signal.name, [news[time] for time in sorted(news)])

    def overwrite(self, rows: Sequence[Row]) -> None:
        self.db.executemany(_ADD_OR_CORRECT, [(self.id, *row) for row in rows])
        passes = [(self.id, row[0]) for row in rows]
        self.db.executemany("DELETE FROM repeated_hour WHERE signal = ? AND time = ?", passes)

    def adopt(self, series: Series, first: int, last: int) -> None:
        """Copy what the model's own files held in the steps from `first` to `last`, so that it can return."""
        known = replace(series.raw, times=restore_dates(series.raw.times, self.signal, self.task))
        steps, (start, end) = self.find_steps(known.times), self.find_steps(np.array([first, last]))
        rows = list_rows(known.select((steps >= start) & (steps <= end)))
        self.db.executemany(_ADD, [(self.id, *row) for row in rows])

    def read(self, time: int) -> Row:
        """The reading at `time`, or a blank."""
        return next(iter(self.read_between(time, time)), (time, None, Flag.MEASURED))

    def read_between(self, first: int, last: int) -> list[Row]:
        query = (
            "SELECT time, value, flag FROM readings WHERE signal = ? AND time BETWEEN ? AND ? ORDER BY time"
        )
        return self.db.execute(query, [self.id, first, last]).fetchall()

    def read_steps(self, steps: Ints) -> list[Row]:
        """The readings that fall in `steps`, oldest first."""
        grid = self.task.grid
        reach = grid.every + (DAY if self.signal.daily else 0)
        ends = np.unique(steps) + grid.lead
        near: list[Row] = []
        for run in np.split(ends, np.flatnonzero(np.diff(ends) > reach) + 1):
            if len(run):
                near += self.read_between(int(run[0]) - reach, int(run[-1]))
        found = self.find_steps(np.array([row[0] for row in near], np.int64))
        return list(compress(near, np.isin(found, steps)))

    def find_steps(self, times: Ints) -> Ints:
        """The step of each stored time."""
        return find_steps(times, self.signal, self.task)

    def _drop_held(self, sent: Column) -> Column:
        query = f"""SELECT time, value, flag FROM readings WHERE signal = ? AND time < ? AND {MEASURED}
                    ORDER BY time DESC LIMIT 1"""
        before = self.db.execute(query, [self.id, int(sent.times[0])]).fetchall()
        (polled,) = self.db.execute("SELECT polled FROM signals WHERE id = ?", [self.id]).fetchone()
        polled = NEVER if polled is None else polled
        held = find_held(make_column(sent.name, [*before, *list_rows(sent)]), polled)[len(before) :]
        if not held.any():
            return sent
        stored = [row[0] for row in self.read_between(int(sent.times[0]), int(sent.times[-1]))]
        latest = max(polled, int(sent.times[held][-1]))
        self.db.execute("UPDATE signals SET polled = ? WHERE id = ?", [latest, self.id])
        return sent.select(~held | np.isin(sent.times, stored))

    def _store_pass(self, reading: RepeatedHourReading, *, old: bool) -> Row | None:
        """Gives the mean of the passes, if the reading is news."""
        query = "SELECT fold, value, flag FROM repeated_hour WHERE signal = ? AND time = ?"
        passes = {fold: tuple(cell) for fold, *cell in self.db.execute(query, [self.id, reading.time])}
        cell = None if np.isnan(reading.value) else reading.value, reading.flag
        if reading.fold is None and cell in passes.values():
            return None
        fold = int(0 in passes) if reading.fold is None else reading.fold
        overruled = not passes and self.read_between(reading.time, reading.time)
        if passes.get(fold) == cell or (old and (fold in passes or overruled)):
            return None
        self.db.execute(
            "REPLACE INTO repeated_hour VALUES (?, ?, ?, ?, ?)", [self.id, reading.time, fold, *cell]
        )
        mean: Row = self.db.execute(_MEAN_OF_PASSES, [self.id, reading.time]).fetchone()
        self.db.execute(_ADD_OR_CORRECT, (self.id, *mean))
        return mean
