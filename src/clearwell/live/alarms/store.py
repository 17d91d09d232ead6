"""Alarms and their history on the disk. A change, its event and its messages are one transaction."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say
from clearwell.language.stored import pack_text, unpack_text
from clearwell.live.alarms import states
from clearwell.live.alarms.breaches import follow_breaches
from clearwell.live.alarms.conditions import PERMIT, AlarmKind, Condition, Key
from clearwell.live.alarms.instructions import Instructions, find_target_scope
from clearwell.live.alarms.outbox import Delivery, Outbox
from clearwell.live.alarms.receivers.base import Receiver
from clearwell.live.alarms.states import Alarm, AlarmState, Ending, Happening, Transition
from clearwell.live.config.alarms import Group
from clearwell.live.record.tags import Tags
from clearwell.live.storage.database import Database, NotFoundError
from clearwell.messages import format_whole
from clearwell.timeutils import SECOND

MAX_SHELVING_HOURS = 7 * 24
MAX_COMMENT = 1000  # letters
HISTORY_PAGE = 100  # events

_LAST_ID = 2**63 - 1
_SHOWN = "(active OR NOT acknowledged OR shelved_until NOTNULL)"
_OF_KEY = "scope = ? AND kind = ? AND subject = ?"
_FIELDS = [field.name for field in fields(Alarm)]
_WRITE = f"INSERT OR REPLACE INTO alarms VALUES ({', '.join(f':{name}' for name in _FIELDS)})"
_ADD_EVENT = "INSERT INTO alarm_events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_EVENTS = "SELECT * FROM alarm_events WHERE happening != 'summary'"


class Event(NamedTuple):
    id: int
    alarm: int | None
    time: float
    happening: Happening
    person: str
    state: str
    title: str
    message: str
    ending: Ending | None
    comment: str
    instruction: str
    deliveries: list[Delivery]

    @property
    def label(self) -> str:
        what = (self.ending or self.happening).label
        return say("{what} by {person}", what=what, person=self.person) if self.person else what


@dataclass(frozen=True)
class AlarmStore:
    database: Database
    outbox: Outbox
    instructions: Instructions
    clock: Callable[[], float]

    def list_shown(self) -> list[Alarm]:
        """All but those in the normal state, most urgent first."""
        alarms = map(_read_alarm, self.database.query(f"SELECT * FROM alarms WHERE {_SHOWN}"))
        by_state, by_group = list(AlarmState), list(Group)
        return sorted(
            alarms, key=lambda x: (by_state.index(x.state), by_group.index(x.kind.group), -x.raised, -x.day)
        )

    def list_standing(self) -> list[Alarm]:
        """The active ones, shelved or not."""
        return [alarm for alarm in self.list_shown() if alarm.active]

    def list_since(self, time: float) -> list[Alarm]:
        """Those that are shown, or that anything has happened to since `time`. The oldest comes first."""
        query = f"""SELECT * FROM alarms WHERE id IN (
                        SELECT id FROM alarms WHERE {_SHOWN}
                        UNION SELECT alarm FROM alarm_events WHERE time >= ?
                    ) ORDER BY raised, day"""
        return [_read_alarm(row) for row in self.database.query(query, time)]

    def history(self, before: int | None = None, count: int = HISTORY_PAGE) -> list[Event]:
        """Newest first. `before` is the number of an event."""
        last = _LAST_ID if before is None else min(max(before, 0), _LAST_ID)
        rows = self.database.query(f"{_EVENTS} AND id < ? ORDER BY id DESC LIMIT ?", last, count)
        deliveries = self.outbox.list_deliveries(rows[-1][0], rows[0][0]) if rows else {}
        return [_read_event(row, deliveries.get(row[0], [])) for row in rows]

    def list_acknowledgements(self, alarm: Alarm, since: float | None = None) -> list[Event]:
        """Those since it was last raised or, if that is earlier, since the time `since`."""
        query = f"""{_EVENTS} AND alarm = ?1 AND happening = 'acknowledged' AND (time >= ?2 OR id > (
                        SELECT max(id) FROM alarm_events WHERE alarm = ?1 AND happening = 'raised'
                    )) ORDER BY id"""
        return [_read_event(row, []) for row in self.database.query(query, alarm.id, since)]

    def follow(self, conditions: Iterable[Condition]) -> list[Alarm]:
        """Gives the alarms that are raised, and told to people."""
        changes: list[Transition] = []
        if conditions := list(conditions):
            with self.database.writing() as db:
                for condition in conditions:
                    changes += (found := self._find_changes(db, condition))
                    self._record(db, found)
        return [each.alarm for each in changes if each.happening is Happening.RAISED and each.reaches_people]

    def abandon(self, key: Key) -> None:
        """It is no longer watched."""
        with self.database.writing() as db:
            standing = [alarm for alarm in _read_series(db, key) if alarm.active]
            self._record(db, states.tell_ends_once([states.end(each, Ending.UNWATCHED) for each in standing]))

    def hand_breaches_to_tags(self, tags: Tags) -> None:
        """In schema 2, a measured breach was a sensor's."""
        query = "SELECT id, scope FROM alarms WHERE kind = ? AND basis ISNULL"
        moves = [
            (find_target_scope(tags, scope), id)
            for id, scope in self.database.query(query, AlarmKind.MEASURED)
        ]
        with self.database.writing() as db:
            db.executemany("UPDATE alarms SET scope = ?1 WHERE id = ?2 AND scope != ?1", moves)

    def move_scope(self, old: str, new: str) -> None:
        with self.database.writing() as db:
            for table in ("alarms", "instructions"):
                db.execute(f"UPDATE OR IGNORE {table} SET scope = ? WHERE scope = ?", [new, old])

    def rename_limits(self, names: Mapping[str, str]) -> None:
        """The permit's limits that have other names now keep their alarms and instructions."""
        with self.database.writing() as db:
            for old, new in names.items():
                for table in ("alarms", "instructions"):
                    query = f"UPDATE OR REPLACE {table} SET subject = ? WHERE scope = ? AND subject = ?"
                    db.execute(query, [new, PERMIT, old])

    def add_past(self, alarm: Alarm, latest: str, comments: Iterable[tuple[str, str]]) -> None:
        """An alarm that is over, and that was told and perhaps acknowledged while it could not be stored."""
        with self.database.writing() as db:
            id = next((each.id for each in _read_series(db, alarm.key)), None)
            alarm = replace(alarm, id=_write_alarm(db, replace(alarm, id=id)))
            self._add_event(
                db, Transition(replace(alarm, acknowledged=False), Happening.RAISED), time=alarm.raised
            )
            for person, comment in comments:
                self._add_event(db, Transition(alarm, Happening.ACKNOWLEDGED), person, comment)
            event = self._add_event(db, cleared := states.end(alarm, Ending.RECOVERED, latest))
            _write_alarm(db, cleared.alarm)
            self.outbox.add(db, event, alarm.id, self.outbox.directory.list_alarmed())

    def acknowledge(self, id: int, person: str, raised: float | None = None, comment: str = "") -> None:
        """With `raised`, only if the alarm has not been raised again since that time."""
        comment = check_comment(comment)
        with self.database.writing() as db:
            alarm = _find_alarm(db, id)
            if raised not in (None, alarm.raised):
                raise ClearwellError(
                    say("This alarm has been raised again meanwhile. Read it, and acknowledge it anew.")
                )
            self._record(db, states.acknowledge(alarm, again=bool(comment)), person, comment)

    def shelve(self, id: int, hours: float, person: str) -> None:
        """With a breach, the other breaches of its limit are shelved too, and so are those to come."""
        if not 0 < hours <= MAX_SHELVING_HOURS:
            raise ClearwellError(
                say("An alarm can be shelved for up to {most} hours.", most=MAX_SHELVING_HOURS)
            )
        self._change_series(id, lambda alarm: states.shelve(alarm, self.clock() + hours * 3600), person)

    def unshelve(self, id: int, person: str) -> None:
        self._change_series(id, lambda alarm: states.unshelve(alarm, self.clock()), person)

    def follow_clock(self) -> None:
        """Unshelve and escalate what is due. A clock that was set back holds neither up for long."""
        for alarm in self.list_shown():
            if alarm.id and alarm.shelved_until is not None:
                if not 0 < alarm.shelved_until - self.clock() <= (MAX_SHELVING_HOURS + 1) * 3600:
                    self.unshelve(alarm.id, "")
            elif not alarm.acknowledged and not alarm.covered:
                is_real_breach = alarm.kind.group is Group.BREACHES and alarm.ending is Ending.RECOVERED
                if alarm.active or is_real_breach:
                    self._escalate(alarm)

    def send_test(self, person: str, receivers: Iterable[Receiver]) -> None:
        self.send_notice(
            Happening.TEST,
            "Clearwell",
            say("{person} sent this test. Alarms will reach you in the same way.", person=person),
            receivers,
            person,
        )

    def send_notice(
        self, happening: Happening, title: str, message: str, receivers: Iterable[Receiver], person: str = ""
    ) -> None:
        """A message that is of no alarm."""
        with self.database.writing() as db:
            words = pack_text(title), pack_text(message)
            values = [
                None,
                self.clock(),
                happening,
                pack_text(person),
                AlarmState.NORMAL,
                *words,
                None,
                "",
                "",
            ]
            self.outbox.add(db, db.execute(_ADD_EVENT, values).lastrowid, None, receivers)

    def read_chances(self) -> dict[str, float]:
        """The chance that raises an alarm, of each sensor that has its own."""
        return dict(self.database.query("SELECT name, chance FROM alarm_chances JOIN sensors ON id = sensor"))

    def set_chance(self, sensor: int, chance: float | None) -> None:
        with self.database.writing() as db:
            db.execute("DELETE FROM alarm_chances WHERE sensor = ?", [sensor])
            if chance is not None:
                db.execute("INSERT INTO alarm_chances VALUES (?, ?)", [sensor, chance])

    def _find_changes(self, db: sqlite3.Connection, condition: Condition) -> list[Transition]:
        if condition.key.kind.group is Group.BREACHES:
            since = min([condition.judged_since, *(breach.day for breach in condition.breaches)])
            return follow_breaches(_read_series(db, condition.key, since), condition, self.clock())
        alarm = next(iter(_read_series(db, condition.key)), Alarm(None, *condition.key))
        return states.follow_condition(alarm, condition, self.clock())

    def _escalate(self, alarm: Alarm) -> None:
        """Each second receiver is told once, and may have a second of its own."""
        directory = self.outbox.directory
        if not any(receiver.routing.escalate_to for receiver in directory):
            return
        told = self.outbox.list_told(alarm)
        done = {each.receiver for each in told if each.happening == Happening.ESCALATED}
        for name, _, time in told:
            if not (first := directory.find(name)) or not (
                second := directory.find(first.routing.escalate_to)
            ):
                continue
            if second.name not in done and abs(self.clock() - time) * SECOND >= first.routing.escalate_after:
                done.add(second.name)
                when = self.outbox.spell_minute(time)
                text = join_sentences(
                    alarm.message,
                    say(
                        "{receiver} was to be told of this at {time}, and nobody has acknowledged it.",
                        receiver=name,
                        time=when,
                    ),
                )
                with self.database.writing() as db:
                    event = self._add_event(db, Transition(alarm, Happening.ESCALATED, text))
                    self.outbox.add(db, event, alarm.id, [second, *directory.list_programs()])

    def _change_series(self, id: int, change: Callable[[Alarm], list[Transition]], person: str) -> None:
        with self.database.writing() as db:
            series = _read_series(db, _find_alarm(db, id).key)
            chosen = [alarm for alarm in series if alarm.id == id or alarm.state is not AlarmState.NORMAL]
            changes = [each for alarm in chosen for each in change(alarm)]
            self._record(db, states.tell_last(changes), person)

    def _record(
        self, db: sqlite3.Connection, changes: list[Transition], person: str = "", comment: str = ""
    ) -> None:
        directory, ids = self.outbox.directory, dict[int, int | None]()  # by day, for alarms that are new
        for change in changes:
            alarm = replace(change.alarm, id=change.alarm.id or ids.get(change.alarm.day))
            ids[alarm.day] = _write_alarm(db, alarm)
            if not change.happening:
                continue
            alarm = replace(alarm, id=ids[alarm.day])
            receivers = directory.list_programs()
            if change.reaches_people:
                seconds = self.outbox.list_seconds(db, alarm.key) if alarm.ending else set()
                receivers += directory.list_people(alarm.kind.group, also=seconds)
            event = self._add_event(db, change._replace(alarm=alarm), person, comment)
            self.outbox.add(db, event, alarm.id, receivers)

    def _add_event(
        self,
        db: sqlite3.Connection,
        change: Transition,
        person: str = "",
        comment: str = "",
        time: float | None = None,
    ) -> int | None:
        alarm, happening = change.alarm, change.happening
        instruction = (
            self.instructions.find(alarm) if happening in (Happening.RAISED, Happening.ESCALATED) else ""
        )
        ending = alarm.ending if happening in (Happening.CLEARED, Happening.ENDED) else None
        words = pack_text(alarm.title), pack_text(change.message or alarm.message)
        values = [
            alarm.id,
            time or self.clock(),
            happening,
            pack_text(person),
            alarm.state,
            *words,
            ending,
            comment,
            instruction,
        ]
        return db.execute(_ADD_EVENT, values).lastrowid


def check_comment(comment: str) -> str:
    if len(comment := comment.strip()) > MAX_COMMENT:
        raise ClearwellError(say("A comment may have up to {most} letters.", most=format_whole(MAX_COMMENT)))
    return comment


def _write_alarm(db: sqlite3.Connection, alarm: Alarm) -> int | None:
    lists = {"causes": json.dumps(sorted(alarm.causes)), "sensors": json.dumps(alarm.sensors)}
    words = {"title": pack_text(alarm.title), "message": pack_text(alarm.message)}
    return db.execute(_WRITE, vars(alarm) | lists | words).lastrowid


def _find_alarm(db: sqlite3.Connection, id: int) -> Alarm:
    if not (row := db.execute("SELECT * FROM alarms WHERE id = ?", [str(id)]).fetchone()):
        raise NotFoundError(say("There is no alarm number {number}.", number=id))
    return _read_alarm(row)


def _read_series(db: sqlite3.Connection, key: Key, since: int = _LAST_ID) -> list[Alarm]:
    """Of breaches, only those that are shown or are from the day `since` on."""
    query = f"SELECT * FROM alarms WHERE {_OF_KEY} AND ({_SHOWN} OR day <= 0 OR day >= ?) ORDER BY day"
    return [_read_alarm(row) for row in db.execute(query, [*key, since])]


def _read_event(row: tuple[Any, ...], deliveries: list[Delivery]) -> Event:
    event = Event._make((*row, deliveries))
    return event._replace(
        happening=Happening(event.happening),
        ending=Ending(event.ending) if event.ending else None,
        person=unpack_text(event.person),
        title=unpack_text(event.title),
        message=unpack_text(event.message),
    )


def _read_alarm(row: tuple[Any, ...]) -> Alarm:
    stored = dict(zip(_FIELDS, row, strict=True))
    stored |= {name: bool(stored[name]) for name in ("active", "acknowledged", "covered")}
    stored |= {name: unpack_text(stored[name]) for name in ("title", "message")}
    stored |= {
        "kind": AlarmKind(stored["kind"]),
        "causes": frozenset(json.loads(stored["causes"])),
        "sensors": tuple(json.loads(stored["sensors"])),
        "ending": stored["ending"] and Ending(stored["ending"]),
    }
    return Alarm(**stored)
