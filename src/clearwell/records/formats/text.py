"""Delimited text to a sheet."""

import csv
import io
import re
from itertools import islice, zip_longest

import polars as pl

from clearwell.language import say, say_as
from clearwell.records.account import Reason
from clearwell.records.cells.sheet import (
    HEAD_ROWS,
    CellType,
    Sheet,
    SheetSource,
    classify_cell,
    rows_to_frame,
)
from clearwell.records.context import CELLS, COLUMNS, MAX_CELLS, MAX_SHEET_COLUMNS, Context
from clearwell.records.formats.encoding import DOS_END

_COMMENTS = re.compile(rb'(?:\xef\xbb\xbf)?(?:"?#[^\r\n]*+[\r\n]++)++')
_SEPARATORS = {
    "\t": say("tabs"),
    ";": say("semicolons"),
    "|": say_as("separators", "bars"),
    " ": say("spaces"),
}
_SMALL = 1 << 19  # bytes
_HUGE = 1 << 27
_LONG_ROW = 10_000  # letters


def read_delimited(data: bytes, context: Context) -> Sheet:
    """The sheet of UTF-8 text, split by whichever separator makes sense of most cells."""
    comments, data = _split_comments(data)
    head = _decode_head(data)
    separator = _find_separator(head)
    if comments:
        lines = Sheet.of(rows_to_frame([line] for line in comments), SheetSource()).to_table()
        context.count(lines)
        context.omit(lines, Reason.TITLE)
    if separator != ",":
        context.note(say("its columns are separated by {separators}.", separators=_SEPARATORS[separator]))
    whole = len(data) <= _SMALL or separator == " " or not _has_short_rows(head)
    try:
        rows = _split_rows(
            data.decode().removeprefix("\ufeff") if whole else head, separator, None if whole else HEAD_ROWS
        )
        widths = [len(row) for row in rows]
        width = max(widths, default=0)
        context.check_limit(width, MAX_SHEET_COLUMNS, COLUMNS)
        if width * len(data) > MAX_CELLS:
            context.check_limit(width * (data.count(b"\n") or data.count(b"\r")), MAX_CELLS, CELLS)
        _refuse_open_quote(rows, len(comments) + 1, separator, context)
        cells = rows_to_frame(rows) if whole else _read_large(data, separator, rows)
    except (csv.Error, UnicodeError, pl.exceptions.PolarsError) as error:
        raise context.error(
            say(
                "it cannot be split into columns ({reason}). "
                "Look for a stray quotation mark, or name its encoding with {--encoding}.",
                reason=str(error).splitlines()[0][:120],
            )
        ) from error
    source = SheetSource(separator=separator, titles=tuple(comments[:HEAD_ROWS]))
    return Sheet.of(cells, source, widths[:HEAD_ROWS], first_row=len(comments) + 1)


def _has_short_rows(head: str) -> bool:
    """Whether a row ends shortly before the head does. Very long rows are split as a small file's are."""
    return any(end in head[-2 * _LONG_ROW : -_LONG_ROW] for end in "\r\n")


def _decode_head(data: bytes) -> str:
    return data[:_SMALL].decode(errors="ignore").removeprefix("\ufeff")


def _split_comments(data: bytes) -> tuple[list[str], bytes]:
    """The lines at the top that start with #, and the rest. The last of them stay if they may be a header."""
    block = _COMMENTS.match(data)
    body = _decode_head(data[block.end() : block.end() + _SMALL]) if block else ""
    if not (block and body.strip()):
        return [], data
    separator = _find_separator(body)

    def count_cells(line: str) -> int:
        return sum(bool(cell.strip('# "')) for cell in line.split(separator))

    lines = block[0].splitlines(keepends=True)
    width = count_cells(body.splitlines()[0])
    while lines and max(1, width / 2) < count_cells(lines[-1].decode(errors="ignore").strip()) <= width:
        lines.pop()
    return [line.decode(errors="ignore").strip() for line in lines], data[sum(map(len, lines)) :]


def _split_rows(text: str, separator: str, most: int | None) -> list[list[str]]:
    lines = io.StringIO(text.rstrip(DOS_END.decode()), newline=None)
    if separator != " ":
        return list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), most))
    # Columns aligned with several spaces may hold single ones. Otherwise only a date and its time do.
    plain = [line.strip() for line in islice(lines, most)]
    aligned = sum("  " in line for line in plain) > len(plain) / 2 and not re.search(r"\.\d+ -?\d", text)
    gap = r" {2,}" if aligned else r" +(?! |\d\d?:\d\d|[AP]M\b|[(\[]|(?<=[Dd]ate )[Tt]ime\b)"
    return [[cell.strip('"') for cell in re.split(gap, line)] for line in plain]


def _find_separator(head: str) -> str:
    def count_data_cells(separator: str) -> int:
        try:
            rows = _split_rows(head, separator, HEAD_ROWS)
        except csv.Error:
            return -1
        split = [row[:12] for row in rows if len(row) > 1]
        return sum(classify_cell(cell) is not CellType.TEXT for row in split for cell in row)

    scores = {separator: count_data_cells(separator) for separator in "\t;,|" if separator in head}
    lines = head.splitlines()[:HEAD_ROWS]
    for separator in "\t;":
        if separator in scores and _is_inside_cells(separator, lines):
            del scores[separator]
    for separator in "\t;":  # commas, even decimal ones, are no rival to these when every line has one
        if scores.get(separator, 0) > 0 and sum(separator in line for line in lines) > 0.9 * len(lines):
            return separator
    if max(scores.values(), default=0) > 0:
        return max(scores, key=scores.__getitem__)
    return " " if count_data_cells(" ") > len(lines) else next(iter(scores), ",")


def _is_inside_cells(separator: str, lines: list[str]) -> bool:
    """Whether it first comes in a row that commas divide like the one above, as in "checked;kept"."""
    first = next((k for k, line in enumerate(lines) if separator in line), 0)
    if not first:
        return False
    header, row = (re.sub(r'"[^"]*"', "", line).split(",") for line in lines[first - 1 : first + 1])
    return len(header) == len(row) and separator not in row[0]


def _refuse_open_quote(rows: list[list[str]], first_row: int, separator: str, context: Context) -> None:
    """A quotation mark that is never closed swallows the rows after it."""
    swallowed = re.compile(rf"\n[^\n]*?\d{re.escape(separator)}[^\n]")
    for number, row in enumerate(rows, first_row):
        if "\n" in "".join(row) and any(swallowed.search(cell[:2000]) for cell in row):
            raise context.error(
                say("row {row} opens a quotation mark that it does not close. Remove it.", row=number)
            )


def _read_large(data: bytes, separator: str, head: list[list[str]]) -> pl.DataFrame:
    # One column more than the head has shows any later row that is too long.
    schema: dict[str, pl.DataType] = {str(k): pl.String() for k in range(max(map(len, head)) + 1)}
    if len(data) > _HUGE:  # tags, qualities and times repeat, and as text would take most of the memory
        for name, cell in zip_longest(schema, head[-1], fillvalue=""):
            again = data.find(cell.encode(), data.find(cell.encode()) + 1) >= 0
            if again and classify_cell(cell) is not CellType.NUMBER:
                schema[name] = pl.Categorical(pl.Categories.random())
    quoted = b'"' in data and any(f'{before}"'.encode() in data for before in (separator, "\n", "\r"))
    return pl.read_csv(
        data,
        has_header=False,
        schema=schema,
        separator=separator,
        quote_char='"' if quoted else None,
        eol_char="\n" if b"\n" in data[:_SMALL] else "\r",
        truncate_ragged_lines=True,
        extra_columns="ignore",
        missing_columns="insert",
        null_values="" if quoted else None,
    )
