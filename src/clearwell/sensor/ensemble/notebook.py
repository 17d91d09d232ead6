"""What has been worked out for earlier rows, so that a step need work out only its own.

A row's features never change unless a reading that it could see is corrected. So the row that predicted a
result serves again when that result is learned from. Notes only save time, and no model file holds them.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.sensor.data.arrays import TimedArrays
from clearwell.sensor.data.history import HistoryEdit
from clearwell.sensor.features.lags import LagFeatures
from clearwell.sensor.features.view import AsOfView
from clearwell.timeutils import NEVER

Page = TypeVar("Page", bound=TimedArrays)

_MAX_PENDING = 256  # rows whose result may yet come


class _Entry(NamedTuple):
    author: object
    page: TimedArrays


@dataclass(frozen=True)
class Notes:
    """A closed notebook."""

    outlook: tuple[object, ...] = ()  # that of the view which they were made from
    edits: tuple[HistoryEdit, ...] = ()  # the last of each series in that view
    entries: tuple[_Entry, ...] = ()
    workings: Mapping[str, Any] = field(default_factory=dict)


class Notebook:
    """A page of rows for each author, which is an immutable model. Each may write from a thread of its own.

    Unless it is `issuing`, the rows that are predicted are trials, and are not kept.
    """

    def __init__(self, view: AsOfView, earlier: Notes | None = None, *, issuing: bool = False) -> None:
        self._view, self._issuing = view, issuing
        earlier = earlier or Notes()
        self._earlier = {id(entry.author): entry for entry in earlier.entries}
        self._valid_before = _find_first_changed_row(view, earlier)
        self._entries: dict[int, _Entry] = {}
        self._rows: dict[bytes, LagFeatures] = {}
        self.workings = dict(earlier.workings)  # by a member's name; it checks them itself

    def rows(self, times: Ints) -> LagFeatures:
        if (key := times.tobytes()) not in self._rows:
            self._rows[key] = self._view.rows(times)
        return self._rows[key]

    def recall(self, author: object, times: Ints, new: Page, work_out: Callable[[Ints], Page]) -> Page:
        """The author's page for the sorted `times`. `new` is that of the rows which are being predicted."""
        page = cast(Page, self._open_page(author) or new[:0])
        if self._issuing:
            page = page.stack([page[: page.times.searchsorted(new.times[0])], new])
        found, rows = page.find(times)
        if len(found) < len(times):
            page = page.override_with(work_out(np.delete(times, found)))
            _, rows = page.find(times)
        pending = np.arange(rows[-1] + 1 if len(rows) else 0, len(page))[-_MAX_PENDING:]
        page = page[np.concatenate([rows, pending])]
        self._entries[id(author)] = _Entry(author, page)
        return page[: len(times)]

    def close(self) -> Notes:
        edits = tuple(series.edits[-1] for series in self._view.history)
        return Notes(self._view.outlook, edits, tuple(self._entries.values()), self.workings)

    def _open_page(self, author: object) -> TimedArrays | None:
        if entry := self._entries.get(id(author)):
            return entry.page
        if entry := self._earlier.get(id(author)):
            return entry.page[: entry.page.times.searchsorted(self._valid_before)]
        return None


@dataclass(frozen=True)
class Recent:
    """The results that members may read as they predict some rows."""

    notebook: Notebook
    times: Ints
    results: Floats
    starts: Ints  # for each row, the result from which a member's memory reaches back
    seen: Ints  # and how many it may use. Neither ever falls.

    def recall(
        self, author: object, memory: int, rows: LagFeatures, work_out: Callable[[LagFeatures], Page]
    ) -> tuple[Page, Page, Floats]:
        """What `work_out` gives for `rows` and for the results within `memory`; and those results."""
        read, new = slice(self._first(memory), self.seen[-1]), work_out(rows)
        past = self.notebook.recall(
            author, self.times[read], new, lambda times: work_out(self.notebook.rows(times))
        )
        return new, past, self.results[read]

    def split(self, memory: int) -> Iterator[tuple[slice, slice, Ints]]:
        """Each run of rows that share a start, the recalled results that it reads, and each row's `seen`."""
        first, row = self._first(memory), 0
        while row < len(self.starts):
            rows = slice(row, row := int(self.starts.searchsorted(self.starts[row], "right")))
            oldest = max(int(self.starts[rows.start]) - memory, 0)
            seen = np.maximum(self.seen[rows] - oldest, 0)
            yield rows, slice(oldest - first, oldest - first + seen[-1]), seen

    def _first(self, memory: int) -> int:
        return max(int(self.starts[0]) - memory, 0)


def _find_first_changed_row(view: AsOfView, notes: Notes) -> int:
    """The time from which a row of `view` may differ from the one that was noted."""
    if notes.outlook != view.outlook:
        return NEVER
    changes = (series.find_change(edit) for series, edit in zip(view.history, notes.edits, strict=True))
    return min(change + view.measure_wait(s) for s, change in zip(view.task.signals, changes, strict=True))
