"""One running sensor: readings are stored at once, and a thread of its own predicts from them in order."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial

from clearwell import progress
from clearwell.errors import ClearwellError
from clearwell.live.events import Event, RunnerState
from clearwell.live.readings import MAX_BODY, CheckedReadings, check_readings
from clearwell.live.runtime.grace import GraceTimer
from clearwell.live.runtime.turns import Turns
from clearwell.live.storage.change_log import ChangedValue
from clearwell.live.storage.changes import Edit, record_change
from clearwell.live.storage.queries import SensorQueries
from clearwell.live.storage.writer import SensorWriter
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

_MAX_JOINED = 1000  # events

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SharedSettings:
    """What the runners of one service share."""

    clock: Callable[[], float] = time.time
    grace: int | None = None  # by default, a quarter of a step
    issued: threading.Event = field(default_factory=threading.Event)  # set at each new prediction
    turns: Turns = field(default_factory=Turns)


@dataclass(frozen=True)
class Receipt:
    stored: int  # values that were new or corrected
    ignored: list[str]
    change: int | None = None  # the number of a change that was made by hand


class SensorRunner:
    """Any thread may call its methods."""

    def __init__(
        self,
        name: str,
        writer: SensorWriter,
        state: RunnerState,
        shared: SharedSettings,
        *,
        stopped: bool = False,
    ) -> None:
        self.name, self.state = name, state
        self.queries = SensorQueries(writer.database, writer.id)
        self.problem = ""  # why predictions have stopped, if they have
        self.stored = self.refused = self.refits = 0  # values, batches and refits since the start
        self._writer, self._shared = writer, shared
        self._changed = threading.Condition()  # guards the state, all below, and the stored events
        self._last_event = writer.last_event()
        self._timer = GraceTimer()
        self._timer.note(state, shared.clock())
        self._working, self._stopped = False, stopped
        self._refit_since: float | None = None  # these three are on the monotonic clock
        self._retry_at = self._applied_at = 0.0
        self._saved, self._unsaved_work = state.event, 0.0
        with self._changed:
            self._wake()

    @property
    def sensor(self) -> Sensor:
        return self.state.sensor

    @property
    def backlog(self) -> int:
        """The events that are stored and not yet applied."""
        return max(self._last_event - self.state.event, 0)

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

    def accept(self, rows: object, *, by: str | None = None) -> Receipt:
        """Check readings and put them on the disk, all or none. `wait_until_applied` waits for the rest.

        `by` names who entered them by hand.
        """
        with self._changed:
            try:
                batch = check_readings(rows, self.sensor, self._shared.clock(), by_hand=by is not None)
                batch.require_no_faults()
            except ClearwellError:
                self.refused += 1
                raise
            if by is None:
                return Receipt(self.store(lambda _: batch)[0], batch.ignored)
            count, change = self.change_together(
                {self: lambda edit: edit.enter(batch.columns, whole_days=False)}, by
            )
        return Receipt(count, batch.ignored, change)

    def store(
        self, check: Callable[[Sensor], CheckedReadings], *, old: bool = False
    ) -> tuple[int, CheckedReadings]:
        """Store what `check` makes of a source's readings for the present model. Gives how many were new.

        `old` ones are its standing values, told again on connecting. They undo no correction.
        """
        with self._changed:
            batch, number = check(self.sensor), self._last_event + 1
            stored, logged = self._writer.add_readings(batch, self.sensor.task, number, self.now(), old=old)
            self.stored += stored
            self._last_event += logged
            self._wake()
        return stored, batch

    def preview(self, make: Callable[[Edit], None]) -> list[ChangedValue]:
        """What a change by hand would alter. Nothing is stored."""
        with self._changed:
            return self._writer.preview(make, self.sensor.engine)

    def withdraw(self, first: int, last: int, *, by: str = "API", signal: str | None = None) -> int:
        """Take back the results, or another signal's readings, from `first` to `last`, and count them."""
        name = signal or self.sensor.task.target.name
        return self.change_together({self: lambda edit: edit.withdraw(name, first, last)}, by)[0]

    @staticmethod
    def change_together(
        edits: "Mapping[SensorRunner, Callable[[Edit], None]]", by: str
    ) -> tuple[int, int | None]:
        """Change sensors of one service by hand, all or none. Gives the count of values, and its number."""
        runners = sorted(edits, key=lambda runner: runner.name)  # one order, so no deadlock
        with ExitStack() as held:
            for runner in runners:
                held.enter_context(runner._changed)
            with runners[0]._writer.database.writing() as db:
                made = {runner: Edit(db, runner._writer.id, runner.sensor.engine) for runner in runners}
                for runner, edit in made.items():
                    edits[runner](edit)
                    if edit.count:
                        runner._writer.add_edit(edit, runner._last_event + 1, runner.now())
                change = record_change(made.values(), by, runners[0].now())
            for runner, edit in made.items():
                runner.stored += edit.count
                runner._last_event += edit.count > 0
                runner._wake()
        return sum(edit.count for edit in made.values()), change

    def set_bounds(self, limit: float | None, floor: float | None) -> None:
        """Give chances of other bounds from the newest step on, with no refit."""
        with self._changed:
            self._writer.set_bounds(limit, floor, self.sensor.task, self._last_event + 1)
            self._last_event += 1
            self._wake()

    def stop_waiting(self) -> None:
        """Predict the steps that have begun with the inputs that they have."""
        self.wait_until_applied()
        with self._changed:
            self._add_event(Event(closes=self.state.begun))

    def wait_until_applied(self) -> bool:
        """Wait until all that is stored has been applied. False if a slow refit or a fault holds that up."""
        with self._changed:
            wanted = self._last_event
            while self.state.event < wanted and self._working:
                since = self._refit_since
                if since is not None and time.monotonic() >= since + REFIT_TIMEOUT:
                    break
                self._changed.wait(None if since is None else since + REFIT_TIMEOUT - time.monotonic())
            return self.state.event >= wanted

    def install(self, sensor: Sensor, file_digest: str | None = None) -> None:
        """Go on with another model. Work on the old one, if any, is dropped when it ends."""
        with self._changed:
            self.state = self._writer.install(sensor, self._last_event + 1, self.now(), file_digest)
            self._last_event, self._saved = self._writer.last_event(), self.state.event
            self.problem, self._retry_at = "", 0.0
            self._timer.note(self.state, self._shared.clock())
            self._wake()

    def tick(self) -> None:
        """End a grace period, try again after a fault, and save a checkpoint, where each is due."""
        with self._changed:
            expired = self._timer.find_expired(self.state, self.grace, self._shared.clock(), self.now())
            if expired != NEVER and not self.backlog:
                self._add_event(Event(closes=expired))
            self._wake()
        busy = time.monotonic() < self._applied_at + PAUSE
        if self._unsaved_work >= CHECKPOINT_AFTER * (BUSY_FACTOR if busy else 1):
            self.save()

    def save(self) -> None:
        with self._changed:
            state, self._unsaved_work = self.state, 0.0
        if state.event > self._saved:
            self._writer.save_checkpoint(state)
            self._saved = state.event

    def stop(self) -> None:
        """Apply no more events. Those that are left wait in the database."""
        with self._changed:
            self._stopped = True

    def _add_event(self, event: Event) -> None:
        self._writer.add_event(event, self._last_event + 1)
        self._last_event += 1
        self._wake()

    def _wake(self) -> None:
        if self.backlog and not (self._working or self._stopped) and time.monotonic() >= self._retry_at:
            threading.Thread(target=self._work, name=f"sensor {self.name}", daemon=True).start()
            self._working = True

    def _work(self) -> None:
        while True:
            try:
                with self._changed:
                    self._changed.notify_all()
                    if self._stopped or not self.backlog or time.monotonic() < self._retry_at:
                        self._working = False
                        return
                    state, events = self.state, self._read_next_events()
                self._apply(state, events)
            except Exception as error:  # the event stays in the database, and is tried again
                if str(error) not in self.problem:
                    log.error("%s: %s", self.name, error, exc_info=not isinstance(error, ClearwellError))
                self.problem = f"Predictions are held up. {error}"
                self._refit_since, self._retry_at = None, time.monotonic() + RETRY_AFTER

    def _read_next_events(self) -> list[Event]:
        """Readings that have queued up go in together, so that a flood of late ones is one revision."""
        events: list[Event] = []
        size = 0
        while len(events) < min(self.backlog, _MAX_JOINED) and size < MAX_BODY:
            text = self._writer.read_event(self.state.event + len(events) + 1)
            event = Event.from_json(text, self.sensor.task)
            if events and not (events[-1].only_adds and event.only_adds):
                break
            events.append(event)
            size += len(text)
        return events

    def _apply(self, state: RunnerState, events: list[Event]) -> None:
        with self._shared.turns.take() as trade, progress.watched_by(self._watch):
            start = time.perf_counter()
            after, outcome = state.apply(Event.join(events), partial(self._begin_refit, trade), len(events))
        with self._changed:
            self._refit_since = None
            if self.state is not state or self._stopped:
                return
            self._unsaved_work += time.perf_counter() - start
            self._writer.add_outcome(outcome, after.event)
            self.state, self._applied_at = after, time.monotonic()
            self._timer.note(after, self._shared.clock())
            if outcome.issued is not None or self._retry_at:
                self.problem, self._retry_at = outcome.problem, 0.0
                self._shared.issued.set()
        if outcome.problem:
            log.error("%s: %s", self.name, outcome.problem)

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
            if self.refitting and description == "Predicting":
                self._refit_since = time.monotonic()

        yield advance
