"""Readings from programs and files, under the names of one sensor or of the whole plant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.record.merging import Sender
from clearwell.live.record.messages import Scope, receive, require_no_faults
from clearwell.live.record.rows import Mark, keep_standing
from clearwell.live.record.tables import store_table
from clearwell.live.record.tags import Kind
from clearwell.live.sensors.service import Service
from clearwell.live.storage.sources import LayoutStore
from clearwell.records import FileConventions, Loaded, parse_time, read
from clearwell.sensor.online.readiness import awaited_signals
from clearwell.timeutils import DAY

UPLOADED = "uploaded"  # the origin of a tag that came with a dropped file
UPLOADER = Sender(say("An uploaded file"))

_AGREED = ("day_first", "year_first", "decimal")


class Receipt(NamedTuple):
    stored: int  # values that were new or corrected
    ignored: list[str]
    change: int | None  # its number, if it left a trace


@dataclass(frozen=True)
class Intake:
    """`sensor` is empty for the whole plant. One that is stopped or damaged still lends its names."""

    service: Service
    sensor: str = ""

    @property
    def conventions(self) -> FileConventions:
        """For a file: its habits, and what people pointed out in building a sensor or on the page."""
        sensors = [runner.sensor for runner in self.service.runners.values()]
        learned = (layout for sensor in sensors for layout in sensor.conventions.layouts)
        chosen = LayoutStore(self.service.database).all()
        earlier = dict.fromkeys(layout for layout in learned if layout not in chosen)
        return replace(self._habits, layouts=(*earlier, *chosen))

    @property
    def _habits(self) -> FileConventions:
        """How the sensor's first files were written or, for the plant, what its sensors' files agree on."""
        runners = self.service.runners
        if runner := runners.get(self.sensor):
            return replace(runner.sensor.conventions, exclude=(), same=(), calc=())
        shared = FileConventions(self.timezone)
        for name in _AGREED:
            seen = {getattr(each.sensor.conventions, name) for each in runners.values()} - {None}
            shared = replace(shared, **{name: seen.pop()}) if len(seen) == 1 else shared
        return shared

    @property
    def timezone(self) -> str:
        record = self.service.record
        own = (tag.timezone for tag, _ in record.tags.of_sensor(self.sensor).values())
        return next(own, None) or record.timezone

    @property
    def scope(self) -> Scope:
        awaited: tuple[str, ...] = ()
        if runner := self.service.runners.get(self.sensor):
            task = runner.sensor.task
            awaited = tuple(
                name for each in awaited_signals(task) for name in task.trace_parts(each.name) or [each.name]
            )
        return Scope(self.sensor, self.timezone, self._habits.decimal, awaited)

    def accept(self, message: object, person: str | None = None) -> Receipt:
        """Put a request's readings on the disk, all or none. `person` is who sent it, if not a program."""
        runner = self.service.runners.get(self.sensor)
        try:
            with self.service.record.editing(self._name_sender(person)) as edit:
                ignored = receive(edit, message, self.scope)
                require_no_faults(edit.faults)
        except ClearwellError:
            if runner:
                runner.refused += 1
            raise
        self.count(edit.stored)
        return Receipt(edit.stored, ignored, edit.change)

    def upload(
        self, files: Sequence[Loaded], *, day_first: bool | None = None
    ) -> tuple[int, tuple[str, ...]]:
        """Store files, all or none. Gives the number of values in them, and how they were read."""
        table = read(*files, conventions=self.conventions, day_first=day_first)
        with self.service.record.editing(UPLOADER) as edit:
            tags = store_table(edit, table, self.scope, origin=UPLOADED)
            require_no_faults(edit.faults)
        return sum(len(rows) for tag in tags for rows in edit.heard.get(tag.id, ())), table.decisions

    def withdraw_result(self, when: str, person: str | None = None) -> int:
        """Take back the sensor's results of that time or, if they are daily, of that date. Counts them."""
        record, (tag, _) = self.service.record, self.service.find_runner(self.sensor).target
        if tag.formula:
            raise ClearwellError(
                say('"{tag}" is calculated. Withdraw one of its parts under Tags.', tag=tag.name)
            )
        first = parse_time(when, tag.timezone)
        first -= first % DAY * (tag.kind is Kind.COMPOSITE)
        last = first + (DAY - 1) * (tag.daily and first % DAY == 0)
        with record.editing(self._name_sender(person)) as edit:
            return edit.withdraw(tag, keep_standing(record.read_rows(tag, first, last), Mark.PLAN))

    def count(self, stored: int) -> None:
        if runner := self.service.runners.get(self.sensor):
            runner.stored += stored

    def _name_sender(self, person: str | None) -> Sender:
        return Sender(person, by_hand=True) if person else Sender("API", self.sensor)
