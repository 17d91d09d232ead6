"""What each column of a long table is for: the value, its unit, and the keys that say what a row measured.

A regulator's download has dozens more, such as limits, methods and identifiers, which are passed over.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from clearwell.arrays import Ints
from clearwell.records import keywords
from clearwell.records.cells.sheet import CellType, RawColumn, RawTable, classify_cell
from clearwell.records.column_names import is_unit, stem, words
from clearwell.records.context import Context
from clearwell.records.keywords import name_matches
from clearwell.records.layout.long_keys import find_keys
from clearwell.records.values.status_columns import StatusColumn, find_subject

_COMPARED_ROWS = 1000
_ROUNDING = 0.05  # relative, between a result as measured and as reported


@dataclass(frozen=True)
class Roles:
    """Without a `value`, every number in a row is a measurement at the place that the keys name."""

    keys: list[RawColumn]
    value: RawColumn | None
    unit: RawColumn | None
    statuses: list[StatusColumn]


def find_roles(raw: RawTable, times: Ints, context: Context) -> Roles | None:
    """None for a wide table."""
    layout = context.layout
    value, unit = _find_value_and_unit(raw.columns)
    pointed = {column.name: column for column in raw.columns}
    value, unit = pointed.get(layout.result or "", value), pointed.get(layout.unit or "", unit)
    others = [column for column in raw.columns if column not in (value, unit)]
    numeric = [c for c in others if c.kind is CellType.NUMBER and not isinstance(c, StatusColumn)]
    # A table's only number is its result, however few values it takes.
    asked = [column for column in others if value or [column] != numeric]
    keys = find_keys(asked, unit, times, context, has_value=value is not None)
    others = [column for column in others if all(column.name != key.name for key in keys)]
    statuses = [column for column in others if isinstance(column, StatusColumn)]
    aside = (keywords.IDENTIFIER, keywords.DETECTION_LIMIT)
    numeric = [c for c in numeric if c in others and not name_matches(c.name, *aside)]
    if not keys:
        twins = find_twins(value, others) if value else []
        if not (layout.result or (twins and set(numeric) <= set(twins))):
            return None
    elif value is None and numeric and numeric[1:] == find_twins(numeric[0], numeric[1:]):
        tagged = layout.test or unit or any(name_matches(column.name, keywords.TAG) for column in keys)
        value = numeric[0] if tagged or not numeric[0].named else None
    if value:
        statuses = [status for status in statuses if find_subject(status) in ("", stem(value.name))]
    return Roles(keys, value, unit, statuses)


def find_twins(value: RawColumn, columns: Sequence[RawColumn]) -> list[RawColumn]:
    """The columns that give the same results again, as a laboratory does as a number and as text."""
    aside = (keywords.ASIDE, keywords.DETECTION_LIMIT, keywords.CODED, keywords.REMARK, keywords.OTHER_VALUE)
    return [
        column
        for column in columns
        if _may_hold_results(column)
        and not isinstance(column, StatusColumn)
        and not name_matches(column.name, *aside)
        and _agrees(column, value)
    ]


def _agrees(column: RawColumn, value: RawColumn) -> bool:
    """Whether most rows with two numbers have the same one. Where too few have two, the name must tell."""
    own, other = (
        each.cells.head(_COMPARED_ROWS).cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
        for each in (column, value)
    )
    same = ((own - other).abs() <= _ROUNDING * other.abs()).drop_nulls()
    if name_matches(column.name, keywords.RESULT_HINT):
        return 2 * same.sum() >= len(same)
    return len(same) > 1 and (own == other).drop_nulls().all() and other.drop_nulls().n_unique() > 1


def _find_value_and_unit(columns: Sequence[RawColumn]) -> tuple[RawColumn | None, RawColumn | None]:
    """The first value that has its unit, where the same result is given as reported and in standard units."""
    values = [c for c in columns if name_matches(c.name, keywords.VALUE) and _may_hold_results(c)]
    values.sort(key=lambda column: column.kind is not CellType.NUMBER)
    units = [c for c in columns if c not in values and _holds_units(c)]
    units = [c for c in units if not name_matches(c.name, keywords.ASIDE)]
    for value in values:
        own = [
            unit for unit in units if ("standard" in words(unit.name)) == ("standard" in words(value.name))
        ]
        if own:
            return value, max(own, key=lambda unit: _count_shared_words(unit, value))
    named = [] if values else [unit for unit in units if name_matches(unit.name, keywords.UNIT)]
    shown = [c for c in columns if _shows_units(c) and not name_matches(c.name, keywords.UNIT_HINT)]
    return next(iter(values), None), next(iter(named + shown), None)


def _shows_units(column: RawColumn) -> bool:
    cells = column.sample if column.kind is CellType.TEXT else []
    return 2 * sum("/" in cell and is_unit(cell) for cell in cells) > len(cells)


def _may_hold_results(column: RawColumn) -> bool:
    """A "Result" that is only ever Pass or Fail stands beside the measurements."""
    if column.kind is CellType.TEXT:
        return any(classify_cell(cell) is not CellType.TEXT for cell in column.sample)
    return column.kind is not CellType.TIME


def find_detection_limit(columns: Sequence[RawColumn]) -> tuple[RawColumn | None, RawColumn | None]:
    """The columns that give each row's limit of detection, and its unit."""
    named = [column for column in columns if name_matches(column.name, keywords.DETECTION_LIMIT)]
    limit = next((column for column in named if column.kind is CellType.NUMBER), None)
    return limit, next(filter(_holds_units, named), None)


def _holds_units(column: RawColumn) -> bool:
    """A "unit code" may be mg/L, or an agency's own number for it."""
    if not name_matches(column.name, keywords.UNIT_HINT):
        return False
    return name_matches(column.name, keywords.UNIT) or (
        column.kind is CellType.TEXT
        and (not name_matches(column.name, keywords.CODED) or any(map(is_unit, column.sample)))
    )


def _count_shared_words(a: RawColumn, b: RawColumn) -> int:
    return len(set(words(a.name).split()) & set(words(b.name).split()))
