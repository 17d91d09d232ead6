"""What a reader should know of a period's results: each substitution, omission and doubt."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Bools, Ints
from clearwell.language import join_sentences, say, say_count
from clearwell.permits.periods import Periods
from clearwell.permits.results import ResultKind
from clearwell.timeutils import DAY, format_time


@dataclass(frozen=True, eq=False)
class Uncertainty:
    words: str
    remedy: str = ""  # for a verdict that it leaves open
    is_narrow: bool = False  # it leaves so small a range that any other reason is the likelier to matter


_CORRECT = say("To settle this, correct or withdraw them.")
_CORRECT_FLOW = say(
    "To settle this, correct the flow. If the plant discharges only at times, say so in the permit, "
    "and withdraw any samples of days with no discharge."
)

REASONS_BY_KIND = {
    ResultKind.BELOW: Uncertainty(
        say("below the detection limit"), say("Only a lower detection limit can settle this."), is_narrow=True
    ),
    ResultKind.NOT_DETECTED: Uncertainty(
        say("not detected, with no detection limit given: the column's lowest value stands in for it"),
        say("To settle this, write ND with its detection limit, as in <0.05."),
        is_narrow=True,
    ),
    ResultKind.ABOVE: Uncertainty(
        say("over range, shown at the end of the range"),
        say("To settle this, give the diluted sample's result."),
    ),
    ResultKind.UNREADABLE: Uncertainty(
        say("unreadable"), say("To settle this, correct the unreadable cells.")
    ),
    ResultKind.PEGGED: Uncertainty(
        say("stuck at the top of the instrument's range, so perhaps higher"), _CORRECT
    ),
    ResultKind.STOPPED: Uncertainty(say("of zero, perhaps because the meter failed"), _CORRECT_FLOW),
    ResultKind.DEAD: Uncertainty(say("left out, as the instrument read a false zero"), _CORRECT),
    ResultKind.FROZEN: Uncertainty(say("left out, as the instrument was frozen"), _CORRECT),
    ResultKind.IMPOSSIBLE: Uncertainty(say("left out as impossible"), _CORRECT),
}
NON_DETECTS = {  # the share of its detection limit that one counts as in a mean
    "zero": (0.0, Uncertainty(say("not detected, counted as zero"))),
    "half": (0.5, Uncertainty(say("not detected, counted as half the detection limit"))),
    "limit": (1.0, Uncertainty(say("not detected, counted as the detection limit"))),
}
ZERO = Uncertainty(
    say("of zero or less, so there is no geometric mean"),
    say("To settle this, say in the limit what a zero counts as."),
)


def zero_replaced(value: float) -> Uncertainty:
    return Uncertainty(say("of zero, counted as {value}", value=value))


def no_flow(flow: str) -> Uncertainty:
    return Uncertainty(
        say("on a day whose {flow} is missing or incomplete", flow=flow),
        say("To settle this, give that day's flow."),
    )


def no_discharge(flow: str) -> Uncertainty:
    return Uncertainty(say("on a day whose {flow} was zero, which is taken as no discharge", flow=flow))


def sampled_while_dry(flow: str) -> Uncertainty:
    return Uncertainty(
        say("on a day whose {flow} fell to zero, perhaps because the meter failed", flow=flow),
        _CORRECT_FLOW,
    )


def no_condition(column: str) -> Uncertainty:
    return Uncertainty(
        say("counted in case the limit applies, as {column} is not known for the day", column=column),
        say("To settle this, give {column} for that day.", column=column),
    )


def no_influent(column: str) -> Uncertainty:
    return Uncertainty(
        say("with no {column} above zero on the day", column=column),
        say("To settle this, give {column} for that day.", column=column),
    )


class Remark(NamedTuple):
    """One reason, and the results of one column that it applies to."""

    reason: Uncertainty
    column: str
    times: Ints

    def describe(self, count: int, first: int | None, *, is_own: bool) -> str:
        """For one period, with the time of the `first` of its results where that is to be given."""
        results = say_count("{count} result", "{count} results", count)
        if not is_own:
            results = say_count(
                "{count} result of {column}", "{count} results of {column}", count, column=self.column
            )
        values = {"results": results, "reason": self.reason.words}
        if first is None:
            return say("{results} {reason}.", **values)
        if count == 1:
            return say("{results} {reason} ({time}).", time=format_time(first), **values)
        return say("{results} {reason} (first on {time}).", time=format_time(first), **values)


class PeriodNotes:
    """Each period's note: its facts, and then what would settle a verdict that they leave open."""

    def __init__(self, periods: Periods) -> None:
        self._periods = periods
        self._facts = defaultdict[int, list[str]](list)
        self._remedies = defaultdict[int, list[str]](list)
        self._last_resorts = defaultdict[int, list[str]](list)

    def add(self, row: int, fact: str, remedy: str = "", *, is_last_resort: bool = False) -> None:
        self._facts[row].append(fact)
        if remedy:
            (self._last_resorts if is_last_resort else self._remedies)[row].append(remedy)

    def add_remark(self, remark: Remark, *, is_own: bool) -> None:
        """One that may have to be settled says where to look."""
        periods, reason, describe = self._periods, remark.reason, cache(remark.describe)
        counts, firsts = periods.count(remark.times), np.searchsorted(remark.times, periods.starts)
        for row in np.flatnonzero(counts).tolist():
            is_placed = reason.remedy and periods.ends[row] - periods.starts[row] > DAY
            fact = describe(counts[row], remark.times[firsts[row]] if is_placed else None, is_own=is_own)
            self.add(row, fact, reason.remedy, is_last_resort=reason.is_narrow)

    def write(self, unsettled: Bools) -> dict[int, str]:
        """By each period's start."""
        notes, join = {}, cache(join_sentences)  # an instrument's many readings have the same note
        for row, facts in self._facts.items():
            remedies = self._remedies[row] or self._last_resorts[row] if unsettled[row] else []
            notes[int(self._periods.starts[row])] = join(*dict.fromkeys(facts + remedies))
        return notes
