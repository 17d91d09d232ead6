"""A path or a frame to raw tables. A file's first bytes say what it is, whatever its name ends in."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any

from clearwell.language import say
from clearwell.records.account import Reason
from clearwell.records.cells.sheet import RawTable, Sheet
from clearwell.records.column_names import fold, is_same_header
from clearwell.records.context import BYTES, MAX_BYTES, Context
from clearwell.records.conventions import Layout
from clearwell.records.formats.dataframes import read_frame, read_parquet
from clearwell.records.formats.encoding import to_utf8
from clearwell.records.formats.text import read_delimited
from clearwell.records.layout.header import read_header
from clearwell.records.layout.reshape import (
    cut_titles,
    split_side_by_side,
    split_stacked,
    transpose_if_needed,
)

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_TABLES = {
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"): say("a picture"),
    (b"%PDF-",): say("a PDF document"),
}


@dataclass(frozen=True)
class Loaded:
    """A file that is already in memory."""

    name: str
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class Source:
    """A path, file or frame with options of its own. Those that it leaves out are the ones of `read`."""

    data: Any
    _: KW_ONLY
    name: str = ""  # for messages, in place of a file's own
    time: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    year: int | None = None
    layout: Layout | None = None

    @property
    def options(self) -> dict[str, Any]:
        given = {option: value for option, value in vars(self).items() if value is not None}
        return {option: value for option, value in given.items() if option not in ("data", "name")}


def find_tables(source: Any, context: Context) -> Iterator[tuple[RawTable, Context]]:
    """Each table in a source, with the context of its sheet."""
    if isinstance(source, str | os.PathLike):
        source = load(Path(source), context)
    content = (
        open_file(source.content, context) if isinstance(source, Loaded) else read_frame(source, context)
    )
    if isinstance(content, RawTable):
        context.count(content)
        if len(content.rows):
            yield content, replace(context.at(context.place), layout=replace(context.layout, header=None))
        return
    for whole in content:
        named = whole.source.name and len(content) > 1
        place = say('{file}, sheet "{sheet}"', file=context.place, sheet=whole.source.name)
        own = context.at(place if named else context.place)
        own.count(whole.to_table())
        sheet, layout = _cut_above_header(whole, own)
        for section in split_stacked(sheet):
            section = transpose_if_needed(section, own)
            raw = read_header(section, own, at_top=bool(layout.header) and section.rows[0] == sheet.rows[0])
            parts = split_side_by_side(raw, own) if raw and len(raw.rows) else []
            broken = tuple(own.list_rows(Reason.TOO_LONG).tolist())
            for part in parts:
                own.mark(part)  # it has an account of its own
                yield part, replace(own.at(own.place), layout=layout, broken_rows=broken)
            own.omit(section.to_table(), Reason.TITLE if parts else Reason.OTHER_TABLE)
        context.adopt(own)


def load(path: Path, context: Context) -> Loaded:
    try:
        if path.is_dir():
            raise context.error(say("it is a folder. Name the files in it."))
        if path.is_file():
            context.check_limit(path.stat().st_size, MAX_BYTES, BYTES)
        with path.open("rb") as stream:
            data = stream.read(-1 if path.is_file() else MAX_BYTES + 1)
    except OSError as error:
        raise context.error(
            say(
                "cannot open {path}: {reason}. Check the name and the folder.",
                path=path,
                reason=error.strerror,
            )
        ) from error
    return Loaded(path.name, data)


def open_file(data: bytes, context: Context) -> RawTable | list[Sheet]:
    """A file's sheets as they are, or the table of a file that has types and names of its own."""
    context.check_limit(len(data), MAX_BYTES, BYTES)
    if data.startswith(b"PAR1") and b"\0" in data[:1000]:
        return read_parquet(data, context)
    if data.startswith(_WORKBOOKS):
        from clearwell.records.formats.excel import read_workbook

        return list(read_workbook(data, context))
    for start, kind in _NOT_TABLES.items():
        if data.startswith(start):
            raise context.error(
                say("it is {kind}, not a table. Export the numbers as CSV or xlsx.", kind=kind)
            )
    data = to_utf8(data, context)
    if re.match(
        rb"(?is)(?:\xef\xbb\xbf)?\s*<(?:[?!]|html|head|meta|table|style|body|div).*?<(?:tr|row)\b",
        data[:200_000],
    ):
        from clearwell.records.formats.html import read_markup

        return read_markup(data, context)
    return [read_delimited(data, context)]


def _cut_above_header(sheet: Sheet, context: Context) -> tuple[Sheet, Layout]:
    """The sheet from its header on, and its layout. That has a `header` only if the row was found."""
    given = context.layout
    for row, cells in enumerate(sheet.head if given.header or context.conventions.layouts else ()):
        known = _recall([cell for cell in cells if cell], context)
        if given.header:
            labels = [str(sheet.rows[row])] if given.header.isdecimal() else map(fold, cells)
            is_header = fold(given.header) in labels
        else:
            is_header = bool(known.header)
        if is_header:
            layout = replace(known.updated(given), names=tuple(filter(None, cells)))
            return cut_titles(sheet, row, context), layout
    return sheet, replace(given, header=None)


def settle_layout(raw: RawTable, context: Context) -> Layout:
    """What was pointed out of the table's own columns."""
    names = tuple(column.name for column in raw.columns)
    given = replace(context.layout, names=context.layout.names or names)
    return _recall(names, context).updated(given.restricted_to(names))


def _recall(names: Sequence[str], context: Context) -> Layout:
    known = reversed(context.conventions.layouts)
    return next((k for k in known if is_same_header(names, k.names)), Layout())
