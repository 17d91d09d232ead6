"""A limit's statistic, on results that may be ranges. Real periods and simulated endings share this code."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.permits.periods import Periods
from clearwell.permits.permit import GEOMETRIC, MAX, MIN, TOTAL, Limit
from clearwell.permits.ranges import ROUNDING, Range

_MAX_CELLS = 2_000_000  # summed up at once: rolling periods hold each result many times


class Weighted(NamedTuple):
    """A row for each period or ending. A weight is a time, a flow or a count; with 0 a cell is empty."""

    values: Floats
    weights: Floats

    @property
    def total(self) -> Floats:
        return np.asarray(self.weights.sum(axis=1))

    def mean(self) -> Floats:
        total = self.total
        sums = (np.where(self.weights > 0, self.values, 0) * self.weights).sum(axis=1)
        return np.asarray(sums / np.where(total > 0, total, np.nan))

    def logarithms(self) -> "Weighted":
        with np.errstate(divide="ignore"):
            return Weighted(np.log(np.where(self.weights > 0, self.values.clip(min=0), 1)), self.weights)

    def geometric_mean(self) -> Floats:
        return np.exp(self.logarithms().mean())

    def quantile(self, share: float) -> Floats:
        """As Excel's PERCENTILE.INC, of each value repeated as often as its weight says."""
        order, total = np.argsort(self.values, axis=1), self.total
        counted = np.take_along_axis(self.weights, order, axis=1).cumsum(axis=1)
        last = counted.argmax(axis=1)
        rank, fraction = np.divmod(share * np.maximum(total - 1, 0), 1)
        rows = np.arange(len(order))
        neighbours = [
            self.values[rows, order[rows, np.minimum((counted <= each[:, None]).sum(axis=1), last)]]
            for each in (rank, rank + 1)
        ]
        between = Weighted(np.column_stack(neighbours), np.column_stack([1 - fraction, fraction]))
        return np.where(total > 0, between.mean(), np.nan)

    def highest(self) -> Floats:
        return np.asarray(np.fmax.reduce(np.where(self.weights > 0, self.values, np.nan), axis=1))

    def lowest(self) -> Floats:
        return np.asarray(np.fmin.reduce(np.where(self.weights > 0, self.values, np.nan), axis=1))


Statistic = Callable[[Weighted], Floats]


def choose_statistic(limit: Limit) -> Statistic:
    """What `complete_figure` starts from."""
    if limit.extreme:
        return {MAX: Weighted.highest, MIN: Weighted.lowest}[limit.extreme]
    if limit.percentile:
        return partial(Weighted.quantile, share=limit.percentile)
    return choose_mean(limit)


def choose_mean(limit: Limit) -> Statistic:
    return Weighted.geometric_mean if limit.statistic == GEOMETRIC else Weighted.mean


def complete_figure(limit: Limit, statistic: Range, influent: Range | None, days: Range) -> Range:
    """The figure that the limit is on. In a total, each of the `days` counts at the sampled days' mean."""
    if influent is not None:
        return find_removal(influent, statistic)
    return Range(*map(np.multiply, statistic, days)) if limit.statistic == TOTAL else statistic


def find_removal(influent: Range, effluent: Range) -> Range:
    """In percent. A period's is from its two means, and is no mean of removals (40 CFR 133.101(j))."""
    left = effluent.divide(influent)
    return Range(100 * (1 - left.best), 100 * (1 - left.high), 100 * (1 - left.low))


def judge_endings(
    limit: Limit, results: Weighted, influent: Weighted | None, days: Floats
) -> tuple[Floats, Bools]:
    """Each ending's figure, and whether it is a breach."""
    statistic = Range.exactly(choose_statistic(limit)(results))
    incoming = influent and Range.exactly(influent.mean())
    figures = complete_figure(limit, statistic, incoming, Range.exactly(days)).best
    if not limit.binds_each_result:
        return figures, limit.bounds.are_beyond(figures)
    failures = (results.weights * limit.bounds.are_beyond(results.values)).sum(axis=1)
    return figures, failures > limit.allowed_failures(results.total)


@dataclass(frozen=True)
class RangeSeries:
    """A weight that may be zero marks a result that may not count."""

    times: Ints
    values: Range
    weights: Range

    def select(self, rows: Bools | Ints | slice) -> Self:
        return type(self)(self.times[rows], self.values.select(rows), self.weights.select(rows))

    def joined_with(self, other: "RangeSeries") -> Self:
        values, weights = (
            Range(*map(np.append, ours, theirs))
            for ours, theirs in ((self.values, other.values), (self.weights, other.weights))
        )
        times = np.append(self.times, other.times)
        return type(self)(times, values, weights).select(np.argsort(times, kind="stable"))

    def summarize(self, statistic: Statistic, periods: Periods) -> Range:
        """NaN for a period with no results."""
        best, low, high = np.full((3, len(periods)), np.nan)
        counts = periods.count(self.times)
        for rows in _split(np.flatnonzero(counts), counts):
            best[rows] = low[rows] = high[rows] = statistic(self.gather(periods[rows]))
        inexact = self.times[~(self.values.is_exact & self.weights.is_exact)]
        for rows in _split(np.flatnonzero(periods.count(inexact)) if len(inexact) else inexact, counts):
            places = self._locate(periods[rows])
            least, most = (np.where(places < 0, 0, end[places]) for end in self.weights[1:])
            low[rows] = _find_end(statistic, self.values.low[places], least, most, -1)
            high[rows] = _find_end(statistic, self.values.high[places], least, most, 1)
        return Range(best, low, high)

    def gather(self, periods: Periods) -> Weighted:
        """A row of the best figures for each period."""
        places = self._locate(periods)
        if not len(self.times):
            return Weighted(np.zeros(places.shape), np.zeros(places.shape))
        values = self.values.best[places]
        empty = (places < 0) | np.isnan(values)
        return Weighted(np.where(empty, 0, values), np.where(empty, 0, self.weights.best[places]))

    def _locate(self, periods: Periods) -> Ints:
        """The rows of each period's results, filled up with -1."""
        counts, firsts = periods.count(self.times), np.searchsorted(self.times, periods.starts)
        places = np.arange(counts.max(initial=1))
        return np.where(places < counts[:, None], firsts[:, None] + places, -1)


def _split(rows: Ints, counts: Ints) -> Iterator[Ints]:
    size = max(_MAX_CELLS // counts.max(initial=1), 1)
    return (rows[first : first + size] for first in range(0, len(rows), size))


def _find_end(statistic: Statistic, values: Floats, least: Floats, most: Floats, side: int) -> Floats:
    """The highest (`side` 1) or lowest (-1) figure that weights from `least` to `most` can give.

    Each round gives the most weight to the values beyond the figure so far, and the least to the others
    (Dinkelbach's method). If every weight may be zero, the furthest value may stand alone.
    """
    figure = statistic(Weighted(values, most))
    if np.array_equal(least, most):
        return figure
    alone = side * Weighted(side * values, most).highest()
    figure = np.where(least.any(axis=1), figure, alone)
    further = np.fmax if side > 0 else np.fmin
    while True:
        margin = ROUNDING * np.abs(np.nan_to_num(figure))
        beyond = side * values > (side * figure + margin)[:, None]
        found = further(figure, statistic(Weighted(values, np.where(beyond, most, least))))
        if np.array_equal(found, figure, equal_nan=True):
            return figure
        figure = found
