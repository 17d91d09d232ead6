"""One sensor's durable record: its models, readings, events, checkpoint and predictions."""

import json
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from clearwell.live.events import Event, Outcome, RunnerState
from clearwell.live.readings import CheckedReadings, make_column
from clearwell.live.storage.catalogue import name_signals
from clearwell.live.storage.change_log import ChangedValue
from clearwell.live.storage.changes import Edit
from clearwell.live.storage.database import Database
from clearwell.live.storage.outcomes import store_outcome
from clearwell.live.storage.signals import StoredSignal
from clearwell.sensor import Sensor
from clearwell.sensor.alarm_rule import Side
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.task import Task
from clearwell.timeutils import DAY, NEVER, format_duration, format_time

_CATCH_UP = 30 * DAY  # of stored readings in one event, for a new model


@dataclass(frozen=True)
class SensorWriter:
    """A runner calls the methods that write one at a time. Most are a transaction of their own."""

    database: Database
    id: int

    @classmethod
    def for_sensor(cls, database: Database, name: str) -> Self:
        """The sensor's writer. A new one is not running until it has a model."""
        with database.writing() as db:
            db.execute("INSERT OR IGNORE INTO sensors (name, running) VALUES (?, 0)", [name])
            return cls(database, db.execute("SELECT id FROM sensors WHERE name = ?", [name]).fetchone()[0])

    def last_event(self) -> int:
        """The number of the newest event, whether it is stored or already in the checkpoint."""
        query = """SELECT coalesce(max(number), 0) FROM (
                       SELECT number FROM events WHERE sensor = ?1
                       UNION ALL SELECT event FROM checkpoints WHERE sensor = ?1
                   ) WHERE typeof(number) = 'integer'"""
        return int(self.database.query_on_writer(query, self.id)[0][0])

    def read_event(self, number: int) -> str:
        query = "SELECT content FROM events WHERE sensor = ? AND number = ?"
        return str(self.database.query_on_writer(query, self.id, number)[0][0])

    def install(self, sensor: Sensor, number: int, now: int, file_digest: str | None) -> RunnerState:
        """Make `sensor` the model as event `number`, followed by the stored readings that it has not seen."""
        state, provenance = RunnerState.begin(sensor, number, now), sensor.provenance
        content, checkpoint = sensor.to_bytes(), state.sensor.to_bytes()
        description = f"{sensor.model.name}, from {provenance.source}, up to {format_time(provenance.last)}"
        grid = "days" if sensor.task.grid.daily else format_duration(sensor.task.grid.every)
        with self.database.writing() as db:
            db.execute(
                "INSERT INTO models SELECT ?1, count(*) + 1, ?, ?, ?, ?, ? FROM models WHERE sensor = ?1",
                [self.id, now, max(sensor.task.horizons), grid, description, content],
            )
            db.execute(
                """UPDATE sensors SET running = 1, applied = ?, file_digest = coalesce(?, file_digest)
                   WHERE id = ?""",
                [number, file_digest, self.id],
            )
            db.execute("DELETE FROM events WHERE sensor = ?", [self.id])
            self._write_checkpoint(db, state, checkpoint)
            name_signals(db, self.id, sensor)
            db.executemany(
                "DELETE FROM page_bounds WHERE sensor = ? AND side = ? AND bound IS NOT ?",
                [(self.id, side, side.bound(sensor.task)) for side in Side],
            )
            if state.open:
                number += 1
                self._write_event(db, number, Event())
            self._catch_up(db, state.sensor.engine, number)
        return state

    def set_running(self, *, running: bool) -> None:
        with self.database.writing() as db:
            db.execute("UPDATE sensors SET running = ? WHERE id = ?", [running, self.id])

    def delete(self) -> None:
        """Remove the sensor, and every row of any table that belongs to it."""
        with self.database.writing() as db:
            _delete_rows(db, "sensors", f"id = {self.id:d}")
            db.execute("DELETE FROM changes WHERE id NOT IN (SELECT change FROM changed_readings)")

    def add_readings(
        self, batch: CheckedReadings, task: Task, number: int, now: int, *, old: bool
    ) -> tuple[int, bool]:
        """Store the news as event `number`. Gives the count of new values, and if there is an event."""
        count, news = 0, {}
        with self.database.writing() as db:
            signals = StoredSignal.list_all(db, self.id, task)
            for name, sent in batch.columns.items():
                stored, column = signals[name].store(sent, batch.repeated_hour.get(name, ()), old=old)
                count += stored
                if len(column.times):
                    news[name] = column
            if news:
                self._write_event(db, number, Event(news, arrived=now))
        return count, bool(news)

    def add_edit(self, edit: Edit, number: int, now: int) -> None:
        """Add `edit` to its transaction as event `number`."""
        self._write_event(edit.db, number, edit.to_event(now))

    def preview(self, make: Callable[[Edit], None], engine: Engine) -> list[ChangedValue]:
        """What a change would alter."""
        with self.database.trying() as db:
            make(edit := Edit(db, self.id, engine))
            return edit.describe()

    def add_event(self, event: Event, number: int) -> None:
        with self.database.writing() as db:
            self._write_event(db, number, event)

    def set_bounds(self, limit: float | None, floor: float | None, task: Task, number: int) -> None:
        """Store the change as event `number`. A bound that differs from `task`'s is now the page's own."""
        own = self.read_page_bounds()
        with self.database.writing() as db:
            for side, bound in ((Side.LIMIT, limit), (Side.FLOOR, floor)):
                if side in own or bound != side.bound(task):
                    db.execute("REPLACE INTO page_bounds VALUES (?, ?, ?)", [self.id, side, bound])
            self._write_event(db, number, Event(bounds=(limit, floor)))

    def read_page_bounds(self) -> dict[Side, float | None]:
        rows = self.database.query("SELECT side, bound FROM page_bounds WHERE sensor = ?", self.id)
        return {Side(side): bound for side, bound in rows}

    def add_outcome(self, outcome: Outcome, event: int) -> None:
        """A restart repeats the events since the checkpoint. Their outcomes undo no later revision."""
        if outcome.issued is None and not len(outcome.results) and not len(outcome.dropped):
            return
        with self.database.writing() as db:
            query = "UPDATE sensors SET applied = ?1 WHERE id = ?2 AND applied < ?1"
            if db.execute(query, [event, self.id]).rowcount:
                store_outcome(db, self.id, outcome)

    def save_checkpoint(self, state: RunnerState) -> None:
        """Save `state` in place of the events that led to it, unless a later one is there already."""
        content = state.sensor.to_bytes()
        with self.database.writing() as db:
            query = "SELECT 1 FROM checkpoints WHERE sensor = ? AND event <= ?"
            if db.execute(query, [self.id, state.event]).fetchone():
                self._write_checkpoint(db, state, content)

    def _write_checkpoint(self, db: sqlite3.Connection, state: RunnerState, content: bytes) -> None:
        steps = json.dumps({"open": state.open, "begun": state.begun, "reached": state.reached})
        db.execute("REPLACE INTO checkpoints VALUES (?, ?, ?, ?)", [self.id, state.event, steps, content])
        db.execute("DELETE FROM events WHERE sensor = ? AND number <= ?", [self.id, state.event])

    def _write_event(self, db: sqlite3.Connection, number: int, event: Event) -> None:
        db.execute("INSERT INTO events VALUES (?, ?, ?)", [self.id, number, event.to_json()])

    def _catch_up(self, db: sqlite3.Connection, engine: Engine, number: int) -> None:
        signals = StoredSignal.list_all(db, self.id, engine.task)
        issued_until = engine.last_issued + engine.task.grid.lead
        starts = {
            signal.name: min(int(series.raw.times.max(initial=NEVER)), issued_until)
            for signal, series in zip(engine.task.signals, engine.history, strict=True)
        }
        query = "SELECT min(time) FROM readings WHERE signal = ? AND time >= ?"
        while True:
            firsts = [db.execute(query, [signals[n].id, start]).fetchone()[0] for n, start in starts.items()]
            if not (times := [first for first in firsts if first is not None]):
                return
            end = min(times) + _CATCH_UP
            found = {name: signals[name].read_between(start, end) for name, start in starts.items()}
            number += 1
            self._write_event(
                db, number, Event({n: make_column(n, rows) for n, rows in found.items() if rows})
            )
            starts = {name: max(start, end + 1) for name, start in starts.items()}


def _delete_rows(db: sqlite3.Connection, table: str, condition: str) -> None:
    """Rows that refer to these go first."""
    query = """SELECT t.name, k."from" FROM sqlite_master AS t, pragma_foreign_key_list(t.name) AS k
               WHERE t.type = 'table' AND k."table" = ?1 AND t.name != ?1"""
    for child, column in db.execute(query, [table]).fetchall():
        _delete_rows(db, child, f'"{column}" IN (SELECT rowid FROM "{table}" WHERE {condition})')
    db.execute(f'DELETE FROM "{table}" WHERE {condition}')
