"""The last 24 hours, for the shift that takes over."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, join_with, say
from clearwell.live.alarms.conditions import Condition
from clearwell.live.alarms.results import describe_no_results, name_tag, read_results
from clearwell.live.alarms.states import Alarm
from clearwell.live.alarms.store import AlarmStore
from clearwell.live.alarms.tag_conditions import has_bounds
from clearwell.live.doses.next_dose import list_next_doses
from clearwell.live.permit.watch import PermitWatch
from clearwell.live.record.tags import Match, Tag
from clearwell.live.sensors.service import Service
from clearwell.messages import locate
from clearwell.permits.results import ResultKind as Reading
from clearwell.permits.standing import State, rank_limits
from clearwell.timeutils import DAY, SECOND, format_time

_WORRIES = State.BREACHED, State.AT_RISK, State.WATCH, State.UNKNOWN


class SummaryPart(NamedTuple):
    heading: str
    lines: list[str]


@dataclass(frozen=True)
class DailySummary:
    service: Service
    permit: PermitWatch
    store: AlarmStore
    blind_spots: Sequence[Condition]
    problems: Sequence[str]  # of the watching and the sending
    unstored: Alarm | None

    @property
    def title(self) -> str:
        return say("Daily summary, {day}", day=format_time(self.service.record.now() // DAY * DAY))

    def write(self) -> str:
        parts = [
            join_with("\n", [part.heading, *(join_with(" ", ("•", line)) for line in part.lines)])
            for part in self.list_parts()
        ]
        return join_with(
            "\n\n", [*parts, say("This summary comes every day. If it does not, Clearwell may be down.")]
        )

    def list_parts(self) -> list[SummaryPart]:
        """A part that fails says so, and the others are still given."""
        writers: list[tuple[str, Callable[[], Iterator[str]], str]] = [
            (
                say("Alarms"),
                self._describe_alarms,
                say("No alarm stands, and none came in the last 24 hours."),
            ),
            (say("Overdue"), self._describe_overdue, say("Nothing that is watched is overdue.")),
            (
                say("Results"),
                self._describe_results,
                say("No tag has a limit or a sensor, so nothing is watched."),
            ),
            (say("The permit"), self._describe_permit, say("No permit is set up.")),
            (say("Doses"), self._describe_doses, say("No sensor is set to advise a dose.")),
        ]
        parts = []
        for heading, write, empty in writers:
            try:
                lines = list(write())
            except ClearwellError as error:
                lines = [say("This part could not be worked out: {reason}", reason=error)]
            parts.append(SummaryPart(heading, lines or [empty]))
        return parts

    def _describe_alarms(self) -> Iterator[str]:
        if alarm := self.unstored:
            yield _put_under(alarm.title, alarm.message)
        since = self.store.clock() - DAY / SECOND
        for alarm in self.store.list_since(since):
            if not alarm.covered:
                told = say(
                    "{title}, raised at {time}. {message}",
                    title=alarm.title,
                    time=self.store.outbox.spell_minute(alarm.raised),
                    message=alarm.message,
                )
                yield join_sentences(told, *self._describe_state(alarm, since))

    def _describe_state(self, alarm: Alarm, since: float) -> Iterator[str]:
        yield say("It still stands.") if alarm.active else alarm.ending.sentence if alarm.ending else ""
        if alarm.shelved_until is not None:
            yield say("It is shelved until {time}.", time=self.store.outbox.spell_minute(alarm.shelved_until))
        for event in self.store.list_acknowledgements(alarm, since):
            if comment := " ".join(event.comment.split()):
                yield say("{person} wrote: “{comment}”", person=event.person, comment=comment)
            else:
                yield say("{person} acknowledged it.", person=event.person)
        if not alarm.acknowledged:
            yield say("Nobody has acknowledged it.")

    def _describe_overdue(self) -> Iterator[str]:
        yield from self.service.problems()
        yield from (_put_under(each.title, each.message) for each in self.blind_spots)
        if waiting := sum(not (alarm.acknowledged or alarm.covered) for alarm in self.store.list_shown()):
            yield say("Alarms that wait to be acknowledged: {count}.", count=waiting)
        yield from self.problems

    def _describe_results(self) -> Iterator[str]:
        wanted = {
            runner.target.tag.id for runner in self.service.runners.values()
        } | self.permit.list_limits().keys()
        tags = [tag for tag in self.service.record.tags if tag.id in wanted or has_bounds(tag)]
        return map(self._describe_tag, sorted(tags, key=lambda tag: tag.name.casefold()))

    def _describe_tag(self, tag: Tag) -> str:
        record = self.service.record
        runners = [each for each in self.service.runners.values() if each.target.tag.id == tag.id]
        results, name = read_results(record, Match(tag, tag.unit), runners, DAY), name_tag(record, tag)
        if not len(results.times):
            return describe_no_results(name)
        value, time, kinds = results.spell(-1), results.spell_time(-1), results.find_kinds()
        sentences = [say("{tag}: {value} at {time}.", tag=name, value=value, time=time)]
        if kinds[-1] >= Reading.DEAD:
            sentences.append(say("That reading looks dead, stuck or impossible."))
        elif results.find_surprises()[-1]:
            sentences.append(say("That result is surprising, so check it."))
        rows = np.flatnonzero(
            (results.times > record.now() - DAY) & (kinds < Reading.DEAD) & ~np.isnan(results.numbers)
        )
        if len(rows) > 1:
            lowest, highest = rows[results.numbers[rows].argsort()[[0, -1]]].tolist()
            sentences.append(
                say(
                    "In the last 24 hours it ran from {lowest} to {highest}.",
                    lowest=results.spell(lowest),
                    highest=results.spell(highest),
                )
            )
        return join_sentences(*sentences)

    def _describe_permit(self) -> Iterator[str]:
        if assessment := self.permit.assess():
            yield self.permit.headline[0]
            yield from assessment.mistakes
            for made in self.permit.returns.find_recent_changes():
                yield say("The return for {month} is out of date. Make it again.", month=made.month)
            for standing in rank_limits(assessment):
                if not standing.limit.is_reported_only:
                    state = say(
                        "{limit} ({bounds}): {state}.",
                        limit=standing.name,
                        bounds=standing.bounds,
                        state=standing.state.words,
                    )
                    shown = standing.periods if standing.state in _WORRIES else standing.periods[:1]
                    yield join_sentences(
                        state, *(_put_under(each.label, standing.describe(each)) for each in shown)
                    )

    def _describe_doses(self) -> Iterator[str]:
        for dose in list_next_doses(self.service):
            doubt = say("The prediction has the status: {status}.", status=dose.status.describe())
            yield locate(dose.sensor, join_sentences(dose.sentence, "" if dose.status.is_ok else doubt))


def _put_under(title: str, message: str) -> str:
    return say("{title}. {message}", title=title, message=message)
