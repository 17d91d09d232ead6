"""A limit's open periods: the projected value, its interval, the chance of a breach, and the room left."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.permits.evidence import Evidence, apply_flows
from clearwell.permits.judging import Weighted, excess, judge
from clearwell.permits.measured import gather_influent, gather_results
from clearwell.permits.periods import Periods, in_months
from clearwell.permits.permit import GEOMETRIC, MAX, MIN, Limit
from clearwell.permits.projection.estimates import Estimates
from clearwell.permits.projection.process import PATHS, Draws, Process
from clearwell.permits.projection.sampling import Pattern, Slots
from clearwell.records import Column
from clearwell.timegrid import bin_means
from clearwell.timeutils import format_time

MIN_HISTORY = 5  # days or hours with results

_HISTORY = 400  # days or hours with results that are learned from
_MAX_MEASURED = 300  # results of a period that each path carries; more are grouped
_MIN_VALUED = 0.1  # the share of endings that must have a value, for one to be projected
_KEPT_PROCESSES = 64
_QUANTILES = (0.5, 0.05, 0.95)


class NoProjectionError(Exception):
    """The records do not allow one. The message is a sentence for the reader."""


@dataclass(frozen=True)
class Outlook:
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
    results: Weighted
    counts: Floats  # of results; `results` may be weighted by flow too
    influent: Weighted | None

    @classmethod
    def simulate(cls, evidence: Evidence, periods: Periods, now: int, estimates: Estimates | None) -> Self:
        """To the end of `periods`. The same records always give the same paths."""
        limit, column, random = evidence.limit, evidence.column, np.random.default_rng(0)
        columns = [c for c in (column, evidence.flow, evidence.condition, evidence.influent) if c]
        _require_history(column.name, len(column.times))
        slots = Slots.choose(column.times, int((periods.ends - periods.starts).max()))
        patterns = [_find_pattern(each, slots, now) for each in columns]
        first = min(int(pattern.slots[-1]) for pattern in patterns) + 1
        numbers = np.arange(first, max(slots.of(periods.ends - 1).max(), first) + 1)
        process = _fit_process(*_represent_slots(limit, column, slots, random), slots.cycle_length)
        draws = Draws.make(numbers, process.slots[1:], random)

        def simulate_other(other: Column) -> Floats:
            history = _average_slots(other.times, other.values, slots)
            return _fit_process(*history, slots.cycle_length).simulate(draws, random, {})

        values = process.simulate(draws, random, estimates.simulate(slots, random) if estimates else {})
        flows = simulate_other(evidence.flow) if evidence.flow else np.ones_like(values)
        values, weights = apply_flows(limit, values, flows.clip(min=0), evidence.load_factor)
        applies = in_months(slots.starts(numbers) + slots.width // 2, limit.months)
        if evidence.condition and limit.condition:
            applies = applies & limit.condition.holds(simulate_other(evidence.condition))

        def count_results(pattern: Pattern) -> Floats:
            return np.asarray(pattern.simulate(numbers, random) * applies * pattern.results)

        counts, influent = count_results(patterns[0]), None
        if evidence.influent:
            influent = Weighted(simulate_other(evidence.influent), count_results(patterns[-1]))
        return cls(evidence, slots, numbers, Weighted(values, weights * counts), counts, influent)

    def project(self, period: Periods) -> Outlook:
        """For a single period."""
        evidence, limit = self.evidence, self.evidence.limit
        shares = self.slots.overlap(self.numbers, int(period.starts[0]), int(period.ends[0]))
        measured = gather_results(evidence.counted.times, evidence.counted.values, evidence.weights, period)
        rest, influent = _select(self.results, shares), gather_influent(evidence, period)
        if influent and self.influent:
            influent = _join(influent, _select(self.influent, shares))
        values, breached, _ = judge(limit, _join(measured, rest), influent)
        to_come = self.counts @ shares
        expected = float(to_come.mean()), float(np.mean(to_come > 0))
        valued = values[~np.isnan(values)]
        if len(valued) < _MIN_VALUED * PATHS:
            return Outlook(*expected)
        projected, lower, upper = np.quantile(valued, _QUANTILES).tolist()
        chance = (breached.sum() + 0.5) / (PATHS + 1)  # so many paths cannot show that a thing is certain
        room = _find_room(limit, projected, measured, rest, influent)
        return Outlook(*expected, projected, lower, upper, float(chance), room)


def _fit_process(slots: Ints, values: Floats, cycle_length: int) -> Process:
    """Limits share their columns, and a live permit is judged again at each reading of any other."""
    return _fit_once(tuple(slots.tolist()), tuple(values.tolist()), cycle_length)


@lru_cache(maxsize=_KEPT_PROCESSES)
def _fit_once(slots: tuple[int, ...], values: tuple[float, ...], cycle_length: int) -> Process:
    return Process.fit(np.array(slots), np.array(values), cycle_length)


def _require_history(name: str, count: int) -> None:
    if count < MIN_HISTORY:
        raise NoProjectionError(f"No projection: {name} has results on fewer than {MIN_HISTORY} days.")


def _find_pattern(column: Column, slots: Slots, now: int) -> Pattern:
    _require_history(column.name, len(np.unique(slots.of(column.times))))
    pattern = Pattern.of(column.times, slots)
    if pattern.has_ended(int(slots.of(np.array([now]))[0])):
        last = format_time(column.times[-1])
        raise NoProjectionError(f"No projection: the last result of {column.name} is from {last}.")
    return pattern


def _average_slots(times: Ints, values: Floats, slots: Slots) -> tuple[Ints, Floats]:
    sampled, means, _ = bin_means(slots.of(times), values)
    return sampled[-_HISTORY:], means[-_HISTORY:]


def _represent_slots(
    limit: Limit, column: Column, slots: Slots, random: np.random.Generator
) -> tuple[Ints, Floats]:
    """One value for each slot, which does to the limit's statistic what all its readings do."""
    times, values = column.times, column.values
    if limit.statistic == GEOMETRIC:
        _require_history(column.name, len(np.unique(slots.of(times[values > 0]))))
        sampled, logarithms = _average_slots(times[values > 0], np.log(values[values > 0]), slots)
        return sampled, np.exp(logarithms)
    if limit.percentile or limit.may_fail:
        preference = random.random(len(values))
    elif limit.binds_each_result:
        preference = excess(limit, values)
    elif limit.statistic in (MAX, MIN):
        preference = values if limit.statistic == MAX else -values
    else:
        return _average_slots(times, values, slots)
    sampled = slots.of(times)
    chosen = np.lexsort((preference, sampled))[np.diff(sampled, append=sampled[-1] + 1) > 0]
    return sampled[chosen][-_HISTORY:], values[chosen][-_HISTORY:]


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
    limit: Limit, projected: float, measured: Weighted, rest: Weighted, influent: Weighted | None
) -> float:
    """The mean of the remaining results at which the period ends on its nearer bound."""
    bound = min(limit.bounds, key=lambda bound: abs(bound - projected))
    if not rest.total.any():
        return math.nan
    if limit.binds_each_result:
        return bound
    if limit.percentile or limit.statistic in (MAX, MIN):
        return math.nan
    if influent:
        bound = (1 - bound / 100) * float(np.nanmedian(influent.mean()))
    remaining = rest.total[rest.total > 0].mean()

    def solve(target: float, so_far: Weighted) -> float:
        return float(target + ((target - so_far.values) * so_far.weights).sum() / remaining)

    if limit.statistic == GEOMETRIC:
        with np.errstate(all="ignore"):  # a bound of zero, or room without end
            return float(np.exp(solve(np.log(bound), measured.logarithms())))
    return solve(bound, measured)
