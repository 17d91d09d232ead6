"""The results that files held and could not give. They stand until those days' rows come again."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from clearwell.live.record.edit import Edit
from clearwell.live.record.tags import Match, Tag
from clearwell.live.record.times import CLOCK_SKEW
from clearwell.live.storage.database import Database
from clearwell.records import Column, Conversion, Reported
from clearwell.timeutils import DAY, plant_time

_WITHIN = "tag = ? AND time BETWEEN ? AND ? AND sender = coalesce(?, sender)"


def store_strays(edit: Edit, columns: Mapping[Column, Match]) -> None:
    """In place of those within each column's times. A watched file speaks only for its own."""
    for span in _list_spans(edit, columns):
        edit.wrote |= edit.db.execute(f"DELETE FROM strays WHERE {_WITHIN}", span).rowcount > 0
    for column, match in columns.items():
        for strays in filter(None, [column.strays, _place_future(edit, column, match.tag)]):
            add_strays(edit, match.tag, replace(strays, numbers=match.conversion.apply(strays.numbers)))


def touch_strays(edit: Edit, columns: Mapping[Column, Match]) -> bool:
    """Whether `columns` bring any, or would settle any."""
    query = f"SELECT 1 FROM strays WHERE {_WITHIN}"
    settles = any(edit.db.execute(query, span).fetchone() for span in _list_spans(edit, columns))
    return settles or any(column.strays for column in columns)


def add_strays(edit: Edit, tag: Tag, strays: Reported) -> None:
    """In the tag's unit."""
    cells = zip(strays.times.tolist(), strays.numbers.tolist(), strays.flags.tolist(), strict=True)
    rows = [(tag.id, edit.sender_id, *each) for each in cells]
    edit.db.executemany("INSERT INTO strays VALUES (?, ?, ?, ?, ?)", rows)
    edit.wrote |= bool(rows)


def copy_strays(edit: Edit, source: Tag, target: Tag, conversion: Conversion) -> None:
    found = edit.db.execute("SELECT sender, time, number, flag FROM strays WHERE tag = ?", [source.id])
    rows = [
        (target.id, sender, time, None if number is None else conversion.apply(number), flag)
        for sender, time, number, flag in found
    ]
    edit.db.executemany("INSERT INTO strays VALUES (?, ?, ?, ?, ?)", rows)


def read_strays(database: Database, tag: Tag, period: int) -> Reported | None:
    """`period` is that of the tag's readings."""
    if not (
        rows := database.query("SELECT time, number, flag FROM strays WHERE tag = ? ORDER BY time", tag.id)
    ):
        return None
    times, numbers, flags = zip(*rows, strict=True)
    undated = np.zeros(len(rows), bool)
    return Reported(np.array(times), np.array(numbers, float), np.array(flags, np.uint8), undated, period)


def _place_future(edit: Edit, column: Column, tag: Tag) -> Reported | None:
    """Figures dated in the future are refused while nobody looks. They may be of the last day, or the next.

    A sheet's rows that are laid out ahead hold zeros or errors, which are no results.
    """
    now = plant_time(edit.now, tag.timezone) + CLOCK_SKEW
    if not edit.sender.unattended or tag.takes_plans or not (column.times[-1:] > now).any():
        return None
    results = column.reported()
    future = results.select((results.times > now) & (np.abs(results.numbers) > 0))
    if not len(future.times):
        return None
    past = np.unique(results.times[results.times <= now])
    last = past[-1] if len(past) else now
    following = min(last + int(np.median(np.diff(past))), now) if len(past) > 1 else now
    above, below = (replace(future, times=np.full(len(future.times), time)) for time in (last, following))
    return above.joined_with(below) if following // DAY > last // DAY else above


def _list_spans(edit: Edit, columns: Mapping[Column, Match]) -> Iterator[tuple[int, int, int, int | None]]:
    owner = edit.sender_id if edit.sender.watched or edit.sender.repeats else None
    for column, (tag, _) in columns.items():
        times = np.append(column.times, column.strays.times) if column.strays else column.times
        if len(times):
            yield tag.id, int(times.min()), int(times.max()), owner
