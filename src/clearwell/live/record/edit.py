"""One transaction on the record. Every value and every tag is written here, and leaves its trace here."""

import sqlite3
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Bools, Ints
from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.language.stored import pack_text
from clearwell.live.record import blocks
from clearwell.live.record.merging import Sender, blur_dates, merge, overrule
from clearwell.live.record.rows import (
    DATE,
    NO_ROWS,
    Mark,
    Rows,
    are_blank,
    are_marked,
    find_local_times,
    find_slots,
    have_same_values,
    join_rows,
    keep_standing,
    look_up_slots,
    make_blanks,
    with_mark,
)
from clearwell.live.record.tags import MAX_TAGS, Kind, Tag, Tags
from clearwell.live.record.times import (
    CLOCK_SKEW,
    are_near_clock_change,
    are_running,
    describe_future,
    to_instants,
)
from clearwell.messages import format_whole
from clearwell.records import Column
from clearwell.sensor.data.held import LONGEST_POLL, find_held
from clearwell.timeutils import DAY, FOREVER, NEVER, SECOND, plant_time

_LATEST_BLOCKS = 2
_TELLING_POLLS = 5
_TELLING_CHANGES = 12


class Step(NamedTuple):
    """What a change did to one tag: to some of its slots, or to the tag itself."""

    tag: int
    old_rows: Rows = NO_ROWS
    new_rows: Rows = NO_ROWS
    old_tag: Tag | None = None
    new_tag: Tag | None = None


@dataclass
class Edit:
    """All that a person does is traced. Of what others send, only replacements and withdrawals are."""

    db: sqlite3.Connection
    tags: Tags
    sender: Sender
    now: float  # seconds since 1970
    version: int  # that the record has afterwards

    def __post_init__(self) -> None:
        self.stored = 0  # values that were new or corrected
        self.faults: list[str] = []  # why others were left out
        self.heard: dict[int, list[Rows]] = {}  # by tag: what was sent for it, whether news or not
        self.touched: dict[int, list[Ints]] = {}  # by tag: the slots that changed, or were sent blank
        self.steps: list[Step] = []
        self.wrote = False  # whether anything bears its version
        self.undoes: int | None = None
        self.change: int | None = None  # its number, once it is on record

    @cached_property
    def sender_id(self) -> int:
        return self.enrol(self.sender)

    @cached_property
    def series(self) -> list[int]:
        """The other senders of this one's place: for a watched file, the earlier ones of its export."""
        query = "SELECT id FROM senders WHERE place = ? AND id != ?"
        found = self.db.execute(query, [self.sender.place, self.sender_id]) if self.sender.unattended else ()
        return [id for (id,) in found]

    def find_series(self, senders: Collection[int]) -> set[int]:
        """Those of `senders` that are no people, with the other files of their exports."""
        found = self.db.execute("SELECT id, name, place FROM senders WHERE NOT by_hand")
        series = {
            id: place if isinstance(name, str) and place.endswith(blur_dates(name)) else id
            for id, name, place in found
        }
        wanted = {series[id] for id in senders if id in series}
        return {id for id, key in series.items() if key in wanted}

    def is_feeding(self, tag: Tag) -> bool:
        """Whether the sender is a source that gave some of the tag's latest readings."""
        if not self.sender.place:
            return False
        senders = blocks.read_newest(self.db, tag.id, FOREVER, _LATEST_BLOCKS)["sender"]
        return bool(np.isin(senders, [self.sender_id, *self.series]).any())

    def enrol(self, sender: Sender) -> int:
        values = pack_text(sender.name), sender.place, sender.by_hand
        query = "SELECT id FROM senders WHERE (name, place, by_hand) = (?, ?, ?)"
        if found := self.db.execute(query, values).fetchone():
            return int(found[0])
        return int(self.db.execute("INSERT INTO senders VALUES (NULL, ?, ?, ?)", values).lastrowid or 0)

    def add_tag(self, tag: Tag) -> Tag:
        """`tag` under a number of its own, and with an origin that tells it from its namesakes."""
        if len(self.tags) >= MAX_TAGS:
            raise ClearwellError(
                say(
                    "The plant has {count} tags, which is the limit. Delete unused ones.",
                    count=format_whole(MAX_TAGS),
                )
            )
        (id,) = self.db.execute("INSERT INTO tags (content) VALUES ('') RETURNING id").fetchone()
        origins = {match.tag.origin for match in self.tags.list_namesakes(tag.name)}
        return self.save_tag(
            replace(tag, id=id, origin=f"{tag.origin} {id}" if tag.origin in origins else tag.origin)
        )

    def save_tag(self, tag: Tag) -> Tag:
        old = self.tags.by_id.get(tag.id)
        if tag != old:
            query = "INSERT INTO tags VALUES (?1, ?2, NULL) ON CONFLICT (id) DO UPDATE SET content = ?2"
            self.db.execute(query, [tag.id, tag.to_json()])
            self.tags = self.tags.with_tag(tag)
            self.steps += [Step(tag.id, old_tag=old, new_tag=tag)] * self.sender.by_hand
            if old and tag.kind is Kind.COMPOSITE and old.kind is not Kind.COMPOSITE:
                self._move_to_dates(tag)
        return tag

    def remove_tag(self, tag: Tag) -> None:
        """With all its readings."""
        self.steps.append(Step(tag.id, self.read(tag), old_tag=self.tags[tag.id]))
        self.db.execute("DELETE FROM blocks WHERE tag = ?", [tag.id])
        self.db.execute("DELETE FROM tags WHERE id = ?", [tag.id])
        self.tags = Tags({id: other for id, other in self.tags.by_id.items() if id != tag.id})

    def read(self, tag: Tag) -> Rows:
        return blocks.read_rows(self.db, tag.id)

    def read_slots(self, tag: Tag, slots: Ints) -> Rows:
        """All that the sorted `slots` hold."""
        if not len(slots):
            return NO_ROWS
        rows = blocks.read_around(self.db, tag.id, make_blanks(slots[[0, -1]]))
        return rows[np.isin(find_slots(rows), slots)]

    def choose_passes(self, tag: Tag, rows: Rows) -> Rows:
        """In the hour that comes twice, a signal's other value for a time is that of the second pass.

        A file that is read again corrects its own values.
        """
        times = rows["time"]
        if tag.sampled or self.sender.by_hand or not len(rows):
            return rows
        if not are_near_clock_change(times.min(), times.max(), tag.timezone):
            return rows
        _, later = to_instants(find_local_times(rows, tag.timezone), tag.timezone)
        has_come = later <= self.now * SECOND + CLOCK_SKEW
        in_doubt = has_come & ~np.isin(later, times) & ~are_marked(rows, Mark.LOCAL)
        placed, firsts = rows.copy(), dict[int, Rows]()
        for place in np.flatnonzero(in_doubt).tolist():
            row = rows[place : place + 1]
            stored = keep_standing(self.read_slots(tag, find_slots(row)))
            first = stored if len(stored) else firsts.setdefault(int(times[place]), row)
            is_own = self.sender.repeats and self.sender_id in stored["sender"]
            if not (is_own or have_same_values(first, row).any()):
                placed["time"][place] = later[place]
        return placed

    def write(self, tag: Tag, rows: Rows, *, from_table: bool = False) -> None:
        """Store values as they were sent, in the tag's unit. Those that cannot have come yet are faults."""
        if not len(rows):
            return
        rows, heard = join_rows(rows), self.heard.setdefault(tag.id, [])
        if tag.sampled and tag.result_time and not self.sender.by_hand:
            held = self._find_held(tag, rows, from_table=from_table)
            heard.append(rows[held])
            rows = rows[~held]
        heard.append(rows := self._prepare(tag, rows))
        if not len(rows):
            return
        self.touched.setdefault(tag.id, []).append(find_slots(rows[are_blank(rows)]))
        stored = blocks.read_around(self.db, tag.id, rows)
        if tag.takes_plans:
            rows = rows[~self._repeat_plans(stored, rows)]
        before, after, news, replaces = merge(stored, rows, self.sender, tag, self.series)
        self.stored += news
        self.put(tag, before, after, traced=None if self.sender.by_hand else replaces)

    def add_samples(self, tag: Tag, rows: Rows) -> None:
        """Values that count beside any that are stored for their time."""
        rows = self._prepare(tag, rows)
        before = self.read_slots(tag, find_slots(rows))
        self.stored += len(rows)
        self.put(tag, before, join_rows(before, with_mark(rows, Mark.SEPARATE)))

    def withdraw(self, tag: Tag, rows: Rows) -> int:
        """Take back these standing rows, and count those that were still there."""
        before = self.read_slots(tag, find_slots(rows))
        chosen = np.zeros(len(before), bool)
        for row, slot in zip(rows, find_slots(rows), strict=True):
            fits = (find_slots(before) == slot) & have_same_values(before, row)
            chosen[np.flatnonzero(fits & ~chosen & ~are_marked(before, Mark.OVERRULED))[:1]] = True
        if chosen.any():
            self.put(
                tag, before, join_rows(before[~chosen], overrule(before[chosen], self.sender, self.sender_id))
            )
        return int(chosen.sum())

    def put(self, tag: Tag, before: Rows, after: Rows, *, traced: Ints | None = None) -> None:
        """Slots that held `before` now hold `after`. By default, all of them are traced.

        One that is left empty keeps a blank, from which a sensor that was stopped learns of it.
        """
        if not (len(before) or len(after)):
            return
        slots = find_slots(after)
        if len(before):
            emptied = np.setdiff1d(find_slots(before), slots)
            after = join_rows(after, with_mark(make_blanks(emptied), Mark.OVERRULED))
            slots = find_slots(after)
        blocks.replace_slots(self.db, tag.id, slots, after, self.version)
        self.wrote = True
        self.touched.setdefault(tag.id, []).append(slots)
        if traced is None:
            self.steps.append(Step(tag.id, before, after))
        elif len(traced):
            before, after = (rows[np.isin(find_slots(rows), traced)] for rows in (before, after))
            self.steps.append(Step(tag.id, before, after))

    def _move_to_dates(self, tag: Tag) -> None:
        rows = self.read(tag)
        moved = as_tag_holds(tag, rows)
        affected = np.isin(find_slots(moved), find_slots(moved[find_slots(moved) != find_slots(rows)]))
        self.put(tag, rows[affected], join_rows(moved[affected]))

    def _prepare(self, tag: Tag, rows: Rows) -> Rows:
        if tag.formula:
            raise ClearwellError(say('"{tag}" is calculated. Send its parts instead.', tag=tag.name))
        rows = as_tag_holds(tag, rows)
        rows["sender"] = self.sender_id
        early = are_early(tag, rows, self.now)
        if tag.takes_plans:
            rows = with_mark(
                rows, Mark.PLAN, early | self._plan_today(tag, rows, among_plans=bool(early.any()))
            )
        elif early.any():
            future = find_local_times(rows[early & ~are_blank(rows)], tag.timezone)
            self.faults += [describe_future(time, self.now, tag.timezone) for time in future[:1].tolist()]
            rows = rows[~early]
        return join_rows(rows)

    def _plan_today(self, tag: Tag, rows: Rows, *, among_plans: bool) -> Bools:
        """A value for today's date is a plan if it comes with later ones, or revises its sender's plan."""
        today: Bools = are_marked(rows, Mark.DATED) & (
            rows["time"] > plant_time(self.now, tag.timezone) - DAY
        )
        if among_plans:
            return today
        plans = self.read_slots(tag, find_slots(with_mark(rows[today], Mark.PLAN)))
        return today & (self.sender_id in plans["sender"] and not self.sender.by_hand)

    def _repeat_plans(self, stored: Rows, rows: Rows) -> Bools:
        """A plan does not become a result by being sent again once its time has come."""
        plans = stored[are_marked(stored, Mark.PLAN) & (stored["sender"] == self.sender_id)]
        if not len(plans) or self.sender.by_hand:
            return np.zeros(len(rows), bool)
        wanted = find_slots(with_mark(rows, Mark.PLAN))
        found, is_planned = look_up_slots(plans, wanted)
        return is_planned & have_same_values(found, rows) & ~are_marked(rows, Mark.PLAN)

    def _find_held(self, tag: Tag, rows: Rows, *, from_table: bool) -> Bools:
        """A result that a control system holds, and reports again at each poll, is still one result.

        A table may be a laboratory's own, so its equal results are samples until repeats are the tag's rule.
        """
        found = np.zeros(len(rows), bool)
        is_replicate = np.diff(find_slots(rows), prepend=NEVER) == 0
        if not len(timed := np.flatnonzero(~(are_marked(rows, Mark.DATED) | is_replicate))):
            return found
        earlier = keep_standing(blocks.read_around(self.db, tag.id, rows), Mark.DATED)
        preceding = earlier[earlier["time"] < rows["time"][timed[0]]]
        if not (tag.confirmed or tag.uses) and _change_often(join_rows(preceding, rows[timed])):
            return found  # only its name says that it is a laboratory's
        query = "SELECT coalesce(polled, ?) FROM tags WHERE id = ?"
        (polled,) = self.db.execute(query, [NEVER, tag.id]).fetchone()
        if from_table and polled == NEVER:
            lately = join_rows(preceding[-_TELLING_POLLS:], rows[timed])
            if not _are_mostly_polls(lately[~are_blank(lately)]):
                return found
        before = preceding[-1:]
        both = join_rows(before, rows[timed])
        times = find_local_times(both, tag.timezone)
        held = find_held(Column(tag.name, times, both["number"], both["flag"]), polled)
        held &= ~np.isin(find_slots(both), find_slots(earlier))
        if held.any():
            self.db.execute(
                "UPDATE tags SET polled = ? WHERE id = ?", [max(polled, int(times[held][-1])), tag.id]
            )
        found[timed] = held[len(before) :]
        return found


def _change_often(rows: Rows) -> bool:
    """As an analyser's values do, however steady, and a laboratory's results do not."""
    rows = rows[~are_blank(rows)]
    changes = rows["time"][1:][~have_same_values(rows[1:], rows[:-1])]
    return are_running(changes[-_TELLING_CHANGES:])


def _are_mostly_polls(rows: Rows) -> bool:
    polls = have_same_values(rows[1:], rows[:-1]) & (np.diff(rows["time"]) <= LONGEST_POLL)
    return bool(polls.sum() >= max(_TELLING_POLLS, len(rows) / 2))


def as_tag_holds(tag: Tag, rows: Rows) -> Rows:
    """A copy in which a composite sample, and a daily value at midnight, stand under their dates."""
    rows = rows.copy()
    if tag.daily or tag.kind is Kind.COMPOSITE:
        times = find_local_times(rows, tag.timezone)
        is_date = (times % DAY == 0) | (tag.kind is Kind.COMPOSITE)
        rows["time"][is_date] = (times - times % DAY)[is_date]
        rows["marks"][is_date] |= np.uint8(DATE)
    return rows


def are_early(tag: Tag, rows: Rows, now: float) -> Bools:
    """Which come before their time. A day's sample may come during that day."""
    present = np.where(are_marked(rows, Mark.LOCAL), plant_time(now, tag.timezone), int(now * SECOND))
    return np.asarray(rows["time"] > present + CLOCK_SKEW)
