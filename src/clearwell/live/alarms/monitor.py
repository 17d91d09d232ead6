"""The alarms' parts put together. They have threads of their own, so nothing here holds up a prediction."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

from clearwell.errors import ClearwellError
from clearwell.language import ENGLISH, say
from clearwell.live.alarms.disk import DiskWatch
from clearwell.live.alarms.instructions import Instructions
from clearwell.live.alarms.judge import Judge
from clearwell.live.alarms.outbox import UNSTORED, Outbox
from clearwell.live.alarms.receivers.base import Receiver
from clearwell.live.alarms.receivers.directory import Directory
from clearwell.live.alarms.receivers.from_settings import open_destination
from clearwell.live.alarms.receivers.mqtt import MqttReceiver
from clearwell.live.alarms.states import Alarm, Happening
from clearwell.live.alarms.store import AlarmStore
from clearwell.live.alarms.summary import Summary
from clearwell.live.config import Config
from clearwell.live.config.alarms import AlarmSettings
from clearwell.live.permit.watch import PermitWatch
from clearwell.live.sensors.service import Service
from clearwell.live.sources.base import Connector
from clearwell.live.storage.secrets import Secrets
from clearwell.timeutils import DAY, HOUR, SECOND

SUMMARY_WAIT = 120  # seconds after the start, in which sources catch up and blind spots are found

_REST = 0.25  # seconds between two looks
_REST_FACTOR, _LONGEST_REST = 10, 30  # a look that took long is followed by a longer rest
_STOP_WAIT = 2  # seconds; a message that is still on its way is sent again after the next start
_WATCHING = say("Watching for alarms")

log = logging.getLogger(__name__)


class AlarmMonitor:
    """Works from `with` until the block ends. `receivers` are those that the page cannot change."""

    def __init__(
        self,
        service: Service,
        permit: PermitWatch,
        settings: AlarmSettings,
        receivers: Sequence[Receiver],
        connectors: Sequence[Connector] = (),
        language: str = ENGLISH.code,
    ) -> None:
        self.settings, self._service, self.permit = settings, service, permit
        self._clock, database = service.shared.clock, service.database
        self.directory = Directory(database, Secrets(service.folder), receivers, language)
        self.instructions = Instructions(service.record)
        self.outbox = Outbox(database, self.directory, self._clock, permit.spell_time)
        self.store = AlarmStore(database, self.outbox, self.instructions, self._clock)
        self._disk = DiskWatch(service.record, self.store)
        self._judge = Judge(service, permit, connectors, settings, self.store)
        self.budgets = self._judge.budgets
        self._started = self._clock()
        self._failures: dict[str, str] = {}  # by job
        self._looking, self._closing = threading.Lock(), threading.Event()
        self._senders: dict[str, threading.Thread] = {}  # by receiver

    def __enter__(self) -> Self:
        self._watcher = self._start(_WATCHING, self._watch)
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._watcher.join()
        for sender in self._senders.values():
            sender.join(_STOP_WAIT)

    def problems(self) -> list[str]:
        failures = [
            say("{job} failed: {reason}", job=job, reason=reason)
            for job, reason in self._failures.copy().items()
        ]
        return failures + self.directory.problems() + self.outbox.problems()

    def list_alarms(self, *, covered: bool = False) -> list[Alarm]:
        """Those that need attention, most urgent first. Only programs want the `covered` ones too."""
        unstored = [alarm] if (alarm := self._disk.alarm) else []
        return unstored + [alarm for alarm in self.store.list_shown() if covered or not alarm.covered]

    def acknowledge(self, id: int, person: str, raised: float | None = None, comment: str = "") -> None:
        if id == UNSTORED and self._disk.alarm:
            self._disk.acknowledge(person, comment)
        else:
            self.store.acknowledge(id, person, raised, comment)

    def summarize(self) -> Summary:
        return Summary(
            self._service,
            self.permit,
            self.store,
            self._judge.blind_spots.present,
            self.problems(),
            self._disk.alarm,
        )

    def look(self) -> None:
        """Bring every alarm up to date, and prepare the messages that the time of day calls for."""
        with self._looking:
            self._disk.look()
            tried = {_WATCHING, *map(_name_sending, self._senders)}

            def attempt(name: str, job: Callable[[], object]) -> bool:
                tried.add(name)
                return self._attempt(name, job)

            self._judge.look(attempt)
            attempt(say("Unshelving and escalating"), self.store.follow_clock)
            attempt(say("Writing the daily summary"), self._send_summary)
            for name in self._failures.copy().keys() - tried:  # what it was about is gone
                del self._failures[name]

    def _watch(self) -> None:
        for receiver in self.directory:
            if (name := receiver.name) not in self._senders:
                self._senders[name] = self._start(_name_sending(name), partial(self._send, name))
        self.look()

    def _send_summary(self) -> None:
        """To each receiver once a day: at its hour or, if the service was down then, as soon as it can be."""
        now, into_day = self._clock(), self._service.record.now() % DAY
        due = [
            receiver
            for receiver in self.directory
            if (hour := receiver.routing.summary_hour) is not None
            and into_day >= hour * HOUR
            # An hour more on each side allows for the days on which the clocks change.
            and not self.outbox.has_summary(
                receiver.name, now - (into_day - (hour - 1) * HOUR) / SECOND - 1, now + 3600
            )
        ]
        if due and abs(now - self._started) >= SUMMARY_WAIT:
            summary = self.summarize()
            self.store.send_notice(Happening.SUMMARY, summary.title, summary.write(), due)

    def _send(self, name: str) -> None:
        while not self._closing.is_set() and (receiver := self.directory.find(name)):
            if not self.outbox.send_next(receiver):
                return

    def _start(self, name: str, job: Callable[[], object]) -> threading.Thread:
        thread = threading.Thread(target=self._repeat, args=(name, job), name=name, daemon=True)
        thread.start()
        return thread

    def _repeat(self, name: str, job: Callable[[], object]) -> None:
        work = 0.0
        while not self._closing.wait(min(max(_REST, _REST_FACTOR * work), _LONGEST_REST)):
            start = time.thread_time()
            self._attempt(name, job)
            work = time.thread_time() - start

    def _attempt(self, name: str, job: Callable[[], object]) -> bool:
        try:
            job()
        except Exception as error:  # shown on the page, and tried again
            if str(error) != self._failures.get(name) and not self._closing.is_set():
                log.error("%s: %s", name, error, exc_info=not isinstance(error, ClearwellError))
            self._failures[name] = str(error)
            return False
        self._failures.pop(name, None)
        return True


def make_monitor(config: Config, service: Service, connectors: Sequence[Connector]) -> AlarmMonitor:
    receivers = [open_destination(destination) for destination in config.alarms.send]
    if config.mqtt and config.alarms.topic:
        from clearwell.live.sources.mqtt import MqttConnector

        brokers = (connector for connector in connectors if isinstance(connector, MqttConnector))
        receivers.append(MqttReceiver(next(brokers), config.alarms.topic))
    permit = PermitWatch(service, config.permit)
    return AlarmMonitor(service, permit, config.alarms, receivers, connectors, config.language)


def _name_sending(receiver: str) -> str:
    return say("Sending to {receiver}", receiver=receiver)
