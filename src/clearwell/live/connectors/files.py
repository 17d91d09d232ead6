"""Readings from watched files: a scheduled export, or a laboratory's workbook on a shared drive."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from clearwell.errors import ClearwellError
from clearwell.live.config import Files
from clearwell.live.connectors.base import Connector
from clearwell.live.connectors.source import DAILY_DELIVERY
from clearwell.live.readings import CheckedReadings, Row, describe_future, latest_time, list_rows
from clearwell.live.runtime.runner import SensorRunner
from clearwell.live.runtime.service import Service
from clearwell.live.storage.changes import Edit
from clearwell.live.storage.sources import FileMemory
from clearwell.records import Loaded, Table, read
from clearwell.records.context import MAX_BYTES
from clearwell.sensor import Sensor
from clearwell.sensor.data.dates import align_dates, restore_dates
from clearwell.sensor.data.held import are_blank
from clearwell.sensor.online.batch import Batch
from clearwell.timeutils import SECOND

_TEXT = {".csv", ".tsv", ".txt", ".dat"}
_TABLES = _TEXT | {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".htm", ".html"}
_SETTLED = 60  # seconds without a change, after which a file that seems unfinished is taken as it is
_RETRY = 300  # seconds, for a file that could not be taken whole


@dataclass
class _Watched:
    version: str
    changed: float  # when that version was first seen
    waiting_since: float | None  # for the file to hold still
    due: float = 0.0  # of the next attempt
    failing_since: float | None = None
    fault: str = ""
    used: bool = True  # whether it has a column that a sensor uses


class FilesConnector(Connector):
    """It looks at sizes and dates, since a shared drive gives no reliable notice of a change."""

    def __init__(self, settings: Files, service: Service) -> None:
        super().__init__(f"Files {settings.path}", service)
        self._settings = settings
        self._source = self._add_source(settings.path.name, settings)
        self._source.least_patience = DAILY_DELIVERY
        self._watched: dict[Path, _Watched] = {}
        self._last_found: float | None = None

    def _run(self) -> None:
        while True:
            try:
                self._look()
            except Exception as error:  # this thread must outlive a failing drive or disk
                self._mark_disconnected(f"cannot be read ({error})")
            if self._closing.wait(self._settings.every / SECOND):
                return

    def _look(self) -> None:
        now, found = self.service.shared.clock(), _list_versions(self._settings.path)
        if not found:
            # A file that is being replaced is away for a moment.
            if self._last_found is None or now - self._last_found >= _SETTLED:
                self._mark_disconnected("no such file is there, or the drive is away")
            return
        self._last_found = now
        earlier, self._watched = self._watched, {}
        sensors = {runner: self._recall(runner) for runner in self._source.runners()}
        for path, version in found.items():
            watched = self._watched[path] = earlier.get(path) or _Watched("", now, now)
            is_still = watched.version == version
            if not is_still:
                watched.version, watched.changed, watched.due = version, now, 0.0
                watched.waiting_since = watched.waiting_since or now
            # A logger's file may never hold still.
            is_ready = is_still or now - (watched.waiting_since or now) >= _SETTLED
            if is_ready and now >= watched.due and not self._closing.is_set():
                self._take(path, watched, sensors, now)
        self._report()

    def _recall(self, runner: SensorRunner) -> tuple[str, dict[str, str]]:
        """What a file's version must be joined with, since it is read again for a new model or setting."""
        reading = self._settings.model_dump_json(exclude={"sensor", "every", "overdue"})
        return f" {runner.queries.models()[0].number} {reading}", self._open_memory(runner).read_versions()

    def _take(
        self,
        path: Path,
        watched: _Watched,
        sensors: dict[SensorRunner, tuple[str, dict[str, str]]],
        now: float,
    ) -> None:
        watched.waiting_since = None
        unread = {
            runner: watched.version + suffix
            for runner, (suffix, versions) in sensors.items()
            if versions.get(str(path)) != watched.version + suffix
        }
        if not unread:
            return
        settled = now - watched.changed >= _SETTLED
        try:
            content, whole = _load(path, settled=settled)
            if _find_version(path) != watched.version and path.suffix.lower() not in _TEXT:
                return
            outcomes = [
                self._deliver_file(path, content, runner, version if whole else "")
                for runner, version in unread.items()
            ]
            watched.used = any(used for used, _ in outcomes)
            watched.fault = next((fault for _, fault in outcomes if fault), "")
            watched.failing_since = None
        except (OSError, ClearwellError) as error:
            whole, watched.failing_since = False, watched.failing_since or now
            if settled or now - watched.failing_since >= _SETTLED:  # until then it may be half written
                watched.fault = (
                    f"{path.name}: {error.strerror}." if isinstance(error, OSError) else str(error)
                )
        if watched.fault or not whole:
            watched.due = now + _RETRY if settled else watched.changed + _SETTLED

    def _deliver_file(
        self, path: Path, content: bytes, runner: SensorRunner, version: str
    ) -> tuple[bool, str]:
        """Gives whether the sensor uses any of the file's columns, and why any value is left out."""
        sensor, memory = runner.sensor, self._open_memory(runner)
        table = self._read(Loaded(path.name, content), sensor)
        if not any(table.find(signal.name) for signal in sensor.task.signals):
            memory.remember(str(path), version, {}, {})
            return False, ""
        rows, fault = _list_readings(table, sensor, self.service.shared.clock())
        news, gone = {}, {}
        for signal in sensor.task.signals:
            if not (present := rows.get(signal.name)):
                continue
            told = memory.read_told(signal.name, present[0][0], present[-1][0])
            news[signal.name] = [row for row in present if row not in told]
            if signal.sampled and version:  # a result was moved to its right date, or struck out
                times = {row[0] for row in present}
                gone[signal.name] = [
                    row for row, at in told.items() if at == str(path) and row[0] not in times
                ]
        self._source.store(runner, partial(CheckedReadings.of_rows, news))
        if any(gone.values()):
            runner.change_together({runner: partial(Edit.strike_out, readings=gone)}, path.name)
        memory.remember(str(path), "" if fault else version, news, gone)
        return True, fault and f"{path.name}: {fault}"

    def _read(self, file: Loaded, sensor: Sensor) -> Table:
        options = self._settings.model_dump(include={"time", "sheet", "encoding", "day_first", "same"})
        return sensor.read(read(file, conventions=sensor.conventions, **options))

    def _open_memory(self, runner: SensorRunner) -> FileMemory:
        return FileMemory(self.service.database, runner.queries.id, str(self._settings.path))

    def _report(self) -> None:
        files = self._watched.values()
        fault = next((watched.fault for watched in files if watched.fault), "")
        if not any(watched.used for watched in files):
            fault = "No file has a column that its sensor uses. Check the names, or set same."
        if fault != self._source.refusal:
            self._source.refuse(fault)
        if not self.connected:
            self._mark_connected()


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


def _list_readings(table: Table, sensor: Sensor, now: float) -> tuple[dict[str, list[Row]], str]:
    """Each signal's values as they are stored, and why any are left out."""
    task, timezone = sensor.task, sensor.conventions.timezone
    columns, rows, fault = Batch.from_table(table, sensor.engine).readings, {}, ""
    for signal in task.signals:
        if (column := columns.get(signal.name)) is None:
            continue
        future = (column.times > latest_time(now, timezone)) & ~are_blank(column) & (not signal.ahead)
        if future.any():
            fault = describe_future(int(column.times[future][0]), now, timezone)
        column = column.select(~future)
        column = align_dates(column, signal, task, sensor.engine.series(signal).raw.times)
        column = replace(column, times=restore_dates(column.times, signal, task))
        rows[signal.name] = list_rows(column.select(~are_blank(column)))
    return rows, fault
