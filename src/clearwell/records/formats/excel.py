"""A workbook's sheets as sheets."""

import io
import math
import re
import struct
import warnings
import zipfile
import zlib
from collections.abc import Iterator

import fastexcel
import polars as pl

from clearwell.errors import ClearwellError, ClearwellWarning
from clearwell.language import join_sentences, say, say_as, say_count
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
    ValueError,
)
# A program that writes formulas may leave them for the spreadsheet to work out. Empty text is a result.
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*+><f\b[^>]*+>(?:[^<]*+</f>)?(?:<v ?/>|<v></v>)?</c>'
)
# The reader takes an error such as #REF! for an empty cell, so each format's errors are respelled for it.
_XLSX_ERROR = re.compile(rb' t="e"(?=[^<>]*>)')
_ODS_ERROR = re.compile(rb' office:string-value=""(?=[^<>]*value-type="error")')
_XLS_ERROR = re.compile(rb"(?s)(\x06\0.{8})\x02.([\0\x07\x0f\x17\x1d\x24\x2a]).{3}\xff\xff")  # of a formula
_XLS_PASTED_ERROR = re.compile(rb"(?s)\x05\x02\x08\0.{6}[\0\x07\x0f\x17\x1d\x24]\x01")
_XLS_NOT_AVAILABLE = b"\x2a"
_SHEET_PART = re.compile(r"xl/worksheets/[^/]+\.xml|content\.xml")


def read_workbook(data: bytes, context: Context) -> Iterator[Sheet]:
    """The sheet that was asked for, or else every visible one."""
    try:
        from_1904 = False
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                from_1904 = _counts_from_1904(archive)
                data = _prepare_archive(archive, context) or data
        else:
            data = _prepare_xls(data, context)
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
    except ClearwellError:
        raise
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


def _prepare_archive(archive: zipfile.ZipFile, context: Context) -> bytes | None:
    """The workbook with text for its errors and for the values that were never calculated, if it has any."""
    unpacked = sum(member.file_size for member in archive.infolist())
    context.check_limit(unpacked, MAX_BYTES, say_as("counted", "bytes unpacked"))
    respelled: dict[str, bytes] = {}
    uncalculated: list[bytes] = []
    for name in filter(_SHEET_PART.fullmatch, archive.namelist()):
        xml = stored = archive.read(name)
        _check_extent(xml, context)
        if b"</f>" in xml and (cells := _UNCALCULATED.findall(xml)):
            uncalculated += cells
            xml = _UNCALCULATED.sub(rb'<c r="\1" t="str"><v>#UNCALCULATED!</v></c>', xml)
        xml = _ODS_ERROR.sub(b"", _XLSX_ERROR.sub(b' t="str"', xml))
        if xml != stored:
            respelled[name] = xml
    if uncalculated:
        _warn_of_uncalculated(uncalculated, context)
    if not respelled:
        return None
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as prepared:
        for name in archive.namelist():
            prepared.writestr(name, respelled.pop(name, b"") or archive.read(name))
    return copy.getvalue()


def _check_extent(xml: bytes, context: Context) -> None:
    """A sheet takes memory for the whole rectangle up to its farthest cell, however few are filled."""
    letters = {b"Z", *re.findall(rb'<c r="([A-Z]{2,3})\d+"[^/>]*>', xml)}
    last = xml.rfind(b'<c r="', 0, max(xml.rfind(b"</c>"), 0))
    row = re.match(rb'<c r="[A-Z]+(\d{1,9})', xml[last : last + 24])
    cells = max(map(_column_number, letters)) * (int(row[1]) if row else 0)
    context.check_limit(cells, MAX_SHEET_CELLS, say_as("counted", "cells up to the farthest one of a sheet"))


def _warn_of_uncalculated(cells: list[bytes], context: Context) -> None:
    problem = say_count(
        "{count} formula, first in cell {cell}, came without a stored value, and cannot be read.",
        "{count} formulas, first in cell {cell}, came without a stored value, and cannot be read.",
        len(cells),
        cell=cells[0].decode(),
    )
    warning = join_sentences(problem, say("Open the workbook in your spreadsheet program, and save it."))
    warnings.warn(locate(context.place, warning), ClearwellWarning, stacklevel=1)
    context.note(warning)


def _prepare_xls(data: bytes, context: Context) -> bytes:
    """The workbook with infinity for each formula's error, in whose place only a number fits."""
    if _XLS_PASTED_ERROR.search(data):
        raise context.error(
            say(
                "it holds pasted errors such as #REF!, which would be taken for empty cells in an xls file. "
                "Save it as xlsx."
            )
        )

    def respell(formula: re.Match[bytes]) -> bytes:
        return formula[1] + struct.pack("<d", math.nan if formula[2] == _XLS_NOT_AVAILABLE else math.inf)

    return _XLS_ERROR.sub(respell, data)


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
