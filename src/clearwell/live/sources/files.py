"""Readings from watched files: a scheduled export, or a laboratory's workbook on a shared drive."""

import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.config import Files
from clearwell.live.record.merging import Sender, name_file
from clearwell.live.record.tables import store_table
from clearwell.live.sensors.intake import Intake
from clearwell.live.sensors.service import Service
from clearwell.live.sources.base import PollingConnector
from clearwell.live.sources.source import DAILY_DELIVERY
from clearwell.live.storage.database import NotFoundError
from clearwell.live.storage.sources import (
    LayoutStore,
    forget_file_versions,
    read_file_versions,
    save_file_version,
)
from clearwell.messages import locate
from clearwell.records import Layout, Loaded, Source, read
from clearwell.records.context import MAX_BYTES

_TEXT = {".csv", ".tsv", ".txt", ".dat"}
_TABLES = _TEXT | {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".htm", ".html"}
_ABSENT = say("No such file is there, or the drive is away.")
_HUNG = say("The drive does not answer. Check the network, and the computer that holds the files.")
_SETTLED = 60  # seconds without a change, after which a file that seems unfinished is taken as it is
_RETRY = 300  # seconds, for a file that could not be taken whole
_PATIENCE = 120  # seconds for the drive to list a folder, or to give a file


@dataclass
class _Watched:
    version: str
    changed: float  # when that version was first seen
    waiting_since: float | None  # for the file to hold still
    due: float = 0.0  # of the next attempt
    failing_since: float | None = None
    reading: str = ""  # how it was last to be read
    fault: str = ""
    used: bool = True  # whether any of its columns is taken


class FilesConnector(PollingConnector):
    """It looks at sizes and dates, since a shared drive gives no reliable notice of a change."""

    def __init__(self, settings: Files, service: Service, *, trial: bool = False) -> None:
        super().__init__(say("Files {path}", path=settings.path), service, settings.every, trial=trial)
        self._settings, self._key = settings, str(settings.path)
        self._source = self._add_source(settings.path.name, settings)
        self._source.least_patience = DAILY_DELIVERY
        self._watched: dict[Path, _Watched] = {}
        self._last_found: float | None = None

    def choose_example(self) -> tuple[Source, Intake]:
        """The first file that has a fault, or else the newest, and how it is taken in."""
        if not (watched := self._watched):
            raise NotFoundError(say("No file has been found at {path}.", path=self._key))
        path = next((path for path in list(watched) if watched[path].fault), list(watched)[-1])
        return self._with_options(path), next(iter(self._source.list_intakes()), Intake(self.service))

    def retire(self) -> None:
        """If it is added again, its files are read again."""
        super().retire()
        forget_file_versions(self.service.database, self._key)

    def _try_out(self) -> None:
        """The newest file."""
        if not (paths := list(_list_versions(self._settings.path))):
            raise ConnectionError(_ABSENT)
        file = Loaded(paths[-1].name, _load(paths[-1], settled=True)[0])
        sender = replace(name_file(paths[-1]), watched=True)
        for intake in self._source.list_intakes():
            self._source.refuse(next(iter(self._store(file, sender, intake)[1]), ""))

    def _look(self) -> None:
        with self._waiting_for_drive():
            found = _list_versions(self._settings.path)
        now = self.service.shared.clock()
        if not found:
            # A file that is being replaced is away for a moment.
            if self._last_found is None or now - self._last_found >= _SETTLED:
                raise ConnectionError(_ABSENT)
            return
        self._last_found = now
        earlier, self._watched = self._watched, {}
        known, reading = read_file_versions(self.service.database, self._key), self._describe_reading()
        for path, version in found.items():
            watched = self._watched[path] = earlier.get(path) or _Watched("", now, now)
            is_still = watched.version == version
            if not is_still:
                watched.version, watched.changed, watched.due = version, now, 0.0
                watched.waiting_since = watched.waiting_since or now
            if watched.reading != reading:  # someone may have mended its fault
                watched.reading, watched.due = reading, 0.0
            # A logger's file may never hold still.
            is_ready = is_still or now - (watched.waiting_since or now) >= _SETTLED
            if is_ready and now >= watched.due and not self._closing.is_set():
                self._take(path, watched, known.get(str(path)), version + reading, now)
        self._report()

    @contextmanager
    def _waiting_for_drive(self) -> Iterator[None]:
        """A drive that hangs gives no error, and cannot be interrupted."""
        timer = threading.Timer(_PATIENCE, self._mark_disconnected, [_HUNG])
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _describe_reading(self) -> str:
        """What a file's version is joined with, since it is read again for a new setting, name or layout."""
        tags = self.service.record.tags
        names = [
            (signal, tag.id, tag.name, tag.other_names)
            for sensor in self._source.sensors
            for signal, (tag, _) in tags.of_sensor(sensor).items()
        ]
        settings = self._settings.model_dump_json(exclude={"every", "overdue"})
        layouts = LayoutStore(self.service.database).all() or ""
        return f" {zlib.crc32(f'{settings}{names}{layouts}'.encode()):08x}"

    def _take(self, path: Path, watched: _Watched, known: str | None, version: str, now: float) -> None:
        """`known` is the version that was read last, if the file has ever been."""
        watched.waiting_since = None
        if known == version:
            return
        settled = now - watched.changed >= _SETTLED
        try:
            with self._waiting_for_drive():
                content, whole = _load(path, settled=settled)
                has_changed = _find_version(path) != watched.version
            if has_changed and path.suffix.lower() not in _TEXT:
                return
            sender = replace(name_file(path), watched=whole, repeats=known is not None)
            outcomes = [
                self._store(Loaded(path.name, content), sender, each) for each in self._source.list_intakes()
            ]
            watched.used = any(used for used, _ in outcomes) or not outcomes
            watched.fault = next((faults[0] for _, faults in outcomes if faults), "")
            watched.failing_since = None
            is_read = whole and not watched.fault
            save_file_version(self.service.database, self._key, str(path), version if is_read else "")
        except (OSError, ClearwellError) as error:
            whole, watched.failing_since = False, watched.failing_since or now
            if settled or now - watched.failing_since >= _SETTLED:  # until then it may be half written
                watched.fault = _explain_failure(path, error)
        if watched.fault or not whole:
            watched.due = now + _RETRY if settled else watched.changed + _SETTLED

    def _store(self, file: Loaded, sender: Sender, intake: Intake) -> tuple[bool, list[str]]:
        """Gives whether any of the file's columns is taken, and why any value is left out."""
        table = read(self._with_options(file), same=self._settings.same, conventions=intake.conventions)
        store = partial(
            store_table, table=table, scope=intake.scope, origin=self._source.name, file=file.name
        )
        edit = self._source.store(intake, sender, store)
        return bool(edit.heard), [
            locate(file.name, fault) for fault in edit.faults
        ] + table.account.describe_losses()

    def _with_options(self, file: Loaded | Path) -> Source:
        layout = self._settings.model_dump(include={"header", "place", "test", "result", "unit"})
        options = self._settings.model_dump(include={"time", "sheet", "encoding", "day_first"})
        return Source(file, layout=Layout.of_options(**layout), **options)

    def _report(self) -> None:
        files = self._watched.values()
        fault = next((watched.fault for watched in files if watched.fault), "")
        if not (fault or any(watched.used for watched in files)):
            fault = say("No file has a column that its sensor uses. Check the names, or set same.")
        if fault != self._source.refusal:
            self._source.refuse(fault)


def _explain_failure(path: Path, error: Exception) -> str:
    return locate(path.name, f"{error.strerror}.") if isinstance(error, OSError) else str(error)


def _list_versions(pattern: Path) -> dict[Path, str]:
    """The tables that `pattern` names, oldest first. Hidden files and Excel's lock files are none."""
    if pattern.is_dir():
        paths = [path for path in pattern.iterdir() if path.suffix.lower() in _TABLES]
    else:
        paths = [pattern] if pattern.exists() else list(pattern.parent.glob(pattern.name))
    versions = {path: _find_version(path) for path in paths if not path.name.startswith((".", "~$"))}
    return {path: version for path, version in sorted(versions.items(), key=lambda item: item[1]) if version}


def _find_version(path: Path) -> str:
    """It sorts by date, and is empty if the file is gone."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return ""
    return f"{status.st_mtime_ns:020} {status.st_size}" if path.is_file() else ""


def _load(path: Path, *, settled: bool) -> tuple[bytes, bool]:
    """The content, and whether it is whole. A last line without its end may still be growing."""
    with path.open("rb") as stream:
        content = stream.read(MAX_BYTES + 1)  # the reader refuses more
    if settled or path.suffix.lower() not in _TEXT:
        return content, True
    end = content.rfind(b"\n") + 1
    end += content[end : end + 1] == b"\0" and end % 2  # the other half of a line's end in UTF-16
    return content[:end], end == len(content)
