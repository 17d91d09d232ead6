"""One running sensor: a thread of its own follows the record, and predicts from what changes there."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from clearwell import progress
from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say
from clearwell.live.record import blocks
from clearwell.live.record.record import Record, Touched
from clearwell.live.record.tags import Match
from clearwell.live.record.times import CLOCK_SKEW
from clearwell.live.sensors.following import News, are_within_step, find_missed, gather_news
from clearwell.live.sensors.links import find_bounds
from clearwell.live.sensors.queries import SensorQueries
from clearwell.live.sensors.resting import put_to_rest, wake
from clearwell.live.sensors.state import RunnerState
from clearwell.live.sensors.turns import GraceTimer, Turns
from clearwell.live.sensors.writer import SensorWriter
from clearwell.sensor import Sensor
from clearwell.sensor.online.readiness import driving_signals, last_good_time
from clearwell.sensor.task import Task
from clearwell.timeutils import HOUR, MINUTE, NEVER, plant_time

REFIT_TIMEOUT = 2.0  # seconds that a request waits for one refit
CHECKPOINT_AFTER = 2.0  # seconds of work that a restart would have to repeat
# A checkpoint holds up predictions. So until readings pause for some seconds, it waits for more work.
PAUSE, BUSY_FACTOR = 1.0, 10
RETRY_AFTER = 5.0  # seconds
MIN_GRACE, MAX_GRACE = MINUTE, 6 * HOUR  # the bounds of the default
OVERDUE = 4  # of a signal's usual gaps; a long weekend is not yet overdue
MAX_DEFERRED = 500  # edits, after which a resting sensor follows them although their step is not over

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
    """Any thread may call its methods. Make it while the record is still, and `note` each later edit.

    One that `rests` keeps its bulk on the disk, and follows a step's readings when the step begins and ends.
    """

    def __init__(
        self, name: str, id: int, record: Record, state: RunnerState, shared: SharedSettings, *, rests: bool
    ) -> None:
        self.name, self.record, self.rests = name, record, rests
        self.state = self._keep(state)
        self.queries = SensorQueries(record.database, id)
        self.problem = ""  # why predictions have stopped, if they have
        self.stored = self.refused = self.refits = 0  # values, batches and refits since the start
        self.revision = 0  # it rises whenever the state changes
        self.links = record.tags.of_sensor(name)  # by signal
        self._writer, self._shared = SensorWriter(record.database, id), shared
        self._changed = threading.Condition()  # guards the state, and all below
        # Steps that it issued after its checkpoint were closed, whether by their readings or by their grace.
        self._due = [_Due(record.version, closes=self.queries.last_step(state.model), catches_up=True)]
        self._deferred: list[_Due] = []
        self._last_good = (-1, NEVER), NEVER  # kept, so that asking for it seldom wakes a resting sensor
        self._timer = GraceTimer()
        self._timer.note(state, shared.clock())
        self._working = self._stopped = False
        self._refit_since: float | None = None  # these three are on the monotonic clock
        self._retry_at = self._applied_at = 0.0
        self.is_saved, self._unsaved_work = True, 0.0
        with self._changed:
            self._start_work()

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
    def has_deferred_results(self) -> bool:
        """Whether the step that has begun holds results which it has not yet looked at."""
        return any(self.target.tag.id in each.touched for each in self._deferred)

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
        now, (found_at, time) = self.now(), self._last_good
        if found_at != (basis := (self.revision, now // CLOCK_SKEW)):  # the clock may be set either way
            time = last_good_time(self.sensor.engine, now + CLOCK_SKEW)
            self._last_good = basis, time
        return None if time == NEVER else min(time, now)

    def silent(self) -> bool:
        """Whether sound readings are overdue."""
        last = self.last_good()
        return last is None or self.now() - last > OVERDUE * self.step + self.grace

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
            due, has_new_bounds = _Due(self.record.version, own), find_bounds(self.target) != bounds
            if has_new_bounds or (own and not self._can_defer(own)):
                self._add(due)
            elif own:
                self._deferred.append(due)

    def follow_deferred(self) -> None:
        """Take the readings of the step that has begun, although it is not over."""
        with self._changed:
            self._add(_Due(self.state.cursor))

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
            self._start_work()
        busy = time.monotonic() < self._applied_at + PAUSE
        if self._unsaved_work >= CHECKPOINT_AFTER * (BUSY_FACTOR if busy else 1):
            self.save()

    def save(self) -> None:
        with self._changed:
            state, self._unsaved_work = self.state, 0.0
        if not self.is_saved:
            self._writer.save_checkpoint(replace(state, sensor=wake(state.sensor)))
            with self._changed:
                self.is_saved = self.state.sensor is state.sensor

    def stop(self) -> None:
        """Follow the record no further. Work that is under way is given up."""
        with self._changed:
            self._stopped = True

    def wait_until_idle(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._working, REFIT_TIMEOUT)

    def _add(self, due: _Due) -> None:
        self._due += [*self._deferred, due]
        self._deferred = []
        self._start_work()

    def _can_defer(self, touched: Touched) -> bool:
        """Readings within the one open step complete nothing, and its grace ends it if no later ones come."""
        state = self.state
        if not self.rests or self.backlog or state.open != (state.begun,):
            return False
        target, grid = state.sensor.task.target, state.sensor.task.grid
        if (target.sampled or target.spacing > grid.every) and self.target.tag.id in touched:
            return False  # such results are few, and pages say at once if one is doubted
        return len(self._deferred) < MAX_DEFERRED and are_within_step(touched, state.begun, state.sensor)

    def _keep(self, state: RunnerState) -> RunnerState:
        folder = self.record.database.path.parent
        return replace(state, sensor=put_to_rest(state.sensor, folder)) if self.rests else state

    def _start_work(self) -> None:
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
            try:
                self._apply()
            except Exception as error:  # it stays due, and is tried again
                problem = join_sentences(say("Predictions are held up."), str(error))
                if problem != self.problem and not self._stopped:
                    log.error("%s: %s", self.name, error, exc_info=not isinstance(error, ClearwellError))
                self.problem = problem
                self._refit_since, self._retry_at = None, time.monotonic() + RETRY_AFTER

    def _apply(self) -> None:
        with self._shared.turns.take() as trade, progress.watched_by(self._watch):
            start, before = time.perf_counter(), replace(self.state, sensor=wake(self.sensor))
            due, news = self._gather(before)
            task, closes = self._find_task(), max(each.closes for each in due)
            state, outcome = before.apply(news, task, self.now(), closes, partial(self._begin_refit, trade))
            is_changed = state is not before
            state = replace(self._keep(state) if is_changed else self.state, cursor=news.version)
        with self._changed:
            self._refit_since = None
            if self._stopped:
                return
            self._unsaved_work += time.perf_counter() - start
            self._writer.add_outcome(outcome, news)
            self.state, self._applied_at = state, time.monotonic()
            self.is_saved &= not is_changed
            self.revision += len(due)
            del self._due[: len(due)]
            self._timer.note(state, self._shared.clock())
            if outcome.issued or self._retry_at:
                self.problem, self._retry_at = outcome.problem, 0.0
                self._shared.issued.set()
        if outcome.problem:
            log.error("%s: %s", self.name, outcome.problem)

    def _gather(self, state: RunnerState) -> tuple[list[_Due], News]:
        """All that is due, so that a flood of late readings is one revision.

        The record is still meanwhile, or a prediction could rest on some of a request's values alone.
        """
        record, tags, since, revises = self.record, set(state.links.values()), state.cursor, True
        with record.still:
            with self._changed:
                due, links = self._due.copy(), self.links
            touched = [each.touched for each in due]
            if due[0].catches_up:
                touched.append(find_missed(record, state.sensor, links, state.cursor))
                # Going again over what it had stored before a restart, it revises nothing.
                since = self.queries.find_applied()
                with record.database.reading() as db:
                    revises = len(due) > 1 or blocks.was_written(db, tags, since)
            news = gather_news(record, state.sensor, links, _unite(touched))
            corrected = record.changes.was_corrected(tags, since)
        version = max(each.version for each in due)
        return due, replace(news, version=version, revises=revises, corrected=corrected)

    def _find_task(self) -> Task:
        """The sensor's, with what people have set since."""
        (limit, floor), said = find_bounds(self.target), self.queries.find_settlement()
        task = replace(self.sensor.task, limit=limit, floor=floor)
        if said.mended_at >= task.mended_at:
            task = replace(task, mended_at=said.mended_at, changed_at=max(said.changed_at, task.changed_at))
        return self.sensor.task if task == self.sensor.task else task

    def _begin_refit(self, wait_for_turn: Callable[[], None]) -> None:
        with self._changed:
            self.refits += 1
            self._refit_since = time.monotonic()
            self._changed.notify_all()
        wait_for_turn()

    @contextmanager
    def _watch(self, description: str, total: float) -> Iterator[progress.Advance]:
        """The outermost stage predicts. Each block of it shows that any refit before it has ended."""

        def check_stop(done: float) -> None:
            if self._stopped:
                raise ClearwellError(say("It is stopped."))

        def end_block(done: float) -> None:
            check_stop(done)
            if self.refitting:
                self._refit_since = time.monotonic()

        with progress.watched_by(lambda *_: nullcontext(check_stop)):
            yield end_block


def _unite(touched: list[Touched]) -> Touched:
    by_tag = defaultdict(list)
    for each in touched:
        for tag, slots in each.items():
            by_tag[tag].append(slots)
    return {tag: np.concatenate(parts) for tag, parts in by_tag.items()}
