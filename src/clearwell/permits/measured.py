"""Each period's value from its measured results alone."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from clearwell.arrays import Floats, Ints
from clearwell.messages import format_count
from clearwell.permits.evidence import Evidence
from clearwell.permits.judging import Verdicts, Weighted, judge
from clearwell.permits.periods import SAMPLE, Periods
from clearwell.records import Flag

_MAX_CELLS = 2_000_000  # judged at once: rolling periods hold each result many times
_JUST_OVER = 1 + 1e-6  # ">5" is more than 5


def judge_periods(evidence: Evidence, periods: Periods) -> pl.DataFrame:
    """`results`, `value`, `breached` and `note` of each period. What cannot be told is null."""
    counted = evidence.counted
    values, breached, failures = _judge(evidence, counted.values, periods)
    undecided = np.isnan(values)
    over_range = counted.flags == Flag.ABOVE
    if over_range.any():
        # The true values lie between the end of the range and far beyond. Both must give one verdict.
        breached, at_worst = (
            _judge(evidence, np.where(over_range, counted.values * factor, counted.values), periods).breached
            for factor in (_JUST_OVER, 1 / (_JUST_OVER - 1))
        )
        undecided |= breached != at_worst
    undecided |= ~breached & (periods.count(evidence.hidden_failures) > 0)
    return pl.DataFrame(
        {
            "results": periods.count(counted.times),
            "value": pl.Series(values, nan_to_null=True),
            "breached": pl.Series(breached).set(pl.Series(undecided), None),
            "note": pl.Series(_write_notes(evidence, periods, failures), dtype=pl.String),
        }
    )


def gather_results(times: Ints, values: Floats, weights: Floats, periods: Periods) -> Weighted:
    """A row of results for each period."""
    counts = periods.count(times)
    places = np.arange(max(counts.max(), 1))
    rows = np.where(places < counts[:, None], np.searchsorted(times, periods.starts)[:, None] + places, -1)
    if not len(times):
        return Weighted(np.zeros(rows.shape), np.zeros(rows.shape))
    return Weighted(values[rows], np.where(rows < 0, 0, weights[rows]))


def gather_influent(evidence: Evidence, periods: Periods) -> Weighted | None:
    if not (influent := evidence.counted_influent):
        return None
    return gather_results(influent.times, influent.values, np.ones(len(influent.times)), periods)


def _judge(evidence: Evidence, values: Floats, periods: Periods) -> Verdicts:
    parts = [
        judge(
            evidence.limit,
            gather_results(evidence.counted.times, values, evidence.weights, part),
            gather_influent(evidence, part),
        )
        for part in _split(periods, evidence)
    ]
    return Verdicts(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def _split(periods: Periods, evidence: Evidence) -> Iterator[Periods]:
    columns = (column for column in (evidence.counted, evidence.counted_influent) if column)
    widest = max(int(periods.count(column.times).max()) for column in columns)
    size = max(_MAX_CELLS // max(widest, 1), 1)
    return (periods[first : first + size] for first in range(0, len(periods), size))


def _write_notes(evidence: Evidence, periods: Periods, failures: Floats) -> list[str]:
    limit, notes = evidence.limit, [""] * len(periods)
    counts = {words: periods.count(times) for words, times in evidence.remarks.items() if len(times)}
    if limit.period != SAMPLE:
        allowance = f", where {limit.may_fail} may be" if limit.may_fail else ""
        counts = {f"beyond the limit{allowance}": failures.astype(np.int64), **counts}
    for row in np.flatnonzero(periods.count(evidence.counted.times) == 0):
        notes[row] = f"No results with {limit.when}. " if limit.when else "No results. "
    if influent := evidence.counted_influent:
        for row in np.flatnonzero(periods.count(influent.times[influent.values > 0]) == 0):
            notes[row] += f"No result of {influent.name} above zero. "
    for words, numbers in counts.items():
        for row in np.flatnonzero(numbers):
            notes[row] += f"{format_count(numbers[row], 'result')} {words}. "
    return list(map(str.rstrip, notes))
