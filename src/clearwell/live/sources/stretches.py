"""Any number of rows in any order, as stretches of whole days that each fit in memory.

Two samples of one time must reach the record together, or the second would correct the first.
"""

import io
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import polars as pl

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.messages import format_whole
from clearwell.records import find_name, read_unix_seconds
from clearwell.timeutils import DAY, SECOND

STRETCH_CELLS = 600_000
MAX_CELLS_A_DAY = 30_000_000
NO_DATES = say("No column of the query holds dates. Select the sample's time, or name its column.")

_DATE = r"^\s*(\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4})"


def cut_into_stretches(batches: Iterator[pl.DataFrame], time: str | None) -> Iterator[pl.DataFrame]:
    """The oldest first. All the `batches` are taken at once, to the disk, so no server is kept waiting."""
    first, second = next(batches, None), next(batches, None)
    if first is None or second is None:
        yield from [] if first is None else [first]
        return
    with TemporaryFile() as file:
        spool, name = _Spool(file), find_time_column(first, time)
        for batch in chain([first, second], batches):
            spool.add(batch, _find_days(batch[name]))
        yield from spool.read()


def find_time_column(frame: pl.DataFrame, time: str | None) -> str:
    """The one that is named `time`, or else the first that holds dates."""
    if time and (name := find_name(time, frame.columns)):
        return name
    dated = [column for column in frame if column.dtype == pl.Datetime or _holds_dates(column)]
    stamped = [column for column in frame if column.dtype.is_numeric() and _holds_unix_times(column)]
    if not (dated or stamped):
        raise ClearwellError(NO_DATES)
    return (dated or stamped)[0].name


def _holds_dates(column: pl.Series) -> bool:
    return column.dtype == pl.String and 2 * column.str.contains(_DATE).sum() > len(column)


def _holds_unix_times(column: pl.Series) -> bool:
    return bool(2 * np.isfinite(read_unix_seconds(column.to_numpy())).sum() > len(column))


def _find_days(times: pl.Series) -> pl.Series:
    """A text that the rows of one day share."""
    if times.dtype == pl.Datetime:
        days = times.dt.date()
    elif times.dtype == pl.String:
        days = times.str.extract(_DATE)
    else:
        numbers = times.cast(pl.Float64).to_numpy()
        seconds = read_unix_seconds(numbers)
        days = pl.Series(np.floor(np.where(np.isnan(seconds), numbers, seconds / (DAY / SECOND))))
    return days.cast(pl.String).fill_null("")


class _Spool:
    """Rows in a file, by their day."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._pieces: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)  # where, and how long
        self._cells = Counter[str]()

    def add(self, batch: pl.DataFrame, days: pl.Series) -> None:
        for (day,), rows in batch.group_by(days.alias("\0day")):
            self._cells[day] += rows.height * rows.width
            if self._cells[day] > MAX_CELLS_A_DAY:
                raise ClearwellError(
                    say(
                        "The query gives over {most} cells for one day, which is the limit. Select fewer "
                        "tags, or one-minute means.",
                        most=format_whole(MAX_CELLS_A_DAY),
                    )
                )
            content = rows.write_ipc_stream(None, compression="lz4").getvalue()
            self._pieces[day].append((self._file.tell(), len(content)))
            self._file.write(content)

    def read(self) -> Iterator[pl.DataFrame]:
        pieces, cells = [], 0
        for day in sorted(self._pieces):
            pieces += [self._load(start, length) for start, length in self._pieces[day]]
            cells += self._cells[day]
            if cells >= STRETCH_CELLS:
                yield _stack(pieces)
                pieces, cells = [], 0
        if pieces:
            yield _stack(pieces)

    def _load(self, start: int, length: int) -> pl.DataFrame:
        self._file.seek(start)
        return pl.read_ipc_stream(io.BytesIO(self._file.read(length)))


def _stack(pieces: list[pl.DataFrame]) -> pl.DataFrame:
    """A column may be numbers in one batch, and hold "<0.05" in the next."""
    return pl.concat(pieces, how="vertical_relaxed", rechunk=True)
