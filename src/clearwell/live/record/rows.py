"""A reading as the record holds it: what was reported, for when, and by whom.

A reading's *slot* is its time together with the kind of time that it is. Two samples may share one.
"""

from collections import Counter
from enum import IntFlag
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearwell.arrays import Bools, Floats, Ints
from clearwell.language import as_number, say_as
from clearwell.live.record.times import to_instants, to_wall_clock
from clearwell.records import Conversion, Flag, Reported
from clearwell.timeutils import DAY, MINUTE

ROW = np.dtype(
    [
        ("time", "<i8"),  # microseconds since 1970 in UTC, unless it is marked LOCAL
        ("number", "<f8"),  # as it was written, in the tag's unit; NaN where there is none
        ("sender", "<u4"),  # of an overruled row, who overruled it
        ("minutes", "<u2"),  # for a mean, the length of the period that ends at its time
        ("flag", "u1"),
        ("marks", "u1"),
    ]
)
Rows = NDArray[np.void]


class Mark(IntFlag):
    LOCAL = 1  # the time is on the plant's clock: a date, or a time that the clocks skipped in spring
    DATED = 2  # it has no time of day
    PLAN = 4  # it came before its time, and is no result
    RECALLED = 8  # from a model file's memory, so perhaps a mean. The permit does not count it.
    OVERRULED = 16  # replaced or withdrawn. It is kept so that its sender cannot bring it back unseen.
    BY_HAND = 32  # it was a person who overruled it
    OPEN = 64  # it may be a correction or a second sample, and counts as a sample until someone says
    SEPARATE = 128  # a person has said that it is a sample of its own, so no other source corrects it


DATE = Mark.LOCAL | Mark.DATED
SLOTS_PER_TIME = 8

_SAME_NUMBER = 1e-9  # relative: a conversion of units must not make a stored value look new
_DIGITS = 14  # that a converted number keeps
_SIGNS: dict[int, str] = {Flag.BELOW: "<", Flag.ABOVE: ">"}
_WORDS: dict[int, str] = {
    Flag.NOT_DETECTED: say_as("value", "ND"),
    Flag.UNREADABLE: say_as("value", "unreadable"),
}


def make_rows(times: Ints, numbers: Floats | float, flags: Any = Flag.MEASURED, marks: Any = 0) -> Rows:
    rows = np.zeros(len(times), ROW)
    rows["time"], rows["number"], rows["flag"], rows["marks"] = times, numbers, flags, marks
    return rows


NO_ROWS = make_rows(np.empty(0, np.int64), np.nan)


def make_blanks(slots: Ints) -> Rows:
    """Rows that say nothing."""
    times, marks = np.divmod(slots, SLOTS_PER_TIME)
    return make_rows(times, np.nan, marks=marks)


def find_slots(rows: Rows) -> Ints:
    return np.asarray(rows["time"] * SLOTS_PER_TIME + rows["marks"] % SLOTS_PER_TIME)


def join_rows(*parts: Rows) -> Rows:
    """In the order of their slots and, within one, in the order given."""
    rows = np.frombuffer(bytearray().join(part.tobytes() for part in parts), ROW)
    slots = find_slots(rows)
    return (
        rows if len(rows) < 2 or (slots[1:] >= slots[:-1]).all() else rows[np.argsort(slots, kind="stable")]
    )


def are_marked(rows: Rows, marks: Mark) -> Bools:
    """Which have any of `marks`."""
    return np.asarray((rows["marks"] & marks.value) != 0)


def with_mark(rows: Rows, mark: Mark, where: Bools | bool = True) -> Rows:
    marked = rows.copy()
    marked["marks"] |= np.uint8(mark) * where
    return marked


def are_blank(rows: Rows) -> Bools:
    """A bare non-detect has no number, but is no blank."""
    return np.asarray(np.isnan(rows["number"]) & (rows["flag"] == Flag.MEASURED.value))


def keep_standing(rows: Rows, also_without: Mark = Mark.OVERRULED) -> Rows:
    """Those that have not been overruled."""
    gone = are_marked(rows, Mark.OVERRULED | also_without)
    return rows[~gone] if gone.any() else rows


def keep_results(rows: Rows) -> Rows:
    """What was really measured and reported: no plans, and nothing from a model file's memory."""
    return keep_standing(rows, Mark.PLAN | Mark.RECALLED)


def look_up_slots(rows: Rows, slots: Ints) -> tuple[Rows, Bools]:
    """Each slot's first row, and whether it has one. `rows` are sorted, and not empty."""
    own = find_slots(rows)
    places = own.searchsorted(slots).clip(max=len(rows) - 1)
    return rows[places], own[places] == slots


def have_same_values(rows: Any, others: Any) -> Bools:
    """Row by row. Either may be a single row."""
    ours, theirs = rows["number"], others["number"]
    close = np.abs(ours - theirs) <= _SAME_NUMBER * np.abs(theirs)
    return np.asarray((rows["flag"] == others["flag"]) & (close | (np.isnan(ours) & np.isnan(theirs))))


def subtract_rows(rows: Rows, others: Rows) -> Bools:
    """Which of `rows` are not among `others`, each of which stands for one."""
    left, shared = np.ones(len(rows), bool), np.intersect1d(find_slots(rows), find_slots(others))
    counts = Counter(row.tobytes() for row in others[np.isin(find_slots(others), shared)])
    for place in np.flatnonzero(np.isin(find_slots(rows), shared)).tolist():
        if counts[row := rows[place].tobytes()]:
            counts[row] -= 1
            left[place] = False
    return left


def convert_numbers(numbers: Any, conversion: Conversion) -> Any:
    """0.308 g/L becomes 308 mg/L, and not 307.99999999999994."""
    if conversion == Conversion():
        return numbers
    numbers = conversion.apply(numbers)
    scale = 10.0 ** (_DIGITS - np.ceil(np.log10(np.abs(np.where(numbers == 0, 1, numbers))))).clip(0, 22)
    return np.round(numbers * scale) / scale


def convert_rows(rows: Rows, conversion: Conversion) -> Rows:
    converted = rows.copy()
    converted["number"] = convert_numbers(rows["number"], conversion)
    return converted


def find_local_times(rows: Rows, timezone: str) -> Ints:
    """On the plant's clock."""
    return np.where(are_marked(rows, Mark.LOCAL), rows["time"], to_wall_clock(rows["time"], timezone))


def find_days(rows: Rows, timezone: str) -> Ints:
    times = find_local_times(rows, timezone)
    return times - times % DAY


def place_rows(rows: Rows, timezone: str, second_pass: Bools | bool = False) -> Rows:
    """Rows whose times are on the plant's clock, as they are stored. One hour a year has a `second_pass`."""
    earliest, latest = to_instants(rows["time"], timezone)
    local = are_marked(rows, Mark.DATED) | (to_wall_clock(earliest, timezone) != rows["time"])
    placed = with_mark(rows, Mark.LOCAL, local)
    placed["time"] = np.where(local, rows["time"], np.where(second_pass, latest, earliest))
    return placed


def from_reported(results: Reported, timezone: str) -> Rows:
    """A file's results. Of two at one time in the hour that comes twice, the later is of its second pass."""
    rows = make_rows(results.times, results.numbers, results.flags, results.dated * np.uint8(Mark.DATED))
    rows["minutes"] = min(results.period, DAY) // MINUTE
    return place_rows(rows, timezone, np.diff(results.times, prepend=results.times[:1] - 1) == 0)


def to_reported(rows: Rows, timezone: str) -> Reported:
    """Their period is that of most of them."""
    times = find_local_times(rows, timezone)
    if (times[1:] < times[:-1]).any():
        order = np.argsort(times, kind="stable")
        rows, times = rows[order], times[order]
    minutes = int(np.bincount(rows["minutes"]).argmax()) if rows["minutes"].any() else 0
    numbers, flags = rows["number"].copy(), rows["flag"].copy()
    return Reported(times, numbers, flags, are_marked(rows, Mark.DATED), minutes * MINUTE)


def spell_value(number: float, flag: int) -> str:
    """As a laboratory writes it."""
    return _WORDS.get(flag) or as_number(f"{_SIGNS.get(flag, '')}{number:.7g}")


def spell_values(rows: Rows) -> list[str]:
    return list(map(spell_value, rows["number"].tolist(), rows["flag"].tolist()))
