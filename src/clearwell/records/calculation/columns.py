"""A table's calculated columns: adding them, and tracing them back to what was measured."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say
from clearwell.messages import locate
from clearwell.records.calculation.calculate import calculate
from clearwell.records.column_names import key, split_unit, stem
from clearwell.records.formula import Formula
from clearwell.records.table import Column, Table
from clearwell.records.units import same_unit
from clearwell.timeutils import FOREVER


def add_calculated(table: Table, formula: Formula) -> Table:
    """`table` with the formula's column, in the place of any that has its name."""
    table = _state_units(table, formula)
    parts = find_parts(table, formula)
    last = max(int(column.times[-1]) for column in table.columns if len(column.times))
    column = calculate(formula, parts, timed=table.timed, until=last)
    rows = parts[formula.parts[0]].times
    if all(part.times is rows for part in parts.values()) and np.isin(column.times, rows).all():
        column = column.spread(rows)  # columns of the same rows share them
    others = [each for each in table.columns if key(each.name) != key(formula.name)]
    decisions = dict.fromkeys([*table.decisions, locate(table.source, _describe(formula, parts, column))])
    return replace(table, columns=(*others, column), decisions=tuple(decisions))


def find_parts(table: Table, formula: Formula) -> dict[str, Column]:
    """The column for each name in the formula: a measured one, or one that an earlier formula gives."""
    formulas = table.conventions.calc
    later = formulas[formulas.index(formula) :] if formula in formulas else (formula,)
    names = {key(each.name) for each in later}
    earlier = replace(table, columns=tuple(each for each in table.columns if key(each.name) not in names))
    parts = {}
    for name in formula.parts:
        try:
            parts[name] = earlier.column(name)
        except ClearwellError as error:
            if key(name) in names or stem(name) in {stem(each.name) for each in later}:
                advice = say("A formula can use only measured columns, and those of the formulas before it.")
                raise formula.error(formula.place(name), advice) from None
            raise formula.error(formula.place(name), str(error)) from None
    return parts


def find_formula(table: Table, column: Column) -> Formula | None:
    """The formula that gave `column`, if it was calculated from others in `table`."""
    for formula in table.conventions.calc:
        if formula.name == column.name:
            try:
                find_parts(table, formula)
            except ClearwellError:
                return None
            return formula
    return None


def resolve_formulas(table: Table, columns: Iterable[Column]) -> list[Formula]:
    """The formulas that `columns` need, each after those of its parts, and with its parts' whole names."""
    needed, formulas = set(columns), []
    for formula in reversed(table.conventions.calc):
        if any(column.name == formula.name and find_formula(table, column) for column in needed):
            parts = find_parts(table, formula)
            needed.update(parts.values())
            formulas.append(formula.rename({name: part.name for name, part in parts.items()}))
    return formulas[::-1]


def trace_parts(table: Table, column: Column) -> dict[Column, int]:
    """The measured columns that `column` comes from, each with the age of its newest reading in a value.

    A measured column comes from itself.
    """
    lags = {column.name: 0}
    for formula in reversed(resolve_formulas(table, [column])):
        own = lags.pop(formula.name)
        for part in formula.parts:
            lags[part] = min(lags.get(part, FOREVER), own + formula.lag(part))
    return {table.column(name): lag for name, lag in lags.items()}


def check_names(table: Table, formula: Formula) -> None:
    """Refuse a name that could not be told from a column's, and a part that is written in another unit."""
    for column in table.columns:
        if stem(column.name) == stem(formula.name) and same_unit(column.unit, formula.unit):
            raise formula.error(
                0,
                say(
                    '{table} already has a column "{column}". Choose another name.',
                    table=table.source,
                    column=column.name,
                ),
            )
    for name, part in find_parts(table, formula).items():
        bare, unit = split_unit(name)
        if not same_unit(unit, part.unit):
            message = say(
                "That column is in {unit}, not {given}. Write [{name}] or [{bare}].",
                unit=part.unit,
                given=unit,
                name=part.name,
                bare=bare,
            )
            raise formula.error(formula.place(name), message)


def _state_units(table: Table, formula: Formula) -> Table:
    """A column whose header has no unit is in the one that the formula gives it, as in [Flow (m3/h)]."""
    stated = {
        part: replace(part, unit=unit)
        for name, part in find_parts(table, formula).items()
        if (unit := split_unit(name)[1]) and not part.unit
    }
    return replace(table, columns=tuple(stated.get(column, column) for column in table.columns))


def _describe(formula: Formula, parts: dict[str, Column], column: Column) -> str:
    resolved = formula.rename({name: part.name for name, part in parts.items()})
    sentences = [
        say('"{column}" is calculated as {formula}.', column=formula.name, formula=resolved.arithmetic)
    ]
    if formula.unit and (bare := [part.name for part in parts.values() if not part.unit]):
        sentences.append(
            say('"{part}" has no unit, so check that this gives {unit}.', part=bare[0], unit=formula.unit)
        )
    if not len(column.present().times):
        sentences.append(say("Its parts never have sound readings at the same time, or it divides by zero."))
    return join_sentences(*sentences)
