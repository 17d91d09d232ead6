"""A workbook's sheets as sheets."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator

import fastexcel
import polars as pl

from clearwell.errors import ClearwellWarning
from clearwell.language import say, say_as, say_count
from clearwell.messages import list_names, locate
from clearwell.records.account import Reason
from clearwell.records.cells.sheet import Sheet, SheetSource
from clearwell.records.column_names import find_name, fold
from clearwell.records.context import MAX_BYTES, MAX_SHEET_CELLS, Context

_DAMAGE = (
    fastexcel.FastExcelError,
    pl.exceptions.PolarsError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    UnicodeError,
)
_CHUNK = 1 << 24  # bytes
# A program that writes formulas may leave them for the spreadsheet to work out. Empty text is a result.
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*+><f\b[^>]*+>(?:[^<]*+</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(data: bytes, context: Context) -> Iterator[Sheet]:
    """The sheet that was asked for, or else every visible one."""
    try:
        from_1904 = False
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                _check_sheets(archive, context)
                from_1904 = _counts_from_1904(archive)
        book = fastexcel.read_excel(data)
        chosen = _choose_sheet(book.sheet_names, context)
        for name in [chosen] if chosen else book.sheet_names:
            worksheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if not worksheet.width:
                continue
            cells = worksheet.to_polars().select(pl.all().str.strip_chars().replace("", None))
            sheet = Sheet.of(
                _pad_decimals(cells, book, name),
                SheetSource(name=name, counts_from_1904=from_1904),
                columns=[column.absolute_index + 1 for column in worksheet.selected_columns],
            )
            if worksheet.visible == "visible" or chosen:
                yield sheet
            else:
                context.note(
                    say('left out the hidden sheet "{sheet}". Use {--sheet} to read it.', sheet=name)
                )
                context.count(sheet.to_table())
                context.omit(sheet.to_table(), Reason.HIDDEN)
    except BaseException as error:
        # The reader is written in Rust, whose panics are no ordinary exceptions.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        raise context.error(
            say(
                "it cannot be opened as a workbook. It may be damaged, locked with a password, or an "
                "archive. "
                "Open it in your spreadsheet program and save it as xlsx."
            )
        ) from error


def _choose_sheet(sheets: list[str], context: Context) -> str | None:
    if context.sheet is None:
        return context.conventions.sheet if context.conventions.sheet in sheets else None
    chosen = find_name(context.sheet, sheets, context.place)
    if chosen is None and fold(context.sheet) in map(str, range(1, len(sheets) + 1)):
        chosen = sheets[int(context.sheet) - 1]
    if chosen is None:
        raise context.error(
            say(
                'no sheet "{sheet}". Its sheets are {sheets}.',
                sheet=context.sheet,
                sheets=list_names(sheets, most=20),
            )
        )
    context.learned["sheet"] = chosen
    return chosen


def _check_sheets(archive: zipfile.ZipFile, context: Context) -> None:
    """Refuse sheets that are too large, and name the formulas that have no stored value.

    A sheet takes memory for the whole rectangle up to its farthest cell, however few are filled.
    """
    context.check_limit(
        sum(member.file_size for member in archive.infolist()), MAX_BYTES, say_as("counted", "bytes unpacked")
    )
    uncalculated: list[bytes] = []
    for name in archive.namelist():
        if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            continue
        height, letters = 0, {b"Z"}
        with archive.open(name) as stream:
            while part := stream.read(_CHUNK):
                letters.update(re.findall(rb'<c r="([A-Z]{2,3})\d+"[^/>]*>', part))
                last = part.rfind(b'<c r="', 0, max(part.rfind(b"</c>"), 0))
                found = re.match(rb'<c r="[A-Z]+(\d{1,9})', part[last : last + 24])
                height = max(height, int(found[1]) if found else 0)
                if b"</f>" in part:
                    uncalculated += _UNCALCULATED.findall(part)
        width = max(map(_column_number, letters))
        context.check_limit(
            width * height, MAX_SHEET_CELLS, say_as("counted", "cells up to the farthest one of a sheet")
        )
    if uncalculated:
        warning = say_count(
            "{count} formula, first in cell {cell}, came without a stored value, and read as blank. "
            "Open the workbook in your spreadsheet program, and save it.",
            "{count} formulas, first in cell {cell}, came without a stored value, and read as blank. "
            "Open the workbook in your spreadsheet program, and save it.",
            len(uncalculated),
            cell=uncalculated[0].decode(),
        )
        warnings.warn(locate(context.place, warning), ClearwellWarning, stacklevel=1)
        context.note(warning)


def _counts_from_1904(archive: zipfile.ZipFile) -> bool:
    settings = archive.read("xl/workbook.xml") if "xl/workbook.xml" in archive.namelist() else b""
    return bool(re.search(rb'date1904="(?:1|true)"', settings))


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _pad_decimals(cells: pl.DataFrame, book: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    """Beside text with decimal commas, write the number 1.234 as 1.2340, lest it be taken for 1234."""
    either = pl.all().str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$")
    for test in (pl.all().str.contains(r"\d,\d"), either):
        if not cells.select(pl.any_horizontal(test).any()).item():
            return cells
    # Of all the reader's types, only this one tells a number from text that spells a number.
    numbers = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="datetime").to_polars()
    unclear = cells.select(either)
    return cells.select(
        pl.when(unclear[name] & numbers[name].is_not_null()).then(pl.col(name) + "0").otherwise(pl.col(name))
        for name in cells.columns
    )
