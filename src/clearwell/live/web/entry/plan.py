"""What saving some entries would do: which sensors get each value, and which values are queried first."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.live.readings import check_column, format_reading, make_column
from clearwell.live.runtime.runner import SensorRunner
from clearwell.live.storage.changes import Edit
from clearwell.live.web.entry.doubts import doubt_time, doubt_values
from clearwell.live.web.entry.entries import Entry
from clearwell.messages import list_names
from clearwell.records import Column, Flag, convert_unit, find_conversion, find_name, same_unit
from clearwell.sensor.task import Signal
from clearwell.timeutils import DAY

_EXACT = 15  # digits: a conversion's rounding must not make a stored value look new


@dataclass
class Item:
    """One value."""

    number: int  # of its entry
    entry: Entry
    time: int
    value: float
    flag: Flag
    sensors: list[str] = field(default_factory=list)  # to which it is news
    doubts: dict[str, None] = field(default_factory=dict)  # in order, and each once

    @property
    def key(self) -> str:
        return f"{self.number}@{self.time}"

    @property
    def text(self) -> str:
        return format_reading(self.value, self.flag)


@dataclass(frozen=True)
class _Delivery:
    """One entry as one signal takes it: `column` has a row for each of `items`."""

    signal: Signal
    column: Column
    items: list[Item]


class Plan:
    """Making it checks everything, and stores nothing. `now` is in seconds since 1970."""

    def __init__(self, entries: Sequence[Entry], runners: Sequence[SensorRunner], now: float) -> None:
        routes = _route(entries, runners)
        if not routes:
            raise ClearwellError(_explain_disuse(entries, runners))
        used = sorted({number for *_, number in routes})
        self.entries = list(entries)
        self.ignored = [entry.name for number, entry in enumerate(entries) if number not in used]
        self.count = sum(len(entries[number].values) for number in used)
        self._now = now
        self._items = {n: [Item(n, entries[n], *value) for value in entries[n].values] for n in used}
        self._deliveries: dict[SensorRunner, list[_Delivery]] = {}
        for runner, signal, number in routes:
            delivery = _Delivery(signal, _convert(entries[number], signal), self._items[number])
            _note_doubts(delivery, runner)
            self._deliveries.setdefault(runner, []).append(delivery)
        for runner in self._deliveries:
            self._compare_with_stored(runner)

    @cached_property
    def news(self) -> list[Item]:
        """The values that are not stored already, oldest first."""
        items = [item for items in self._items.values() for item in items if item.sensors]
        return sorted(items, key=lambda item: item.time)

    @property
    def queried(self) -> list[Item]:
        return [item for item in self.news if item.doubts]

    def save(self, confirmed: Collection[str], by: str) -> int | None:
        """Store all but the queried values whose keys are not `confirmed`. Gives the change's number."""

        def is_wanted(item: Item) -> bool:
            return not item.doubts or item.key in confirmed

        edits = {runner: self._make_edit(runner, is_wanted) for runner in self._deliveries}
        _, change = SensorRunner.change_together(edits, by)
        for runner in edits:
            runner.wait_until_applied()
        return change

    def _make_edit(self, runner: SensorRunner, is_wanted: Callable[[Item], bool]) -> Callable[[Edit], None]:
        readings = {}
        for each in self._deliveries[runner]:
            wanted = each.column.select(np.fromiter(map(is_wanted, each.items), bool))
            readings[each.signal.name] = check_column(wanted, each.signal, runner.sensor, self._now)
        return partial(Edit.enter, readings=readings, whole_days=True)

    def _compare_with_stored(self, runner: SensorRunner) -> None:
        """Note which values are news to the sensor, and query those that would replace another."""
        signals = {each.signal.name: each.signal for each in self._deliveries[runner]}
        places: dict[tuple[str, int], list[Item]] = {}
        for each in self._deliveries[runner]:
            for item in each.items:
                places.setdefault(_locate(each.signal, item.time), []).append(item)
        for change in runner.preview(self._make_edit(runner, lambda _: True)):
            signal = signals[change.signal]
            items = places[_locate(signal, change.time)]
            for item in [item for item in items if item.time == change.time] or items:
                if runner.name not in item.sensors:
                    item.sensors.append(runner.name)
                if change.before is not None:
                    item.doubts[f"It replaces {change.before} {signal.unit}".rstrip() + "."] = None


def _convert(entry: Entry, signal: Signal) -> Column:
    column = replace(make_column(signal.name, entry.values), unit=signal.unit)
    if same_unit(entry.unit, signal.unit):
        return column
    values = convert_unit(column.values, entry.unit, signal.unit).tolist()
    return replace(column, values=np.array([float(f"{value:.{_EXACT}g}") for value in values]))


def _note_doubts(delivery: _Delivery, runner: SensorRunner) -> None:
    items, signal = delivery.items, delivery.signal
    for place, doubt in doubt_values(delivery.column, signal, runner.sensor):
        items[place].doubts[doubt] = None
    if len(items) == 1 and (doubt := doubt_time(items[0].time, signal, runner.now())):
        items[0].doubts[doubt] = None


def _route(
    entries: Sequence[Entry], runners: Sequence[SensorRunner]
) -> list[tuple[SensorRunner, Signal, int]]:
    """The number of the entry that each signal takes.

    A laboratory's daily COD and an analyser's COD are two measurements. So a dated value goes only to daily
    signals, and one with a time of day goes to those only if no other signal wants it.
    """
    matches = [
        (runner, signal, number)
        for runner in runners
        for signal in runner.sensor.task.signals
        if (number := _find_entry(entries, signal, runner)) is not None
    ]
    timed = {number for _, signal, number in matches if not (signal.daily or entries[number].dated)}
    return [
        (runner, signal, number) for runner, signal, number in matches if signal.daily != (number in timed)
    ]


def _find_entry(entries: Sequence[Entry], signal: Signal, runner: SensorRunner) -> int | None:
    others = {other.name for other in runner.sensor.task.signals} - {signal.name}
    numbers = {
        runner.sensor.conventions.current_name(entry.name): number
        for number, entry in enumerate(entries)
        if entry.name not in others and find_conversion(entry.unit, signal.unit)
    }
    name = find_name(runner.sensor.conventions.current_name(signal.name), list(numbers), "What was entered")
    return None if name is None else numbers[name]


def _locate(signal: Signal, time: int) -> tuple[str, int]:
    """A daily value takes the place of any other on its day."""
    return signal.name, time - time % DAY if signal.daily else time


def _explain_disuse(entries: Sequence[Entry], runners: Sequence[SensorRunner]) -> str:
    signals = [signal for runner in runners for signal in runner.sensor.task.signals]
    names = dict.fromkeys(each.name if each.daily else f"{each.name}, with a time of day" for each in signals)
    given = list_names([entry.name for entry in entries], "or") or "any of this"
    return f"No sensor uses {given}. They take {list_names(list(names), most=20)}."
