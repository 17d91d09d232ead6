"""Why a value that was entered may be a slip."""

from collections.abc import Iterator

import numpy as np

from clearwell.records import Column, Flag, impossible
from clearwell.report.page import number
from clearwell.sensor import Sensor
from clearwell.sensor.task import Signal
from clearwell.timeutils import DAY, format_duration

_USUAL = (0.01, 0.99)  # quantiles, so that a slip in the past does not widen the range
_MARGIN = 0.5  # of the usual range, beyond either end
_LOW_SHARE = 0.5  # of the usual lowest: a slipped decimal point or unit need not leave the margin
_LONG_AGO = 60 * DAY  # more likely a mistyped month or year than a late entry


def doubt_values(column: Column, signal: Signal, sensor: Sensor) -> Iterator[tuple[int, str]]:
    """The place and reason of each value that cannot be, or is far from all that the sensor has seen."""
    wrong = impossible(column)
    for place in np.flatnonzero(wrong).tolist():
        yield place, f"{signal.label} cannot have this value."
    _, past = sensor.engine.series(signal).valid
    if not len(past):
        return
    lowest, highest = np.quantile(past, _USUAL)
    usual = f"the usual {number(lowest)} to {number(highest)} {signal.unit}".rstrip()
    margin = _MARGIN * (highest - lowest)
    floor = max(lowest - margin, _LOW_SHARE * lowest) if lowest > 0 else lowest - margin
    for place in np.flatnonzero(~wrong & (column.values > highest + margin)).tolist():
        yield place, f"It is far above {usual}."
    at_most = np.where(column.flags == Flag.BELOW, 2 * column.values, column.values)
    for place in np.flatnonzero(~wrong & (at_most < floor)).tolist():
        yield place, f"It is far below {usual}."


def doubt_time(time: int, signal: Signal, now: int) -> str:
    """Of a single value. A sheet is expected to reach back."""
    if time < now - _LONG_AGO - signal.delay:
        return f"It was sampled {(now - time) // DAY:,} days ago. Is the date right?"
    if signal.delay > DAY and now < time + signal.delay - DAY:
        return f"It takes {format_duration(signal.delay)}, so it is not yet due. Is this when it was sampled?"
    return ""
