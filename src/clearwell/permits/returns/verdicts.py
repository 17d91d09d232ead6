"""Each limit in the month: its figures, its state, and each exceedance."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np

from clearwell.language import say, say_as
from clearwell.messages import format_whole
from clearwell.permits.assessment import assess_periods, list_limit_periods
from clearwell.permits.evidence import Evidence
from clearwell.permits.periods import LONG_PERIODS, SAMPLE, Periods
from clearwell.permits.permit import MIN, Permit
from clearwell.permits.ranges import Verdict
from clearwell.permits.returns.tables import (
    COMPLETE,
    LIMIT,
    MEASURED,
    PERIOD,
    RESULTS,
    TERMS,
    WHEN,
    Cell,
    ReturnCell,
    ReturnTable,
    group_results,
    show_count,
    show_range,
    show_share,
)
from clearwell.permits.standing import Period, Standing, State, read_periods
from clearwell.timeutils import DAY, format_time

_LONGER_THAN_A_MONTH = ("quarter", "year")


@dataclass(frozen=True)
class LimitMonth:
    """The periods of one limit that end in the month. A quarter or a year is cut off at the month's end."""

    evidence: Evidence
    standing: Standing
    whole: Period | None  # of a limit on each sample: the month, which may lack some
    runs_on: bool  # its period goes on after the month

    @classmethod
    def of(cls, evidence: Evidence, permit: Permit, month: Periods, now: int) -> Self:
        start, end = int(month.starts[0]), int(month.ends[0])
        periods, runs_on = list_limit_periods(evidence, permit, now, start), False
        if evidence.limit.period in _LONGER_THAN_A_MONTH:
            periods = periods[(periods.starts < end) & (periods.ends > start)]
            runs_on = bool((periods.ends > end).any())
            periods = Periods(periods.starts, np.minimum(periods.ends, end))
        periods = periods[(periods.ends > start) & (periods.ends <= end)]
        if evidence.limit.period not in LONG_PERIODS:
            periods = periods[periods.ends < now + DAY]
        assessed = assess_periods(evidence, periods, now)
        listed = [period for period in read_periods(assessed, assessed.periods) if period.due or period.open]
        whole = _judge_whole_month(evidence, month, now) if evidence.limit.period == SAMPLE else None
        return cls(evidence, Standing(assessed, listed), whole, runs_on)

    @property
    def awaits_results(self) -> bool:
        return any(period.open for period in self._periods)

    @property
    def first_time(self) -> int | None:
        """From which its results count."""
        return min((period.start for period in self.standing.periods), default=None)

    @property
    def state(self) -> State:
        states = map(self.find_state, self._periods)
        limit = self.evidence.limit
        unlisted = State.NOT_IN_FORCE if limit.months or limit.when else State.NONE_DUE
        return min(states, key=list(State).index, default=unlisted)

    def find_state(self, period: Period) -> State:
        """A return holds no estimate."""
        limit = self.evidence.limit
        if limit.is_reported_only or not (period.open or self.runs_on):
            return period.state
        return State.BREACHED if period.breached and limit.is_broken_for_good else State.OPEN

    def list_verdicts(self) -> Iterator[list[Cell]]:
        """A row for each long period, and one for all the short ones."""
        limit, periods = self.evidence.limit, self.standing.periods
        start: list[Cell] = [self.standing.name, self.standing.terms]
        if limit.period in LONG_PERIODS and periods:
            for period in periods:
                figures = self._show(period), show_count(period.results), show_share(period.completeness)
                yield [*start, self._label(period), *figures, self._describe_state(period)]
            return
        valued = [period for period in periods if period.value is not None]
        judged = [self.whole] if self.whole else periods
        shares = [period.completeness for period in judged if period.completeness is not None]
        yield [
            *start,
            self._label_worst(format_whole(len(valued))) if valued else "",
            self._show(max(valued, key=self._rank)) if valued else "",
            show_count(self._count_results()),
            show_share(float(np.mean(shares)) if shares else None),
            self.state.words,
        ]

    def list_exceedances(self, month: Periods) -> Iterator[list[Cell]]:
        limit, counted = self.evidence.limit, self.evidence.counted
        start: list[Cell] = [self.standing.name, self.standing.bounds]
        if not limit.binds_each_result:
            for period in self.standing.periods:
                if self.find_state(period) is State.BREACHED:
                    yield [*start, period.label, show_count(period.results), self._show(period)]
            return
        first = min(int(month.starts[0]), self.first_time or int(month.starts[0]))
        counted = counted.select(slice(*np.searchsorted(counted.times, [first, month.ends[0]])))
        failed = counted.select(
            (limit.bounds.judge(counted.values) == Verdict.BREACHED) & (counted.weights.low > 0)
        )
        for when, rows in group_results(failed.times):
            values = failed.values.select(rows)
            worst = int(limit.bounds.excess(values.best).argmax())
            spelled = show_range(values, worst)
            if isinstance(spelled, ReturnCell):
                spelled = ReturnCell(spelled.value, self.standing.spell(spelled.value))
            yield [*start, when, show_count(len(values.best)), spelled]

    def list_doubts(self) -> Iterator[list[Cell]]:
        """Periods that follow each other with the same note share a row."""
        for (state, note), run in groupby(self._periods, lambda each: (self.find_state(each), each.note)):
            first, *others = run
            if state is State.UNKNOWN:
                several = say(
                    "{period}, and the next {count}", period=first.label, count=format_whole(len(others))
                )
                yield [self.standing.name, several if others else first.label, note]

    @property
    def _periods(self) -> list[Period]:
        """With the whole month, where that says more than its samples do."""
        whole = self.whole
        return self.standing.periods + ([whole] if whole and (whole.partial or whole.open) else [])

    def _label(self, period: Period) -> str:
        if self.runs_on:
            return say("{period}, to {day}", period=period.label, day=format_time(period.end - DAY))
        return period.label

    def _label_worst(self, count: str) -> str:
        if not self.evidence.limit.is_reported_only:
            return say("Worst of {count}", count=count)
        if self.evidence.limit.extreme == MIN:
            return say("Lowest of {count}", count=count)
        return say("Highest of {count}", count=count)

    def _describe_state(self, period: Period) -> str:
        state = self.find_state(period)
        return say("Beyond the limit so far") if state is State.OPEN and period.breached else state.words

    def _show(self, period: Period) -> Cell:
        text = self.standing.spell_measured(period)
        if period.value is None or period.least is not None or period.most is not None:
            return text
        return ReturnCell(float(self.evidence.limit.bounds.round(np.array(period.value))), text)

    def _rank(self, period: Period) -> float:
        limit, value = self.evidence.limit, period.value or 0.0
        if limit.is_reported_only:
            return -value if limit.extreme == MIN else value
        return float(limit.bounds.excess(np.array(value)))

    def _count_results(self) -> int:
        """Once each, though rolling periods overlap."""
        periods, samples = self.standing.periods, self.evidence.samples
        return (
            int(np.diff(np.searchsorted(samples, [periods[0].start, periods[-1].end]))[0]) if periods else 0
        )


def _judge_whole_month(evidence: Evidence, month: Periods, now: int) -> Period:
    limit = evidence.limit.model_copy(update={"period": "month", "statistic": evidence.limit.extreme})
    assessed = assess_periods(replace(evidence, limit=limit), month, now)
    return read_periods(assessed, assessed.periods)[0]


def tabulate_verdicts(limits: list[LimitMonth]) -> ReturnTable:
    header = [LIMIT, TERMS, PERIOD, MEASURED, RESULTS, COMPLETE, say_as("return", "State")]
    note = say("A week or a rolling period belongs to the month in which it ends. No prediction is used.")
    return ReturnTable(
        say_as("return", "Limits"), header, [row for each in limits for row in each.list_verdicts()], note
    )


def tabulate_exceedances(limits: list[LimitMonth], month: Periods) -> ReturnTable:
    rows = [row for each in limits for row in each.list_exceedances(month)]
    return ReturnTable(
        say_as("return", "Exceedances"),
        [
            LIMIT,
            TERMS,
            WHEN,
            RESULTS,
            MEASURED,
        ],
        rows,
    )


def tabulate_doubts(limits: list[LimitMonth]) -> ReturnTable:
    rows = [row for each in limits for row in each.list_doubts()]
    return ReturnTable(
        say_as("return", "Cannot tell"),
        [
            LIMIT,
            PERIOD,
            say_as("return", "Why, and what would settle it"),
        ],
        rows,
    )
