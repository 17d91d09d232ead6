"""What is remembered of sources, and of how their files are laid out, from one start to the next."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from clearwell.live.storage.database import Database
from clearwell.records import Layout

_LAYOUT = TypeAdapter(Layout)


@dataclass(frozen=True)
class SavedSource:
    """A connection that was set up on the page."""

    id: int  # 0 until it is saved
    kind: str  # the name of its table in `live.toml`
    settings: dict[str, Any]  # that table
    secret: str = ""  # the name of its password


class QueryProgress(NamedTuple):
    reading: str = ""  # a checksum of how the query is read
    reached: int | None = None  # when it was last read whole, on the plant's clock
    split_by: str | None = None  # as in `FileConventions`


@dataclass(frozen=True)
class LayoutStore:
    """What people pointed out in the plant's files, kept for every later file with the same header."""

    database: Database

    def all(self) -> tuple[Layout, ...]:
        rows = self.database.query("SELECT content FROM layouts ORDER BY id")
        return tuple(_LAYOUT.validate_json(content) for (content,) in rows)

    def save(self, layout: Layout) -> None:
        """One that points at nothing is kept too, since it overrules what a sensor remembers."""
        with self.database.writing() as db:
            db.execute("REPLACE INTO layouts VALUES (NULL, ?)", [_LAYOUT.dump_json(layout).decode()])


def read_saved_sources(database: Database) -> list[SavedSource]:
    rows = database.query("SELECT id, kind, settings, secret FROM saved_sources ORDER BY id")
    return [SavedSource(id, kind, json.loads(settings), secret) for id, kind, settings, secret in rows]


def save_source(database: Database, source: SavedSource) -> SavedSource:
    values = source.id or None, source.kind, json.dumps(source.settings), source.secret
    with database.writing() as db:
        (id,) = db.execute("REPLACE INTO saved_sources VALUES (?, ?, ?, ?) RETURNING id", values).fetchone()
    return replace(source, id=id)


def delete_source(database: Database, id: int) -> None:
    with database.writing() as db:
        db.execute("DELETE FROM saved_sources WHERE id = ?", [id])


def read_query_progress(database: Database, connection: str, name: str) -> QueryProgress:
    query = "SELECT reading, reached, split_by FROM queries WHERE connection = ? AND name = ?"
    return QueryProgress(*next(iter(database.query(query, connection, name)), ()))


def save_query_progress(database: Database, connection: str, name: str, progress: QueryProgress) -> None:
    with database.writing() as db:
        db.execute("REPLACE INTO queries VALUES (?, ?, ?, ?, ?)", [connection, name, *progress])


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


def read_file_versions(database: Database, source: str) -> dict[str, str]:
    """Of each file that a source has read, by its path. It is "" for one that was not read whole."""
    return dict(database.query("SELECT path, version FROM watched_files WHERE source = ?", source))


def save_file_version(database: Database, source: str, path: str, version: str) -> None:
    with database.writing() as db:
        db.execute("REPLACE INTO watched_files VALUES (?, ?, ?)", [source, path, version])


def forget_file_versions(database: Database, source: str) -> None:
    """The files stay known, so that what they say again is no news."""
    with database.writing() as db:
        db.execute("UPDATE watched_files SET version = '' WHERE source = ?", [source])
