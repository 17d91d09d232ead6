"""How many results a period has, against those that the plant's usual pattern gives.

The pattern is that of the weeks before the period: on which days of the week there are results, and in how
many of such a day's hours. For a period of a few hours, read days for weeks and hours for days.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from clearwell.arrays import Bools, Floats, Ints
from clearwell.messages import format_percent
from clearwell.permits.periods import Periods
from clearwell.permits.ranges import ROUNDING
from clearwell.permits.results import Results
from clearwell.timeutils import DAY, HOUR

_MIN_WEEKS, _WEEKS = 4, 13  # that show the pattern; with fewer before a period, the records' first ones do
_SAMPLINGS = 12  # so many are looked back on, however rare they are
_NEARLY_ALWAYS = 0.75  # makes one result due; and is "always" where the period itself must show the pattern
_OUTAGE_GAPS, _LONG_GAP = 3, 0.9  # a pause so many times that quantile of the gaps is no part of the pattern
_MIN_SAMPLINGS = 3  # fewer show no pattern, and then a result is due every day
_ORDINARY_GAP = 2 / 24  # of a probe's day, as for cleaning and calibration
_USUAL_DAYS = 91  # sampled days that show a day's usual hours
_MIN_ALIKE, _ALIKE = 3, 8  # of one day of the week, which may show that it usually has fewer


class Completeness(NamedTuple):
    """For each period, in days."""

    due: Floats
    present: Floats  # a probe's half day is a half
    missed: Floats  # of those on which there have always been results

    @property
    def share(self) -> Floats:
        """NaN where none is due."""
        return np.minimum(self.present / np.where(self.due > 0, self.due, np.nan), 1)


@dataclass(frozen=True)
class Coverage:
    """The days, or hours, in which a column has readings."""

    length: int
    starts: Ints
    shares: Floats  # of the usual hours, which have a reading that is not lost

    @classmethod
    def of(cls, results: Results, length: int) -> "Coverage":
        """Limits share their columns, so each is worked out once."""
        known = _COVERAGES.setdefault(results, {})
        if length not in known:
            known[length] = cls._work_out(results, length)
        return known[length]

    @classmethod
    def _work_out(cls, results: Results, length: int) -> Self:
        days = Periods.around(results.times, length)
        hours, usable = (
            days.count(Periods.around(times, HOUR).starts)
            for times in (results.times, results.times[~results.lost])
        )
        usual = _find_usual_hours(days.starts, hours) if hours.max(initial=0) > 1 else 1
        return cls(length, days.starts, np.minimum(usable / usual, 1))

    def share_at(self, starts: Ints) -> Floats:
        rows = np.searchsorted(self.starts, starts)
        return np.where(np.append(self.starts, -1)[rows] == starts, np.append(self.shares, 0)[rows], 0)

    def measure(self, periods: Periods, in_force: Callable[[Ints], Bools], awaited: Ints) -> Completeness:
        """Only days that are `in_force` count. In each period, what is due from `awaited` on may yet come."""
        starts, cycle = self._lay_out(periods), self._cycle
        counts, shares = in_force(starts), self.share_at(starts)
        sampled, whole = np.zeros(len(starts), bool), shares >= 1 - _ORDINARY_GAP - ROUNDING
        sampled[(self.starts - starts[0]) // self.length] = True
        first, last = ((times - starts[0]) // self.length for times in (periods.starts, periods.ends))
        later, passed = np.divmod(awaited.clip(periods.starts, periods.ends) - starts[0], self.length)

        def add_up(amounts: Floats | Bools, ends: Ints) -> Floats:
            sums = np.append(0.0, np.cumsum(amounts * counts))
            return np.asarray(sums[ends] - sums[first])

        rates, always = _find_habits(sampled, whole, cycle)
        weeks = first // cycle
        due, present = _expect(rates, counts, weeks, first, last), add_up(shares, last)
        rows = np.flatnonzero(later < last)
        today = rates[weeks[rows], later[rows] % cycle] * counts[later[rows]] * passed[rows] / self.length
        present[rows] += _expect(rates, counts, weeks[rows], later[rows], last[rows]) - today
        missed = _expect(always, counts, weeks, first, later) - add_up(whole, later)
        # Every second Monday of five is 2.5 results, of which two are due.
        due = np.maximum(np.floor(due + ROUNDING), (due >= _NEARLY_ALWAYS) | (add_up(sampled, last) > 0))
        return Completeness(due, present, missed.clip(min=0))

    @property
    def _cycle(self) -> int:
        return 7 if self.length == DAY else 24

    def _lay_out(self, periods: Periods) -> Ints:
        """The start of each day, in whole weeks that hold the readings and the periods."""
        week = self._cycle * self.length
        first, last = self.starts.min(initial=periods.starts[0]), self.starts.max(initial=periods.ends[-1])
        return np.arange(first - first % week, last - last % week + 2 * week, self.length)


_COVERAGES = WeakKeyDictionary[Results, dict[int, Coverage]]()  # by the length of a day or an hour


def round_share(share: float) -> float:
    """Down to whole percent, so that too few never look like enough."""
    return int(100 * (share + ROUNDING)) / 100


def format_share(share: float) -> str:
    return format_percent(round_share(share))


def _find_habits(sampled: Bools, whole: Bools, cycle: int) -> tuple[Floats, Floats]:
    """By week and day of the week: how often it has had results, and 1 where it has always had them all."""
    watched = _find_watched(sampled, cycle)
    weeks = np.flatnonzero(watched.reshape(-1, cycle).any(axis=1))
    usual_rate = max(sampled.sum(), 1) / max(watched.sum(), 1)
    wanted = max(_WEEKS, round(_SAMPLINGS / usual_rate / cycle))
    before = np.searchsorted(weeks, np.arange(len(sampled) // cycle))
    is_earlier = before > _MIN_WEEKS
    last = np.where(is_earlier, before, min(wanted, len(weeks)))

    def count(days: Bools) -> Ints:
        sums = np.vstack([np.zeros(cycle, np.int64), days.reshape(-1, cycle)[weeks].cumsum(axis=0)])
        return np.asarray(sums[last] - sums[(last - wanted).clip(min=0)])

    chances = count(watched)
    rates = np.where(chances > 0, count(sampled) / np.maximum(chances, 1), usual_rate)
    always = (chances > 0) & (count(whole) >= np.where(is_earlier, 1, _NEARLY_ALWAYS)[:, None] * chances)
    return rates, always.astype(float)


def _expect(habits: Floats, counts: Bools, weeks: Ints, first: Ints, last: Ints) -> Floats:
    """The sum over the days that count from `first` to `last`, by the habit of one week for each period."""
    cycle, longest = habits.shape[1], int((last - first).max(initial=0))
    expected = np.zeros(len(first))
    sums = np.append(np.zeros(cycle), counts.reshape(-1, cycle).cumsum(axis=0))  # of earlier, like days
    for offset in range(min(cycle, longest)):
        begin = first + offset
        repeats = -((begin - last) // cycle)
        expected += habits[weeks, begin % cycle] * (sums[begin + repeats * cycle] - sums[begin])
    return expected


def _find_watched(sampled: Bools, cycle: int) -> Bools:
    """The days from each result to the next. After the last, and in an outage, only a usual gap is."""
    days = np.flatnonzero(sampled)
    if len(days) < _MIN_SAMPLINGS:
        return sampled
    gaps = np.diff(days)
    usual, long = np.quantile(gaps, [0.5, _LONG_GAP], method="lower")
    gaps = np.append(np.where(gaps > max(_OUTAGE_GAPS * long, cycle), usual, gaps), usual)
    ends = np.zeros(len(sampled), np.int64)
    ends[days] = days + gaps
    return np.asarray(np.arange(len(sampled)) < np.maximum.accumulate(ends))


def _find_usual_hours(days: Ints, hours: Ints) -> Floats:
    """In how many hours each sampled day would usually have readings."""
    count = pl.col("hours")
    lately = count.rolling_quantile(0.5, "lower", _USUAL_DAYS).fill_null(
        count.head(_USUAL_DAYS).quantile(0.5, "higher")
    )
    alike = count.rolling_max(_ALIKE, min_samples=_MIN_ALIKE).shift().over("weekday")
    frame = pl.DataFrame({"hours": hours.astype(float), "weekday": days // DAY % 7})
    return frame.select(pl.min_horizontal(lately, alike)).to_series().to_numpy()
