"""Tables in which a row says what it measured: a historian's tags, or a laboratory's sampling points."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from clearwell.arrays import Ints
from clearwell.language import say, say_as
from clearwell.messages import list_names
from clearwell.records.account import Reason
from clearwell.records.cells.number import read_value
from clearwell.records.cells.quality_flag import QualityFlag
from clearwell.records.cells.sheet import CellType, Places, RawColumn, RawTable, factorize
from clearwell.records.column_names import fold, split_unit
from clearwell.records.context import MAX_COLUMNS, MEASUREMENTS, Context
from clearwell.records.keywords import IDENTIFIER, SAMPLE_TYPE, TAG, name_matches
from clearwell.records.layout.long_roles import Roles, find_detection_limit, find_roles, find_twins
from clearwell.records.table import Flag
from clearwell.records.units import find_conversion
from clearwell.records.values.status_columns import find_subject

_MAX_UNITS = 20  # of one tag
_LOGGER_MESSAGE = re.compile(r"^\$\w+\$$")  # as WinCC's $RT_OFF$
_CONTROL_SAMPLE = r"(?i)\b(?:blank|spike)\b|空白|加标"


class _UnitRows(NamedTuple):
    """Those of a tag's rows that are in one unit."""

    unit: str
    rows: Ints
    suffix: str = ""  # of the name, where the tag's units cannot all be converted to one


def split_long_form(raw: RawTable, times: Ints, context: Context) -> Iterator[tuple[RawTable, Ints]]:
    """One table for each tag or place and unit, with its times and under its name. A wide one stays whole."""
    raw, times = _without_control_samples(raw, times, context)
    roles = find_roles(raw, times, context)
    if roles is None:
        yield raw, times
        return
    named = raw.only([*roles.keys, *filter(None, [roles.unit])])
    rest = raw.only(c for c in raw.columns if all(c.name != other.name for other in named.columns))
    kept = [column for column in rest.columns if column in roles.statuses or _is_measured(column, roles)]
    if roles.keys:
        names = [column.name for column in roles.keys]
        context.note(say("each row's {columns} says what it measured.", columns=list_names(names)))
        context.learned["split_by"] = "\n".join(names)
    if roles.value:
        names = [column.name for column in (roles.value, roles.unit) if column]
        context.note(say("values are taken from {columns}.", columns=list_names(names)))

    labels, places = _label_rows(roles.keys, len(times), context)
    context.check_limit(len(labels) * max(1, len(kept) - len(roles.statuses)), MAX_COLUMNS, MEASUREMENTS)
    order = np.argsort(places, kind="stable")
    split = np.split(order, np.cumsum(np.bincount(places))[:-1])
    groups = {label: rows for label, rows in zip(labels, split, strict=False) if len(rows)}
    if roles.keys and "" in groups:
        context.mark(rest.only(kept), Reason.NO_NAME, groups.pop(""))
    for label in [label for label in groups if _LOGGER_MESSAGE.search(label)]:
        context.mark(raw, Reason.CONTROL, groups.pop(label))
    context.mark(named)
    value, units = _gather_results(rest, roles, context)
    table = raw.only(value if value and column is roles.value else column for column in kept)
    read = {number for column in table.columns for number in column.numbers}
    context.mark(rest.only(column for column in rest.columns if column.numbers[0] not in read), Reason.DETAIL)
    for label, rows in groups.items():
        for unit, some, suffix in _split_by_unit(units, rows, label, context):
            part = table.select(some)
            columns = (
                _name_column(column, original, roles, (label or original.name) + suffix, unit)
                for column, original in zip(part.columns, kept, strict=True)
            )
            yield part.only(columns), times[some]


def _is_measured(column: RawColumn, roles: Roles) -> bool:
    if roles.value:
        return column is roles.value
    return column.kind is not CellType.TEXT and not name_matches(column.name, IDENTIFIER)


def _name_column(column: RawColumn, original: RawColumn, roles: Roles, label: str, unit: str) -> RawColumn:
    if original is roles.value:
        return replace(column, name=label, unit=unit or split_unit(label)[1] or column.unit, named=True)
    if original in roles.statuses and (roles.value or not find_subject(original)):
        return replace(column, name="Status") if find_subject(original) else column
    return replace(column, name=f"{label} {column.name}")


def _without_control_samples(raw: RawTable, times: Ints, context: Context) -> tuple[RawTable, Ints]:
    """Blanks and spikes test the laboratory, and not the water."""
    kinds = next((column for column in raw.columns if name_matches(column.name, SAMPLE_TYPE)), None)
    if kinds is None:
        return raw, times
    controls = kinds.contains(_CONTROL_SAMPLE)
    if controls.all() or not controls.any():
        return raw, times
    context.mark(raw, Reason.CONTROL, np.flatnonzero(controls))
    return raw.select(np.flatnonzero(~controls)), times[~controls]


def _gather_results(
    raw: RawTable, roles: Roles, context: Context
) -> tuple[RawColumn | None, pl.Series | None]:
    """The values and units. Another column may hold what the values lack: ">2420", or a detection limit."""
    value, units = roles.value, roles.unit.cells if roles.unit else None
    if value is None:
        return value, units
    others = [column for column in raw.columns if column is not value and column not in roles.statuses]
    twins = find_twins(value, others)
    for twin in twins:
        says_more = _holds_bounds(twin.cells) & ~_holds_bounds(value.cells)
        value = _take_rows(value, twin, value.cells.is_null() | says_more, raw, context)
    limit, limit_unit = find_detection_limit(others)
    if limit and roles.statuses:
        below = np.any([status.read()[0] == QualityFlag.BELOW for status in roles.statuses], axis=0)
        bare = pl.Series(below) & value.cells.is_null() & limit.cells.is_not_null()
        value = _take_rows(value, limit, bare, raw, context)
        if units is not None and limit_unit:
            units = limit_unit.cells.cast(pl.String).zip_with(bare, units.cast(pl.String))
    blank = value.cells.is_null()
    for column in (c for c in others if c.numbers[0] not in value.numbers) if blank.any() else ():
        bounds = np.flatnonzero(blank)[_holds_bounds(column.cells.filter(blank)).to_numpy()]
        if len(bounds) and not _holds_bounds(column.cells.filter(~blank)).any():  # else it gives limits
            context.mark(raw.only([column]), Reason.MISPLACED, bounds)
    return value, units


def _holds_bounds(cells: pl.Series) -> pl.Series:
    """Which cells are non-detects, or over their range."""
    texts = cells.cast(pl.String)
    unusual = texts.filter(texts.str.contains(r"[<>≤≥]|^\D{1,30}$|^[\d.,]+ ?\(?\pL\)?$")).unique()
    bounds = [text for text in unusual if (value := read_value(text)) and value.flag != Flag.MEASURED]
    return texts.is_in(bounds).fill_null(False)


def _take_rows(
    value: RawColumn, other: RawColumn, rows: pl.Series, raw: RawTable, context: Context
) -> RawColumn:
    """`value` with the cells of `other` in `rows`."""
    for column, unread in ((value, rows), (other, ~rows)):
        context.mark(raw.only([column]), Reason.DETAIL, np.flatnonzero(unread & column.cells.is_not_null()))
    cells = other.cells.cast(pl.String).zip_with(rows, value.cells.cast(pl.String))
    return replace(value, cells=cells, numbers=(*value.numbers, *other.numbers))


def _label_rows(keys: list[RawColumn], count: int, context: Context) -> tuple[list[str], Places]:
    """The keys' distinct combinations, regardless of case and spacing, and each row's place among them."""
    labels, places = [""], np.zeros(count, np.uint16)
    for column in keys:
        texts, own = factorize(column.cells)
        context.check_limit(
            len(texts), MAX_COLUMNS, say_as("counted", 'different entries in "{column}"', column=column.name)
        )
        pairs = places.astype(np.int32) * len(texts) + own
        lookup = np.zeros(len(labels) * len(texts), np.uint16)
        seen: dict[str, tuple[int, str]] = {}
        for pair in np.flatnonzero(np.bincount(pairs)).tolist():
            label = " ".join(f"{labels[pair // len(texts)]} {texts[pair % len(texts)]}".split())
            lookup[pair] = seen.setdefault(fold(label), (len(seen), label))[0]
            context.check_limit(len(seen), MAX_COLUMNS, MEASUREMENTS)
        labels, places = [label for _, label in seen.values()], lookup[pairs]
    for tag in (key for key in keys if name_matches(key.name, TAG) and key.cells.has_nulls()):
        labels = labels if "" in labels else [*labels, ""]  # a place alone does not say what was measured
        places[tag.cells.is_null().to_numpy()] = labels.index("")
    return labels, places


def _split_by_unit(units: pl.Series | None, rows: Ints, label: str, context: Context) -> list[_UnitRows]:
    """A tag's rows by their unit, the commonest first. Units that can be converted get the same suffix."""
    if units is None:
        return [_UnitRows("", rows)]
    cells = units.gather(rows)
    if cells.has_nulls():
        cells = cells.cast(pl.String).fill_null(strategy="forward").fill_null(strategy="backward")
    texts, places = factorize(cells)
    if len(texts) == 1:
        return [_UnitRows(texts[0].strip(), rows)]
    context.check_limit(len(texts), _MAX_UNITS, say_as("counted", 'units for "{tag}"', tag=label))
    found = [_UnitRows(text.strip(), rows[places == k]) for k, text in enumerate(texts)]
    found.sort(key=lambda each: -len(each.rows))
    kinds: list[str] = []
    for k, each in enumerate(found):
        kind = next((kind for kind in kinds if find_conversion(each.unit, kind)), each.unit)
        kinds.append(kind)
        found[k] = each._replace(suffix=f" ({kind})")
    return found if len(set(kinds)) > 1 else [each._replace(suffix="") for each in found]
