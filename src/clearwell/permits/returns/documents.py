"""A return as a page to print, and as a workbook."""

import io
import unicodedata
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from markupsafe import Markup

from clearwell.language import say, say_as, translate
from clearwell.permits.returns.month import MonthlyReturn
from clearwell.permits.returns.tables import Cell, ReturnCell, ReturnTable
from clearwell.report.page import render
from clearwell.timeutils import EPOCH

RETURN_PAGE, RETURN_WORKBOOK = "return.html", "return.xlsx"

_DECLARATION = say("I have checked this return against the permit and the laboratory's results.")
_SIGNATURE = say_as("signer", "Name"), say_as("signer", "Position"), say("Signature"), say("Date")
_PRINTED_COLUMNS = 8  # beside the first: so many fit across a sheet of paper
_NARROWEST, _WIDEST = 10, 45  # of a workbook's columns, in characters
_A4 = 9  # Excel's number for it


def render_return(monthly: MonthlyReturn) -> str:
    body = render_return_body(monthly, monthly.provenance)
    return render(
        "permit_return.html", monthly=monthly, body=body, declaration=_DECLARATION, lines=_SIGNATURE
    )


def render_return_body(monthly: MonthlyReturn, provenance: str) -> Markup:
    """All but the heading and the signature. It has no styles of its own, so that the service can show it."""
    sections = [(table, _split_for_paper(table)) for table in monthly.tables]
    values = {"monthly": monthly, "provenance": provenance, "sections": sections, "spell": _spell}
    return Markup(render("permit_return_body.html", **values))


def write_workbook(monthly: MonthlyReturn) -> bytes:
    """The first sheet has the limits and the place to sign, and each other table has its own."""
    import xlsxwriter  # type: ignore[import-untyped]

    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        made = EPOCH + timedelta(microseconds=monthly.origin.made)
        book.set_properties(
            {"title": translate(monthly.title), "author": monthly.origin.person, "created": made}
        )
        first, *others = monthly.tables
        sheet = _Sheet(book, first, [monthly.title, monthly.headline, *monthly.cautions, monthly.provenance])
        sheet.add_signature()
        for table in others:
            _Sheet(book, table, [say("{title}. {table}", title=monthly.title, table=table.title)])
    return stream.getvalue()


class _Sheet:
    """Text is always written as text, so that no name can become a formula."""

    def __init__(self, book: Any, table: ReturnTable, heading: list[str]) -> None:
        self._book, self._sheet, self._row = book, book.add_worksheet(translate(table.title)), 0
        self._sheet.set_landscape()
        self._sheet.set_paper(_A4)
        self._sheet.fit_to_pages(1, 0)
        self._sheet.set_footer("&L&A&R" + translate(say("Page {page} of {pages}", page="&P", pages="&N")))
        for number, line in enumerate(filter(None, [*heading, table.note])):
            self._add_row([line], bold=not number)
        self._row += 1
        self._sheet.repeat_rows(self._row)
        self._sheet.freeze_panes(self._row + 1, 0)
        self._add_row([*table.header], bold=True, bottom=1, text_wrap=True)
        for row in table.rows or [[table.if_empty]]:
            self._add_row(row, text_wrap=True, valign="top")
        for column, cells in enumerate(zip(table.header, *table.rows, strict=True)):
            widest = max(_measure(translate(_spell(cell))) for cell in cells)
            self._sheet.set_column(column, column, min(max(widest + 2, _NARROWEST), _WIDEST))

    def add_signature(self) -> None:
        self._row += 1
        self._add_row([_DECLARATION])
        for label in _SIGNATURE:
            self._row += 1
            self._add_row([label, ""], bottom=1)

    def _add_row(self, cells: list[Cell], **style: object) -> None:
        for column, cell in enumerate(cells):
            if isinstance(cell, ReturnCell):
                shown = {"num_format": _find_format(cell.text)}
                self._sheet.write_number(self._row, column, cell.value, self._book.add_format(style | shown))
            elif isinstance(cell, date):
                shown = {"num_format": "yyyy-mm-dd", "align": "left"}
                self._sheet.write_datetime(self._row, column, cell, self._book.add_format(style | shown))
            elif cell:
                self._sheet.write_string(self._row, column, translate(cell), self._book.add_format(style))
            else:
                self._sheet.write_blank(self._row, column, None, self._book.add_format(style))
        self._row += 1


def _spell(cell: Cell) -> str:
    return cell.text if isinstance(cell, ReturnCell) else str(cell)


def _find_format(text: str) -> str:
    """Excel's, which shows a number as this text does."""
    decimals = text.partition(".")[2]
    return "0%" if text.endswith("%") else f"#,##0.{'0' * len(decimals)}".rstrip(".")


def _measure(text: str) -> int:
    """A Chinese character is as wide as two letters."""
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def _split_for_paper(table: ReturnTable) -> list[ReturnTable]:
    """Each part repeats the first column."""
    parts = []
    for first in range(1, max(len(table.header), 2), _PRINTED_COLUMNS):
        columns = slice(first, first + _PRINTED_COLUMNS)
        rows = [[row[0], *row[columns]] for row in table.rows]
        parts.append(replace(table, header=[table.header[0], *table.header[columns]], rows=rows))
    return parts
