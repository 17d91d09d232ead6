"""What a person does to tags themselves: naming, joining, splitting, calculating and deleting them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.record import blocks
from clearwell.live.record.edit import Edit, as_tag_holds
from clearwell.live.record.merging import find_open, merge
from clearwell.live.record.rows import (
    NO_ROWS,
    Mark,
    Rows,
    are_marked,
    convert_rows,
    find_slots,
    join_rows,
    keep_results,
    keep_standing,
    to_reported,
    with_mark,
)
from clearwell.live.record.strays import copy_strays
from clearwell.live.record.tags import Bound, Kind, OtherName, Tag, Tags, check_tag_name
from clearwell.live.record.times import have_same_clocks
from clearwell.messages import list_names
from clearwell.records import Column, Conversion, Formula, calculate, find_conversion, same_unit
from clearwell.records.column_names import key, split_unit, stem
from clearwell.sensor.alarm_rule import Side


def set_bounds(edit: Edit, tag: Tag, limit: float | None, floor: float | None) -> None:
    """In the tag's unit. One that a person leaves as it was does not become theirs."""
    if limit is not None and floor is not None and floor >= limit:
        raise ClearwellError(say("The lower limit must be under the upper limit."))
    for side, value in ((Side.LIMIT, limit), (Side.FLOOR, floor)):
        if value != tag.bound(side):
            tag = replace(tag, bounds=tag.with_bound(Bound(side, value)))
    edit.save_tag(tag)


def add_name(edit: Edit, tag: Tag, name: str) -> Tag:
    """Values that come under `name` are the tag's too. They are in its unit, even if sent without that."""
    name = _check_free_name(edit.tags, tag, name)
    unit = split_unit(name)[1]
    if stem(name) == stem(tag.name):
        if not same_unit(unit, tag.unit):
            raise ClearwellError(
                say(
                    '"{tag}" alone means {unit}. Values that come with {other} are converted already.',
                    tag=tag.label,
                    unit=tag.unit,
                    other=unit,
                )
            )
        return tag
    if not unit and stem(name) in map(stem, tag.names):
        return tag
    others = (other for other in tag.other_names if other.file or stem(other.name) != stem(name))
    return edit.save_tag(replace(tag, other_names=(*others, OtherName(name, unit))))


def remove_name(edit: Edit, tag: Tag, name: str) -> None:
    edit.save_tag(replace(tag, other_names=tuple(other for other in tag.other_names if other.name != name)))


def rename(edit: Edit, tag: Tag, name: str) -> Tag:
    """Its unit stays. It keeps the old name as another, unless that could mean another tag too."""
    name = check_tag_name(name) if name.strip() == tag.name else _check_free_name(edit.tags, tag, name)
    if not same_unit(unit := split_unit(name)[1], tag.unit):
        raise ClearwellError(
            say(
                '"{tag}" is kept in {unit}. Add "{name}" as another name instead.',
                tag=tag.name,
                unit=tag.unit,
                name=name,
            )
        )
    others = [other for other in tag.other_names if key(other.name) != key(name)]
    rivals = [each for each, _ in edit.tags.list_namesakes(tag.name) if each.id != tag.id]
    is_its_own = edit.tags.title(tag) == tag.name or all(each.daily != tag.daily for each in rivals)
    if stem(name) != stem(tag.name) and is_its_own:
        others.append(OtherName(tag.name, tag.unit))
    return edit.save_tag(replace(tag, name=name, unit=tag.unit or unit, other_names=tuple(others)))


def add_copy(edit: Edit, tag: Tag, rows: Rows, *, traced: bool = True) -> None:
    """Another copy of a tag's rows. Where the copies differ, both values are kept."""
    rows = join_rows(as_tag_holds(tag, rows))
    standing, slots = keep_standing(rows), None if traced else np.empty(0, np.int64)
    recalled = are_marked(standing, Mark.RECALLED)
    for part, old in ((standing[~recalled], False), (standing[recalled], True)):
        if len(part):
            sender = replace(edit.sender, keeps_both=True, old=old)
            before, after, *_ = merge(blocks.read_around(edit.db, tag.id, part), part, sender, tag)
            edit.put(tag, before, after, traced=slots)
    overruled = rows[are_marked(rows, Mark.OVERRULED)]
    before = edit.read_slots(tag, find_slots(overruled))
    edit.put(tag, before, join_rows(before, overruled), traced=slots)


def settle_as_samples(edit: Edit, tag: Tag, row: Rows) -> None:
    """The values that were in question beside `row` all go on counting, and are not asked about again."""
    for values in find_open(blocks.read_around(edit.db, tag.id, row), tag):
        if np.isin(find_slots(row), find_slots(values)).all():
            before = edit.read_slots(tag, find_slots(values))
            after = with_mark(before, Mark.SEPARATE, ~are_marked(before, Mark.OVERRULED))
            after["marks"] &= ~np.uint8(Mark.OPEN)
            edit.put(tag, before, after)


def join(edit: Edit, kept: Tag, other: Tag) -> None:
    """`other` becomes another name of `kept`, which takes its readings, sensors and limits."""
    conversion = _check_joinable(kept, other)
    names = [OtherName(other.name, other.unit), *other.other_names]
    if edit.tags.title(other) != other.name:  # a permit may know it by this
        names.append(OtherName(edit.tags.title(other), other.unit))
    own = set(map(stem, kept.names))
    joined = replace(
        kept,
        unit=kept.unit or other.unit,
        other_names=(*kept.other_names, *(name for name in names if stem(name.name) not in own)),
        uses=(*kept.uses, *(replace(use, unit=use.unit or other.unit) for use in other.uses)),
        adopted=(*kept.adopted, *_list_own_senders(edit, other, kept)),
    )
    for bound in other.bounds:
        value = None if bound.value is None else conversion.apply(bound.value)
        joined = replace(joined, bounds=joined.with_stricter_bound(replace(bound, value=value)))
    add_copy(edit, edit.save_tag(joined), convert_rows(edit.read(other), conversion))
    copy_strays(edit, other, kept, conversion)
    for tag in edit.tags:
        edit.save_tag(replace(tag, parts=tuple(kept.id if id == other.id else id for id in tag.parts)))
    edit.remove_tag(other)


def split(
    edit: Edit,
    tag: Tag,
    name: str,
    sensors: Collection[str],
    names: Collection[str],
    senders: Collection[int],
) -> Tag:
    """A new tag takes these sensors, these other names, and the readings of these senders."""
    if tag.formula or not (sensors or names or senders):
        raise ClearwellError(say("Tick the sensors, names or readings that belong to the other measurement."))
    rest = replace(
        tag,
        uses=tuple(use for use in tag.uses if use.sensor not in sensors),
        other_names=tuple(other for other in tag.other_names if other.name not in names),
        bounds=tuple(bound for bound in tag.bounds if bound.sensor not in sensors),
    )
    if tag.origin in sensors:  # so that "sensor: name" means the new tag alone
        rest = replace(rest, origin=next(iter(rest.sensors), "plant"))
    edit.save_tag(rest)
    name = _check_free_name(edit.tags, replace(tag, id=0), name)
    if not same_unit(split_unit(name)[1], tag.unit):
        raise ClearwellError(
            say("Its readings are in {unit}. Give a name in that unit, or without one.", unit=tag.unit)
        )
    new = replace(
        tag,
        name=name,
        uses=tuple(use for use in tag.uses if use not in rest.uses),
        other_names=tuple(other for other in tag.other_names if other not in rest.other_names),
        bounds=tuple(bound for bound in tag.bounds if bound.sensor in ("", *sensors)),
    )
    new, rows = edit.add_tag(new), edit.read(tag)
    overruled = are_marked(rows, Mark.OVERRULED)  # both tags remember these, so that they do not come back
    moving = np.isin(rows["sender"], list(senders)) & ~overruled
    affected = np.isin(find_slots(rows), find_slots(rows[moving]))
    edit.put(rest, rows[affected], rows[affected & ~moving])
    edit.put(new, NO_ROWS, rows[moving | overruled])
    copy_strays(edit, tag, new, Conversion())
    return new


def add_formula(edit: Edit, text: str, timezone: str) -> Tag:
    """A calculated tag. Its parts are found once, so they may be renamed afterwards."""
    formula = Formula.parse(text)
    parts = []
    for name in formula.parts:
        try:
            parts.append(edit.tags.require(name).tag)
        except ClearwellError as error:
            raise formula.error(formula.place(name), str(error)) from None
    tag = describe_formula(formula, parts, timezone, edit.sender.name)
    _check_free_name(edit.tags, tag, formula.name)
    empty = to_reported(NO_ROWS, timezone)
    columns: dict[str, Column] = {
        n: empty.to_column(n, p.unit) for n, p in zip(formula.parts, parts, strict=True)
    }
    unit = calculate(formula, columns).unit  # which refuses units that do not fit
    return edit.add_tag(replace(tag, unit=unit))


def describe_formula(formula: Formula, parts: list[Tag], timezone: str, origin: str) -> Tag:
    """Its values are known when its last part's are."""
    waits = [part.result_time - formula.lag(name) for name, part in zip(formula.parts, parts, strict=True)]
    return Tag(
        0,
        formula.name,
        formula.unit,
        next((part.timezone for part in parts), timezone),
        origin,
        Kind.CALCULATED,
        daily=any(part.daily for part in parts),
        result_time=max([0, *waits]),
        formula=formula.text,
        parts=tuple(part.id for part in parts),
    )


def delete(edit: Edit, tag: Tag) -> None:
    users = [*tag.sensors, *(other.name for other in edit.tags if tag.id in other.parts)]
    if users:
        raise ClearwellError(
            say('"{tag}" is used by {users}, so it cannot be deleted.', tag=tag.name, users=list_names(users))
        )
    edit.remove_tag(tag)


def _list_own_senders(edit: Edit, tag: Tag, other: Tag) -> list[int]:
    """The programs and files that have fed `tag`, and never `other`."""
    ours, theirs = (np.unique(keep_results(edit.read(each))["sender"]).tolist() for each in (tag, other))
    return sorted(edit.find_series(ours) - edit.find_series(theirs))


def _check_free_name(tags: Tags, tag: Tag, name: str) -> str:
    name = check_tag_name(name)
    if not find_conversion(unit := split_unit(name)[1], tag.unit):
        raise ClearwellError(
            say(
                '"{tag}" is in {unit}, and {other} cannot be converted to that.',
                tag=tag.name,
                unit=tag.unit,
                other=unit,
            )
        )
    for other, _ in tags.list_namesakes(name):
        is_new_clash = stem(name) != stem(tag.name) or not tag.id
        if other.id != tag.id and is_new_clash and find_conversion(unit or tag.unit, other.unit):
            raise ClearwellError(
                say(
                    '"{name}" already names the tag "{tag}". Choose another name or, if they are '
                    "one measurement, join the two tags.",
                    name=name,
                    tag=tags.title(other),
                )
            )
    return name


def _check_joinable(kept: Tag, other: Tag) -> Conversion:
    conversion = find_conversion(other.unit, kept.unit)
    if kept.id == other.id or kept.formula or other.formula:
        raise ClearwellError(say("Choose two different tags, neither of which is calculated."))
    if conversion is None:
        raise ClearwellError(
            say(
                '"{tag}" is in {unit}, which cannot be converted to {other}.',
                tag=other.name,
                unit=other.unit,
                other=kept.unit,
            )
        )
    if not have_same_clocks(kept.timezone, other.timezone):
        raise ClearwellError(
            say(
                "One keeps its times in {zone}, and the other in {other}.",
                zone=kept.timezone,
                other=other.timezone,
            )
        )
    if both := sorted({*kept.sensors} & {*other.sensors}):
        raise ClearwellError(
            say(
                "{sensors} takes them as two measurements. Rebuild it without one first.",
                sensors=list_names(both),
            )
        )
    return conversion
