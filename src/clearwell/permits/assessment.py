"""A permit against a plant's records, as of one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say
from clearwell.permits.evidence import Evidence, gather_evidence
from clearwell.permits.measured import judge_periods
from clearwell.permits.periods import SAMPLE, Periods, list_periods
from clearwell.permits.permit import Limit, Permit
from clearwell.permits.projection.estimates import Estimates
from clearwell.permits.projection.outlook import Future, NoProjectionError
from clearwell.permits.projection.sampling import usual_gap
from clearwell.permits.records import Gather, LimitRecords
from clearwell.permits.starting_points import show_name
from clearwell.permits.strays import find_stray_times
from clearwell.timeutils import DAY, FOREVER, HOUR, format_time

LABORATORY_TIME = 10 * DAY  # for which a period that has ended waits for the results that it still expects
RISK_CHANCE, WATCH_CHANCE = 0.5, 0.1  # of a breach: from these a limit is at risk, and to be watched

_OVERDUE_GAPS, _PAUSES_SHOWN_BY = 4, 28 * DAY

OUTLOOK_COLUMNS = ("projected", "lower", "upper", "chance", "room", "to_come")
_COLUMNS = {
    "start": pl.Int64(),
    "end": pl.Int64(),
    "results": pl.Int64(),
    "value": pl.Float64(),
    "least": pl.Float64(),
    "most": pl.Float64(),
    "breached": pl.Boolean(),
    "open": pl.Boolean(),
    "due": pl.Boolean(),
    "completeness": pl.Float64(),
    "partial": pl.Boolean(),
    **dict.fromkeys(OUTLOOK_COLUMNS, pl.Float64()),
}
_NO_PERIODS = pl.DataFrame(schema=_COLUMNS)


@dataclass(frozen=True)
class LimitAssessment:
    """`periods` has times in microseconds, and a period's `end` is the first instant after it."""

    limit: Limit
    unit: str
    room_unit: str
    periods: pl.DataFrame = field(repr=False)
    estimates: Estimates | None = field(default=None, repr=False)  # those that the projection used
    notes: Mapping[int, str] = field(default_factory=dict, repr=False)  # by a period's start
    is_sampled: bool = True  # its results are a laboratory's, and no instrument's readings
    is_blind: bool = False  # its records may not show how things stand now


@dataclass(frozen=True)
class Assessment:
    permit: Permit
    now: int  # results from before this time are included
    source: str
    limits: tuple[LimitAssessment, ...]
    mistakes: tuple[str, ...]  # one for each limit that could not be judged

    def __repr__(self) -> str:
        return (
            f"<Assessment of {len(self.permit.limits)} limits as of {format_time(self.now)}: see to_polars()>"
        )

    def to_polars(self) -> pl.DataFrame:
        """A row for each limit and period, oldest first. `start` and `end` are ISO dates or times."""
        frames = [_label(each.periods, each.limit.name, each.unit, each.notes) for each in self.limits]
        start, end = pl.col("start"), pl.col("end")
        whole_days = (start % DAY == 0) & (end % DAY == 0)
        last = pl.when(whole_days | (end == start + 1)).then(end - 1).otherwise(end)
        spelled = (
            pl.when(whole_days).then(time.dt.to_string("%F")).otherwise(time.dt.to_string("%FT%T"))
            for time in (start.cast(pl.Datetime("us")), last.cast(pl.Datetime("us")))
        )
        rows = pl.concat(frames or [_label(_NO_PERIODS, "", "", {})]).sort(
            "start", "end", maintain_order=True
        )
        return rows.with_columns(**dict(zip(("start", "end"), spelled, strict=True)))

    def to_records(self) -> list[dict[str, Any]]:
        """The same rows for JSON. Only an open period has an outlook."""
        rows = self.to_polars()
        records = rows.drop(OUTLOOK_COLUMNS).to_dicts()
        outlooks = iter(rows.filter("open").select(OUTLOOK_COLUMNS).to_dicts())
        return [record | next(outlooks) if record["open"] else record for record in records]


def assess_permit(permit: Permit, gather: Gather, now: int, source: str) -> Assessment:
    assessed, mistakes = [], []
    for limit in permit.limits:
        try:
            assessed.append(_assess_limit(limit, permit, gather(limit), now))
        except ClearwellError as error:
            mistakes.append(say('Limit "{limit}": {reason}', limit=show_name(limit.name), reason=error))
    return Assessment(permit, now, source, tuple(assessed), tuple(mistakes))


def list_limit_periods(evidence: Evidence, permit: Permit, now: int, since: int = FOREVER) -> Periods:
    """From that of the first result, or from that of the time `since` if that is earlier."""
    limit, times = evidence.limit, evidence.columns.results.times
    if limit.period == SAMPLE:
        periods = _list_samples(evidence, permit, now)
    else:
        periods = list_periods(
            limit.period, permit.week_starts, int(times.min(initial=min(since, now - 1))), now
        )
    return periods[periods.touch(limit.months)] if limit.months else periods


def assess_periods(
    evidence: Evidence, periods: Periods, now: int, estimates: Estimates | None = None
) -> LimitAssessment:
    limit = evidence.limit
    if not len(periods):
        return LimitAssessment(limit, evidence.unit, evidence.daily_unit, _NO_PERIODS)
    outlooks, obstacle = _find_outlooks(evidence, periods, now, estimates)
    awaited = np.where(outlooks["open"].to_numpy(), _find_awaited(evidence, now), periods.ends)
    rows, notes = judge_periods(evidence, periods, now, awaited)
    rows = rows.with_columns(*outlooks, start=periods.starts, end=periods.ends)
    for start in rows.filter("open")["start"] if obstacle else ():
        notes[start] = join_sentences(notes.get(start, ""), obstacle)
    undecided = pl.col("breached").is_null() & (pl.col("results") > 0)  # it can no longer end as kept
    # A small chance says nothing of the results that are missing.
    least_shown = (
        pl.when(undecided)
        .then(RISK_CHANCE)
        .when(pl.col("partial") & ~pl.col("breached").fill_null(False))
        .then(WATCH_CHANCE)
    )
    rows = rows.with_columns(
        chance=pl.when(pl.col("open") & is_settled_breach(limit))
        .then(1.0)
        .when(pl.col("chance") >= least_shown.otherwise(0))
        .then("chance"),
    )
    if limit.period == SAMPLE:
        rows = rows.filter(
            (pl.col("results") > 0) | pl.col("chance").is_not_null() | pl.col("start").is_in(list(notes))
        )
    used = estimates if estimates and len(estimates.rows) and rows["projected"].count() else None
    rows = rows.select(list(_COLUMNS))
    return LimitAssessment(
        limit, evidence.unit, evidence.daily_unit, rows, used, notes, _is_sampled(evidence)
    )


def is_settled_breach(limit: Limit) -> pl.Expr:
    """Which periods are breached, whatever results may follow."""
    return pl.col("breached").fill_null(False) & (~pl.col("open") | limit.is_broken_for_good)


def is_silent() -> pl.Expr:
    """Which periods have closed without the results that were due, and have had none after them."""
    return ~pl.col("open") & pl.col("due") & (pl.col("results").cum_sum(reverse=True) == 0)


def _assess_limit(limit: Limit, permit: Permit, records: LimitRecords, now: int) -> LimitAssessment:
    evidence = gather_evidence(limit, records, permit, now)
    estimates = records.estimates and _select_pending(records.estimates, evidence, now)
    assessed = assess_periods(evidence, list_limit_periods(evidence, permit, now), now, estimates)
    if limit.is_reported_only or not (blind_spot := records.blind_spot or _describe_silence(evidence, now)):
        return assessed
    return _withhold_reassurance(assessed, blind_spot)


def _describe_silence(evidence: Evidence, now: int) -> str:
    """Empty unless sound results have stopped, for longer than any pause or delivery of theirs explains."""
    results = evidence.columns.results
    if not len(times := results.times[~results.lost]):
        return ""
    pauses = np.diff(times[times >= times[-1] - _PAUSES_SHOWN_BY])
    patience = max(_OVERDUE_GAPS * usual_gap(times), pauses.max(initial=0))
    patience += LABORATORY_TIME if _is_sampled(evidence) else DAY
    if evidence.are_in_force(np.arange(times[-1], now, HOUR)).sum() * HOUR <= patience:
        return ""
    return say("The last sound reading is from {time}.", time=format_time(times[-1]))


def _withhold_reassurance(assessed: LimitAssessment, blind_spot: str) -> LimitAssessment:
    """The open periods count as lacking results. A limit on each sample may have none, but its newest."""
    is_open = pl.col("open")
    is_small = (pl.col("chance") < WATCH_CHANCE) & ~pl.col("breached").fill_null(False)
    periods = assessed.periods.with_columns(
        partial=pl.col("partial") | is_open, chance=pl.when(~is_small).then("chance")
    )
    noted = periods.filter(is_open)["start"].to_list()
    if assessed.limit.period == SAMPLE:
        noted += periods.filter(~is_open)["start"][-1:].to_list()
    notes = {start: join_sentences(blind_spot, assessed.notes.get(start, "")) for start in noted}
    return replace(assessed, periods=periods, notes={**assessed.notes, **notes}, is_blind=True)


def _label(periods: pl.DataFrame, name: str, unit: str, notes: Mapping[int, str]) -> pl.DataFrame:
    note = pl.col("start").replace_strict(notes, default="", return_dtype=pl.String)
    return periods.select(pl.lit(name).alias("limit"), pl.all(), note=note, unit=pl.lit(unit))


def _select_pending(estimates: Estimates, evidence: Evidence, now: int) -> Estimates:
    """Those after the last result, in its unit. An estimate for a day that has its result adds nothing."""
    results = evidence.columns.results.with_numbers()
    if not len(results):
        return estimates.after(now, results.unit)
    last = int(results.times[-1])
    return estimates.after(last + DAY - 1 if results.dated[-1] else last + results.period, results.unit)


def _list_samples(evidence: Evidence, permit: Permit, now: int) -> Periods:
    """Each result, also one that could not be counted; then the days whose samples may yet be reported."""
    uncounted = find_stray_times(evidence), *(remark.times for remark in evidence.remarks)
    times = np.sort(np.concatenate([evidence.samples, *uncounted]))
    taken = Periods.around(
        times, DAY if evidence.limit.is_load or evidence.columns.results.dated.all() else 1
    )
    days = list_periods("day", permit.week_starts, now - LABORATORY_TIME, now)
    awaited = days[days.starts > taken.starts[-1]] if len(taken) else days[-1:]
    return Periods(np.append(taken.starts, awaited.starts), np.append(taken.ends, awaited.ends))


def _find_outlooks(
    evidence: Evidence, periods: Periods, now: int, estimates: Estimates | None
) -> tuple[pl.DataFrame, str]:
    """`open` and the outlook, and any obstacle to one.

    A period is open until it has ended, and while results for it are probably still in the laboratory.
    """
    results = evidence.columns.results
    dated = len(results) and results.dated[-1]  # such a result stands for its whole day
    is_open = periods.ends > (max(now, results.times[-1] + DAY) if dated else now)
    candidates = np.flatnonzero(is_open | (periods.ends > _find_awaited(evidence, now)))
    figures, obstacle = np.full((len(periods), len(OUTLOOK_COLUMNS)), np.nan), ""
    try:
        if len(candidates):
            future = Future.simulate(evidence, periods[candidates], now, estimates)
        for row in candidates.tolist():
            outlook = future.project(periods[row : row + 1])
            is_open[row] |= outlook.chance_of_more >= 0.5
            if is_open[row]:
                figures[row] = [getattr(outlook, name) for name in OUTLOOK_COLUMNS]
    except NoProjectionError as reason:
        is_open |= (periods.ends == now) & (periods.count(evidence.samples) == 0)  # today's may yet come
        obstacle = str(reason)
    outlooks = pl.DataFrame(figures, OUTLOOK_COLUMNS, orient="row", nan_to_null=True)
    return outlooks.with_columns(open=is_open), obstacle


def _is_sampled(evidence: Evidence) -> bool:
    return usual_gap(evidence.columns.results.times) > DAY // 2


def _find_awaited(evidence: Evidence, now: int) -> int:
    """The time from which results may yet come. An instrument's readings come at once or never."""
    times = evidence.columns.results.times
    if not len(times) or not _is_sampled(evidence):
        return now
    return max(int(times[-1] - times[-1] % DAY + DAY), now - LABORATORY_TIME)
