"""Which midnights are dates without a time of day, and which are a probe's reading at 00:00."""

import re
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clearwell.arrays import Bools, Ints
from clearwell.records.cells.sheet import RawTable, factorize
from clearwell.records.timestamps.find_columns import TimeColumns
from clearwell.timeutils import DAY, HOUR

_RUN_STEPS = 3  # equal steps of under a day, which show readings that run on through midnight
_NUMBER = re.compile(r"\s*\d+(?:[.,]\d+)?\s*")
_CLOCK = re.compile(r"(?i)\d[:：时点]|\d ?[ap]\.?m|\d[ t]\d{4,6}z$")
_NEAR = 3 * HOUR  # a reading this close to midnight shows a probe


class Midnights(NamedTuple):
    """The file's numbers of the rows whose midnight may be a date alone."""

    bare: Ints  # written without a time of day
    typed: Ints  # stored as a number or a spreadsheet's date, which look the same either way

    def find_dated(self, rows: Ints, times: Ints) -> Bools | bool:
        """Which of one series' `times` are dates alone. `rows` are their numbers in the file."""
        at = np.flatnonzero(times // DAY * DAY == times)  # NumPy divides far faster than it takes remainders
        if len(at) == len(times):
            return True
        bare, typed = np.isin(rows[at], self.bare), np.isin(rows[at], self.typed)
        if not (bare | typed).any():
            return False
        steps = _find_steps_around(times[at], times)
        runs = sliding_window_view(steps, _RUN_STEPS, axis=1)
        in_run = ((runs == runs[..., :1]) & (runs < DAY)).all(axis=2).any(axis=1)
        near = steps[:, _RUN_STEPS - 1 : _RUN_STEPS + 1].min(axis=1) <= _NEAR
        dated = np.zeros(len(times), bool)
        dated[at] = (bare | (typed & ~near)) & ~in_run  # some programs leave 00:00 off a probe's row
        return dated if dated.any() else False


def find_midnights(raw: RawTable, time_columns: TimeColumns, times: Ints) -> Midnights:
    at = times // DAY * DAY == times
    rows = raw.rows[at]
    if len(rows) in (0, len(times)):  # then the cells have nothing to add
        return Midnights(rows, rows[:0])
    if clock := time_columns.time_of_day or time_columns.parts.get("hour"):
        return Midnights(rows[clock.cells.filter(at).is_null().to_numpy()], rows[:0])
    if time_columns.date is None:
        return Midnights(rows, rows[:0])
    cells = time_columns.date.cells.filter(at)
    if raw.source.name or cells.dtype.is_numeric() or cells.dtype.is_temporal():
        return Midnights(rows[:0], rows)
    texts, places = factorize(cells)
    typed = np.array([bool(_NUMBER.fullmatch(text)) for text in texts], bool)[places]
    spelled = np.array([bool(_CLOCK.search(text)) for text in texts], bool)[places]
    return Midnights(rows[~typed & ~spelled], rows[typed])


def _find_steps_around(midnights: Ints, times: Ints) -> Ints:
    """For each midnight, the steps before and after it. Beyond the ends they are a day long."""
    ordered = times if (times[1:] > times[:-1]).all() else np.unique(times)
    around = np.searchsorted(ordered, midnights)[:, None] + np.arange(-_RUN_STEPS, _RUN_STEPS + 1)
    steps = np.diff(ordered[around.clip(0, len(ordered) - 1)])
    return np.where(steps > 0, steps, DAY)
