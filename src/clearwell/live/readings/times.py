"""The times of readings: where each is stored, and which cannot have come yet."""

import re
from datetime import timedelta

from clearwell.records import parse_time
from clearwell.sensor import Sensor
from clearwell.sensor.data.dates import date_offset
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import (
    DAY,
    EPOCH,
    FOREVER,
    HOUR,
    MINUTE,
    NEVER,
    SECOND,
    format_time,
    plant_time,
    zone,
)

CLOCK_SKEW = 10 * MINUTE  # how far ahead of this machine's clock a reading may be

_TICK = timedelta(microseconds=1)
_DATE = re.compile(r"\s*\d{4}-?\d\d-?\d\d\s*")
_OFFSET = re.compile(r"(?i)\d[T ][\d:.,]+(?:Z|[+-]\d)")


def sampling_times(text: str, sensor: Sensor) -> tuple[int, int]:
    """The first and last time of the results that `text` names. A daily result's date names its whole day."""
    time = place_time(parse_time(text, sensor.conventions.timezone), text, sensor.task.target, sensor.task)
    whole_day = sensor.task.target.daily and time % DAY == 0
    return time, (time + DAY - 1 if whole_day else time)


def parse_range(since: str | None, until: str | None, timezone: str) -> tuple[int, int]:
    """The first and last time of a range, either end of which may be open. A last date counts whole."""
    first = parse_time(since, timezone) if since else NEVER
    if not until:
        return first, FOREVER
    last = parse_time(until, timezone)
    return first, (last + DAY - 1 if _DATE.fullmatch(until) else last)


def latest_time(now: float, timezone: str) -> int:
    """The latest time that a measurement can have at the instant `now`."""
    # In the hour after the clocks go back, a reading from just before seems to lie ahead.
    return max(plant_time(now, timezone), plant_time(now - 3600, timezone) + HOUR) + CLOCK_SKEW


def describe_future(time: int, now: float, timezone: str) -> str:
    return (
        f"{format_time(time)} is in the future: it is now {format_time(plant_time(now, timezone))} in "
        f"{timezone}. Check the date, and the sender's clock and time zone."
    )


def find_folds(time: int, text: str, timezone: str, now: float) -> tuple[int, ...] | None:
    """If `time` comes twice, the passes that it may belong to, going by its offset or else by the clock."""
    local, place = EPOCH + time * _TICK, zone(timezone)
    offsets = [(place.utcoffset(local.replace(fold=fold)) or timedelta()) // _TICK for fold in (0, 1)]
    if offsets[0] <= offsets[1]:
        return None
    if _OFFSET.search(text):
        return (offsets.index(time - parse_time(text, "UTC")),)
    return (0,) if now * SECOND + CLOCK_SKEW < time - offsets[1] else (0, 1)


def place_time(time: int, text: str, signal: Signal, task: Task) -> int:
    """A composite is stored under its date. A running signal's date stands for the step of that date."""
    if task.composite and signal == task.target:
        return time - time % DAY
    if task.grid.daily and not signal.daily and _DATE.fullmatch(text):
        return time + date_offset(task)
    return time
