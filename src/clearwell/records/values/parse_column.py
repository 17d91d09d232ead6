"""A column of cells to numbers and flags."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from clearwell.arrays import Codes, Floats
from clearwell.language import say
from clearwell.records.cells.number import LARGEST, NO_VALUE, CellValue, is_analyser_state, read_value
from clearwell.records.cells.sheet import CellType, RawColumn, factorize
from clearwell.records.column_names import fold
from clearwell.records.context import Context
from clearwell.records.keywords import MACHINES, name_matches
from clearwell.records.table import Flag
from clearwell.records.units import same_unit

_LIST = re.compile(r"[1-9]\d?(?:, ?[1-9]\d?)*")
_MIN_LISTS = 5  # fewer decimals may all rise by chance


class Numbers(NamedTuple):
    values: Floats
    flags: Codes
    unit: str


def find_decimal_mark(columns: Iterable[RawColumn]) -> str | None:
    """The mark that most cells prove, as 12,5 does and 1,234 does not."""
    texts = (
        column.sample[::3] if len(column.sample) > 90 else column.sample
        for column in columns
        if _is_text(column)
    )
    proofs = Counter(value.decimal_mark for sample in texts for cell in sample if (value := read_value(cell)))
    return max(".,", key=proofs.__getitem__) if proofs["."] or proofs[","] else None


def find_lists(columns: Sequence[RawColumn]) -> list[RawColumn]:
    """Columns that list numbers, as pumps 2,4 do. The name shows it, 1,2,4 does, or points nearby do."""
    texts = [column for column in columns if not column.cells.dtype.is_numeric()]
    lists = [column for column in texts if _holds_lists(column)]
    pointed = lists and find_decimal_mark(column for column in columns if column not in lists) == "."
    return [
        c for c in lists if pointed or _names_machines(c) or any(cell.count(",") > 1 for cell in c.sample)
    ]


def _names_machines(column: RawColumn) -> bool:
    return not column.unit and name_matches(column.name, MACHINES)


def _holds_lists(column: RawColumn) -> bool:
    named = _names_machines(column)
    commas = sum("," in cell for cell in column.sample)
    if commas < (1 if named else _MIN_LISTS) or not all(map(_LIST.fullmatch, column.sample)):
        return False
    lists = [[int(item) for item in cell.split(",")] for cell in column.sample]
    return all((sorted(items) if named else items) == sorted(set(items)) for items in lists)


def _is_text(column: RawColumn) -> bool:
    return not column.cells.dtype.is_numeric() and column.kind is CellType.NUMBER


def read_numbers(column: RawColumn, decimal: str | None, separator: str, context: Context) -> Numbers:
    """The column's numbers. `decimal` is the mark of the table around it, for a column that proves none."""
    if column.cells.dtype.is_numeric():
        return Numbers(*_flag_infinite(column.cells.cast(pl.Float64)), column.unit)
    cells = column.cells.cast(pl.String)
    if any(cell != cell.strip() for cell in cells.head(20) if cell):
        cells = cells.str.strip_chars()
    decimal = find_decimal_mark([column]) or decimal
    if decimal == ".":
        quick = cells.cast(pl.Float64, strict=False)
    else:  # a point may be a thousands mark, so those cells wait for the slow way
        quick = cells.str.replace(".", "?", literal=True)
        quick = (quick.str.replace(",", ".", literal=True) if decimal else quick).cast(
            pl.Float64, strict=False
        )
    values, flags = _flag_infinite(quick)
    if quick.null_count() == cells.null_count():
        return Numbers(values, flags, column.unit)

    rows = (quick.is_null() & cells.is_not_null()).arg_true().to_numpy().astype(np.int64)
    distinct, places = factorize(cells.gather(rows))
    texts = distinct.to_list()
    read = [read_value(text) for text in texts]
    doubtful = next(
        (text for text, value in zip(texts, read, strict=True) if value and value.ambiguous), None
    )
    proofs = Counter(value.decimal_mark for value in read if value and value.decimal_mark)
    if decimal is None:
        decimal = max(proofs, key=proofs.__getitem__, default=None)
        decimal = decimal or (_assume_mark(doubtful, column.name, separator, context) if doubtful else ".")
    unit = column.unit or _typed_unit(read, np.bincount(places).tolist(), cells.count())
    read = [
        value if _fits(text, value, decimal, proofs, unit) else None
        for text, value in zip(texts, read, strict=True)
    ]
    if column.kind is CellType.NUMBER:  # "DO probe" may hold only its states
        states = {text for text in texts if is_analyser_state(text, column.name, column.unit)}
        read = [NO_VALUE if text in states else value for text, value in zip(texts, read, strict=True)]
    values[rows] = np.array([value.number(decimal) if value else np.nan for value in read])[places]
    flags[rows] = np.array([value.flag if value else Flag.UNREADABLE for value in read], np.uint8)[places]
    return Numbers(values, flags, unit)


def _typed_unit(read: list[CellValue | None], counts: list[int], total: int) -> str:
    """The unit that cells give. A letter after only some of the numbers, as in 21 D, is a status flag."""
    units: Counter[str] = Counter()
    for value, count in zip(read, counts, strict=True):
        if value and value.unit:
            units[value.unit] += count
    unit = max(units, key=units.__getitem__, default="")
    return "" if len(unit) == 1 and unit.isalpha() and 2 * units[unit] <= total else unit


def _flag_infinite(numbers: pl.Series) -> tuple[Floats, Codes]:
    values, flags = numbers.to_numpy(writable=True), np.zeros(len(numbers), np.uint8)
    infinite = np.flatnonzero(np.abs(values) > LARGEST)
    values[infinite], flags[infinite] = np.nan, Flag.UNREADABLE
    return values, flags


def _fits(text: str, value: CellValue | None, decimal: str, proofs: Counter[str], unit: str) -> bool:
    """Whether a cell is beyond doubt: in the column's unit, and not 1,234 among both 12.5 and 12,5."""
    if value is None or (value.unit and not (unit and same_unit(value.unit, unit))):
        return False
    other = "," if decimal == "." else "."
    return not (value.ambiguous and other in fold(text) and proofs[other])


def _assume_mark(cell: str, name: str, separator: str, context: Context) -> str:
    """The decimal mark where no cell proves one."""
    pointed = "." in fold(cell)
    if context.conventions.decimal and (separator in (";", "\t", "|") or not pointed):
        return context.conventions.decimal
    if separator == ";" and not pointed:
        mark = ","
    elif separator == ";" or (separator in ("\t", "|") and not pointed):
        raise context.ambiguity(
            say(
                '"{cell}" in "{column}" could have a decimal mark or a thousands mark, and no other number '
                "shows which. Save the file as xlsx, or without thousands marks and with one more decimal.",
                cell=cell,
                column=name,
            )
        )
    else:
        mark = "."
    if (separator != "," or not pointed) and (value := read_value(cell)):
        context.note(
            say(
                '"{cell}" in "{column}" is read as {number}.',
                cell=cell,
                column=name,
                number=value.number(mark),
            )
        )
    return mark
