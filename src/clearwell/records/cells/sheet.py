"""The two shapes that a file passes through: a sheet of cells, then a raw table of named columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property, lru_cache
from itertools import zip_longest
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from clearwell.arrays import Bools, Ints
from clearwell.records.account import Axis
from clearwell.records.cells.date import is_time
from clearwell.records.cells.number import FAILED, read_value
from clearwell.records.keywords import CODED, name_matches

HEAD_ROWS = 150  # the header is looked for in these
_SAMPLE = 100

Places = NDArray[np.integer]


class CellType(Enum):
    BLANK = auto()
    NUMBER = auto()
    MARK = auto()  # missing, failed, or not detected
    TIME = auto()
    TEXT = auto()


@lru_cache(maxsize=16384)
def classify_cell(cell: str | None) -> CellType:
    if cell is None or not cell.strip():
        return CellType.BLANK
    if re.fullmatch(r"-?\d+(?:[.,]\d+)?", cell):
        return CellType.NUMBER
    value = read_value(cell)
    if (value is None or value.unit) and is_time(cell):  # 5日 is a date, and 1,001.00 is none
        return CellType.TIME
    if value is None:
        return CellType.MARK if FAILED.fullmatch(cell.strip()) else CellType.TEXT
    return CellType.NUMBER if re.search(r"\d", cell) and not value.blank else CellType.MARK


@dataclass(frozen=True)
class SheetSource:
    """Where a sheet came from, as far as that bears on reading it."""

    name: str = ""  # in a workbook
    separator: str = ""  # none in a workbook or a frame
    titles: tuple[str, ...] = ()  # the lines above the header
    axis: Axis = "row"
    counts_from_1904: bool = False  # as the serial dates of old Macintosh workbooks do


@dataclass(frozen=True, eq=False)
class Sheet:
    """Cells as text, blank ones null. `rows` and the columns' names are their numbers in the file."""

    cells: pl.DataFrame
    rows: Ints
    source: SheetSource = SheetSource()
    widths: Mapping[int, int] = field(default_factory=dict)  # in cells, of a text file's first rows

    @classmethod
    def of(
        cls,
        cells: pl.DataFrame,
        source: SheetSource,
        widths: Sequence[int] = (),
        first_row: int = 1,
        columns: Sequence[int] = (),
    ) -> Self:
        """The sheet of a file's rows, without the blank ones."""
        cells.columns = [str(number) for number in columns or range(1, cells.width + 1)]
        if cells.is_empty():
            return cls(cells, np.arange(0), source)
        sheet = cls(cells, np.arange(cells.height) + first_row, source, dict(enumerate(widths, first_row)))
        filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        return sheet if filled.all() else sheet.select(filled.to_numpy())

    @cached_property
    def head(self) -> list[list[str]]:
        rows = self.cells.head(min(HEAD_ROWS, 20 + 50_000 // max(1, self.cells.width))).rows()
        return [[(cell or "").strip() for cell in row] for row in rows]

    @cached_property
    def kinds(self) -> list[list[CellType]]:
        return [[classify_cell(cell) for cell in row] for row in self.head]

    def select(self, rows: Bools | slice) -> Self:
        cells = self.cells[rows] if isinstance(rows, slice) else self.cells.filter(rows)
        return replace(self, cells=cells, rows=self.rows[rows])

    def add_titles(self, rows: Iterable[int]) -> SheetSource:
        """Its source, with these rows of its head as titles."""
        titles = (" ".join(filter(None, self.head[row])) for row in rows)
        return replace(self.source, titles=(*self.source.titles, *titles))

    def to_table(self) -> "RawTable":
        """All its rows, under no names."""
        columns = [RawColumn("", series, (int(series.name),)) for series in self.cells]
        return RawTable(columns, self.rows, self.source)


def rows_to_frame(rows: Iterable[Sequence[str]]) -> pl.DataFrame:
    """Rows of any length as a frame of trimmed text."""
    columns = zip_longest(*([cell.strip() or None for cell in row] for row in rows))
    return pl.DataFrame([pl.Series(str(k), cells, pl.String) for k, cells in enumerate(columns)])


@dataclass(frozen=True, eq=False)
class RawColumn:
    """A column before it is understood. From a file its cells are text; from a frame, of any type."""

    name: str
    cells: pl.Series
    numbers: tuple[int, ...]  # in the file, of the columns that its cells come from
    unit: str = ""
    named: bool = True  # whether the file gave the name

    @cached_property
    def sample(self) -> list[str]:
        """Cells from all parts of the column, as text, without the blank ones."""
        cells = self.cells.drop_nulls() if self.cells.has_nulls() else self.cells
        if len(cells) > _SAMPLE:
            # Steps of the golden ratio fall in with no pattern that the rows may repeat.
            cells = cells.gather(np.sort(np.arange(_SAMPLE) * 0.6180339887 % 1 * len(cells)).astype(np.int64))
        return [text for cell in cells.cast(pl.String).to_list() if (text := cell.strip())]

    @cached_property
    def kind(self) -> CellType:
        """What most of the cells hold, leaving aside the missing marks."""
        if self.cells.dtype.is_numeric() or self.cells.dtype.is_temporal():
            return CellType.NUMBER if self.cells.dtype.is_numeric() else CellType.TIME
        kinds = [classify_cell(cell) for cell in self.sample]
        commonest = max((CellType.NUMBER, CellType.TIME, CellType.TEXT), key=kinds.count)
        return commonest if commonest in kinds else CellType.BLANK

    @property
    def holds_labels(self) -> bool:
        return self.kind is CellType.TEXT or name_matches(self.name, CODED)

    def contains(self, pattern: str) -> Bools:
        """For each cell, whether its text has a match."""
        return self.cells.cast(pl.String).str.contains(pattern).fill_null(False).to_numpy()

    def select(self, rows: Ints) -> Self:
        is_run = len(rows) and rows[-1] - rows[0] == len(rows) - 1  # rows rise, so these need no copy
        return replace(
            self, cells=self.cells.slice(rows[0], len(rows)) if is_run else self.cells.gather(rows)
        )


@dataclass(frozen=True, eq=False)
class RawTable:
    """The rows under one header."""

    columns: Sequence[RawColumn]
    rows: Ints
    source: SheetSource = SheetSource()

    def select(self, rows: Ints) -> Self:
        return replace(self, columns=[column.select(rows) for column in self.columns], rows=self.rows[rows])

    def without(self, columns: Iterable[RawColumn]) -> Self:
        gone = set(columns)
        return replace(self, columns=[column for column in self.columns if column not in gone])

    def only(self, columns: Iterable[RawColumn]) -> Self:
        return replace(self, columns=list(columns))


def factorize(cells: pl.Series) -> tuple[pl.Series, Places]:
    """The distinct cells as text, in order of appearance, and each row's place among them. Blank is ""."""
    stored = cells if cells.dtype == pl.String else cells.to_physical()
    if len(cells) and not cells.has_nulls() and stored[0] == stored[-1] and (stored == stored[0]).all():
        return cells.head(1).cast(pl.String), np.zeros(len(cells), np.uint8)
    if isinstance(cells.dtype, pl.Categorical):
        codes = (stored + 1).fill_null(0)
        firsts = codes.arg_unique()
        seen = codes.gather(firsts).to_numpy()
        places = np.zeros(int(seen.max(initial=0)) + 1, np.int32)
        places[seen] = np.arange(len(seen))
        return cells.gather(firsts).cast(pl.String).fill_null(""), places[codes.to_numpy()]
    texts = cells.cast(pl.String).fill_null("") if cells.has_nulls() else cells.cast(pl.String)
    distinct = texts.unique(maintain_order=True)
    return distinct, texts.cast(pl.Enum(distinct)).to_physical().to_numpy()
