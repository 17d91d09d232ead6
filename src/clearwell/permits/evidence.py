"""The measured results that count towards a limit, and what a reader should know of them."""

from dataclasses import dataclass, field, replace

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.permits import remarks
from clearwell.permits.completeness import Coverage
from clearwell.permits.days import (
    Discharge,
    average,
    doubt_zeros,
    find_day_lengths,
    find_means,
    look_up,
    weigh_by_time,
)
from clearwell.permits.periods import SAMPLE, Periods, are_within, has_whole_days, in_months
from clearwell.permits.permit import GEOMETRIC, TOTAL, WEIGHTED, Limit, NonDetects, Permit
from clearwell.permits.ranges import Range
from clearwell.permits.records import LimitColumns, LimitRecords
from clearwell.permits.remarks import NON_DETECTS, REASONS_BY_KIND, Remark, Uncertainty
from clearwell.permits.results import ResultKind, Results
from clearwell.permits.series import RangeSeries, choose_mean, find_removal
from clearwell.records.quantities import is_flow
from clearwell.timeutils import DAY, HOUR

_TRICKLE, _FLOOD = 1e-12, 1e18  # as a weight in any unit, an unknown flow lies between these


@dataclass(frozen=True, eq=False)
class Evidence:
    """`counted` is what the statistic is taken over: samples, or the days (or hours) that they make."""

    limit: Limit
    columns: LimitColumns
    length: int  # of those days or hours
    readings: RangeSeries  # of the limit's column, in and out of season, weighted as in their day's mean
    counted: RangeSeries
    counted_influent: RangeSeries | None
    bridged: RangeSeries | None  # `counted`, had each lost reading lain between its neighbours
    samples: Ints  # the times of the results behind `counted`
    idle_days: Ints  # on which the limit's condition did not hold, or nothing was discharged
    doubtful_days: Ints  # whose flow was zero, perhaps because the meter failed
    remarks: list[Remark]

    @property
    def unit(self) -> str:
        return "%" if self.limit.removal_from else self.limit.unit or self.columns.results.unit

    @property
    def daily_unit(self) -> str:
        """That of `counted`; the effluent's, for a removal."""
        if self.limit.statistic == TOTAL:
            return f"{self.limit.unit}/d"
        return self.limit.unit or self.columns.results.unit

    def are_in_force(self, times: Ints) -> Bools:
        return in_months(times, self.limit.months) & ~are_within(times, self.idle_days, DAY)


def gather_evidence(limit: Limit, records: LimitRecords, permit: Permit, now: int) -> Evidence:
    """Raises if the table lacks a column, or if the units do not fit."""
    columns = LimitColumns.read(limit, records)
    is_on_flow = is_flow(columns.results.name, columns.results.unit)
    if is_on_flow and limit.at_most is not None and not permit.intermittent:
        columns = replace(columns, results=doubt_zeros(columns.results))
    length = DAY if limit.period == SAMPLE or has_whole_days(limit.period) else HOUR
    discharge = Discharge.find(columns.flow, columns.results, intermittent=permit.intermittent)
    non_detects, timezone = limit.non_detects or permit.non_detects, records.table.conventions.timezone
    counter = _Counter(limit, columns, non_detects, length, now, timezone, discharge)
    readings, samples, counted = counter.count(columns.results)
    influent = bridged = None
    if columns.results.lost.any() and not limit.extreme:
        _, _, bridged = replace(counter, remarks=[]).count(columns.results.bridge())
    if columns.influent is not None and not limit.extreme:
        _, _, influent = counter.count(columns.influent)
    if records.doubts:
        period = columns.results.period
        for reason, times in records.doubts.select(samples + period).items():
            counter.note(reason, columns.results, times - period)
    if limit.statistic == TOTAL and columns.flow is not None:
        counter.note(
            REASONS_BY_KIND[ResultKind.STOPPED],
            columns.flow,
            np.setdiff1d(discharge.doubtful_days, counted.times),
        )
    idle_days = counter.find_idle_days()
    idle_days = idle_days[Periods(idle_days, idle_days + DAY).count(samples) == 0]
    return Evidence(
        limit,
        columns,
        length,
        readings,
        counted,
        influent,
        bridged,
        samples,
        idle_days,
        discharge.doubtful_days,
        counter.remarks,
    )


@dataclass(frozen=True)
class _Counter:
    """Takes a column from its readings to what is counted, and keeps a remark on all that it does."""

    limit: Limit
    columns: LimitColumns
    non_detects: NonDetects
    length: int
    now: int
    timezone: str
    discharge: Discharge
    remarks: list[Remark] = field(default_factory=list)

    def note(self, reason: Uncertainty, results: Results, times: Ints) -> None:
        if len(times):
            self.remarks.append(Remark(reason, results.name, times))

    def count(self, results: Results) -> tuple[RangeSeries, Ints, RangeSeries]:
        """All its usable readings, the times of those that count, and what they make."""
        limit = self.limit
        counts = self._find_applicable(results)
        results = self._substitute(results, counts.high > 0)
        readings = RangeSeries(results.times, results.values, Range.exactly(self._weigh(results)))
        # A lost reading is missing from a mean. As a single result it may have been anything, unless the
        # limit says how many results it needs.
        rows = (counts.high > 0) & (~results.lost | bool(limit.extreme and limit.needed_count is None))
        if limit.sees_samples:
            counted = RangeSeries(results.times, self._find_singles(results, rows), counts).select(rows)
        else:
            weighted = replace(readings, weights=readings.weights.multiply(counts)).select(rows)
            counted = self._apply_flow(
                average(weighted, choose_mean(limit), self.length), results, weighted.times
            )
        return readings.select(~np.isnan(results.values.best)), results.times[rows], counted

    def find_idle_days(self) -> Ints:
        days = self.discharge.dry_days
        if (condition := self.limit.condition) and (other := self.columns.condition) is not None:
            known = Coverage.of(other, DAY).starts
            means = find_means(other, known, DAY)
            days = np.union1d(days, known[~np.isnan(means.low) & ~condition.may_hold(means)])
        return days

    def _find_applicable(self, results: Results) -> Range:
        """1 for a result that counts, and 0 for one that does not."""
        may = in_months(results.times, self.limit.months)
        if self.limit.flow:
            dry = may & are_within(results.times, self.discharge.dry_days, DAY)
            self.note(remarks.no_discharge(self.limit.flow), results, results.times[dry])
            may &= ~dry
        must = may
        if (condition := self.limit.condition) and (other := self.columns.condition) is not None:
            values = look_up(other, results)
            may, must = may & condition.may_hold(values), may & condition.must_hold(values)
            self.note(remarks.no_condition(other.name), results, results.times[may & ~must])
        return Range(may.astype(float), must.astype(float), may.astype(float))

    def _substitute(self, results: Results, counts: Bools) -> Results:
        """In a mean the permit's rules stand in for non-detects and zeros. Elsewhere they stay ranges."""
        limit, reasons = self.limit, REASONS_BY_KIND
        if not (limit.extreme or limit.percentile):
            share, reason = NON_DETECTS[self.non_detects]
            results = results.substitute(share)
            reasons = reasons | dict.fromkeys(
                [ResultKind.BELOW] if share else [ResultKind.BELOW, ResultKind.NOT_DETECTED], reason
            )
        for kind in np.unique(results.kinds[results.kinds > 0]).tolist():
            self.note(reasons[kind], results, results.times[counts & (results.kinds == kind)])
        return self._replace_zeros(results, counts) if limit.statistic == GEOMETRIC else results

    def _replace_zeros(self, results: Results, counts: Bools) -> Results:
        values = results.values
        if zero_as := self.limit.zero_as:
            self.note(remarks.zero_replaced(zero_as), results, results.times[counts & (values.best == 0)])
            low = np.where(values.low == 0, np.minimum(zero_as, values.high), values.low)
            values = values._replace(low=low).apply(lambda each: np.where(each == 0, zero_as, each))
        self.note(remarks.ZERO, results, results.times[counts & (values.best <= 0)])
        return replace(results, values=values.where(values.best <= 0, Range.unknown(len(results), 0)))

    def _weigh(self, results: Results) -> Floats:
        """By time, and by flow where there is one: a day's mass is the sum of its hours' masses."""
        weights = weigh_by_time(results)
        if (flow := self.discharge.unbroken) is None or flow.dated.all():
            return weights
        return weights * np.fmax(look_up(flow, results).best, _TRICKLE)

    def _find_singles(self, results: Results, counts: Bools) -> Range:
        if (influent := self.columns.influent) is None:
            return results.values
        incoming = look_up(influent, results)
        self.note(remarks.no_influent(influent.name), results, results.times[counts & ~(incoming.low > 0)])
        return find_removal(incoming, results.values)

    def _apply_flow(self, days: RangeSeries, results: Results, samples: Ints) -> RangeSeries:
        if (flow := self.columns.flow) is None:
            return days
        length = DAY if results.dated.all() else self.length
        flows = self._find_flows(flow, days.times, length)
        if (unbroken := self.discharge.unbroken) is not None and unbroken is not flow:
            flows = flows._replace(
                high=np.fmax(flows.high, self._find_flows(unbroken, days.times, length).high)
            )
        unknown = are_within(samples, days.times[~flows.is_exact], self.length)
        dry = are_within(
            samples, np.union1d(self.discharge.doubtful_days, self.discharge.doubtful_stops), DAY
        )
        self.note(remarks.no_flow(flow.name), results, samples[unknown & ~dry])
        self.note(remarks.sampled_while_dry(flow.name), results, samples[unknown & dry])
        if self.limit.statistic == WEIGHTED:
            weights = flows.apply(lambda each: np.nan_to_num(each).clip(max=_FLOOD))
            weights = weights._replace(
                low=np.where(flows.is_exact, weights.low, np.fmax(weights.low, _TRICKLE))
            )
            return replace(days, weights=days.weights.multiply(weights))
        factors = np.full(len(days.times), self.columns.load_factor)
        if self.length == DAY and not flow.dated.all():
            factors *= find_day_lengths(flow, days.times, self.timezone)
        loads = days.values.multiply(flows).apply(lambda each: each * factors)
        if self.limit.extreme and not flow.dated.all():  # only the mass so far is sure on a day that goes on
            loads = loads._replace(low=loads.low * self._find_passed(days.times, self.length))
        return replace(days, values=loads)

    def _find_flows(self, flow: Results, starts: Ints, length: int) -> Range:
        """Each day's mean flow. With too few of its readings, it is only known to be no less than theirs."""
        length = DAY if flow.dated.all() else length
        starts = starts - starts % length
        flows = find_means(flow, starts, length).apply(lambda each: each.clip(min=0))
        flows = flows.where(
            are_within(starts, self.discharge.doubtful_days, DAY), Range.unknown(len(starts), 0)
        )
        shares = Coverage.of(flow, length).share_at(starts)
        passed = self._find_passed(starts, length)
        at_least = Range(flows.best, np.nan_to_num(flows.low) * shares, np.full(len(starts), np.inf))
        return flows.where((shares < self.limit.needed_share * passed) | (shares == 0), at_least)

    def _find_passed(self, starts: Ints, length: int) -> Floats:
        """How much of each day, or hour, has gone by."""
        return np.clip((self.now - starts) / length, 0, 1)
