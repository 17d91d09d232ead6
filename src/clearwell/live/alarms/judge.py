"""One look at everything that is watched, which brings its alarms up to date."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from clearwell.language import say
from clearwell.live.alarms.blind_spots import BACKFILL_PAUSE, BlindSpots
from clearwell.live.alarms.budgets import Budgets
from clearwell.live.alarms.conditions import PERMIT, AlarmKind, Condition, Key, name_tag_scope
from clearwell.live.alarms.permit_conditions import (
    check_permit,
    cover_by_permit,
    list_limits_alike,
    spell_basis,
    trace_renames,
)
from clearwell.live.alarms.sensor_conditions import check_sensor
from clearwell.live.alarms.setbacks import Setbacks
from clearwell.live.alarms.states import Alarm
from clearwell.live.alarms.store import AlarmStore
from clearwell.live.alarms.tag_conditions import check_tag, has_bounds
from clearwell.live.config.alarms import AlarmSettings
from clearwell.live.loop import Attempt
from clearwell.live.permit.watch import PermitWatch
from clearwell.live.record.tags import Tag, Tags
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.sensors.service import Service
from clearwell.live.sources.base import Connector
from clearwell.permits import Assessment
from clearwell.sensor.alarm_rule import AlarmRule, Side

LONGEST_BACKFILL = 900  # seconds, after which a sensor is judged although it is still behind


@dataclass
class _Backfill:
    """A sensor whose readings are overdue, but may be catching up."""

    began: float
    moved: float
    reached: int | None


class Judge:
    """One thread at a time may use it."""

    def __init__(
        self,
        service: Service,
        permit: PermitWatch,
        connectors: Iterable[Connector],
        settings: AlarmSettings,
        store: AlarmStore,
    ) -> None:
        self.budgets = Budgets(service.database, settings)
        self.blind_spots = BlindSpots(service, permit, connectors)
        self._service, self._permit, self._settings, self._store = service, permit, settings, store
        self._setbacks = Setbacks(service.record)
        self._judged: dict[str, object] = {}  # by scope: what its alarms were last judged on
        self._backfills: dict[str, _Backfill] = {}
        self._assessment: Assessment | None = None
        self._blind: list[Condition] = []  # as they were last followed
        self._just_told: list[Alarm] = []  # of the permit, in this look
        # A file may have changed the permit at the start.
        self._permit_version = max(permit.store.latest().number - 1, 1)
        self._tags = service.record.tags  # as of the last look
        self._judged_until = {tag.id: self._find_newest(tag) for tag in filter(has_bounds, self._tags)}
        store.hand_breaches_to_tags(service.record.tags)

    def look(self, attempt: Attempt) -> None:
        """A fault in one thing's alarms stops no other's."""
        runners, tags = self._service.runners, self._service.record.tags
        self._backfills = {name: each for name, each in self._backfills.items() if name in runners}
        behind = [runner for runner in runners.values() if self._is_catching_up(runner)]
        attempt(say("Following tags that were joined"), partial(self._follow_joins, tags))
        self._just_told = []
        knows_permit = not behind and attempt(say("Watching the permit"), self._judge_permit)
        breached = {
            each.subject for each in self._store.list_standing() if each.kind is AlarmKind.PERMIT_BREACHED
        }
        for tag in filter(has_bounds, tags):
            predicting = [runner for runner in runners.values() if runner.target.tag.id == tag.id]
            if not any(runner in behind for runner in predicting):
                attempt(
                    say('Watching the tag "{name}"', name=tag.name),
                    partial(self._judge_tag, tag, predicting, breached),
                )
        self._tags = tags
        for name, runner in runners.items():
            if runner not in behind:
                attempt(say('Watching "{name}"', name=name), partial(self._judge_sensor, runner))
        knows_spots = attempt(say("Watching for blind spots"), self._judge_blind_spots)
        for key in {alarm.key for alarm in self._store.list_standing()}:
            is_known = knows_permit if key.scope == PERMIT else knows_spots
            if is_known and not self._is_watched(key):
                self._store.abandon(key)
                self._judged.pop(key.scope, None)

    def _judge_tag(self, tag: Tag, runners: list[SensorRunner], breached: set[str]) -> None:
        """Its sensors have their say first, since a result that they doubt clears nothing."""
        record, scope = self._service.record, name_tag_scope(tag.id)
        for runner in runners:
            if runner.has_deferred_results and self._is_measured_beyond(scope):
                runner.follow_deferred()
            runner.wait_until_applied()
        basis = tag, record.find_written(tag), [(runner, runner.revision) for runner in runners], breached
        if basis != self._judged.get(scope):
            rule, before = AlarmRule(clear_after=self._settings.clear_after), self._tags.by_id.get(tag.id)
            is_new, newest = not before or before.bounds != tag.bounds, self._find_newest(tag)
            conditions = check_tag(record, tag, runners, rule, self._judged_until.get(tag.id))
            covered = (self._cover_breaches(tag, each, breached) for each in conditions)
            self._store.follow(replace(each, is_new_limit=is_new) for each in covered)
            self._judged_until[tag.id] = newest
            self._judged[scope] = basis

    def _is_measured_beyond(self, scope: str) -> bool:
        return any(
            (each.scope, each.kind) == (scope, AlarmKind.MEASURED) for each in self._store.list_standing()
        )

    def _cover_breaches(self, tag: Tag, condition: Condition, breached: set[str]) -> Condition:
        """One result is one alarm, the permit's. But a limit with an instruction of its own is told too."""
        scope, kind, side = condition.key
        if (
            kind is not AlarmKind.MEASURED
            or not self._assessment
            or (scope, side) in self._store.instructions.all()
        ):
            return condition
        alike = list_limits_alike(self._assessment, self._service.record.tags, tag, Side(side))
        told = [alarm for alarm in self._just_told if alarm.kind is AlarmKind.PERMIT_BREACHED]
        return cover_by_permit(condition, tag.bound(Side(side)) or 0, alike, breached, told)

    def _find_newest(self, tag: Tag) -> int | None:
        return max(self._service.record.read_newest(tag).times.tolist(), default=None)

    def _follow_joins(self, tags: Tags) -> None:
        """A tag that is joined to another leaves its name to that one, and so its alarms and instructions."""
        for id in self._tags.by_id.keys() - tags.by_id.keys():
            heirs = {match.tag.id for match in tags.list_namesakes(self._tags[id].name)}
            if len(heirs) == 1 and tags[heir := heirs.pop()] != self._tags.by_id.get(heir):
                self._store.move_scope(name_tag_scope(id), name_tag_scope(heir))

    def _judge_sensor(self, runner: SensorRunner) -> None:
        policy = self.budgets.find_policy(runner)
        basis = runner, runner.revision, runner.silent(), policy
        if basis != self._judged.get(runner.name):
            find_chances = partial(self.budgets.find_chances, runner, policy)
            rule = AlarmRule(clear_after=policy.clear_after)
            setting = f"{policy.false_alarms:g}, {policy.chance}"
            conditions = check_sensor(runner, rule, find_chances, setting)
            self._store.follow(replace(each, covered=self._is_covered(runner, each)) for each in conditions)
            self._judged[runner.name] = basis

    def _is_covered(self, runner: SensorRunner, condition: Condition) -> bool:
        """Whether people would learn nothing from it: it is over, or another alarm has told of its cause."""
        key, tag = condition.key, runner.target.tag
        standing = self._store.list_standing()
        told = {alarm.key: alarm for alarm in standing if alarm.is_heard}
        twins = (each for each in self._service.runners.values() if each.target.tag.id == tag.id)
        if any(key._replace(scope=twin.name) in told for twin in twins if twin is not runner):
            return True
        if key.kind is AlarmKind.DISAGREES:
            return any(
                each.kind in (AlarmKind.TAG_LOST, AlarmKind.STOPPED) and runner.name in each.sensors
                for each in told.values()
            )
        is_measured = Key(name_tag_scope(tag.id), AlarmKind.MEASURED, key.subject) in {
            x.key for x in standing
        }
        return not condition.active or (is_measured and not runner.sensor.task.target.sampled)

    def _judge_permit(self) -> None:
        assessment = self._permit.assess()
        if PERMIT in self._judged and assessment is self._judged[PERMIT]:
            return
        self._follow_renames()
        known = set(map(spell_basis, self._assessment.permit.limits)) if self._assessment else set()
        self._assessment = assessment = self._permit.assess()  # whose limits have those names
        if assessment:
            rule = AlarmRule(self._settings.chance, self._settings.clear_after)
            standing = {alarm.key: alarm for alarm in self._store.list_standing()}
            conditions = check_permit(assessment, rule, standing.keys())
            self._just_told = self._store.follow(
                replace(each, is_new_limit=PERMIT in self._judged and each.basis not in known)
                for each in self._setbacks.hold_alarms(conditions, standing, assessment)
            )
        self._judged[PERMIT] = assessment

    def _follow_renames(self) -> None:
        versions = self._permit.store
        for number in range(self._permit_version, versions.latest().number):
            self._store.rename_limits(trace_renames(*map(versions.read_version, (number, number + 1))))
            self._permit_version = number + 1

    def _judge_blind_spots(self) -> None:
        """While the disk refuses readings, everything falls silent for that one reason."""
        standing = {alarm.key: alarm for alarm in self._store.list_standing()}
        found = self.blind_spots.check(standing, self._assessment)
        conditions = self._setbacks.hold_alarms(found, standing, self._assessment)
        if conditions != self._blind and not self._service.database.failure:
            self._store.follow(conditions)
            self._blind = conditions

    def _is_watched(self, key: Key) -> bool:
        service = self._service
        if key.scope == PERMIT:
            limits = self._assessment.permit.limits if self._assessment else []
            return any(limit.name == key.subject and not limit.is_reported_only for limit in limits)
        if key.tag is not None and key.subject:
            tag = service.record.tags.by_id.get(key.tag)
            return bool(tag and tag.bound(Side(key.subject)) is not None)
        if key.sensor in service.damaged:
            return True
        if runner := service.runners.get(key.scope):
            is_bounded = (
                key.kind is AlarmKind.LIKELY and Side(key.subject).bound(runner.sensor.task) is not None
            )
            return is_bounded or key.kind in (AlarmKind.DISAGREES, AlarmKind.STOPPED)
        return key.sensor is None and key in self.blind_spots.watched

    def _is_catching_up(self, runner: SensorRunner) -> bool:
        if not runner.silent():
            self._backfills.pop(runner.name, None)
            return False
        now, reached = self._service.shared.clock(), runner.last_good()
        backfill = self._backfills.setdefault(runner.name, _Backfill(now, now, reached))
        if reached != backfill.reached:
            backfill.began = now if now - backfill.moved >= BACKFILL_PAUSE else backfill.began
            backfill.moved, backfill.reached = now, reached
        return 0 <= now - backfill.moved < BACKFILL_PAUSE and now - backfill.began < LONGEST_BACKFILL
