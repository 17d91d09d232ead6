"""One running sensor: a thread of its own follows the record, and predicts from what changes there."""

import logging
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from clearwell import progress
from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say
from clearwell.live.record import blocks
from clearwell.live.record.record import Record, Touched
from clearwell.live.record.tags import Match
from clearwell.live.sensors.following import find_missed, gather_news
from clearwell.live.sensors.grace import GraceTimer
from clearwell.live.sensors.links import find_bounds
from clearwell.live.sensors.queries import SensorQueries
from clearwell.live.sensors.state import Outcome, RunnerState
from clearwell.live.sensors.turns import Turns
from clearwell.live.sensors.writer import SensorWriter
from clearwell.sensor import Sensor
from clearwell.sensor.online.readiness import driving_signals, last_good_time
from clearwell.timeutils import HOUR, MINUTE, NEVER, plant_time

REFIT_TIMEOUT = 2.0  # seconds that a request waits for one refit
CHECKPOINT_AFTER = 2.0  # seconds of work that a restart would have to repeat
# A checkpoint holds up predictions. So until readings pause for some seconds, it waits for more work.
PAUSE, BUSY_FACTOR = 1.0, 10
RETRY_AFTER = 5.0  # seconds
MIN_GRACE, MAX_GRACE = MINUTE, 6 * HOUR  # the bounds of the default
OVERDUE = 4  # of a signal's usual gaps; a long weekend is not yet overdue

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SharedSettings:
    """What the runners of one service share."""

    clock: Callable[[], float] = time.time
    grace: int | None = None  # by default, a quarter of a step
    timezone: str | None = None  # of new tags
    issued: threading.Event = field(default_factory=threading.Event)  # set at each new prediction
    turns: Turns = field(default_factory=Turns)


@dataclass(frozen=True)
class _Due:
    """Something that the sensor has yet to follow."""

    version: int  # of the record, by then
    touched: Touched = field(default_factory=dict)
    closes: int = NEVER  # steps up to here wait no longer
    catches_up: bool = False  # with all that was written while it was not running


class SensorRunner:
    """Any thread may call its methods. Make it while the record is still, and `note` each later edit."""

    def __init__(
        self, name: str, id: int, record: Record, state: RunnerState, shared: SharedSettings
    ) -> None:
        self.name, self.state, self.record = name, state, record
        self.queries = SensorQueries(record.database, id)
        self.problem = ""  # why predictions have stopped, if they have
        self.stored = self.refused = self.refits = 0  # values, batches and refits since the start
        self.revision = 0  # it rises whenever the state changes
        self.links = record.tags.of_sensor(name)  # by signal
        self._writer, self._shared = SensorWriter(record.database, id), shared
        self._changed = threading.Condition()  # guards the state, and all below
        # Steps that it issued after its checkpoint were closed, whether by their readings or by their grace.
        self._due = [_Due(record.version, closes=self.queries.last_step(state.model), catches_up=True)]
        self._timer = GraceTimer()
        self._timer.note(state, shared.clock())
        self._working = self._stopped = False
        self._refit_since: float | None = None  # these three are on the monotonic clock
        self._retry_at = self._applied_at = 0.0
        self._saved, self._unsaved_work = weakref.ref(state.sensor), 0.0
        with self._changed:
            self._wake()

    @property
    def sensor(self) -> Sensor:
        return self.state.sensor

    @property
    def target(self) -> Match:
        return self.links[self.sensor.task.target.name]

    @property
    def backlog(self) -> int:
        """The edits of the record, and ends of grace, that it has yet to follow."""
        return len(self._due)

    @property
    def refitting(self) -> bool:
        return self._refit_since is not None

    @property
    def step(self) -> int:
        """The usual time between predictions."""
        return min(signal.spacing for signal in driving_signals(self.sensor.task))

    @property
    def grace(self) -> int:
        return self._shared.grace or min(max(self.step // 4, MIN_GRACE), MAX_GRACE)

    def now(self) -> int:
        """The time on the plant's wall clock."""
        return plant_time(self._shared.clock(), self.sensor.conventions.timezone)

    def last_good(self) -> int | None:
        """The time of the newest sound reading of a signal that moves time on."""
        time = last_good_time(self.sensor.engine, self.now())
        return None if time == NEVER else time

    def silent(self) -> bool:
        """Whether sound readings are overdue."""
        last = last_good_time(self.sensor.engine, self.now())
        return self.now() - last > OVERDUE * self.step + self.grace

    def note(self, touched: Touched) -> None:
        """The record has been edited. If its tags were joined or split, the service starts it afresh."""
        links = self.record.tags.of_sensor(self.name)
        own = {tag.id: touched[tag.id] for tag, _ in self.links.values() if tag.id in touched}
        if links is self.links and not own:
            return
        with self._changed:
            bounds = find_bounds(self.target)
            if self.record.tags.list_links(self.name) != self.state.links:
                self._stopped = True
                return
            self.links = links
            if own or find_bounds(self.target) != bounds:
                self._add(_Due(self.record.version, own))

    def stop_waiting(self) -> None:
        """Predict the steps that have begun with the inputs that they have."""
        self.wait_until_applied()
        with self._changed:
            self._add(_Due(self.state.cursor, closes=self.state.begun))

    def settle_disagreement(self, person: str, *, changed: bool) -> None:
        """`person` says that the process has `changed`, or else that the analyser is mended."""
        self.wait_until_applied()
        task = self.sensor.engine.settle_disagreement(changed=changed).task
        with self.record.database.writing() as db:
            row = self.queries.id, task.mended_at, task.changed_at, person
            db.execute("INSERT OR REPLACE INTO settlements VALUES (?, ?, ?, ?)", row)
        with self._changed:
            self._add(_Due(self.state.cursor))
        self.wait_until_applied()

    def wait_until_applied(self) -> bool:
        """Wait until all that is stored has been applied. False if a slow refit or a fault holds that up."""
        with self._changed:
            wanted = self.revision + self.backlog
            while self.revision < wanted and self._working:
                since = self._refit_since
                if since is not None and time.monotonic() >= since + REFIT_TIMEOUT:
                    break
                self._changed.wait(None if since is None else since + REFIT_TIMEOUT - time.monotonic())
            return self.revision >= wanted

    def tick(self) -> None:
        """End a grace period, try again after a fault, and save a checkpoint, where each is due."""
        with self._changed:
            expired = self._timer.find_expired(self.state, self.grace, self._shared.clock(), self.now())
            if expired != NEVER and not self.backlog:
                self._add(_Due(self.state.cursor, closes=expired))
            self._wake()
        busy = time.monotonic() < self._applied_at + PAUSE
        if self._unsaved_work >= CHECKPOINT_AFTER * (BUSY_FACTOR if busy else 1):
            self.save()

    def save(self) -> None:
        with self._changed:
            state, self._unsaved_work = self.state, 0.0
        if state.sensor is not self._saved():
            self._writer.save_checkpoint(state)
            self._saved = weakref.ref(state.sensor)

    def stop(self) -> None:
        """Follow the record no further. Work that is under way is given up."""
        with self._changed:
            self._stopped = True

    def wait_until_idle(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._working, REFIT_TIMEOUT)

    def _add(self, due: _Due) -> None:
        self._due.append(due)
        self._wake()

    def _wake(self) -> None:
        if self.backlog and not (self._working or self._stopped) and time.monotonic() >= self._retry_at:
            threading.Thread(target=self._work, name=f"sensor {self.name}", daemon=True).start()
            self._working = True

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.notify_all()
                if self._stopped or not self.backlog or time.monotonic() < self._retry_at:
                    self._working = False
                    return
                due = self._due.copy()  # all at once, so that a flood of late readings is one revision
            try:
                self._apply(due)
            except Exception as error:  # it stays due, and is tried again
                problem = join_sentences(say("Predictions are held up."), str(error))
                if problem != self.problem and not self._stopped:
                    log.error("%s: %s", self.name, error, exc_info=not isinstance(error, ClearwellError))
                self.problem = problem
                self._refit_since, self._retry_at = None, time.monotonic() + RETRY_AFTER

    def _apply(self, due: list[_Due]) -> None:
        with self._shared.turns.take() as trade, progress.watched_by(self._watch):
            start = time.perf_counter()
            state, outcome = self._follow(due, partial(self._begin_refit, trade))
        with self._changed:
            self._refit_since = None
            if self._stopped:
                return
            self._unsaved_work += time.perf_counter() - start
            self._writer.add_outcome(outcome, state.cursor)
            self.state, self._applied_at = state, time.monotonic()
            self.revision += len(due)
            del self._due[: len(due)]
            self._timer.note(state, self._shared.clock())
            if outcome.issued is not None or self._retry_at:
                self.problem, self._retry_at = outcome.problem, 0.0
                self._shared.issued.set()
        if outcome.problem:
            log.error("%s: %s", self.name, outcome.problem)

    def _follow(self, due: list[_Due], on_refit: Callable[[], None]) -> tuple[RunnerState, Outcome]:
        state, record, links = self.state, self.record, self.links
        tags, since, revises = set(state.links.values()), state.cursor, True
        touched = [each.touched for each in due]
        if due[0].catches_up:
            touched.append(find_missed(record, state.sensor, links, state.cursor))
            # Going again over what it had stored before a restart, it revises nothing.
            since = self.queries.find_applied()
            with record.database.reading() as db:
                revises = len(due) > 1 or blocks.was_written(db, tags, since)
        news = gather_news(record, state.sensor, links, _unite(touched))
        task, (limit, floor), said = (
            state.sensor.task,
            find_bounds(self.target),
            self.queries.find_settlement(),
        )
        task = replace(task, limit=limit, floor=floor)
        if said.mended_at >= task.mended_at:
            task = replace(task, mended_at=said.mended_at, changed_at=max(said.changed_at, task.changed_at))
        after, outcome = state.apply(news, task, self.now(), max(each.closes for each in due), on_refit)
        corrected = record.changes.was_corrected(tags, since)
        return (
            replace(after, cursor=max(each.version for each in due)),
            replace(outcome, revises=revises, corrected=corrected),
        )

    def _begin_refit(self, wait_for_turn: Callable[[], None]) -> None:
        with self._changed:
            self.refits += 1
            self._refit_since = time.monotonic()
            self._changed.notify_all()
        wait_for_turn()

    @contextmanager
    def _watch(self, description: str, total: float) -> Iterator[progress.Advance]:
        """A long batch has many refits. Each block of predictions shows that the one before it has ended."""

        def advance(done: float) -> None:
            if self._stopped:
                raise ClearwellError(say("It is stopped."))
            if self.refitting and description == "Predicting":
                self._refit_since = time.monotonic()

        yield advance


def _unite(touched: list[Touched]) -> Touched:
    by_tag = defaultdict(list)
    for each in touched:
        for tag, slots in each.items():
            by_tag[tag].append(slots)
    return {tag: np.concatenate(parts) for tag, parts in by_tag.items()}
