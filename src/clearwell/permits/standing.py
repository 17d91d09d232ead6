"""How each limit stands, in the words that the command, the pages and the alarms share."""

import math
from collections.abc import Iterable, Sized
from dataclasses import dataclass
from enum import Enum
from typing import Self

import numpy as np
import polars as pl

from clearwell.language import join_items, join_sentences, say, say_as, say_count
from clearwell.messages import format_fixed, format_number, format_quantity, format_whole
from clearwell.permits.assessment import (
    LABORATORY_TIME,
    RISK_CHANCE,
    WATCH_CHANCE,
    Assessment,
    LimitAssessment,
    is_settled_breach,
    is_silent,
)
from clearwell.permits.periods import list_periods
from clearwell.permits.permit import GEOMETRIC, Limit
from clearwell.permits.starting_points import show_name
from clearwell.permits.wording import attach_unit, describe_bounds, describe_limit, describe_span, name_period
from clearwell.report.page import chance

_DIGITS = range(3, 10)


class State(Enum):
    """Worst first. Each has its words, and a grade that colours them."""

    BREACHED = say_as("verdict", "Breached"), "poor"
    AT_RISK = say_as("verdict", "At risk"), "poor"
    WATCH = say_as("verdict", "Watch"), "mixed"
    UNKNOWN = say_as("verdict", "Cannot tell"), "mixed"
    OPEN = say_as("verdict", "Still open"), ""  # in a return, which makes no projection
    ON_COURSE = say_as("verdict", "On course"), "good"
    KEPT = say_as("verdict", "Kept"), "good"
    REPORTED = say_as("verdict", "Reported"), ""
    NONE_DUE = say_as("verdict", "None due"), ""
    NOT_IN_FORCE = say_as("verdict", "Not in force"), ""

    def __init__(self, words: str, grade: str) -> None:
        self.words, self.grade = words, grade


@dataclass(frozen=True)
class Period:
    """A row of `LimitAssessment.periods`."""

    limit: Limit
    start: int
    end: int
    results: int
    value: float | None
    least: float | None
    most: float | None
    breached: bool | None
    open: bool
    due: bool
    completeness: float | None
    partial: bool
    projected: float | None
    lower: float | None
    upper: float | None
    chance: float | None
    room: float | None
    to_come: float | None
    note: str
    settled_breach: bool

    @property
    def ends(self) -> tuple[str, str]:
        return name_period(self.limit.period, self.start, self.end)

    @property
    def label(self) -> str:
        return describe_span(*self.ends)

    @property
    def state(self) -> State:
        if self.settled_breach:
            return State.BREACHED
        if not (self.open or self.due):
            return State.NONE_DUE
        if self.limit.is_reported_only:
            return State.REPORTED
        if not self.open:
            return State.UNKNOWN if self.breached is None or self.partial else State.KEPT
        if self.chance is None:
            return State.AT_RISK if self.breached else State.UNKNOWN
        if self.chance >= RISK_CHANCE:
            return State.AT_RISK
        if self.breached or self.chance >= WATCH_CHANCE:
            return State.WATCH
        return State.UNKNOWN if self.partial else State.ON_COURSE


@dataclass(frozen=True)
class Standing:
    """One limit today. Of its `periods`, the first decides its state. Out of season there is none."""

    assessed: LimitAssessment
    periods: list[Period]

    @classmethod
    def of(cls, assessed: LimitAssessment, now: int) -> Self:
        """The latest breach of this month or the last few days, and the open period that is most at risk.

        Without such a breach, the latest period whose results leave one in doubt, or have stopped,
        takes its place.
        """
        month = int(list_periods("month", "monday", now - 1, now).starts[0])
        lately = pl.col("open") | (pl.col("end") > min(month, now - LABORATORY_TIME))
        limit, periods = assessed.limit, assessed.periods
        if limit.months:
            periods = periods.filter(lately)
        no_sample_due = (
            pl.col("projected").is_null() & pl.col("to_come").is_not_null() & (pl.col("results") == 0)
        )
        breaches = periods.filter(lately, is_settled_breach(limit))
        unproved = (pl.col("breached").is_null() | pl.col("partial")) & (not limit.is_reported_only)
        in_doubt = periods.filter(lately, ~pl.col("open"), unproved, (pl.col("results") > 0) | is_silent())
        undecided = periods.filter("open", ~no_sample_due, ~is_settled_breach(limit))
        riskiest = undecided.sort(pl.col("chance").fill_null(WATCH_CHANCE), "end")[-1:]
        if limit.when and undecided.is_empty() and periods.filter(lately, pl.col("results") > 0).is_empty():
            return cls(assessed, [])
        choices = (
            pl.concat([pl.concat([in_doubt, breaches])[-1:], riskiest]),
            periods.filter(pl.col("results") > 0)[-1:],
            periods[-1:],
        )
        chosen = read_periods(assessed, next((rows for rows in choices if len(rows)), periods))
        return cls(assessed, sorted(chosen, key=lambda period: list(State).index(period.state)))

    @property
    def limit(self) -> Limit:
        return self.assessed.limit

    @property
    def state(self) -> State:
        if self.periods:
            state = self.periods[0].state
            return State.UNKNOWN if self.assessed.is_blind and state.grade == "good" else state
        return State.NOT_IN_FORCE if self.limit.months or self.limit.when else State.UNKNOWN

    @property
    def name(self) -> str:
        return show_name(self.limit.name)

    @property
    def terms(self) -> str:
        return describe_limit(self.limit, self.assessed.unit)

    @property
    def bounds(self) -> str:
        return describe_bounds(self.limit, self.assessed.unit)

    def spell(self, value: float | None) -> str:
        """With enough digits that a value just past a bound does not look like the bound."""
        if value is None:
            return "–"
        if self.limit.decimals is not None:
            return format_fixed(float(self.limit.bounds.round(np.array(value))), self.limit.decimals)
        bounds = [bound for bound in self.limit.bounds[:2] if bound and not math.isclose(bound, value)]
        for digits in _DIGITS:
            if all(format_number(value, digits) != format_number(bound, digits) for bound in bounds):
                break
        return format_number(value, digits)

    def spell_measured(self, period: Period) -> str:
        """The period's figure, or as much of it as is known."""
        if period.least is None and period.most is None:
            return self.spell(period.value)
        value, least, most = map(self.spell, (period.value, period.least, period.most))
        if period.most is not None:
            return describe_span(least, most) if period.least else say("under {amount}", amount=most)
        if not period.least:
            return value
        if period.value is None or value == least:
            return say("at least {amount}", amount=least)
        return say("{value} (at least {least})", value=value, least=least)

    def describe(self, period: Period) -> str:
        """What was measured, and then what is estimated."""
        sentences = [self._describe_measured(period), period.note]
        if period.projected is not None and period.to_come:
            amount = attach_unit(self.spell(period.projected), self.assessed.unit)
            interval = {"lower": self.spell(period.lower), "upper": self.spell(period.upper)}
            sentences.append(
                say("Projected: {amount} (90% interval {lower} to {upper}).", amount=amount, **interval)
            )
        if period.chance is not None and not period.settled_breach:
            sentences.append(say("Chance of a breach: {chance}.", chance=chance(period.chance)))
            sentences.append(self._describe_room(period))
        return join_sentences(*sentences) or say("No result yet.")

    def _describe_measured(self, period: Period) -> str:
        if period.value is None and not period.least and period.most is None:
            return ""
        amount = attach_unit(self.spell_measured(period), self.assessed.unit)
        results = say_count("{count} result", "{count} results", period.results)
        if period.open:
            return say("Measured so far: {amount}, from {results}.", amount=amount, results=results)
        return say("Measured: {amount}, from {results}.", amount=amount, results=results)

    def _describe_room(self, period: Period) -> str:
        if period.room is None or period.projected is None or self.limit.binds_each_result:
            return ""
        lowest, highest, _ = self.limit.bounds
        is_ceiling = (abs(highest - period.projected) <= abs(lowest - period.projected)) != bool(
            self.limit.removal_from
        )
        count = format_whole(max(round(period.to_come or 0), 1))
        if period.room < 0 < (period.value or 0):
            hopeless = say(
                "Even zero in the remaining results (about {count}) would be too much.", count=count
            )
            return hopeless if is_ceiling else ""
        amount = format_quantity(period.room, self.assessed.room_unit)
        bound = (
            say("at most {amount}", amount=amount) if is_ceiling else say("at least {amount}", amount=amount)
        )
        if self.limit.statistic == GEOMETRIC:
            return say(
                "To keep the limit, the remaining results (about {count}) "
                "must have a geometric mean of {bound}.",
                count=count,
                bound=bound,
            )
        return say(
            "To keep the limit, the remaining results (about {count}) must average {bound}.",
            count=count,
            bound=bound,
        )


def rank_limits(assessment: Assessment) -> list[Standing]:
    """The limits at risk come first."""

    def urgency(standing: Standing) -> tuple[int, float]:
        chances = [period.chance or 0 for period in standing.periods]
        return list(State).index(standing.state), -max(chances, default=0)

    return sorted((Standing.of(each, assessment.now) for each in assessment.limits), key=urgency)


def read_periods(assessed: LimitAssessment, rows: pl.DataFrame) -> list[Period]:
    rows = rows.with_columns(settled_breach=is_settled_breach(assessed.limit))
    return [
        Period(assessed.limit, **row, note=assessed.notes.get(row["start"], ""))
        for row in rows.iter_rows(named=True)
    ]


def write_headline(standings: list[Standing], assessment: Assessment) -> tuple[str, str]:
    """A sentence on the whole permit, and its grade."""
    worries = State.BREACHED, State.AT_RISK, State.WATCH, State.UNKNOWN
    return count_states([(each.limit, each.state) for each in standings], assessment.mistakes, worries)


def count_states(
    judged: list[tuple[Limit, State]], mistakes: Sized, named: Iterable[State] = State
) -> tuple[str, str]:
    """A sentence that says how many limits are in each of the `named` states, and the grade of the worst."""
    states = [state for limit, state in judged if not limit.is_reported_only] + [State.UNKNOWN] * len(
        mistakes
    )
    if not states:
        return say("These figures are only reported: none has a limit."), ""
    counts = join_items(_count_state(state, states.count(state)) for state in named if state in states)
    counts = counts or say("none is breached or at risk")
    text = say_count(
        "Of {count} limit: {states}.", "Of {count} limits: {states}.", len(states), states=counts
    )
    return text, min(states, key=list(State).index).grade


def _count_state(state: State, count: int) -> str:
    return {
        State.BREACHED: say_as("limits", "{count} breached", count=count),
        State.AT_RISK: say_as("limits", "{count} at risk", count=count),
        State.WATCH: say_as("limits", "{count} to watch", count=count),
        State.UNKNOWN: say_as("limits", "{count} that cannot be judged", count=count),
        State.OPEN: say_as("limits", "{count} still open", count=count),
        State.KEPT: say_as("limits", "{count} kept", count=count),
        State.NONE_DUE: say_as("limits", "{count} with no result due", count=count),
        State.NOT_IN_FORCE: say_as("limits", "{count} not in force", count=count),
    }[state]
