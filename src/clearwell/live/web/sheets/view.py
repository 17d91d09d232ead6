"""The top of one of a file's sheets, and what is made of its rows, columns and cells."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from clearwell.errors import ClearwellError
from clearwell.language import say, say_as
from clearwell.records import Account, Context, FileConventions, Layout, Loaded, Omission, Source, load
from clearwell.records.cells.sheet import RawTable, Sheet, SheetSource
from clearwell.records.conventions import NO_COLUMN
from clearwell.records.sources import find_tables, open_file, settle_layout
from clearwell.report.omissions import name_column

ROLES = {
    "time": say("Time"),
    "place": say_as("column", "Place"),
    "test": say_as("column", "Test"),
    "result": say_as("column", "Result"),
    "unit": say("Unit"),
}

_MAX_COLUMNS = 100
_MAX_CELLS, _MIN_ROWS = 3000, 30


class Cell(NamedTuple):
    text: str
    omission: Omission | None


class Pointed(NamedTuple):
    """What is pointed out, by the numbers of rows and columns in the file."""

    header: int  # 0 if it is to be found
    roles: Mapping[int, str]
    samples: bool  # whether no other column names a place


@dataclass(frozen=True)
class SheetView:
    file: Loaded
    context: Context
    sheets: list[Sheet]
    number: int

    @classmethod
    def open(cls, name: str, source: Source, conventions: FileConventions, number: int | None) -> Self:
        """`number` is the sheet's place in a workbook, from 0. By default it is the longest."""
        context = Context(place=name, conventions=conventions, **source.options)
        file = load(source.data, context) if isinstance(source.data, Path) else source.data
        content = open_file(file.content, context)
        sheets = [_to_sheet(content)] if isinstance(content, RawTable) else content
        if number is None:
            number = max(range(len(sheets)), key=lambda k: len(sheets[k].rows), default=0)
        if not 0 <= number < len(sheets):
            raise context.error(say("it has no such sheet, or nothing is in it."))
        return cls(file, replace(context, sheet=sheets[number].source.name or None), sheets, number)

    @property
    def sheet(self) -> Sheet:
        return self.sheets[self.number]

    @property
    def letters(self) -> dict[int, str]:
        """Of the columns that are shown, by their numbers in the file."""
        return {int(name): name_column(int(name)) for name in self.sheet.cells.columns[:_MAX_COLUMNS]}

    def list_rows(self, account: Account) -> dict[int, list[Cell]]:
        """The first rows, by their numbers in the file."""
        columns = list(self.letters)
        rows = self.sheet.rows[
            : min(len(self.sheet.head), max(_MAX_CELLS // len(columns), _MIN_ROWS))
        ].tolist()
        left_out = {}
        for each in (each for each in account.omissions if each.sheet == self.sheet.source.name):
            turned = each.axis != "row"
            for number in each.rows[each.rows <= (columns if turned else rows)[-1]].tolist():
                left_out[(each.column, number) if turned else (number, each.column)] = each
        return {
            row: [
                Cell(text, left_out.get((row, column))) for column, text in zip(columns, texts, strict=False)
            ]
            for row, texts in zip(rows, self.sheet.head, strict=False)
        }

    def find_pointed(self) -> Pointed:
        try:
            raw, layout = self._find_table(self.context)
        except ClearwellError:  # the page shows it, and offers the choices that may mend it
            return Pointed(0, {}, samples=False)
        rows = zip(self.sheet.rows.tolist(), self.sheet.head, strict=False)
        header = next((row for row, cells in rows if tuple(filter(None, cells)) == layout.names), 0)
        roles = {
            column.numbers[0]: role
            for role in ROLES
            for column in raw.columns
            if column.name in np.atleast_1d(getattr(layout, role))
        }
        return Pointed(header if layout.header else 0, roles, NO_COLUMN in layout.place)

    def make_layout(self, pointed: Pointed) -> Layout:
        """The layout that these choices stand for, whatever was chosen before."""
        header, roles, samples = pointed
        conventions = replace(self.context.conventions, layouts=())
        fresh = replace(self.context, conventions=conventions, layout=Layout(str(header) if header else None))
        raw, layout = self._find_table(fresh)
        if header and not layout.header:
            raise ClearwellError(say("Row {row} is no row of names with results beneath it.", row=header))
        if roles and raw.source.axis != "row":
            raise ClearwellError(say("This sheet has its times along a row, so its columns have no roles."))
        named = {
            role: tuple(c.name for c in raw.columns if roles.get(c.numbers[0]) == role) for role in ROLES
        }
        for role in ("time", "result", "unit"):
            if len(named[role]) > 1:
                raise ClearwellError(say("Choose “{role}” for one column only.", role=ROLES[role]))
        time, result, unit = (next(iter(named[role]), None) for role in ("time", "result", "unit"))
        places = named["place"] + (NO_COLUMN,) * samples
        return replace(layout, time=time, place=places, test=named["test"], result=result, unit=unit)

    def _find_table(self, context: Context) -> tuple[RawTable, Layout]:
        """The sheet's longest table."""
        tables = list(find_tables(self.file, context.at(context.place)))
        if not tables:
            raise context.error(say("no rows of results were found beneath a row of names."))
        raw, own = max(tables, key=lambda table: len(table[0].rows))
        return raw, settle_layout(raw, own)


def _to_sheet(table: RawTable) -> Sheet:
    """A Parquet file's names stand in row 0."""
    columns = [
        pl.concat([pl.Series([c.name]), c.cells.head(_MIN_ROWS).cast(pl.String)]) for c in table.columns
    ]
    cells = pl.DataFrame({str(k): column for k, column in enumerate(columns)})
    return Sheet.of(cells, SheetSource(), first_row=0)
