"""A limit's breaches. Each day's is an alarm of its own, with its own value and its own acknowledgement."""

from collections.abc import Sequence
from dataclasses import replace

from clearwell.language import join_sentences, say
from clearwell.live.alarms.conditions import AlarmKind, Breach, Condition
from clearwell.live.alarms.states import (
    Alarm,
    Ending,
    Transition,
    end,
    find_ending,
    judge_anew,
    raise_alarm,
    tell_ends_once,
)
from clearwell.timeutils import NEVER, format_time

MOST_AT_ONCE = 7  # a week of results. Where more come to light together, one sentence tells the older ones.
_WORSE = 1.05  # times the excess over the limit, which leaves room for rounding


def follow_breaches(alarms: Sequence[Alarm], condition: Condition, now: float) -> list[Transition]:
    """`alarms` are the limit's: those that are shown, and all since the condition's `judged_since`."""
    if condition.active is None and not condition.title:
        return []
    taken_over = _take_over(alarms, condition)
    by_day = {alarm.day: alarm for alarm in (*alarms, *taken_over) if alarm.basis is not None}
    raising = _choose_raising(by_day, condition)
    shelved_until = max((alarm.shelved_until or 0 for alarm in alarms), default=0) or None
    breaches, changes = {breach.day: breach for breach in condition.breaches}, list[Transition]()
    for day in sorted(by_day.keys() | breaches.keys()):
        alarm = by_day.get(day) or Alarm(None, *condition.key, day, basis=condition.basis)
        if day in raising:
            covered = breaches[day].covered and not alarm.is_heard
            judged = _judge(
                replace(alarm, shelved_until=shelved_until, covered=covered), condition, breaches[day]
            )
            found = [raised := raise_alarm(judged, raising[day], now)]
            if not breaches[day].stands:
                found.append(end(raised.alarm, Ending.RECOVERED, condition.message))
        elif alarm.kind is AlarmKind.PERMIT_BREACHED and day not in breaches and now < alarm.raised:
            found = []  # the clock has been set back, to before its results came or its period closed
        else:
            found = _follow_known(alarm, condition, breaches.get(day))
        changes += found or [Transition(alarm)] * (alarm in taken_over)
    if condition.active:  # an earlier breach is over, but people must not hear that while a later one stands
        changes = [c._replace(is_told=False) if c.alarm.ending is Ending.RECOVERED else c for c in changes]
    return tell_ends_once(changes)


def _choose_raising(by_day: dict[int, Alarm], condition: Condition) -> dict[int, str]:
    """The message of each day whose alarm is to be raised."""

    def is_news(breach: Breach) -> bool:
        alarm = by_day.get(breach.day)
        if breach.stands is None or not breach.is_recent:
            return False
        if not alarm or _is_corrected_for_worse(alarm, breach, condition.basis):
            return True
        return bool(breach.causes - alarm.causes) and (condition.renews or not alarm.active)

    news = list(filter(is_news, condition.breaches))
    known = (alarm.active if condition.covered else alarm.is_heard for alarm in by_day.values())
    if condition.breaches and not any(known):
        last = condition.breaches[-1]  # however old, it is told if nothing better has followed it
        alarm = by_day.get(last.day)
        if last.stands and last not in news and (not alarm or alarm.ending or alarm.covered):
            news.append(last)
    is_new_limit = condition.is_new_limit or any(alarm.basis != condition.basis for alarm in by_day.values())
    most = 1 if is_new_limit else MOST_AT_ONCE
    raising = {breach.day: breach.message for breach in news[-most:]}
    if older := news[:-most]:
        first, last_day = format_time(older[0].day), format_time(older[-1].day)
        more = say(
            "Earlier breaches came to light with it: {count} more, from {first} to {last}.",
            count=len(older),
            first=first,
            last=last_day,
        )
        raising[news[-most].day] = join_sentences(news[-most].message, more)
    return raising


def _follow_known(alarm: Alarm, condition: Condition, breach: Breach | None) -> list[Transition]:
    """For a day that raises nothing now."""
    if breach is None and alarm.day < condition.judged_since:
        stands, causes = condition.active, alarm.causes
    else:
        stands, causes = (breach.stands, breach.causes) if breach else (False, frozenset())
    if stands is None:
        return []
    judged = replace(_judge(alarm, condition, breach), causes=causes)
    ending = find_ending(alarm, condition, causes)
    is_taken_back = not causes and ending is Ending.CORRECTED and alarm.ending is Ending.RECOVERED
    if (alarm.active and not stands) or is_taken_back:
        return [end(judged, ending, condition.message)]
    if breach and (alarm.active or not alarm.id):
        judged = replace(judged, message=breach.message)
    return [Transition(judged)] if judged != alarm else []


def _judge(alarm: Alarm, condition: Condition, breach: Breach | None) -> Alarm:
    known = breach or alarm
    return replace(
        judge_anew(alarm, condition), causes=known.causes, excess=known.excess, results=known.results
    )


def _is_corrected_for_worse(alarm: Alarm, breach: Breach, basis: str) -> bool:
    """A figure that grows with an analyser's further readings has not been corrected."""
    is_comparable = alarm.basis == basis and breach.results <= alarm.results
    return is_comparable and 0 < alarm.excess * _WORSE < breach.excess


def _take_over(alarms: Sequence[Alarm], condition: Condition) -> list[Alarm]:
    """Schema 2 had one alarm for all days. It becomes its last day's, and the others are noted."""
    inherited = sorted((alarm for alarm in alarms if alarm.basis is None), key=lambda alarm: alarm.active)
    if not inherited:
        return []
    known_until = max((cause for alarm in inherited for cause in alarm.causes), default=NEVER)
    days = {alarm.day for alarm in alarms}
    known = [b for b in condition.breaches if (b.day <= known_until or not b.is_recent) and b.day not in days]
    found = [replace(alarm, basis=condition.basis, causes=frozenset()) for alarm in inherited]
    if known:
        last = known.pop()
        found[-1] = replace(found[-1], day=last.day, causes=last.causes)
    return found + [Alarm(None, *condition.key, b.day, causes=b.causes, basis=condition.basis) for b in known]
