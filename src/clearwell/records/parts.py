"""The tables that one file holds, and which of them are data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say
from clearwell.records.account import Reason
from clearwell.records.cells.sheet import RawTable
from clearwell.records.column_names import shares_most
from clearwell.records.context import YEAR_ASSUMED, AmbiguousFormatError, Context
from clearwell.records.keywords import SUMMARY_SHEET, name_matches
from clearwell.records.table import Table
from clearwell.records.to_table import holds_results, to_table


@dataclass
class FoundTable:
    """One raw table, and what became of it. The raw table is kept only while it may be needed."""

    start: Context  # as it was before the table was read
    label: str
    names: list[str]
    height: int
    context: Context
    raw: RawTable | None = None
    table: Table | None = None
    error: ClearwellError | None = None

    @property
    def filled(self) -> bool:
        return bool(self.table and self.table.columns)

    @property
    def timed(self) -> bool:
        return bool(self.table and self.table.timed)

    def read(self, **changes: Any) -> None:
        """Read the raw table, if it is still kept, with these changes to its context."""
        if self.raw is None:
            return
        self.start = replace(self.start, **changes)
        self.context = self.start.at(self.start.place)
        self.context.adopt(self.start)
        try:
            self.table, self.error = replace(to_table(self.raw, self.context), source=self.label), None
            self.context.omit(self.raw, Reason.UNEXPLAINED)
        except ClearwellError as error:
            self.table, self.error = None, error
            self.context.learned.clear()

    @property
    def unsettled(self) -> bool:
        """Whether another file may yet show how it is to be read."""
        return isinstance(self.error, AmbiguousFormatError) or YEAR_ASSUMED in self.context.learned


def choose_tables(parts: list[FoundTable], context: Context) -> list[FoundTable]:
    """A file's tables without its notes and summaries. A sheet like the others that fails is an error."""
    filled = [part for part in parts if part.filled]
    if not filled:
        raise next((part.error for part in parts if part.error), None) or context.error(
            say("it holds no rows of numbers. It needs a row of names with readings beneath.")
        )
    main = max(filled, key=lambda part: (part.timed, part.height))
    kept = []
    for part in parts:
        alike = shares_most(main.names, part.names)
        summary = name_matches(part.label, SUMMARY_SHEET) and part.label != main.label
        may_be_data = alike or part.height > main.height or isinstance(part.error, AmbiguousFormatError)
        if part.error and may_be_data and not summary:
            raise part.error
        if part.filled and not summary and part.timed == main.timed and (main.timed or alike):
            kept.append(part)
        elif part.raw:
            own = context.at(part.context.place)
            if part.error:
                own.decisions.append(join_sentences(str(part.error), say("It is left out.")))
            if part.error and not summary:
                own.mark(part.raw, Reason.REFUSED_TABLE, np.flatnonzero(holds_results(part.raw)))
            own.omit(part.raw, Reason.OTHER_TABLE)
            context.adopt(own)
    return kept
