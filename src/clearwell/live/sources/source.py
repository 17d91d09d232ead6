"""A topic, node, register, query or folder: it hands its values to the record, and says if it is well."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, on_page, say
from clearwell.live.config import SourceSettings
from clearwell.live.record import rows as stored
from clearwell.live.record.edit import Edit
from clearwell.live.record.merging import Sender
from clearwell.live.record.messages import receive
from clearwell.live.record.tags import Tag
from clearwell.live.sensors.intake import Intake
from clearwell.live.sensors.runner import MIN_GRACE, OVERDUE, SensorRunner
from clearwell.live.sensors.service import Service
from clearwell.live.storage.database import StorageError
from clearwell.live.storage.sources import read_last_good, save_last_good
from clearwell.sensor.task import Signal
from clearwell.timegrid import find_spacing
from clearwell.timeutils import DAY, HOUR, NEVER, SECOND, format_duration, plant_time

DAILY_DELIVERY = 26 * HOUR  # an export or a weather forecast may bring a whole day at once
_LONGEST_MARK = 80  # letters of a quality that are shown
_SAVE_EVERY = 60  # seconds, for the time of the last good value
_REPEATS_KEPT = 1_000  # that can be taken back
_PACE_READINGS = 20  # the latest, from which the spacing of a tag that no sensor reads is told
_ALLOW_GAPS = on_page(
    say("If such gaps are normal, set its longest normal silence (overdue)."),
    elsewhere=say("If such gaps are normal, set overdue."),
)

log = logging.getLogger(__name__)

Rows = list[dict[str, Any]]  # as HTTP takes them


@dataclass(frozen=True)
class SourceHealth:
    connection: str  # such as "MQTT broker.plant.example:8883"
    name: str  # the topic, node or path
    sensors: tuple[str, ...]  # that it feeds
    age: int | None  # since it last gave a good value; None if it has given none yet
    fault: str  # empty while all is well


class _Standing(NamedTuple):
    """A tag's newest value."""

    row: stored.Rows
    heard: int  # on its clock: when it came or, if that is later, when it was last repeated


class _Pace(NamedTuple):
    """How often a value is due, and how much later it may come."""

    spacing: int
    lateness: int
    ahead: bool = False


class LiveSource:
    def __init__(
        self,
        connection: str,
        name: str,
        settings: SourceSettings,
        service: Service,
        column: str | None = None,
    ) -> None:
        self.name, self.sensors = name, tuple(settings.sensor)
        self.refused = 0
        self.least_patience = 0
        self.bad_quality = ""  # the mark of the latest value that was not good
        self._connection, self._service, self._column = connection, service, column
        self._overdue = settings.overdue
        self._clock = service.shared.clock
        self.refusal = ""  # why the latest message was not taken whole
        self.shortfall = ""  # what it still lacks, whatever its latest message was
        self._started = self._clock()
        self._last_good = self._saved = read_last_good(service.database, connection, name)
        self._blank_since: float | None = None
        # By tag.
        self._newest: dict[int, int] = {}  # the time of the newest good value
        self._standing: dict[int, _Standing] = {}
        self._repeats = deque[tuple[float, int, stored.Rows]](maxlen=_REPEATS_KEPT)  # when, and of which tag
        self._delivering = threading.RLock()

    def list_intakes(self) -> list[Intake]:
        """One for each of its sensors that has been built or, if it names none, that of the whole plant."""
        tags = self._service.record.tags
        return [
            Intake(self._service, name) for name in self.sensors or [""] if not name or tags.of_sensor(name)
        ]

    def find_tags(self, name: str) -> list[Tag]:
        """Those that a value of this name would go to."""
        tags, found = self._service.record.tags, []
        for intake in self.list_intakes():
            with suppress(ClearwellError):  # an ambiguous name is reported when its values come
                found += [match.tag] if (match := tags.find(name, intake.sensor)) else []
        return found

    def deliver(self, rows: Rows, *, old: bool = False, fault: str = "") -> None:
        """A value at fault costs no other. Raises `StorageError` unless all the rest is safe.

        `fault` says why something is already missing from `rows`.
        """
        faults, sender = [fault] if fault else [], Sender(self.name, self._connection, old=old)
        for intake in self.list_intakes():
            try:
                faults += self.store(
                    intake, sender, partial(receive, message=rows, scope=intake.scope)
                ).faults
            except StorageError:
                raise
            except ClearwellError as error:
                faults.append(str(error))
        self.refuse(faults[0] if faults else "")

    def store(self, intake: Intake, sender: Sender, write: Callable[[Edit], object]) -> Edit:
        with self._delivering:
            with self._service.record.editing(sender) as edit:
                write(edit)
            intake.count(edit.stored)
            fresh, blank = edit.stored > 0, bool(self._column and not edit.heard)  # a blank makes no tag
            for id, parts in edit.heard.items():
                heard, before = stored.join_rows(*parts), self._newest.get(id, NEVER)
                if not len(heard):
                    continue
                good = heard[~stored.are_blank(heard)][-1:]
                newest, newest_good = int(heard["time"][-1]), int(good["time"].max(initial=NEVER))
                if len(good) and newest_good >= before:
                    # A standing value that is told again on connecting is no sign of life.
                    fresh |= newest_good > before and not ((sender.old or sender.repeats) and self._last_good)
                    self._newest[id] = newest_good
                    self._standing[id] = _Standing(good, plant_time(edit.now, edit.tags[id].timezone))
                if newest >= before and newest > newest_good:
                    # A laboratory lists a sample before it has the result.
                    blank |= not (sender.watched and edit.tags[id].sampled)
                    self._standing.pop(id, None)
            if fresh:
                self._note_good()
            elif blank and self._blank_since is None:
                self._blank_since = self._clock()
        return edit

    def repeat_resting(self) -> None:
        """For a source that reports only changes: an input that has rested for a whole step still stands."""
        for runner, signal, tag in self._list_readers():
            task = runner.sensor.task
            grid = task.grid
            is_target = signal.name in (task.target.name, *task.trace_parts(task.target.name))
            if grid.every == 1 or is_target or signal.sampled or signal.delay or signal.ahead:
                continue
            # Half the grace period is left for a value that is merely late.
            settled = runner.now() - runner.grace // 2
            end = int(grid.stamps(np.array([settled + 1]))[0]) + grid.lead - grid.every
            self._repeat(tag, end, max(signal.spacing, grid.every))

    def forget_standing(self) -> None:
        """The source has gone away, so its values may change unseen."""
        with self._delivering:
            self._standing.clear()

    def withdraw_repeats(self, since: float) -> None:
        """A change may have gone unseen from then on, so the values that were repeated are in doubt."""
        with self._delivering:
            self._standing.clear()
            doubtful = [(id, row) for when, id, row in self._repeats if when > since]
            with self._service.record.editing(Sender(self.name, self._connection)) as edit:
                for id, row in doubtful:
                    if id in edit.tags.by_id:
                        edit.withdraw(edit.tags[id], row)
            self._repeats.clear()

    def refuse(self, reason: str) -> None:
        """Show why the latest message was not taken whole. With "", it was."""
        if reason and not self.refusal:
            log.warning("%s, %s: %r", self._connection, self.name, reason)
        self.refused += bool(reason)
        whole = reason.encode(errors="replace").decode()  # a message may hold half a character
        self.refusal = reason if whole == reason else whole

    def describe(self, failure: str = "") -> SourceHealth:
        """`failure` says why its connection is down, if it is."""
        age = None if self._last_good is None else max(round((self._clock() - self._last_good) * SECOND), 0)
        sensors = self.sensors or tuple(sorted({name for tag in self.list_fed() for name in tag.sensors}))
        return SourceHealth(self._connection, self.name, sensors, age, failure or self.find_fault())

    def list_fed(self) -> list[Tag]:
        """The tags that it has fed since the start or, until it has, that of its column."""
        tags = self._service.record.tags.by_id
        fed = [tags[id] for id in list(self._newest) if id in tags]
        return fed or (self.find_tags(self._column) if self._column else [])

    def find_fault(self, *, connected: bool = True) -> str:
        """A wrong name stops nothing, since the sensor may yet be built on the page."""
        service = self._service
        try:
            for name in self.sensors:
                if not service.record.tags.of_sensor(name):
                    service.find_runner(name)
                elif self._column:
                    service.record.tags.require(self._column, name)
        except ClearwellError as error:
            return str(error)
        silence = self._explain_silence(self._list_paces()) if connected else ""
        return self.refusal or silence or self.shortfall

    def _repeat(self, tag: Tag, time: int, rest: int) -> None:
        """Store the standing value at `time`, if nothing has been heard for the `rest` before it."""
        with self._delivering:
            standing = self._standing.get(tag.id)
            if standing and time - standing.heard >= rest:
                row = stored.make_rows(np.array([time]), standing.row["number"], standing.row["flag"])
                row = stored.place_rows(row, tag.timezone)
                with self._service.record.editing(Sender(self.name, self._connection, old=True)) as edit:
                    edit.write(tag, row)
                if edit.stored:
                    self._repeats.append((self._clock(), tag.id, row))
                self._standing[tag.id] = standing._replace(heard=time)
                self._note_good()

    def _list_readers(self) -> Iterator[tuple[SensorRunner, Signal, Tag]]:
        """The signals of running sensors that read what it feeds."""
        for tag in self.list_fed():
            for runner in filter(None, map(self._service.runners.get, tag.sensors)):
                own = (
                    signal
                    for signal in runner.sensor.task.sources
                    if runner.links[signal.name].tag.id == tag.id
                )
                yield from ((runner, signal, tag) for signal in own)

    def _list_paces(self) -> list[_Pace]:
        """Of what it feeds. Until that is known, the slowest of all that it may."""

        def describe(runner: SensorRunner, signal: Signal) -> _Pace:
            return _Pace(signal.spacing, signal.delay + runner.grace, signal.ahead)

        if paces := [describe(runner, signal) for runner, signal, _ in self._list_readers()]:
            return paces
        for tag in self.list_fed():
            times = np.unique(self._service.record.read_newest(tag, _PACE_READINGS).times)
            paces.append(_Pace(find_spacing(times) if len(times) > 2 else DAY, tag.result_time + MIN_GRACE))
        runners = filter(None, map(self._service.runners.get, self.sensors))
        possible = [describe(runner, signal) for runner in runners for signal in runner.sensor.task.sources]
        return paces or [max(possible, key=lambda pace: pace.spacing + pace.lateness, default=_Pace(DAY, 0))]

    def _explain_silence(self, paces: list[_Pace]) -> str:
        now, ever = self._clock(), self._last_good is not None
        if self._blank_since is not None:
            allowed = min(pace.spacing for pace in paces) if ever else 0
            if (now - self._blank_since) * SECOND >= allowed:
                return _explain_blanks(self.bad_quality[:_LONGEST_MARK])
        gaps = OVERDUE if ever else 1
        patience = self._overdue or min(
            max(gaps * pace.spacing + pace.lateness, DAILY_DELIVERY if pace.ahead else self.least_patience)
            for pace in paces
        )
        if (now - max(self._last_good or 0, self._started)) * SECOND <= patience:
            return ""
        silence = say(
            "It has given no new value for over {length}. Check the sender, the name and this user's rights.",
            length=format_duration(patience),
        )
        return join_sentences(silence, _ALLOW_GAPS)

    def _note_good(self) -> None:
        self._last_good, self._blank_since = self._clock(), None
        if self._saved is None or abs(self._last_good - self._saved) >= _SAVE_EVERY:
            with suppress(StorageError):  # the service reports it
                save_last_good(self._service.database, self._connection, self.name, self._last_good)
                self._saved = self._last_good


def _explain_blanks(quality: str) -> str:
    if quality:
        return say('It sends only blanks (its quality is "{mark}"). Check the instrument.', mark=quality)
    return say("It sends only blanks. Check the instrument.")
