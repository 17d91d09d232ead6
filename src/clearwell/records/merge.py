"""Rows into time order, and tables into one: periods are stacked, and measurements set side by side."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import polars as pl

from clearwell.arrays import Ints
from clearwell.language import say, say_count
from clearwell.records.column_names import distinct, key, stem
from clearwell.records.context import Context
from clearwell.records.name_clashes import prefix_clashing_names
from clearwell.records.table import Column, Flag, Table, join_strays, unite_times
from clearwell.records.units import find_conversion, same_unit
from clearwell.timegrid import find_starts
from clearwell.timeutils import format_time


def sort_by_time(columns: list[Column], context: Context) -> list[Column]:
    """Columns of the same rows, oldest first."""
    if not columns or (columns[0].times[1:] >= columns[0].times[:-1]).all():
        return columns
    context.note(say("its rows are put in time order."))
    order = np.argsort(columns[0].times, kind="stable")
    times = columns[0].times[order]
    return [replace(column.select(order), times=times) for column in columns]


def average_repeats(columns: list[Column], context: Context) -> list[Column]:
    """Columns of the same rows in time order, with the mean of the values at each time that repeats."""
    times = columns[0].times
    if not _note_repeats(times, context):
        return [column.merge_samples() if column.flags.any() else column for column in columns]
    once = times[find_starts(times)]
    return [replace(column.merge_samples(), times=once) for column in columns]


def _note_repeats(times: Ints, context: Context) -> bool:
    repeats = np.flatnonzero(times[1:] == times[:-1])
    if len(repeats):
        context.note(
            say_count(
                "rows of one time are samples, and a sensor takes their mean: {count} repeat, first at "
                "{time}.",
                "rows of one time are samples, and a sensor takes their mean: {count} repeats, first at "
                "{time}.",
                len(repeats),
                time=format_time(times[repeats[0]]),
            )
        )
    return bool(len(repeats))


def merge_tables(tables: Sequence[Table], files: Sequence[int], context: Context) -> tuple[Column, ...]:
    """The columns of tables that all have times, or that all have none. A table's `source` labels it.

    `files` numbers the file that each comes from.
    """
    if len(tables) == 1:
        return tables[0].columns
    tables = prefix_clashing_names(tables, context) if tables[0].timed else _renumber_rows(tables, context)
    file_of = {c: file for file, table in zip(files, tables, strict=True) for c in table.columns}
    columns = [
        stack_columns([pool_samples([*own], context) for _, own in groupby(group, file_of.get)], context)
        for group in _group_columns(tables)
    ]
    if not tables[0].timed:
        rows = np.arange(max(int(column.times[-1]) for column in columns) + 1)
        columns = [column.spread(rows) for column in columns]
    counts = Counter(column.name for column in columns)
    return share_times(
        [replace(c, name=f"{c.name} ({c.unit})") if c.unit and counts[c.name] > 1 else c for c in columns]
    )


def share_times(columns: list[Column]) -> tuple[Column, ...]:
    """The columns under distinct names. Neighbours that were read at the same times share one array."""
    result: list[Column] = []
    for column, name in zip(columns, distinct([column.name for column in columns]), strict=True):
        before = result[-1].times if result else column.times
        shared = before is column.times or np.array_equal(before, column.times)
        result.append(replace(column, name=name, times=before if shared else column.times))
    return tuple(result)


def _group_columns(tables: Sequence[Table]) -> list[list[Column]]:
    """The columns of each measurement, in order of appearance. A table gives each at most one."""
    by_stem: dict[str, list[list[Column]]] = defaultdict(list)
    groups: list[list[Column]] = []
    for table in tables:
        taken: set[int] = set()
        for column in table.columns:
            namesakes = by_stem[stem(column.name)]
            free = [g for g in namesakes if id(g) not in taken and find_conversion(column.unit, g[0].unit)]
            group = max(free, key=lambda g: _rank_likeness(g[0], column), default=[])
            if not group:
                namesakes.append(group)
                groups.append(group)
            group.append(column)
            taken.add(id(group))
    return groups


def _rank_likeness(a: Column, b: Column) -> tuple[bool, bool]:
    return same_unit(a.unit, b.unit), key(a.name) == key(b.name)


def convert_column(column: Column, unit: str, context: Context) -> Column:
    """The column in `unit`. Without a unit on either side, it stays as it is."""
    if same_unit(column.unit, unit):
        return column
    conversion = find_conversion(column.unit, unit)
    names = {"column": column.name, "old": column.unit, "new": unit}
    if conversion is None:
        raise context.error(say('"{column}" is in {old}, which cannot be converted to {new}.', **names))
    context.note(say('"{column}" is converted from {old} to {new}.', **names))
    rescaled = column.rescaled or not np.isclose(conversion.apply(1.0), 1)
    values = conversion.apply(column.values)
    originals = column.originals
    if originals:
        floors = None if originals.floors is None else conversion.apply(originals.floors)
        originals = replace(originals, numbers=conversion.apply(originals.numbers), floors=floors)
    strays = column.strays and replace(column.strays, numbers=conversion.apply(column.strays.numbers))
    return replace(column, values=values, unit=unit, rescaled=rescaled, originals=originals, strays=strays)


def _to_one_unit(group: list[Column], context: Context) -> tuple[list[Column], str, bool]:
    """The columns in the first unit that any gives, that unit, and whether any was rescaled."""
    unit = next((column.unit for column in group if column.unit), "")
    group = [convert_column(column, unit, context) for column in group]
    return group, unit, any(column.rescaled for column in group)


def _renumber_rows(tables: Sequence[Table], context: Context) -> list[Table]:
    """Tables without times go end to end, but one that repeats earlier rows adds none of them again."""
    shared = sorted(set.intersection(*(set(map(stem, table.names)) for table in tables)))
    seen: dict[tuple[int, int], int] = {}  # the row that has each mark
    moved, count = [], 0
    for table in tables:
        rows = np.full(len(table.columns[0].times), -1)
        marks = _mark_rows(table, shared) if len(shared) > 1 else []
        known = {mark: row for row, mark in enumerate(marks) if mark in seen}
        if 2 * len({values for values, _ in known}) > min(len(rows), count):  # fewer may agree by chance
            context.note(
                say_count(
                    '"{table}" repeats {count} row, which counts once.',
                    '"{table}" repeats {count} rows, which count once.',
                    len(known),
                    table=table.source,
                )
            )
            rows[list(known.values())] = [seen[mark] for mark in known]
        new = np.flatnonzero(rows < 0)
        rows[new], count = count + np.arange(len(new)), count + len(new)
        seen.update(zip(marks, rows.tolist(), strict=False))
        moved.append(replace(table, columns=tuple(_move(column, rows) for column in table.columns)))
    return moved


def _mark_rows(table: Table, stems: list[str]) -> list[tuple[int, int]]:
    """For each row, a hash of its values in these columns, and how many rows before it have the same."""
    values = {stem(column.name): column.values for column in table.columns}
    hashes = pl.DataFrame({"hash": pl.DataFrame({name: values[name] for name in stems}).hash_rows()})
    return hashes.with_columns(earlier=pl.int_range(pl.len()).over("hash")).rows()


def _move(column: Column, rows: Ints) -> Column:
    """A column without times, with its cells in these `rows`."""
    originals = column.originals and replace(column.originals, times=rows[column.originals.times])
    originals = originals and originals.select(np.argsort(originals.times))
    return replace(column, times=rows, originals=originals).select(np.argsort(rows))


def pool_samples(group: list[Column], context: Context) -> Column:
    """One column from several of one file. Different results of one time are samples, and each is kept."""
    times = unite_times(column.times for column in group) if len(group) > 1 else group[0].times
    if len(times) == sum(len(column.times) for column in group):
        return stack_columns(group, context)
    group, unit, rescaled = _to_one_unit(group, context)
    results = [column.reported() for column in group]
    every = results[0].joined_with(*results[1:])
    order = np.argsort(np.concatenate([each.times for each in results]), kind="stable")
    parts = np.repeat(np.arange(len(group)), [len(each.times) for each in results])[order]
    alike = {"time": every.times, "number": every.numbers.astype(np.float32), "flag": every.flags}
    first = pl.DataFrame(alike | {"part": parts}).select(pl.first("part").over(*alike)).to_series()
    every = every.select(first.to_numpy() == parts)  # the same result in two sheets or units is one
    _note_repeats(every.times, context)
    pooled = every.to_column(group[0].name, unit).spread(times)
    return replace(pooled, rescaled=rescaled, strays=join_strays(group))


def stack_columns(group: list[Column], context: Context) -> Column:
    """One column from several. Where they share a time, the last that has a value gives it."""
    if len(group) == 1:
        return group[0]
    group, unit, rescaled = _to_one_unit(group, context)
    whole = replace(group[0].followed_by(*group[1:]), unit=unit, rescaled=rescaled)
    if (whole.times[1:] > whole.times[:-1]).all():
        return whole
    given = ~np.isnan(whole.values) | (whole.flags != Flag.MEASURED)
    whole = whole.select(np.lexsort((given, whole.times)))
    again = whole.times[1:] == whole.times[:-1]
    changed = np.flatnonzero(again & (np.abs(np.diff(whole.values)) > 0))
    if len(changed):
        context.note(
            say_count(
                '"{column}" has another value in a later file or column at {count} time, first at {time}. '
                "The later one is taken.",
                '"{column}" has another value in a later file or column at {count} times, first at {time}. '
                "The later one is taken.",
                len(changed),
                column=whole.name,
                time=format_time(whole.times[changed[0]]),
            )
        )
    return whole.select(np.append(~again, True))
