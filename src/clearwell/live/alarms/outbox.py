"""Messages that wait to be sent, each to one recipient. They are on the disk, so a restart loses none."""

import json
import logging
import sqlite3
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

from clearwell.language import say, speaking
from clearwell.language.stored import pack_text, unpack_text
from clearwell.live.alarms.conditions import Key
from clearwell.live.alarms.receivers.base import Message, Receiver
from clearwell.live.alarms.receivers.directory import Directory
from clearwell.live.alarms.states import Alarm, Ending, Happening
from clearwell.live.storage.database import Database, StorageError

# In seconds. The pause doubles after each failure.
FIRST_PAUSE, LONGEST_PAUSE = 2, 300
MOST_ATTEMPTS = 7 * 86400 // LONGEST_PAUSE  # a week of them, counted so that no jump of the clock ends them
# People get at most so many messages of one alarm in so long. Then only its latest state follows.
BURST, BURST_TIME = 4, 600
UNSTORED = 0  # the number of an alarm, and of its event, while the disk takes neither

_JOINED = "deliveries JOIN alarm_events AS e ON e.id = event"
_ONE = "event = ? AND receiver = ? AND recipient = ?"

log = logging.getLogger(__name__)


class Delivery(NamedTuple):
    event: int
    receiver: str
    recipient: str
    due: float | None
    attempts: int = 0
    sent: float | None = None
    failure: str = ""

    @classmethod
    def read(cls, row: Sequence[Any]) -> Self:
        return cls._make((*row[:-1], unpack_text(row[-1])))

    @property
    def key(self) -> tuple[int, str, str]:
        return self.event, self.receiver, self.recipient

    @property
    def addressee(self) -> str:
        return f"{self.receiver} ({self.recipient})" if self.recipient else self.receiver

    def is_due(self, now: float) -> bool:
        """No wait is longer than `BURST_TIME`, so a later time shows that the clock has been set back."""
        return self.due is not None and not 0 < self.due - now <= BURST_TIME


class Told(NamedTuple):
    receiver: str
    happening: str
    time: float


class Outbox:
    """Any thread may call its methods, but only one may send for each receiver."""

    def __init__(
        self,
        database: Database,
        directory: Directory,
        clock: Callable[[], float],
        spell_time: Callable[[float], str],
    ) -> None:
        self.directory, self.spell_time = directory, spell_time
        self._database, self._clock = database, clock
        self._unstored_message: Message | None = None
        self._unsaved: dict[tuple[int, str, str], Delivery] = {}  # what the disk has yet to take
        self._noting = threading.Lock()

    def spell_minute(self, instant: float) -> str:
        return self.spell_time(instant)[:16].replace("T", " ")

    def add(
        self, db: sqlite3.Connection, event: int | None, alarm: int | None, to: Iterable[Receiver]
    ) -> None:
        for receiver in to:
            for recipient in receiver.recipients:
                may_wait = receiver.is_for_people and alarm is not None
                due = self._make_room(db, receiver.name, recipient, alarm) if may_wait else self._clock()
                query = "INSERT INTO deliveries (event, receiver, recipient, due) VALUES (?, ?, ?, ?)"
                db.execute(query, [event, receiver.name, recipient, due])

    def add_unstored(self, message: Message, to: Iterable[Receiver]) -> None:
        """The message that the disk takes nothing. It waits in memory, and goes before all others."""
        self._unstored_message = message
        for receiver in to:
            for recipient in receiver.recipients:
                self._note(Delivery(UNSTORED, receiver.name, recipient, self._clock()))

    def send_next(self, receiver: Receiver) -> bool:
        """Try the message that is due first; False if none is. One alarm's messages keep their order."""
        self._save_outcomes()
        firsts: dict[object, Delivery] = {}
        for delivery, series in self._list_waiting(receiver.name):
            if delivery.recipient in receiver.recipients:
                firsts.setdefault((delivery.recipient, series), delivery)
            else:
                self._readdress(delivery, receiver)
        due = [each for each in firsts.values() if each.is_due(self._clock())]
        if not due:
            return False
        delivery = min(due, key=lambda each: (each.attempts, each.event))
        message = self._read_message(delivery.event)
        with speaking(receiver.routing.language or self.directory.language):
            failure = receiver.send(message, delivery.recipient)
        now, attempts = self._clock(), delivery.attempts + 1
        retries = failure and message.happening is not Happening.TEST and attempts < MOST_ATTEMPTS
        again = now + min(FIRST_PAUSE * 2**delivery.attempts, LONGEST_PAUSE) if retries else None
        self._note(
            delivery._replace(due=again, attempts=attempts, sent=None if failure else now, failure=failure)
        )
        self._save_outcomes()
        if failure and not delivery.attempts:
            log.warning("An alarm was not delivered to %s: %r", delivery.addressee, failure)
        return True

    def list_deliveries(self, first: int, last: int) -> dict[int, list[Delivery]]:
        """By the number of their event."""
        found = defaultdict(list)
        for row in self._database.query("SELECT * FROM deliveries WHERE event BETWEEN ? AND ?", first, last):
            found[row[0]].append(Delivery.read(row))
        return found

    def list_latest(self, receiver: str) -> list[Delivery]:
        """Those of its latest message."""
        query = """SELECT * FROM deliveries WHERE receiver = ?1 AND event = (
                       SELECT event FROM deliveries WHERE receiver = ?1 ORDER BY event DESC LIMIT 1)"""
        return [Delivery.read(row) for row in self._database.query(query, receiver)]

    def list_told(self, alarm: Alarm) -> list[Told]:
        """Who was to hear of it since it was last raised."""
        query = f"""SELECT DISTINCT receiver, happening, time FROM {_JOINED}
                    WHERE alarm = ?1 AND happening IN ('raised', 'escalated')
                    AND event >= (
                        SELECT max(id) FROM alarm_events WHERE alarm = ?1 AND happening = 'raised')"""
        return [Told(*row) for row in self._database.query(query, alarm.id)]

    def list_seconds(self, db: sqlite3.Connection, key: Key) -> set[str]:
        """The receivers whose latest message about `key` was that nobody had acknowledged it."""
        query = f"""SELECT receiver, happening, max(event) FROM {_JOINED} JOIN alarms AS a ON a.id = alarm
                    WHERE scope = ? AND kind = ? AND subject = ? GROUP BY receiver"""
        return {name for name, happening, _ in db.execute(query, key) if happening == Happening.ESCALATED}

    def has_summary(self, receiver: str, first: float, last: float) -> bool:
        query = (
            f"SELECT 1 FROM {_JOINED} WHERE time BETWEEN ? AND ? AND happening = 'summary' AND receiver = ?"
        )
        return bool(self._database.query(query, first, last, receiver))

    def problems(self) -> list[str]:
        found: list[str] = []
        for receiver in self.directory:
            waiting = [delivery for delivery, _ in self._list_waiting(receiver.name)]
            counts = Counter(each.addressee for each in waiting)
            reasons = {each.addressee: each.failure for each in waiting if each.failure}
            found += [
                say(
                    "Alarms are not reaching {receiver}: {reason} Trying again. Messages waiting: {count}.",
                    receiver=name,
                    reason=reason,
                    count=counts[name],
                )
                for name, reason in reasons.items()
            ]
        return found

    def _list_waiting(self, receiver: str) -> list[tuple[Delivery, object]]:
        """Oldest first, each with what it shares with the messages that must not overtake it."""
        with self._noting:
            unsaved = self._unsaved.copy()
        found: list[tuple[Delivery, object]] = [
            (each, UNSTORED)
            for each in unsaved.values()
            if (each.event, each.receiver) == (UNSTORED, receiver)
        ]
        query = f"""SELECT deliveries.*, happening, scope, kind, subject
                    FROM {_JOINED} LEFT JOIN alarms AS a ON a.id = alarm
                    WHERE receiver = ? AND due NOTNULL ORDER BY event"""
        try:
            rows = self._database.query(query, receiver)
        except StorageError:
            if not found:
                raise
            rows = []
        for *row, happening, scope, kind, subject in rows:
            delivery = Delivery.read(row)
            found.append((unsaved.get(delivery.key, delivery), (scope, kind, subject) if kind else happening))
        return [(delivery, series) for delivery, series in found if delivery.due is not None]

    def _read_message(self, event: int) -> Message:
        if event == UNSTORED and self._unstored_message:
            return self._unstored_message
        query = """SELECT alarm, time, happening, e.ending, sensors, person, state, e.title, e.message, kind,
                       comment, instruction
                   FROM alarm_events AS e LEFT JOIN alarms AS a ON a.id = alarm WHERE e.id = ?"""
        ((alarm, time, happening, ending, sensors, *words),) = self._database.query(query, event)
        codes = Happening(happening), ending and Ending(ending)
        return Message(
            event,
            alarm,
            self.spell_time(time),
            *codes,
            tuple(json.loads(sensors or "[]")),
            *map(unpack_text, words),
        )

    def _note(self, delivery: Delivery) -> None:
        with self._noting:
            self._unsaved[delivery.key] = delivery

    def _save_outcomes(self) -> None:
        """While the disk refuses them they are remembered, so that nothing is sent twice."""
        with self._noting, suppress(StorageError):
            if stored := [each for each in self._unsaved.values() if each.event != UNSTORED]:
                with self._database.writing() as db:
                    query = f"UPDATE deliveries SET due = ?, attempts = ?, sent = ?, failure = ? WHERE {_ONE}"
                    rows = [(d.due, d.attempts, d.sent, pack_text(d.failure), *d.key) for d in stored]
                    db.executemany(query, rows)
                for each in stored:
                    del self._unsaved[each.key]

    def _readdress(self, delivery: Delivery, receiver: Receiver) -> None:
        """Its recipient is no longer the receiver's. So it goes to those that were not yet to get it."""
        if delivery.event == UNSTORED:
            self._note(delivery._replace(due=None))
            return
        with suppress(StorageError), self._database.writing() as db:
            db.execute(f"UPDATE deliveries SET due = NULL WHERE {_ONE}", delivery.key)
            db.executemany(
                "INSERT OR IGNORE INTO deliveries (event, receiver, recipient, due) VALUES (?, ?, ?, ?)",
                [(delivery.event, receiver.name, each, self._clock()) for each in receiver.recipients],
            )

    def _make_room(self, db: sqlite3.Connection, receiver: str, recipient: str, alarm: int | None) -> float:
        """When the alarm's next message may go. It takes the place of one that is being held back."""
        now, theirs = self._clock(), "receiver = :receiver AND recipient = :recipient"
        own = f"FROM {_JOINED} WHERE {theirs} AND alarm = :alarm"
        values = {"receiver": receiver, "recipient": recipient, "alarm": alarm, "now": now, "back": BURST - 1}
        held = f"SELECT event {own} AND due > :now AND due > time + 1 AND NOT attempts"
        db.execute(f"DELETE FROM deliveries WHERE {theirs} AND event IN ({held})", values)
        query = f"SELECT coalesce(sent, time) {own} ORDER BY event DESC LIMIT 1 OFFSET :back"
        earlier = db.execute(query, values).fetchone()
        return float(earlier[0]) + BURST_TIME if earlier and 0 <= now - earlier[0] < BURST_TIME else now
