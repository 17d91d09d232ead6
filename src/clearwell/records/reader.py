"""Files and frames to one table."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tzlocal

from clearwell.errors import ClearwellError
from clearwell.language import ENGLISH, join_items, join_sentences, say, say_as, say_count, translate
from clearwell.messages import format_whole, list_names
from clearwell.progress import stage
from clearwell.records.account import Account, describe_omissions
from clearwell.records.amendments import amend, amend_strictly
from clearwell.records.column_names import find_name, match_name
from clearwell.records.context import MAX_COLUMNS, MEASUREMENTS, Context
from clearwell.records.conventions import (
    NO_COLUMN,
    Exclusions,
    FileConventions,
    Formulas,
    Layout,
    Names,
    Renamings,
)
from clearwell.records.cross_reading import (
    learn_conventions,
    pass_new_year,
    remember_date_orders,
    settle_ambiguities,
    with_own_order,
)
from clearwell.records.merge import merge_tables
from clearwell.records.parts import FoundTable, choose_tables
from clearwell.records.sources import Loaded, Source, find_tables, settle_layout
from clearwell.records.table import Column, DetectionLimit, Flag, Table, resolve_non_detects
from clearwell.timeutils import YEARS, zone

_LOCK_PREFIX = "~$"
_MAX_NAMED_FILES = 3


def read(
    *sources: Any,
    time: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    year: int | None = None,
    header: int | str | None = None,
    place: Names = None,
    test: Names = None,
    result: str | None = None,
    unit: str | None = None,
    exclude: Exclusions = None,
    same: Renamings = None,
    calc: Formulas = None,
    conventions: FileConventions | None = None,
) -> Table:
    """Read paths, pandas or polars frames and tables into one table. An ordinary file needs no option.

    `time` names the time column, or is "none". `year` is that of the first date, for dates that give none.
    `header` is the number of the row of names, or the text of one of its cells. `place`, `test`, `result` and
    `unit` name the columns of a table with a row for each result, and `place` may be "none".
    A file that needs options of its own is given as `Source(path, day_first=True)`.
    `exclude` leaves out periods, as in "2024-03-01..2024-03-10" or "COD=2024-03-01..2024-03-10: fouled".
    `same` joins the two names of a renamed tag, as in "FIT101=Flow".
    `calc` adds a column, as in "Load (kg/d) = [Flow] * [TN in]". These three take one text or several.
    `conventions` come from a table read earlier, and settle only what these files and options leave open.
    """
    if len(sources) == 1 and isinstance(sources[0], list | tuple):
        sources = tuple(sources[0])
    if not sources:
        raise ClearwellError(say("There is nothing to read. Name at least one file."))
    given = FileConventions().adding(exclude=exclude, same=same, calc=calc)
    conventions = (
        conventions
        or next((s.conventions for s in sources if isinstance(s, Table)), None)
        or FileConventions(timezone or local_zone())
    )
    conventions = replace(conventions, timezone=zone(timezone or conventions.timezone).key)
    if len(sources) == 1 and isinstance(sources[0], Table):
        done = sources[0].conventions
        own = replace(conventions, exclude=done.exclude, same=done.same, calc=done.calc)
        table = replace(sources[0], conventions=own)
    else:
        files = [source if isinstance(source, Source) else Source(source) for source in sources]
        unamended = replace(conventions, exclude=(), same=(), calc=())
        layout = Layout.of_options(header, place, test, result, unit)
        table = _read_files(files, Context(time, sheet, encoding, day_first, year, layout, unamended))
    return amend_strictly(amend(table, conventions), given)


def _read_files(sources: list[Source], shared: Context) -> Table:
    locks = [name for source in sources if (name := _name_source(source)).startswith(_LOCK_PREFIX)]
    sources = [source for source in sources if _name_source(source) not in locks] or sources
    whole = shared.at(_describe_files([_name_source(source) for source in sources]))
    if locks:
        whole.note(
            say("passed over {files}, which Excel keeps while a workbook is open.", files=list_names(locks))
        )
    files = [_make_context(source, whole, alone=len(sources) == 1) for source in sources]
    with stage(say_as("stage", "Reading"), len(sources)) as advance:
        found = []
        for source, file in zip(sources, files, strict=True):
            found.append(_read_parts(source.data, file))
            advance(1)
    everything = [part for parts in found for part in parts]
    settle_ambiguities(found, shared.conventions)
    pass_new_year(everything)
    _check_options(files, found, whole)
    kept = [choose_tables(parts, file) for file, parts in zip(files, found, strict=True)]
    timed = any(parts[0].timed for parts in kept)
    contexts = []
    for file, parts in zip(files, kept, strict=True):
        if timed and not parts[0].timed:
            raise file.error(
                say("it has no time column, so it cannot be joined with the rest. Name one with {--time}.")
            )
        contexts += [file, *(part.context for part in parts)]
    numbers, tables = zip(*((k, part.table) for k, parts in enumerate(kept) for part in parts), strict=True)
    columns = tuple(_with_non_detects(column, whole) for column in merge_tables(tables, numbers, whole))
    whole.check_limit(len(columns), MAX_COLUMNS, MEASUREMENTS)
    conventions = remember_date_orders(shared.conventions, everything)
    if shared.day_first is not None:
        conventions = replace(conventions, day_first=shared.day_first)
    if not timed:  # so a later file keeps its rows as they stand, even if it has dates
        conventions = replace(conventions, time=NO_COLUMN)
    conventions = learn_conventions(conventions, contexts).remembering(p.context.layout for p in everything)
    account = Account.of_all(account for context in contexts for account in context.accounts)
    decisions = dict.fromkeys(decision for context in (*contexts, whole) for decision in context.decisions)
    told = tuple(decisions | dict.fromkeys(describe_omissions(account.omissions)))
    return Table(columns, timed, whole.place, conventions, told, account)


def _make_context(source: Source, whole: Context, *, alone: bool) -> Context:
    file = whole.at(_name_source(source))
    file = replace(file, alone=alone or source.day_first is not None, **source.options)
    if file.year is not None and file.year not in YEARS:
        raise ClearwellError(
            say(
                "{--year}: {year} is not between {first} and {last}.",
                year=file.year,
                first=YEARS[0],
                last=YEARS[-1],
            )
        )
    return file


def _read_parts(source: Any, file: Context) -> list[FoundTable]:
    label = Path(translate(file.place, ENGLISH)).stem  # it may go into the names of columns
    if isinstance(source, Table):
        file.decisions.extend(source.decisions)
        file.accounts.append(source.account)
        own = file.at(file.place)
        return [FoundTable(own, label, source.names, 0, own, table=replace(source, source=label))]
    parts = []
    for raw, own in find_tables(source, file):
        names = [column.name for column in raw.columns]
        part = FoundTable(
            own, label if own.place == file.place else raw.source.name, names, len(raw.rows), own, raw
        )
        conventions = with_own_order(file.conventions, file.conventions.date_orders, names)
        part.read(conventions=conventions, layout=settle_layout(raw, own))
        parts.append(part)
    if len(parts) == 1 and not parts[0].unsettled:  # its cells take much memory
        parts[0].raw = None
    return parts


def _check_options(files: list[Context], found: list[list[FoundTable]], whole: Context) -> None:
    """Refuse a header or a column that was named, and that no table has."""
    parts = [part for parts in found for part in parts]
    for header in {file.layout.header for file in files} - {part.context.layout.header for part in parts}:
        if header:
            raise whole.error(
                say('{--header} "{header}" is no row of names with results beneath it.', header=header)
            )
    names = list(dict.fromkeys(name for part in parts for name in part.names))
    for file in files if parts else ():
        for name in replace(file.layout, time=file.time).columns:
            if not any(find_name(name, part.names) for part in parts):
                match_name(name, names, whole.place)


def local_zone() -> str:
    """The name of this machine's time zone."""
    try:
        return tzlocal.get_localzone_name() or "UTC"
    except (LookupError, ValueError, OSError) as error:
        raise ClearwellError(
            say("This machine's time zone is unclear. Give the plant's with {--timezone}.")
        ) from error


def _name_source(source: Source) -> str:
    match source.data:
        case _ if source.name:
            return source.name
        case Table(source=name) | Loaded(name=name):
            return name
        case str() | os.PathLike() as path:
            return Path(path).name or str(path)
    return say("the frame")


def _describe_files(places: list[str]) -> str:
    if len(places) <= _MAX_NAMED_FILES:
        return join_items(places)
    return say("{first} and {count} more files", first=places[0], count=len(places) - 1)


def _with_non_detects(column: Column, context: Context) -> Column:
    if not column.flags.any():
        return column
    column = resolve_non_detects(column, DetectionLimit())[0]
    _, below, bare, above, _ = np.bincount(column.flags, minlength=len(Flag)).tolist()
    unknown = int(np.isnan(column.values[column.flags == Flag.NOT_DETECTED]).sum())
    name = list_names([column.name])
    if below + bare:
        halved = say_count(
            "{column} has {count} non-detect, taken as half the limit.",
            "{column} has {count} non-detects, taken as half the limit.",
            below + bare,
            column=name,
        )
        blank = say(
            "With no limit or earlier value to go by, {count} stay blank.", count=format_whole(unknown)
        )
        context.note(join_sentences(halved, blank if unknown else ""))
    if above:
        context.note(
            say_count(
                "{column} has {count} value above its range, kept as lower bounds.",
                "{column} has {count} values above its range, kept as lower bounds.",
                above,
                column=name,
            )
        )
    return column
