"""The stretches of time that a limit is judged over. Each includes its start, and not its end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, get_args

import numpy as np

from clearwell.arrays import Bools, Ints
from clearwell.errors import ClearwellError
from clearwell.language import ENGLISH, join_items, join_sentences, say, translate
from clearwell.messages import suggest
from clearwell.timegrid import find_starts
from clearwell.timeutils import DAY, HOUR, WEEK, format_duration, parse_duration

SAMPLE = "sample"
LONG_PERIODS = ("week", "month", "quarter", "year")
CALENDAR_PERIODS = ("day", *LONG_PERIODS)

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]

_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_FIRST_MONDAY = 4 * DAY  # of 1970


@dataclass(frozen=True)
class Periods:
    starts: Ints
    ends: Ints

    @classmethod
    def around(cls, times: Ints, length: int) -> Self:
        """The days, or hours, that hold the sorted `times`."""
        starts = times - times % length
        starts = starts[find_starts(starts)]
        return cls(starts, starts + length)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Bools | Ints | slice) -> Self:
        return type(self)(self.starts[rows], self.ends[rows])

    def count(self, times: Ints) -> Ints:
        """How many of the sorted `times` lie in each period."""
        return np.searchsorted(times, self.ends) - np.searchsorted(times, self.starts)

    def touch(self, months: Sequence[int]) -> Bools:
        """Which periods lie, at least in part, in one of `months`."""
        first, last = _count_months(self.starts), _count_months(self.ends - 1)
        return np.asarray(np.any([first + (month - 1 - first) % 12 <= last for month in months], axis=0))


def check_period(text: str) -> str:
    """The one spelling of a period. Raises `ValueError` for what is none."""
    names = (SAMPLE, *CALENDAR_PERIODS)
    if text.lower() in names:
        return text.lower()
    try:
        length = parse_duration(text, "period")
    except ClearwellError:
        raise ValueError(
            join_sentences(
                say('it must be {names}, or a rolling one such as "30d".', names=join_items(names)),
                suggest(text, names),
            )
        ) from None
    if not length or length % HOUR:
        raise ValueError(say('a rolling period is whole days or hours, such as "30d" or "4h".'))
    return translate(format_duration(length), ENGLISH)


def is_rolling(period: str) -> bool:
    return period != SAMPLE and period not in CALENDAR_PERIODS


def has_whole_days(period: str) -> bool:
    return period in CALENDAR_PERIODS or (is_rolling(period) and not parse_duration(period, "period") % DAY)


def list_periods(period: str, week_starts: Weekday, first: int, now: int) -> Periods:
    """From the period that holds the time `first` to the one that runs until `now` or beyond."""
    if is_rolling(period):
        return _list_rolling(parse_duration(period, "period"), first, now)
    if months := _MONTHS_IN.get(period):
        earliest, latest = _count_months(np.array([first, now - 1])) // months
        edges = _start_months(np.arange(earliest, latest + 2) * months)
    else:
        length = WEEK if period == "week" else DAY
        origin = _FIRST_MONDAY + get_args(Weekday).index(week_starts) * DAY
        edges = np.arange(first - (first - origin) % length, now + length, length)
    return Periods(edges[:-1], edges[1:])


def are_within(times: Ints, starts: Ints, length: int) -> Bools:
    """Which lie in one of the days, or hours, with these sorted `starts`."""
    return np.asarray(
        np.searchsorted(starts, times, "right") > np.searchsorted(starts, times - length, "right")
    )


def in_months(times: Ints, months: Sequence[int] | None) -> Bools:
    return np.isin(_count_months(times) % 12 + 1, months) if months else np.ones(len(times), bool)


def _list_rolling(length: int, first: int, now: int) -> Periods:
    """One ends each day or hour, once the records are long enough to fill it.

    One more looks ahead: to the end of the month, but by no more than half its length.
    """
    step = HOUR if length % DAY else DAY
    latest = now + -now % step
    ends = np.arange(min(first - first % step + length, latest), latest + 1, step)
    month_end = int(_start_months(_count_months(np.array([latest])) + 1)[0])
    ahead = min(month_end, latest + length // step // 2 * step)
    ends = np.append(ends, ahead) if ahead > latest else ends
    return Periods(ends - length, ends)


def _count_months(times: Ints) -> Ints:
    """Whole months since 1970 began."""
    return times.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)


def _start_months(months: Ints) -> Ints:
    return months.astype("datetime64[M]").astype("datetime64[us]").astype(np.int64)
