"""What Clearwell cannot see: a source that fails, a silent sensor, a lost tag, a limit without a verdict."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from zlib import crc32

from clearwell.language import Text, join_sentences, say
from clearwell.live.alarms.conditions import (
    JUDGED,
    PERMIT,
    SERVICE,
    AlarmKind,
    Condition,
    Key,
    name_connection_scope,
    name_tag_scope,
    name_unjudged,
)
from clearwell.live.alarms.grouping import Grouping, Level, Spot
from clearwell.live.alarms.permit_conditions import find_unjudged_periods, spell_basis
from clearwell.live.alarms.results import name_tag, spell_time
from clearwell.live.alarms.states import Alarm
from clearwell.live.alarms.tag_health import (
    Deliveries,
    Health,
    Need,
    find_inputs_that_matter,
    list_limited_tags,
    list_needs,
)
from clearwell.live.permit.reader import trace_parts
from clearwell.live.permit.watch import PermitWatch
from clearwell.live.record.tags import Tag
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.sensors.service import Service
from clearwell.live.sources.base import Connector
from clearwell.live.sources.source import SourceHealth
from clearwell.messages import list_names
from clearwell.permits import Assessment
from clearwell.permits.results import ResultKind as Reading
from clearwell.permits.starting_points import show_name
from clearwell.sensor.online.readiness import driving_signals
from clearwell.timeutils import MINUTE, NEVER, SECOND

# In seconds: how long each must last before it is told. Old readings may be on their way, or a reconnection.
SOURCE_WAIT, BACKFILL_PAUSE, TAG_WAIT = 60, 30, 10
SOURCE_CALM = 600  # for which a source must be well before its alarm clears, so that a flicker is one alarm
_HEALTH_STANDS = 15 * MINUTE  # after a sound reading, for which a tag is not read again

Finding = Spot | Condition  # a condition, where there is no blind spot


class BlindSpots:
    def __init__(self, service: Service, permit: PermitWatch, connectors: Iterable[Connector]) -> None:
        self.present: list[Condition] = []  # as of the latest check, whether they are told or not
        self.watched: set[Key] = set()
        self._service, self._record = service, service.record
        self._permit, self._connectors = permit, connectors
        self._clock = service.shared.clock
        self._grouping, self._started = Grouping(), self._clock()
        self._is_clock_behind = False
        self._standing: Mapping[Key, Alarm] = {}
        self._faulty_at: dict[Key, float] = {}  # when each source last had a fault
        self._needs: tuple[object, dict[int, Need]] = None, {}
        self._limits: tuple[Assessment | None, list[Finding]] = None, []
        self._health: dict[int, tuple[object, Health | None]] = {}  # by tag, with what it was told from
        self._deliveries: dict[int, Deliveries] = {}  # by tag
        self._mattering: dict[str, tuple[object, frozenset[str]]] = {}  # by sensor, with its model

    def check(self, standing: Mapping[Key, Alarm], assessment: Assessment | None) -> list[Condition]:
        self._standing = standing
        findings = [
            self._check_clock(),
            *(each for connector in self._connectors for each in self._check_connection(connector)),
            *map(self._check_sensor, self._service.runners.values()),
            *(_report_damage(name, reason) for name, reason in self._service.damaged.items()),
            *self._check_tags(assessment),
            *self._check_limits(assessment),
        ]
        spots = [each for each in findings if isinstance(each, Spot)]
        others = [each for each in findings if isinstance(each, Condition)]
        self.present = [spot.condition for spot in spots]
        self.watched = {each.key for each in (*self.present, *others)}
        told = {key for key, alarm in standing.items() if alarm.is_heard}
        chosen = self._grouping.choose(spots, told, self._clock())
        return [each for each in others if each.active or each.key in standing] + chosen

    def _check_clock(self) -> Finding:
        """Readings are refused while it is behind, so their silence is no news until they have had time."""
        key, doubt = Key(SERVICE, AlarmKind.SOURCE_FAILED), self._permit.present.describe_doubt()
        if self._is_clock_behind and not doubt:
            self._grouping.excuse_silences(self._clock())
        self._is_clock_behind = bool(doubt)
        if not doubt:
            return Condition(key, False, message=say("No reading is ahead of the clock."))
        title, sensors = say("The clock is behind the readings"), tuple(sorted(self._service.runners))
        condition = Condition(key, True, title, doubt, sensors=sensors)
        return Spot(condition, Level.SOURCE, SOURCE_WAIT, takes=frozenset(self._record.tags.by_id))

    def _check_connection(self, connector: Connector) -> Iterator[Finding]:
        scope, sources = name_connection_scope(connector.name), connector.sources()
        key = Key(scope, AlarmKind.SOURCE_FAILED)
        title = say("{connection}: not connected", connection=connector.name)
        if connector.connected:
            yield self._report_well(key, say("It is connected."), is_proved=True)
        else:
            reason = join_sentences(say("Nothing comes from it."), connector.failure)
            fed = frozenset(tag.id for tag in self._record.tags if connector.list_feeding(tag))
            yield replace(self._report_fault(key, title, reason, sources), takes=fed)
        for source in sources:
            key = Key(scope, AlarmKind.SOURCE_FAILED, source.name)
            if not connector.connected:
                yield Condition(key, None)
            elif source.fault:
                title = say(
                    "{connection}, {source}: the source has a fault",
                    connection=connector.name,
                    source=source.name,
                )
                yield self._report_fault(key, title, source.fault, [source])
            else:  # a restart forgets a fault, which is no recovery
                has_given = source.age is not None and source.age / SECOND <= self._clock() - self._started
                yield self._report_well(
                    key,
                    join_sentences(say("The source has no fault."), connector.remark),
                    is_proved=has_given or key in self._faulty_at,
                )

    def _report_fault(self, key: Key, title: str, reason: str, sources: list[SourceHealth]) -> Spot:
        """A fault of another sort raises it again, once. Its sort is its codes, whatever their parameters."""
        self._faulty_at[key] = self._clock()
        sort = crc32("".join(_list_codes(reason)).encode())
        sorts = frozenset([sort, *(self._standing[key].causes if key in self._standing else ())])
        sensors = tuple(sorted({name for source in sources for name in source.sensors}))
        age = min((source.age for source in sources if source.age is not None), default=None)
        since = None if age is None else self._record.now() - age
        return Spot(
            Condition(key, True, title, reason, sorts, renews=bool(key.subject), sensors=sensors),
            Level.SOURCE,
            SOURCE_WAIT,
            silent_since=since,
        )

    def _report_well(self, key: Key, message: str, *, is_proved: bool) -> Condition:
        is_calm = abs(self._clock() - self._faulty_at.get(key, self._started)) >= SOURCE_CALM
        return Condition(key, False if is_proved and is_calm else None, message=message)

    def _check_sensor(self, runner: SensorRunner) -> Finding:
        task, last, key = runner.sensor.task, runner.last_good(), Key(runner.name, AlarmKind.STOPPED)
        message = _describe_last_sound(spell_time(last, dated=task.grid.daily) if last else "")
        waited_for = self._find_waited_for(key, last or NEVER)
        if not runner.silent() and waited_for is None:
            return Condition(key, False, message=message)
        message = join_sentences(
            message, runner.problem or say("Until more come, this sensor warns of nothing.")
        )
        title = say("{name}: readings have stopped", name=runner.name)
        causes = frozenset([waited_for or last or NEVER])
        condition = Condition(key, True, title, message, causes, sensors=(runner.name,))
        driving = {
            name for each in driving_signals(task) for name in task.trace_parts(each.name) or [each.name]
        }
        needs = frozenset(runner.links[name].tag.id for name in driving)
        return Spot(condition, Level.SENSOR, BACKFILL_PAUSE, needs, needs, last, runner.step)

    def _find_waited_for(self, key: Key, last_sound: int) -> int | None:
        """The time that a reading must follow to end a standing alarm; None if one has, or none stands.

        So neither a clock that is set back nor a change of patience passes for the readings' return.
        """
        known = max(self._standing[key].causes, default=None) if key in self._standing else None
        return known if known is not None and last_sound <= known else None

    def _check_tags(self, assessment: Assessment | None) -> Iterator[Finding]:
        tags, now = self._record.tags, self._record.now()
        basis = tags, self._service.runners, assessment and assessment.permit
        if basis != self._needs[0]:
            self._needs = basis, list_needs(self._service, self._permit)
        lost = {}
        for id, need in self._needs[1].items():
            key = Key(name_tag_scope(id), AlarmKind.TAG_LOST)
            if not (tag := tags.by_id.get(id)) or not (health := self._find_health(tag, now)):
                continue
            message = _describe_last_sound(health.when)
            told = self._standing.get(key)
            has_not_returned = told and (health.fault or self._find_waited_for(key, health.last_sound))
            deadline = health.find_deadline(tag, need, self._find_lateness(tag, need, now))
            if now <= deadline and not has_not_returned:
                yield Condition(key, False, message=message)
            elif spot := self._report_lost(key, tag, need, health, message):
                lost[id] = say("{title}. {message}", title=spot.condition.title, message=message)
                yield spot
            elif told:  # it mattered when it was told, so its return is told too
                yield Condition(key, None)
        self._permit.lost = {id: text for id, text in lost.items() if self._needs[1][id].limited}

    def _report_lost(self, key: Key, tag: Tag, need: Need, health: Health, message: str) -> Spot | None:
        """None for an input that no sensor leans on."""
        targets = sorted({runner.name for runner in need.targets})
        leaning = sorted(
            {runner.name for runner, signal in need.inputs if signal in self._find_mattering(runner)}
        )
        if not (need.limited or targets or leaning):
            return None
        message = join_sentences(
            message,
            say("Until sound ones come, a breach of its limits would not be measured.")
            if need.limited
            else "",
            say("No result checks the predictions of {sensors}.", sensors=list_names(targets))
            if targets
            else "",
            say(
                "The predictions of {sensors} lean on it, and are less sure without it.",
                sensors=list_names(leaning),
            )
            if leaning
            else "",
        )
        title = _name_loss(name_tag(self._record, tag), health.fault, sampled=tag.sampled)
        sensors, own = tuple(dict.fromkeys(targets + leaning)), frozenset([tag.id])
        condition = Condition(key, True, title, message, frozenset([health.last_sound]), sensors=sensors)
        if tag.parts:  # the loss of any part explains it
            return Spot(condition, Level.LIMIT, TAG_WAIT, frozenset(trace_parts(self._record.tags, tag)))
        since = None if health.fault else health.last_sound + max(need.delay, tag.result_time)
        return Spot(condition, Level.TAG, TAG_WAIT, own, own, since, health.spacing)

    def _find_health(self, tag: Tag, now: int) -> Health | None:
        basis, health = self._health.get(tag.id, (None, None))
        written = tag, self._record.find_written(tag)
        if basis != written and (not health or not 0 <= now - health.last_sound <= _HEALTH_STANDS):
            self._health[tag.id] = written, (health := Health.of(self._record, tag))
        return health

    def _find_lateness(self, tag: Tag, need: Need, now: int) -> int | None:
        """None where it does not matter."""
        if need.has_sensor:
            return None
        if tag.id not in self._deliveries:
            self._deliveries[tag.id] = Deliveries(self._record, tag.id)
        return self._deliveries[tag.id].follow(tag, now)

    def _find_mattering(self, runner: SensorRunner) -> frozenset[str]:
        model = runner.queries.id, runner.state.model
        if self._mattering.get(runner.name, (None,))[0] != model:
            self._mattering[runner.name] = model, find_inputs_that_matter(runner)
        return self._mattering[runner.name][1]

    def _check_limits(self, assessment: Assessment | None) -> list[Finding]:
        if assessment is not self._limits[0]:
            self._limits = assessment, list(self._judge_limits(assessment)) if assessment else []
        return self._limits[1]

    def _judge_limits(self, assessment: Assessment) -> Iterator[Finding]:
        judged, mistakes = {each.limit.name: each for each in assessment.limits}, iter(assessment.mistakes)
        for limit in assessment.permit.limits:
            key, assessed = Key(PERMIT, AlarmKind.UNJUDGED, limit.name), judged.get(limit.name)
            found = find_unjudged_periods(assessed, assessment.now) if assessed else ([], next(mistakes))
            if limit.is_reported_only:
                continue
            if not found or not len(self._record.tags):  # a plant without any reading is still being set up
                yield Condition(key, False, message=JUDGED, basis=spell_basis(limit))
                continue
            (starts, message), title = found, name_unjudged(show_name(limit.name))
            condition = Condition(
                key, True, title, message, frozenset(starts), renews=True, basis=spell_basis(limit)
            )
            yield Spot(
                condition,
                Level.LIMIT,
                TAG_WAIT,
                list_limited_tags(self._record.tags, assessment.permit, limit),
                silent_since=max(starts, default=None),
            )


def _describe_last_sound(time: str) -> str:
    return (
        say("The last sound reading is from {time}.", time=time)
        if time
        else say("No sound reading has come.")
    )


def _name_loss(tag: str, fault: Reading | None, *, sampled: bool) -> str:
    if fault is Reading.DEAD:
        return say("{tag}: reads a dead zero", tag=tag)
    if fault in (Reading.FROZEN, Reading.PEGGED):
        return say("{tag}: stuck at one value", tag=tag)
    if fault:
        return say("{tag}: readings are impossible or unreadable", tag=tag)
    return say("{tag}: results are overdue", tag=tag) if sampled else say("{tag}: no readings", tag=tag)


def _list_codes(part: object) -> Iterator[str]:
    """Those of a text, and of the texts among its parameters."""
    match part:
        case Text(form="message" | "count", parts=(_, code, *_, parameters)):
            yield code
            yield from (each for value in parameters.values() for each in _list_codes(value))
        case Text(parts=parts):
            yield from (each for value in parts for each in _list_codes(value))


def _report_damage(name: str, reason: str) -> Condition:
    return Condition(
        Key(name, AlarmKind.STOPPED),
        True,
        say("{name}: the sensor has stopped", name=name),
        reason,
        sensors=(name,),
    )
