"""The sensors of one data folder."""

import hashlib
import json
import logging
import re
import threading
import unicodedata
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from clearwell.errors import ClearwellError
from clearwell.kernels.threads import one_blas_thread
from clearwell.live.readings import check_readings
from clearwell.live.runtime.runner import SensorRunner, SharedSettings
from clearwell.live.runtime.sources import SourceHealth
from clearwell.live.storage.catalogue import check_signals
from clearwell.live.storage.change_log import ChangeLog
from clearwell.live.storage.changes import Edit
from clearwell.live.storage.database import Database, StorageError
from clearwell.live.storage.queries import NotFoundError, SensorQueries
from clearwell.live.storage.restore import open_model, restore_running
from clearwell.live.storage.writer import SensorWriter
from clearwell.messages import list_names
from clearwell.sensor import Sensor, load
from clearwell.sensor.alarm_rule import Side
from clearwell.timeutils import DAY, plant_time

_NAME = re.compile(r"\w(?:[\w .()\-]{0,62}[\w)])?")
_TICK = 0.25  # seconds

log = logging.getLogger(__name__)


class Service:
    """Open it with `with`. It runs whatever was running when the folder was last used."""

    def __init__(self, folder: Path, shared: SharedSettings | None = None) -> None:
        self.folder, self.shared = folder, shared or SharedSettings()
        self.runners: dict[str, SensorRunner] = {}  # replaced, never changed, so that readers need no lock
        self.damaged: dict[str, str] = {}  # why each of these sensors could not be opened
        self.source_reporters: list[Callable[[], list[SourceHealth]]] = []  # one for each connection
        self._changing, self._closing = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        with ExitStack() as opened:
            # The limit is the whole process's, so one sensor's leaving it would lift it for another.
            opened.enter_context(one_blas_thread())
            self.database = Database(self.folder)
            opened.callback(self.database.close)
            opened.callback(self._stop_runners)
            for number, name in self.database.query_on_writer("SELECT id, name FROM sensors WHERE running"):
                self._resume(name, SensorWriter(self.database, number))
            ticker = threading.Thread(target=self._tick, name="ticker", daemon=True)
            ticker.start()
            opened.callback(ticker.join)
            opened.callback(self._closing.set)
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def sources(self) -> list[SourceHealth]:
        """Each topic, node and file that `live.toml` names."""
        return [source for report in self.source_reporters for source in report()]

    def find_runner(self, name: str) -> SensorRunner:
        if runner := self.runners.get(name):
            return runner
        if name in self.damaged:
            raise StorageError(self.damaged[name])
        others = (
            f"The sensors are {list_names(sorted(self.runners))}." if self.runners else "None is running yet."
        )
        raise NotFoundError(f'There is no sensor "{name[:80]}". {others}')

    def install_file(self, path: Path) -> None:
        """Run a model file under its stem. A file that was given last time too changes nothing."""
        name = check_name(path.stem)
        try:
            digest = hashlib.sha256(path.read_bytes()).hexdigest()
        except OSError:
            digest = None  # `load` says why
        query = "SELECT 1 FROM sensors WHERE name = ? AND file_digest = ?"
        if name not in self.damaged and self.database.query_on_writer(query, name, digest):
            if name not in self.runners:
                log.info("%s stays stopped. It can be started again on the page.", name)
            return
        sensor, _ = open_model(lambda: load(path))
        self.install(name, self._keep_page_bounds(name, sensor), digest)

    def install(self, name: str, sensor: Sensor, file_digest: str | None = None) -> SensorRunner:
        """Put `sensor` live. If the name has been used, its history and its earlier models stay."""
        name = check_name(name)
        if not sensor.task.timed:
            raise ClearwellError(
                f'"{name}" was built from a table without times, so it cannot run live. Fit it on dated rows.'
            )
        with self._changing:
            self.check_successor(name, sensor)
            writer = SensorWriter.for_sensor(self.database, name)
            if runner := self.runners.get(name):
                runner.install(sensor, file_digest)
                log.info("%s: the model is replaced. The earlier one is kept.", name)
                return runner
            now = plant_time(self.shared.clock(), sensor.conventions.timezone)
            state = writer.install(sensor, writer.last_event() + 1, now, file_digest)
            self.runners = self.runners | {name: SensorRunner(name, writer, state, self.shared)}
            self._forget_damage(name)
            self._unpark(self.runners[name])
            return self.runners[name]

    def park(self, name: str, rows: object, *, old: bool) -> bool:
        """If the sensor is damaged, keep a source's readings until it has a model again."""
        if name not in self.damaged:
            return False
        with self._changing, self.database.writing() as db:
            if name in self.damaged:
                query = (
                    "INSERT INTO parked (sensor, content, old) SELECT id, ?, ? FROM sensors WHERE name = ?"
                )
                db.execute(query, [json.dumps(rows, default=str), old, name])
            return name in self.damaged

    def check_successor(self, name: str, sensor: Sensor) -> None:
        """Refuse a model that cannot go on with the history that is stored under `name`."""
        old = None
        with suppress(ClearwellError):  # a new model is what mends a damaged one
            _, old = self.find_history(name)
        check_signals(self.database, name, sensor)
        if old and old.conventions.timezone != sensor.conventions.timezone:
            ours, theirs = old.conventions.timezone, sensor.conventions.timezone
            raise ClearwellError(
                f'"{name}" keeps its times in {ours}, and the new model in {theirs}. '
                f"Fit it with --timezone {ours}, or give it another name."
            )

    def undo(self, number: int, by: str) -> None:
        """Put back what a change replaced, in all its sensors or none. One that is undone stays so."""
        with self._changing:
            change = ChangeLog(self.database).find(number)
            if change.undone:
                return
            runners = [self._open_runner(part.sensor) for part in change.parts]
            SensorRunner.change_together(dict.fromkeys(runners, partial(Edit.undo, change=number)), by)
        for runner in runners:
            runner.wait_until_applied()

    def find_history(self, name: str) -> tuple[SensorQueries, Sensor]:
        """What is stored of a running or a stopped sensor, and its latest model."""
        if name in self.stopped():
            writer = SensorWriter.for_sensor(self.database, name)
            return SensorQueries(self.database, writer.id), restore_running(writer, name).sensor
        runner = self.find_runner(name)
        return runner.queries, runner.sensor

    def stopped(self) -> list[str]:
        query = "SELECT name FROM sensors WHERE NOT running AND id IN (SELECT sensor FROM checkpoints)"
        return sorted(name for (name,) in self.database.query_on_writer(query))

    def start(self, name: str) -> SensorRunner:
        """Let a stopped sensor go on where it was."""
        with self._changing:
            if name not in self.stopped():
                return self.find_runner(name)
            writer = SensorWriter.for_sensor(self.database, name)
            state = restore_running(writer, name)
            writer.set_running(running=True)
            self.runners = self.runners | {name: SensorRunner(name, writer, state, self.shared)}
            return self.runners[name]

    def delete(self, name: str) -> None:
        """Remove a stopped or damaged sensor with all its history."""
        with self._changing:
            if name not in self.damaged and name not in self.stopped():
                raise ClearwellError(f'"{self.find_runner(name).name}" is running. Stop it first.')
            SensorWriter.for_sensor(self.database, name).delete()
            self._forget_damage(name)

    def retire(self, name: str) -> None:
        """Stop a sensor. Its history stays, and returns with the next sensor of that name."""
        with self._changing:
            runner = self.find_runner(name)
            SensorWriter(self.database, runner.queries.id).set_running(running=False)
            runner.stop()
            self.runners = {other: s for other, s in self.runners.items() if s is not runner}

    def problems(self) -> list[str]:
        """What keeps readings from being stored, or a sensor from predicting."""
        held = [f"{name}: {runner.problem}" for name, runner in self.runners.items() if runner.problem]
        failures = [self.database.failure] if self.database.failure else []
        ahead = [
            f"{name}: it was fitted on rows dated in the future, and predicts nothing before them. Correct "
            "the dates or this computer's clock."
            for name, runner in self.runners.items()
            if runner.sensor.engine.last_issued > runner.now() + DAY
        ]
        return [*failures, *self.damaged.values(), *held, *ahead]

    def _open_runner(self, name: str) -> SensorRunner:
        """A stopped sensor's stores its events, which are applied when it is started again."""
        if name not in self.stopped():
            return self.find_runner(name)
        writer = SensorWriter.for_sensor(self.database, name)
        return SensorRunner(name, writer, restore_running(writer, name), self.shared, stopped=True)

    def _keep_page_bounds(self, name: str, sensor: Sensor) -> Sensor:
        """A limit that was set on the page is changed only there."""
        own = SensorWriter.for_sensor(self.database, name).read_page_bounds()
        task = sensor.task
        for side, bound in own.items():
            if bound != side.bound(task):
                message = "%s: its %s stays as it was set on the page (%s). The model file's is %s."
                log.warning(message, name, side, bound, side.bound(task))
        task = replace(task, limit=own.get(Side.LIMIT, task.limit), floor=own.get(Side.FLOOR, task.floor))
        return replace(sensor, engine=replace(sensor.engine, task=task))

    def _unpark(self, runner: SensorRunner) -> None:
        """Readings can be stored twice, so they are deleted only at the end."""
        query = "SELECT id, content, old FROM parked WHERE sensor = ? AND id > ? ORDER BY id LIMIT 1000"
        last = 0
        while messages := self.database.query(query, runner.queries.id, last):
            for _, content, old in messages:
                try:
                    runner.store(
                        partial(check_readings, json.loads(content), now=self.shared.clock()), old=old
                    )
                except StorageError:
                    raise
                except ClearwellError as error:
                    log.warning("%s: a message that waited for it is refused. %s", runner.name, error)
            last = messages[-1][0]
        if last:
            with self.database.writing() as db:
                db.execute("DELETE FROM parked WHERE sensor = ?", [runner.queries.id])

    def _forget_damage(self, name: str) -> None:
        self.damaged = {other: why for other, why in self.damaged.items() if other != name}

    def _resume(self, name: str, writer: SensorWriter) -> None:
        try:
            self.runners[name] = SensorRunner(name, writer, restore_running(writer, name), self.shared)
            self._unpark(self.runners[name])
        except ClearwellError as error:  # the others still run
            self.damaged[name] = str(error)
            log.error("%s", error)

    def _tick(self) -> None:
        failures: dict[str, str] = {}
        while not self._closing.wait(_TICK):
            for name, runner in self.runners.items():
                try:
                    runner.tick()
                except Exception as error:  # this thread must outlive a full disk
                    if str(error) != failures.get(name):
                        failures[name] = str(error)
                        log.error("%s: %s", name, error, exc_info=not isinstance(error, StorageError))

    def _stop_runners(self) -> None:
        for runner in self.runners.values():
            runner.stop()
            try:
                runner.save()
            except StorageError as error:  # nothing is lost: the next start repeats the events
                log.warning("%s: %s", runner.name, error)


def check_name(name: str) -> str:
    """A name goes into addresses and MQTT topics, though never into a path."""
    name = unicodedata.normalize("NFC", name).strip()
    if not _NAME.fullmatch(name):
        raise ClearwellError(
            f'"{name[:80]}" cannot name a sensor. Use up to 64 letters, digits, spaces, dots, brackets, '
            "- or _, starting with a letter or digit. A model file's name is its sensor's."
        )
    return name
