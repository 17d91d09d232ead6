"""What is remembered of topics, nodes and files from one start to the next."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from clearwell.live.readings import Row
from clearwell.live.storage.database import Database


def read_last_good(database: Database, connection: str, name: str) -> float | None:
    query = "SELECT last_good FROM sources WHERE connection = ? AND name = ?"
    return next((float(clock) for (clock,) in database.query(query, connection, name)), None)


def save_last_good(database: Database, connection: str, name: str, clock: float) -> None:
    with database.writing() as db:
        db.execute("REPLACE INTO sources VALUES (?, ?, ?)", [connection, name, clock])


def note_subscriptions(database: Database, session: str, topics: Collection[str]) -> list[str]:
    """Gives the session's other topics, to which it may still be subscribed."""
    with database.writing() as db:
        db.executemany("INSERT OR IGNORE INTO subscriptions VALUES (?, ?)", [(session, t) for t in topics])
        known = db.execute("SELECT topic FROM subscriptions WHERE session = ?", [session]).fetchall()
    return [topic for (topic,) in known if topic not in topics]


def forget_subscriptions(database: Database, session: str, topics: Iterable[str]) -> None:
    with database.writing() as db:
        query = "DELETE FROM subscriptions WHERE session = ? AND topic = ?"
        db.executemany(query, [(session, topic) for topic in topics])


@dataclass(frozen=True)
class FileMemory:
    """What one set of watched files has told one sensor."""

    database: Database
    sensor: int
    source: str

    def read_versions(self) -> dict[str, str]:
        query = "SELECT path, version FROM files WHERE sensor = ? AND source = ?"
        return dict(self.database.query(query, self.sensor, self.source))

    def read_told(self, signal: str, first: int, last: int) -> dict[Row, str]:
        """The readings from `first` to `last`, each with the file that last had it."""
        query = """SELECT time, value, flag, path FROM file_readings AS r JOIN files ON id = file
                   WHERE r.sensor = ? AND r.source = ? AND signal = ? AND time BETWEEN ? AND ?"""
        rows = self.database.query(query, self.sensor, self.source, signal, first, last)
        return {(time, value, flag): path for time, value, flag, path in rows}

    def remember(
        self, path: str, version: str, news: dict[str, list[Row]], gone: dict[str, list[Row]]
    ) -> None:
        key = self.sensor, self.source
        with self.database.writing() as db:
            db.execute(
                """INSERT INTO files (sensor, source, path, version) VALUES (?, ?, ?, ?)
                   ON CONFLICT (sensor, source, path) DO UPDATE SET version = excluded.version""",
                [*key, path, version],
            )
            query = "SELECT id FROM files WHERE (sensor, source, path) = (?, ?, ?)"
            (file,) = db.execute(query, [*key, path]).fetchone()
            db.executemany(
                "DELETE FROM file_readings WHERE (sensor, source, signal, time) = (?, ?, ?, ?)",
                ((*key, signal, row[0]) for signal, rows in gone.items() for row in rows),
            )
            db.executemany(
                "REPLACE INTO file_readings VALUES (?, ?, ?, ?, ?, ?, ?)",
                ((*key, signal, *row, file) for signal, rows in news.items() for row in rows),
            )
