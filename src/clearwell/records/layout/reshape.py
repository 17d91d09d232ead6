"""Sheets that are not one table with a row for each time: transposed, stacked or side by side."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import polars as pl

from clearwell.language import say
from clearwell.records.account import Reason
from clearwell.records.cells.date import read_part
from clearwell.records.cells.sheet import CellType, RawColumn, RawTable, Sheet, classify_cell
from clearwell.records.context import MAX_COLUMNS, MEASUREMENTS, Context
from clearwell.records.keywords import PAPERWORK, PARTS, TIME, name_matches
from clearwell.records.timestamps.find_columns import holds_times_of_day

_MAX_SECTIONS = 400
_MAX_TITLE_ROWS = 30  # above a row of times
_MAX_LABELS = 3  # cells beside a row's times, such as an item, a unit and a mean
_MIN_TIMES_OVER_TEXT = 3  # fewer, with words beneath them, are the dates of an export above its header
_SEARCHED = 8  # rows or columns in which a header's first name is looked for
_SHORTEST_MONTH, _LONGEST_MONTH = 28, 31
_DATE_DIGITS = (len("45311"), len("20240120"))
_TIMES = (CellType.TIME, CellType.NUMBER)  # days and serials are numbers


def transpose_if_needed(sheet: Sheet, context: Context) -> Sheet:
    """The sheet with one row for each time."""
    top = next((k for k in range(min(len(sheet.head) - 1, _MAX_TITLE_ROWS)) if _holds_times(sheet, k)), None)
    if top is None:
        return sheet
    context.check_limit(sheet.cells.height - top - 1, MAX_COLUMNS, MEASUREMENTS)
    context.note(say("the table is transposed, with its times in row {row}.", row=sheet.rows[top]))
    sheet = cut_titles(sheet, top, context)
    cells = sheet.cells.cast(pl.String).transpose()
    # The corner names the measurements as often as the times.
    corner = sheet.head[0][: next(k for k, kind in enumerate(sheet.kinds[0]) if kind in _TIMES)]
    if not any(name_matches(cell, TIME) for cell in corner):
        labels = (k for k in range(len(corner)) if any(row[k] for row in sheet.head))
        cells[next(labels, 0), 0] = "date"
    source = replace(sheet.source, axis="column")
    return Sheet.of(cells, source, first_row=int(sheet.cells.columns[0]), columns=sheet.rows.tolist())


def cut_titles(sheet: Sheet, top: int, context: Context) -> Sheet:
    """The sheet from row `top` on. The rows above it become its titles."""
    context.omit(sheet.select(slice(top)).to_table(), Reason.TITLE)
    return replace(sheet.select(slice(top, None)), source=sheet.add_titles(range(top)))


def _holds_times(sheet: Sheet, row: int) -> bool:
    """Whether a row is times, with a label before and numbers beneath."""
    kinds = sheet.kinds[row]
    filled = [k for k, found in enumerate(kinds) if found is not CellType.BLANK]
    columns = [k for k in filled if kinds[k] is CellType.TIME]
    numbers = [sheet.head[row][k] for k in filled if kinds[k] is CellType.NUMBER]
    if not columns and len(numbers) > 1:
        label = sheet.head[row][filled[0]]
        days = len(numbers) >= _SHORTEST_MONTH and numbers == [str(day) for day in range(1, len(numbers) + 1)]
        serials = all(number.isdecimal() and len(number) in _DATE_DIGITS for number in numbers)
        if (days and kinds[filled[0]] is CellType.TEXT) or (
            serials and name_matches(label, TIME, PARTS["day"])
        ):
            columns = [k for k in filled if kinds[k] is CellType.NUMBER]
    if not columns or not columns[0] or len(filled) - len(columns) > max(_MAX_LABELS, len(columns)):
        return False
    below = sheet.kinds[row + 1 :]
    if (
        any(line[k] is CellType.TIME for line in below[1:] for k in (0, columns[0]))
        or CellType.TIME in below[0][:1]
    ):
        return False
    labelled = [line for line in below if CellType.TEXT in line[: columns[0]]]
    first = below[0][columns[0]] if len(columns) == 1 else CellType.NUMBER
    measured = sum(any(line[k] is CellType.NUMBER for k in columns) for line in labelled)
    headed = (
        any(line[columns[0]] is CellType.TEXT for line in below[:_SEARCHED])
        and len(columns) < _MIN_TIMES_OVER_TEXT
    )
    return first is CellType.NUMBER and 2 * measured > len(labelled) > 0 and not headed


def split_stacked(sheet: Sheet) -> list[Sheet]:
    """The sheet, cut wherever a header starts again, as in a sheet with one table a month."""
    openings = ((cell, k) for row in sheet.head for k, cell in enumerate(row[:_SEARCHED]) if _opens(cell))
    found = next(openings, None)
    if found is None:
        return [sheet]
    label, column = found
    cells = sheet.cells.to_series(column)
    headers = [int(k) for k in (cells == label).arg_true()] if cells.dtype == pl.String else []
    headers = [k for k, before in zip(headers, [-2, *headers], strict=False) if k > before + 1]
    if not 1 < len(headers) <= _MAX_SECTIONS:
        return [sheet]
    # A logger's settings may have a line that starts as its header does, and goes on with a date.
    worded = [k for k in headers if not any(classify_cell(cell) in _TIMES for cell in sheet.cells.row(k))]
    headers = worded or headers
    starts = [0, *(_start_of_titles(sheet, header, earlier) for earlier, header in pairwise(headers))]
    return [sheet.select(slice(start, stop)) for start, stop in pairwise([*starts, sheet.cells.height])]


def _opens(cell: str) -> bool:
    return classify_cell(cell) is CellType.TEXT and name_matches(cell, TIME, PARTS["day"])


def _start_of_titles(sheet: Sheet, header: int, earlier: int) -> int:
    """The first of the lines above a header that belong to it, and not to the table before."""
    while header > earlier + 1:
        cells = [cell for cell in sheet.cells.row(header - 1) if cell]
        if len(cells) > 1 and any(classify_cell(cell) in (CellType.NUMBER, CellType.TIME) for cell in cells):
            break
        if (
            len(cells) == 1
            and classify_cell(cells[0]) is CellType.TIME
            and sheet.rows[header - 1] == sheet.rows[header - 2] + 1
        ):
            break  # a day without results
        header -= 1
    return header


def split_side_by_side(raw: RawTable, context: Context) -> list[RawTable]:
    """A trend export gives each signal a time column of its own. Each such group is a raw table."""
    if panels := _split_panels(raw):
        return panels
    starts = [k for k, c in enumerate(raw.columns) if c.kind is CellType.TIME and not holds_times_of_day(c)]
    groups = [raw.columns[start:stop] for start, stop in pairwise([*starts, len(raw.columns)])]
    beside_calendar = len(groups) > 1 and not _holds_numbers(groups[0])
    groups = groups[1:] if beside_calendar else groups
    if not groups or any(name_matches(g[0].name, PAPERWORK) or not _holds_numbers(g) for g in groups):
        return [raw]
    if len(groups) == 1:
        apart = beside_calendar and _shares_gaps(groups[0])
    else:
        own_times = all(name_matches(group[0].name, TIME) or _shares_gaps(group) for group in groups[1:])
        apart = own_times or len({len(group) for group in groups}) == 1
    if not apart or starts[0] > 1:
        return [raw]
    context.mark(raw.without(column for group in groups for column in group), Reason.TEXT)
    return [raw.only(group) for group in groups]


def _holds_numbers(columns: Sequence[RawColumn]) -> bool:
    return any(column.kind is CellType.NUMBER for column in columns)


def _shares_gaps(group: Sequence[RawColumn]) -> bool:
    """Whether a group's first column has gaps, and the others hold nothing there."""
    gaps = group[0].cells.is_null()
    return gaps.any() and not any(column.cells.filter(gaps).count() for column in group[1:])


def _split_panels(raw: RawTable) -> list[RawTable]:
    """A month folded to fit a page has days 1 to 15, and the same columns again for the later days."""
    names = [re.sub(r" \(\d\)$", "", found.name) for found in raw.columns]
    count = names.count(names[0]) if names else 0
    if count < 2 or names != names[: len(names) // count] * count:
        return []
    width = len(names) // count
    days = [
        [day for cell in c.sample if 1 <= (day := read_part(cell)) <= _LONGEST_MONTH]
        for c in raw.columns[::width]
    ]
    starts_with_day = name_matches(names[0], TIME) or name_matches(names[0], PARTS["day"])
    if not (starts_with_day and all(days) and all(max(a) < min(b) for a, b in pairwise(days))):
        return []
    columns = [replace(found, name=name) for found, name in zip(raw.columns, names, strict=True)]
    return [replace(raw, columns=columns[start : start + width]) for start in range(0, len(columns), width)]
