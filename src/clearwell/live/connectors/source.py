"""One topic, node or set of files: what it delivers to its sensors, and whether it is well."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.live.config import SourceSettings
from clearwell.live.readings import CheckedReadings, Row, check_readings, match_signals
from clearwell.live.runtime.runner import OVERDUE, SensorRunner
from clearwell.live.runtime.service import Service
from clearwell.live.runtime.sources import SourceHealth
from clearwell.live.storage.database import StorageError
from clearwell.live.storage.sources import read_last_good, save_last_good
from clearwell.sensor import Sensor
from clearwell.sensor.task import Signal
from clearwell.timeutils import HOUR, NEVER, SECOND, format_duration

DAILY_DELIVERY = 26 * HOUR  # an export or a weather forecast may bring a whole day at once
_SAVE_EVERY = 60  # seconds, for the time of the last good value

log = logging.getLogger(__name__)

Rows = list[dict[str, Any]]  # as HTTP takes them


class _Standing(NamedTuple):
    """A signal's newest value."""

    row: Row
    heard: int  # when it came or, if that is later, the time at which it was last repeated


class Source:
    def __init__(
        self,
        connection: str,
        name: str,
        settings: SourceSettings,
        service: Service,
        column: str | None = None,
    ) -> None:
        self.name, self.sensors = name, tuple(settings.sensor)
        self.refused = 0
        self.least_patience = 0
        self.bad_quality = ""  # the mark of the latest value that was not good
        self._connection, self._service, self._column = connection, service, column
        self._overdue = settings.overdue
        self._clock = service.shared.clock
        self.refusal = ""  # why the latest message was not taken whole
        self._started = self._clock()
        self._last_good = self._saved = read_last_good(service.database, connection, name)
        self._blank_since: float | None = None
        # By sensor and signal.
        self._newest: dict[tuple[str, str], int] = {}  # the time of the newest good value
        self._standing: dict[tuple[str, str], _Standing] = {}
        self._delivering = threading.RLock()

    def runners(self) -> list[SensorRunner]:
        runners = self._service.runners
        return [runners[name] for name in self.sensors if name in runners]

    def deliver(self, rows: Rows, *, old: bool = False) -> None:
        """A value at fault costs no other. Raises `StorageError` unless all the rest is safe."""
        faults = []
        for name in self.sensors:
            if self._service.park(name, rows, old=old) or not (runner := self._service.runners.get(name)):
                continue
            try:
                faults += self.store(runner, partial(check_readings, rows, now=self._clock()), old=old)
            except StorageError:
                raise
            except ClearwellError as error:
                faults.append(str(error))
        self.refuse(faults[0] if faults else "")

    def store(
        self, runner: SensorRunner, check: Callable[[Sensor], CheckedReadings], *, old: bool = False
    ) -> list[str]:
        """Gives the reasons why values were left out."""
        with self._delivering:
            stored, batch = runner.store(check, old=old)
            fresh, blank = stored > 0, False
            for signal, (newest_good, newest) in batch.find_newest().items():
                key, before = (runner.name, signal), self._newest.get((runner.name, signal), NEVER)
                if newest_good and newest_good[0] >= before:
                    # A standing value that is told again on connecting is no sign of life.
                    fresh |= newest_good[0] > before and not (old and self._last_good)
                    self._newest[key] = newest_good[0]
                    self._standing[key] = _Standing(newest_good, runner.now())
                if newest >= before and (not newest_good or newest > newest_good[0]):
                    blank = True
                    self._standing.pop(key, None)
            if fresh:
                self._note_good()
            elif blank and self._blank_since is None:
                self._blank_since = self._clock()
        return batch.faults

    def repeat_resting(self) -> None:
        """For a source that reports only changes: an input that has rested for a whole step still stands."""
        for runner in self.runners():
            grid = runner.sensor.task.grid
            # Half the grace period is left for a value that is merely late.
            settled = runner.now() - runner.grace // 2
            end = int(grid.stamps(np.array([settled + 1]))[0]) + grid.lead - grid.every
            for signal in runner.sensor.task.inputs:
                if grid.every == 1 or signal.sampled or signal.delay or signal.ahead:
                    continue
                self._repeat(runner, signal.name, end, max(signal.spacing, grid.every))

    def _repeat(self, runner: SensorRunner, signal: str, time: int, rest: int) -> None:
        """Store the standing value at `time`, if nothing has been heard for the `rest` before it."""
        with self._delivering:
            standing = self._standing.get((runner.name, signal))
            if standing and time - standing.heard >= rest:
                runner.store(
                    partial(CheckedReadings.of_rows, {signal: [(time, *standing.row[1:])]}), old=True
                )
                self._standing[runner.name, signal] = standing._replace(heard=time)
                self._note_good()

    def forget_standing(self) -> None:
        """The source has gone away, so its values may change unseen."""
        with self._delivering:
            self._standing.clear()

    def refuse(self, reason: str) -> None:
        """Show why the latest message was not taken whole. With "", it was."""
        if reason and not self.refusal:
            log.warning("%s, %s: %r", self._connection, self.name, reason)
        self.refused += bool(reason)
        self.refusal = reason.encode(errors="replace").decode()

    def describe(self, failure: str = "") -> SourceHealth:
        """`failure` says why its connection is down, if it is."""
        age = None if self._last_good is None else max(round((self._clock() - self._last_good) * SECOND), 0)
        return SourceHealth(self._connection, self.name, self.sensors, age, failure or self.find_fault())

    def find_fault(self, *, connected: bool = True) -> str:
        """A wrong name stops nothing, since the sensor may yet be built on the page."""
        try:
            fed = list(self._find_fed())
        except ClearwellError as error:
            return str(error)
        if not fed:  # its sensors are stopped
            return ""
        return self.refusal or (self._explain_silence(fed) if connected else "")

    def _find_fed(self) -> Iterator[tuple[SensorRunner, Signal]]:
        """The signals that it has fed or, until it has, all that it may."""
        service = self._service
        for name in self.sensors:
            if name not in service.runners and (name in service.damaged or name in service.stopped()):
                continue
            runner = service.find_runner(name)
            signals = runner.sensor.task.signals
            if self._column:
                signals = tuple(match_signals((self._column,), runner.sensor).values())
            seen = [signal for signal in signals if (name, signal.name) in self._newest]
            slowest = max(signals, key=lambda signal: signal.spacing + signal.delay)
            yield from ((runner, signal) for signal in seen or [slowest])

    def _explain_silence(self, fed: list[tuple[SensorRunner, Signal]]) -> str:
        now, ever = self._clock(), self._last_good is not None
        if self._blank_since is not None:
            allowed = min(signal.spacing for _, signal in fed) if ever else 0
            if (now - self._blank_since) * SECOND >= allowed:
                mark = f' (its quality is "{self.bad_quality[:80]}")' if self.bad_quality else ""
                return f"It sends only blanks{mark}. Check the instrument."
        gaps = OVERDUE if ever else 1
        patience = self._overdue or min(self._find_patience(runner, signal, gaps) for runner, signal in fed)
        if (now - max(self._last_good or 0, self._started)) * SECOND <= patience:
            return ""
        return (
            f"It has given no new value for over {format_duration(patience)}. Check the sender, the name and "
            "this user's rights. If such gaps are normal, set overdue."
        )

    def _find_patience(self, runner: SensorRunner, signal: Signal, gaps: int) -> int:
        least = DAILY_DELIVERY if signal.ahead else self.least_patience
        return max(gaps * signal.spacing + signal.delay + runner.grace, least)

    def _note_good(self) -> None:
        self._last_good, self._blank_since = self._clock(), None
        if self._saved is None or abs(self._last_good - self._saved) >= _SAVE_EVERY:
            with suppress(StorageError):  # the service reports it
                save_last_good(self._service.database, self._connection, self.name, self._last_good)
                self._saved = self._last_good
