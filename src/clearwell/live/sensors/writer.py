"""What is stored of one sensor: its models, checkpoint and predictions, and which have been published."""

import json
import sqlite3
from dataclasses import dataclass

from clearwell.live.sensors.following import News
from clearwell.live.sensors.outcomes import store_outcome, store_results
from clearwell.live.sensors.queries import MODEL_IN_USE, summarize_model
from clearwell.live.sensors.state import RunnerState, StepOutput
from clearwell.live.storage.database import Database
from clearwell.sensor import Sensor
from clearwell.timeutils import NEVER, format_duration


@dataclass(frozen=True)
class SensorWriter:
    """Each method is a transaction of its own."""

    database: Database
    id: int

    def set_running(self, *, running: bool) -> None:
        with self.database.writing() as db:
            db.execute("UPDATE sensors SET running = ? WHERE id = ?", [running, self.id])

    def add_outcome(self, outcome: StepOutput, news: News) -> None:
        if not (outcome.issued or len(outcome.results) or len(outcome.dropped)):
            return
        with self.database.writing() as db:
            db.execute("UPDATE sensors SET applied = ? WHERE id = ?", [news.version, self.id])
            store_outcome(db, self.id, outcome, news)

    def save_checkpoint(self, state: RunnerState) -> None:
        """Unless the sensor has another model by now, or a later checkpoint."""
        content = state.sensor.to_bytes()
        query = """SELECT 1 FROM checkpoints WHERE sensor = ?1 AND event <= ?2
                   AND ?3 = (SELECT max(number) FROM models WHERE sensor = ?1)"""
        with self.database.writing() as db:
            if db.execute(query, [self.id, state.cursor, state.model]).fetchone():
                write_checkpoint(db, self.id, state, content)

    def begin_again(self, state: RunnerState) -> None:
        """Go back to `state`, the model as it was put live. What it first issued stays on record."""
        content = state.sensor.to_bytes()
        with self.database.writing() as db:
            db.execute("DELETE FROM predictions WHERE sensor = ? AND model = ?", [self.id, state.model])
            grid = f"(SELECT grid {MODEL_IN_USE})"
            query = f"DELETE FROM results WHERE sensor = ?1 AND grid = {grid} AND time >= ?2"
            db.execute(query, [self.id, int(state.sensor.engine.history[0].bins.times[0])])
            begin(db, self.id, state, content)


@dataclass(frozen=True)
class PublishingMark:
    database: Database
    sensor: int

    def begin(self, step: int) -> None:
        """If nothing was ever published, take the steps up to `step` as sent."""
        with self.database.writing() as db:
            db.execute(
                "UPDATE sensors SET published = ? WHERE id = ? AND published ISNULL", [step, self.sensor]
            )

    def find_first_unsent(self) -> int:
        """A revision makes its step, and all later ones, unsent again."""
        if self.database.query("SELECT 1 FROM sensors WHERE id = ? AND revised NOTNULL", self.sensor):
            query = "UPDATE sensors SET published = min(published, revised - 1), revised = NULL WHERE id = ?"
            with self.database.writing() as db:
                db.execute(query, [self.sensor])
        query = "SELECT coalesce(max(published), ?) FROM sensors WHERE id = ?"
        return int(self.database.query(query, NEVER, self.sensor)[0][0]) + 1

    def move_to(self, step: int) -> None:
        with self.database.writing() as db:
            db.execute("UPDATE sensors SET published = ? WHERE id = ?", [step, self.sensor])


def add_model(
    db: sqlite3.Connection, name: str, sensor: Sensor, now: int, *, digest: str | None, restores: int | None
) -> tuple[int, int]:
    """Make `sensor` the model of `name`, which is then running. Gives its id and the model's number."""
    query = """INSERT INTO sensors (name, file_digest) VALUES (?1, ?2) ON CONFLICT (name)
               DO UPDATE SET running = 1, file_digest = coalesce(?2, file_digest) RETURNING id"""
    (id,) = db.execute(query, [name, digest]).fetchone()
    task = sensor.task
    grid = "days" if task.grid.daily else format_duration(task.grid.every)
    note = summarize_model(sensor, restores).model_dump_json()
    query = """INSERT INTO models SELECT ?1, count(*) + 1, ?, ?, ?, '', ?, ? FROM models WHERE sensor = ?1
               RETURNING number"""
    values = [id, now, max(task.horizons), grid, sensor.to_bytes(), note]
    return id, db.execute(query, values).fetchone()[0]


def begin(db: sqlite3.Connection, id: int, state: RunnerState, content: bytes) -> None:
    """The results that a model learned from are the first that its trend shows."""
    db.execute("UPDATE sensors SET applied = -1 WHERE id = ?", [id])
    write_checkpoint(db, id, state, content)
    bins = state.sensor.engine.history[0].bins
    store_results(db, id, bins.times, bins.measured)


def write_checkpoint(db: sqlite3.Connection, id: int, state: RunnerState, content: bytes) -> None:
    steps = {"open": state.open, "begun": state.begun, "reached": state.reached, "links": state.links}
    db.execute("REPLACE INTO checkpoints VALUES (?, ?, ?, ?)", [id, state.cursor, json.dumps(steps), content])


def delete_sensor(db: sqlite3.Connection, name: str) -> None:
    """Only its name and its file's digest stay, so that the file does not bring it back."""
    (id,) = db.execute("SELECT id FROM sensors WHERE name = ?", [name]).fetchone()
    query = """SELECT t.name, k."from" FROM sqlite_master AS t, pragma_foreign_key_list(t.name) AS k
               WHERE t.type = 'table' AND k."table" = 'sensors'"""
    for table, column in db.execute(query).fetchall():
        db.execute(f'DELETE FROM "{table}" WHERE "{column}" = ?', [id])
    db.execute("UPDATE sensors SET running = 0, published = NULL, revised = NULL WHERE id = ?", [id])
