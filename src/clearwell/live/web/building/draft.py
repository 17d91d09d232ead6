"""Sensors in the making: their files, the tags to learn from, the choices, and the results."""

import secrets
import shutil
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.record.edit import Edit, Step
from clearwell.live.record.record import Record
from clearwell.live.record.tags import Tag
from clearwell.live.sensors.restore import open_model
from clearwell.live.storage.database import NotFoundError
from clearwell.live.web.building.choices import Choices
from clearwell.live.web.building.files import NO_DATES, FileOptions, UploadedFile
from clearwell.live.web.building.fitting import Candidate
from clearwell.live.web.building.from_record import Link, gather_table, link_tags
from clearwell.records import (
    Exclusion,
    FileConventions,
    Finding,
    Layout,
    Renaming,
    Table,
    amend,
    findings,
    read,
)
from clearwell.sensor import Sensor
from clearwell.timeutils import zone

MAX_FILES = 400


@dataclass(frozen=True)
class Predecessor:
    """The running sensor that a rebuild started from."""

    name: str
    sensor: Sensor


@dataclass(frozen=True)
class Stored:
    """What files brought to the record."""

    files: list[str]
    news: int  # values that were new or corrected
    faults: list[str]  # why others were left out
    decisions: tuple[str, ...]  # how the files were read
    steps: list[Step]  # to take them back by
    change: int | None  # under which the record traced what they replaced
    earlier_habits: FileConventions
    id: str = field(default_factory=secrets.token_hex)


@dataclass(frozen=True)
class Data:
    whole: Table  # with the periods that are left out
    table: Table

    @cached_property
    def findings(self) -> list[Finding]:
        return findings(self.table)


@dataclass(eq=False)
class Draft:
    """Its files wait until they are stored in the record, and its sensors learn from the record alone.

    Hold its `lock` to change it. A change to its data drops what was built from them.
    """

    id: str
    folder: Path
    owner: str
    record: Record
    habits: FileConventions  # how the plant writes its files, for the sensors to remember
    predecessor: Predecessor | None = None
    files: dict[str, UploadedFile] = field(default_factory=dict)
    stored: list[Stored] = field(default_factory=list)
    links: dict[str, Link] = field(default_factory=dict)
    amendments: FileConventions = field(
        default_factory=FileConventions
    )  # exclusions, and the files' renamings
    layouts: tuple[Layout, ...] = ()  # the plant's
    choices: Choices = field(default_factory=Choices)
    candidates: list[Candidate] = field(default_factory=list)
    used: float = field(default_factory=time.monotonic)
    lock: threading.RLock = field(default_factory=threading.RLock)
    _data: Data | None = None

    @property
    def title(self) -> str:
        return say("Rebuild {name}", name=self.predecessor.name) if self.predecessor else say("New sensor")

    @property
    def timezone(self) -> str:
        return self.habits.timezone

    @property
    def conventions(self) -> FileConventions:
        return FileConventions(self.timezone, layouts=self.layouts)

    @property
    def tags(self) -> dict[str, Tag]:
        """By their columns' names, as they now stand."""
        tags = self.record.tags.by_id
        return {name: tags[link.id] for name, link in self.links.items() if link.id in tags}

    @property
    def awaits_tags(self) -> bool:
        """Whether it has files to store, or tags whose result time neither a person nor a model has given."""
        tags = self.tags.values()
        return bool(self.files) or not (tags and all(t.confirmed or t.uses or t.formula for t in tags))

    def add_files(self, uploads: Sequence[tuple[str, BinaryIO]]) -> None:
        """A file that it has already changes nothing. A model file is a sensor as it stands."""
        if not uploads or len(self.files) + len(uploads) > MAX_FILES:
            raise ClearwellError(say("Choose at least one file, and at most {most} in all.", most=MAX_FILES))
        if any(name.lower().endswith(".cwm") for name, _ in uploads):
            self._open_model_file(uploads)
            return
        for name, content in uploads:
            file = UploadedFile.store(self.folder, name, content)
            if file.id not in self.files:
                file.inspect(self.conventions)
                self.files = self.files | {file.id: file}
                self._forget_data()

    def find_file(self, id: str) -> UploadedFile:
        if id not in self.files:
            raise NotFoundError(say("That file has been removed. Add it again."))
        return self.files[id]

    def remove_file(self, id: str) -> None:
        if file := self.files.get(id):
            self.files = {key: other for key, other in self.files.items() if other is not file}
            shutil.rmtree(file.path.parent, ignore_errors=True)
            self._forget_data()

    def set_options(self, file: UploadedFile, options: FileOptions) -> None:
        file.options = options
        file.inspect(self.conventions)
        self._forget_data()

    def set_layouts(self, layouts: tuple[Layout, ...]) -> None:
        with self.lock:
            if layouts != self.layouts:
                self.layouts = layouts
                self._read_again()

    def set_timezone(self, name: str) -> None:
        if self.links:
            raise ClearwellError(say("Its tags keep the time zone of their stored readings."))
        self.habits = replace(self.habits, timezone=zone(name).key)
        self._read_again()

    def _read_again(self) -> None:
        for file in self.files.values():
            self.set_options(file, file.options)

    def amend(self, exclude: Sequence[Exclusion], same: Sequence[Renaming]) -> None:
        """Set the periods to leave out and the renamed columns. On an error nothing changes."""
        amendments = FileConventions().adding(exclude=exclude, same=same)
        whole = self._data.whole if self._data and amendments.same == self.amendments.same else None
        data = _check(whole or self._read(amendments.same), amendments)
        self._forget_data()
        self.amendments, self._data = amendments, data

    def use_tags(self, ids: Iterable[int]) -> None:
        links = link_tags(self.record.tags, ids, self.links)
        if links != self.links:
            self.links = links
            self._forget_data()

    def note_stored(self, table: Table, tags: Mapping[str, Tag], steps: list[Step], edit: Edit) -> None:
        """The files' `table` is in the record, with its columns under these `tags`, which take its place."""
        earlier = set(self.links)
        self.use_tags([*(link.id for link in self.links.values()), *(tag.id for tag in tags.values())])
        names = {link.id: name for name, link in self.links.items()}

        def follow(exclusion: Exclusion) -> Exclusion:
            column = table.find(exclusion.column) if exclusion.column not in {"", *earlier} else None
            tag = tags.get(column.name) if column else None
            return replace(exclusion, column=names[tag.id]) if tag else exclusion

        self.amendments = FileConventions(exclude=tuple(map(follow, self.amendments.exclude)))
        files, faults = [file.path.name for file in self.files.values()], list(dict.fromkeys(edit.faults))
        self.stored.append(
            Stored(files, edit.stored, faults, table.decisions, steps, edit.change, self.habits)
        )
        self.habits = replace(table.conventions, same=())
        for id in self.files:
            self.remove_file(id)

    def note_taken_back(self, stored: Stored) -> None:
        """A wrong reading of the files must not become the sensors' habit."""
        if stored is self.stored[-1]:
            self.habits = stored.earlier_habits
        self.stored = [each for each in self.stored if each is not stored]
        self.use_tags(link.id for link in self.links.values())
        self._forget_data()

    def read_data(self, *, afresh: bool = False) -> Data:
        """The files while they wait, and else the tags."""
        with self.lock:
            if afresh or self._data is None:
                self._data = _check(self._read(self.amendments.same), self.amendments)
            return self._data

    def keep_candidates(self, candidates: Sequence[Candidate] = ()) -> None:
        for other in self.candidates:
            if other not in candidates:
                other.abandon()
        self.candidates = list(candidates)

    def _forget_data(self) -> None:
        self.keep_candidates()
        self._data = None

    def _read(self, same: Sequence[Renaming]) -> Table:
        if not self.files:
            return self._read_tags()
        for file in self.files.values():
            if file.asks_order:
                raise ClearwellError(
                    say("Say whether the dates in {file} are day first or month first.", file=file.path.name)
                )
        table = read(*(file.source for file in self.files.values()), conventions=self.conventions)
        if not table.timed:
            raise ClearwellError(NO_DATES)
        return amend(table, FileConventions(same=tuple(same)))

    def _read_tags(self) -> Table:
        self.links = link_tags(self.record.tags, (link.id for link in self.links.values()), self.links)
        if not self.links:
            raise ClearwellError(say("Add at least one file, or tick some of the plant's tags."))
        decisions = tuple(line for each in self.stored for line in each.decisions)
        table = gather_table(self.record, self.links, self.habits)
        return replace(table, decisions=(*decisions, *table.decisions))

    def _open_model_file(self, uploads: Sequence[tuple[str, BinaryIO]]) -> None:
        if len(uploads) > 1:
            raise ClearwellError(say("A model file is a whole sensor. Add it alone, without other files."))
        ((name, content),) = uploads
        sensor, _ = open_model(lambda: Sensor.from_bytes(content.read(), name))
        self.keep_candidates([Candidate(sensor.task.target.name, sensor=sensor)])


def _check(whole: Table, amendments: FileConventions) -> Data:
    return Data(whole, amend(whole, amendments))
