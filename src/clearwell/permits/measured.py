"""Days make periods: each period's figure and verdict, from its measured results alone.

A week's or a month's average is the sum of its daily discharges over their number (40 CFR 122.2).
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from clearwell.arrays import Bools, Codes, Floats, Ints
from clearwell.language import say, say_count
from clearwell.messages import format_percent, format_whole
from clearwell.permits.completeness import Completeness, Coverage, format_share
from clearwell.permits.evidence import Evidence
from clearwell.permits.periods import SAMPLE, Periods
from clearwell.permits.ranges import ROUNDING, Range, Verdict
from clearwell.permits.remarks import ZERO, PeriodNotes
from clearwell.permits.series import Weighted, choose_statistic, complete_figure
from clearwell.permits.strays import admit_strays, find_stray_times
from clearwell.timeutils import DAY

_DIGITS = 7  # of a range's ends, so that the end of "<5" is 5
_ADD_RESULTS = say("To settle this, add the missing results, or say in the limit how many it needs.")
_NO_RESULTS = say("No results.")
_LOST = say(
    "A result that may be of this time is lost, and could change the verdict. Its row could not be "
    "read or dated, or it was queried and not confirmed, or its formula lacks a part "
    "or has a flow of zero."
)
_LEFT_OUT = say(
    "If the readings left out were like those just before or after them, it may be beyond the limit."
)
_MEND_ROW = say("To settle this, correct that row and give its file again.")


class _Failures(NamedTuple):
    """Of a limit on single results, for each period."""

    sure: Ints
    possible: Ints
    results: Floats  # that count in the worst case


class _Lack(NamedTuple):
    """The periods that lack results for one reason."""

    rows: Bools
    describe: Callable[[int], str]  # the period in a row
    remedy: str = _ADD_RESULTS


def judge_periods(
    evidence: Evidence, periods: Periods, now: int, awaited: Ints
) -> tuple[pl.DataFrame, dict[int, str]]:
    """A row for each, in which what cannot be told is null; and their notes, by their starts.

    In each period, the results from `awaited` on may yet come.
    """
    limit, results = evidence.limit, periods.count(evidence.samples)
    figures = find_figures(evidence, periods, now)
    verdicts, failures = _judge(evidence, periods, figures)
    completeness = _measure_completeness(evidence, periods, awaited)
    upsets = list(_find_upsets(evidence, periods, now, verdicts))
    due = np.any([completeness.due > 0, results > 0, *(upset.rows for upset in upsets)], axis=0)
    lacks = [*upsets, *_find_lacks(evidence, periods, awaited, completeness, failures)]
    partial = due & np.any([lack.rows for lack in lacks], axis=0)
    undecided = verdicts == Verdict.CANNOT_TELL.value
    unsettled = (undecided | partial) & (verdicts != Verdict.BREACHED.value) & (not limit.is_reported_only)
    least, most = (np.where(figures.is_exact | np.isinf(end), np.nan, end) for end in figures[1:])
    columns = {
        "results": results,
        "value": figures.best,
        "least": least,
        "most": most,
        "breached": np.where(undecided, np.nan, verdicts == Verdict.BREACHED.value),
        "due": due,
        "completeness": completeness.share,
        "partial": partial,
    }
    rows = pl.DataFrame(columns, nan_to_null=True).with_columns(
        pl.col("least", "most").round_sig_figs(_DIGITS), pl.col("breached").cast(pl.Boolean)
    )
    return rows, _write_notes(evidence, periods, failures, lacks, unsettled)


def find_figures(evidence: Evidence, periods: Periods, now: int) -> Range:
    """Each period's figure so far."""
    limit, influent = evidence.limit, evidence.counted_influent
    figures = complete_figure(
        limit,
        evidence.counted.summarize(choose_statistic(limit), periods),
        influent.summarize(Weighted.mean, periods) if influent else None,
        count_days(evidence, Periods(periods.starts, np.minimum(periods.ends, now))),
    )
    for remark in evidence.remarks:
        if remark.reason is ZERO:
            figures.best[periods.count(remark.times) > 0] = np.nan
    return figures


def count_days(evidence: Evidence, periods: Periods) -> Range:
    """Those that have begun in each period, with the limit in force. Some may have had no discharge."""
    days = np.arange(periods.starts[0] - periods.starts[0] % DAY, periods.ends[-1], DAY)
    days = days[evidence.are_in_force(days)]
    sure = np.setdiff1d(days, np.setdiff1d(evidence.doubtful_days, evidence.counted.times))
    fewest, most = (periods.count(each).astype(float) for each in (sure, days))
    return Range(most, fewest, most)


def _judge(evidence: Evidence, periods: Periods, figures: Range) -> tuple[Codes, _Failures | None]:
    limit, counted = evidence.limit, evidence.counted
    must_count = counted.weights.low > 0
    results, failures = periods.count(counted.times), None
    if limit.binds_each_result:
        each = limit.bounds.judge(counted.values)
        may_fail = each != Verdict.KEPT.value
        failures = _Failures(
            periods.count(counted.times[must_count & (each == Verdict.BREACHED.value)]),
            periods.count(counted.times[may_fail]),
            periods.count(counted.times[must_count | may_fail]).astype(float),
        )
        breached = failures.sure > limit.allowed_failures(results.astype(float))
        kept = failures.possible <= limit.allowed_failures(failures.results)
    else:
        whole = limit.bounds.judge(figures)
        breached = (whole == Verdict.BREACHED.value) & (periods.count(counted.times[must_count]) > 0)
        kept = whole == Verdict.KEPT.value
    kept &= (results > 0) & (not limit.is_reported_only)
    verdicts = np.select([breached, kept], [Verdict.BREACHED, Verdict.KEPT], Verdict.CANNOT_TELL)
    return verdicts.astype(np.uint8), failures


def _find_upsets(evidence: Evidence, periods: Periods, now: int, verdicts: Codes) -> Iterator[_Lack]:
    """The periods that would not be kept, if the results that were lost in or around them counted."""
    if evidence.limit.is_reported_only:
        return

    def are_upset(supposed: Evidence, rows: Bools) -> Bools:
        worst, _ = _judge(supposed, periods[rows], find_figures(supposed, periods[rows], now))
        rows[rows] = worst != Verdict.KEPT.value
        return rows

    if (rows := (periods.count(find_stray_times(evidence)) > 0) & (verdicts != Verdict.BREACHED.value)).any():
        yield _Lack(are_upset(admit_strays(evidence, periods), rows), lambda _: _LOST, _MEND_ROW)
    results = evidence.columns.results
    rows = (periods.count(results.times[results.lost]) > 0) & (verdicts == Verdict.KEPT.value)
    if evidence.bridged and rows.any():
        yield _Lack(are_upset(replace(evidence, counted=evidence.bridged), rows), lambda _: _LEFT_OUT, "")


def _measure_completeness(evidence: Evidence, periods: Periods, awaited: Ints) -> Completeness:
    if evidence.limit.period == SAMPLE:  # which is whole if it is there at all
        taken = (periods.count(evidence.samples) > 0).astype(float)
        return Completeness(taken, taken, np.zeros(len(periods)))
    return Coverage.of(evidence.columns.results, evidence.length).measure(
        periods, evidence.are_in_force, awaited
    )


def _find_lacks(
    evidence: Evidence,
    periods: Periods,
    awaited: Ints,
    completeness: Completeness,
    failures: _Failures | None,
) -> Iterator[_Lack]:
    limit, results = evidence.limit, periods.count(evidence.samples)
    if limit.period == SAMPLE:
        return
    count, needed = limit.needed_count, format_percent(limit.needed_share)

    if count is not None:
        too_few = (results < count) & (awaited >= periods.ends)
        yield _Lack(
            too_few,
            lambda row: say(
                "Results: {count}, where {needed} are needed.",
                count=format_whole(results[row]),
                needed=format_whole(count),
            ),
        )
    else:
        own = completeness.share
        too_few = own < limit.needed_share - ROUNDING
        yield _Lack(
            too_few,
            lambda row: say(
                "It has {share} of the usual results, where {needed} are needed.",
                share=format_share(own[row]),
                needed=needed,
            ),
        )
    if (influent := evidence.columns.influent) is not None and evidence.counted_influent:
        share = Coverage.of(influent, evidence.length).measure(periods, evidence.are_in_force, awaited).share
        has_count = periods.count(influent.without_lost().times) >= (np.inf if count is None else count)
        yield _Lack(
            (share < limit.needed_share - ROUNDING) & ~has_count,
            lambda row: say(
                "It has {share} of the influent's usual results, where {needed} are needed.",
                share=format_share(share[row]),
                needed=needed,
            ),
        )
    if failures and count is None:  # any missed result may have been a failure
        in_a_day = periods.count(evidence.counted.times) / np.maximum(completeness.present, 1)
        missed = completeness.missed * np.maximum(in_a_day.round(), 1)
        matters = failures.possible + missed > limit.allowed_failures(failures.results + missed)
        yield _Lack(
            matters & (missed > 0) & ~too_few,
            lambda row: say(
                "Days without all their usual results, any of which may have been beyond the limit: {count}.",
                count=round(completeness.missed[row]),
            ),
        )


def _write_notes(
    evidence: Evidence, periods: Periods, failures: _Failures | None, lacks: list[_Lack], unsettled: Bools
) -> dict[int, str]:
    limit, has_results, notes = evidence.limit, periods.count(evidence.samples) > 0, PeriodNotes(periods)
    if failures and limit.period != SAMPLE:
        allowed = limit.allowed_failures(periods.count(evidence.counted.times).astype(float))
        for row in np.flatnonzero(failures.sure).tolist():
            notes.add(row, _count_failures(failures.sure[row], int(allowed[row]) if limit.may_fail else None))
    for remark in evidence.remarks:
        notes.add_remark(remark, is_own=remark.column == evidence.columns.results.name)
    for lack in lacks:
        for row in np.flatnonzero(lack.rows & (has_results | unsettled)).tolist():
            is_empty = not has_results[row] and lack.remedy is _ADD_RESULTS
            notes.add(row, _NO_RESULTS if is_empty else lack.describe(row), lack.remedy)
    if influent := evidence.counted_influent:
        lacking = periods.count(influent.times[influent.values.low > 0]) == 0
        for row in np.flatnonzero(has_results & lacking).tolist():
            notes.add(row, say("No result of {column} above zero.", column=limit.removal_from), _ADD_RESULTS)
    return notes.write(unsettled)


def _count_failures(count: int, allowed: int | None) -> str:
    if allowed is None:
        return say_count("{count} result beyond the limit.", "{count} results beyond the limit.", count)
    return say_count(
        "{count} result beyond the limit, where {allowed} may be.",
        "{count} results beyond the limit, where {allowed} may be.",
        count,
        allowed=allowed,
    )
