"""A task as the user words it."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from numbers import Real

from clearwell.errors import ClearwellError
from clearwell.language import name_option, say
from clearwell.timeutils import DAY, HOUR, MINUTE, format_duration, parse_duration

MAX_HORIZONS = 12
MAX_FALSE_ALARMS = 1000

_TIME_OF_DAY = re.compile(r"(\d{1,2})(?:[:：]([0-5]\d)(?::00)?)?")


@dataclass(frozen=True)
class Request:
    """Lists may be one text, separated by commas."""

    target: str
    inputs: str | Sequence[str] | None = None
    delay: str | None = None
    horizon: str | Sequence[str] | None = None
    every: str | None = None
    limit: float | None = None
    floor: float | None = None
    ahead: str | Sequence[str] | None = None
    composite: str | None = None
    false_alarms: float | None = None

    @property
    def horizons(self) -> tuple[int, ...]:
        """From the nearest; (0,) for a soft sensor."""
        lengths = {parse_length(text, "--horizon") for text in split_list(self.horizon or ())}
        return tuple(sorted(lengths)) or (0,)

    @property
    def day_end(self) -> int:
        """How long after the start of its date a dated result's 24 hours end."""
        if not self.composite:
            return DAY
        match = _TIME_OF_DAY.fullmatch(str(self.composite).strip())
        if not match or (end := int(match[1]) * HOUR + int(match[2] or 0) * MINUTE) > DAY:
            raise ClearwellError(
                say(
                    '{--composite}: "{text}" is not a time of day. Give the time at which the sampler '
                    "ends its 24 hours, such as 08:00.",
                    text=self.composite,
                )
            )
        return end

    def check(self) -> None:
        """Refuse what would be wrong with any table."""
        if self.delay:
            parse_length(self.delay, "--delay", allow_zero=bool(self.horizon))
        every = parse_length(self.every, "--every") if self.every else DAY
        if len(self.horizons) > MAX_HORIZONS:
            raise ClearwellError(say("{--horizon}: give at most {most} horizons.", most=MAX_HORIZONS))
        if self.ahead and not self.horizon:
            raise ClearwellError(
                say("{--ahead} is for a forecast. Give a {--horizon} too, or leave {--ahead} out.")
            )
        _ = self.day_end  # refuses what is no time of day
        if self.composite and every != DAY:
            raise ClearwellError(say("{--composite} makes steps of one day. Leave {--every} out."))
        for option, value in (("--limit", self.limit), ("--floor", self.floor)):
            if value is not None and not (isinstance(value, Real) and math.isfinite(value)):
                raise ClearwellError(
                    say(
                        "{option} must be a finite number, not {value}.",
                        option=name_option(option),
                        value=repr(value),
                    )
                )
        if self.false_alarms is not None:
            check_false_alarms(self.false_alarms, "--false-alarms")
        if self.limit is not None and self.floor is not None and self.floor >= self.limit:
            raise ClearwellError(
                say(
                    "{--floor} {floor} must be below {--limit} {limit}.",
                    floor=float(self.floor),
                    limit=float(self.limit),
                )
            )


def check_false_alarms(count: object, option: str) -> None:
    if not (isinstance(count, Real) and 0 <= float(count) <= MAX_FALSE_ALARMS):
        raise ClearwellError(
            say(
                "{option} must be a number of false alarms a month from 0 to {most}, not {value}.",
                option=name_option(option),
                most=MAX_FALSE_ALARMS,
                value=repr(count),
            )
        )


def split_list(items: object, is_whole: Callable[[str], object] = lambda text: False) -> list[str]:
    """One item or several, each split at its commas unless it `is_whole` as it stands."""
    parts = []
    for item in items if isinstance(items, Iterable) and not isinstance(items, str) else [items]:
        text = " ".join(_as_text(item).splitlines())
        if is_whole(text):
            parts.append(text)
        else:
            parts += next(csv.reader([text.replace("，", ",")], skipinitialspace=True), [])
    return [part.strip() for part in parts if part.strip()]


def parse_length(duration: object, option: str, *, allow_zero: bool = False) -> int:
    length = parse_duration(_as_text(duration), option)
    if not (length or allow_zero):
        raise ClearwellError(
            say(
                '{option}: "{text}" is no time at all. Give a longer one, such as 1h or 5d.',
                option=name_option(option),
                text=duration,
            )
        )
    return length


def _as_text(value: object) -> str:
    return format_duration(value // timedelta(microseconds=1)) if isinstance(value, timedelta) else str(value)
