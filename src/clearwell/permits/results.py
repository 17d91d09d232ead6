"""A column's results, each as the range in which its true value lies."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np

from clearwell.arrays import Bools, Codes, Ints
from clearwell.permits.ranges import ROUNDING, Bounds, Range
from clearwell.records import Column, Conversion, Fault, Flag, Reported, impossible, screen
from clearwell.records.checks.pegged import find_pegged
from clearwell.records.quantities import find_quantity, is_flow
from clearwell.timeutils import DAY

_HAIR = 10 * ROUNDING  # relative: "<5" is less than 5, and ">5" is more
_SIGNED = -1  # a quantity that can be lower than this is no amount of something, as a temperature is not
_UPSET = 2  # times the lower quartile: a steady signal, such as pH, may rest at its highest without one


class ResultKind(IntEnum):
    """What is known of a result. The first are those of `Flag`, and the last three are lost readings."""

    MEASURED = 0
    BELOW = 1
    NOT_DETECTED = 2
    ABOVE = 3
    UNREADABLE = 4
    PEGGED = 5
    STOPPED = 6
    DEAD = 7
    FROZEN = 8
    IMPOSSIBLE = 9


@dataclass(frozen=True, eq=False)
class Results:
    """Times never fall. A mean over a `period` stands at that period's start, and so in its day."""

    name: str
    unit: str
    times: Ints
    dated: Bools
    kinds: Codes
    values: Range
    period: int
    strays: "Results | None" = None  # as a `Column` has them

    @classmethod
    def of(cls, reported: Reported, name: str = "", unit: str = "") -> Self:
        """Only with a `name` are dead, frozen and impossible readings found."""
        kinds = _find_faults(reported, name, unit) if name else reported.flags
        values = _find_ranges(reported, kinds, find_quantity(name, unit).lowest)
        dated = reported.dated | (reported.period >= DAY)
        return cls(name, unit, reported.times - reported.period, dated, kinds, values, reported.period)

    @classmethod
    def of_column(cls, column: Column, unit: str) -> Self:
        results = cls.of(column.reported(), column.name, unit)
        if not (strays := column.strays):
            return results
        values = _find_ranges(strays, strays.flags, find_quantity(column.name, unit).lowest)
        if (bare := strays.flags == Flag.NOT_DETECTED).any():
            lowest = results.values.high[results.values.high > 0].min(initial=np.inf)
            values = values._replace(high=np.where(bare, lowest, values.high))
        return replace(results, strays=replace(cls.of(strays), values=values))

    def __len__(self) -> int:
        return len(self.times)

    @property
    def lost(self) -> Bools:
        return self.kinds >= ResultKind.DEAD.value

    def select(self, rows: Bools | Ints | slice) -> Self:
        values = self.values.select(rows)
        return replace(
            self, times=self.times[rows], dated=self.dated[rows], kinds=self.kinds[rows], values=values
        )

    def without_lost(self) -> Self:
        return self.select(~self.lost) if self.lost.any() else self

    def with_numbers(self) -> Self:
        """Those that have a figure to show."""
        unknown = np.isnan(self.values.best)
        return self.select(~unknown) if unknown.any() else self

    def bridge(self) -> Self:
        """With each lost reading anywhere between the last one before it and the first one after."""
        lost, sound = self.lost, np.flatnonzero(~self.lost)
        if not len(sound):
            return self
        following = np.searchsorted(sound, np.arange(len(self)))
        before, after = (self.values.select(sound.take(following - k, mode="clip")) for k in (1, 0))
        between = Range(before.best, np.minimum(before.low, after.low), np.maximum(before.high, after.high))
        kinds = np.where(lost, ResultKind.MEASURED.value, self.kinds)
        return replace(self, kinds=kinds, values=self.values.where(lost, between))

    def convert(self, conversion: Conversion, unit: str) -> Self:
        if unit == self.unit:
            return self
        strays = self.strays and self.strays.convert(conversion, unit)
        return replace(self, values=self.values.apply(conversion.apply), unit=unit, strays=strays)

    def substitute(self, share: float) -> Self:
        """With each non-detect at this share of its detection limit, as a permit rules for its means.

        A bare ND gives no such limit, so it stays a range: up to that share of the column's lowest value.
        """
        below, bare = self.kinds == ResultKind.BELOW.value, self.kinds == ResultKind.NOT_DETECTED.value
        if not (below | bare).any():
            return self
        least = np.where(below, self.values.low, 0)
        stated = least + share * 2 * (self.values.best - least)
        most = share * self.values.high / (1 - _HAIR) if share else np.zeros(len(self))
        unstated = Range(np.where(np.isinf(most), np.nan, most), np.zeros(len(self)), most)
        return replace(self, values=self.values.where(below, Range.exactly(stated)).where(bare, unstated))


def judge_samples(
    reported: Reported, ceiling: float | None, floor: float | None, *, name: str = "", unit: str = ""
) -> Codes:
    """The `Verdict` on each sample. With the column's `name`, a dead or frozen reading keeps no limit.

    A bare ND lies between zero and the lowest value in `reported`, so give earlier results too.
    """
    bounds = Bounds(-np.inf if floor is None else floor, np.inf if ceiling is None else ceiling)
    return bounds.judge(Results.of(reported, name, unit).values)


def _find_faults(reported: Reported, name: str, unit: str) -> Codes:
    """Each result's `ResultKind`, by the checks of `inspect`."""
    kinds, measured = reported.flags.copy(), reported.flags == Flag.MEASURED.value
    column = reported.to_column(name, unit).present()
    faults = screen(column)
    if faults.any():
        # The checks need a few readings to be sure, but the fault began with the run of equal values.
        begins = np.append(True, column.values[1:] != column.values[:-1])
        runs = np.cumsum(begins)
        dead, frozen = (np.isin(runs, runs[faults == fault.value]) for fault in (Fault.DEAD, Fault.FROZEN))
        kinds[measured & np.isin(reported.times, column.times[dead])] = ResultKind.DEAD
        kinds[measured & np.isin(reported.times, column.times[frozen & ~begins])] = ResultKind.FROZEN
    if not is_flow(name, unit) and (pegged := find_pegged(name, unit, column.times, column.values)).any():
        at_the_top = measured & np.isin(reported.times, column.times[pegged])
        is_upset = column.values.max() > _UPSET * np.quantile(column.values, 0.25) > 0
        if is_upset or (kinds[at_the_top] == ResultKind.FROZEN).any():
            kinds[at_the_top] = ResultKind.PEGGED
    wrong = impossible(Column(name, reported.times, reported.numbers, reported.flags, unit))
    kinds[measured & wrong] = ResultKind.IMPOSSIBLE
    return kinds


def _find_ranges(reported: Reported, kinds: Codes, lowest_possible: float) -> Range:
    numbers, floors = reported.numbers, reported.lowest
    if not kinds.any():
        return Range.exactly(numbers)
    measured, below, bare, above = (kinds == kind for kind in range(ResultKind.UNREADABLE))
    at_face_value = measured | (kinds == ResultKind.PEGGED)
    is_signed = -np.inf < lowest_possible < _SIGNED
    bottom = lowest_possible if is_signed else numbers[measured | below].min(initial=0)
    lowest = numbers[(measured | below) & (numbers > 0)].min(initial=np.inf)
    hair = _HAIR * np.maximum(np.abs(numbers), ROUNDING)
    return Range(
        np.select([at_face_value | above, below, bare], [numbers, (floors + numbers) / 2, 0.0], np.nan),
        np.select(
            [at_face_value, above, bare | (below & (floors < numbers))],
            [numbers, numbers + hair, floors],
            bottom,
        ),
        np.select([measured, below, bare], [numbers, numbers - hair, lowest * (1 - _HAIR)], np.inf),
    )
