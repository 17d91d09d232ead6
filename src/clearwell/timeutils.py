"""Times and durations. Both are whole microseconds; a time counts from 1970 on the plant's wall clock."""

import re
from datetime import datetime, timedelta
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import name_option, say, say_as

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

NEVER = -(2**62)  # before every time
FOREVER = 2**62  # after every time

LONGEST_DURATION = 3660 * DAY
YEARS = range(1901, 2200)  # a spreadsheet shows an empty date as 1899 or 1900
EPOCH = datetime(1970, 1, 1)

_UNITS = {
    WEEK: ("w", "week", "weeks"),
    DAY: ("d", "day", "days", "天"),
    HOUR: ("h", "hr", "hrs", "hour", "hours", "小时"),
    MINUTE: ("min", "m", "mins", "minute", "minutes", "分钟"),
    SECOND: ("s", "sec", "second", "seconds", "秒"),
}


def parse_duration(text: str, option: str) -> int:
    """The length of `text`, such as "5d" or "90min". `option` names its place in an error."""
    match = re.fullmatch(r"\s*(\d{1,12}(?:\.\d+)?)\s*(\D+?)\s*", str(text))
    for unit, spellings in _UNITS.items():
        if match and match[2].lower() in spellings and float(match[1]) * unit <= LONGEST_DURATION:
            return round(float(match[1]) * unit)
    raise ClearwellError(
        say(
            '{option}: "{text}" is not a duration of up to ten years. Write a number and a unit, '
            "such as 5d, 6h or 15min.",
            option=name_option(option),
            text=text,
        )
    )


def format_duration(length: int) -> str:
    """The shortest spelling that `parse_duration` reads back."""
    if length % DAY == 0:
        return say_as("duration", "{days}d", days=length // DAY)
    if length % HOUR == 0:
        return say_as("duration", "{hours}h", hours=length // HOUR)
    if length % MINUTE == 0:
        return say_as("duration", "{minutes}min", minutes=length // MINUTE)
    return say_as("duration", "{seconds}s", seconds=f"{length / SECOND:.6f}".rstrip("0").rstrip("."))


def format_time(time: int) -> str:
    """ISO 8601, in every language: the date alone at midnight, seconds only where there are some."""
    text = str(np.datetime64(int(time), "us").astype("datetime64[s]")).replace("T", " ")
    return text.removesuffix(":00").removesuffix(" 00:00")


@cache
def zone(name: str) -> ZoneInfo:
    """In any case of letters. Its `key` is the proper spelling, which Windows' files would not insist on."""
    spellings = {known.casefold(): known for known in _list_zones()}
    if name.casefold() not in spellings:
        raise ClearwellError(
            say(
                '{--timezone}: "{name}" is not a time zone. '
                "Write one such as Europe/Madrid, Asia/Shanghai or UTC.",
                name=name,
            )
        )
    return ZoneInfo(spellings[name.casefold()])


def _list_zones() -> list[str]:
    return files("tzdata").joinpath("zones").read_text("utf-8").split()


def plant_time(instant: float, timezone: str) -> int:
    """What the plant's wall clock shows `instant` seconds after 1970 began in UTC."""
    local = datetime.fromtimestamp(instant, zone(timezone)).replace(tzinfo=None)
    return (local - EPOCH) // timedelta(microseconds=1)


def parse_time(text: str, timezone: str) -> int:
    """One ISO 8601 time on the plant's wall clock. A time with an offset is converted to `timezone`."""
    plain, day_end = re.subn(
        r"(?<=[T ])24(?=:00(?::00(?:\.0+)?)?(?:[Z+-]|$))", "00", str(text).strip().upper()
    )
    try:
        time = datetime.fromisoformat(plain)
    except ValueError:
        time = None
    if time is None or time.year not in YEARS:
        raise ClearwellError(
            say(
                '"{text}" is not a time between the years {first} and {last}. '
                "Write it as 2025-03-04T08:30, or with an offset as 2025-03-04T08:30+01:00.",
                text=str(text)[:80],
                first=YEARS[0],
                last=YEARS[-1],
            )
        )
    time += timedelta(days=day_end)
    if time.tzinfo:
        time = time.astimezone(zone(timezone)).replace(tzinfo=None)
    return (time - EPOCH) // timedelta(microseconds=1)
