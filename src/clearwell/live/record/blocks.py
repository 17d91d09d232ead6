"""A tag's rows on the disk, in blocks that each fill one page of the database.

A live reading rewrites one page, and a year of one-minute readings is read as a few thousand.
"""

import sqlite3
from collections.abc import Collection
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearwell.arrays import Ints
from clearwell.live.record.rows import NO_ROWS, ROW, SLOTS_PER_TIME, Rows, find_slots, join_rows
from clearwell.live.record.times import EARLIEST, LATEST
from clearwell.timeutils import DAY, FOREVER, NEVER

ROWS_PER_BLOCK = 168  # 4,032 bytes, in a page of 4,096

_COVERING = """FROM blocks WHERE tag = ?1 AND first <= ?3 AND first >= coalesce(
                   (SELECT max(first) FROM blocks WHERE tag = ?1 AND first <= ?2), ?2
               ) ORDER BY first"""


def read_rows(db: sqlite3.Connection, tag: int, first: int = NEVER, last: int = FOREVER) -> Rows:
    """All the rows whose stored times are from `first` to `last`, overruled ones too."""
    low, high = max(first, EARLIEST - DAY), min(last, LATEST + 2 * DAY)
    slots = low * SLOTS_PER_TIME, (high + 1) * SLOTS_PER_TIME - 1
    rows = _unpack(db.execute(f"SELECT content {_COVERING}", [tag, *slots]).fetchall())
    return rows[rows["time"].searchsorted(low) : rows["time"].searchsorted(high, "right")]


def read_around(db: sqlite3.Connection, tag: int, rows: Rows) -> Rows:
    """The stored rows from the first of the sorted `rows` to the last, and a block more at each end."""
    before = "SELECT first FROM blocks WHERE tag = ?1 AND first <= ?2 ORDER BY first DESC LIMIT 1 OFFSET 1"
    after = "SELECT min(first) FROM blocks WHERE tag = ?1 AND first > ?3"
    query = f"""SELECT content FROM blocks WHERE tag = ?1
                AND first BETWEEN coalesce(({before}), ?4) AND coalesce(({after}), ?3) ORDER BY first"""
    first, last = find_slots(rows)[[0, -1]].tolist()
    return _unpack(db.execute(query, [tag, first, last, NEVER]).fetchall())


def read_newest(db: sqlite3.Connection, tag: int, last: int, count: int) -> Rows:
    """The rows up to the time `last` in the newest `count` blocks that have any."""
    query = "SELECT content FROM blocks WHERE tag = ? AND first < ? ORDER BY first DESC LIMIT ?"
    end = (min(last, LATEST + 2 * DAY) + 1) * SLOTS_PER_TIME
    rows = _unpack(db.execute(query, [tag, end, count]).fetchall()[::-1])
    return rows[rows["time"] <= last]


def read_written_since(db: sqlite3.Connection, tag: int, version: int, first: int) -> Rows:
    """The rows of the blocks that were written after `version`, from about the time `first` on."""
    query = f"SELECT content {_COVERING.replace('ORDER', 'AND version > ?4 ORDER')}"
    slot = max(first, EARLIEST) * SLOTS_PER_TIME
    return _unpack(db.execute(query, [tag, slot, FOREVER, version]).fetchall())


def was_written(db: sqlite3.Connection, tags: Collection[int], since: int) -> bool:
    """Whether any of `tags` was, after the version `since`."""
    query = f"SELECT 1 FROM blocks WHERE version > ? AND tag IN ({', '.join('?' * len(tags))})"
    return bool(db.execute(query, [since, *tags]).fetchone())


def replace_slots(db: sqlite3.Connection, tag: int, slots: Ints, rows: Rows, version: int) -> None:
    """Make `rows` all that the sorted `slots` hold."""
    found = db.execute(f"SELECT id, first, content {_COVERING}", [tag, int(slots[0]), int(slots[-1])])
    old = {first: (id, content) for id, first, content in found}
    if not old:  # they come before all that is stored
        query = "SELECT id, first, content FROM blocks WHERE tag = ? ORDER BY first LIMIT 1"
        old = {first: (id, content) for id, first, content in db.execute(query, [tag])}
    blocks, edges = list(old.values()) or [(None, b"")], list(old)[1:]
    pieces = zip(blocks, _cut(slots, slots, edges), _cut(rows, find_slots(rows), edges), strict=True)
    for (id, content), own_slots, own_rows in pieces:
        if len(own_slots):
            _rewrite_block(db, tag, id, np.frombuffer(content, ROW), own_slots, own_rows, version)


def _cut(items: NDArray[Any], slots: Ints, edges: list[int]) -> list[NDArray[Any]]:
    """`items`, which are in the sorted `slots`, in pieces that begin at `edges`."""
    return np.split(items, slots.searchsorted(edges)) if edges else [items]


def _rewrite_block(
    db: sqlite3.Connection, tag: int, id: int | None, old: Rows, slots: Ints, rows: Rows, version: int
) -> None:
    old_slots = find_slots(old)
    appends = not len(old) or old_slots[-1] < slots[0]
    rows = join_rows(old if appends else old[~np.isin(old_slots, slots)], rows)
    slots = find_slots(rows)
    # Growing at its end, a block is left full. Growing within, it is left with room to grow again.
    size = ROWS_PER_BLOCK if appends else -(-len(rows) // -(-len(rows) // ROWS_PER_BLOCK))
    starts = sorted(set(slots.searchsorted(slots[::size]).tolist()))  # a slot's rows stay together
    data, cuts = rows.tobytes(), [start * ROW.itemsize for start in (*starts, len(rows))]
    contents = [data[start:end] for start, end in pairwise(cuts)]
    ids = [id, *[None] * (len(starts) - 1)]
    blocks = zip(ids, repeat(tag), slots[starts].tolist(), repeat(version), contents)
    db.executemany("REPLACE INTO blocks VALUES (?, ?, ?, ?, ?)", blocks)


def _unpack(found: list[tuple[bytes]]) -> Rows:
    return np.frombuffer(b"".join(content for (content,) in found), ROW) if found else NO_ROWS
