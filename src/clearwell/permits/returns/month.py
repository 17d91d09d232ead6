"""One month's return, put together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import say, say_as
from clearwell.messages import MONTHS
from clearwell.permits.completeness import format_share
from clearwell.permits.evidence import Evidence, gather_evidence
from clearwell.permits.periods import Periods, list_periods
from clearwell.permits.permit import Limit, Permit
from clearwell.permits.records import Gather
from clearwell.permits.remarks import REASONS_BY_KIND, Remark
from clearwell.permits.returns import parameters, verdicts
from clearwell.permits.returns.tables import (
    PARAMETER,
    RESULTS,
    WHEN,
    Cell,
    ReturnTable,
    group_results,
    show_count,
)
from clearwell.permits.standing import count_states
from clearwell.permits.starting_points import show_name
from clearwell.permits.wording import describe_moment, name_period
from clearwell.timeutils import MINUTE, YEARS, format_time


@dataclass(frozen=True)
class Origin:
    """Where a return's results came from, and who made it when."""

    source: str
    made: int  # on the plant's clock
    person: str = ""
    omissions: tuple[str, ...] = ()  # what the files hold, and was not read or was excluded


@dataclass(frozen=True, repr=False)
class MonthlyReturn:
    title: str
    month: Periods
    headline: str
    grade: str
    cautions: Sequence[str]
    tables: list[ReturnTable]
    origin: Origin
    now: int
    first_times: dict[str, int]  # by column: its results count from then to the month's end

    def __repr__(self) -> str:
        return f"<{self.title}. {self.headline}>"

    @property
    def provenance(self) -> str:
        origin = self.origin
        made = format_time(origin.made - origin.made % MINUTE)
        facts = {"made": made, "source": origin.source, "moment": describe_moment(self.now)}
        if origin.person:
            return say(
                "Made on {made}, by {person}, from {source} as of {moment}.", person=origin.person, **facts
            )
        return say("Made on {made}, from {source} as of {moment}.", **facts)


def read_month(text: str) -> Periods:
    match = re.fullmatch(r"(\d{4})[-/.](\d\d?)", text.strip())
    if not match or int(match[1]) not in YEARS or not 1 <= int(match[2]) <= len(MONTHS):
        raise ClearwellError(say('"{text}" is not a month. Write it as 2025-03.', text=text[:80]))
    start = int(np.datetime64(f"{match[1]}-{int(match[2]):02}", "us").astype(np.int64))
    return list_periods("month", "monday", start, start + 1)


def write_month(time: int) -> str:
    """The month that holds `time`, as `read_month` takes it."""
    return str(np.datetime64(time, "us").astype("datetime64[M]"))


def make_return(permit: Permit, gather: Gather, now: int, month: Periods, origin: Origin) -> MonthlyReturn:
    start, end = int(month.starts[0]), int(month.ends[0])
    name, _ = name_period("month", start, end)
    if start >= now:
        raise ClearwellError(
            say(
                "There is no return for {month} yet: the records end at {moment}.",
                month=name,
                moment=describe_moment(now),
            )
        )

    def examine(limit: Limit) -> Evidence:
        return gather_evidence(limit, gather(limit), permit, now)

    limits, mistakes = [], []
    for limit in permit.limits:
        try:
            limits.append(verdicts.LimitMonth.of(examine(limit), permit, month, now))
        except ClearwellError as error:
            mistakes.append(
                say('Limit "{limit}" cannot be judged: {reason}', limit=show_name(limit.name), reason=error)
            )
    measured = parameters.list_parameters([each.evidence for each in limits], examine)
    firsts = [time for each in measured for time in each.mean.columns.results.times[:1]]
    if min(firsts, default=start) >= end:
        raise ClearwellError(
            say("There is no return for {month}: the records have no result until after it.", month=name)
        )
    is_provisional = now < end or any(each.awaits_results for each in limits)
    tables = [
        verdicts.tabulate_verdicts(limits),
        verdicts.tabulate_exceedances(limits, month),
        verdicts.tabulate_doubts(limits),
        parameters.tabulate_month(measured, month, now),
        parameters.tabulate_loads(measured, month, now),
        parameters.tabulate_days(measured, month, now),
        _tabulate_remarks(limits, measured, month, now),
    ]
    if origin.omissions:
        tables.append(
            ReturnTable(
                say_as("return", "Left out of the files"),
                [say_as("return", "What, and why")],
                [[each] for each in origin.omissions],
            )
        )
    first_times: dict[str, int] = {}
    for each in limits:
        for column in each.evidence.limit.columns:
            first_times[column] = min(first_times.get(column, start), each.first_time or start)
    return MonthlyReturn(
        say("{permit}: return for {month}", permit=permit.name or say("Permit"), month=name),
        month,
        *count_states([(each.evidence.limit, each.state) for each in limits], mistakes),
        [say("Provisional: results of this month are still to come.")] * is_provisional + mistakes,
        tables,
        origin,
        now,
        first_times,
    )


def _tabulate_remarks(
    limits: list[verdicts.LimitMonth], measured: list[parameters.Parameter], month: Periods, now: int
) -> ReturnTable:
    remarks: list[Remark] = [remark for each in measured for remark in each.remarks]
    for limit in limits:  # of a limit on single results, only what the parameter's own remarks leave out
        remarks += [
            each
            for each in limit.evidence.remarks
            if not (limit.evidence.limit.extreme and each.reason in REASONS_BY_KIND.values())
        ]
    rows: dict[tuple[str, str, str], Cell] = {}  # several limits may make the same remark
    for remark in remarks:
        times = remark.times[slice(*np.searchsorted(remark.times, [month.starts[0], month.ends[0]]))]
        for when, group in group_results(times):
            rows[remark.column, when, remark.reason.words] = show_count(len(times[group]))
    for each in measured:
        for day, share in each.find_short_days(month, now):
            words = (
                say(
                    "only {share} of the day's usual results",
                    share=format_share(share),
                )
                if share
                else say("no result, though one is usual")
            )
            rows[each.mean.columns.results.name, format_time(day), words] = ""
    listed: list[list[Cell]] = [
        [name, when, rows[name, when, words], words] for name, when, words in sorted(rows)
    ]
    return ReturnTable(
        say_as("return", "Substitutions and omissions"),
        [
            PARAMETER,
            WHEN,
            RESULTS,
            say("What was done"),
        ],
        listed,
    )
