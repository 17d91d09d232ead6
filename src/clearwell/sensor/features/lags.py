"""The recent past of each signal, as one row for each prediction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.kernels.lookback import look_back
from clearwell.sensor.data.arrays import TimedArrays

MIN_LAGS = 8  # the fewest past values of each signal in a row

_NONE = np.empty(0, np.int64)
_MAX_CELLS = 30_000  # rows times inputs

# Of moving means, in spacings of the signal.
LEVEL_SPANS = np.array([4, 12, 36, 120])
INPUT_SPANS = np.array([4, 12, 36, 144])

# An input's response is its value after its dead time and mixing. These are the times at which it is taken.
NOW, AT_LAST_RESULT, A_STEP_BEFORE = range(3)


@dataclass(frozen=True)
class InputLags(TimedArrays):
    """Each array has an axis for the inputs after that for the rows."""

    values: Floats  # and one for the lags
    means: Floats  # over `INPUT_SPANS`
    then: Floats  # the value and a moving mean at the newest result's time
    ends: Floats  # of the newest step: its newest reading, and the mean of its late ones
    spreads: Floats  # of its readings, as a square root
    responses: Floats
    unscreened: Floats  # the first two responses, with no surprise cut
    ages: Ints
    coverage: Floats  # of the newest step

    @property
    def now(self) -> Floats:
        return self.values[:, :, 0]


@dataclass(frozen=True)
class LagFeatures(TimedArrays):
    """One row for each predicted time. Past values run from the newest back; NaN is not yet known."""

    calendar: Ints  # the times as the calendar's features read them
    target: Floats  # NaN in rows that are being predicted
    results: Floats  # (rows, lags)
    levels: Floats  # moving means of the results, over `LEVEL_SPANS`
    shape: Floats  # of the newest result's step
    daily: Floats  # (rows, 2, days): on earlier days, the value at this time and at the newest result's time
    weekly: Floats  # (rows, 2, weeks)
    result_age: Ints  # beyond the delay and horizon; -1 where there is no result
    inputs: InputLags

    def split_trials(self, count: int) -> list[Ints]:
        """The numbers of `count` rows like these, in parts that each take little memory."""
        size = max(_MAX_CELLS // max(self.inputs.ages.shape[1], 1), 1)
        return np.split(np.arange(count), range(size, count, size))

    def with_inputs_of(self, donors: Self, chosen: Bools) -> Self:
        """These rows with the inputs that are `chosen` (rows, inputs) as they are in the rows of `donors`."""
        mixed: dict[str, Any] = {
            name: _choose(chosen, getattr(donors.inputs, name), getattr(self.inputs, name))
            for name in ("values", "means", "ends", "spreads", "responses", "unscreened")
        }
        # What stood at the newest result belongs with that result, which is not exchanged.
        for name in ("responses", "unscreened"):
            mixed[name][:, :, AT_LAST_RESULT] = getattr(self.inputs, name)[:, :, AT_LAST_RESULT]
        return replace(self, inputs=replace(self.inputs, **mixed))


def _choose(chosen: Bools, theirs: Floats, ours: Floats) -> Floats:
    """As `np.where`, which is slow along a short last axis unless that is taken as one item."""
    item = f"V{ours.shape[2] * ours.itemsize}"
    first, second = (np.ascontiguousarray(each).view(item) for each in (theirs, ours))
    return np.ascontiguousarray(np.where(chosen[:, :, None], first, second)).view(np.float64)


class Lookup(NamedTuple):
    past: Floats  # (times, lags)
    means: Floats  # (times, spans)
    ages: Ints  # of the latest value; -1 where there is none


def look_up(series: tuple[Ints, Floats], at: Ints, lags: Ints = _NONE, spans: Ints = _NONE) -> Lookup:
    """The values `lags` before each of `at`, and the moving means over `spans`, as in `look_back`."""
    found = Lookup(
        np.empty((len(at), len(lags))), np.empty((len(at), len(spans))), np.empty(len(at), np.int64)
    )
    look_back(*series, at, lags, spans, found.past, found.means, found.ages)
    return found


def look_up_each(series: Sequence[tuple[Ints, Floats]], at: Ints, lags: Ints, spans: Ints) -> Lookup:
    """Each of `series` has a row of its own in the other three. What is found has an axis for them second."""
    past, means = np.empty((*at.shape, lags.shape[1])), np.empty((*at.shape, spans.shape[1]))
    ages, lags, spans = np.empty(at.shape, np.int64), np.ascontiguousarray(lags), np.ascontiguousarray(spans)
    for each, *rest in zip(series, at, lags, spans, past, means, ages, strict=True):
        look_back(*each, *rest)
    return Lookup(past.swapaxes(0, 1).copy(), means.swapaxes(0, 1).copy(), ages.T.copy())
