"""Means that are stamped at their period's start. A mean is known only at its end, so it is moved there."""

import re

import numpy as np

from clearwell.arrays import Ints
from clearwell.language import join_sentences, say
from clearwell.records.cells.sheet import RawColumn, RawTable
from clearwell.records.column_names import fold
from clearwell.records.context import Context
from clearwell.records.keywords import END, SAMPLED, START, STATUS, name_matches
from clearwell.records.timestamps.parse_column import NO_TIME
from clearwell.timegrid import find_spacing
from clearwell.timeutils import DAY, format_duration

_MEAN = re.compile(r"\bavg\b|均值|平均|(?:小时|分钟)数据")
_HJ212_TIME = re.compile(r"^(?:data time|(?:监测|监控|数据)时间)$")
_WHOLE_PERIOD = r"[~至–]|(?:^|\s)\d\d?:\d\d ?- ?\d\d?:\d\d"
_AT_ITS_END = r"[~至–]|:\d\d ?- ?\d\d?:\d\d|(?:^|[ T])24(?::00|时|$)"  # a whole period, or hours up to 24
_MIN_STEPS = 5  # to show another period than the remembered one
_MIN_REGULAR_SHARE = 0.5  # of the steps between rows


def move_to_period_end(
    raw: RawTable, time_columns: list[RawColumn], times: Ints, context: Context
) -> tuple[Ints, int]:
    """`times`, a period later if the table says that they are its periods' starts, and that period or 0."""
    is_hj212 = _holds_hj212_means(raw, time_columns)
    if not (is_hj212 or any(map(_bounds_periods, time_columns))):
        return times, 0
    period = _find_period(np.unique(times[times != NO_TIME]), context.conventions.mean_period)
    if period is None or any(map(_shows_end, time_columns)):
        return times, period or 0
    context.learned["mean_period"] = period
    length = format_duration(period)
    if is_hj212:
        starts = say("its times are the starts of periods of {length}, as in HJ 212.", length=length)
    else:
        starts = say("its times are the starts of periods of {length}, by the header.", length=length)
    context.note(
        join_sentences(starts, say("Each row is put at its period's end, when its values were known."))
    )
    return np.where(times == NO_TIME, NO_TIME, times + period), period


def _holds_hj212_means(raw: RawTable, time_columns: list[RawColumn]) -> bool:
    """Whether the table holds means, and has the time column or the flags of a Chinese online monitor."""
    if not any(name_matches(text, _MEAN) for text in (*raw.source.titles, *(c.name for c in raw.columns))):
        return False
    return any(name_matches(column.name, _HJ212_TIME) for column in time_columns) or any(
        name_matches(column.name, STATUS) and 2 * [*map(fold, column.sample)].count("n") > len(column.sample)
        for column in raw.columns
    )


def _bounds_periods(column: RawColumn) -> bool:
    """Whether a column gives periods, or their starts or ends. A sample's are those of its collection."""
    named = name_matches(column.name, START, END)
    spans = any(re.search(_WHOLE_PERIOD, cell) for cell in column.sample[:1])
    return (named or spans) and not name_matches(column.name, SAMPLED)


def _shows_end(column: RawColumn) -> bool:
    return name_matches(column.name, END) or bool(column.contains(_AT_ITS_END).any())


def _find_period(times: Ints, remembered: int | None) -> int | None:
    """The step between regular rows, if it is under a day: a date already stands for its whole day.

    A few rows, as in a running sensor's newest file, keep the `remembered` period if they fit it.
    """
    steps = np.diff(times)
    if remembered and len(steps) < _MIN_STEPS and not (steps % remembered).any():
        return remembered
    if not len(steps):
        return None
    step = find_spacing(times)
    regular = (steps == step).mean() >= _MIN_REGULAR_SHARE and step < DAY and DAY % step == 0
    return step if regular else None
