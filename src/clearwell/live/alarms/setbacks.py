"""A clock that is set back hides the latest results from the permit, which must not pass for a recovery."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from clearwell.live.alarms.conditions import PERMIT, AlarmKind, Condition, Key
from clearwell.live.alarms.states import Alarm
from clearwell.live.alarms.tag_health import list_limited_tags
from clearwell.live.record.record import Record
from clearwell.live.record.times import CLOCK_SKEW
from clearwell.permits import Assessment

_OF_THE_PRESENT = AlarmKind.PERMIT_AT_RISK, AlarmKind.UNJUDGED


class Setbacks:
    """An alarm ends when the clock has caught up, or when results come: it may have been fast before."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._known: dict[Key, int] = {}  # the version of its results, when the clock was last in time

    def hold_alarms(
        self, conditions: Iterable[Condition], standing: Mapping[Key, Alarm], assessment: Assessment | None
    ) -> list[Condition]:
        """The conditions, with no verdict from those that would end an alarm only by the clock."""
        if not assessment:
            return list(conditions)
        permit = assessment.permit
        limits = {limit.name: limit for limit in permit.limits}

        def hold(condition: Condition) -> Condition:
            key, alarm = condition.key, standing.get(condition.key)
            if key.scope != PERMIT or key.kind not in _OF_THE_PRESENT or not (alarm or condition.active):
                return condition
            read = list_limited_tags(self._record.tags, permit, limits[key.subject])
            is_set_back = self._is_set_back(key, read, alarm.raised if alarm else 0)
            is_ending = alarm and alarm.basis == condition.basis and not condition.active
            return replace(condition, active=None) if is_set_back and is_ending else condition

        return list(map(hold, conditions))

    def _is_set_back(self, key: Key, read: Iterable[int], raised: float) -> bool:
        record = self._record
        tags = [record.tags[id] for id in read]
        version, latest = max(map(record.find_written, tags), default=0), record.now() + CLOCK_SKEW
        if record.clock() < raised or any((record.read_newest(tag).times > latest).any() for tag in tags):
            return version == self._known.get(key, 0)
        self._known[key] = version
        return False
