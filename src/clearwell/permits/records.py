"""What one limit is judged on, whether it comes from files or from the live service."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self
from weakref import WeakKeyDictionary

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.permits.permit import TOTAL, Limit
from clearwell.permits.projection.estimates import Estimates
from clearwell.permits.results import Results
from clearwell.records import Column, Context, Table
from clearwell.records.column_names import split_unit
from clearwell.records.merge import convert_column
from clearwell.records.units import find_conversion, find_load_factor

if TYPE_CHECKING:  # a permit without sensors starts in half the time without their libraries
    from clearwell.permits.sensors import Doubts

_RESULTS = WeakKeyDictionary[Column, dict[str, Results]]()  # by unit: limits share their columns


@dataclass(frozen=True)
class LimitRecords:
    """`estimates` and `doubts` are those of a sensor of the limit's column."""

    table: Table
    estimates: Estimates | None = None
    doubts: "Doubts | None" = None
    meanings: Mapping[str, Column] = field(default_factory=dict)  # of names that the table may not know
    blind_spot: str = ""  # why they may not show how things stand now, as when a probe is dead

    def column(self, name: str) -> Column:
        return self.meanings.get(name) or self.table.column(name)


Gather = Callable[[Limit], LimitRecords]  # with nothing from the moment of the assessment on


@dataclass(frozen=True)
class LimitColumns:
    """The results of each column that a limit names, in units that fit together."""

    results: Results  # in the limit's unit, unless that is a load's
    flow: Results | None
    condition: Results | None
    influent: Results | None
    load_factor: float  # from a concentration times a flow to the mass of 24 hours

    @classmethod
    def read(cls, limit: Limit, records: LimitRecords) -> Self:
        results = _read(records, limit.column, needs_unit=not (limit.unit or limit.removal_from))
        flow = _read(records, limit.flow) if limit.flow else None
        condition = _read(records, limit.condition.column, needs_unit=True) if limit.condition else None
        influent = _convert(_read(records, limit.removal_from), results.unit) if limit.removal_from else None
        unit = f"{limit.unit}/d" if limit.statistic == TOTAL else limit.unit
        if unit and limit.is_load and flow is not None:
            return cls(results, flow, condition, influent, find_load_factor(results.unit, flow.unit, unit))
        if limit.statistic == TOTAL and not results.unit:
            raise ClearwellError(
                say('"{column}" has no unit. For a total, write it after its name.', column=results.name)
            )
        return cls(_convert(results, unit or ""), flow, condition, influent, 1.0)


def cut_table(table: Table, now: int) -> Table:
    """`table` with nothing from `now` on. A mean that ends at `now` is of the time before it."""
    ends = (np.searchsorted(each.times, now, "right" if each.period else "left") for each in table.columns)
    columns = (column.select(slice(end)) for column, end in zip(table.columns, ends, strict=True))
    return replace(table, columns=tuple(_cut_strays(column, now) for column in columns))


def _cut_strays(column: Column, now: int) -> Column:
    strays = column.strays
    return replace(column, strays=strays.select(strays.times - strays.period < now)) if strays else column


def _read(records: LimitRecords, name: str, *, needs_unit: bool = False) -> Results:
    """In the unit that `name` gives, which is also that of a column whose header gives none.

    With `needs_unit`, a bare number is to be compared with it.
    """
    column, (bare, unit) = records.column(name), split_unit(name)
    if unit and column.unit:
        column = convert_column(column, unit, Context())
    elif needs_unit and column.rescaled:
        raise ClearwellError(
            say(
                '"{column}" comes in more than one unit. Write the one that the permit means after its name, '
                'as in "{example}".',
                column=name,
                example=f"{bare} ({column.unit})",
            )
        )
    known, unit = _RESULTS.setdefault(column, {}), column.unit or unit
    if unit not in known:
        known[unit] = Results.of_column(column, unit)
    return known[unit]


def _convert(results: Results, unit: str) -> Results:
    """Results with no unit are taken to be in `unit`, unless that is a load's: they may be concentrations."""
    if not unit:
        return results
    if not results.unit and find_conversion(unit, "kg/d"):
        raise ClearwellError(
            say(
                '"{column}" has no unit, so it may not be in {unit}. Write its unit after its name. '
                "For a load from a concentration, give the flow too.",
                column=results.name,
                unit=unit,
            )
        )
    conversion = find_conversion(results.unit, unit)
    if conversion is None:
        raise ClearwellError(
            say(
                '"{column}" cannot be converted from {own} to {unit}. '
                'For a load, give the flow, and a statistic such as "mean".',
                column=results.name,
                own=results.unit,
                unit=unit,
            )
        )
    return results.convert(conversion, unit)
