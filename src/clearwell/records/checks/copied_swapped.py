"""Two columns that are mixed up: one copies the other for weeks, or they change places."""

from collections.abc import Iterator, Sequence

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.language import as_number, join_items, say, say_count
from clearwell.messages import describe_period
from clearwell.records.checks.align import evenly_spaced, pair_values, stack_values
from clearwell.records.checks.base import Finding
from clearwell.records.quantities import Zero, find_quantity
from clearwell.records.table import Column
from clearwell.timegrid import find_runs
from clearwell.timeutils import WEEK, format_time

_SAMPLE = 4000  # rows in which suspects are sought; each suspect is then checked on all rows
_MAX_SUSPECTS = 300
_MIN_ROWS = 10  # readings that make a stretch
_MIN_SAMPLED_ROWS = 4  # of such a stretch that fall in the sample
_MIN_EQUAL_MOVES = 3  # in the sample, to suspect a copy
_MIN_CHANGING_SHARE = 0.8  # of `_MIN_ROWS`, in different values: two signals may rest at one by chance
_MAX_SHOWN_PERIODS = 3

_NEARBY = 30  # readings that give the level on each side of a swap
_AT_SWAP = 3  # readings on each side, between which the step is made
_MIN_SIDE = 5  # readings before and after a swap
_MAX_CROSSING_SHARE = 0.1  # of the readings on either side, in which the two lie the other way round
# How far each may go on from the other's level, in gaps between the two: for a suspect, and for a finding.
_MAX_SUSPECT_MISS, _MAX_MISS = 4, 0.5
_MIN_STEP_OVER_NOISE = 6


def find_copied_or_swapped(columns: Sequence[Column]) -> Iterator[Finding]:
    """The copies and swaps among timed columns."""
    if len(columns) < 2:
        return
    all_times = max(columns, key=lambda column: len(column.times)).times
    times = all_times[evenly_spaced(len(all_times), _SAMPLE)]
    sample = stack_values(columns, times)
    for i, j in _find_often_equal(sample):
        both = ~np.isnan(sample[i] + sample[j])
        if _equal_stretches(times[both], sample[i, both], sample[j, both], _MIN_SAMPLED_ROWS, WEEK // 2):
            yield from _check_copy(columns[i], columns[j])
    for i, j in _find_crossing_pairs(sample):
        both = ~np.isnan(sample[i] + sample[j])
        switched = any(find_quantity(columns[k].name, columns[k].unit).zero is Zero.OFTEN for k in (i, j))
        if not switched and _find_crossover(sample[i, both], sample[j, both]):
            yield from _check_swap(columns[i], columns[j])


def _find_often_equal(sample: Floats) -> list[tuple[int, int]]:
    """The pairs that most often move to the same value together."""
    moved = np.where(sample[:, 1:] != sample[:, :-1], sample[:, 1:], np.nan).T
    order = np.argsort(moved, axis=1)
    ranked = np.take_along_axis(moved, order, axis=1)
    equal = ranked[:, 1:] == ranked[:, :-1]
    left, right = order[:, :-1][equal], order[:, 1:][equal]
    pairs, counts = np.unique(
        np.minimum(left, right) * len(sample) + np.maximum(left, right), return_counts=True
    )
    best = np.argsort(-counts, kind="stable")[: min(_MAX_SUSPECTS, int((counts >= _MIN_EQUAL_MOVES).sum()))]
    return [divmod(pair, len(sample)) for pair in sorted(pairs[best].tolist())]


def _equal_stretches(
    times: Ints, a: Floats, b: Floats, min_rows: int, min_length: int
) -> list[tuple[int, int]]:
    """The starts and stops of runs in which two signals are equal, though they keep changing."""
    starts, stops = find_runs(a == b).T
    long = (stops - starts >= min_rows) & (times[stops - 1] - times[starts] >= min_length)
    runs = zip(starts[long].tolist(), stops[long].tolist(), strict=True)
    return [
        (start, stop)
        for start, stop in runs
        if len(np.unique(a[start:stop])) >= _MIN_CHANGING_SHARE * min_rows
    ]


def _check_copy(a: Column, b: Column) -> Iterator[Finding]:
    times, x, y = pair_values(a, b)
    if stretches := _equal_stretches(times, x, y, _MIN_ROWS, WEEK):
        periods = tuple((int(times[start]), int(times[stop - 1])) for start, stop in stretches)
        shown = join_items(describe_period(*period) for period in periods[:_MAX_SHOWN_PERIODS])
        if (more := len(periods) - _MAX_SHOWN_PERIODS) > 0:
            shown = say_count(
                "{periods} and in {count} more period",
                "{periods} and in {count} more periods",
                more,
                periods=shown,
            )
        message = say(
            '"{one}" and "{other}" are identical {periods}. One is probably a copy of the other.',
            one=a.name,
            other=b.name,
            periods=shown,
        )
        yield Finding("copied", (a.name, b.name), message, periods)


def _find_crossing_pairs(sample: Floats) -> list[tuple[int, int]]:
    """The pairs of which each ends near where the other began."""
    ends = np.full((2, len(sample)), np.nan)
    for k, row in enumerate(sample):
        if len(values := row[~np.isnan(row)]) >= 2 * _MIN_ROWS:
            ends[:, k] = np.sort([values[:_MIN_ROWS], values[-_MIN_ROWS:]])[:, _MIN_ROWS // 2]
    first, last = ends[0][:, None], ends[1][:, None]
    gap = np.minimum(first - first.T, last.T - last)
    miss = np.abs(last - first.T) + np.abs(last.T - first)
    i, j = np.nonzero((gap > 0) & (miss < _MAX_SUSPECT_MISS * gap))
    best = np.argsort(miss[i, j] / gap[i, j], kind="stable")[:_MAX_SUSPECTS]
    return list(zip(i[best].tolist(), j[best].tolist(), strict=True))


def _find_crossover(high: Floats, low: Floats) -> int:
    """The row from which `high`, once steadily above `low`, is steadily below it; 0 if there is none."""
    above = high > low
    turn = int(np.argmax(np.cumsum(2 * above - 1))) + 1 if len(above) else 0
    if min(turn, len(above) - turn) < _MIN_SIDE:
        return 0
    return turn if max((~above[:turn]).mean(), above[turn:].mean()) <= _MAX_CROSSING_SHARE else 0


def _check_swap(a: Column, b: Column) -> Iterator[Finding]:
    times, x, y = pair_values(a, b)
    if not (turn := _find_crossover(x, y)):
        return
    sides = slice(max(0, turn - _NEARBY), turn), slice(turn, turn + _NEARBY)
    (x_before, y_before), (x_after, y_after) = (np.median([x[side], y[side]], axis=1) for side in sides)
    gap = min(x_before - y_before, y_after - x_after)
    # Seasons cross gradually. A swap is one step, after which each goes on at the other's level.
    step = np.median((x - y)[turn - _AT_SWAP : turn]) - np.median((x - y)[turn : turn + _AT_SWAP])
    noise = np.median(np.abs(np.diff((x - y)[sides[0].start : sides[1].stop])))
    miss = max(abs(x_after - y_before), abs(y_after - x_before))
    if miss < _MAX_MISS * gap and step > max(gap, _MIN_STEP_OVER_NOISE * noise):
        levels = {"a": x_before, "b": x_after, "c": y_before, "d": y_after}
        message = say(
            '"{one}" and "{other}" seem to have changed places from {time} on: the first goes from about {a} '
            "to {b}, and the second from {c} to {d}.",
            one=a.name,
            other=b.name,
            time=format_time(times[turn]),
            **{name: as_number(f"{level:.4g}") for name, level in levels.items()},
        )
        yield Finding("swapped", (a.name, b.name), message, ((int(times[turn]), int(times[-1])),))
