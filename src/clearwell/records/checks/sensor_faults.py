"""Dead, frozen and impossible readings, each judged only by the readings before it."""

from enum import IntEnum

import numpy as np

from clearwell.arrays import Bools, Codes, Floats, Ints
from clearwell.records.quantities import Quantity, Zero, find_quantity
from clearwell.records.table import Column, Flag
from clearwell.timeutils import HOUR

SCREEN_MEMORY = 1000

# A run of equal readings is judged by those before it, for as long as the memory holds both.
_BEFORE = 200
_LONGEST_RUN = SCREEN_MEMORY - _BEFORE

_FROZEN_AFTER = 6 * HOUR  # three times an analyser's usual hold
_MIN_FROZEN = 8
_LEVEL_READINGS = np.arange(1, 25)  # how far back are those that give the level before a fall to zero
_SENTINELS = (-999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0, -999999.0, -32767.0, -32768.0)
_LARGEST = 1e30  # beyond it, a number is a logger's mark

_ONLINE_STEP = 2 * HOUR  # readings at most this far apart come from an instrument
_MIN_BEFORE_FALL = 6  # readings, to judge a fall to zero by
_GRACE = 2  # zeros that pass, where something may have been switched off
# A fall to zero is abrupt if the lowest reading before it is above this share of their mean...
_STEADY_SHARE, _STRICT_STEADY_SHARE = 0.15, 0.4
_MIN_FALL_STEPS = 5  # ...and this many steps of the scale above zero.
_HIGH_LEVEL = 10  # too far from a detection limit for a laboratory's 0 to be a non-detect

_USUAL_HOLDS = 12  # chance does not repeat a value for this many times its usual hold
_LONGEST_HOLDS = 3
_MIN_CHANGES = 10  # to know the usual hold
_MIN_LEVELS = 8  # a scale with fewer different values is coarse


class Fault(IntEnum):
    NONE = 0
    DEAD = 1  # a zero that means missing
    FROZEN = 2
    IMPOSSIBLE = 3


def impossible(column: Column) -> Bools:
    """The values that the column's quantity cannot take, and the numbers that loggers write for none."""
    quantity, values = find_quantity(column.name, column.unit), column.values
    wrong = (values < max(quantity.lowest, -_LARGEST)) | (values > min(quantity.highest, _LARGEST))
    if (values <= _SENTINELS[0]).any():
        wrong |= np.isin(values, _SENTINELS)
    return wrong


def screen(column: Column) -> Codes:
    """The `Fault` of each reading of a timed column without blanks.

    A code depends only on the column's name and unit, the reading, and `SCREEN_MEMORY` readings before it.
    A reading is its time, value and flag.
    """
    quantity, values = find_quantity(column.name, column.unit), column.values
    codes = np.zeros(len(values), np.uint8)
    if len(values) and quantity.zero is not Zero.OFTEN:
        edges = np.flatnonzero(np.concatenate(([True], values[1:] != values[:-1], [True])))
        _mark_dead(codes, column, edges, quantity)
        _mark_frozen(codes, column, edges, quantity)
        codes[column.flags != Flag.MEASURED.value] = 0
    codes[impossible(column)] = Fault.IMPOSSIBLE.value
    return codes


def _mark_dead(codes: Codes, column: Column, edges: Ints, quantity: Quantity) -> None:
    """`edges` are where each run of equal values starts, and where the last one stops."""
    times, values = column.times, column.values
    if values.all() or quantity.zero is Zero.IN_FAILURE:
        return
    if quantity.zero is Zero.NEVER:
        codes[values == 0] = Fault.DEAD.value
        return
    runs = np.flatnonzero(values[edges[:-1]] == 0)
    starts, stops = edges[runs], edges[runs + 1]
    alive = np.flatnonzero(values)
    ends = np.searchsorted(alive, starts)
    counts = ends - np.searchsorted(alive, starts - _BEFORE)
    since_zero = starts - np.append(0, stops[:-1])
    online = times[starts] - times[starts - 1] <= _ONLINE_STEP
    if quantity.zero is Zero.GRADUALLY:
        # An instrument flickers, but a laboratory may write 0 for a non-detect.
        judged, grace = np.where(online, counts, since_zero) >= _MIN_BEFORE_FALL, 0
    else:  # what may be switched off must not have been so lately
        judged, grace = since_zero >= _BEFORE // 2, _GRACE
    if not judged.any():
        return
    before = values[alive[ends[judged, None] - np.minimum(_LEVEL_READINGS, counts[judged, None])]]
    steps = np.abs(before[:, 1:] - before[:, :-1])
    resolution = np.where(steps > 0, steps, np.inf).min(axis=1)
    lowest = before.min(axis=1)
    steadiness = np.where(
        (online[judged] | (lowest > _HIGH_LEVEL)) & (grace == 0), _STEADY_SHARE, _STRICT_STEADY_SHARE
    )
    abrupt = (lowest > steadiness * before.mean(axis=1)) & (lowest > _MIN_FALL_STEPS * resolution)
    for start, stop in zip(starts[judged][abrupt].tolist(), stops[judged][abrupt].tolist(), strict=True):
        codes[start + grace : min(stop, start + _LONGEST_RUN)] = Fault.DEAD.value


def _mark_frozen(codes: Codes, column: Column, edges: Ints, quantity: Quantity) -> None:
    times, values = column.times, column.values
    holds = edges[1:] - edges[:-1]
    runs = np.flatnonzero(holds > _MIN_FROZEN)
    if not len(runs):
        return
    starts, stops = edges[runs], edges[runs + 1]
    firsts = np.searchsorted(edges, starts - _BEFORE, side="right")  # of the whole runs in memory
    changes = runs - firsts
    max_hold = np.maximum(_MIN_FROZEN, _USUAL_HOLDS * (starts - edges[firsts]) // np.maximum(changes, 1))
    suspect = ((changes >= _MIN_CHANGES) & (holds[runs] > max_hold)) | (holds[runs] > _LONGEST_RUN)
    suspect &= (values[starts] != 0) & (times[stops - 1] - times[starts] >= _FROZEN_AFTER)
    for k in np.flatnonzero(suspect):
        start, stop, value = starts[k], stops[k], values[starts[k]]
        earlier = slice(firsts[k], runs[k])
        if changes[k] >= _MIN_CHANGES and not _may_rest(value, values[edges[earlier]], quantity):
            # The longest earlier hold is passed over, since it may have been a freeze as well.
            wait = max(max_hold[k], _LONGEST_HOLDS * np.sort(holds[earlier])[-2])
            rows = np.arange(start + wait, min(stop, start + _LONGEST_RUN))
            codes[rows[times[rows] - times[start] >= _FROZEN_AFTER]] = Fault.FROZEN.value
        if quantity.analysed and not _is_round(value):
            rows = np.arange(start + _LONGEST_RUN, stop)
            codes[rows[times[rows] - times[rows - _LONGEST_RUN] >= _FROZEN_AFTER]] = Fault.FROZEN.value


def _may_rest(value: float, earlier: Floats, quantity: Quantity) -> bool:
    """Whether a value is one to stay at: a step of a coarse scale, a setting, or an end of the range."""
    if len(np.unique(earlier)) < _MIN_LEVELS:
        return True
    if value <= earlier.min() and (earlier == value).any():
        return True
    return _is_round(value) and not (quantity.analysed and earlier.min() < value < earlier.max())


def _is_round(value: float) -> bool:
    """Whether a value has two significant digits, as limits and settings do."""
    return abs(float(f"{value:.2g}") - value) <= 1e-6 * abs(value)
