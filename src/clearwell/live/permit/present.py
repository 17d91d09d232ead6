"""The moment as of which the record is judged, when this computer's clock may have been set back."""

from clearwell.language import say
from clearwell.live.record.record import Record
from clearwell.live.record.rows import Mark, find_local_times
from clearwell.live.record.tags import Tag
from clearwell.live.record.times import CLOCK_SKEW
from clearwell.timeutils import DAY, FOREVER, HOUR, NEVER, format_time, plant_time

_LEEWAY = HOUR + CLOCK_SKEW  # one hour comes twice in autumn
_FAR_AHEAD = 35 * DAY  # more than lies between monthly samples


class Present:
    """No result is stored before its time, so one that lies ahead shows a clock that is or was wrong."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._found: tuple[object, int] = None, NEVER

    def now(self) -> int:
        """By the clock, or by the newest result if the clock is behind that."""
        return max(self._record.now(), self._find_ahead())

    def describe_doubt(self) -> str:
        """Empty unless the clock is behind the record."""
        return _describe(self._find_ahead())

    def _find_ahead(self) -> int:
        record, (basis, ahead) = self._record, self._found
        hour, version = record.now() // HOUR, record.version
        # An edit can take away what lies ahead, but cannot add to it.
        if basis != (hour, version if ahead != NEVER else None):
            measured = (tag for tag in record.tags if not tag.parts)
            ahead = max((_find_newest_ahead(record, tag) for tag in measured), default=NEVER)
            self._found = (hour, version if ahead != NEVER else None), ahead
        return ahead


def describe_clock_doubt(record: Record, tag: Tag) -> str:
    """As `Present.describe_doubt`, by one tag alone."""
    return _describe(_find_newest_ahead(record, tag))


def find_last_believed(record: Record, tag: Tag) -> int:
    """The time after which a tag's readings are the trace of a clock that was fast; mostly `FOREVER`.

    Those lie far ahead, and cover less time than the readings up to now.
    """
    latest = plant_time(record.clock(), tag.timezone) + _LEEWAY
    if not (record.read_newest(tag).times > latest + _FAR_AHEAD).any():
        return FOREVER
    ahead = record.read(tag, latest).times
    if not len(ahead) or ahead[0] <= latest + _FAR_AHEAD:
        return FOREVER
    has_longer_past = len(record.read_newest(tag, last=latest - _LEEWAY - int(ahead[-1] - ahead[0])).times)
    return latest if has_longer_past else FOREVER


def _describe(ahead: int) -> str:
    if ahead == NEVER:
        return ""
    return say(
        "The record holds readings up to {time}, which this computer's clock has not reached. "
        "Set the clock right or, if it is right, withdraw those readings.",
        time=format_time(ahead),
    )


def _find_newest_ahead(record: Record, tag: Tag) -> int:
    latest = plant_time(record.clock(), tag.timezone) + _LEEWAY
    if not (record.read_newest(tag).times > latest).any():
        return NEVER
    rows = record.read_newest_rows(tag, 1, find_last_believed(record, tag), Mark.PLAN | Mark.RECALLED)
    newest = int(find_local_times(rows, tag.timezone).max(initial=NEVER))
    return newest if newest > latest else NEVER
