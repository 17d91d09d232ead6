"""What an alarm is about, and whether that is so now."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple
from zlib import crc32

from clearwell.language import say
from clearwell.live.config.alarms import Group
from clearwell.timeutils import DAY, FOREVER

# For this long after it could be known, a breach is told even if it is over. Anything older is history.
SAMPLE_NEWS, INSTRUMENT_NEWS = 35 * DAY, 2 * DAY

# Whose an alarm is. Any other scope is a sensor's name, which is never empty and holds no colon.
PERMIT, SERVICE = "", "service:"
_TAG, _CONNECTION = "tag:", "connection:"

JUDGED = say("Its results of the last ten days can be judged. Earlier ones may still lack a verdict.")


def name_tag_scope(tag: int) -> str:
    return f"{_TAG}{tag}"


def name_connection_scope(connection: str) -> str:
    return f"{_CONNECTION}{connection}"


def name_unjudged(limit: str) -> str:
    return say("Cannot tell whether the limit is kept: {limit}", limit=limit)


def mark_values(day: int, numbers: Iterable[float], flags: Iterable[int]) -> list[int]:
    """A cause for each of a day's results, by its value and whatever its time."""
    values = sorted(f"{number:.6g} {flag}" for number, flag in zip(numbers, flags, strict=True))
    return [day + crc32(f"{place} {value}".encode()) for place, value in enumerate(values)]


class AlarmKind(StrEnum):
    """The database stores these codes, and programs read them."""

    MEASURED = "measured breach"
    LIKELY = "likely breach"
    DISAGREES = "analyser disagrees"
    STOPPED = "readings stopped"
    PERMIT_BREACHED = "permit breached"
    PERMIT_AT_RISK = "permit at risk"
    TAG_LOST = "tag lost"
    UNJUDGED = "limit not judged"
    SOURCE_FAILED = "source failed"
    STORAGE_FAILED = "storage failed"

    @property
    def group(self) -> Group:
        if self in (AlarmKind.MEASURED, AlarmKind.PERMIT_BREACHED):
            return Group.BREACHES
        return Group.WARNINGS if self in (AlarmKind.LIKELY, AlarmKind.PERMIT_AT_RISK) else Group.BLIND_SPOTS


class Key(NamedTuple):
    """What is watched. It has one alarm or, if it is a limit that is breached, one for each day."""

    scope: str
    kind: AlarmKind
    subject: str = ""  # the side of a bound, or the name of a permit's limit or of a source

    @property
    def tag(self) -> int | None:
        return int(self.scope.removeprefix(_TAG)) if self.scope.startswith(_TAG) else None

    @property
    def sensor(self) -> str | None:
        return self.scope if self.scope and ":" not in self.scope else None


class Breach(NamedTuple):
    """One day's results beyond a limit, or a longer period that began on that day."""

    day: int
    stands: bool | None  # no recovery has followed it; None if its results no longer tell
    message: str
    causes: frozenset[int]  # a number for each of its results
    is_recent: bool
    excess: float = 0.0  # how far its figure lies beyond the limit; 0 while that may grow by itself
    results: int = 0  # that the figure is of; 0 where a further one that makes it worse is news
    covered: bool = False  # the permit's alarm has just told people of it


@dataclass(frozen=True)
class Condition:
    key: Key
    active: bool | None  # None where nothing can be told, which leaves the alarm as it is
    title: str = ""
    message: str = ""  # how things are now
    causes: frozenset[int] = frozenset()  # the times of what would raise it, and is still news
    cause_message: str = ""  # on the latest of them
    renews: bool = False  # a new cause raises it again, even while it stands
    sensors: tuple[str, ...] = ()  # that it touches
    basis: str = ""  # the limit by which it is judged
    judged_since: int = FOREVER  # a cause from this time on that is gone has been corrected
    covered: bool = False  # another alarm tells people of its cause
    is_new_limit: bool = False  # so that breaches from before it was set are history
    breaches: tuple[Breach, ...] = ()  # oldest first
