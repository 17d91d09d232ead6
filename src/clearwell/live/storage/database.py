"""The SQLite file in the data folder: checked before use. A transaction is on the disk when it returns."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from clearwell import __version__
from clearwell.errors import ClearwellError
from clearwell.files import make_folder, replacing
from clearwell.language import say
from clearwell.live.storage import migrations
from clearwell.messages import list_names

FILE = "clearwell.db"

_SETTINGS = ("journal_mode = WAL", "synchronous = FULL", "journal_size_limit = 16000000")
_IDLE_READERS = 3


class StorageError(ClearwellError):
    """The database could not be used. Whatever was being written is not stored."""


class NotFoundError(ClearwellError):
    """There is no such sensor, tag, model or upload."""


class Database:
    """One writer at a time, and any number of readers, who never hold the writer up."""

    def __init__(self, folder: Path, conversions: migrations.Conversions) -> None:
        make_folder(folder, private=True)
        self.path = folder / FILE
        self.failure = ""  # why the latest write failed, if it did
        self._writing, self._lending = threading.Lock(), threading.Lock()
        self._readers: list[sqlite3.Connection] | None = []  # those that are idle; None once it is closed
        with self._explaining_errors(), ExitStack() as opened:
            opened.enter_context(closing(_lock_folder(folder)))
            if not self.path.exists():
                self._create()
            if not self.path.stat().st_size:  # before connecting, which would delete its write-ahead log
                raise self._make_damage_error(say("it is empty"))
            self._writer = opened.enter_context(closing(self._connect()))
            version = self._check()
            for setting in _SETTINGS:
                self._writer.execute(f"PRAGMA {setting}")
            migrations.migrate(self._writer, version, len(migrations.MIGRATIONS), conversions)
            self._opened = opened.pop_all()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction: all of it is on the disk at the end, or none."""
        try:
            with self._writing, self._explaining_errors(), self._writer:
                before = self._writer.total_changes
                self._writer.execute("BEGIN IMMEDIATE")
                yield self._writer
                changed = self._writer.total_changes > before
        except StorageError as error:
            self.failure = str(error)
            raise
        if changed:
            self.failure = ""

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A new connection must first read the schema, which takes longer than most queries."""
        with self._explaining_errors():
            with self._lending:
                reader = self._readers.pop() if self._readers else self._connect()
            try:
                yield reader
            except BaseException:
                reader.close()
                raise
            with self._lending:
                if self._readers is not None and len(self._readers) < _IDLE_READERS:
                    self._readers.append(reader)
                else:
                    reader.close()

    def query_on_writer(self, query: str, *values: object) -> list[Any]:
        """The rows of a query so quick that it may share the writer's connection."""
        with self._writing, self._explaining_errors():
            return self._writer.execute(query, values).fetchall()

    def query(self, query: str, *values: object) -> list[Any]:
        with self.reading() as reader:
            return reader.execute(query, values).fetchall()

    def copy_to(self, path: Path) -> None:
        """Write the whole database, as it is at one instant, while it stays in use."""
        self.query("VACUUM INTO ?", str(path))

    def close(self) -> None:
        with self._lending:
            readers, self._readers = self._readers, None
        for reader in readers or ():
            reader.close()
        with self._writing:
            self._opened.close()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)

    def _create(self) -> None:
        """The file appears whole or not at all, so an empty one is always a sign of damage."""
        log = self.path.with_name(f"{FILE}-wal")
        if log.exists() and log.stat().st_size:
            raise self._make_damage_error(
                say("it is missing, although {file} shows that it was in use", file=log.name)
            )
        with (
            closing(sqlite3.connect(":memory:", isolation_level=None)) as new,
            replacing(self.path) as stream,
        ):
            migrations.migrate(new, 0, len(migrations.MIGRATIONS))
            stream.write(new.serialize())

    def _check(self) -> int:
        """Refuse a file that is not a whole Clearwell database. Gives its schema's version."""
        (version,) = self._writer.execute("PRAGMA user_version").fetchone()
        (application,) = self._writer.execute("PRAGMA application_id").fetchone()
        if not self._writer.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise self._make_damage_error(say("it is empty"))
        if application != migrations.APPLICATION_ID:
            raise ClearwellError(
                say("{file} is another program's database. Choose another {--data} folder.", file=self.path)
            )
        if version > len(migrations.MIGRATIONS):
            raise ClearwellError(
                say(
                    "{file} has schema version {version}, from a newer Clearwell than this one "
                    "({release}). Upgrade Clearwell to open it. Nothing was changed.",
                    file=self.path,
                    version=version,
                    release=__version__,
                )
            )
        if version < 1:
            raise self._make_damage_error(say("it has lost its schema's version"))
        if missing := migrations.find_missing_columns(self._writer, version):
            raise self._make_damage_error(say("it lacks {columns}", columns=list_names(missing)))
        if self._writer.execute("PRAGMA foreign_key_check(models)").fetchone():
            raise self._make_damage_error(say("it has lost a sensor whose model it holds"))
        return int(version)

    def _make_damage_error(self, reason: str) -> ClearwellError:
        return ClearwellError(
            say(
                "{file} is damaged: {reason}. Restore a backup into an empty folder. "
                "To start again with no sensors, choose a new {--data} folder.",
                file=self.path,
                reason=reason,
            )
        )

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StorageError(
                say(
                    "Cannot use {file}: {error}. Nothing new was stored. Check that the disk has room and "
                    "allows writing. If the file is damaged, restore a backup.",
                    file=self.path,
                    error=error,
                )
            ) from error


def _lock_folder(folder: Path) -> sqlite3.Connection:
    """A lock on the folder, which the operating system lifts however this process ends."""
    lock = sqlite3.connect(folder / "clearwell.lock", timeout=0, check_same_thread=False)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        lock.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise ClearwellError(
            say(
                "Another Clearwell is already serving {folder}. Stop it, or choose another {--data} folder.",
                folder=folder,
            )
        ) from error
    return lock
