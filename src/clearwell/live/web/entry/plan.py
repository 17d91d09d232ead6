"""What saving an entry would do: each value's tag, which values are news, and which are queried first."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from clearwell.arrays import Bools
from clearwell.errors import ClearwellError
from clearwell.language import join_with, say
from clearwell.live.record import blocks
from clearwell.live.record.edit import Edit, are_early
from clearwell.live.record.merging import Sender, group_samples, merge
from clearwell.live.record.rows import (
    Mark,
    Rows,
    are_blank,
    are_marked,
    find_local_times,
    find_slots,
    have_same_values,
    spell_value,
    spell_values,
    subtract_rows,
    to_reported,
)
from clearwell.live.record.strays import add_strays, store_strays, touch_strays
from clearwell.live.record.tables import list_rows, match_columns
from clearwell.live.record.tags import Match, Tag
from clearwell.live.sensors.intake import UPLOADED, Intake
from clearwell.live.web.entry.doubts import doubt_times, doubt_values
from clearwell.live.web.entry.entries import EnteredValues
from clearwell.messages import list_names, list_words
from clearwell.timeutils import plant_time

_PAST_VALUES = 2_000  # from which a tag's usual range is told


@dataclass
class Item:
    """One value that is news."""

    key: str
    name: str
    unit: str
    time: int
    dated: bool
    text: str
    doubts: list[str] = field(default_factory=list)
    has_rivals: bool = False  # it may be a correction, or another sample
    is_future: bool = False  # and so cannot be saved


@dataclass
class _Part:
    """One column of an entry, as its tag would hold it."""

    tag: Tag
    rows: Rows
    items: dict[int, Item]  # by their places in `rows`
    unheard: Bools  # of `rows`, those at whose time the tag has never had a value


def name_person(name: str) -> Sender:
    """Their word on a value that may be a correction is that it is one, since they are asked first."""
    return Sender(name, by_hand=True, corrects=True)


class Plan:
    """It is made within `edit`, which makes any new tags. Only `save` stores values."""

    def __init__(self, edit: Edit, entry: EnteredValues, intake: Intake) -> None:
        self.entry, self._edit, self._record = entry, edit, intake.service.record
        known = set(edit.tags.by_id)
        columns = [each.to_column() for each in entry.columns]
        named = {c: c.reported() for c, each in zip(columns, entry.columns, strict=True) if each.tag is None}
        matches = match_columns(edit, named, intake.scope, origin=UPLOADED, file=entry.file)
        for column, each in zip(columns, entry.columns, strict=True):
            matches |= {} if each.tag is None else {column: Match(edit.tags[each.tag], each.unit)}
        if edit.faults:
            raise ClearwellError(edit.faults[0])
        self.ignored = [column.name for column in columns if column not in matches]
        if not matches:
            own = list_names(list(edit.tags.of_sensor(intake.sensor)), most=20)
            raise ClearwellError(
                say(
                    "None of {names} is taken. {sensor} takes {own}.",
                    names=list_names(self.ignored, "or"),
                    sensor=intake.sensor,
                    own=own,
                )
            )
        self.new_tags = [edit.tags.title(tag) for tag, _ in matches.values() if tag.id not in known]
        self._parts = [
            self._examine(number, edit.tags[match.tag.id], list_rows(column, match))
            for number, (column, match) in enumerate(matches.items())
        ]
        self.count = sum(len(part.rows) for part in self._parts)
        self._matches, self._is_sheet = matches, all(each.tag is None for each in entry.columns)
        self.touches_strays = touch_strays(edit, matches)

    @cached_property
    def news(self) -> list[Item]:
        """Oldest first."""
        return sorted(
            (item for part in self._parts for item in part.items.values()), key=lambda item: item.time
        )

    @cached_property
    def queried(self) -> list[Item]:
        return [item for item in self.news if item.doubts]

    def save(self, confirmed: Collection[str], seconds: Collection[str]) -> int:
        """Store all but the queried values that are neither `confirmed` nor second samples. Counts those."""
        left = 0
        store_strays(self._edit, self._matches)
        for part in self._parts:
            beside, unwanted = np.zeros((2, len(part.rows)), bool)
            for place, item in part.items.items():
                is_wanted = not item.doubts or item.key in confirmed or item.key in seconds
                unwanted[place] = item.is_future or not is_wanted
                beside[place] = not unwanted[place] and (self.entry.second or item.key in seconds)
            self._edit.write(part.tag, part.rows[~(beside | unwanted)])
            self._edit.add_samples(part.tag, part.rows[beside])
            if self._is_sheet:  # it still says so, and the value may be a true breach
                add_strays(
                    self._edit, part.tag, to_reported(part.rows[unwanted & part.unheard], part.tag.timezone)
                )
            left += int(unwanted.sum())
        return left

    def _examine(self, number: int, tag: Tag, rows: Rows) -> _Part:
        edit = self._edit
        rows["sender"] = edit.sender_id
        stored, times = blocks.read_around(edit.db, tag.id, rows), find_local_times(rows, tag.timezone)
        is_new, doubts = np.ones(len(rows), bool), list[tuple[Bools, str]]()
        rivals: dict[int, list[str]] = {}
        if not self.entry.second:
            before, after, *_ = merge(stored, rows, edit.sender, tag)
            is_new = _find_added(rows, before, after)
            rivals = _find_rivals(rows, before, after, tag)
            doubts += _doubt_beside_stored(rows, stored, tag)
        future = are_early(tag, rows, edit.now) & (not tag.takes_plans)
        doubts.append((future, say("It is in the future, so it cannot be saved. Correct its date.")))
        doubts += doubt_times(rows, times, tag, plant_time(edit.now, tag.timezone))
        doubts += doubt_values(rows, tag, self._record.read_newest(tag, _PAST_VALUES).numbers)
        name, places = edit.tags.title(tag), np.flatnonzero(is_new)
        items = {
            place: Item(
                f"{number}@{place}", name, tag.unit, time, dated, spell_value(value, flag), is_future=late
            )
            for place, time, dated, value, flag, late in zip(
                *(each.tolist() for each in (places, times[places], are_marked(rows, Mark.DATED)[places])),
                *(each[places].tolist() for each in (rows["number"], rows["flag"], future)),
                strict=True,
            )
        }
        for place in rivals.keys() & items.keys():
            items[place].has_rivals = True
            replaced = join_with(" ", (list_words(rivals[place]), tag.unit))
            items[place].doubts.append(say("It replaces {values}.", values=replaced))
        for which, reason in doubts:
            for place in np.flatnonzero(which & is_new).tolist():
                items[place].doubts.append(reason)
        return _Part(tag, rows, items, ~np.isin(find_slots(rows), find_slots(stored)))


def _find_added(rows: Rows, before: Rows, after: Rows) -> Bools:
    """Which of the `rows` that were sent the change adds."""
    added = after[subtract_rows(after, before)]
    is_plain = ~np.isin(find_slots(rows), find_slots(before))  # nearly all, in a long sheet
    found = is_plain & np.isin(find_slots(rows), find_slots(added))
    found[~is_plain] = ~subtract_rows(rows[~is_plain], added)
    return found


def _find_rivals(rows: Rows, before: Rows, after: Rows, tag: Tag) -> dict[int, list[str]]:
    """The stored values that each of `rows` would replace."""
    overruled = after[are_marked(after, Mark.OVERRULED)]
    replaced = overruled[subtract_rows(overruled, before)]
    by_group = defaultdict(list)
    groups, own_groups = group_samples(replaced, rows, tag)
    for group, text in zip(groups.tolist(), spell_values(replaced), strict=True):
        by_group[group].append(text)
    return {
        place: by_group[own_groups[place]] for place in np.flatnonzero(np.isin(own_groups, groups)).tolist()
    }


def _doubt_beside_stored(rows: Rows, stored: Rows, tag: Tag) -> Iterator[tuple[Bools, str]]:
    refused = stored[are_marked(stored, Mark.OVERRULED) & ~are_blank(stored)]
    groups, own_groups = group_samples(refused, rows, tag)
    returning = np.zeros(len(rows), bool)
    for place in np.flatnonzero(np.isin(own_groups, groups)).tolist():
        returning[place] = have_same_values(refused[groups == own_groups[place]], rows[place]).any()
    yield returning, say("Someone has withdrawn or corrected this value. Saving brings it back.")
    _, places, counts = np.unique(
        group_samples(rows[:0], rows, tag)[1], return_inverse=True, return_counts=True
    )
    yield counts[places] > 1, say("Another row has the same date. Each that is saved counts as a sample.")
