"""One cause gives one alarm. Of blind spots with the same cause, one is told, and names the others."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

from clearwell.language import join_sentences, say
from clearwell.live.alarms.conditions import AlarmKind, Condition, Key
from clearwell.messages import list_names
from clearwell.timeutils import DAY, MINUTE, SECOND

_SAME_MOMENT = 30 * MINUTE  # readings that stop this close together, or within one spacing, stopped as one


class Level(IntEnum):
    """A fault at one level blinds those after it."""

    SOURCE = 0
    SENSOR = 1
    TAG = 2
    LIMIT = 3


@dataclass(frozen=True)
class Spot:
    """Something that Clearwell cannot see at present."""

    condition: Condition
    level: Level
    wait: float  # seconds for which it must stay as it is before it is told
    needs: frozenset[int] = frozenset()  # the tags whose loss would explain it
    takes: frozenset[int] = frozenset()  # those that it deprives others of
    silent_since: int | None = None  # on the plant's clock, where it is a silence
    spacing: int = 0  # of the readings that it lacks; 0 if that is not known

    def explains(self, other: Self) -> bool:
        if other.needs & self.takes and (self.level < other.level or other.needs <= self.takes):
            return True
        if self.silent_since is None or other.silent_since is None:
            return False
        spacings = [spot.spacing for spot in (self, other) if spot.spacing]
        is_one_pace = len({spacing >= DAY for spacing in spacings}) < 2
        is_one_sort = (self.level is Level.LIMIT) == (other.level is Level.LIMIT)
        apart = abs(self.silent_since - other.silent_since)
        return is_one_pace and is_one_sort and apart <= min(max([_SAME_MOMENT, *spacings]), DAY)


class Grouping:
    """Remembers how long each spot has been as it is."""

    def __init__(self) -> None:
        self._began: dict[Key, tuple[object, float]] = {}  # how it stood, and since when
        self._explained: dict[Key, float] = {}  # when an alarm that was told last explained it
        self._mended: float | None = None  # when silences were last excused

    def excuse_silences(self, now: float) -> None:
        """A fault that kept all readings out has just been mended."""
        self._explained, self._mended = {}, now

    def choose(self, spots: Sequence[Spot], told: Set[Key], now: float) -> list[Condition]:
        """The spots' conditions. `told` are the alarms that stand and that people know of."""
        self._note(spots, now)
        members: dict[Key, list[Spot]] = {}
        leaders: list[Spot] = []
        for spot in sorted(spots, key=lambda spot: (spot.condition.key not in told, spot.level)):
            key = spot.condition.key
            groups = ((each, [each, *members[each.condition.key]]) for each in leaders if key not in told)
            if leader := next((each for each, group in groups if any(x.explains(spot) for x in group)), None):
                members[leader.condition.key].append(spot)
                if leader.condition.key in told:
                    self._explained[key] = now
            else:
                leaders.append(spot)
                members[key] = []
        conditions = []
        for leader in leaders:
            key = leader.condition.key
            if key in told or (self._has_lasted(leader, now) and self._has_had_time(leader, now)):
                conditions.append(_name_others(leader.condition, [each.condition for each in members[key]]))
            # Programs know of a sensor's silence by its own alarm.
            silent = (each for each in members[key] if each.condition.key.kind is AlarmKind.STOPPED)
            conditions += [
                replace(each.condition, covered=True) for each in silent if self._has_lasted(each, now)
            ]
        return conditions

    def _note(self, spots: Sequence[Spot], now: float) -> None:
        """A silence whose start moves on is being filled in, so its wait begins again."""
        began = {}
        for spot in spots:
            key, state = spot.condition.key, None if spot.level is Level.SOURCE else spot.silent_since
            before = self._began.get(key)
            began[key] = before if before and before[0] == state else (state, now)
        self._began = began
        self._explained = {key: time for key, time in self._explained.items() if key in began}

    def _has_lasted(self, spot: Spot, now: float) -> bool:
        return not 0 <= now - self._began[spot.condition.key][1] < spot.wait

    def _has_had_time(self, spot: Spot, now: float) -> bool:
        """Once the cause is mended, the next reading may still take a spacing to come."""
        explained = self._explained.get(spot.condition.key, self._mended if spot.silent_since else None)
        return (
            explained is None or not 0 <= (now - explained) * SECOND < min(spot.spacing, DAY) + _SAME_MOMENT
        )


def _name_others(condition: Condition, others: list[Condition]) -> Condition:
    if not others:
        return condition
    sensors = dict.fromkeys(name for each in (condition, *others) for name in each.sensors)
    titles = list_names([each.title for each in others])
    same = say("These seem to have the same cause, and are not told separately: {titles}.", titles=titles)
    return replace(condition, message=join_sentences(condition.message, same), sensors=tuple(sensors))
