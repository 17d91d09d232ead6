"""Readings make days: the "daily discharge" of 40 CFR 122.2.

It is the day's average measurement or, for a limit on mass, the total mass over that day. A period of a few
hours is made of hours in the same way.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from clearwell.arrays import Bools, Floats, Ints
from clearwell.permits.completeness import Coverage
from clearwell.permits.periods import Periods, are_within
from clearwell.permits.ranges import Range
from clearwell.permits.results import ResultKind, Results
from clearwell.permits.series import RangeSeries, Statistic, Weighted
from clearwell.timegrid import find_runs, find_starts
from clearwell.timeutils import DAY, HOUR

_QUARTER = DAY // 4  # a probe has readings in each quarter of the day, and samples taken by hand do not
_BRIDGED = 3 * HOUR  # a probe's reading stands until the next one, if that comes so soon
_NEIGHBOURS = 2  # days to either side, which show that a day with few readings is a probe's
_NIGHT = 4 * HOUR  # clocks are changed before then


def find_durations(results: Results) -> Ints:
    """For how long each of a probe's readings stands. Zero for a sample."""
    if results.dated.all():
        return np.zeros(len(results), np.int64)
    if results.period:
        return np.full(len(results), results.period)
    firsts = find_starts(results.times)
    steps = np.diff(results.times[firsts], append=results.times[-1] + DAY)
    like_the_last = np.minimum(np.minimum(steps, np.append(DAY, steps[:-1])), _QUARTER)
    sharing = np.diff(firsts, append=len(results))
    durations = np.repeat(np.where(steps <= _BRIDGED, steps, like_the_last), sharing)
    return np.where(_are_from_a_probe(results), durations, 0)


def weigh_by_time(results: Results) -> Floats:
    """In hours. A day's samples weigh alike."""
    durations = find_durations(results)
    return np.where(durations > 0, durations / HOUR, 1.0)


def average(results: RangeSeries, statistic: Statistic, length: int) -> RangeSeries:
    """Each day's figure, or each hour's. It counts once, or maybe not at all if none of its results must."""
    days = Periods.around(results.times, length)
    counts = (days.count(results.times[results.weights.low > 0]) > 0).astype(float)
    once = np.ones(len(days))
    return RangeSeries(days.starts, results.summarize(statistic, days), Range(once, counts, once))


def find_means(other: Results, times: Ints, length: int) -> Range:
    """The mean of `other` over the day, or the hour, of each of `times`. NaN where it has no reading."""
    starts = times - times % length
    firsts = find_starts(starts)
    means = _to_series(other).summarize(Weighted.mean, Periods(starts[firsts], starts[firsts] + length))
    return means.apply(lambda values: np.repeat(values, np.diff(firsts, append=len(times))))


def look_up(other: Results, results: Results) -> Range:
    """`other` while each result stood; else in its hour; else on its day; else it may be anything."""
    series, found = _to_series(other), np.full((len(Range._fields), len(results)), np.nan)
    timed = ~results.dated & ~other.dated.all()
    if timed.any():
        own_times = Periods(results.times, results.times + np.maximum(find_durations(results), 1))
        found[:, timed] = series.summarize(Weighted.mean, own_times[timed])
    for length, rows in ((HOUR, timed), (DAY, True)):
        lacking = np.isnan(Range(*found).low) & rows
        if lacking.any():
            found[:, lacking] = find_means(other, results.times[lacking], length)
    return Range(*found).where(np.isnan(Range(*found).low), Range.unknown(len(results)))


def find_day_lengths(flow: Results, days: Ints, timezone: str) -> Floats:
    """In days of 24 hours. Without the plant's time zone, only a repeated hour shows that clocks changed."""
    starts, ends = (
        pl.Series(times, dtype=pl.Datetime("us"))
        .dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")
        .to_physical()
        for times in (days, days + DAY)
    )
    lengths = ((ends - starts) / DAY).fill_null(1).to_numpy()
    again = np.diff(flow.times, prepend=flow.times[:1] - 1) == 0
    if not again.any():
        return lengths
    repeated = np.append(0, np.cumsum(find_durations(flow) * again))
    first, dawn, last = (repeated[np.searchsorted(flow.times, days + end)] for end in (0, _NIGHT, DAY))
    return np.where((dawn - first == HOUR) & (last == dawn), 1 + HOUR / DAY, lengths)


class Discharge(NamedTuple):
    """What a flow's zeros mean. Nothing was discharged then, or else the meter failed."""

    dry_days: Ints
    doubtful_days: Ints  # whose flow was zero throughout, perhaps because the meter failed
    doubtful_stops: Ints  # the days on which that is so of some hours
    unbroken: Results | None  # the flow, with the zeros of those hours as dead readings

    @classmethod
    def find(cls, flow: Results | None, results: Results, *, intermittent: bool) -> Self:
        none = results.times[:0]
        if flow is None or not (zero := flow.values.high <= 0).any():
            return cls(none, none, none, flow)
        days = Coverage.of(flow, DAY).starts
        is_dry = find_means(flow, days, DAY).high <= 0
        firsts, ends = find_runs(is_dry).T
        spells = Periods(days[firsts], days[ends - 1] + DAY)
        believed = _are_believed(spells, results, intermittent=intermittent)
        sure = np.repeat(believed, ends - firsts)
        stops = np.setdiff1d(Periods.around(flow.times[zero], DAY).starts, days[is_dry])
        edges = np.append(spells.starts[believed] - DAY, spells.ends[believed])
        doubtful = none if intermittent else np.setdiff1d(stops, edges)
        dead = zero & are_within(flow.times, doubtful, DAY)
        unbroken = (
            replace(flow, kinds=np.where(dead, ResultKind.DEAD.value, flow.kinds)) if dead.any() else flow
        )
        return cls(days[is_dry][sure], days[is_dry][~sure], doubtful, unbroken)


def doubt_zeros(flow: Results) -> Results:
    """For a limit on a flow that should not stop. A zero may have been any flow that it has had."""
    if not (zero := flow.values.high <= 0).any():
        return flow
    values = flow.values._replace(high=np.where(zero, np.nanmax(flow.values.best), flow.values.high))
    return replace(flow, values=values, kinds=np.where(zero, ResultKind.STOPPED.value, flow.kinds))


def _are_believed(spells: Periods, results: Results, *, intermittent: bool) -> Bools:
    """Dry spells in which no sample was taken, if sampling paused or the plant is known to stop.

    A probe goes on reading in still water, and may fail along with the meter, so it shows nothing.
    """
    found = results.select(~results.lost & (results.values.high > 0))  # a sheet may say 0 for no sample
    samples = found.times[find_durations(found) == 0]
    days = Periods.around(samples, DAY).starts
    usual_gap = np.median(np.diff(days)) if len(days) > 1 else np.inf
    return np.asarray(
        (spells.count(samples) == 0) & ((spells.ends - spells.starts >= usual_gap) | intermittent)
    )


def _to_series(results: Results) -> RangeSeries:
    series = RangeSeries(results.times, results.values, Range.exactly(weigh_by_time(results)))
    return series.select(~results.lost) if results.lost.any() else series


def _are_from_a_probe(results: Results) -> Bools:
    days = Periods.around(results.times, DAY)
    round_the_clock = days.count(Periods.around(results.times, _QUARTER).starts) == DAY // _QUARTER
    nearby = Periods(days.starts - _NEIGHBOURS * DAY, days.ends + _NEIGHBOURS * DAY)
    probed = (nearby.count(days.starts[round_the_clock]) > 0) & (
        days.count(results.times[results.dated]) == 0
    )
    return np.repeat(probed, days.count(results.times))
