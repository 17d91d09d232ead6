"""The readings that a sensor remembers, binned to its steps."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from clearwell.arrays import Bools, Codes, Floats, Ints
from clearwell.records import (
    SCREEN_MEMORY,
    Column,
    Detection,
    Fault,
    Flag,
    impossible,
    resolve_non_detects,
    screen,
)
from clearwell.records.bins import bin_means
from clearwell.sensor.columnar import Columnar
from clearwell.sensor.task import Signal, Task


@dataclass(frozen=True)
class Bins(Columnar):
    """The steps at which a signal has readings."""

    times: Ints
    measured: Floats  # the mean of all readings, which is what a score is held to
    usable: Floats  # the mean of the sound ones; NaN if there is none
    faults: Codes  # the `Fault` of the last reading
    counts: NDArray[np.int32]
    above: Bools  # a reading was over range, so `measured` is a lower bound


@dataclass(frozen=True)
class Series:
    """One signal's past. `tail` holds its latest raw readings, so that bins and checks span blocks."""

    tail: Column
    bins: Bins
    detection: Detection = field(default_factory=Detection)

    @classmethod
    def empty(cls, signal: Signal) -> Self:
        times, values, codes = np.empty(0, np.int64), np.empty(0), np.empty(0, np.uint8)
        bins = Bins(times, values, values, codes, times.astype(np.int32), np.empty(0, bool))
        return cls(Column(signal.name, times, values, codes, signal.unit), bins)

    @cached_property
    def sound(self) -> tuple[Ints, Floats]:
        """The times and values that a model may see."""
        faulty = np.isnan(self.bins.usable)
        rows = ~faulty if faulty.any() else slice(None)  # a slice takes no memory
        return self.bins.times[rows], self.bins.usable[rows]

    def measured_at(self, times: Ints) -> Floats:
        return self.bins.lookup(times, self.bins.measured, np.nan)

    def usable_at(self, times: Ints) -> Floats:
        return self.bins.lookup(times, self.bins.usable, np.nan)

    def fault_at(self, times: Ints, spacing: int) -> Codes:
        """At each of `times`, the `Fault` of a bin that is under `spacing` old and has no sound reading."""
        if not len(self.bins):
            return np.zeros(len(times), np.uint8)
        rows = np.searchsorted(self.bins.times, times, "right") - 1
        current = (rows >= 0) & (times - self.bins.times[rows] < spacing) & np.isnan(self.bins.usable[rows])
        return self.bins.faults[rows] * current

    def absorb(self, readings: Column, task: Task) -> Self:
        """This series with `readings` added. A supplied value overrides the stored one; a blank does not."""
        readings, detection = self._resolved(readings)
        readings = readings.present()
        if not len(readings.times):
            return self
        raw = _merged(self.tail, readings)
        faults = screen(raw) if task.timed else np.where(impossible(raw), Fault.IMPOSSIBLE, Fault.NONE)
        stamps = task.grid.stamps(raw.times, dated=False)
        touched = task.grid.stamps(readings.times, dated=False)
        first = int(np.searchsorted(stamps, touched[0]))
        bins = _binned(stamps[first:], raw.select(slice(first, None)), faults[first:].astype(np.uint8))
        # A file that starts inside a stored bin must not replace it with the mean of a part.
        whole = bins.counts >= self.bins.lookup(bins.times, self.bins.counts, 0)
        bins = bins[
            whole & (np.searchsorted(touched, bins.times, "right") > np.searchsorted(touched, bins.times))
        ]
        keep = max(int(np.searchsorted(stamps, stamps[-1])) - SCREEN_MEMORY, 0)
        tail = raw.select(np.arange(keep, len(stamps)))
        return type(self)(tail, self.bins.overridden_by(bins), detection)

    def without(self, steps: Ints, task: Task) -> Self:
        """This series with no reading in any of `steps`."""
        kept = ~np.isin(task.grid.stamps(self.tail.times, dated=False), steps)
        return replace(self, tail=self.tail.select(kept), bins=self.bins[~np.isin(self.bins.times, steps)])

    def since(self, time: int, span: int) -> Self:
        """Only what is needed to look up any time from `time` on, with the `span` before the value found."""
        times, _ = self.sound
        found = int(np.searchsorted(times, time, "right")) - 1
        if found < 0 or times[found] - span <= self.bins.times[0]:
            return self
        return replace(self, bins=self.bins[self.bins.times >= times[found] - span])

    def _resolved(self, readings: Column) -> tuple[Column, Detection]:
        """Give new non-detects the remembered limit. Those seen before keep their stored value."""
        newest = self.tail.times[-1] if len(self.tail.times) else np.iinfo(np.int64).min
        if not len(readings.times) or readings.times[0] > newest:
            return resolve_non_detects(readings, self.detection)
        old = readings.select(readings.times <= newest)
        resolved = self.tail.times[self.tail.flags == Flag.NOT_DETECTED]
        stored = (old.flags == Flag.NOT_DETECTED) & np.isin(old.times, resolved)
        old, _ = resolve_non_detects(old.select(~stored), self.detection)
        new, detection = resolve_non_detects(readings.select(readings.times > newest), self.detection)
        return _merged(old, new), detection


History = tuple[Series, ...]  # the target first, then the inputs


def _merged(stored: Column, supplied: Column) -> Column:
    both = replace(
        stored,
        times=np.concatenate([stored.times, supplied.times]),
        values=np.concatenate([stored.values, supplied.values]),
        flags=np.concatenate([stored.flags, supplied.flags]),
    )
    return both.select(Columnar.latest_rows(both.times))


def _binned(stamps: Ints, raw: Column, faults: Codes) -> Bins:
    times, measured, counts = bin_means(stamps, raw.values)
    _, usable, _ = bin_means(stamps, np.where(faults == Fault.NONE, raw.values, np.nan))
    ends = np.cumsum(counts)
    above = np.logical_or.reduceat(raw.flags == Flag.ABOVE, ends - counts)
    return Bins(times, measured, usable, faults[ends - 1], counts.astype(np.int32), above)
