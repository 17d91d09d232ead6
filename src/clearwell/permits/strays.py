"""What a limit's evidence would be, if the results that were lost around a period were its own."""

from dataclasses import replace

import numpy as np
import polars as pl

from clearwell.arrays import Ints
from clearwell.permits.days import find_durations
from clearwell.permits.evidence import Evidence
from clearwell.permits.periods import Periods, in_months
from clearwell.permits.ranges import Range
from clearwell.permits.results import Results
from clearwell.permits.series import RangeSeries, find_removal
from clearwell.timeutils import DAY

_MAX_COPIES = 2  # of one figure in one period: more are one row, which may be of any of those days


def find_stray_times(evidence: Evidence) -> Ints:
    """Of the limit's column and of its influent. A lost flow or condition is simply one that is missing."""
    columns = evidence.columns.results, evidence.columns.influent
    found = [strays.times for each in columns if (strays := _select_strays(evidence, each))]
    return np.sort(np.concatenate([evidence.samples[:0], *found]))


def admit_strays(evidence: Evidence, periods: Periods) -> Evidence:
    """Each may count, or not. A lost influent leaves a sample's removal unknown already."""
    counted, influent = evidence.counted, evidence.counted_influent
    if strays := _select_strays(evidence, evidence.columns.results):
        counted = _admit(evidence, counted, _drop_copies(strays, periods))
    if influent and (strays := _select_strays(evidence, evidence.columns.influent)):
        influent = _admit(evidence, influent, _drop_copies(strays, periods))
    return replace(evidence, counted=counted, counted_influent=influent)


def _select_strays(evidence: Evidence, results: Results | None) -> Results | None:
    """Those in season. In a mean, a probe's reading of which nothing is known is only missing."""
    if results is None or not (strays := results.strays):
        return None
    rows = in_months(strays.times, evidence.limit.months)
    if not evidence.limit.extreme and 2 * np.count_nonzero(find_durations(results)) > len(results):
        rows &= ~np.isnan(strays.values.best)
    return strays.select(rows)


def _drop_copies(strays: Results, periods: Periods) -> Results:
    period = np.searchsorted(periods.starts, strays.times, "right")
    frame = pl.DataFrame({"period": period, "day": strays.times // DAY, "figure": strays.values.best})
    day = frame.select(pl.col("day").rank("dense").over("period", "figure")).to_series().to_numpy()
    return strays.select((day <= _MAX_COPIES) | np.isnan(strays.values.best))


def _admit(evidence: Evidence, counted: RangeSeries, strays: Results) -> RangeSeries:
    """As a result, or a day, of its own; or else as another sample of its neighbour's day."""
    columns, limit, count = evidence.columns, evidence.limit, len(strays)
    values, weights = strays.values, Range(np.zeros(count), np.zeros(count), np.ones(count))
    if columns.flow is not None and limit.is_load:
        values = values.multiply(_span(columns.flow, count)).apply(lambda each: each * columns.load_factor)
    elif columns.flow is not None:
        weights = weights.multiply(_span(columns.flow, count).apply(np.nan_to_num))
    elif columns.influent is not None and limit.extreme:
        values = find_removal(_span(columns.influent, count), values)
    times = strays.times if limit.sees_samples else strays.times - strays.times % evidence.length
    if not limit.extreme:
        low, high = counted.values.low.copy(), counted.values.high.copy()
        shared = np.isin(times, counted.times)
        rows = np.searchsorted(counted.times, times[shared])
        np.minimum.at(low, rows, (low[rows] + values.low[shared]) / 2)
        np.maximum.at(high, rows, (high[rows] + values.high[shared]) / 2)
        counted = replace(counted, values=counted.values._replace(low=low, high=high))
    return counted.joined_with(RangeSeries(times, values, weights))


def _span(other: Results, count: int) -> Range:
    """`other` on a day that is not known: anywhere between its lowest and highest figures."""
    figures = np.concatenate([each.values.best for each in (other, other.strays) if each is not None])
    figures = figures[~np.isnan(figures)].clip(min=0)
    low, high = (figures.min(), figures.max()) if len(figures) else (0.0, np.inf)
    return Range(np.zeros(count), np.full(count, low), np.full(count, high))
