"""A signal's readings, summed up step by step, with faults and surprises marked."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from clearwell.arrays import Bools, Codes, Floats, Floats32, Ints
from clearwell.kernels import binning
from clearwell.kernels.surprises import find_surprises
from clearwell.records import SCREEN_MEMORY, Column, Fault, Flag, impossible, screen
from clearwell.sensor.data.arrays import TimedArrays, hold_once, is_held_once
from clearwell.sensor.task import Signal, Task

_MIN_AGREEING_READINGS = 3
_MAX_AGREEING_SPREAD = 0.7  # of a step's move. One slip among three readings gives 1.4.


@dataclass(frozen=True)
class Bins(TimedArrays):
    """The steps at which a signal has readings."""

    measured: Floats  # the mean of all readings, which is what a score is held to
    usable: Floats  # the mean of the valid ones; NaN if there is none
    faults: Codes  # the `Fault` of the last reading
    counts: NDArray[np.int32]
    above: Bools  # a reading was over range, so `measured` is a lower bound
    shape: Floats32  # columns as in `kernels.binning`
    coverage: Floats32  # the share of the step that its readings cover
    screened: Floats  # `usable` as members see it, with surprises cut; NaN for one that is left out
    surprises: Codes  # as in `kernels.surprises`

    @classmethod
    def of_means(
        cls, times: Ints, measured: Floats, usable: Floats, faults: Codes, counts: Ints, above: Bools
    ) -> Self:
        """Whole steps with no shape and no surprises."""
        shape, coverage = np.zeros((len(times), binning.SHAPES), np.float32), np.ones(len(times), np.float32)
        surprises = np.zeros(len(times), np.uint8)
        return cls(
            times,
            measured,
            usable,
            faults,
            counts.astype(np.int32),
            above,
            shape,
            coverage,
            usable,
            surprises,
        )

    @classmethod
    def empty(cls) -> Self:
        times, values = np.empty(0, np.int64), np.empty(0)
        return cls.of_means(times, values, values, np.empty(0, np.uint8), times, np.empty(0, bool))

    @classmethod
    def of_readings(cls, raw: Column, first: int, signal: Signal, task: Task) -> Self:
        """The steps of `raw` from its reading number `first`, which begins a step."""
        context = max(first - SCREEN_MEMORY, 0)
        raw, first = raw.select(slice(context, None)), first - context
        faults = screen(raw) if task.timed else impossible(raw) * np.uint8(Fault.IMPOSSIBLE)
        stamps = task.grid.stamps(raw.times[first:])
        edges = np.concatenate([[True], stamps[1:] != stamps[:-1], [True]]).nonzero()[0]
        starts, counts = edges[:-1], edges[1:] - edges[:-1]
        times = stamps[starts]
        measured, usable, coverage = np.empty((3, len(times)))
        shape = np.empty((len(times), binning.SHAPES))
        length = 0 if signal.sampled or task.grid.every == 1 else task.grid.every
        steps = first + starts, times + task.grid.lead, length
        binning.summarize_steps(
            raw.times, raw.values, faults == Fault.NONE.value, *steps, measured, usable, shape, coverage
        )
        above = np.logical_or.reduceat(raw.flags[first:] == Flag.ABOVE.value, starts)
        return cls(
            times=times,
            measured=measured,
            usable=usable,
            faults=faults[first + edges[1:] - 1],
            counts=counts.astype(np.int32),
            above=above,
            shape=shape.astype(np.float32),
            coverage=coverage.astype(np.float32),
            screened=usable,
            surprises=np.zeros(len(times), np.uint8),
        )

    @property
    def are_plain(self) -> bool:
        """Whether it is known at a glance that every step is whole, and has no shape."""
        held_once = is_held_once(self.shape) and is_held_once(self.coverage)
        return held_once and bool(self.shape[0, 0] == 0 and self.coverage[0] == 1)

    def compact(self) -> Self:
        """The same bins in less memory. Most signals have no faults, or one reading a step, or both."""
        usable = _share(self.usable, self.measured)
        details = ("faults", "counts", "above", "shape", "coverage")
        constants = {name: _shrink(getattr(self, name)) for name in details}
        return replace(self, usable=usable, screened=_share(self.screened, usable), **constants)

    def mark_surprises(self, since: int, *, cautious: bool) -> Self:
        """These bins with those from the time `since` on judged afresh. Results call for being `cautious`."""
        first = int(self.times.searchsorted(since))
        agreed = np.zeros(len(self), bool)
        later, earlier = slice(max(first, 1), None), slice(max(first, 1) - 1, -1)
        move = np.abs(self.usable[later] - self.usable[earlier])
        steady = self.shape[later, binning.SPREAD] < _MAX_AGREEING_SPREAD * move
        agreed[later] = (self.counts[later] >= _MIN_AGREEING_READINGS) & steady
        screened, surprises = self.screened.copy(), self.surprises.copy()
        find_surprises(self.usable, agreed, first, cautious, screened, surprises)
        return replace(self, screened=screened, surprises=surprises)


def _share(values: Floats, other: Floats) -> Floats:
    return other if (values.view(np.int64) == other.view(np.int64)).all() else values


def _shrink(values: NDArray[Any]) -> Any:
    if not values.size or is_held_once(values) or values.min() != values.max():
        return values
    return hold_once(values.flat[0], values.shape)
