"""A tag's latest results, each judged by itself against its limit, as the permit would judge it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Bools, Codes, Floats, Ints
from clearwell.language import as_number, join_with, say
from clearwell.live.permit.present import find_last_believed
from clearwell.live.record.record import Record
from clearwell.live.record.rows import spell_value
from clearwell.live.record.tags import Match, Tag
from clearwell.live.sensors.runner import SensorRunner
from clearwell.permits import results as permit_results
from clearwell.permits.ranges import Verdict
from clearwell.records import Flag, Reported, convert_unit
from clearwell.records.column_names import split_unit
from clearwell.sensor.alarm_rule import Side
from clearwell.sensor.data.dates import find_steps
from clearwell.timeutils import DAY, format_time

_RESULT_DIGITS, _BOUND_DIGITS = 6, 10
_LEAD_IN = 1000  # earlier readings, which show a dead probe and what a bare ND can be
_LONGEST_LEAD_IN = 512_000  # a year of readings a minute apart

_OPEN_ENDED = {Side.LIMIT: [Flag.ABOVE], Side.FLOOR: [Flag.BELOW, Flag.NOT_DETECTED]}


class Verdicts(NamedTuple):
    plain: Codes  # on the values as they were reported
    alarming: Bools  # beyond the bound, or beyond the instrument's range on that side
    reassuring: Bools  # within it, and in no doubt


@dataclass(frozen=True)
class TagResults:
    """Those of `known` from the time `start` on, in `unit`."""

    tag: Tag
    unit: str
    runners: Sequence[SensorRunner]  # that predict the tag, and may doubt a result
    known: Reported
    start: int

    @cached_property
    def first(self) -> int:
        return int(self.known.times.searchsorted(self.start))

    @property
    def times(self) -> Ints:
        return self.known.times[self.first :]

    @property
    def numbers(self) -> Floats:
        return self.known.numbers[self.first :]

    @property
    def flags(self) -> Codes:
        return self.known.flags[self.first :]

    def find_kinds(self) -> Codes:
        """The `permit_results.Kind` of each, which tells those that are dead, frozen or impossible."""
        return permit_results.Results.of(self.known, self.tag.name, self.unit).kinds[self.first :]

    def find_surprises(self) -> Bools:
        """Those that a sensor found far from what it expected."""
        found = np.zeros(len(self.times), bool)
        for runner in self.runners:
            found |= np.isin(self._find_steps(runner), runner.state.surprising_steps)
        return found

    def judge(self, side: Side, bound: float) -> Verdicts:
        bounds = (bound, None) if side is Side.LIMIT else (None, bound)
        plain = permit_results.judge_samples(self.known, *bounds)[self.first :]
        screened = permit_results.judge_samples(self.known, *bounds, name=self.tag.name, unit=self.unit)
        open_ended = np.isin(self.flags, _OPEN_ENDED[side]) & (plain != Verdict.KEPT)
        reassuring = (screened[self.first :] == Verdict.KEPT) & ~self.find_surprises()
        for runner in self.runners:
            if runner.has_deferred_results:  # it may yet doubt them
                reassuring &= self._find_steps(runner) < runner.state.begun
        return Verdicts(plain, (plain == Verdict.BREACHED) | open_ended, reassuring)

    def spell(self, row: int) -> str:
        number, flag = self.numbers[row], Flag(self.flags[row])
        if np.isnan(number):
            return spell_value(number, flag)
        value = spell_exactly(number, self.unit, _RESULT_DIGITS)
        if flag is Flag.BELOW:
            return say("less than {value}", value=value)
        return say("more than {value}", value=value) if flag is Flag.ABOVE else value

    def spell_time(self, row: int) -> str:
        return spell_time(int(self.times[row]), dated=bool(self.known.dated[self.first :][row]))

    def _find_steps(self, runner: SensorRunner) -> Ints:
        return find_steps(self.times, runner.sensor.task.target, runner.sensor.task)


def spell_exactly(value: float, unit: str, digits: int = _BOUND_DIGITS) -> str:
    """As it was given, with no zeros added."""
    return join_with(" ", (as_number(f"{value:,.{digits}g}"), unit))


def spell_time(time: int, *, dated: bool) -> str:
    """A bare date means a whole day, so an instrument's midnight is spelled out."""
    return f"{format_time(time)} 00:00" if time % DAY == 0 and not dated else format_time(time)


def describe_no_results(tag: str) -> str:
    return say("{tag} has no results on record.", tag=tag)


def name_tag(record: Record, tag: Tag) -> str:
    """A name that means it alone, without its unit."""
    return split_unit(record.tags.title(tag))[0]


def read_results(
    record: Record, target: Match, runners: Sequence[SensorRunner], span: int, *, recalled: bool = False
) -> TagResults:
    """The whole days within `span` of the newest. With `recalled`, also what only a model file remembers."""
    (tag, unit), last = target, find_last_believed(record, target.tag)
    lead_in = _read_lead_in(record, tag, last).times
    start = (int(lead_in[-1]) if len(lead_in) else record.now()) - span
    start -= start % DAY
    known = record.read(tag, min([start, *lead_in[:1].tolist()]), last, recalled=recalled)
    known = replace(known, numbers=convert_unit(known.numbers, tag.unit, unit))
    return TagResults(tag, unit, runners, known, start)


def _read_lead_in(record: Record, tag: Tag, last: int) -> Reported:
    """A run of equal readings is told to be dead only by those before it, however long it has lasted."""
    count = _LEAD_IN
    while len((newest := record.read_newest(tag, count, last)).times) == count < _LONGEST_LEAD_IN:
        if (newest.numbers[_LEAD_IN // 2 :] != newest.numbers[-1]).any():
            break
        count *= 8
    return newest
