"""Why a value that was entered may be a slip, whatever is stored for its time."""

from collections.abc import Iterator

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.language import say
from clearwell.live.record.rows import Mark, Rows, are_marked
from clearwell.live.record.tags import Kind, Tag
from clearwell.messages import format_number, format_quantity, format_whole
from clearwell.records import Column, Flag, impossible
from clearwell.timeutils import DAY, format_duration

_USUAL = (0.01, 0.99)  # quantiles, so that a slip in the past does not widen the range
_TELLING = 10  # earlier values, from which there is a usual range
_MARGIN = 0.5  # of the usual range, beyond either end
_LOW_SHARE = 0.5  # of the usual lowest: a slipped decimal point or unit need not leave the margin
_LONG_AGO = 60 * DAY  # for a single value, more likely a mistyped month or year than a late entry
_ANOTHER_YEAR = 300 * DAY
_STRAY_SHARE = 0.25  # of a sheet's rows, that lie a year from the rest


def doubt_values(rows: Rows, tag: Tag, past: Floats) -> Iterator[tuple[Bools, str]]:
    """Those that cannot be read, cannot be, or are far from the tag's `past` values, with the reason."""
    numbers, flags = rows["number"], rows["flag"]
    unread = flags == Flag.UNREADABLE
    yield unread, say("The cell cannot be read. If it is saved, it counts as a result that is not known.")
    wrong = impossible(Column(tag.name, rows["time"], numbers, flags, tag.unit))
    yield wrong, say("{tag} cannot have this value.", tag=tag.label)
    if len(past := past[~np.isnan(past)]) < _TELLING:
        return
    lowest, highest = np.quantile(past, _USUAL)
    usual = {"low": format_number(lowest), "high": format_quantity(highest, tag.unit)}
    margin = _MARGIN * (highest - lowest)
    floor = max(lowest - margin, _LOW_SHARE * lowest) if lowest > 0 else lowest - margin
    yield ~wrong & (numbers > highest + margin), say("It is far above the usual {low} to {high}.", **usual)
    yield ~wrong & (numbers < floor), say("It is far below the usual {low} to {high}.", **usual)


def doubt_times(rows: Rows, times: Ints, tag: Tag, now: int) -> Iterator[tuple[Bools, str]]:
    """`times` are those of `rows` on the plant's clock. A sheet is expected to reach back."""
    if tag.kind is Kind.PROBE and not tag.daily:
        dated = are_marked(rows, Mark.DATED)
        yield dated, say("{tag} is a running signal, and this has no time of day.", tag=tag.label)
    newest, every = int(times.max()), np.ones(len(times), bool)
    is_single = newest == times.min()
    days, wait = format_whole((now - newest) // DAY), tag.result_time
    if is_single and newest < now - wait - _LONG_AGO:
        yield every, say("It was sampled {days} days ago. Is the date right?", days=days)
    elif newest < now - wait - _ANOTHER_YEAR:
        yield every, say("Even the newest row was sampled {days} days ago. Is the year right?", days=days)
    if is_single and wait > DAY and now < newest + wait - DAY:
        time = format_duration(wait)
        yield every, say("It takes {time}, so it is not yet due. Is this when it was sampled?", time=time)
    order = np.argsort(times, kind="stable")
    stretches = np.empty(len(times), np.int64)
    stretches[order] = np.cumsum(np.diff(times[order], prepend=times.min()) > _ANOTHER_YEAR)
    sizes = np.bincount(stretches)[stretches]
    is_stray = (sizes <= max(_STRAY_SHARE * len(times), 1)) & (times < now - _ANOTHER_YEAR) & (not is_single)
    yield is_stray, say("Its date is far from those of the other rows. Is the year right?")
