"""A permit against a plant's records, as of one moment."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from clearwell.arrays import Bools, Ints
from clearwell.errors import ClearwellError
from clearwell.permits.evidence import Evidence, gather_evidence
from clearwell.permits.measured import judge_periods
from clearwell.permits.periods import SAMPLE, Periods, list_periods
from clearwell.permits.permit import Limit, Permit
from clearwell.permits.projection.estimates import Estimates
from clearwell.permits.projection.outlook import Future, NoProjectionError, Outlook
from clearwell.permits.projection.sampling import usual_gap
from clearwell.permits.records import Gap, LimitRecords
from clearwell.timeutils import DAY, NEVER, format_time

LABORATORY_TIME = 10 * DAY  # for which a period that has ended waits for the results that it still expects

OUTLOOK_COLUMNS = ("projected", "lower", "upper", "chance", "room", "to_come")
_COLUMNS = {
    "start": pl.Int64(),
    "end": pl.Int64(),
    "results": pl.Int64(),
    "value": pl.Float64(),
    "breached": pl.Boolean(),
    "open": pl.Boolean(),
    "partial": pl.Boolean(),
    **dict.fromkeys(OUTLOOK_COLUMNS, pl.Float64()),
    "note": pl.String(),
}
_NO_PERIODS = pl.DataFrame(schema=_COLUMNS)
_PARTIAL_GAPS = 4  # usual gaps: a long weekend at a period's start leaves nothing out


@dataclass(frozen=True)
class LimitAssessment:
    """`periods` has times in microseconds, and a period's `end` is the first instant after it."""

    limit: Limit
    unit: str
    room_unit: str
    periods: pl.DataFrame
    estimates: Estimates | None = None  # those that the projection used


@dataclass(frozen=True)
class Assessment:
    permit: Permit
    now: int  # results from before this time are included
    source: str
    limits: tuple[LimitAssessment, ...]
    mistakes: tuple[str, ...]  # one for each limit that could not be judged

    def to_polars(self) -> pl.DataFrame:
        """A row for each limit and period, oldest first. `start` and `end` are ISO dates or times."""
        frames = [_label(each.periods, each.limit.name, each.unit) for each in self.limits]
        start, end = pl.col("start"), pl.col("end")
        whole_days = (start % DAY == 0) & (end % DAY == 0)
        last = pl.when(whole_days | (end == start + 1)).then(end - 1).otherwise(end)
        spelled = (
            pl.when(whole_days).then(time.dt.to_string("%F")).otherwise(time.dt.to_string("%FT%T"))
            for time in (start.cast(pl.Datetime("us")), last.cast(pl.Datetime("us")))
        )
        rows = pl.concat(frames or [_label(_NO_PERIODS, "", "")]).sort("start", "end", maintain_order=True)
        return rows.with_columns(**dict(zip(("start", "end"), spelled, strict=True)))

    def to_records(self) -> list[dict[str, Any]]:
        """The same rows for JSON. Only an open period has an outlook."""
        rows = self.to_polars()
        records = rows.drop(OUTLOOK_COLUMNS).to_dicts()
        outlooks = iter(rows.filter("open").select(OUTLOOK_COLUMNS).to_dicts())
        return [record | next(outlooks) if record["open"] else record for record in records]


def assess_permit(
    permit: Permit, gather: Callable[[Limit], LimitRecords], now: int, source: str
) -> Assessment:
    """`gather` gives a limit's records, with nothing from `now` on."""
    assessed, mistakes = [], []
    for limit in permit.limits:
        try:
            assessed.append(_assess_limit(limit, permit, gather(limit), now))
        except ClearwellError as error:
            mistakes.append(f'Limit "{limit.name}": {error}')
    return Assessment(permit, now, source, tuple(assessed), tuple(mistakes))


def _assess_limit(limit: Limit, permit: Permit, records: LimitRecords, now: int) -> LimitAssessment:
    evidence = gather_evidence(limit, records, permit.non_detects)
    periods = _list_periods(evidence, permit, now)
    if not len(periods):
        return LimitAssessment(limit, evidence.unit, evidence.counted.unit, _NO_PERIODS)
    estimates = records.estimates and _select_pending(records.estimates, evidence, now)
    rows = judge_periods(evidence, periods).with_columns(start=periods.starts, end=periods.ends)
    rows = _add_outlooks(rows, evidence, periods, now, estimates)
    if limit.period == SAMPLE:
        rows = rows.filter((pl.col("results") > 0) | pl.col("chance").is_not_null() | (pl.col("note") != ""))
    rows = _mark_partial(rows, [*_find_late_start(evidence.column.times), *records.gaps])
    used = estimates if estimates and len(estimates.rows) and rows["projected"].count() else None
    return LimitAssessment(limit, evidence.unit, evidence.counted.unit, rows.select(list(_COLUMNS)), used)


def _label(periods: pl.DataFrame, name: str, unit: str) -> pl.DataFrame:
    return periods.select(pl.lit(name).alias("limit"), pl.all(), pl.lit(unit).alias("unit"))


def _select_pending(estimates: Estimates, evidence: Evidence, now: int) -> Estimates:
    """Those after the last result, in its unit. An estimate for a day that has its result adds nothing."""
    column = evidence.column
    last = int(column.times[-1]) if len(column.times) else now
    unit = column.unit if evidence.limit.is_load else evidence.counted.unit
    return estimates.after(last + DAY - 1 if column.date_only else last, unit)


def _list_periods(evidence: Evidence, permit: Permit, now: int) -> Periods:
    limit, times = evidence.limit, evidence.column.times
    if limit.period == SAMPLE:
        periods = _list_samples(evidence, permit, now)
    else:
        periods = list_periods(limit.period, permit.week_starts, times[0] if len(times) else now - 1, now)
    return periods[periods.touch(limit.months)] if limit.months else periods


def _list_samples(evidence: Evidence, permit: Permit, now: int) -> Periods:
    """Each result, also one that could not be counted; then the days whose samples may yet be reported."""
    taken = np.unique(np.concatenate([evidence.counted.times, *evidence.remarks.values()]))
    days = list_periods("day", permit.week_starts, now - LABORATORY_TIME, now)
    awaited = days[days.starts > taken[-1]] if len(taken) else days[-1:]
    length = 1 if (taken % DAY).any() else DAY
    return Periods(np.append(taken, awaited.starts), np.append(taken + length, awaited.ends))


def _find_late_start(times: Ints) -> list[Gap]:
    """A period that began well before the records may have had results that they lack."""
    if not len(times):
        return []
    end = int(times[0]) - max(_PARTIAL_GAPS * usual_gap(times), DAY)
    return [Gap(NEVER, end, f"The records begin only on {format_time(times[0])}.")]


def _mark_partial(rows: pl.DataFrame, gaps: list[Gap]) -> pl.DataFrame:
    rows = rows.with_columns(partial=False)
    for gap in gaps:
        inside = (pl.col("start") < gap.end) & (pl.col("end") > gap.start)
        note = (pl.lit(f"{gap.note} ") + pl.col("note")).str.strip_chars()
        rows = rows.with_columns(
            partial=pl.col("partial") | inside, note=pl.when(inside).then(note).otherwise("note")
        )
    return rows


def _add_outlooks(
    rows: pl.DataFrame, evidence: Evidence, periods: Periods, now: int, estimates: Estimates | None
) -> pl.DataFrame:
    """A period is open until it has ended, and while results for it are probably still in the laboratory."""
    column, notes = evidence.column, rows["note"].to_list()
    dated = len(column.times) and column.date_only  # such a result stands for its whole day
    is_open = periods.ends > (max(now, column.times[-1] + DAY) if dated else now)
    figures = np.full((len(periods), len(OUTLOOK_COLUMNS)), np.nan)
    candidates = np.flatnonzero(is_open | _may_await_results(evidence, periods, now))
    outlooks: dict[int, Outlook] = {}
    try:
        if len(candidates):
            future = Future.simulate(evidence, periods[candidates], now, estimates)
            outlooks = {row: future.project(periods[row : row + 1]) for row in candidates.tolist()}
    except NoProjectionError as reason:
        is_open |= (periods.ends == now) & (rows["results"] == 0).to_numpy()  # today's may yet come
        for row in np.flatnonzero(is_open).tolist():
            notes[row] = f"{notes[row]} {reason}".lstrip()
    for row, outlook in outlooks.items():
        is_open[row] |= outlook.chance_of_more >= 0.5
        if is_open[row]:
            figures[row] = [asdict(outlook)[name] for name in OUTLOOK_COLUMNS]
    columns = {name: pl.Series(figures[:, k], nan_to_null=True) for k, name in enumerate(OUTLOOK_COLUMNS)}
    rows = rows.with_columns(open=is_open, note=pl.Series(notes), **columns)
    undecided = pl.col("breached").is_null() & pl.col("value").is_not_null()  # over range, or averaged
    return rows.with_columns(
        chance=pl.when(pl.col("open") & is_settled_breach(evidence.limit))
        .then(1.0)
        .when(~undecided | (pl.col("chance") >= 0.5))
        .then("chance"),
        note=pl.when(pl.col("note") == "No results.", evidence.limit.period == SAMPLE)
        .then(pl.lit(""))
        .otherwise("note"),
    )


def is_settled_breach(limit: Limit) -> pl.Expr:
    """Which periods are breached, whatever results may follow."""
    for_good = limit.binds_each_result and isinstance(limit.may_fail, int)
    return pl.col("breached").fill_null(False) & (~pl.col("open") | for_good)


def _may_await_results(evidence: Evidence, periods: Periods, now: int) -> Bools:
    """An instrument's readings come at once or never."""
    times = evidence.column.times
    if not len(times) or usual_gap(times) <= DAY // 2:
        return np.zeros(len(periods), bool)
    return np.asarray(periods.ends > max(times[-1] - times[-1] % DAY + DAY, now - LABORATORY_TIME))
