"""Changes that are made by hand. Each is kept, with who made it and when, and can be undone."""

import sqlite3
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.live.events import Event
from clearwell.live.readings import Row, list_rows, make_column
from clearwell.live.storage.change_log import ChangedValue
from clearwell.live.storage.signals import StoredSignal
from clearwell.records import Flag
from clearwell.sensor.data.held import are_blank
from clearwell.sensor.data.history import Readings
from clearwell.sensor.online.engine import Engine
from clearwell.timeutils import DAY, format_time

_BLANK = None, Flag.MEASURED


@dataclass
class Edit:
    """One sensor's part of a change in the making, within a transaction."""

    db: sqlite3.Connection
    sensor: int
    engine: Engine
    undoes: int | None = None
    _changed: dict[str, list[tuple[Row, Row]]] = field(default_factory=dict)  # each value, old and new

    def __post_init__(self) -> None:
        self._signals = StoredSignal.list_all(self.db, self.sensor, self.engine.task)

    @property
    def count(self) -> int:
        return sum(map(len, self._changed.values()))

    def enter(self, readings: Readings, *, whole_days: bool) -> None:
        """Blanks change nothing. With `whole_days`, a daily signal's date replaces all that day's values."""
        for name, column in readings.items():
            rows = list_rows(column.select(~are_blank(column)))
            if not rows:
                continue
            days = set()
            if whole_days and self._find_signal(name).signal.daily:
                days = {time for time, _, _ in rows if time % DAY == 0}
            stored = self._read(name, rows[0][0], rows[-1][0] + (DAY - 1 if days else 0))
            replaced = [(time, *_BLANK) for time in stored if time - time % DAY in days]
            self._write(name, {row[0]: row for row in (*replaced, *rows)}.values(), stored)

    def withdraw(self, name: str, first: int, last: int) -> None:
        stored = self._read(name, first, last)
        self._write(name, [(time, *_BLANK) for time in stored], stored)

    def strike_out(self, readings: Mapping[str, list[Row]]) -> None:
        """Withdraw those of `readings` that nobody has corrected meanwhile."""
        for name, rows in readings.items():
            for row in rows:
                if self._find_signal(name).read(row[0]) == row:
                    self.withdraw(name, row[0], row[0])

    def undo(self, change: int) -> None:
        query = """SELECT name, time, old_value, old_flag, new_value, new_flag
                   FROM changed_readings JOIN signals ON id = signal WHERE change = ? AND sensor = ?"""
        for name, time, *cells in self.db.execute(query, [change, self.sensor]).fetchall():
            old, new = (time, cells[0], cells[1]), (time, cells[2], cells[3])
            if self._find_signal(name).read(time) != new:
                raise ClearwellError(
                    f'That change cannot be undone: "{name}" of {format_time(time)} has changed again since.'
                )
            self._write(name, [old], {time: new})
        self.undoes = change

    def describe(self) -> list[ChangedValue]:
        return [
            ChangedValue.of(name, old, new) for name, pairs in self._changed.items() for old, new in pairs
        ]

    def record(self, change: int) -> None:
        """Put its values on record, as a part of the change with this number."""
        for name, pairs in self._changed.items():
            rows = [(change, self._signals[name].id, *old, *new[1:]) for old, new in pairs]
            self.db.executemany("REPLACE INTO changed_readings VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def to_event(self, now: int) -> Event:
        """All that the changed steps now hold."""
        readings = {}
        for name, pairs in self._changed.items():
            stored = self._signals[name]
            steps = stored.find_steps(np.array([new[0] for _, new in pairs]))
            readings[name] = make_column(name, stored.read_steps(steps))
        withdraws = any(new[1:] == _BLANK for pairs in self._changed.values() for _, new in pairs)
        return Event(readings, withdraws=withdraws, arrived=now)

    def _find_signal(self, name: str) -> StoredSignal:
        if name not in self._signals:
            raise ClearwellError(f'Nothing was changed: the sensor no longer uses "{name}".')
        return self._signals[name]

    def _read(self, name: str, first: int, last: int) -> dict[int, Row]:
        """The readings by their times, with those of the model's own files."""
        stored = self._find_signal(name)
        stored.adopt(self.engine.series(stored.signal), first, last)
        return {row[0]: row for row in stored.read_between(first, last)}

    def _write(self, name: str, rows: Collection[Row], stored: dict[int, Row]) -> None:
        if pairs := [(old, new) for new in rows if (old := stored.get(new[0], (new[0], *_BLANK))) != new]:
            self._signals[name].overwrite([new for _, new in pairs])
            self._changed.setdefault(name, []).extend(pairs)


def record_change(edits: Collection[Edit], author: str, now: int) -> int | None:
    """Put the edits of one transaction on record as one change, and give its number, if they changed any."""
    made = [edit for edit in edits if edit.count]
    if not made:
        return None
    db = made[0].db
    db.execute("INSERT INTO changes VALUES (NULL, ?, ?, ?)", [author, now, made[0].undoes])
    (change,) = db.execute("SELECT last_insert_rowid()").fetchone()
    for edit in made:
        edit.record(change)
    return int(change)
