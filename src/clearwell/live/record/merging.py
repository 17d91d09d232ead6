"""What newly sent values mean beside the stored ones: the same sample, a correction, or another sample."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Bools, Ints
from clearwell.live.record.rows import (
    DATE,
    NO_ROWS,
    ROW,
    SLOTS_PER_TIME,
    Mark,
    Rows,
    are_blank,
    are_marked,
    find_days,
    find_slots,
    have_same_values,
    join_rows,
    keep_standing,
)
from clearwell.live.record.tags import Tag
from clearwell.records import Flag

_MOST_SAMPLES_A_DAY = 12  # a day with more is a running signal's, and a value for its date is no sample
_OVERRULED_KEPT = 8  # in one slot, of those that programs overruled


@dataclass(frozen=True)
class Sender:
    """Who sends values, and how they are meant."""

    name: str
    place: str = ""  # tells senders of one name apart. The files of one series share it.
    by_hand: bool = False
    corrects: bool = False  # where a value may be a correction or another sample, it is a correction
    keeps_both: bool = False  # it is another copy of the record, and corrects nothing
    old: bool = False  # it tells what stood before, which replaces nothing
    unattended: bool = False  # a file that the service takes by itself
    watched: bool = False  # such a file that is whole, so that an emptied cell withdraws
    repeats: bool = False  # it has been read before, so most of what it says is no news


def name_file(path: PurePath) -> Sender:
    """Files whose names differ only in their dates are one export's series. Train 1 and 2 are not."""
    return Sender(path.name, str(path.with_name(blur_dates(path.name))), unattended=True)


def blur_dates(file: str) -> str:
    return re.sub(r"\d{2,}", "00", file)


class Merged(NamedTuple):
    """The slots that change, as they were and as they become."""

    before: Rows
    after: Rows
    news: int  # values that are new or corrected
    replaces: Ints  # the slots of each group in which a value was replaced or withdrawn


def merge(stored: Rows, sent: Rows, sender: Sender, tag: Tag, series: Collection[int] = ()) -> Merged:
    """`stored` are the rows among and around those `sent`, which are sorted and name their sender.

    `series` are the senders that are earlier files of the same export.
    """
    if not sender.watched:
        sent = sent[~are_blank(sent)]
    stored_groups, sent_groups = group_samples(stored, sent, tag)
    in_order = np.sort(stored_groups)
    firsts, ends = in_order.searchsorted(sent_groups), in_order.searchsorted(sent_groups, "right")
    alone = _are_alone(sent_groups)
    fresh = alone & (firsts == ends) & ~are_blank(sent)
    if fresh.all():
        return Merged(NO_ROWS, sent, len(sent), sent_groups[:0])

    # Most of the rest only repeat a stored value. What is left is settled group by group.
    repeated = np.zeros(len(sent), bool)
    single = np.flatnonzero(alone & (ends - firsts == 1))
    held = stored[np.argsort(stored_groups, kind="stable")[firsts[single]]]
    same = (find_slots(held) == find_slots(sent[single])) & have_same_values(held, sent[single])
    repeated[single] = same & ~are_marked(held, Mark.OVERRULED)
    confirms = repeated[single] & are_marked(held, Mark.RECALLED) & ~are_marked(sent[single], Mark.RECALLED)
    confirming = sent[single[confirms]]
    contested = ~(fresh | repeated) & ~((firsts == ends) & are_blank(sent))
    before, after, replaces = [held[confirms]], [sent[fresh], confirming], [sent_groups[:0]]
    news = np.count_nonzero(fresh) + len(confirming)
    involved = np.isin(stored_groups, sent_groups[contested])
    by_group = _split(stored[involved], stored_groups[involved])
    for group, values in _split(sent[contested], sent_groups[contested]).items():
        settling = _Group(by_group[group], sender, values[0].sender, series)
        settling.take(values)
        if settling.rows != by_group[group]:
            before.append(np.array(by_group[group], ROW))
            after.append(np.array(settling.rows, ROW))
            news += settling.news
            replaces += [find_slots(before[-1]), find_slots(after[-1])] * settling.replaced
    return Merged(join_rows(*before), join_rows(*after), int(news), np.concatenate(replaces))


def overrule(rows: Rows, sender: Sender, sender_id: int) -> Rows:
    """`rows` as they are kept once they are replaced or withdrawn."""
    overruled = rows.copy()
    overruled["marks"] &= SLOTS_PER_TIME - 1
    overruled["marks"] |= np.uint8(Mark.OVERRULED | Mark.BY_HAND * sender.by_hand)
    overruled["sender"] = sender_id
    return overruled


def find_open(rows: Rows, tag: Tag) -> list[Rows]:
    """Each group of values of which one may correct another, until a person says."""
    rows = keep_standing(rows, Mark.PLAN)
    groups, _ = group_samples(rows, NO_ROWS, tag)
    found = (rows[groups == group] for group in np.unique(groups[are_marked(rows, Mark.OPEN)]))
    return [values for values in found if len(values) > 1]


def group_samples(stored: Rows, sent: Rows, tag: Tag) -> tuple[Ints, Ints]:
    """Values that may be one sample: those of a slot, or of a day that has some with and without a time."""
    groups = np.concatenate([find_slots(stored), find_slots(sent)])
    dated = (groups & Mark.DATED.value) != 0
    is_signal = not tag.sampled and (tag.confirmed or tag.uses)  # its date stands for a day's mean
    if dated.any() and not (dated.all() or is_signal):
        rows = np.concatenate([stored, sent])
        days = find_days(rows, tag.timezone)
        timed_days, counts = np.unique(days[~dated], return_counts=True)
        mixed = np.intersect1d(days[dated], timed_days[counts <= _MOST_SAMPLES_A_DAY])
        day_slots = days * SLOTS_PER_TIME + DATE.value + (groups & Mark.PLAN.value)
        groups = np.where(np.isin(days, mixed), day_slots, groups)
    return groups[: len(stored)], groups[len(stored) :]


def _are_alone(groups: Ints) -> Bools:
    if (groups[1:] > groups[:-1]).all():
        return np.ones(len(groups), bool)
    _, places, counts = np.unique(groups, return_inverse=True, return_counts=True)
    return np.asarray(counts[places] == 1)


class _Value(NamedTuple):
    """One row. Its number is None where there is none, so that rows can be compared."""

    time: int
    number: float | None
    sender: int
    minutes: int
    flag: int
    marks: int

    @property
    def slot(self) -> tuple[int, int]:
        return self.time, self.marks % SLOTS_PER_TIME

    @property
    def is_blank(self) -> bool:
        return self.number is None and self.flag == Flag.MEASURED

    def has(self, mark: Mark) -> bool:
        return bool(self.marks & mark.value)

    def is_same_sample(self, other: "_Value") -> bool:
        """The same value, at the same time or with and without a time of day."""
        may_be = self.slot == other.slot or self.has(Mark.DATED) != other.has(Mark.DATED)
        return may_be and bool(have_same_values(np.array([self], ROW), np.array([other], ROW))[0])


def _split(rows: Rows, groups: Ints) -> defaultdict[int, list[_Value]]:
    found = defaultdict(list)
    for group, (time, number, *rest) in zip(groups.tolist(), rows.tolist(), strict=True):
        found[group].append(_Value(time, None if np.isnan(number) else number, *rest))
    return found


class _Group:
    """The stored values that may be one sample, while some that were sent are set beside them."""

    def __init__(self, stored: list[_Value], sender: Sender, sender_id: int, series: Collection[int]) -> None:
        self.rows, self.news, self.replaced = list(stored), 0, False
        self._sender, self._sender_id, self._series = sender, sender_id, series
        self._unclaimed = [row for row in stored if not row.has(Mark.OVERRULED)]  # by what was sent

    def take(self, sent: list[_Value]) -> None:
        slots = {value.slot for value in sent}
        values = [value for value in sent if not value.is_blank]
        if self._sender.old:
            self._add([] if self.rows else values)
            return
        values = [value for value in values if not self._claim_stored(value)]
        if not (self._sender.by_hand or self._sender.keeps_both):
            values = [value for value in values if not self._claim_overruled(value)]
        given_time = [value for value in values if self._claim_twin(value)]
        for slot in dict.fromkeys(value.slot for value in values):
            new = [value for value in values if value.slot == slot and value not in given_time]
            self._settle_slot(slot, new, has_twin=any(value.slot == slot for value in given_time))
        if self._sender.watched and not any(value.flag == Flag.UNREADABLE for value in sent):
            self._overrule(lambda row: row.slot in slots and row.sender == self._sender_id)
        if self.news or (self._sender.watched and not all(value.is_blank for value in sent)):
            self._release_overruled(sent)

    def _claim_stored(self, value: _Value) -> bool:
        """Whether the value is stored already."""
        if not (found := self._claim(lambda row: row.slot == value.slot and row.is_same_sample(value))):
            return False
        if found.has(Mark.RECALLED):
            self.rows.remove(found)
            self._add([value])
        return True

    def _claim_overruled(self, value: _Value) -> bool:
        """Whether the sender only repeats what someone else has corrected or withdrawn since."""
        for row in self.rows:
            is_next_export = bool(self._series) and row.sender not in self._series
            stands = row.has(Mark.BY_HAND) or self._sender.repeats or is_next_export
            is_theirs = row.has(Mark.OVERRULED) and row.sender != self._sender_id
            if is_theirs and stands and row.is_same_sample(value):
                self._claim_correction(row)
                return True
        return False

    def _claim_correction(self, overruled: _Value) -> None:
        self._claim(lambda row: row.sender == overruled.sender)

    def _claim_twin(self, value: _Value) -> bool:
        """Whether the sample is stored with or without its time of day. The time is kept."""
        if not (twin := self._claim(value.is_same_sample)):
            return False
        if twin.has(Mark.DATED) or twin.has(Mark.RECALLED):
            self.rows[self.rows.index(twin)] = value
            self.news += twin.has(Mark.RECALLED)
        return True

    def _settle_slot(self, slot: tuple[int, int], new: list[_Value], *, has_twin: bool) -> None:
        """`new` values correct those that they can only be meant for, and otherwise count beside them."""
        self._overrule(lambda row: row.slot == slot and row.flag == Flag.UNREADABLE)
        rivals = [row for row in self._unclaimed if row.slot == slot]
        own = [row for row in rivals if row.sender == self._sender_id]
        readable = sum(value.flag != Flag.UNREADABLE for value in new)
        if has_twin and not new:
            # It says that the day's sample is the twin, which answers a question about another value.
            is_open = any(row.has(Mark.OPEN) for row in self.rows)
            corrected = rivals if is_open or not slot[1] & Mark.DATED.value else []
        elif rivals:
            is_separate = any(row.has(Mark.SEPARATE) for row in rivals)
            choices = [own] if is_separate else [rivals, own]
            corrected = next((rows for rows in choices if len(rows) <= readable), [])
        else:
            rivals = [row for row in self._unclaimed if row.has(Mark.DATED) != new[0].has(Mark.DATED)]
            corrected = [row for row in rivals if row.has(Mark.RECALLED) and row.has(Mark.DATED)]
        if self._sender.corrects and readable:
            corrected = rivals
        if self._sender.keeps_both:
            corrected = [row for row in rivals if row.has(Mark.RECALLED)]
        self._overrule(corrected.__contains__)
        is_open = bool(rivals) and not corrected
        self._add([value._replace(marks=value.marks | Mark.OPEN.value * is_open) for value in new])

    def _claim(self, fits: Callable[[_Value], bool]) -> _Value | None:
        if found := next(filter(fits, self._unclaimed), None):
            self._unclaimed.remove(found)
        return found

    def _add(self, values: list[_Value]) -> None:
        self.rows += values
        self.news += len(values)

    def _overrule(self, fits: Callable[[_Value], bool]) -> None:
        while row := self._claim(fits):
            self.rows.remove(row)
            if not row.has(Mark.PLAN):  # a newer plan is no correction
                marks = row.slot[1] | Mark.OVERRULED | Mark.BY_HAND * self._sender.by_hand
                self.rows.append(row._replace(sender=self._sender_id, marks=int(marks)))
                self.replaced = True

    def _release_overruled(self, sent: list[_Value]) -> None:
        """An old value that its source no longer says is news if it is said again."""
        if self._sender.by_hand or self._sender.keeps_both:
            return
        overruled = [row for row in self.rows if row.has(Mark.OVERRULED)]
        released = [row for row in overruled if not any(map(row.is_same_sample, sent))]
        self.rows = [row for row in self.rows if row not in released] + [
            row._replace(sender=self._sender_id, marks=row.marks & ~Mark.BY_HAND.value)
            for row in released[-_OVERRULED_KEPT:]
        ]
