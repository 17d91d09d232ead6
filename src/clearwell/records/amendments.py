"""What only the engineer knows, applied to a table: renamed tags, periods not to be used, and formulas."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from clearwell.arrays import Bools, Ints
from clearwell.errors import ClearwellError
from clearwell.language import say, say_count
from clearwell.messages import list_names
from clearwell.records.calculation.columns import add_calculated, check_names, find_formula
from clearwell.records.column_names import find_name, split_unit
from clearwell.records.context import Context
from clearwell.records.conventions import Exclusion, FileConventions, Renaming
from clearwell.records.merge import convert_column, stack_columns
from clearwell.records.table import Column, Table


def amend(table: Table, conventions: FileConventions) -> Table:
    """`table` with the exclusions, renamings and formulas of `conventions` that it does not have yet.

    A formula that the table cannot give is passed over, since a later file may hold only some of its parts.
    """
    done = table.conventions
    wanted = done.adding(exclude=conventions.exclude, same=conventions.same, calc=conventions.calc)
    if wanted == done:
        return table
    context = Context(place=table.source)
    table = replace(table, conventions=wanted)
    for renaming in wanted.same[len(done.same) :]:
        table = _rename(table, renaming, context)
    for exclusion in wanted.exclude[len(done.exclude) :]:
        table = _exclude(table, exclusion, context)
    table = replace(table, decisions=(*table.decisions, *context.decisions))
    for formula in wanted.calc:  # all of them, since their parts may have changed
        with suppress(ClearwellError):
            table = add_calculated(table, formula)
    return table


def amend_strictly(table: Table, given: FileConventions) -> Table:
    """As `amend`, but refuse what does not fit the table. What a sensor remembers need not fit."""
    table = amend(table, replace(given, calc=()))
    for formula in table.conventions.adding(calc=given.calc).calc[len(table.conventions.calc) :]:
        check_names(table, formula)
        table = add_calculated(replace(table, conventions=table.conventions.adding(calc=formula)), formula)
    for name in [each.new for each in given.same] + [each.column for each in given.exclude if each.column]:
        column = table.column(name)  # raises, with a suggestion
        if own := find_formula(table, column):
            raise ClearwellError(
                say(
                    '"{column}" is calculated from {parts}. Exclude or rename those.',
                    column=column.name,
                    parts=list_names(own.parts),
                )
            )
    return table


def apply_exclusions(column: Column, conventions: FileConventions) -> Column:
    """As `amend` excludes, for readings that come one column at a time."""
    name = conventions.current_name(column.name)
    for exclusion in conventions.exclude:
        if not exclusion.column:
            column = column.select(~_find_inside(column, exclusion))
        elif find_name(conventions.current_name(exclusion.column), [name]):
            column = column.blanked(_find_inside(column, exclusion))
    return column


def _rename(table: Table, renaming: Renaming, context: Context) -> Table:
    """The old column under the new name, joined to the new column if the table has both."""
    columns = dict(zip(table.names, table.columns, strict=True))
    old = columns.get(find_name(renaming.old, list(columns), table.source) or "")
    others = [name for name, column in columns.items() if column is not old]
    new = columns.get(find_name(renaming.new, others, table.source) or "")
    for column, name in (old, renaming.old), (new, renaming.new):
        if column and not column.unit:  # it is in the unit that the renaming gives its name
            columns[column.name] = replace(column, unit=split_unit(name)[1])
    old, new = old and columns[old.name], new and columns[new.name]
    if old is None:
        if new:
            context.note(
                say('no column is named "{old}", and "{new}" stands for it.', old=renaming.old, new=new.name)
            )
        return replace(table, columns=tuple(columns.values()))
    name, unit = (new.name, new.unit) if new else (renaming.new, split_unit(renaming.new)[1])
    context.note(say('"{old}" is taken as "{new}".', old=old.name, new=name))
    renamed = replace(convert_column(old, unit, context), name=name, unit=unit or old.unit)
    columns[old.name] = stack_columns([renamed, new], context) if new else renamed
    return replace(table, columns=tuple(column for column in columns.values() if column is not new))


def _exclude(table: Table, exclusion: Exclusion, context: Context) -> Table:
    if not table.timed:
        raise context.error(
            say("it has no times, so {--exclude} cannot name a period. Delete those rows instead.")
        )
    chosen = table.find(exclusion.column) if exclusion.column else None
    if exclusion.column and chosen is None:
        return table
    count = 0
    columns = []
    shortened: dict[int, Ints] = {}  # columns that shared their times still do
    for column in table.columns:
        inside = _find_inside(column, exclusion)
        if chosen in (None, column):
            count += int(np.count_nonzero(~np.isnan(column.values[inside])))
        if chosen is None:
            rest = column.select(~inside)
            columns.append(replace(rest, times=shortened.setdefault(id(column.times), rest.times)))
        else:
            columns.append(column.blanked(inside) if column is chosen else column)
    if not any(len(column.times) for column in columns):
        raise context.error(say("all its rows lie in {period}, which is excluded.", period=exclusion.period))
    what = list_names([chosen.name]) if chosen else say("every column")
    period = f"{exclusion.period} ({exclusion.reason})" if exclusion.reason else exclusion.period
    context.note(
        say_count(
            "{columns} is excluded for {period}: {count} reading.",
            "{columns} is excluded for {period}: {count} readings.",
            count,
            columns=what,
            period=period,
        )
    )
    return replace(table, columns=tuple(columns))


def _find_inside(column: Column, exclusion: Exclusion) -> Bools:
    return (column.times >= exclusion.first) & (column.times <= exclusion.last)
