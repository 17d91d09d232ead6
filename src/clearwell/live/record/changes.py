"""The trace of each change: who made it, what it did, and undoing it."""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.language.stored import unpack_text
from clearwell.live.record.edit import Edit, Step
from clearwell.live.record.merging import overrule
from clearwell.live.record.regroup import add_copy
from clearwell.live.record.rows import (
    ROW,
    Mark,
    Rows,
    are_marked,
    convert_rows,
    find_local_times,
    find_slots,
    have_same_values,
    join_rows,
    keep_standing,
    spell_values,
    subtract_rows,
)
from clearwell.live.record.tags import Tag, Tags, read_tag
from clearwell.live.storage.database import Database, NotFoundError
from clearwell.records import Conversion, find_conversion
from clearwell.sensor.data.arrays import are_among
from clearwell.timeutils import FOREVER, format_time

LISTED_VALUES = 10  # of one step


class ChangedValue(NamedTuple):
    time: int
    dated: bool
    before: list[str]  # as they would be typed; several where samples share the time
    after: list[str]


class TagChange(NamedTuple):
    """What a change did to one tag."""

    name: str
    total: int  # of times
    values: list[ChangedValue]  # the earliest of them
    old_tag: Tag | None
    new_tag: Tag | None


class Change(NamedTuple):
    id: int
    by: str
    by_hand: bool
    time: int
    undoes: int | None
    undone: bool
    tags: frozenset[int]
    parts: list[TagChange]

    @property
    def alters_tags(self) -> bool:
        """Beyond bringing a new one, or a first unit, with its values."""
        return any(
            part.old_tag and (part.old_tag.unit or not part.new_tag or not part.new_tag.unit)
            for part in self.parts
        )


def store_change(db: sqlite3.Connection, steps: Collection[Step], change: int) -> None:
    def spell(tag: Tag | None) -> str | None:
        return tag.to_json() if tag else None

    db.executemany(
        "INSERT INTO changed_tags VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        [
            (change, tag, old_rows.tobytes(), new_rows.tobytes(), spell(old_tag), spell(new_tag))
            for tag, old_rows, new_rows, old_tag, new_tag in steps
        ],
    )


def undo(edit: Edit, change: int) -> None:
    """Put back all that a change replaced, or nothing. One that is undone stays so."""
    query = "SELECT by_hand, EXISTS (SELECT 1 FROM changes WHERE undoes = ?1) FROM changes WHERE id = ?1"
    if not (found := edit.db.execute(query, [change]).fetchone()):
        raise _make_missing_error(change)
    by_hand, undone = found
    if undone:
        return
    edit.undoes = change
    steps = _read_steps(edit.db, change)
    undo_steps(edit, steps, by_hand=by_hand)
    _return_adopted(edit, change, steps)


def undo_steps(edit: Edit, steps: Sequence[Step], *, by_hand: bool) -> None:
    for step in reversed(steps):
        if step.old_tag or step.new_tag:
            _undo_tag(edit, step)
        elif step.tag in edit.tags.by_id:
            _undo_values(edit, edit.tags[step.tag], step, by_hand=by_hand)
        else:
            raise ClearwellError(
                say("That change cannot be undone: its tag has been joined or deleted since.")
            )


@dataclass(frozen=True)
class ChangeLog:
    database: Database
    tags: Tags

    def list_newest(self, count: int, before: int = FOREVER, *, by_hand: bool = False) -> list[Change]:
        """Newest first. `before` is the number of a change. With `by_hand`, only those of people."""
        query = """SELECT id, author, by_hand, time, undoes,
                       EXISTS (SELECT 1 FROM changes WHERE undoes = c.id)
                   FROM changes AS c WHERE id < ? AND by_hand >= ? ORDER BY id DESC LIMIT ?"""
        changes = []
        with self.database.reading() as db:
            for id, by, own, time, undoes, undone in db.execute(query, [before, by_hand, count]).fetchall():
                steps = _read_steps(db, id)
                tags, parts = frozenset(step.tag for step in steps), describe_steps(steps, self.tags)
                changes.append(
                    Change(id, unpack_text(by), bool(own), time, undoes, bool(undone), tags, parts)
                )
        return changes

    def find(self, id: int) -> Change:
        for change in self.list_newest(1, before=id + 1):
            if change.id == id:
                return change
        raise _make_missing_error(id)

    def was_corrected(self, tags: Collection[int], since: int) -> bool:
        """Whether a person has replaced or taken back a value of `tags` after the version `since`."""
        query = """SELECT tag, old_rows FROM changes JOIN changed_tags ON change = changes.id
                   WHERE version > ? AND by_hand AND length(old_rows)"""
        found = self.database.query_on_writer(query, since)
        return any(len(keep_standing(np.frombuffer(rows, ROW))) for tag, rows in found if tag in tags)


def describe_steps(steps: Collection[Step], tags: Tags) -> list[TagChange]:
    known = {tag.id: tag for step in steps for tag in (step.old_tag, step.new_tag) if tag} | tags.by_id
    parts = []
    for step in steps:
        tag = known.get(step.tag) or Tag(0, say("A tag that is gone"), "", "UTC", "")
        old, new = keep_standing(step.old_rows), keep_standing(step.new_rows)
        both = join_rows(old, new)
        slots, firsts = np.unique(find_slots(both), return_index=True)
        listed = both[firsts[:LISTED_VALUES]]
        values = [
            ChangedValue(time, dated, *(spell_values(rows[find_slots(rows) == slot]) for rows in (old, new)))
            for slot, time, dated in zip(
                slots.tolist(),
                find_local_times(listed, tag.timezone).tolist(),
                are_marked(listed, Mark.DATED).tolist(),
                strict=False,
            )
        ]
        name = tags.title(tag) if step.tag in tags.by_id else tag.name
        is_removal = step.old_tag and not step.new_tag  # its values go with it, or to another tag
        parts.append(TagChange(name, len(slots), [] if is_removal else values, step.old_tag, step.new_tag))
    return [part for part in parts if part.total or part.old_tag or part.new_tag]


def _make_missing_error(change: int) -> NotFoundError:
    return NotFoundError(say("There is no change number {number}.", number=change))


def _read_steps(db: sqlite3.Connection, change: int) -> list[Step]:
    query = "SELECT tag, old_rows, new_rows, old_tag, new_tag FROM changed_tags WHERE change = ? ORDER BY id"
    return [
        Step(
            tag,
            np.frombuffer(old, ROW),
            np.frombuffer(new, ROW),
            was and read_tag(was),
            now and read_tag(now),
        )
        for tag, old, new, was, now in db.execute(query, [change]).fetchall()
    ]


def _undo_tag(edit: Edit, step: Step) -> None:
    """A tag that the change made goes, unless readings have come for it since."""
    present = edit.tags.by_id.get(step.tag)
    if present != step.new_tag:
        name = next(tag.name for tag in (present, step.new_tag, step.old_tag) if tag)
        raise ClearwellError(
            say('That change cannot be undone: the tag "{tag}" has changed again since.', tag=name)
        )
    if step.old_tag:
        edit.put(edit.save_tag(step.old_tag), step.new_rows, step.old_rows)
    elif present and any(present.id in tag.parts for tag in edit.tags):
        raise ClearwellError(
            say('That change cannot be undone: a formula now uses "{tag}".', tag=present.name)
        )
    elif present and len(keep_standing(edit.read(present))):
        raise ClearwellError(
            say('That change cannot be undone: "{tag}" has had readings since.', tag=present.name)
        )
    elif present:
        edit.remove_tag(present)


def _return_adopted(edit: Edit, change: int, steps: list[Step]) -> None:
    """Once a join is undone, what came since from the other tag's own senders goes to that tag."""
    kept, other = steps[0], steps[-1]
    if not (kept.old_tag and kept.new_tag and other.old_tag and not other.new_tag):
        return
    senders = list(edit.find_series({*kept.new_tag.adopted} - {*kept.old_tag.adopted}))
    present = edit.read(kept.old_tag)
    rows = join_rows(present, _find_crossed(edit, change, present, kept.tag, senders))
    moving = np.isin(rows["sender"], senders)
    slots = np.unique(find_slots(rows[moving]))
    before = present[are_among(find_slots(present), slots)]
    edit.put(kept.old_tag, before, rows[are_among(find_slots(rows), slots) & ~moving])
    conversion = find_conversion(kept.old_tag.unit, other.old_tag.unit) or Conversion()
    add_copy(edit, other.old_tag, convert_rows(keep_standing(rows[moving]), conversion))


def _find_crossed(edit: Edit, change: int, present: Rows, tag: int, senders: list[int]) -> Rows:
    """The last values that `senders` and the tag's others have replaced of each other's since `change`."""
    query = """SELECT old_rows FROM changed_tags JOIN changes ON change = changes.id
               WHERE change > ? AND tag = ? AND NOT by_hand ORDER BY changed_tags.id DESC"""
    replaced = (np.frombuffer(rows, ROW) for (rows,) in edit.db.execute(query, [change, tag]))
    replaced_rows, standing, found = keep_standing(join_rows(*replaced)), keep_standing(present), []
    for is_adopted in (False, True):
        side = np.isin(standing["sender"], senders) == is_adopted
        taken = np.setdiff1d(find_slots(standing[~side]), find_slots(standing[side]))
        own = replaced_rows[np.isin(replaced_rows["sender"], senders) == is_adopted]
        own = own[are_among(find_slots(own), taken)]
        found.append(own[np.unique(find_slots(own), return_index=True)[1]])
    return join_rows(*found)


def _undo_values(edit: Edit, tag: Tag, step: Step, *, by_hand: bool) -> None:
    present = edit.read_slots(tag, find_slots(step.new_rows))
    standing, made = keep_standing(present), keep_standing(step.new_rows)
    if (time := _find_difference(standing, made, tag)) is not None:
        raise ClearwellError(
            say(
                'That change cannot be undone: "{tag}" of {time} has changed again since.',
                tag=tag.name,
                time=format_time(time),
            )
        )
    restored = step.old_rows
    if not by_hand:  # it is now a person's word, which the program or file does not undo by repeating itself
        restored = join_rows(
            restored, overrule(made[subtract_rows(made, restored)], edit.sender, edit.sender_id)
        )
        restored["sender"][subtract_rows(restored, made) & ~are_marked(restored, Mark.OVERRULED)] = (
            edit.sender_id
        )
    edit.put(tag, present, restored)


def _find_difference(rows: Rows, others: Rows, tag: Tag) -> int | None:
    """The time of the first row that they do not have in common."""
    count = min(len(rows), len(others))
    same = (find_slots(rows[:count]) == find_slots(others[:count])) & have_same_values(
        rows[:count], others[:count]
    )
    place = int(np.append(same, False).argmin())
    differing = join_rows(rows[place : place + 1], others[place : place + 1])
    return int(find_local_times(differing, tag.timezone)[0]) if len(differing) else None
