"""The alarms' parts put together. They have threads of their own, so nothing here holds up a prediction."""

import threading
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Self

from clearwell.language import ENGLISH, say
from clearwell.live.alarms.disk import DiskWatch
from clearwell.live.alarms.instructions import Instructions
from clearwell.live.alarms.judge import Judge
from clearwell.live.alarms.outbox import UNSTORED, Outbox
from clearwell.live.alarms.receivers.base import Receiver
from clearwell.live.alarms.receivers.directory import Directory
from clearwell.live.alarms.receivers.from_settings import MqttReceiver, open_destination
from clearwell.live.alarms.states import Alarm, Happening
from clearwell.live.alarms.store import AlarmStore
from clearwell.live.alarms.summary import DailySummary
from clearwell.live.config import Config
from clearwell.live.config.alarms import AlarmSettings
from clearwell.live.loop import Attempt, Loop
from clearwell.live.permit.watch import PermitWatch
from clearwell.live.sensors.service import Service
from clearwell.live.sources.base import Connector
from clearwell.live.storage.secrets import Secrets
from clearwell.timeutils import DAY, HOUR, SECOND

SUMMARY_WAIT = 120  # seconds after the start, in which sources catch up and blind spots are found

_REST = 0.25  # seconds between two looks
_STOP_WAIT = 2  # seconds; a message that is still on its way is sent again after the next start


class AlarmMonitor:
    """Works from `with` until the block ends. `receivers` are those that the page cannot change."""

    def __init__(
        self,
        service: Service,
        permit: PermitWatch,
        settings: AlarmSettings,
        receivers: Sequence[Receiver],
        connectors: Iterable[Connector] = (),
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
        self._closing = threading.Event()
        self._watcher = Loop(say("Watching for alarms"), self._watch, self._closing, _REST)
        self._senders: dict[str, Loop] = {}  # by receiver. Replaced, never changed, so it needs no lock.

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._watcher.join()
        for sender in self._senders.values():
            sender.join(_STOP_WAIT)

    def problems(self) -> list[str]:
        failures = [each for loop in (self._watcher, *self._senders.values()) for each in loop.problems]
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

    def summarize(self) -> DailySummary:
        return DailySummary(
            self._service,
            self.permit,
            self.store,
            self._judge.blind_spots.present,
            self.problems(),
            self._disk.alarm,
        )

    def look(self) -> None:
        """Bring every alarm up to date, and prepare the messages that the time of day calls for."""
        self._watcher.go_round()

    def _watch(self, attempt: Attempt) -> None:
        if self._watcher.is_alive():
            self._start_senders()
        self._disk.look()
        self._judge.look(attempt)
        attempt(say("Unshelving and escalating"), self.store.follow_clock)
        attempt(say("Writing the daily summary"), self._send_summary)

    def _start_senders(self) -> None:
        for name in (receiver.name for receiver in self.directory if receiver.name not in self._senders):
            job = say("Sending to {receiver}", receiver=name)
            sender = Loop(job, partial(self._send, name), self._closing, _REST)
            sender.start()
            self._senders = self._senders | {name: sender}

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

    def _send(self, name: str, _: Attempt) -> None:
        while not self._closing.is_set() and (receiver := self.directory.find(name)):
            if not self.outbox.send_next(receiver):
                return


def make_monitor(config: Config, service: Service, connectors: Iterable[Connector]) -> AlarmMonitor:
    receivers = [open_destination(destination) for destination in config.alarms.send]
    if config.mqtt and config.alarms.topic:
        from clearwell.live.sources.mqtt import MqttConnector

        brokers = (connector for connector in connectors if isinstance(connector, MqttConnector))
        receivers.append(MqttReceiver(next(brokers), config.alarms.topic))
    permit = PermitWatch(service, config.permit)
    return AlarmMonitor(service, permit, config.alarms, receivers, connectors, config.language)
