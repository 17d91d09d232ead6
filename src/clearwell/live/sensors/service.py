"""The record of one data folder, and the sensors that follow it."""

import hashlib
import logging
import re
import threading
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from clearwell.errors import ClearwellError
from clearwell.kernels.threads import one_blas_thread
from clearwell.language import join_sentences, say
from clearwell.live.loop import Attempt, Loop
from clearwell.live.record.edit import Edit
from clearwell.live.record.merging import Sender
from clearwell.live.record.record import Record, Touched
from clearwell.live.record.times import have_same_clocks
from clearwell.live.sensors import writer
from clearwell.live.sensors.links import find_bounds, link_sensor, supply_bounds, unlink_sensor
from clearwell.live.sensors.queries import SensorQueries
from clearwell.live.sensors.resting import wake
from clearwell.live.sensors.restore import open_model, open_stored_model, read_state, restore_state
from clearwell.live.sensors.runner import SensorRunner, SharedSettings
from clearwell.live.sensors.state import RunnerState
from clearwell.live.sensors.upgrade import CONVERSIONS
from clearwell.live.storage.database import Database, NotFoundError, StorageError
from clearwell.messages import list_names, locate
from clearwell.sensor import Sensor, load
from clearwell.sensor.alarm_rule import Side
from clearwell.timeutils import DAY, plant_time

MAX_AWAKE = 8  # sensors that stay in memory. Any further ones rest on the disk.

_NAME = re.compile(r"\w(?:[\w .()\-]{0,62}[\w)])?")
_TICK = 0.25  # seconds
_CLEARWELL = Sender("Clearwell")

log = logging.getLogger(__name__)


class Service:
    """Open it with `with`. It runs whatever was running when the folder was last used."""

    def __init__(self, folder: Path, shared: SharedSettings | None = None) -> None:
        self.folder, self.shared = folder, shared or SharedSettings()
        self.runners: dict[str, SensorRunner] = {}  # replaced, never changed, so that readers need no lock
        self.damaged: dict[str, str] = {}  # why each of these sensors could not be opened
        self._changing, self._closing = threading.RLock(), threading.Event()

    def __enter__(self) -> Self:
        with ExitStack() as opened:
            # The limit is the whole process's, so one sensor's leaving it would lift it for another.
            opened.enter_context(one_blas_thread())
            self.database = Database(self.folder, CONVERSIONS)
            opened.callback(self.database.close)
            self.record = Record(self.database, self.shared.clock, self.shared.timezone)
            self.record.followers.append(self._tell_runners)
            opened.callback(self._stop_runners)
            for (name,) in self.database.query("SELECT name FROM sensors WHERE running"):
                self._resume(name)
            ticker = Loop("ticker", self._tick, self._closing, _TICK)
            ticker.start()
            opened.callback(ticker.join)
            opened.callback(self._closing.set)
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @contextmanager
    def editing(self, sender: Sender) -> Iterator[Edit]:
        """As the record's, but it may join or split tags, and the sensors have followed by its end."""
        with self._changing:
            with self.record.editing(sender) as edit:
                yield edit
            for name, runner in self.runners.items():
                if runner.state.links != self.record.tags.list_links(name):
                    self._resume(name)
        self.wait_until_applied()

    def wait_until_applied(self) -> bool:
        """False if a slow refit or a fault holds up any sensor."""
        applied = [runner.wait_until_applied() for runner in self.runners.values()]
        return all(applied)

    def find_runner(self, name: str) -> SensorRunner:
        if runner := self.runners.get(name):
            return runner
        if name in self.damaged:
            raise StorageError(self.damaged[name])
        names = list_names(sorted(self.runners))
        others = say("The sensors are {names}.", names=names) if names else say("None is running yet.")
        raise NotFoundError(join_sentences(say('There is no sensor "{name}".', name=name[:80]), others))

    def install_file(self, path: Path) -> None:
        """Run a model file under its stem. A file that was given last time too changes nothing."""
        name = check_name(path.stem)
        try:
            digest = hashlib.sha256(path.read_bytes()).hexdigest()
        except OSError:
            digest = None  # `load` says why
        query = "SELECT 1 FROM sensors WHERE name = ? AND file_digest = ?"
        if name in self.damaged or not self.database.query(query, name, digest):
            self.install(name, open_model(lambda: load(path))[0], digest=digest)
        elif name in self.stopped():
            log.info("%s stays stopped. It can be started again on the page.", name)
        elif name not in self.runners:
            log.info("%s was deleted, and stays so. To run it again, drop its file under New sensor.", name)

    def install(
        self,
        name: str,
        sensor: Sensor,
        tags: Mapping[str, int] | None = None,
        *,
        digest: str | None = None,
        restores: int | None = None,
    ) -> SensorRunner:
        """Put `sensor` live, with any signals on these `tags`. Under a used name, the history stays."""
        name = check_name(name)
        with self._changing:
            self.check_successor(name, sensor, tags)
            if old := self.runners.get(name):
                old.stop()
            try:
                with self.record.editing(_CLEARWELL) as edit:
                    link_sensor(edit, name, sensor, tags or {})
                    if restores is None and not tags:  # else its limits came from its tag
                        supply_bounds(edit, name, sensor)
                    now = plant_time(edit.now, sensor.conventions.timezone)
                    id, number = writer.add_model(
                        edit.db, name, sensor, now, digest=digest, restores=restores
                    )
                    state = RunnerState.begin(
                        self._with_bounds(edit, name, sensor), number, edit.tags.list_links(name), now
                    )
                    writer.begin(edit.db, id, state, state.sensor.to_bytes())
            except BaseException:
                if old:
                    self._run(name, replace(old.state, sensor=wake(old.sensor)))
                raise
            if old:
                log.info("%s: the model is replaced. The earlier one is kept.", name)
            return self._run(name, state)

    def restore(self, name: str, number: int) -> SensorRunner:
        """Go back to an earlier model. Its tags keep their limits and their names."""
        sensor = open_stored_model(self.find_runner(name).queries, name, number)
        return self.install(name, sensor, restores=number)

    def check_successor(self, name: str, sensor: Sensor, tags: Mapping[str, int] | None = None) -> None:
        """Refuse a model that cannot run live, or cannot go on with the history of `name`."""
        if not sensor.task.timed:
            raise ClearwellError(
                say(
                    '"{sensor}" was built from a table without times, so it cannot run live. '
                    "Fit it on dated rows.",
                    sensor=name,
                )
            )
        if not (links := self.record.tags.of_sensor(name)):
            return
        ours, theirs = next(iter(links.values())).tag.timezone, sensor.conventions.timezone
        if not have_same_clocks(ours, theirs):
            raise ClearwellError(
                say(
                    '"{sensor}" keeps its times in {old}, and the new model in {new}. '
                    "Fit it with {--timezone} {old}, or give it another name.",
                    sensor=name,
                    old=ours,
                    new=theirs,
                )
            )
        with self.record.trying(_CLEARWELL) as edit:
            link_sensor(edit, name, sensor, tags or {})

    def find_history(self, name: str) -> tuple[SensorQueries, Sensor]:
        """What is stored of a running or a stopped sensor, and its latest model."""
        if name in self.stopped():
            id = self._find_id(name)
            return SensorQueries(self.database, id), read_state(self.record, id, name).sensor
        runner = self.find_runner(name)
        return runner.queries, runner.sensor

    def stopped(self) -> list[str]:
        query = "SELECT name FROM sensors WHERE NOT running AND id IN (SELECT sensor FROM checkpoints)"
        return sorted(name for (name,) in self.database.query(query))

    def start(self, name: str) -> SensorRunner:
        """Let a stopped sensor go on where it was, with the readings that have come since."""
        with self._changing:
            if name not in self.stopped():
                return self.find_runner(name)
            state = restore_state(self.record, id := self._find_id(name), name)
            writer.SensorWriter(self.database, id).set_running(running=True)
            return self._run(name, state)

    def retire(self, name: str) -> None:
        """Stop a sensor. Its history stays, with all that it has learned."""
        with self._changing:
            runner = self.find_runner(name)
            runner.wait_until_applied()
            runner.save()
            writer.SensorWriter(self.database, runner.queries.id).set_running(running=False)
            self._forget(name)

    def delete(self, name: str) -> None:
        """Remove a stopped or damaged sensor, with its models and predictions. No reading goes with it."""
        with self._changing:
            if name not in self.damaged and name not in self.stopped():
                raise ClearwellError(
                    say('"{sensor}" is running. Stop it first.', sensor=self.find_runner(name).name)
                )
            with self.record.editing(_CLEARWELL) as edit:
                unlink_sensor(edit, name)
                writer.delete_sensor(edit.db, name)
            self._forget(name)

    def problems(self) -> list[str]:
        """What keeps readings from being stored, or a sensor from predicting."""
        held = [locate(name, runner.problem) for name, runner in self.runners.items() if runner.problem]
        failures = [self.database.failure] if self.database.failure else []
        ahead = [
            say(
                "{sensor}: it was fitted on rows dated in the future, and predicts nothing before them. "
                "Correct the dates or this computer's clock.",
                sensor=name,
            )
            for name, runner in self.runners.items()
            if runner.sensor.engine.last_issued > runner.now() + DAY
        ]
        return [*failures, *self.damaged.values(), *held, *ahead]

    def _with_bounds(self, edit: Edit, name: str, sensor: Sensor) -> Sensor:
        """With its tag's limit and floor, whatever its file says."""
        task = sensor.task
        limit, floor = find_bounds(edit.tags.of_sensor(name)[task.target.name])
        for side, bound in ((Side.LIMIT, limit), (Side.FLOOR, floor)):
            if side.bound(task) not in (None, bound):
                message = "%s: its %s stays as its tag has it (%s). The model's own is %s."
                log.warning(message, name, side, bound, side.bound(task))
        return replace(sensor, engine=replace(sensor.engine, task=replace(task, limit=limit, floor=floor)))

    def _find_id(self, name: str) -> int:
        return int(self.database.query("SELECT id FROM sensors WHERE name = ?", name)[0][0])

    def _run(self, name: str, state: RunnerState) -> SensorRunner:
        with self.record.still:
            awake = [other for other, runner in self.runners.items() if other != name and not runner.rests]
            rests = len(awake) >= MAX_AWAKE
            runner = SensorRunner(name, self._find_id(name), self.record, state, self.shared, rests=rests)
            self.runners = self.runners | {name: runner}
        self.damaged = {other: why for other, why in self.damaged.items() if other != name}
        return runner

    def _forget(self, name: str) -> None:
        if runner := self.runners.get(name):
            runner.stop()
        self.runners = {other: runner for other, runner in self.runners.items() if other != name}
        self.damaged = {other: why for other, why in self.damaged.items() if other != name}

    def _resume(self, name: str) -> None:
        try:
            self._run(name, restore_state(self.record, self._find_id(name), name))
        except ClearwellError as error:  # the others still run
            self._forget(name)
            self.damaged = self.damaged | {name: str(error)}
            log.error("%s", error)

    def _tell_runners(self, touched: Touched) -> None:
        for runner in self.runners.values():
            runner.note(touched)

    def _tick(self, attempt: Attempt) -> None:
        for name, runner in self.runners.items():
            attempt(name, runner.tick)

    def _stop_runners(self) -> None:
        for runner in self.runners.values():
            runner.stop()
            try:
                runner.save()
            except StorageError as error:  # nothing is lost: the next start catches up with the record
                log.warning("%s: %s", runner.name, error)
        for runner in self.runners.values():  # a thread that still computes can hang the process's exit
            runner.wait_until_idle()


def check_name(name: str) -> str:
    """A name goes into addresses and MQTT topics, though never into a path."""
    name = unicodedata.normalize("NFC", name).strip()
    if not _NAME.fullmatch(name):
        raise ClearwellError(
            say(
                '"{name}" cannot name a sensor. Use up to 64 letters, digits, spaces, dots, brackets, '
                "- or _, starting with a letter or digit. A model file's name is its sensor's.",
                name=name[:80],
            )
        )
    return name
