"""What the order of a log's rows shows: hours that run past midnight, and dates that are mistyped."""

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.records.cells.sheet import RawTable
from clearwell.records.context import Context
from clearwell.records.timestamps.date_order import count_against_trend
from clearwell.records.timestamps.parse_column import NO_TIME, Stamps
from clearwell.timegrid import find_starts
from clearwell.timeutils import DAY, format_time

_STRAY_JUMP = 20  # days, away and back again: a wrong month or year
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
    context.note("hours that run on past midnight under one date are put on the next day.")
    return stamps._replace(days=moved)


def _runs_through_midnight(clock: Floats) -> bool:
    """Whether times of day turn once, by a step like the others, and end no later than they began."""
    steps = np.diff(clock)
    forward = steps[steps >= 0]
    if len(forward) < 2 or len(forward) != len(steps) - 1:
        return False
    return bool(steps.min() + DAY <= forward.max() and clock[-1] <= clock[0])


def note_stray_dates(raw: RawTable, times: Ints, context: Context) -> None:
    """In rows that are in order, a date far from both its neighbours is likely to be mistyped."""
    rows = np.flatnonzero(times != NO_TIME)
    days = times[rows] // DAY
    changes = find_starts(days)
    rows, steps = rows[changes], np.diff(days[changes])
    away = np.minimum(np.abs(steps[1:]), np.abs(steps[:-1]))
    strays = rows[1:-1][(away > _STRAY_JUMP) & (2 * np.abs(steps[1:] + steps[:-1]) < away)]
    if len(strays) and count_against_trend(steps) <= 1 + _MAX_OUT_OF_ORDER * len(steps):
        context.note(
            f"a date lies far from its neighbours in {raw.describe_rows(strays)}, and is kept as written "
            f"({format_time(times[strays[0]])}). Check its month and year."
        )
