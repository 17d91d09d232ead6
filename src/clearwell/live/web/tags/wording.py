"""A tag's limits, and what a change did to the tag itself, in words."""

from collections.abc import Iterator

from clearwell.language import as_number, say, say_as
from clearwell.live.record.tags import Tag
from clearwell.sensor.alarm_rule import Side
from clearwell.timeutils import format_duration


def describe_differences(old: Tag | None, new: Tag | None) -> list[str]:
    if old and new:
        return list(_compare(old, new)) or [say("Its settings are confirmed.")]
    if new:
        made = say("A new tag: {formula}.", formula=new.formula) if new.formula else say("A new tag.")
        return [made, *_list_sensors([], new.sensors)]
    return [say("The tag is removed.")] if old else []


def describe_bounds(tag: Tag) -> str:
    limit, floor = (tag.bound(side) for side in Side)
    if limit is not None and floor is not None:
        return say("{low} to {high}", low=_spell_bound(floor), high=_spell_bound(limit))
    if floor is not None:
        return say("at least {amount}", amount=_spell_bound(floor))
    return "" if limit is None else say("at most {amount}", amount=_spell_bound(limit))


def _compare(old: Tag, new: Tag) -> Iterator[str]:
    if new.name != old.name:
        yield say("It was called {name}.", name=old.name)
    if new.unit != old.unit:
        yield say("Its unit is {unit}.", unit=new.unit) if new.unit else say("Its unit is not stated.")
    if new.kind != old.kind:
        yield say("Its kind is {new}, not {old}.", new=new.kind.label, old=old.kind.label)
    if new.result_time != old.result_time:
        now, was = format_duration(new.result_time), format_duration(old.result_time)
        yield say("A result takes {new}, not {old}.", new=now, old=was)
    yield from _compare_bounds(old, new)
    for other in (each for each in new.other_names if each not in old.other_names):
        yield say("It is also called {name}.", name=other.name)
    for other in (each for each in old.other_names if each not in new.other_names):
        yield say("It is no longer called {name}.", name=other.name)
    yield from _list_sensors(old.sensors, new.sensors)
    if new.parts != old.parts:
        yield say("Its formula reads another tag.")


def _compare_bounds(old: Tag, new: Tag) -> Iterator[str]:
    for side in (side for side in Side if new.bound(side) != old.bound(side)):
        now, was = _spell_bound(new.bound(side)), _spell_bound(old.bound(side))
        if side is Side.LIMIT:
            yield say("Its upper limit is {new}, not {old}.", new=now, old=was)
        else:
            yield say("Its lower limit is {new}, not {old}.", new=now, old=was)


def _list_sensors(old: list[str], new: list[str]) -> Iterator[str]:
    yield from (say("The sensor {name} now reads it.", name=name) for name in new if name not in old)
    yield from (say("The sensor {name} no longer reads it.", name=name) for name in old if name not in new)


def _spell_bound(bound: float | None) -> str:
    return say_as("limit", "none") if bound is None else as_number(f"{bound:.10g}")
