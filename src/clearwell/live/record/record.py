"""The record: reading from it, and the transactions that write to it."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from clearwell.arrays import Ints
from clearwell.language.stored import pack_text, unpack_text
from clearwell.live.record import blocks
from clearwell.live.record.changes import ChangeLog, store_change
from clearwell.live.record.edit import Edit
from clearwell.live.record.merging import Sender
from clearwell.live.record.rows import (
    Mark,
    Rows,
    find_local_times,
    keep_standing,
    to_reported,
)
from clearwell.live.record.tags import Tag, Tags, read_tag
from clearwell.live.record.times import to_instants
from clearwell.live.storage.database import Database
from clearwell.messages import add_unit
from clearwell.records import Column, Reported, calculate, local_zone
from clearwell.timeutils import DAY, FOREVER, NEVER, plant_time

Touched = Mapping[int, Ints]  # by tag, the slots that changed or were sent blank

_PARTS_BEFORE = 60 * DAY  # of a calculated tag's parts, from which their pace and their faults are told


class Record:
    """Any thread may call its methods. Times that they take and give are on each tag's own clock."""

    def __init__(self, database: Database, clock: Callable[[], float], timezone: str | None = None) -> None:
        self.database, self.clock, self._timezone = database, clock, timezone
        self.followers: list[Callable[[Touched], None]] = []  # told of each edit, once it is on the disk
        self.written: dict[int, int] = {}  # the version that last wrote to each tag, since the start
        self.tags = Tags({id: read_tag(text) for id, text in database.query("SELECT id, content FROM tags")})
        query = "SELECT max(version) FROM blocks UNION SELECT max(version) FROM changes"
        self.version = max(version or 0 for (version,) in database.query(query))
        self.still = threading.RLock()  # nothing is written while it is held

    @property
    def timezone(self) -> str:
        """The plant's, for new tags: as it is set, or else that of its first sensor, tag or computer."""
        tags = sorted(self.tags, key=lambda tag: not tag.uses)
        return self._timezone or (tags[0].timezone if tags else local_zone())

    @property
    def changes(self) -> ChangeLog:
        return ChangeLog(self.database, self.tags)

    def now(self) -> int:
        """On the plant's clock."""
        return plant_time(self.clock(), self.timezone)

    @contextmanager
    def editing(self, sender: Sender) -> Iterator[Edit]:
        """A transaction: at the end all of it is on the disk, with its trace, or none."""
        with self.still:
            with self.database.writing() as db:
                yield (edit := Edit(db, self.tags, sender, self.clock(), self.version + 1))
                if edit.steps:
                    values = pack_text(sender.name), self.now(), edit.undoes, sender.by_hand, edit.version
                    query = "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id"
                    (change,) = db.execute(query, values).fetchone()
                    store_change(db, edit.steps, change)
                    edit.change = change
            touched = {
                tag: slots for tag, parts in edit.touched.items() if len(slots := np.concatenate(parts))
            }
            self.version += edit.wrote or bool(edit.steps)
            if touched or edit.tags is not self.tags:
                self.tags = edit.tags
                self.written |= dict.fromkeys(touched, self.version)
                for follower in self.followers:
                    follower(touched)

    @contextmanager
    def trying(self, sender: Sender) -> Iterator[Edit]:
        """A transaction that is always rolled back, to show what it would do."""
        with self.still, self.database.writing() as db:
            yield Edit(db, self.tags, sender, self.clock(), self.version + 1)
            db.rollback()

    def read_rows(self, tag: Tag, first: int = NEVER, last: int = FOREVER) -> Rows:
        """All of them, also plans and those that are overruled."""
        with self.database.reading() as db:
            earliest, latest = to_instants(np.array([first, last]), tag.timezone)
            rows = blocks.read_rows(db, tag.id, min(first, int(earliest[0])), max(last, int(latest[1])))
        if (first, last) == (NEVER, FOREVER):
            return rows
        times = find_local_times(rows, tag.timezone)
        return rows[(times >= first) & (times <= last)]

    def read_newest_rows(self, tag: Tag, count: int, last: int = FOREVER, without: Mark = Mark.PLAN) -> Rows:
        """The last `count` standing rows up to the time `last`."""
        wanted, seen = count // blocks.ROWS_PER_BLOCK + 2, -1
        with self.database.reading() as db:
            while len(rows := blocks.read_newest(db, tag.id, last + DAY, wanted)) > seen:
                found = keep_standing(rows[find_local_times(rows, tag.timezone) <= last], without)
                if len(found) >= count:
                    break
                wanted, seen = 4 * wanted, len(rows)
        return found[-count:]

    def read(self, tag: Tag, first: int = NEVER, last: int = FOREVER, *, recalled: bool = False) -> Reported:
        """Its results. With `recalled`, also the values that only a model file remembers."""
        if not tag.calculation:
            without = Mark.PLAN if recalled else Mark.PLAN | Mark.RECALLED
            return to_reported(keep_standing(self.read_rows(tag, first, last), without), tag.timezone)
        formula, tags = tag.calculation, self.tags
        start = max(first - formula.looks_back - _PARTS_BEFORE, NEVER)
        parts = {
            name: replace(
                self.read_column(tags[id], start, min(last + DAY, FOREVER), recalled=recalled), name=name
            )
            for name, id in zip(formula.parts, tag.parts, strict=True)
        }
        results = calculate(formula, parts).reported()
        return results.select((results.times >= first) & (results.times <= last))

    def read_column(
        self, tag: Tag, first: int = NEVER, last: int = FOREVER, *, recalled: bool = False
    ) -> Column:
        """As `read`, with substitutes for non-detects and the mean of samples that share a time."""
        return self.read(tag, first, last, recalled=recalled).to_column(self.tags.title(tag), tag.unit)

    def read_newest(self, tag: Tag, count: int = 1, last: int = FOREVER) -> Reported:
        """Its last `count` values up to the time `last`, recalled ones too."""
        if not tag.calculation:
            return to_reported(self.read_newest_rows(tag, count, last), tag.timezone)
        parts = [self.read_newest(self.tags[id], count, last).times for id in tag.parts]
        first = min((int(times[0]) for times in parts if len(times)), default=last)
        return self.read(tag, first - DAY, last, recalled=True).select(slice(-count, None))

    def find_written(self, tag: Tag) -> int:
        """Something that differs whenever the tag's values do, until the service stops."""
        return max([self.written.get(tag.id, 0), *(self.find_written(self.tags[id]) for id in tag.parts)])

    def name_senders(self, *, places: bool = False) -> dict[int, str]:
        found = self.database.query("SELECT id, name, place FROM senders")
        return {id: add_unit(unpack_text(name), place if places else "") for id, name, place in found}
