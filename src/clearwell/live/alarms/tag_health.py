"""Whether a tag still gives sound readings, and who would miss them."""

import json
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from clearwell.arrays import Codes
from clearwell.live.alarms.results import read_results, spell_time
from clearwell.live.alarms.tag_conditions import has_bounds
from clearwell.live.permit.reader import list_read_tags, trace_parts
from clearwell.live.permit.watch import PermitWatch
from clearwell.live.record.record import Record
from clearwell.live.record.tags import Match, Tag, Tags
from clearwell.live.sensors.runner import OVERDUE, SensorRunner
from clearwell.live.sensors.service import Service
from clearwell.live.sources.source import DAILY_DELIVERY
from clearwell.live.storage.database import StorageError
from clearwell.permits import Limit, Permit
from clearwell.permits.assessment import LABORATORY_TIME
from clearwell.permits.results import ResultKind as Reading
from clearwell.permits.results import Results as Screened
from clearwell.records import Reported
from clearwell.records.quantities import Quantity, Zero, find_quantity
from clearwell.sensor.explain.shapes import trace_shapes
from clearwell.sensor.explain.usual import recall_results
from clearwell.timegrid import find_spacing
from clearwell.timeutils import DAY, HOUR, MINUTE, NEVER

LEAST_PATIENCE = 3 * HOUR  # longer than an analyser's calibration or cleaning
# An input matters if, over its usual range, it moves the prediction by this share of the results' spread.
MATTERS = 0.5

_PACE_READINGS = 60  # the latest, from which the usual gaps are told
_DELIVERIES = 4  # the latest, which show how promptly readings come
_ONE_DELIVERY = 30 * MINUTE  # for which the parts of one batch may go on arriving

_INSTRUMENT_SPACING = 2 * HOUR  # at most
_HOLDS_SHOWN_BY = 2 * DAY  # at least: a signal may rest at night
_MIN_HOLDS = 50  # that show how long a signal may rest
_STUCK_HOLDS = 3  # times its longest hold


@dataclass
class Need:
    """Who reads a tag."""

    limited: bool = False  # it has a limit of its own, or the permit has one on it
    targets: list[SensorRunner] = field(default_factory=list)  # sensors that predict it
    inputs: list[tuple[SensorRunner, str]] = field(default_factory=list)  # others, with their signal's name
    delay: int = 0  # the longest for which any of them expects its results to take

    @property
    def has_sensor(self) -> bool:
        return bool(self.targets or self.inputs)


@dataclass(frozen=True)
class Health:
    last_sound: int  # or else the time of the first reading that was looked at
    when: str  # that time in words; empty if no reading was sound
    fault: Reading | None  # of the newest reading
    spacing: int
    longest_gap: int  # that is usual, such as a laboratory's weekend
    has_failed: bool  # an instrument has sent only unsound readings, for longer than any cleaning takes

    @classmethod
    def of(cls, record: Record, tag: Tag) -> Self | None:
        """None for a tag without readings."""
        known = read_results(record, Match(tag, tag.unit), (), _HOLDS_SHOWN_BY, recalled=True).known
        if not len(known.times):
            return None
        times = np.unique(known.times)[-_PACE_READINGS:]
        spacing = find_spacing(times) if len(times) > 2 else 7 * DAY if tag.sampled else DAY
        is_instrument = spacing <= _INSTRUMENT_SPACING and not tag.sampled
        kinds = Screened.of(known, tag.name, tag.unit).kinds
        if is_instrument:
            kinds = mark_stuck_end(known, kinds, find_quantity(tag.name, tag.unit))
        sound = np.flatnonzero(kinds < Reading.UNREADABLE)
        last = int(known.times[sound[-1] if len(sound) else 0])
        when = spell_time(last, dated=bool(known.dated[sound[-1]])) if len(sound) else ""
        gap = int(np.quantile(np.diff(times), 0.9, method="lower")) if len(times) > 2 else spacing
        fault = Reading(kinds[-1]) if kinds[-1] >= Reading.UNREADABLE else None
        unsound = known.times[known.times > last]
        has_failed = is_instrument and len(unsound) > 0 and np.ptp(unsound) + spacing >= LEAST_PATIENCE
        return cls(last, when, fault, spacing, gap, bool(has_failed))

    @property
    def patience(self) -> int:
        return max(OVERDUE * self.spacing, self.longest_gap + self.spacing, LEAST_PATIENCE)

    def find_deadline(self, tag: Tag, need: Need, seen_age: int | None) -> int:
        """When it is lost, unless a sound reading has come by then. `seen_age` is by its `Deliveries`."""
        if self.has_failed:
            return self.last_sound
        delay = max(need.delay, tag.result_time)
        if not (need.has_sensor or self.fault):  # no sensor says that its readings come promptly
            allowed = LABORATORY_TIME if tag.sampled and not tag.confirmed else DAILY_DELIVERY
            if seen_age is not None and not tag.sampled:
                allowed = min(allowed, seen_age - self.spacing)
            delay = max(delay, allowed)
        return self.last_sound + delay + self.patience + min(self.spacing, DAY) // 2


def mark_stuck_end(known: Reported, kinds: Codes, quantity: Quantity) -> Codes:
    """With the newest readings as frozen, if they have stood still far longer than any before them did.

    This is sooner than `screen` may take readings for missing, since it only asks someone to look.
    """
    times, numbers = known.times, known.numbers
    starts = np.flatnonzero(np.append(True, numbers[1:] != numbers[:-1]))
    start, value = starts[-1], numbers[-1]
    is_sound = kinds[starts[1:] - 1] < Reading.UNREADABLE
    holds, levels = np.diff(starts)[is_sound], numbers[starts[:-1]][is_sound]
    if kinds[-1] != Reading.MEASURED or quantity.zero is Zero.OFTEN or value == 0:
        return kinds
    if len(holds) >= _MIN_HOLDS and times[start] - times[0] >= DAY:
        may_rest, longest = value == levels.min(), LEAST_PATIENCE  # at a floor that it is known to have
    else:  # little is known of it, but no water stays the same to three digits for a day
        may_rest, longest = not quantity.analysed or value == float(f"{value:.2g}"), DAY
    is_long = len(times) - start > _STUCK_HOLDS * holds.max(initial=0) and times[-1] - times[start] >= longest
    if may_rest or not is_long:
        return kinds
    return np.where(np.arange(len(kinds)) > start, np.uint8(Reading.FROZEN), kinds)


class Deliveries:
    """How promptly one tag's readings have lately come: one by one, or in batches."""

    def __init__(self, record: Record, tag: int) -> None:
        self._record, self._tag = record, tag
        self._written: int | None = None
        self._newest, self._noted_at = NEVER, NEVER
        self._count, self._first_age = 0, 0  # since the start; what was there already is the first
        # The age that its newest reading had, each time that the next ones came.
        self._ages = deque[int](maxlen=_DELIVERIES)
        for (ages,) in record.database.query("SELECT ages FROM lateness WHERE tag = ?", tag):
            self._ages.extend(json.loads(ages))

    def follow(self, tag: Tag, now: int) -> int:
        """The greatest age that its newest reading has lately reached, as far as that has been seen."""
        if (written := self._record.find_written(tag)) != self._written:
            newest = int(self._record.read_newest(tag, last=now).times.max(initial=NEVER))
            if self._newest < newest and abs(now - self._noted_at) >= _ONE_DELIVERY:
                self._count, self._noted_at = self._count + 1, now
                if self._count == 2:  # it may have waited for the service to start, so it is not kept
                    self._first_age = now - self._newest
                elif self._count > 2:
                    self._note(now - self._newest)
            if self._count == 1:
                self._first_age = now - newest
            self._written, self._newest = written, newest
        return max(self._ages, default=self._first_age)

    def _note(self, age: int) -> None:
        self._ages.append(age)
        with suppress(StorageError), self._record.database.writing() as db:  # the service reports it
            db.execute("REPLACE INTO lateness VALUES (?, ?)", [self._tag, json.dumps(list(self._ages))])


def list_needs(service: Service, permit: PermitWatch) -> dict[int, Need]:
    """By tag. What is needed of a calculated tag is needed of its parts too. A plan is no reading."""
    tags, needs = service.record.tags, defaultdict[int, Need](Need)
    limited = {
        id for id, limits in permit.list_limits().items() if not all(x.is_reported_only for x in limits)
    }
    for tag in tags:
        if has_bounds(tag) or tag.id in limited:
            for part in (tag.id, *trace_parts(tags, tag)):
                needs[part].limited = True
    for runner in service.runners.values():
        task = runner.sensor.task
        for signal in (each for each in task.signals if not each.ahead):
            for source in task.trace_parts(signal.name) or [signal.name]:
                for part in trace_parts(tags, runner.links[source].tag):
                    need = needs[part]
                    need.delay = max(need.delay, signal.delay)
                    if signal.name == task.target.name:
                        need.targets.append(runner)
                    else:
                        need.inputs.append((runner, signal.name))
    return dict(needs)


def list_limited_tags(tags: Tags, permit: Permit, limit: Limit) -> frozenset[int]:
    """The measured tags that a limit of the permit reads."""
    read = list_read_tags(tags, permit, limit.columns)
    return frozenset(part for tag in read for part in trace_parts(tags, tag))


def find_inputs_that_matter(runner: SensorRunner) -> frozenset[str]:
    engine = runner.sensor.engine
    model, view = engine.views()[0]
    spread = float(recall_results(view, int(model.log.times[-1]))[1].std())
    return frozenset(
        each.name for each in trace_shapes(engine, model.horizon) if each.span >= MATTERS * spread
    )
