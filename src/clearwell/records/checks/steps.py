"""Lasting steps in a column's level, as when its unit changes, or results are halved for some weeks."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clearwell.arrays import Bools, Floats
from clearwell.language import as_number, join_sentences, on_page, say
from clearwell.messages import describe_period
from clearwell.records.checks.align import to_daily_means
from clearwell.records.checks.base import Finding
from clearwell.records.conventions import Exclusion
from clearwell.records.table import Column, Flag
from clearwell.timeutils import DAY, WEEK, format_time

_WINDOW = 3 * WEEK  # over which a level is taken; storms and upsets are shorter
_MIN_WINDOW = 6  # days with a value
_MAX_READINGS = 20_000  # from which the days' means are taken
_MIN_WINDOWS = 3
_NEAR = 4  # days with a value on each side of an edge, within which a step is made
_MIN_STEP = np.log(1.5)
_MIN_ABRUPT_SHARE = 0.6  # of the step, made at the edge itself; seasons change gradually
_MIN_SCATTERS = 2.5  # the step, in standard deviations of the days around their levels
_MIN_WANDERINGS = 3  # the step, in standard deviations of the change from any window to the next
_MIN_MOVES = (
    1.75  # the step, against what the column often moves within days, as one that a lever drives does
)
_MIN_RETURN_SHARE = 0.5  # of the step, made back where the stretch ends
_MIN_LASTING_SHARE = 2 / 3  # of a window
_MIN_LONE_STEP = np.log(1.8)  # where the level's other end is gradual
_MAX_EDGES = 6  # that are looked at in one column
_MAD_TO_DEVIATION = 1.4826


class _Stretch(NamedTuple):
    """Days from `start` up to `stop`, and by how much their logarithms are raised."""

    start: int
    stop: int
    shift: float


def find_steps(column: Column) -> Iterator[Finding]:
    """Stretches that a timed column without blanks spends at another level, which it reaches at one step."""
    thinned = column.select(slice(None, None, len(column.times) // _MAX_READINGS + 1))
    daily = to_daily_means(thinned.select((thinned.values > 0) & (thinned.flags == Flag.MEASURED.value)))
    if len(daily.times) < _MIN_WINDOWS * _MIN_WINDOW:
        return
    levels = np.log(daily.values)
    window = round(_WINDOW / np.median(np.diff(daily.times)))
    window = int(np.clip(window, _MIN_WINDOW, len(levels) // _MIN_WINDOWS))
    told = np.zeros(len(levels), bool)
    edges = list(islice(_find_edges(levels, window), _MAX_EDGES))
    for stretch in filter(None, (_extend(levels, edge, window) for edge in edges)):
        if not _touches(told, stretch.start, stretch.stop):
            told[stretch.start : stretch.stop] = True
            yield _describe_stretch(column, daily.select(slice(stretch.start, stretch.stop)), stretch.shift)
    for edge in sorted(set(edges)):
        step = _measure_step(levels, edge, window)
        if abs(step) >= _MIN_LONE_STEP and not _touches(told, edge, edge):
            yield _describe_edge(column.name, int(daily.times[edge]), step)


def _touches(told: Bools, start: int, stop: int) -> bool:
    return bool(told[max(start - _NEAR, 0) : stop + _NEAR].any())


def _find_edges(levels: Floats, window: int) -> Iterator[int]:
    """The first day after each step, the largest first."""
    windows = sliding_window_view(levels, window)
    medians, means = np.median(windows, axis=1), windows.mean(axis=1)
    changes = medians[window:] - medians[:-window]  # the k-th is at the edge before day k + window
    sharpness = np.abs(means[window:] - means[:-window])  # unlike the medians', it peaks at the edge itself
    while (sharpness >= _MIN_STEP * _MIN_ABRUPT_SHARE).any():
        k = int(sharpness.argmax())
        nearby = slice(max(k - window, 0), k + window)
        sharpness[nearby] = 0
        edge = _place_edge(levels, k + window, window)
        if _is_step(levels, edge, window, np.delete(changes, nearby)):
            yield edge


def _place_edge(levels: Floats, edge: int, window: int) -> int:
    """The day near `edge` that best parts the days at the earlier level from those at the later."""
    around = levels[edge - window : edge + window]
    before, after = np.median(around[:window]), np.median(around[window:])
    return edge - window + max(_count_at_level(around, before, after), 1)


def _count_at_level(levels: Floats, level: float, other: float) -> int:
    """For how many days `levels` stay nearer to `level` than to `other`, a few strays aside."""
    nearer = np.abs(levels - other) - np.abs(levels - level)
    return int(np.append(0, np.cumsum(nearer)).argmax())


def _measure_step(levels: Floats, edge: int, window: int) -> float:
    return float(np.median(levels[edge : edge + window]) - np.median(levels[max(edge - window, 0) : edge]))


def _is_step(levels: Floats, edge: int, window: int, other_changes: Floats) -> bool:
    sides = levels[max(edge - window, 0) : edge], levels[edge : edge + window]
    if min(map(len, sides)) < _MIN_WINDOW:
        return False
    step = _measure_step(levels, edge, window)
    scatter = _estimate_deviation(np.concatenate([side - np.median(side) for side in sides]))
    least = max(_MIN_STEP, _MIN_SCATTERS * scatter, _MIN_WANDERINGS * _estimate_deviation(other_changes))
    abrupt = abs(step) >= least and _measure_step(levels, edge, _NEAR) / step >= _MIN_ABRUPT_SHARE
    return bool(abrupt and abs(step) >= _MIN_MOVES * _measure_moves(levels))


def _measure_moves(levels: Floats) -> float:
    """The move within days that one in twenty exceeds, apart from the two that may be a stretch's ends."""
    medians = np.median(sliding_window_view(levels, _NEAR), axis=1)
    moves = np.abs(medians[_NEAR:] - medians[:-_NEAR])
    for _ in range(2):
        moves[max(moves.argmax() - _NEAR, 0) : moves.argmax() + _NEAR + 1] = 0
    return float(np.quantile(moves, 0.95))


def _estimate_deviation(misses: Floats) -> float:
    return _MAD_TO_DEVIATION * float(np.median(np.abs(misses))) if len(misses) else 0.0


def _extend(levels: Floats, edge: int, window: int) -> _Stretch | None:
    """The lasting stretch that starts or ends at `edge`: one closed by a step back, else the shorter."""
    before, after = np.median(levels[max(edge - window, 0) : edge]), np.median(levels[edge : edge + window])
    start = edge - _count_at_level(levels[:edge][::-1], before, after)
    stop = edge + _count_at_level(levels[edge:], after, before)
    sides = {start: _Stretch(start, edge, before - after), stop: _Stretch(edge, stop, after - before)}
    at_an_end = [end in (0, len(levels)) for end in sides]
    closed = [
        stretch
        for (end, stretch), is_open in zip(sides.items(), at_an_end, strict=True)
        if not is_open and _measure_step(levels, end, _NEAR) / (before - after) >= _MIN_RETURN_SHARE
    ]
    candidates = list(sides.values()) if all(at_an_end) else closed
    shortest = min(candidates, key=lambda stretch: stretch.stop - stretch.start, default=None)
    lasts = shortest and shortest.stop - shortest.start >= max(_MIN_WINDOW, _MIN_LASTING_SHARE * window)
    return shortest if lasts else None


def _describe_stretch(column: Column, days: Column, shift: float) -> Finding:
    margin = 0 if column.date_only else DAY  # a fast signal steps within a day, whose mean may hide it
    recorded = column.times[[0, -1]] // DAY * DAY
    first, last = np.clip((days.times[0] - margin, days.times[-1] + margin), *recorded).tolist()
    exclusion = Exclusion(first, last + DAY - 1, column.name)
    step = say(
        '"{column}" steps to {ratio} the level beside it {period}.',
        column=column.name,
        ratio=_describe_ratio(shift),
        period=describe_period(first, last),
    )
    advice = on_page(
        say("If its unit or method changed and the water did not, leave that period out."),
        elsewhere=say(
            'If its unit or method changed and the water did not, add {--exclude} "{period}".',
            period=exclusion,
        ),
    )
    return Finding("step", (column.name,), join_sentences(step, advice), ((exclusion.first, exclusion.last),))


def _describe_edge(name: str, day: int, shift: float) -> Finding:
    step = say(
        '"{column}" steps to {ratio} its level on {day}.',
        column=name,
        ratio=_describe_ratio(shift),
        day=format_time(day),
    )
    advice = on_page(
        say(
            "If its unit or method changed and the water did not, leave out the period before or after "
            "that is wrong."
        ),
        elsewhere=say(
            "If its unit or method changed and the water did not, {--exclude} the period before or after "
            "that is wrong."
        ),
    )
    return Finding("step", (name,), join_sentences(step, advice), ((day, day),))


def _describe_ratio(shift: float) -> str:
    ratio = as_number(f"{float(f'{np.exp(abs(shift)):.2g}'):,g}")
    return say("about {ratio} times", ratio=ratio) if shift > 0 else say("about 1/{ratio} of", ratio=ratio)
