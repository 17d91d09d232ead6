"""Each parameter's month, whatever its limits are. Its figures are those of limits that are only reported."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import say, say_as
from clearwell.messages import add_unit
from clearwell.permits.completeness import Coverage
from clearwell.permits.evidence import Evidence
from clearwell.permits.measured import count_days, find_figures, judge_periods
from clearwell.permits.periods import Periods
from clearwell.permits.permit import GEOMETRIC, MAX, MEAN, Limit
from clearwell.permits.ranges import Range
from clearwell.permits.remarks import Remark
from clearwell.permits.results import ResultKind
from clearwell.permits.returns.tables import (
    COMPLETE,
    PARAMETER,
    SUMMARY,
    UNIT,
    Cell,
    ReturnTable,
    mark,
    show_count,
    show_day,
    show_range,
    show_share,
)
from clearwell.permits.series import Weighted
from clearwell.records.column_names import split_unit
from clearwell.timeutils import DAY

Examine = Callable[[Limit], Evidence]

_WITHOUT_FIGURE = {ResultKind.NOT_DETECTED: say("ND"), ResultKind.UNREADABLE: say("unreadable")}


@dataclass(frozen=True)
class Parameter:
    mean: Evidence
    singles: Evidence
    load: Evidence | None

    @classmethod
    def of(cls, column: str, unit: str, own: list[Limit], load: dict[str, str], examine: Examine) -> Self:
        """Its means follow the rules of its `own` limits. `load` has the `flow` and `unit` of its loads."""
        geometric = [limit for limit in own if limit.statistic == GEOMETRIC]
        rule = next((limit.non_detects for limit in own if limit.non_detects), None)

        def report(statistic: str, **others: object) -> Evidence:
            settings = {"name": column, "column": column, "period": "month", "statistic": statistic}
            rules = {
                "unit": unit or None,
                "non_detects": rule,
                "complete": 1,
            }  # of the results that there are
            return examine(Limit.model_validate(settings | rules | others))

        try:
            loads = report(MEAN, **load) if load else None
        except ClearwellError:  # it is no concentration
            loads = None
        mean = report(GEOMETRIC, zero_as=geometric[0].zero_as) if geometric else report(MEAN)
        return cls(mean, report(MAX), loads)

    @property
    def name(self) -> str:
        return split_unit(self.mean.columns.results.name)[0]

    @property
    def remarks(self) -> list[Remark]:
        return self.mean.remarks + (self.load.remarks if self.load else [])

    def find_short_days(self, month: Periods, now: int) -> Iterator[tuple[int, float]]:
        """Each day that has fewer results than are usual on it, with its share of them."""
        days = _list_days(month)
        days = days[days.ends <= now]
        if len(days):
            coverage = Coverage.of(self.mean.columns.results, DAY)
            shares = coverage.measure(days, self.mean.are_in_force, days.ends).share
            yield from zip(days.starts[shares < 1].tolist(), shares[shares < 1].tolist(), strict=True)

    def show_days(self, days: Periods, now: int) -> list[Cell]:
        """A day's only sample is shown as it was reported."""
        means = find_figures(self.mean, days, now)
        cells = [show_range(means, row) for row in range(len(days))]
        results = self.singles.columns.results.without_lost()
        for row in np.flatnonzero(days.count(results.times) == 1).tolist():
            place = int(np.searchsorted(results.times, days.starts[row]))
            kind = ResultKind(results.kinds[place])
            cells[row] = _WITHOUT_FIGURE.get(kind) or show_range(results.values, place)
            if kind is ResultKind.ABOVE:
                cells[row] = mark(">", results.values.best[place])
        return cells


def list_parameters(limits: list[Evidence], examine: Examine) -> list[Parameter]:
    """The limits' own columns, and then the influents, flows and conditions that they use."""
    loads = [each for each in limits if each.limit.is_load and each.limit.unit]
    flows = {each.columns.flow.name: each.limit.flow for each in limits if each.columns.flow is not None}
    any_load = {}
    if len(flows) == 1:  # of several, none is known to be a parameter's
        any_load = {"flow": str(*flows.values()), "unit": loads[0].daily_unit if loads else "kg/d"}
    found: dict[str, Parameter] = {}
    for evidence in limits:
        results = evidence.columns.results
        if results.name not in found:
            own = [each for each in limits if each.columns.results.name == results.name]
            stated = (
                {"flow": str(each.limit.flow), "unit": each.daily_unit} for each in loads if each in own
            )
            rules, load = [each.limit for each in own], next(stated, any_load)
            found[results.name] = Parameter.of(evidence.limit.column, results.unit, rules, load, examine)
    for evidence in limits:
        limit, columns = evidence.limit, evidence.columns
        names = limit.removal_from, limit.flow, limit.condition and limit.condition.column
        for name, other in zip(names, (columns.influent, columns.flow, columns.condition), strict=True):
            if name and other is not None and other.name not in found:
                found[other.name] = Parameter.of(name, other.unit, [], {}, examine)
    return list(found.values())


def tabulate_month(parameters: list[Parameter], month: Periods, now: int) -> ReturnTable:
    header = [PARAMETER, UNIT, say_as("return", "Samples"), say_as("return", "Days"), COMPLETE, *SUMMARY]
    note = say("The minimum and maximum are of single samples. The mean is that of the days' values.")
    table = ReturnTable(say_as("return", "Parameters"), header, note=note)
    for each in parameters:
        judged = judge_periods(each.mean, month, now, np.minimum(month.ends, now))[0].row(0, named=True)
        table.rows.append(
            [
                say("{column}, geometric mean", column=each.name)
                if each.mean.limit.statistic == GEOMETRIC
                else each.name,
                each.mean.unit,
                show_count(judged["results"]),
                show_count(month.count(each.mean.counted.times)[0]),
                show_share(judged["completeness"]),
                show_range(each.singles.counted.summarize(Weighted.lowest, month)),
                show_range(find_figures(each.mean, month, now)),
                show_range(each.singles.counted.summarize(Weighted.highest, month)),
            ]
        )
    return table


def tabulate_loads(parameters: list[Parameter], month: Periods, now: int) -> ReturnTable:
    header = [PARAMETER, UNIT, *SUMMARY, say_as("return", "The month's mass"), UNIT]
    note = say("A load is a day's mass. In the month's mass, unsampled days count at the sampled days' mean.")
    table = ReturnTable(say_as("return", "Loads"), header, note=note, if_empty=say("No limit names a flow."))
    for each in parameters:
        if load := each.load:
            statistics = Weighted.lowest, Weighted.mean, Weighted.highest
            lowest, mean, highest = (load.counted.summarize(statistic, month) for statistic in statistics)
            days = count_days(load, Periods(month.starts, np.minimum(month.ends, now)))
            figures = lowest, mean, highest, Range(*map(np.multiply, mean, days))
            table.rows.append([each.name, load.unit, *map(show_range, figures), load.unit.rpartition("/")[0]])
    return table


def tabulate_days(parameters: list[Parameter], month: Periods, now: int) -> ReturnTable:
    days = _list_days(month)
    columns: dict[str, list[Cell]] = {say("Date"): [show_day(start) for start in days.starts]}
    for each in parameters:
        columns[add_unit(each.name, each.mean.unit)] = each.show_days(days, now)
        if each.load:
            loads = find_figures(each.load, days, now)
            columns[add_unit(say("{column} load", column=each.name), each.load.unit)] = [
                show_range(loads, row) for row in range(len(days))
            ]
    return ReturnTable(
        say_as("return", "Daily values"),
        list(columns),
        [list(row) for row in zip(*columns.values(), strict=True)],
    )


def _list_days(month: Periods) -> Periods:
    return Periods.around(np.arange(month.starts[0], month.ends[0], DAY), DAY)
