"""The tables that web platforms export as ".xls", which are really HTML or Excel's old XML."""

from html.parser import HTMLParser

from clearwell.records.cells.sheet import Sheet, SheetSource, rows_to_frame
from clearwell.records.context import CELLS, COLUMNS, MAX_SHEET_CELLS, MAX_SHEET_COLUMNS, Context


def read_markup(data: bytes, context: Context) -> list[Sheet]:
    """One sheet for each worksheet of XML, or one for all the rows of an HTML page."""
    parser = _Tables(context)
    parser.feed(data.decode(errors="replace"))
    return [Sheet.of(rows_to_frame(rows), SheetSource(name=name)) for name, rows in parser.sheets if rows]


class _Tables(HTMLParser):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self.sheets: list[tuple[str, list[list[str]]]] = [("", [])]
        self.covered: dict[int, int] = {}  # for a column, the last row that a cell from above spans
        self.next_column = 0
        self.widest = 0
        self.in_cell = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        numbers = {name: int(text) for name, text in attrs if text and text.isdecimal() and len(text) < 9}
        rows = self.sheets[-1][1]
        if tag == "worksheet":
            self.sheets.append((dict(attrs).get("ss:name") or "", []))
        elif tag in ("tr", "row"):
            rows.append([])
            self.next_column = 0
        elif tag in ("td", "th", "cell") and rows:
            column = max(numbers.get("ss:index", 0) - 1, self.next_column)
            while self.covered.get(column, 0) >= len(rows):
                column += 1
            self.next_column = column + max(numbers.get("colspan", 1), numbers.get("ss:mergeacross", 0) + 1)
            self.widest = max(self.widest, self.next_column)
            self.context.check_limit(self.widest, MAX_SHEET_COLUMNS, COLUMNS)
            self.context.check_limit(self.widest * len(rows), MAX_SHEET_CELLS, CELLS)
            if "rowspan" in numbers:
                self.covered |= dict.fromkeys(
                    range(column, self.next_column), len(rows) + numbers["rowspan"] - 1
                )
            rows[-1] += [""] * (column + 1 - len(rows[-1]))
            self.in_cell = True
        elif tag == "br":
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        self.in_cell &= tag not in ("td", "th", "cell", "tr", "row", "table")

    def handle_data(self, data: str) -> None:
        rows = self.sheets[-1][1]
        if self.in_cell and rows and rows[-1]:
            rows[-1][-1] += data
