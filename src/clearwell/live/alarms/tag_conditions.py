"""The conditions of the alarms on a tag's own limit and floor. Nothing here is stored or sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from clearwell.arrays import Bools, Ints
from clearwell.language import join_sentences, say
from clearwell.live.alarms.conditions import (
    INSTRUMENT_NEWS,
    JUDGED,
    SAMPLE_NEWS,
    AlarmKind,
    Breach,
    Condition,
    Key,
    mark_values,
    name_tag_scope,
    name_unjudged,
)
from clearwell.live.alarms.doubts import find_result_doubt
from clearwell.live.alarms.results import (
    TagResults,
    Verdicts,
    describe_no_results,
    name_tag,
    read_results,
    spell_exactly,
)
from clearwell.live.record.record import Record
from clearwell.live.record.tags import Match, Tag
from clearwell.live.sensors.runner import SensorRunner
from clearwell.permits.assessment import LABORATORY_TIME
from clearwell.permits.ranges import Verdict
from clearwell.sensor.alarm_rule import AlarmRule, Side
from clearwell.sensor.online.status import Status
from clearwell.timeutils import DAY


def has_bounds(tag: Tag) -> bool:
    return any(tag.bound(side) is not None for side in Side)


def check_tag(
    record: Record, tag: Tag, runners: Sequence[SensorRunner], rule: AlarmRule, judged_until: int | None
) -> Iterator[Condition]:
    """`runners` predict it. What follows the reading at `judged_until` is news, even after a long outage."""
    targets = [runner.sensor.task.target for runner in runners]
    sampled = tag.sampled or any(target.sampled for target in targets)
    span = max([tag.result_time, *(target.delay for target in targets)])
    span += SAMPLE_NEWS if sampled else INSTRUMENT_NEWS
    if judged_until is not None:
        span = max(span, min(record.now() - judged_until - 1, SAMPLE_NEWS))
    results = read_results(record, Match(tag, tag.unit), runners, span)
    for side in Side:
        if (bound := tag.bound(side)) is not None:
            verdicts = results.judge(side, bound)
            limit = _Limit(name_tag(record, tag), side, bound, results, verdicts, sampled)
            yield limit.check_breaches(rule, record.now() - span)
            yield limit.check_samples()


@dataclass(frozen=True)
class _Limit:
    name: str  # the tag's
    side: Side
    bound: float
    results: TagResults
    verdicts: Verdicts
    sampled: bool

    def check_breaches(self, rule: AlarmRule, news_since: int) -> Condition:
        """Each sample counts by itself. A doubtful one raises the alarm like any other, but clears none."""
        times, (_, alarming, reassuring) = self.results.times, self.verdicts
        stands = rule.follow(times, np.select([alarming, reassuring], [1.0, 0.0], np.nan))
        rows = np.flatnonzero(alarming)
        days = np.split(rows, np.flatnonzero(np.diff(times[rows] // DAY)) + 1) if len(rows) else []
        latest = self._describe(len(times) - 1) if len(times) else describe_no_results(self.name)
        return Condition(
            self._make_key(AlarmKind.MEASURED),
            bool(stands[-1:].any()) if (alarming | reassuring).any() or not len(times) else None,
            self._write_title(),
            latest,
            renews=self.sampled,
            sensors=self._sensors,
            basis=self._basis,
            judged_since=self.results.start,
            breaches=tuple(self._describe_day(day, stands, news_since) for day in days),
        )

    def check_samples(self) -> Condition:
        """Such as "<10" under a limit of 5. An instrument that gives no number is a lost tag instead."""
        times, (plain, alarming, _) = self.results.times, self.verdicts
        since = int(times.max(initial=0)) - LABORATORY_TIME
        rows = np.flatnonzero((plain == Verdict.CANNOT_TELL) & ~alarming & (times >= since) & self.sampled)
        return Condition(
            self._make_key(AlarmKind.UNJUDGED),
            bool(len(rows)),
            name_unjudged(self.name),
            self._describe(int(rows[-1])) if len(rows) else JUDGED,
            frozenset(times[rows].tolist()),
            renews=True,
            sensors=self._sensors,
            basis=self._basis,
            judged_since=since,
        )

    @property
    def _sensors(self) -> tuple[str, ...]:
        return tuple(sorted(runner.name for runner in self.results.runners))

    def _make_key(self, kind: AlarmKind) -> Key:
        return Key(name_tag_scope(self.results.tag.id), kind, self.side)

    def _describe_day(self, rows: Ints, stands: Bools, news_since: int) -> Breach:
        """A sample is known by its value: a corrected one is news, and one that gains a time is not."""
        results, last = self.results, int(rows[-1])
        times = results.times[rows]
        day = int(times[0] // DAY * DAY)
        causes = (
            mark_values(day, results.numbers[rows], results.flags[rows]) if self.sampled else times.tolist()
        )
        excess = (np.nan_to_num(results.numbers[rows]) - self.bound) * (1 if self.side is Side.LIMIT else -1)
        worst = int(rows[excess.argmax()])
        told = self._describe(last)
        if excess.max() > excess[-1]:
            value, time = results.spell(worst), results.spell_time(worst)
            told = join_sentences(
                told, say("The worst of that day was {value}, at {time}.", value=value, time=time)
            )
        still, is_recent = bool(stands[last:].all()), bool(times[-1] >= news_since)
        return Breach(day, still, told, frozenset(causes), is_recent, float(excess.max()), len(rows))

    def _write_title(self) -> str:
        name = self._sensors[0] if len(self._sensors) == 1 else self.name
        if self.side is Side.LIMIT:
            return say("{name}: measured over its limit", name=name)
        return say("{name}: measured under its floor", name=name)

    def _describe(self, row: int) -> str:
        results, bound = self.results, spell_exactly(self.bound, self.results.unit)
        parts = {
            "tag": self.name,
            "value": results.spell(row),
            "time": results.spell_time(row),
            "bound": bound,
        }
        match self.side, Verdict(self.verdicts.plain[row]):
            case Side.LIMIT, Verdict.BREACHED:
                text = say("{tag} measured {value} at {time}: over the limit of {bound}.", **parts)
            case Side.LIMIT, Verdict.KEPT:
                text = say("{tag} measured {value} at {time}: not over the limit of {bound}.", **parts)
            case Side.LIMIT, _:
                text = say("{tag} measured {value} at {time}: perhaps over the limit of {bound}.", **parts)
            case Side.FLOOR, Verdict.BREACHED:
                text = say("{tag} measured {value} at {time}: under the floor of {bound}.", **parts)
            case Side.FLOOR, Verdict.KEPT:
                text = say("{tag} measured {value} at {time}: not under the floor of {bound}.", **parts)
            case _:
                text = say("{tag} measured {value} at {time}: perhaps under the floor of {bound}.", **parts)
        return join_sentences(text, self._describe_doubt()) if row == len(results.times) - 1 else text

    def _describe_doubt(self) -> str:
        """Of the newest result."""
        for runner in self.results.runners:
            statuses = runner.queries.issued_since(runner.queries.last_step())["status"]
            if len(statuses) and (doubt := find_result_doubt(statuses[-1])):
                status = Status(doubt.flag).describe()
                return join_sentences(say("It is doubtful ({status}).", status=status), doubt.advice)
        return ""

    @property
    def _basis(self) -> str:
        return f"{self.bound:.10g} {self.results.unit}"
