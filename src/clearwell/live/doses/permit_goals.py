"""The permit's limits on a sensor's target, as goals for a dose."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from clearwell.errors import ClearwellError
from clearwell.live.permit.store import PermitStore
from clearwell.live.record.tags import Match
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.sensors.service import Service
from clearwell.permits import Limit
from clearwell.permits.periods import is_rolling
from clearwell.permits.permit import GEOMETRIC, MEAN, TOTAL, WEIGHTED
from clearwell.permits.starting_points import show_name
from clearwell.records import convert_unit, find_conversion, same_unit
from clearwell.records.column_names import split_unit
from clearwell.sensor.doses.goal import Goal, GoalSide
from clearwell.sensor.task import Signal
from clearwell.timeutils import DAY, EPOCH, WEEK, parse_duration

# A long mean does not need nearly every result to keep its limit. It lies within their quartiles, unless
# they are very skewed.
_SHARE_FOR_MEAN = 0.75
_LONG_MEAN, _MIN_RESULTS_IN_MEAN = 4 * WEEK, 8
_CALENDAR_LENGTHS = {"month": 30 * DAY, "quarter": 91 * DAY, "year": 365 * DAY}
_CONDITION_STANDS = WEEK  # after its newest reading


@dataclass(frozen=True)
class PermitGoals:
    goals: list[Goal]
    skipped: list[str]  # limits on the same tag that are no bound on its value, such as loads

    @classmethod
    def read(cls, service: Service, runner: SensorRunner, confidence: float) -> Self:
        found = cls([], [])
        for limit in PermitStore(service.database).latest().permit.limits:
            match = _find_tag(service, limit.column)
            if not match or match.tag.id != runner.target.tag.id or limit.is_reported_only:
                continue
            if not _may_apply(service, limit, runner.now()):
                continue
            target, unit = runner.sensor.task.target, _find_unit(limit, match)
            if unit is None or find_conversion(unit, target.unit) is None:
                found.skipped.append(show_name(limit.name))
            else:
                found.goals.extend(_make_goals(limit, unit, target, confidence))
        return found


def _find_unit(limit: Limit, match: Match) -> str | None:
    """That of its bounds. None if they bound no value of the tag, or could be meant in two units."""
    if limit.is_load or limit.removal_from or limit.statistic == TOTAL:
        return None
    if stated := limit.unit or split_unit(limit.column)[1]:
        return stated
    return match.tag.unit if same_unit(match.unit, match.tag.unit) else None


def _make_goals(limit: Limit, unit: str, target: Signal, confidence: float) -> Iterator[Goal]:
    is_long_mean = _measure_mean(limit) >= max(_LONG_MEAN, _MIN_RESULTS_IN_MEAN * target.spacing)
    share = _SHARE_FOR_MEAN if is_long_mean else confidence
    for side, bound in (GoalSide.OVER, limit.at_least), (GoalSide.UNDER, limit.at_most):
        if bound is not None:
            value = convert_unit(bound, unit, target.unit)
            yield Goal(value, side, max(share, _find_own_share(limit, side)), show_name(limit.name))


def _measure_mean(limit: Limit) -> int:
    """The time that it is a mean over, if that may be long. Else zero."""
    if limit.statistic not in (MEAN, GEOMETRIC, WEIGHTED):
        return 0
    if is_rolling(limit.period):
        return parse_duration(limit.period, "period")
    return _CALENDAR_LENGTHS.get(limit.period, 0)


def _find_own_share(limit: Limit, side: GoalSide) -> float:
    """Of the results, that a percentile itself needs on that side of its bound."""
    if limit.percentile is None:
        return 0
    return limit.percentile if side is GoalSide.UNDER else 1 - limit.percentile


def _may_apply(service: Service, limit: Limit, now: int) -> bool:
    """Today or tomorrow. A condition that no recent reading rules out is taken to hold."""
    months = {(EPOCH + timedelta(microseconds=time)).month for time in (now, now + DAY)}
    if limit.months and months.isdisjoint(limit.months):
        return False
    condition = limit.condition
    if condition is None or not (match := _find_tag(service, condition.column)):
        return True
    column = service.record.read_column(match.tag, now - _CONDITION_STANDS, now).present()
    if not len(column.times):
        return True
    last_day = column.values[column.times > column.times[-1] - DAY]
    return bool(condition.holds(convert_unit(last_day, match.tag.unit, match.unit or match.tag.unit)).any())


def _find_tag(service: Service, name: str) -> Match | None:
    try:
        return PermitStore(service.database).find_tag(name, service.record.tags)
    except ClearwellError:
        return None
