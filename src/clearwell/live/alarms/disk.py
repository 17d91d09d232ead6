"""The alarm that the disk takes no readings. It cannot be stored, so it lives in memory until it is over."""

from contextlib import suppress
from dataclasses import replace

from clearwell.language import say
from clearwell.live.alarms.conditions import SERVICE, AlarmKind
from clearwell.live.alarms.outbox import UNSTORED
from clearwell.live.alarms.receivers.base import Message
from clearwell.live.alarms.states import Alarm, Happening, raise_alarm
from clearwell.live.alarms.store import AlarmStore, check_comment
from clearwell.live.record.record import Record
from clearwell.live.storage.database import StorageError

DISK_CALM = (
    60  # seconds without a failure, since a disk that is all but full takes a small write now and then
)


class DiskWatch:
    def __init__(self, record: Record, store: AlarmStore) -> None:
        self.alarm: Alarm | None = None
        self._record, self._store = record, store
        self._failed_at, self._version = 0.0, 0  # of the latest failure that was seen
        self._comments: list[tuple[str, str]] = []  # who acknowledged it, and what they wrote

    def look(self) -> None:
        """It is over once readings have been stored again."""
        record, now = self._record, self._record.clock()
        if failure := record.database.failure:
            self._failed_at, self._version = now, record.version
            self.alarm = self.alarm or self._raise(failure, now)
        elif self.alarm and record.version > self._version and abs(now - self._failed_at) >= DISK_CALM:
            with suppress(StorageError):  # which the next look sees
                self._store.add_past(
                    self.alarm,
                    say("Readings are stored again. Send any that were refused once more."),
                    self._comments,
                )
                self.alarm, self._comments = None, []

    def acknowledge(self, person: str, comment: str) -> None:
        if alarm := self.alarm:
            self._comments.append((person, check_comment(comment)))
            self.alarm = replace(alarm, acknowledged=True)

    def _raise(self, failure: str, now: float) -> Alarm:
        quiet = Alarm(
            UNSTORED, SERVICE, AlarmKind.STORAGE_FAILED, "", title=say("Clearwell cannot store readings")
        )
        reason = say("Readings are refused, and no other alarm can be raised. {reason}", reason=failure)
        alarm, outbox = raise_alarm(quiet, reason, now).alarm, self._store.outbox
        words = "", alarm.state, alarm.title, alarm.message, alarm.kind
        message = Message(UNSTORED, UNSTORED, outbox.spell_time(now), Happening.RAISED, None, (), *words)
        outbox.add_unstored(message, outbox.directory.list_alarmed())  # no other alarm will come
        return alarm
