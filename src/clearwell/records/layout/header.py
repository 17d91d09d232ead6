"""Where a sheet's data starts, and what the rows above it call each column."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace

import numpy as np

from clearwell.language import say
from clearwell.messages import format_whole
from clearwell.records.account import Reason
from clearwell.records.cells.sheet import CellType, RawColumn, RawTable, Sheet, classify_cell
from clearwell.records.column_names import distinct, fold, is_unit, key, split_unit
from clearwell.records.context import COLUMNS, MAX_COLUMNS, Context
from clearwell.records.export import remove_formula_guard
from clearwell.records.keywords import DATE_HINT, PLACE, TIME, UNIT, name_matches

_MAX_HEADER_ROWS = 4
_DATA = (CellType.NUMBER, CellType.TIME)
_RDB_FORMAT = re.compile(r"\d+[sdn]")  # under its names, USGS gives each column's width and type
_BRACKETED = re.compile(r"[(\[（](.*)[)\]）]")
_RARER_UNIT = re.compile(r"\S+ ?/ ?(?:100 ?ml|c?m|l|d|h)|.*\bunits?|hazen|pt-?co|inch(?:es)?|feet")
_MIN_DESCRIBED_SHARE = 0.7  # of the columns
_MAX_LONG_ROW_SHARE = 0.1  # more rows past the header's end are no slips


def read_header(sheet: Sheet, context: Context, *, at_top: bool) -> RawTable | None:
    """The sheet's data under its names, or None if it holds none. `at_top`, its first row gives names."""
    first = _first_data_row(sheet, 1 if at_top else _find_label_row(sheet) + 1)
    if first is None:
        return None
    header = _header_rows(sheet, first)
    unnamed = all(CellType.NUMBER in sheet.kinds[row] for row in header)
    if at_top:
        names_all = all(top or not cell for top, cell in zip(sheet.head[0], sheet.head[first], strict=True))
        header = [0, *(row for row in header if row and (_is_units(sheet.head[row]) or not names_all))]
    elif unnamed and set(sheet.kinds[first][1:]) == {CellType.TEXT} and len(sheet.head) > first + 1:
        header, first = [first], first + 1  # a date stands in the header's corner
    body = sheet.select(slice(header[-1] + 1 if header else first, None))
    if header and all(map(_RDB_FORMAT.fullmatch, filter(None, sheet.head[header[-1] + 1]))):
        body = body.select(slice(1, None)) if first > header[-1] + 1 else body
    if header and sheet.widths:
        width = max(sheet.widths.get(int(sheet.rows[row]), sheet.cells.width) for row in header)
        body = _without_long_rows(body, width, context)
    used = [series.null_count() < len(series) for series in body.cells]
    names, units, unused = name_columns([sheet.head[row] for row in header], used)

    kept = [k for k, name in enumerate(names) if name or used[k]]
    context.check_limit(len(kept), MAX_COLUMNS, COLUMNS)
    unique = distinct([names[k] or f"column {k + 1}" for k in kept])
    columns = [
        RawColumn(name, body.cells.to_series(k), (int(body.cells.columns[k]),), units[k], bool(names[k]))
        for k, name in zip(kept, unique, strict=True)
    ]
    above = [*range(header[0] if header else first), *(header[k] for k in unused)]
    context.mark(sheet.to_table(), rows=np.setdiff1d(header, above).astype(np.int64))
    like_data = [k for k in above if _find_shape(sheet.kinds[k]) and sheet.kinds[k] == sheet.kinds[first]]
    context.mark(sheet.to_table(), Reason.UNEXPLAINED, np.array(like_data, np.int64))
    if (count := len(header) - len(unused)) > 1 and sheet.source.axis == "row":
        context.note(say("names and units are taken from {count} rows.", count=count))
    elif count > 1:
        context.note(say("names and units are taken from {count} columns.", count=count))
    if not header:
        context.note(say('it has no header, so its columns are named by position, as in "column 2".'))
    if any(names[k] and name != names[k] for k, name in zip(kept, unique, strict=True)):
        context.note(say('names that repeat are numbered, as in "COD (2)".'))
    return RawTable(columns, body.rows, sheet.add_titles(above))


def take_units(raw: RawTable, context: Context) -> RawTable:
    """The table without a first row that gives the units of its numbers, as a frame's may."""
    numeric = [column for column in raw.columns if column.kind is CellType.NUMBER]
    cells = {column: str(cell).strip() for column in numeric if (cell := column.cells[0]) is not None}
    units = {column: cell for column, cell in cells.items() if classify_cell(cell) is CellType.TEXT}
    has_number = any(classify_cell(cell) is CellType.NUMBER for cell in cells.values())
    if has_number or not any(map(is_unit, units.values())):
        return raw
    context.mark(raw, rows=np.arange(1))
    columns = [replace(c, unit=c.unit or _without_brackets(units.get(c, ""))) for c in raw.columns]
    return raw.only(columns).select(np.arange(1, len(raw.rows)))


def _first_data_row(sheet: Sheet, start: int) -> int | None:
    below = sheet.kinds[start:]
    columns = list(zip(*below, strict=True))
    time_kinds = max(columns, key=lambda column: column.count(CellType.TIME), default=())
    if CellType.TIME in time_kinds and 2 * time_kinds.count(CellType.TIME) >= sum(
        CellType.NUMBER in row for row in below
    ):
        return start + time_kinds.index(CellType.TIME)
    numeric = [k for k, column in enumerate(columns) if any(found in column for found in _DATA)]
    for number, row in enumerate(below, start):
        cells = [row[k] for k in numeric]
        if sum(found in _DATA for found in cells) >= max(1, cells.count(CellType.TEXT)):
            return number
        all_missing = CellType.TEXT not in cells and row.count(CellType.MARK) > 1
        if start and all_missing and not name_matches(sheet.head[number][0], UNIT):
            return number
    return None


def _find_label_row(sheet: Sheet) -> int:
    """A row of the header, or -1. Dates and numbers above it are a logger's settings or an export's details.

    It is the row of most words, or else a later one that heads the rows that are shaped like most.
    """
    shapes = [_find_shape(row) for row in sheet.kinds]
    usual = max(reversed([*filter(None, shapes)]), key=shapes.count, default=None)
    data = [number for number, shape in enumerate(shapes) if shape == usual]
    limit = data[1 if len(data) > 2 else 0] if data else 0  # one row of the settings may look like data
    best, most, widest_data = -1, 0, 0
    for number, row in enumerate(sheet.kinds[:-1]):
        texts, filled = row.count(CellType.TEXT), len(row) - row.count(CellType.BLANK)
        if CellType.TIME in row or row.count(CellType.NUMBER) >= texts:
            widest_data = max(widest_data, filled)
        elif texts > most and filled > widest_data:
            best, most = number, texts
        elif number < limit and texts > 1 and any(map(_names_times, sheet.head[number])):
            best = number
    return best


def _find_shape(row: list[CellType]) -> tuple[CellType, ...]:
    """What a row with a time and a later number holds, as far as that time."""
    stop = row.index(CellType.TIME) + 1 if CellType.TIME in row else 0
    return tuple(row[:stop]) if CellType.NUMBER in row[stop:] else ()


def _names_times(cell: str) -> bool:
    return name_matches(cell, TIME, DATE_HINT)


def _header_rows(sheet: Sheet, first: int) -> list[int]:
    """The rows above the data that name its columns, from the top down."""
    filled = [k for k in range(sheet.cells.width) if any(row[k] for row in sheet.head[first:])]
    rows: list[int] = []
    for number in range(first - 1, -1, -1):
        cells, kinds = sheet.head[number], sheet.kinds[number]
        texts = [cell for cell in cells if cell]
        caption = len(texts) == 1 and len(filled) > 1 and any(cells[: filled[0] + 1])
        detail = texts and (
            texts[0].startswith("# ") or any(re.search(r"[^\d][:：]", cell) for cell in texts[:1])
        )
        word_count = kinds.count(CellType.TEXT)
        if number == 0:  # in the top row, a name such as Na is no missing mark
            word_count += kinds.count(CellType.MARK)
        worded = word_count > kinds.count(CellType.NUMBER)
        label = (worded and CellType.TIME not in kinds) or any(
            name_matches(cell, TIME) for cell in texts[:1] if len(texts) > 2
        )
        named = any(not _is_units(sheet.head[row]) for row in rows)
        label |= named and not any(map(str.isalnum, "".join(texts)))  # dashes for no unit
        if named and (caption or detail or not label or sheet.rows[number] + 1 < sheet.rows[rows[-1]]):
            break
        if label and not caption:
            rows.append(number)
    if not rows and first and sum(map(bool, sheet.head[first - 1])) >= max(2, len(filled) - 1):
        return [first - 1]  # names that are numbers
    return rows[:_MAX_HEADER_ROWS][::-1]


def _is_units(row: list[str]) -> bool:
    cells = [cell for cell in row[1:] if classify_cell(cell) not in (CellType.BLANK, CellType.MARK)]
    labelled = any(name_matches(cell, UNIT) for cell in row[:1])
    units = sum(is_unit(cell) or bool(_RARER_UNIT.fullmatch(fold(cell))) for cell in row)
    return labelled or (2 * units >= len(cells) and bool(cells or "-" in row))


def name_columns(header: list[list[str]], used: list[bool]) -> tuple[list[str], list[str], list[int]]:
    """Each column's name and unit, and which header rows gave neither. `used` columns hold data."""
    header = [
        [remove_formula_guard(unicodedata.normalize("NFC", " ".join(cell.split()))) for cell in row]
        for row in header
    ]
    unit_rows = [k for k, row in enumerate(header) if k and _is_units(row)]
    name_rows = [k for k in range(len(header)) if k not in unit_rows]
    for row in unit_rows:
        header[row] = _fill_merged_units(header, row)
    # One row that tells every column apart is enough, unless another says where each was sampled.
    enough = [k for k in name_rows if _names_all(header[k], used)]
    descriptions = []
    if enough:
        best = max(
            enough,
            key=lambda k: (any(name_matches(cell, TIME) for cell in header[k]), sum(map(bool, header[k]))),
        )
        descriptions = [k for k in name_rows if k != best and _describes_each(header[k], used)]
        name_rows = [k for k in name_rows if k == best or any(PLACE.search(fold(c)) for c in header[k])]
    rows = _fill_merged([header[k] for k in name_rows])
    for k, line in zip(name_rows, rows, strict=True):
        if k in descriptions:  # each counts by itself, so that no name depends on the columns beside it
            line[:] = [cell if PLACE.search(fold(cell)) or name_matches(cell, TIME) else "" for cell in line]
    columns = list(zip(*rows, strict=True)) or [()] * len(used)

    names, units = [], []
    for k, cells in enumerate(columns):
        parts = list(dict.fromkeys(filter(None, cells)))
        stated = [
            _without_brackets(header[row][k])
            for row in unit_rows
            if classify_cell(header[row][k]) is CellType.TEXT
        ]
        if len(parts) > 1:
            stated += [_without_brackets(part) for part in parts[1:] if is_unit(part)]
            parts = parts[:1] + [part for part in parts[1:] if not is_unit(part)]
        when = [part for part in parts if name_matches(part, TIME)]
        names.append(when[-1] if when else " ".join(parts))
        units.append(next(filter(None, [*stated, *(split_unit(part)[1] for part in parts[::-1])]), ""))
        if not names[-1] and unit_rows and name_matches(header[unit_rows[0]][k], TIME):
            names[-1], units[-1] = header[unit_rows[0]][k], ""
    spellings = Counter(
        name for name, _ in {(key(name), unit) for name, unit in zip(names, units, strict=True)}
    )
    for k, unit in enumerate(units):
        if unit and names[k] and spellings[key(names[k])] > 1:
            names[k] = f"{names[k]} ({unit})"
    return names, units, [k for k in range(len(header)) if k not in name_rows + unit_rows]


def _names_all(row: list[str], used: list[bool]) -> bool:
    names = [key(cell) for cell, holds_data in zip(row, used, strict=True) if holds_data]
    return all(names) and len(set(names)) == len(names)


def _describes_each(row: list[str], used: list[bool]) -> bool:
    """Whether most columns have a text of their own in a row, as they do not under merged headings."""
    return len(set(filter(None, row[1:]))) >= _MIN_DESCRIBED_SHARE * (sum(used) - 1)


def _fill_merged(rows: list[list[str]]) -> list[list[str]]:
    """The rows, with each merged cell's text in all the columns that it spans."""
    filled = [list(row) for row in rows]
    for level, row in enumerate(filled[:-1]):
        for k in range(1, len(row)):
            beneath = all(any(lower[j] for lower in rows[level + 1 :]) for j in (k - 1, k))
            same_group = all(upper[k] == upper[k - 1] for upper in filled[:level])
            if not row[k] and beneath and same_group and not name_matches(row[k - 1], TIME):
                row[k] = row[k - 1]
    return filled


def _fill_merged_units(header: list[list[str]], row: int) -> list[str]:
    """A unit holds for all the columns under its merged name, which differ only in a place, as In and Out."""
    units = list(header[row])
    for k in range(1, len(units)):
        above = [cells[k] for cells in header[:row] if cells[k]]
        has_name = bool(above) or any(cells[k] for cells in header[row + 1 :])
        if not units[k] and has_name and all(PLACE.fullmatch(fold(cell)) for cell in above):
            units[k] = units[k - 1]
    return units


def _without_brackets(unit: str) -> str:
    return match[1] if (match := _BRACKETED.fullmatch(unit)) else unit


def _without_long_rows(body: Sheet, width: int, context: Context) -> Sheet:
    """A row of text with numbers past the header's end has had a cell split, and the rest moved along."""
    long = np.zeros(body.cells.height, bool)
    for column in body.to_table().columns[width:]:
        if column.cells.count():
            long |= column.contains(r"^\s*[-<>]?[\d.,]+\s*$")
    if not long.any():
        return body
    if long.mean() > _MAX_LONG_ROW_SHARE:
        first, more = body.rows[long][0], int(long.sum()) - 1
        rows = (
            say("row {row} and {count} more", row=first, count=format_whole(more))
            if more
            else say("row {row}", row=first)
        )
        raise context.error(
            say(
                "there are more cells than the header's {width} in {rows}. A decimal or thousands comma may "
                "have split a number, or a name is missing. "
                "Save it as xlsx, or name its row with {--header}.",
                width=width,
                rows=rows,
            )
        )
    context.mark(body.to_table(), Reason.TOO_LONG, np.flatnonzero(long))
    return body.select(~long)
