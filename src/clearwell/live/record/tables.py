"""Tables that were read from files go into the record, and its readings come out as a table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from clearwell.arrays import Bools
from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.record import blocks
from clearwell.live.record.edit import Edit, as_tag_holds
from clearwell.live.record.messages import Scope
from clearwell.live.record.new_tags import contradict, run_side_by_side, take_tag
from clearwell.live.record.record import Record
from clearwell.live.record.rows import (
    Mark,
    Rows,
    are_blank,
    convert_rows,
    find_slots,
    from_reported,
    have_same_values,
    join_rows,
    keep_results,
    keep_standing,
    make_rows,
    place_rows,
    to_reported,
)
from clearwell.live.record.strays import store_strays
from clearwell.live.record.tags import Clues, Match, Tag
from clearwell.live.record.times import are_samples
from clearwell.messages import format_whole
from clearwell.records import Column, Flag, Reported, Table, find_conversion
from clearwell.records.column_names import distinct, stem
from clearwell.sensor.data.arrays import are_among
from clearwell.timeutils import FOREVER, NEVER

_MOST_EMPTIED = 5  # cells of a column, that a person may empty at once although few are left


def store_table(edit: Edit, table: Table, scope: Scope, *, origin: str, file: str = "") -> list[Tag]:
    """Gives the tags that it has values for. A column that cannot be placed is one of `edit`'s faults."""
    if not table.timed:
        raise ClearwellError(
            say("{file} has no dates. Include the row of names, and the column of dates.", file=table.source)
        )
    results = {column: column.reported() for column in table.columns}
    matches = match_columns(edit, results, scope, origin=origin, file=file)
    store_strays(edit, matches)
    by_tag: dict[int, list[Rows]] = defaultdict(list)
    for column, match in matches.items():
        rows = _convert(results[column], match)
        if edit.sender.watched:
            rows = join_rows(rows, _list_empty_cells(column, results[column], match.tag))
        by_tag[match.tag.id].append(join_rows(edit.choose_passes(match.tag, rows)))
    for id, columns in by_tag.items():
        rows = _stack(columns)
        if edit.sender.watched and len(rows):
            rows = _settle_missing(edit, edit.tags[id], rows)
        edit.write(edit.tags[id], rows, from_table=True)
    return [edit.tags[id] for id in by_tag]


def match_columns(
    edit: Edit, columns: Mapping[Column, Reported], scope: Scope, *, origin: str, file: str = ""
) -> dict[Column, Match]:
    """Each column's tag. In the plant's scope, a column that is no tag yet becomes one."""
    matches: dict[Column, Match] = {}
    taken: set[tuple[int, str]] = set()
    exact = {*edit.tags.of_sensor(scope.sensor)} if scope.sensor else {tag.name for tag in edit.tags}
    for column in sorted(columns, key=lambda column: column.name not in exact):
        results = columns[column]
        dated, sampled = bool(results.dated.all()), are_samples(results.times)
        clues = Clues(column.unit, dated, file, origin, sampled, edit.is_feeding)
        try:
            match = edit.tags.find(column.name, scope.sensor, clues)
            # Side by side in one file, "Flow (m3/h)" and "Flow (m3/d)" are two measurements.
            if match and (match.tag.id, stem(column.name)) in taken:
                match = None
            if match and not scope.sensor:
                match = _check_against_stored(edit, results, match)
            if not scope.sensor and (match or len(results.times)):
                match = take_tag(edit, column.name, match, clues, scope.timezone, results.numbers)
        except ClearwellError as error:
            edit.faults.append(str(error))
            continue
        if match and not match.tag.formula:
            matches[column] = match
            taken.add((match.tag.id, stem(column.name)))
    return {column: matches[column] for column in columns if column in matches}


def list_rows(column: Column, match: Match) -> Rows:
    """A column's results, as its tag holds them."""
    return join_rows(as_tag_holds(match.tag, _convert(column.reported(), match)))


def tabulate(
    record: Record, columns: Sequence[tuple[str, Match]], first: int = NEVER, last: int = FOREVER
) -> pl.DataFrame:
    """A column for each name, in its unit and spelled so that `fit` reads it back. Each sample has a row."""
    keys = {"t": pl.Int64, "sample": pl.UInt32}
    wide = pl.DataFrame(schema=keys)
    for place, (_, (tag, unit)) in enumerate(columns):
        results = record.read(tag, first, last)
        conversion = find_conversion(tag.unit, unit)
        cells = _spell_cells(
            replace(results, numbers=conversion.apply(results.numbers)) if conversion else results
        )
        frame = pl.DataFrame({"t": results.times, str(place): cells})
        frame = frame.with_columns(sample=pl.int_range(pl.len(), dtype=pl.UInt32).over("t"))
        wide = wide.join(frame, list(keys), "full", coalesce=True)
    wide = wide.sort(*keys).drop("sample").with_columns(pl.col("t").cast(pl.Datetime("us")))
    wide.columns = distinct(["time", *(name for name, _ in columns)])  # polars reads ^...$ as a pattern
    return wide


def _convert(results: Reported, match: Match) -> Rows:
    return join_rows(convert_rows(from_reported(results, match.tag.timezone), match.conversion))


def _check_against_stored(edit: Edit, results: Reported, match: Match) -> Match | None:
    """None for a laboratory's results beside an analyser's, which are another measurement.

    A watched file that would replace most of what others gave is refused, as nobody is there to ask.
    """
    tag = match.tag
    if tag.formula or not len(results.times):
        return match
    ends = join_rows(from_reported(results.select(np.array([0, -1])), tag.timezone))
    stored = keep_standing(blocks.read_around(edit.db, tag.id, ends), Mark.PLAN)
    held = to_reported(stored, tag.timezone)
    is_polled = tag.result_time > 0  # a control system reports a held result again and again
    if run_side_by_side(results, held) or (not is_polled and run_side_by_side(held, results)):
        return None
    if edit.sender.unattended:
        own = stored[np.isin(stored["sender"], [edit.sender_id, *edit.series])]
        theirs = keep_results(stored[~np.isin(find_slots(stored), find_slots(own))])
        ours = replace(results, numbers=match.conversion.apply(results.numbers))
        if len(theirs) and contradict(ours, to_reported(theirs, tag.timezone)):
            raise ClearwellError(
                say(
                    'Most of its "{tag}" differs from what the plant has for those times, so it is not '
                    "taken. If it corrects that, drop the file under Enter. If it is another measurement, "
                    'give it another name, as with same = "{tag}=Inlet {tag}".',
                    tag=tag.label,
                )
            )
    return match


def _list_empty_cells(column: Column, results: Reported, tag: Tag) -> Rows:
    empty = ~are_among(column.times, results.times)
    if column.excused is not None:
        empty &= ~np.isin(column.times, column.excused)
    marks = column.dated_rows[empty] * Mark.DATED.value
    return place_rows(make_rows(column.times[empty], np.nan, marks=marks), tag.timezone)


def _stack(columns: list[Rows]) -> Rows:
    """Of a tag's two names in one file, the later column's value counts."""
    rows = columns[0]
    for later in columns[1:]:
        later = later[~(are_blank(later) & np.isin(find_slots(later), find_slots(rows)))]
        rows = join_rows(rows[~np.isin(find_slots(rows), find_slots(later))], later)
    return rows


def _settle_missing(edit: Edit, tag: Tag, rows: Rows) -> Rows:
    """A watched file withdraws a value of its own that it no longer shows, if a person took that out.

    They emptied its cell, or moved it to another date. Rows that roll off the start of an export withdraw
    nothing, nor does a column that is mostly emptied at once. Gives the rows that are left to be merged.
    """
    rows = join_rows(as_tag_holds(tag, rows))
    slots, blank = find_slots(rows), are_blank(rows)
    stored = blocks.read_around(edit.db, tag.id, rows)
    own = keep_results(stored[stored["sender"] == edit.sender_id])
    own_slots = find_slots(own)
    emptied, rowless = are_among(own_slots, slots[blank]), ~are_among(own_slots, slots)

    if tag.sampled:
        new, gone = rows[~are_among(slots, find_slots(stored))], own[rowless & (own_slots > slots[0])]
        edit.withdraw(tag, gone[_are_values_among(gone, new)])

    first, shown = own[(own_slots == slots[0]) & (own["flag"] != Flag.UNREADABLE)], rows[slots == slots[0]]
    ignored: Bools = (slots == slots[0]) & (len(shown) < len(first) and _are_values_among(shown, first).all())
    if emptied.sum() > max(_MOST_EMPTIED, np.count_nonzero(~blank)):
        ignored |= blank
        edit.faults.append(
            say(
                'Most cells of "{tag}" have become empty. Their {count} values stay until they are withdrawn '
                "under Tags.",
                tag=tag.label,
                count=format_whole(int(emptied.sum())),
            )
        )
    return rows[~ignored]


def _are_values_among(rows: Rows, others: Rows) -> Bools:
    return np.array([have_same_values(others, row).any() for row in rows], bool)


def _spell_cells(results: Reported) -> pl.Series:
    """With every digit."""
    numbers = pl.Series(results.numbers, nan_to_null=True)
    if not results.flags.any():
        return numbers
    signs = {Flag.BELOW: "<", Flag.NOT_DETECTED: "ND", Flag.ABOVE: ">", Flag.UNREADABLE: "unreadable"}
    words = pl.Series([signs.get(flag, "") for flag in Flag]).gather(results.flags)
    return words + numbers.cast(pl.String).fill_null("")
