"""What the order of a log's rows shows: hours that run past midnight, and dates that are mistyped."""

from itertools import pairwise

import numpy as np
import polars as pl

from clearwell.arrays import Bools, Floats, Ints
from clearwell.language import say
from clearwell.records.cells.sheet import RawColumn
from clearwell.records.context import Context
from clearwell.records.timestamps.date_order import ROUGH_YEAR, count_against_trend, split_days
from clearwell.records.timestamps.parse_column import NO_TIME, Stamps
from clearwell.timegrid import find_runs, find_starts
from clearwell.timeutils import DAY, WEEK, format_time

_STRAY_JUMP = 20  # days, away and back again: a wrong month or year
_YEAR = 365.25  # days
_MONTH = 31  # days
_LONGEST_SLIP = 62  # days for which someone may go on typing the wrong year
_LONG_STEP = 0.9  # the quantile of the steps between dates, beyond which there is a gap
_LONG_WEEKEND = 4  # days from one row to the next
_MIN_DATES = 5  # to show an order
_MAX_OUT_OF_ORDER = 0.1  # the share of steps, beyond the one that a stray date takes


def roll_past_midnight(stamps: Stamps, context: Context) -> Stamps:
    """A shift's log keeps its date from 22:00 through 00:00 to 06:00. Those last hours are the next day's."""
    rows = np.flatnonzero(~np.isnan(stamps.days + stamps.times_of_day))
    days, clock = stamps.days[rows], stamps.times_of_day[rows]
    same_day = np.diff(days) == 0
    turns = np.flatnonzero(same_day & (np.diff(clock) <= -DAY / 2))
    edges = np.flatnonzero(np.concatenate(([True], ~same_day, [True])))
    runs = [slice(*edges[k - 1 : k + 1]) for k in np.unique(np.searchsorted(edges, turns, "right"))]
    shifts = [run for run in runs if _runs_through_midnight(clock[run])]
    if not shifts:
        return stamps
    # Where most dates' rows do so, the log starts its day at one hour, whatever a slip in one says.
    is_habit = 2 * len(shifts) > len(runs)
    usual_start = np.median([clock[run.start] for run in shifts])
    moved = stamps.days.copy()
    for run in runs if is_habit else shifts:
        start = clock[run.start] if _runs_through_midnight(clock[run]) else usual_start
        later = np.flatnonzero(clock[run] > start)
        moved[rows[run][later.max(initial=0) + 1 :]] += 1
    context.note(say("hours that run on past midnight under one date are put on the next day."))
    return stamps._replace(days=moved)


def _runs_through_midnight(clock: Floats) -> bool:
    """Whether times of day turn once, by a step like the others, and end no later than they began."""
    steps = np.diff(clock)
    forward = steps[steps >= 0]
    if len(forward) < 2 or len(forward) != len(steps) - 1:
        return False
    return bool(steps.min() + DAY <= forward.max() and clock[-1] <= clock[0])


def find_mistyped_dates(times: Ints, keys: list[RawColumn], context: Context) -> Bools:
    """In rows that are in order, dates far from their neighbours that another month or year would mend.

    `keys` name each row's place or tag. Each of those may have a block of rows, whose dates start again.
    """
    rows = np.flatnonzero(times != NO_TIME)
    starts = find_starts(days := times[rows] // DAY)
    days, mistyped = days[starts], np.zeros(len(times), bool)
    if not _are_in_order(days):
        return mistyped
    edges = [0, *_find_new_blocks(days, rows[starts], keys), len(days)]
    wrong = np.concatenate([_find_wrong_days(days[start:stop], context) for start, stop in pairwise(edges)])
    if wrong.any():
        mistyped[rows] = np.repeat(wrong, np.diff(starts, append=len(rows)))
    return mistyped


def _are_in_order(days: Ints) -> bool:
    steps = np.diff(days)
    return len(days) >= _MIN_DATES and count_against_trend(steps) <= 1 + _MAX_OUT_OF_ORDER * len(steps)


def _find_new_blocks(days: Ints, firsts: Ints, keys: list[RawColumn]) -> list[int]:
    """The leaps between dates at which no place or tag goes on. `firsts` are the dates' first rows."""
    goes_on = np.pad(np.abs(days[2:] - days[:-2]) <= _STRAY_JUMP, 1)  # around one date, which may be a stray
    leaps = np.flatnonzero((np.abs(np.diff(days)) > _STRAY_JUMP) & ~goes_on[:-1] & ~goes_on[1:]) + 1
    if not (keys and len(leaps)):
        return []
    series = pl.DataFrame([key.cells.alias(str(k)) for k, key in enumerate(keys)]).hash_rows().to_numpy()
    bounds = np.append(firsts, len(series))

    def find_series(start: int, stop: int) -> set[int]:
        return set(series[bounds[max(start, 0)] : bounds[min(stop, len(days))]].tolist())

    return [
        leap
        for leap in leaps.tolist()
        if find_series(leap - _MIN_DATES, leap).isdisjoint(find_series(leap, leap + _MIN_DATES))
    ]


def _find_wrong_days(days: Ints, context: Context) -> Bools:
    """Among the distinct dates of one block."""
    if not _are_in_order(days) or np.abs(np.diff(days)).max() <= _STRAY_JUMP:
        return np.zeros(len(days), bool)
    usual = int(np.median(np.diff(days)))
    wrong = _find_runs_in_wrong_year(days, usual, context)
    # Beyond an end, the neighbour is where the next row would be.
    around = np.concatenate([[days[1] - 2 * usual], days, [days[-2] + 2 * usual]])
    low, high = np.minimum(around[:-2], around[2:]), np.maximum(around[:-2], around[2:])
    away = np.maximum(low - days, days - high)
    far = np.pad((away > _STRAY_JUMP) & (2 * (high - low) < away), 1, constant_values=True)
    alone = far[1:-1] & ~(far[:-2] & far[2:])  # beside strays, any date seems one
    for k in np.flatnonzero(alone & ~wrong).tolist():
        inner = 0 < k < len(days) - 1
        parts = split_days(np.append(days[k], np.arange(low[k], high[k] + 1)))
        year, month, day = (part[1:] == part[0] for part in parts)
        # At an end, a true gap looks the same, unless the rows are so close that it would be a coincidence.
        wrong_year = (day & month).any() and (inner or abs(usual) * DAY <= WEEK)
        wrong_month = (day & year).any() and (inner or abs(usual) == 1)
        if (
            wrong_year
            or wrong_month
            or (inner and away[k] > ROUGH_YEAR and days[k] in (days.min(), days.max()))
        ):
            wrong[k] = True
        elif inner:  # it may be a late entry
            date = format_time(days[k] * DAY)
            context.note(say("{date} lies far from its neighbours, and is kept. Check it.", date=date))
    return wrong


def _find_runs_in_wrong_year(days: Ints, usual: int, context: Context) -> Bools:
    """Short runs of dates that would go on from the others but for their year. Doubtful runs are noted."""
    wrong = np.zeros(len(days), bool)
    if abs(usual) > _MONTH:
        return wrong
    leaps = _find_leaps_of_years(np.diff(days) * np.sign(usual))
    shifts = np.append(0, np.cumsum(leaps))
    for start, stop in find_runs(shifts != np.quantile(shifts, 0.5, method="lower")).tolist():
        is_short = np.ptp(days[start:stop]) <= _LONGEST_SLIP and 2 * (stop - start) < len(days)
        breaks_order = (leaps[max(start - 1, 0) : stop] < 0).any()
        # Between rare samples, a true gap of a year is no great coincidence.
        if is_short and (breaks_order or abs(usual) * DAY <= WEEK):
            wrong[start:stop] = True
        else:
            context.note(
                say(
                    "the dates from {first} to {last} would follow on from the others in another year, "
                    "and are kept. Check their year.",
                    first=format_time(days[start] * DAY),
                    last=format_time(days[stop - 1] * DAY),
                )
            )
    return wrong


def _find_leaps_of_years(steps: Ints) -> Floats:
    """For each step, the whole years without which it would be an ordinary one."""
    years = np.round(steps / _YEAR)
    if years.all():
        return np.zeros(len(steps))
    rest, long_step = steps - years * _YEAR, np.quantile(np.abs(steps[years == 0]), _LONG_STEP)
    gap = max(2 * long_step, _LONG_WEEKEND)
    years *= (rest > -1) & (rest < max(gap, _STRAY_JUMP) + 1)
    # A leap ahead may be a true gap, so it must fit more closely, unless the next or last leap undoes it.
    at = np.flatnonzero(years)
    undone = np.pad(years[at][1:] == -years[at][:-1], 1)[: len(at) + 1]
    years[at] *= (years[at] < 0) | (rest[at] < gap + 1) | undone[:-1] | undone[1:]
    return years
