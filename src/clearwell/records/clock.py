"""Times and durations. Both are whole microseconds; a time counts from 1970 on the plant's wall clock."""

import re

import numpy as np

from clearwell.errors import ClearwellError

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

LONGEST_DURATION = 3660 * DAY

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
        f'{option}: "{text}" is not a duration of up to ten years. Write a number and a unit, '
        "such as 5d, 6h or 15min."
    )


def format_duration(length: int) -> str:
    """The shortest spelling that `parse_duration` reads back."""
    for unit in (DAY, HOUR, MINUTE):
        if length % unit == 0:
            return f"{length // unit}{_UNITS[unit][0]}"
    return f"{length / SECOND:.6f}".rstrip("0").rstrip(".") + "s"


def format_time(time: int) -> str:
    """A time as a message gives it: the date alone at midnight, seconds only where there are some."""
    text = str(np.datetime64(int(time), "us").astype("datetime64[s]")).replace("T", " ")
    return text.removesuffix(":00").removesuffix(" 00:00")
