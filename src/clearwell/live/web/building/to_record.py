"""Files' columns on their way into the record: the tag that each goes to, and what it would replace."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from clearwell.language import say_as
from clearwell.live.record.edit import Edit, Step
from clearwell.live.record.new_tags import choose_tag, count_agreement, describe_tag
from clearwell.live.record.rows import (
    NO_ROWS,
    Mark,
    Rows,
    find_days,
    find_local_times,
    find_slots,
    keep_results,
    spell_values,
)
from clearwell.live.record.strays import store_strays
from clearwell.live.record.tables import list_rows
from clearwell.live.record.tags import Kind, Match, OtherName, Tag, Tags
from clearwell.live.record.times import have_same_clocks
from clearwell.records import Column, Pace, Reported, Table, find_conversion
from clearwell.records.column_names import split_unit, stem
from clearwell.records.quantities import is_flow
from clearwell.sensor.delays import suggest_delay
from clearwell.sensor.levers.roles import is_lever

FileColumns = Sequence[tuple[str, Sequence[str]]]  # each file's name, and its columns when it is read alone

_EXAMPLES = 3  # of the values that one column would replace
_TELLING_AGREEMENT = 5  # values, which show that a column is a tag


@dataclass(frozen=True)
class Placement:
    """Where a column goes."""

    column: Column
    new: Tag  # what it would be as a tag of its own
    offers: tuple[Tag, ...]  # the plant's tags that have one of its names
    joins: Tag | None  # the one of them that it goes to


class Replacement(NamedTuple):
    time: int
    dated: bool
    old: str
    new: str


class Effect(NamedTuple):
    """Of a column, on the tag that it joins."""

    news: int  # values that are new or corrected
    replaced: int
    examples: list[Replacement]


def suggest_timing(column: Column) -> tuple[Kind, int]:
    """Its likely kind, and the time that its results take."""
    if delay := suggest_delay(column):
        return Kind.LABORATORY, delay
    if is_lever(column.name):
        return Kind.LEVER, 0
    pace = Pace.of(column)
    is_grab_sample = not (pace.running or pace.dated or is_flow(column.name, column.unit))
    return Kind.LABORATORY if is_grab_sample else Kind.PROBE, 0


def place_columns(
    trial: Edit, table: Table, files: FileColumns, preferred: Collection[int]
) -> list[Placement]:
    """A column joins a tag only if its name, unit and values fit. `trial` must be rolled back.

    Of several tags that fit, one that is `preferred` comes first.
    """
    tags, placements = trial.tags, list[Placement]()
    for column in table.columns:
        if len(column.reported().times):
            new = _describe_column(column, table, files)
            shared = _find_shared(tags, new, files)
            named = _list_fitting(tags, new, [*new.names, *(shared if len(shared) == 1 else ())])
            possible = _list_fitting(tags, new, [*shared, *(other.name for other in new.other_names)])
            taken = {each.joins.id for each in placements if each.joins}
            joins = (
                _choose(trial, column, new, {id: named[id] for id in named if id in preferred}, taken)
                or _choose(trial, column, new, named, taken)
                or _choose(trial, column, new, possible, taken, _agree_in_overlap)
            )
            placements.append(Placement(column, new, tuple((named | possible).values()), joins))
    return placements


def preview(trial: Edit, placements: Sequence[Placement]) -> dict[str, Effect]:
    """By the names of the columns that join a tag. `trial` must be rolled back."""
    effects = {}
    for each in placements:
        if each.joins:
            stored, steps = trial.stored, len(trial.steps)
            tag = trial.tags[each.joins.id]
            trial.write(tag, list_rows(each.column, Match(tag, each.column.unit)))
            found = [one for step in trial.steps[steps:] for one in _list_replacements(step, tag)]
            effects[each.column.name] = Effect(trial.stored - stored, len(found), found[:_EXAMPLES])
    return effects


def store(edit: Edit, placements: Sequence[Placement]) -> tuple[dict[str, Tag], list[Step]]:
    """Gives each column's tag, and all that was done. Of that, the record traces only what is replaced."""
    tags, steps = {}, []
    for each in placements:
        old = edit.tags[each.joins.id] if each.joins else None
        tag = tags[each.column.name] = _learn_names(edit, old, each.new) if old else edit.add_tag(each.new)
        if tag != old:
            steps.append(Step(tag.id, old_tag=old, new_tag=tag))
        steps.append(_write_column(edit, each.column, tag))
    return tags, steps


def _write_column(edit: Edit, column: Column, tag: Tag) -> Step:
    match, before = Match(tag, column.unit), edit.read(tag)
    edit.write(tag, list_rows(column, match))
    store_strays(edit, {column: match})
    slots = np.unique(np.concatenate([find_slots(NO_ROWS), *edit.touched.get(tag.id, ())]))
    return Step(tag.id, before[np.isin(find_slots(before), slots)], edit.read_slots(tag, slots))


def _describe_column(column: Column, table: Table, files: FileColumns) -> Tag:
    conventions, daily = table.conventions, bool(column.reported().dated.all())
    renamed = [each.old for each in conventions.same if table.find(each.new) is column]
    others = [OtherName(name, split_unit(name)[1]) for name in renamed]
    own = _list_files(column.name, files)
    if not own and (shared := _split_shared_name(column, files)):
        others.append(shared)
    origin = own[0] if own else table.source
    tag = describe_tag(column.name, column.unit, conventions.timezone, origin, daily=daily)
    kind, result_time = suggest_timing(column)
    return replace(tag, kind=kind, result_time=result_time, other_names=tuple(others))


def _list_files(name: str, files: FileColumns) -> list[str]:
    return [file for file, columns in files if name in columns]


def _split_shared_name(column: Column, files: FileColumns) -> OtherName | None:
    """A column that two files both have is named for its file, as "lab pH" is. Their next ones say "pH"."""
    names = {name for _, columns in files for name in columns if column.name.endswith(f" {name}")}
    if not names:
        return None
    name = max(names, key=len)
    return OtherName(name, column.unit, column.name.removesuffix(f" {name}"))


def _find_shared(tags: Tags, new: Tag, files: FileColumns) -> list[str]:
    """The names of the tags that this column became earlier, when another file shared its name."""
    sightings = [(new.name, file) for file in _list_files(new.name, files)]
    sightings += [(other.name, f"{other.file}.csv") for other in new.other_names if other.file]
    found = {tag.name for name, file in sightings for tag, _ in tags.list_from_file(name, file, new.unit)}
    return sorted(found)


def _list_fitting(tags: Tags, new: Tag, names: Sequence[str]) -> dict[int, Tag]:
    """The measured tags that have one of these names, and a unit and a clock that fit."""
    return {
        tag.id: tag
        for name in names
        for tag, _ in tags.list_namesakes(name)
        if find_conversion(new.unit, tag.unit)
        and have_same_clocks(tag.timezone, new.timezone)
        and not tag.formula
    }


def _choose(
    trial: Edit,
    column: Column,
    new: Tag,
    among: Mapping[int, Tag],
    taken: set[int],
    fit: Callable[[Reported, Reported], bool] | None = None,
) -> Tag | None:
    if not among:
        return None
    sought = replace(new, other_names=tuple(OtherName(tag.name) for tag in among.values()))
    passed_over = taken | (trial.tags.by_id.keys() - among.keys())
    return among.get(choose_tag(trial, sought, column.reported(), passed_over, fit).id)


def _agree_in_overlap(ours: Reported, theirs: Reported) -> bool:
    """A name that several files share says little, so only the values can tell."""
    shared, agreeing = count_agreement(ours, theirs)
    return agreeing >= _TELLING_AGREEMENT and 2 * agreeing >= shared


def _learn_names(edit: Edit, tag: Tag, column: Tag) -> Tag:
    """So that the file's next version finds the tag by itself."""
    if shared := [other for other in column.other_names if other.file]:
        found = {
            each.id
            for other in shared
            for each, _ in edit.tags.list_from_file(other.name, f"{other.file}.csv")
        }
        added = [] if tag.id in found else shared
    else:
        known = {stem(tag.name), *(stem(other.name) for other in tag.other_names)}
        names = [OtherName(column.name, column.unit), *column.other_names]
        added = [other for other in names if stem(other.name) not in known]
    return edit.save_tag(replace(tag, unit=tag.unit or column.unit, other_names=(*tag.other_names, *added)))


def _list_replacements(step: Step, tag: Tag) -> Iterator[Replacement]:
    """The results that stood before the step, and do so no longer."""
    before, after = keep_results(step.old_rows), keep_results(step.new_rows)
    gone, come = _subtract(before, after), _subtract(after, before)
    by_day = dict(zip(find_days(come, tag.timezone).tolist(), spell_values(come), strict=True))
    by_slot = dict(zip(find_slots(come).tolist(), spell_values(come), strict=True))
    places = (
        find_local_times(gone, tag.timezone),
        find_slots(gone),
        find_days(gone, tag.timezone),
        gone["marks"],
    )
    for old, time, slot, day, marks in zip(
        spell_values(gone), *(each.tolist() for each in places), strict=True
    ):
        yield Replacement(
            time,
            bool(marks & Mark.DATED),
            old,
            by_slot.get(slot) or by_day.get(day, say_as("a value", "nothing")),
        )


def _subtract(rows: Rows, others: Rows) -> Rows:
    """Each of `others` cancels one row that has its slot and value."""
    left = Counter(zip(find_slots(others).tolist(), spell_values(others), strict=True))
    kept = np.ones(len(rows), bool)
    for row, value in enumerate(zip(find_slots(rows).tolist(), spell_values(rows), strict=True)):
        kept[row] = left[value] <= 0
        left[value] -= 1
    return rows[kept]
