"""Which tag each of a sensor's signals reads, and what the record learns from its model."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.record.edit import Edit
from clearwell.live.record.merging import Sender
from clearwell.live.record.new_tags import choose_tag, describe_tag, is_running
from clearwell.live.record.regroup import add_copy, describe_formula
from clearwell.live.record.rows import (
    Mark,
    Rows,
    convert_rows,
    find_local_times,
    join_rows,
    keep_standing,
    make_rows,
    place_rows,
    to_reported,
)
from clearwell.live.record.tags import Bound, Kind, Match, OtherName, Tag, Tags, Use
from clearwell.live.record.times import are_samples
from clearwell.records import FileConventions, Flag, Renaming, convert_unit, find_conversion, same_unit
from clearwell.records.column_names import key, split_unit, stem
from clearwell.sensor import Sensor
from clearwell.sensor.alarm_rule import Side
from clearwell.sensor.data.dates import find_steps, split_dates
from clearwell.sensor.data.held import is_laboratory
from clearwell.sensor.task import Signal
from clearwell.timeutils import DAY, NEVER, plant_time


def link_sensor(edit: Edit, name: str, sensor: Sensor, chosen: Mapping[str, int]) -> None:
    """Give each of its signals a tag: the one `chosen`, the one that it had, one that fits, or a new one."""
    task, earlier = sensor.task, edit.tags.of_sensor(name)
    for tag in edit.tags:
        uses = [replace(use, active=False) if use.sensor == name else use for use in tag.uses]
        edit.save_tag(replace(tag, uses=tuple(uses)))
    tags: dict[str, Tag] = {}
    for signal in task.sources:
        guess, recalled = guess_tag(signal, sensor, name), recall_rows(sensor, signal)
        taken = {tag.id for tag in tags.values()}
        tag = (
            edit.tags.by_id.get(chosen.get(signal.name, 0))
            or _find_earlier(edit, name, guess, taken)
            or choose_tag(edit, guess, to_reported(recalled, guess.timezone), taken)
        )
        tags[signal.name] = tag = _attach(edit, _learn(edit, tag, guess), name, signal, sensor)
        if tag.daily == signal.daily and not tag.formula:
            _store_recalled(edit, Match(tag, signal.unit), recalled, signal, sensor, name)
    for formula in (calculation.formula for calculation in task.calculations):
        guess = describe_formula(
            formula, [tags[part] for part in formula.parts], sensor.conventions.timezone, name
        )
        found = edit.tags.by_id.get(chosen.get(formula.name, 0)) or _find_formula(edit.tags, guess)
        tags[formula.name] = found or edit.add_tag(guess)
    for signal in (signal for signal in task.signals if task.find_calculation(signal.name)):
        tag = edit.tags[tags[signal.name].id]
        _attach(edit, replace(tag, unit=tag.unit or signal.unit), name, signal, sensor)
    _check_target(name, earlier, edit.tags.of_sensor(name)[task.target.name], task.target)


def supply_bounds(edit: Edit, name: str, sensor: Sensor) -> None:
    """A model's limit and floor go to its target's tag, where a person's come first."""
    tag, unit = edit.tags.of_sensor(name)[sensor.task.target.name]
    for side in Side:
        if (bound := side.bound(sensor.task)) is not None:
            tag = replace(tag, bounds=tag.with_bound(Bound(side, convert_unit(bound, unit, tag.unit), name)))
    edit.save_tag(tag)


def unlink_sensor(edit: Edit, name: str) -> None:
    """Its tags, their readings and their limits all stay."""
    for tag in edit.tags:
        edit.save_tag(replace(tag, uses=tuple(use for use in tag.uses if use.sensor != name)))


def find_bounds(target: Match) -> tuple[float | None, float | None]:
    """The tag's limit and floor, in the unit of a sensor's target."""
    limit, floor = (target.tag.bound(side) for side in Side)
    return (
        None if limit is None else convert_unit(limit, target.tag.unit, target.unit),
        None if floor is None else convert_unit(floor, target.tag.unit, target.unit),
    )


def with_other_names(sensor: Sensor, links: Mapping[str, Match]) -> Sensor:
    """A model that also reads files in which its tags have their other names."""
    renamings = [
        Renaming(other.name, signal)
        for signal, (tag, _) in links.items()
        for other in (OtherName(tag.name), *tag.other_names)
        if not other.file and stem(other.name) not in map(stem, links)
    ]
    return replace(sensor, conventions=sensor.conventions.adding(same=renamings))


def guess_tag(signal: Signal, sensor: Sensor, name: str) -> Tag:
    """What a model knows of one of its signals."""
    tag = describe_tag(signal.name, signal.unit, sensor.conventions.timezone, name, daily=signal.daily)
    is_sparse = are_samples(sensor.engine.series(signal).raw.times)
    is_sampled = signal.sampled or is_sparse or is_laboratory(signal, sensor.task)
    kind = Kind.LABORATORY if is_sampled else Kind.PROBE
    if sensor.task.composite and signal == sensor.task.target:
        kind = Kind.COMPOSITE
    others = (*_list_renamings(signal.name, sensor.conventions), *_list_shared_names(signal.name, sensor))
    return replace(
        tag, kind=tag.kind if tag.kind is Kind.LEVER else kind, result_time=signal.delay, other_names=others
    )


def recall_rows(sensor: Sensor, signal: Signal) -> Rows:
    """The single readings that a model remembers: its latest, and those that were alone in their steps."""
    task, series = sensor.task, sensor.engine.series(signal)
    raw, bins = series.raw, series.bins
    times, dated = split_dates(raw.times, signal, task)
    numbers = np.select(
        [raw.flags == Flag.BELOW, raw.flags == Flag.NOT_DETECTED], [2 * raw.values, np.nan], raw.values
    )
    latest = make_rows(times, numbers, raw.flags, dated * Mark.DATED.value)
    single = signal.daily | ((bins.counts == 1) & (not task.grid.daily))
    bins = bins[single & (bins.times < task.grid.stamps(raw.times[:1]).max(initial=NEVER))]
    # In steps shorter than a day, a daily value stands at the end of its day.
    days = bins.times if task.grid.daily else bins.times - bins.times % DAY - DAY
    times = days if signal.daily else bins.times
    older = make_rows(times, bins.measured, bins.above * Flag.ABOVE.value, signal.daily * Mark.DATED.value)
    rows = join_rows(older, latest)
    rows["marks"] |= np.uint8(Mark.RECALLED)
    return join_rows(place_rows(rows, sensor.conventions.timezone))


def _find_earlier(edit: Edit, name: str, guess: Tag, taken: Collection[int]) -> Tag | None:
    """The tag that an earlier model of the sensor read under this name, or under another of its names."""
    names = set(map(stem, guess.names))
    found = []
    for tag in edit.tags:
        signals = [use.signal for use in tag.uses if use.sensor == name]
        known = {*signals, *tag.names}
        fits = find_conversion(guess.unit, tag.unit) and not tag.formula and tag.id not in taken
        if signals and fits and names & set(map(stem, known)):
            found.append((guess.name in signals, key(guess.name) in map(key, signals), tag.id))
    return edit.tags[max(found)[-1]] if found else None


def _find_formula(tags: Tags, guess: Tag) -> Tag | None:
    """The calculated tag that has this name, these parts and this arithmetic."""

    def describe(tag: Tag) -> object:
        formula = tag.calculation
        numbered = formula and formula.rename(dict(zip(formula.parts, map(str, tag.parts), strict=True)))
        return key(tag.name), numbered and numbered.arithmetic.replace(" ", "")

    return next((tag for tag in tags if tag.formula and describe(tag) == describe(guess)), None)


def _learn(edit: Edit, tag: Tag, guess: Tag) -> Tag:
    """A tag's first sensor knows more of it than its name told. A person knows more still."""
    known = {stem(tag.name), *(stem(other.name) for other in tag.other_names)}
    others = [each for each in guess.other_names if stem(each.name) not in known]
    tag = replace(tag, unit=tag.unit or guess.unit, other_names=(*tag.other_names, *others))
    tag = tag if tag.uses else replace(tag, timezone=guess.timezone)
    if tag.confirmed or (
        guess.daily and is_running(to_reported(keep_standing(edit.read(tag)), tag.timezone))
    ):
        return tag
    if not tag.sensors:
        return replace(tag, kind=guess.kind, daily=guess.daily, result_time=guess.result_time)
    kind = guess.kind if guess.kind is Kind.COMPOSITE else tag.kind
    return replace(tag, kind=kind, result_time=max(tag.result_time, guess.result_time))


def _attach(edit: Edit, tag: Tag, name: str, signal: Signal, sensor: Sensor) -> Tag:
    use = Use(name, signal.name, signal.unit, signal == sensor.task.target, signal.ahead)
    return edit.save_tag(replace(tag, uses=(*(each for each in tag.uses if each.sensor != name), use)))


def _store_recalled(edit: Edit, match: Match, rows: Rows, signal: Signal, sensor: Sensor, name: str) -> None:
    """Only in steps of which the record knows nothing. A row dated in the future is a plan or a mistake."""
    tag, task = match.tag, sensor.task
    times, known = (find_local_times(each, tag.timezone) for each in (rows, edit.read(tag)))
    new = ~np.isin(find_steps(times, signal, task), find_steps(known, signal, task))
    rows = convert_rows(rows[new & (times <= plant_time(edit.now, tag.timezone))], match.conversion)
    rows["sender"] = edit.enrol(Sender(say("The model file of {sensor}", sensor=name)))
    add_copy(edit, tag, rows, traced=False)


def _check_target(name: str, earlier: Mapping[str, Match], target: Match, signal: Signal) -> None:
    """Its stored predictions must still be of its target, and in its unit."""
    for old, (tag, unit) in earlier.items():
        if not any(use.target for use in tag.uses if use.sensor == name):
            continue
        if tag.id != target.tag.id:
            raise ClearwellError(
                say(
                    '"{sensor}" has a history of "{old}", and the new model predicts "{new}". '
                    "Give the new sensor another name.",
                    sensor=name,
                    old=old,
                    new=signal.name,
                )
            )
        if not same_unit(unit, signal.unit):
            raise ClearwellError(
                say(
                    '"{sensor}" has predicted "{target}" in {old}, and the new model does so in {new}. '
                    "Build it from files in the stored unit, or give it another name.",
                    sensor=name,
                    target=old,
                    old=unit,
                    new=signal.unit,
                )
            )


def _list_renamings(name: str, conventions: FileConventions) -> list[OtherName]:
    names = dict.fromkeys(each for renaming in conventions.same for each in (renaming.old, renaming.new))
    present = stem(conventions.current_name(name))
    return [
        OtherName(other, split_unit(other)[1])
        for other in names
        if stem(conventions.current_name(other)) == present and stem(other) != stem(name)
    ]


def _list_shared_names(name: str, sensor: Sensor) -> list[OtherName]:
    """A column that two files both had was named for its file, as "lab pH" is. Their next ones say "pH"."""
    provenance = sensor.provenance
    others = [*(signal.name for signal in sensor.task.sources if signal.name != name), *provenance.unused]
    splits = [(name[:place], name[place + 1 :]) for place, letter in enumerate(name) if letter == " "]
    return [
        OtherName(rest, split_unit(rest)[1], file)
        for file, rest in splits
        if any(other.endswith(f" {rest}") for other in others)
        and (f"{file}." in provenance.source or any(f'"{rest}"' in line for line in provenance.decisions))
    ]
