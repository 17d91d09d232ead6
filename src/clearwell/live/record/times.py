"""Instants in UTC and times on the plant's clock, and the times that people and programs write."""

import re
from bisect import bisect_left
from datetime import datetime
from functools import cache
from itertools import pairwise

import numpy as np

from clearwell.arrays import Ints
from clearwell.language import say
from clearwell.timeutils import (
    DAY,
    FOREVER,
    MINUTE,
    NEVER,
    SECOND,
    WEEK,
    YEARS,
    format_time,
    parse_time,
    plant_time,
    zone,
)

CLOCK_SKEW = 10 * MINUTE  # how far ahead of this machine's clock a reading may be
EARLIEST, LATEST = (
    np.array([f"{YEARS[0]}-01-01", f"{YEARS[-1]}-12-31"], "datetime64[us]").astype(int).tolist()
)

RUNNING_GAP = DAY // 4  # readings that come so often are no day's samples

_TELLING_GAPS = 5
_DATE = re.compile(r"\s*\d{4}-?\d\d-?\d\d\s*")
_OFFSET = re.compile(r"(?i)\d[T ][\d:.,]+(?:Z|[+-]\d)")


def to_wall_clock(instants: Ints, timezone: str) -> Ints:
    changes, offsets = _list_clock_changes(timezone)
    return np.asarray(instants + offsets[changes.searchsorted(instants, "right")])


def to_instants(times: Ints, timezone: str) -> tuple[Ints, Ints]:
    """The earliest and latest instant of each time. They differ in the hour that comes twice."""
    changes, offsets = _list_clock_changes(timezone)
    before, after = ((changes + each).searchsorted(times, "right") for each in (offsets[:-1], offsets[1:]))
    return times - offsets[before], times - offsets[after]


def are_near_clock_change(first: int, last: int, timezone: str) -> bool:
    """Whether the clocks change within a day of these instants, or between them."""
    changes, _ = _list_clock_changes(timezone)
    return bool(changes.searchsorted(first - DAY) < changes.searchsorted(last + DAY))


def find_pace(times: Ints) -> float:
    """The usual gap between the sorted `times`. It is infinite for a single one."""
    gaps = np.diff(times)
    return float(np.median(gaps[gaps > 0])) if gaps.any() else np.inf


def are_samples(times: Ints) -> bool | None:
    """Whether they lie as far apart as a laboratory's. One time does not tell."""
    pace = find_pace(times)
    return None if pace == np.inf else pace > RUNNING_GAP


def are_running(times: Ints) -> bool:
    """Whether they are no samples, and too many for a few that were taken on one day."""
    return len(times) > _TELLING_GAPS and are_samples(times) is False


def have_same_clocks(timezone: str, other: str) -> bool:
    """As Europe/Madrid and Europe/Paris have, whatever they did long ago."""
    recent = np.arange(np.datetime64("2015", "us").astype(int), LATEST, WEEK)
    return timezone == other or np.array_equal(to_wall_clock(recent, timezone), to_wall_clock(recent, other))


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def has_offset(text: str) -> bool:
    return bool(_OFFSET.search(text))


def parse_range(since: str | None, until: str | None, timezone: str) -> tuple[int, int]:
    """The first and last time of a range, either end of which may be open. A last date counts whole."""
    first = parse_time(since, timezone) if since else NEVER
    if not until:
        return first, FOREVER
    last = parse_time(until, timezone)
    return first, (last + DAY - 1 if is_date(until) else last)


def describe_future(time: int, now: float, timezone: str) -> str:
    return say(
        "{time} is in the future: it is now {now} in {zone}. Check the date, and the sender's clock and "
        "time zone.",
        time=format_time(time),
        now=format_time(plant_time(now, timezone)),
        zone=timezone,
    )


@cache
def _list_clock_changes(timezone: str) -> tuple[Ints, Ints]:
    """The instants at which the clocks change, and their offset from UTC before, between and after them."""
    place = zone(timezone)

    def find_offset(second: int) -> float:
        offset = datetime.fromtimestamp(max(second, 0), place).utcoffset()  # Windows knows nothing earlier
        return offset.total_seconds() if offset else 0

    weeks = {second: find_offset(second) for second in range(0, LATEST // SECOND, WEEK // SECOND)}
    changes = [
        start + bisect_left(range(start, end), True, key=lambda second: find_offset(second) != weeks[start])
        for start, end in pairwise(weeks)
        if weeks[start] != weeks[end]
    ]
    offsets = [find_offset(second) for second in (0, *changes)]
    return np.array(changes, np.int64) * SECOND, np.array(offsets, np.int64) * SECOND
