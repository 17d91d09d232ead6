"""The readings that a sensor remembers, binned to its steps."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from clearwell.arrays import Bools, Codes, Floats, Floats32, Ints
from clearwell.kernels import binning, surprises
from clearwell.records import (
    SCREEN_MEMORY,
    Column,
    DetectionLimit,
    Flag,
    resolve_non_detects,
)
from clearwell.sensor.data.arrays import are_among, latest_rows
from clearwell.sensor.data.bins import Bins
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import DAY, FOREVER, NEVER

# Single readings are kept this long, so that one of them can be corrected alone.
RAW_STRETCH = 14 * DAY
MAX_RAW_READINGS = 25_000  # enough for one a minute

_MAX_UPSET = 20  # times the largest value that members have seen
_REMEMBERED_EDITS = 128  # more than an hour of readings makes, at one a minute

Readings = Mapping[str, Column]  # by the name of the signal


@dataclass(frozen=True, eq=False, slots=True)
class HistoryEdit:
    """One change to a series, which left the steps before `since` as they were."""

    since: int = NEVER


@dataclass(frozen=True)
class Series:
    """One signal's past. `raw` holds its latest single readings, so that bins and checks span batches."""

    raw: Column
    bins: Bins
    detection: DetectionLimit = field(default_factory=DetectionLimit)
    edits: tuple[HistoryEdit, ...] = field(
        default_factory=lambda: (HistoryEdit(),), compare=False
    )  # the latest

    @classmethod
    def empty(cls, signal: Signal) -> Self:
        nothing = Column(signal.name, np.empty(0, np.int64), np.empty(0), np.empty(0, np.uint8), signal.unit)
        return cls(nothing, Bins.empty())

    @cached_property
    def valid(self) -> tuple[Ints, Floats]:
        """The times and values of the steps that are free of faults."""
        return _drop_blanks(self.bins.times, self.bins.usable)

    @cached_property
    def screened(self) -> tuple[Ints, Floats]:
        """The times and values that members see."""
        return _drop_blanks(self.bins.times, self.bins.screened)

    @cached_property
    def plausible(self) -> tuple[Ints, Floats]:
        """As `valid`, less the surprises that are too large for any upset."""
        bins = self.bins
        surprising = bins.surprises.nonzero()[0]
        if not len(surprising):
            return self.screened
        if (np.abs(bins.usable[surprising]) <= _MAX_UPSET * np.abs(bins.screened[surprising])).all():
            return self.valid
        absurd = np.abs(bins.usable) > _MAX_UPSET * np.fmax.accumulate(np.abs(bins.screened))
        return _drop_blanks(bins.times, np.where(absurd, np.nan, bins.usable)) if absurd.any() else self.valid

    def find_change(self, edit: HistoryEdit) -> int:
        """The first step that may have changed after `edit`."""
        since = FOREVER
        for later in reversed(self.edits):
            if later is edit:
                return since
            since = min(since, later.since)
        return NEVER

    def measured_at(self, times: Ints) -> Floats:
        return self.bins.lookup(times, self.bins.measured, np.nan)

    def usable_at(self, times: Ints) -> Floats:
        return self.bins.lookup(times, self.bins.usable, np.nan)

    def describe_steps(self, steps: Ints) -> tuple[Floats32, Floats32]:
        """The shape and coverage of each of `steps`. One whose mean was cut has no shape."""
        bins = self.bins
        shape, coverage = np.zeros((len(steps), binning.SHAPES), np.float32), np.ones(len(steps), np.float32)
        found, rows = bins.find(steps)
        coverage[found] = bins.coverage[rows]
        whole = bins.screened[rows] == bins.usable[rows]
        shape[found[whole]] = bins.shape[rows[whole]]
        return shape, coverage

    def fault_at(self, times: Ints, spacing: int) -> Codes:
        """At each of `times`, the `Fault` of a bin that is under `spacing` old and has no valid reading."""
        if not len(self.bins):
            return np.zeros(len(times), np.uint8)
        rows = self.bins.times.searchsorted(times, "right") - 1
        current = (rows >= 0) & (times - self.bins.times[rows] < spacing) & np.isnan(self.bins.usable[rows])
        return self.bins.faults[rows] * current

    def with_readings(self, readings: Column, signal: Signal, task: Task) -> Self:
        """This series with `readings` added. A supplied value overrides the stored one; a blank does not."""
        readings, detection = self._resolve_non_detects(readings)
        readings = readings.present()
        if not len(readings.times):
            return self
        raw = _merge(self.raw, readings)
        bins = _bin_from(raw, readings.times[0], signal, task)
        # A step's summary reads the readings before it, so the later steps that are kept whole follow suit.
        changed = _are_touched(bins, readings.times, task) | (bins.times > _oldest_whole(raw, task))
        changed &= ~self._are_partial(bins)
        bins = bins if changed.all() else bins[changed]
        series = type(self)(_keep_latest(raw, task), self.bins, detection, self.edits)
        if not len(bins):
            return series
        return series._revise(self.bins.override_with(bins), int(bins.times[0]), signal, task)

    def find_uncorrectable(self, readings: Column, signal: Signal, task: Task) -> Ints:
        """The stored steps of which `readings` give a part, when the other parts are no longer kept."""
        readings = readings.present()
        if not len(readings.times) or not len(self.raw.times) or readings.times[0] > self.raw.times[-1]:
            return np.empty(0, np.int64)
        bins = _bin_from(_merge(self.raw, readings), readings.times[0], signal, task)
        return bins.times[_are_touched(bins, readings.times, task) & self._are_partial(bins)]

    def without(self, steps: Ints, signal: Signal, task: Task) -> Self:
        """This series with no reading in any of the sorted `steps`."""
        if not len(steps):
            return self
        raw = self.raw.select(~np.isin(task.grid.stamps(self.raw.times), steps))
        bins = self.bins[~np.isin(self.bins.times, steps)]
        return replace(self, raw=raw)._revise(bins, int(steps[0]), signal, task)

    def since(self, time: int, span: int) -> Self:
        """Only what is needed to look up any time from `time` on, with the `span` before the value found."""
        times, _ = self.screened
        found = int(times.searchsorted(time, "right")) - 1
        if found < 0:
            return self
        first = min(int(self.bins.times.searchsorted(times[found] - span)), len(self.bins) - surprises.MEMORY)
        return (
            replace(self, bins=self.bins[np.arange(first, len(self.bins))].compact()) if first > 0 else self
        )

    def _revise(self, bins: Bins, since: int, signal: Signal, task: Task) -> Self:
        """This series with `bins`, which are its own before the time `since`."""
        if task.timed:  # without times no row comes before another, so none is a surprise
            bins = bins.mark_surprises(since, cautious=signal == task.target).compact()
        return type(self)(
            self.raw, bins, self.detection, (*self.edits[-_REMEMBERED_EDITS:], HistoryEdit(since))
        )

    def _are_partial(self, bins: Bins) -> Bools:
        """Which of `bins` have fewer readings than the stored ones. The mean of a part replaces nothing."""
        return np.asarray(bins.counts < self.bins.lookup(bins.times, self.bins.counts, 0))

    def _resolve_non_detects(self, readings: Column) -> tuple[Column, DetectionLimit]:
        """Give new non-detects the remembered limit. Those seen before keep their stored value."""
        newest = self.raw.times[-1] if len(self.raw.times) else np.iinfo(np.int64).min
        if not len(readings.times) or readings.times[0] > newest:
            return resolve_non_detects(readings, self.detection)
        old = readings.select(readings.times <= newest)
        resolved = self.raw.times[self.raw.flags == Flag.NOT_DETECTED]
        stored = (old.flags == Flag.NOT_DETECTED) & np.isin(old.times, resolved)
        old, _ = resolve_non_detects(old.select(~stored), self.detection)
        new, detection = resolve_non_detects(readings.select(readings.times > newest), self.detection)
        return _merge(old, new), detection


History = tuple[Series, ...]  # the target first, then the inputs


def _merge(stored: Column, supplied: Column) -> Column:
    both = stored.followed_by(supplied)
    rows = latest_rows(both.times)
    return both if isinstance(rows, slice) else both.select(rows)


def _drop_blanks(times: Ints, values: Floats) -> tuple[Ints, Floats]:
    blank = np.isnan(values)
    rows = ~blank if blank.any() else slice(None)  # a slice takes no memory
    return times[rows], values[rows]


def _oldest_whole(raw: Column, task: Task) -> int:
    """The time from which single readings are kept."""
    if not task.timed:
        return int(raw.times[-1])
    return int(max(raw.times[-1] - RAW_STRETCH, raw.times[max(len(raw.times) - MAX_RAW_READINGS, 0)]))


def _keep_latest(raw: Column, task: Task) -> Column:
    """The readings of the latest stretch, and before them those that screening reads."""
    kept = max(_first_in_step(raw.times, _oldest_whole(raw, task), task) - SCREEN_MEMORY, 0)
    # A copy lets a long file's arrays go.
    return raw.select(slice(kept, None) if kept < SCREEN_MEMORY else np.arange(kept, len(raw.times)))


def _first_in_step(times: Ints, time: int, task: Task) -> int:
    """The place of the first of `times` in the step that holds `time`."""
    end = task.grid.stamps(np.array(time)) + task.grid.lead
    return int(times.searchsorted(end - task.grid.every, "right"))


def _bin_from(raw: Column, time: int, signal: Signal, task: Task) -> Bins:
    """The bins of `raw`, from the one that holds `time`."""
    return Bins.of_readings(raw, _first_in_step(raw.times, time, task), signal, task)


def _are_touched(bins: Bins, supplied: Ints, task: Task) -> Bools:
    return are_among(bins.times, task.grid.stamps(supplied))
