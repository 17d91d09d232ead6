"""An alarm's life, as ISA-18.2 has it. Each change gives the alarm as it then is, and what happened."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from clearwell.language import join_sentences, say, say_as
from clearwell.live.alarms.conditions import AlarmKind, Condition, Key
from clearwell.live.config.alarms import Group


class AlarmState(StrEnum):
    """Most urgent first. The database and programs get these values, as they do those of the next two."""

    UNACKNOWLEDGED = "unacknowledged"
    ACKNOWLEDGED = "acknowledged"
    RETURNED = "cleared, unacknowledged"
    SHELVED = "shelved"
    NORMAL = "normal"


class Happening(StrEnum):
    RAISED = "raised"
    CLEARED = "cleared"
    ENDED = "ended"  # with neither a recovery nor a correction
    ESCALATED = "escalated"
    ACKNOWLEDGED = "acknowledged"
    SHELVED = "shelved"
    UNSHELVED = "unshelved"
    TEST = "test"
    SUMMARY = "summary"

    @property
    def label(self) -> str:
        return _HAPPENINGS[self]


class Ending(StrEnum):
    """Why an alarm no longer stands."""

    RECOVERED = "recovered"
    CORRECTED = "corrected"
    LIMIT_CHANGED = "limit changed"
    UNWATCHED = "no longer watched"

    @property
    def happening(self) -> Happening:
        return Happening.CLEARED if self in (Ending.RECOVERED, Ending.CORRECTED) else Happening.ENDED

    @property
    def label(self) -> str:
        return _ENDINGS[self][0]

    @property
    def sentence(self) -> str:
        return _ENDINGS[self][1]


_STATES = {
    AlarmState.UNACKNOWLEDGED: say_as("alarm", "Unacknowledged"),
    AlarmState.ACKNOWLEDGED: say_as("alarm", "Acknowledged"),
    AlarmState.SHELVED: say_as("alarm", "Shelved"),
    AlarmState.NORMAL: say_as("alarm", "Normal"),
}
_HAPPENINGS = {
    Happening.RAISED: say_as("alarm", "Raised"),
    Happening.CLEARED: say_as("alarm", "Cleared"),
    Happening.ENDED: say_as("alarm", "Ended"),
    Happening.ESCALATED: say_as("alarm", "Escalated"),
    Happening.ACKNOWLEDGED: say_as("alarm", "Acknowledged"),
    Happening.SHELVED: say_as("alarm", "Shelved"),
    Happening.UNSHELVED: say_as("alarm", "Unshelved"),
    Happening.TEST: say_as("alarm", "Test"),
    Happening.SUMMARY: say("Daily summary"),
}
_ENDINGS = {  # only a recovery is called cleared
    Ending.RECOVERED: (say_as("alarm", "Cleared"), say("It is over.")),
    Ending.CORRECTED: (
        say_as("alarm", "Corrected"),
        say("This is a correction, not a recovery: the values that raised it were changed or withdrawn."),
    ),
    Ending.LIMIT_CHANGED: (
        say_as("alarm", "Limit changed"),
        say("Its limit or its setting was changed. That is no recovery."),
    ),
    Ending.UNWATCHED: (
        say_as("alarm", "No longer watched"),
        say("It is no longer watched, whatever its value. That is no recovery."),
    ),
}


@dataclass(frozen=True)
class Alarm:
    """It was raised, and is shelved until, so many seconds after 1970 began in UTC."""

    id: int | None
    scope: str
    kind: AlarmKind
    subject: str
    day: int = 0  # of a breach
    title: str = ""
    message: str = ""
    active: bool = False
    acknowledged: bool = True
    raised: float = 0.0
    shelved_until: float | None = None
    causes: frozenset[int] = frozenset()
    sensors: tuple[str, ...] = ()
    basis: str | None = ""  # None for one that schema 2 left, until it is first judged
    ending: Ending | None = None
    covered: bool = False  # only programs see it, since another alarm tells people of its cause
    excess: float = 0.0  # as those of its `Breach`
    results: int = 0

    @property
    def key(self) -> Key:
        return Key(self.scope, self.kind, self.subject)

    @property
    def is_heard(self) -> bool:
        """It stands, and people know of it."""
        return self.active and not self.covered

    @property
    def state(self) -> AlarmState:
        if self.shelved_until is not None:
            return AlarmState.SHELVED
        if self.active:
            return AlarmState.ACKNOWLEDGED if self.acknowledged else AlarmState.UNACKNOWLEDGED
        return AlarmState.NORMAL if self.acknowledged else AlarmState.RETURNED

    @property
    def state_label(self) -> str:
        if self.state is AlarmState.RETURNED:
            return say("{ending}, unacknowledged", ending=(self.ending or Ending.RECOVERED).label)
        return _STATES[self.state]


class Transition(NamedTuple):
    alarm: Alarm
    happening: Happening | None = None  # None for a change that is no event, such as a newer figure
    message: str = ""  # the event's, if it is not the alarm's
    is_told: bool = False  # to people, unless the alarm is shelved

    @property
    def reaches_people(self) -> bool:
        return self.is_told and self.alarm.state is not AlarmState.SHELVED


def follow_condition(alarm: Alarm, condition: Condition, now: float) -> list[Transition]:
    """What came and went between two looks is raised and then cleared, so that it is still told."""
    if condition.active is None:
        return []
    # Schema 2 chose its causes by other rules, so a difference from those is no news.
    is_news = alarm.basis is not None and bool(condition.causes - alarm.causes)
    if not alarm.active:
        raises = is_news or condition.active
    elif alarm.covered:
        # A silence is told as soon as no other alarm explains it, and a warning only for a new cause.
        is_due = is_news or not condition.causes or alarm.kind is AlarmKind.STOPPED
        raises = condition.active and not condition.covered and is_due
    else:
        raises = is_news and condition.renews
    judged = judge_anew(alarm, condition)
    if raises:
        message = condition.message if condition.active else condition.cause_message
        raised = raise_alarm(replace(judged, covered=condition.covered and not alarm.is_heard), message, now)
        return (
            [raised] if condition.active else [raised, end(raised.alarm, Ending.RECOVERED, condition.message)]
        )
    if alarm.active and not condition.active:
        return [end(judged, find_ending(alarm, condition, condition.causes), condition.message)]
    if alarm.active:
        judged = replace(judged, message=condition.message)
    return [Transition(judged)] if alarm.id and judged != alarm else []


def judge_anew(alarm: Alarm, condition: Condition) -> Alarm:
    """A standing alarm keeps the title that people know it by, when its condition ends."""
    title = (condition.title if condition.active or not alarm.active else "") or alarm.title
    sensors = condition.sensors or alarm.sensors
    return replace(alarm, title=title, causes=condition.causes, sensors=sensors, basis=condition.basis)


def find_ending(alarm: Alarm, condition: Condition, causes: frozenset[int]) -> Ending:
    """Why `alarm` stands no longer, now that it has these `causes`."""
    if alarm.basis not in (None, condition.basis):
        return Ending.LIMIT_CHANGED
    latest = max(alarm.causes, default=None)
    is_gone = latest is not None and latest >= condition.judged_since and latest not in causes
    return Ending.CORRECTED if is_gone and alarm.basis is not None else Ending.RECOVERED


def raise_alarm(alarm: Alarm, message: str, now: float) -> Transition:
    alarm = replace(alarm, message=message, active=True, acknowledged=False, raised=now, ending=None)
    return Transition(alarm, Happening.RAISED, is_told=not alarm.covered)


def end(alarm: Alarm, ending: Ending, latest: str = "") -> Transition:
    """A breach keeps its own date and value. `latest` says how things are now."""
    reason = "" if ending is Ending.RECOVERED else ending.sentence
    ended = replace(alarm, active=False, acknowledged=alarm.acknowledged or alarm.covered, ending=ending)
    if latest and alarm.kind.group is not Group.BREACHES:
        ended, message = replace(ended, message=latest), join_sentences(reason, latest)
    else:
        cause = say("It was raised by this: {message}", message=alarm.message)
        message = join_sentences(
            reason, cause, latest and say("The latest is this: {message}", message=latest)
        )
    return Transition(ended, ending.happening, message, is_told=not alarm.covered)


def acknowledge(alarm: Alarm, *, again: bool = False) -> list[Transition]:
    if alarm.acknowledged and not again:
        return []
    return [Transition(replace(alarm, acknowledged=True), Happening.ACKNOWLEDGED)]


def shelve(alarm: Alarm, until: float) -> list[Transition]:
    return [Transition(replace(alarm, shelved_until=until), Happening.SHELVED)]


def unshelve(alarm: Alarm, now: float) -> list[Transition]:
    """One that still stands is raised anew. One that came and went on the shelf waits to be acknowledged."""
    if alarm.shelved_until is None:
        return []
    alarm = replace(alarm, shelved_until=None)
    changes = [Transition(alarm, Happening.UNSHELVED)]
    return [*changes, raise_alarm(alarm, alarm.message, now)] if alarm.active else changes


def tell_ends_once(changes: list[Transition]) -> list[Transition]:
    """One recovery ends the breaches of several days, and people hear of it with the last."""
    last = {change.alarm.ending: place for place, change in enumerate(changes) if change.is_told}
    return [
        change._replace(is_told=change.is_told and last[change.alarm.ending] == place)
        if change.alarm.ending not in (None, Ending.CORRECTED)
        else change
        for place, change in enumerate(changes)
    ]


def tell_last(changes: list[Transition]) -> list[Transition]:
    last = next((change for change in reversed(changes) if change.is_told), None)
    return [change._replace(is_told=change is last) for change in changes]
