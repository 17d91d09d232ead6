"""A limit's open periods: the projected value, its interval, the chance of a breach, and the room left."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.language import say
from clearwell.permits.evidence import Evidence
from clearwell.permits.measured import count_days
from clearwell.permits.periods import Periods, in_months
from clearwell.permits.permit import GEOMETRIC, MAX, TOTAL, WEIGHTED, Limit
from clearwell.permits.projection.estimates import Estimates
from clearwell.permits.projection.process import PATHS, Draws, Process
from clearwell.permits.projection.sampling import Pattern, Slots
from clearwell.permits.ranges import Range
from clearwell.permits.results import Results
from clearwell.permits.series import RangeSeries, Weighted, choose_mean, find_removal, judge_endings
from clearwell.timegrid import bin_means, find_starts
from clearwell.timeutils import DAY, format_time

MIN_HISTORY = 5  # days or hours with results

_HISTORY = 400  # days or hours with results that are learned from
_MAX_MEASURED = 300  # results of a period that each path carries; more are grouped
_MIN_VALUED = 0.1  # the share of endings that must have a value, for one to be projected
_KEPT_PROCESSES = 64
_QUANTILES = (0.5, 0.05, 0.95)


class NoProjectionError(Exception):
    """The records do not allow one. The message is a sentence for the reader."""


@dataclass(frozen=True)
class Projection:
    """What cannot be told is NaN."""

    to_come: float  # the number of results that is expected
    chance_of_more: float  # that there is any
    projected: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    chance: float = math.nan
    room: float = math.nan


@dataclass(frozen=True)
class Future:
    """The results still to come, by path and slot."""

    evidence: Evidence
    slots: Slots
    numbers: Ints  # of the slots
    measured: RangeSeries
    results: Weighted
    counts: Floats  # of results, whereas `results` are weighted as the statistic needs
    influent: Weighted | None

    @classmethod
    def simulate(cls, evidence: Evidence, periods: Periods, now: int, estimates: Estimates | None) -> Self:
        """To the end of `periods`. The same records always give the same paths."""
        limit, columns, random = evidence.limit, evidence.columns, np.random.default_rng(0)
        name, times = columns.results.name, evidence.readings.times
        _require_history(name, len(times))
        slots = _choose_slots(evidence, periods)
        others = [each for each in (columns.flow, columns.condition, columns.influent) if each is not None]
        patterns = [_find_pattern(name, times, slots, now)]
        patterns += [_find_pattern(each.name, each.with_numbers().times, slots, now) for each in others]
        first = min(int(pattern.slots[-1]) for pattern in patterns) + 1
        numbers = np.arange(first, max(slots.of(periods.ends - 1).max(), first) + 1)
        process = _fit_process(*_represent_slots(evidence, slots, random), slots.cycle_length)
        draws = Draws.make(numbers, process.slots[1:], random)

        def simulate_other(other: Results) -> Floats:
            known = other.with_numbers()
            history = _average_slots(known.times, known.values.best, slots)
            return _fit_process(*history, slots.cycle_length).simulate(draws, random, {})

        values = process.simulate(draws, random, estimates.simulate(slots, random) if estimates else {})
        flows = np.ones_like(values) if columns.flow is None else simulate_other(columns.flow).clip(min=0)
        applies = in_months(slots.starts(numbers) + slots.width // 2, limit.months)
        if columns.condition is not None and limit.condition:
            applies = applies & limit.condition.holds(simulate_other(columns.condition))
        sampled, influent = patterns[0].simulate(numbers, random) * applies, None
        counts = np.where(sampled, patterns[0].results, 0)
        measured, weights = evidence.counted, counts
        if not limit.sees_samples:
            measured, share = _share_days(evidence, slots)
            weights = np.where(sampled, share, 0)
        if limit.statistic == WEIGHTED:
            weights = weights * flows
        else:
            values = values * flows * columns.load_factor
        if columns.influent is not None and limit.extreme:
            values = find_removal(Range.exactly(simulate_other(columns.influent)), Range.exactly(values)).best
        elif columns.influent is not None:
            share = 1 / np.median(slots.count_per(columns.influent.times, evidence.length))
            taken = patterns[-1].simulate(numbers, random) * applies * share
            influent = Weighted(simulate_other(columns.influent) * flows, taken)
        return cls(evidence, slots, numbers, measured, Weighted(values, weights), counts, influent)

    def project(self, period: Periods) -> Projection:
        """For a single period."""
        evidence, limit = self.evidence, self.evidence.limit
        shares = self.slots.overlap(self.numbers, int(period.starts[0]), int(period.ends[0]))
        measured, rest, influent = self.measured.gather(period), _select(self.results, shares), None
        if evidence.counted_influent and self.influent:
            influent = _join(evidence.counted_influent.gather(period), _select(self.influent, shares))
        days = count_days(evidence, period).high
        values, breached = judge_endings(limit, _join(measured, rest), influent, days)
        to_come = self.counts @ shares
        expected = float(to_come.mean()), float(np.mean(to_come > 0))
        valued = values[~np.isnan(values)]
        if len(valued) < _MIN_VALUED * PATHS:
            return Projection(*expected)
        projected, lower, upper = np.quantile(valued, _QUANTILES).tolist()
        if limit.is_reported_only:
            return Projection(*expected, projected, lower, upper)
        chance = (breached.sum() + 0.5) / (PATHS + 1)  # so many paths cannot show that a thing is certain
        room = _find_room(limit, projected, measured, rest, influent, float(days[0]))
        return Projection(*expected, projected, lower, upper, float(chance), room)


def _fit_process(slots: Ints, values: Floats, cycle_length: int) -> Process:
    """Limits share their columns, and a live permit is judged again at each reading of any other."""
    return _fit_once(tuple(slots.tolist()), tuple(values.tolist()), cycle_length)


@lru_cache(maxsize=_KEPT_PROCESSES)
def _fit_once(slots: tuple[int, ...], values: tuple[float, ...], cycle_length: int) -> Process:
    return Process.fit(np.array(slots), np.array(values), cycle_length)


def _require_history(name: str, count: int) -> None:
    if count < MIN_HISTORY:
        raise NoProjectionError(
            say(
                "No projection: {column} has results on fewer than {days} days.",
                column=name,
                days=MIN_HISTORY,
            )
        )


def _choose_slots(evidence: Evidence, periods: Periods) -> Slots:
    """A day that is ranked among others must be whole."""
    limit = evidence.limit
    if evidence.length == DAY and not limit.sees_samples and (limit.extreme or limit.percentile):
        return Slots(DAY, 0)
    return Slots.choose(evidence.readings.times, int((periods.ends - periods.starts).max()))


def _share_days(evidence: Evidence, slots: Slots) -> tuple[RangeSeries, float]:
    """The measured days, of which the last may yet go on; and how much of a day a simulated slot is."""
    days, times = evidence.counted, evidence.readings.times
    per_day = slots.count_per(times, evidence.length)
    usual, last = float(np.median(per_day[-_HISTORY:])), times[-1] - times[-1] % evidence.length
    simulated_from = slots.starts(slots.of(times[-1:]) + 1)[0]
    passed = (
        per_day[-1] / usual if slots.width < evidence.length else (simulated_from - last) / evidence.length
    )
    shares = np.where(days.times == last, min(passed, 1), 1)
    return replace(days, weights=days.weights.apply(lambda weights: weights * shares)), 1 / usual


def _find_pattern(name: str, times: Ints, slots: Slots, now: int) -> Pattern:
    _require_history(name, len(find_starts(slots.of(times))))
    pattern = Pattern.of(times, slots)
    if pattern.has_ended(int(slots.of(np.array([now]))[0])):
        raise NoProjectionError(
            say(
                "No projection: the last result of {column} is from {time}.",
                column=name,
                time=format_time(times[-1]),
            )
        )
    return pattern


def _average_slots(times: Ints, values: Floats, slots: Slots) -> tuple[Ints, Floats]:
    sampled, means, _ = bin_means(slots.of(times), values)
    return sampled[-_HISTORY:], means[-_HISTORY:]


def _represent_slots(evidence: Evidence, slots: Slots, random: np.random.Generator) -> tuple[Ints, Floats]:
    """One value for each slot, which does to the limit's statistic what all its readings do."""
    limit, sampled = evidence.limit, slots.of(evidence.readings.times)
    firsts = find_starts(sampled)[-_HISTORY:]
    recent, readings = sampled[firsts], evidence.readings.select(slice(firsts[0], None))
    sampled, values = sampled[firsts[0] :], readings.values.best
    if not limit.sees_samples:
        spans = Periods(slots.starts(recent), slots.starts(recent + 1))
        return recent, choose_mean(limit)(readings.gather(spans))
    if limit.may_fail:
        preference = random.random(len(values))
    elif limit.binds_each_result and not limit.removal_from:
        preference = limit.bounds.excess(values)
    else:
        preference = values if limit.extreme == MAX or limit.removal_from else -values
    chosen = np.lexsort((preference, sampled))[np.diff(sampled, append=sampled[-1] + 1) > 0]
    return recent, values[chosen]


def _select(future: Weighted, shares: Floats) -> Weighted:
    inside = shares > 0
    return Weighted(future.values[:, inside], future.weights[:, inside] * shares[inside])


def _join(measured: Weighted, rest: Weighted) -> Weighted:
    """Each path's whole period."""
    pairs = zip(_condense(measured), rest, strict=True)
    return Weighted(*(np.hstack([np.repeat(past, PATHS, axis=0), future]) for past, future in pairs))


def _condense(measured: Weighted) -> Weighted:
    """Group an instrument's many readings by size: finely at both ends, where limits lie."""
    (values,), (weights,) = measured
    if len(values) <= _MAX_MEASURED:
        return measured
    order, last = np.argsort(values), len(values) - 1
    spaced = 1 + (last - 1) * (1 - np.cos(np.linspace(0, np.pi, _MAX_MEASURED))) / 2
    starts = np.union1d(0, spaced.round().astype(np.int64))
    totals = np.add.reduceat(weights[order], starts)
    means = np.add.reduceat((values * weights)[order], starts) / np.where(totals > 0, totals, 1)
    return Weighted(means[None], totals[None])


def _find_room(
    limit: Limit, projected: float, measured: Weighted, rest: Weighted, influent: Weighted | None, days: float
) -> float:
    """The mean of the remaining results at which the period ends on its nearer bound."""
    bound = min(limit.bounds.floor, limit.bounds.ceiling, key=lambda bound: abs(bound - projected))
    if not rest.total.any():
        return math.nan
    if limit.binds_each_result:
        return bound
    if limit.percentile or limit.extreme or (influent and limit.flow):
        return math.nan
    if limit.statistic == TOTAL:
        bound /= days
    if influent:
        bound = (1 - bound / 100) * float(np.nanmedian(influent.mean()))
    remaining = rest.total[rest.total > 0].mean()

    def solve(target: float, so_far: Weighted) -> float:
        return float(target + ((target - so_far.values) * so_far.weights).sum() / remaining)

    if limit.statistic == GEOMETRIC:
        with np.errstate(all="ignore"):  # a bound of zero, or room without end
            return float(np.exp(solve(np.log(bound), measured.logarithms())))
    return solve(bound, measured)
