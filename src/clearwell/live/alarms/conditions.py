"""What an alarm is about, and whether that is so now."""

from dataclasses import dataclass
from enum import StrEnum

from clearwell.timeutils import DAY

# For this long after it could be known, a breach is told even if it is over. Anything older is history.
SAMPLE_NEWS, INSTRUMENT_NEWS = 35 * DAY, 2 * DAY


class Kind(StrEnum):
    MEASURED = "measured breach"
    LIKELY = "likely breach"
    DISAGREES = "analyser disagrees"
    STOPPED = "readings stopped"
    PERMIT_BREACHED = "permit breached"
    PERMIT_AT_RISK = "permit at risk"


@dataclass(frozen=True)
class Condition:
    kind: Kind
    subject: str
    active: bool | None  # None where nothing can be told, which leaves the alarm as it is
    title: str = ""
    message: str = ""  # how things are now
    causes: frozenset[int] = frozenset()  # the times of what would raise it, and is still news
    cause_message: str = ""  # on the latest of them
    renews: bool = False  # a new cause raises it again, even while it stands
