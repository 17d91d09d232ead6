"""Values that a person has typed, pasted or dropped, before any is stored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import TypeAdapter, ValidationError

from clearwell.errors import ClearwellError
from clearwell.live.events import StoredTime
from clearwell.live.runtime.runner import SensorRunner
from clearwell.records import (
    FileConventions,
    Flag,
    Loaded,
    find_conversion,
    is_analyser_state,
    parse_time,
    parse_value,
    read,
)
from clearwell.records.column_names import stem
from clearwell.sensor.data.held import are_blank
from clearwell.sensor.task import Signal

MAX_VALUES = 100_000  # in one entry


@dataclass(frozen=True)
class Entry:
    """The values of one column."""

    name: str
    unit: str
    dated: bool  # each stands for a day, and has no time of day
    values: list[tuple[StoredTime, float, Flag]]  # a bare non-detect is 0


@dataclass
class Field:
    """One measurement on the form, for all the sensors that use it."""

    signal: Signal
    sensors: list[str] = field(default_factory=list)
    is_result: bool = False


_ENTRIES = TypeAdapter(list[Entry])


def list_fields(runners: Iterable[SensorRunner], *, dated: bool) -> list[Field]:
    """The daily measurements, or the others. Results come last."""
    fields: list[Field] = []
    for runner in runners:
        task = runner.sensor.task
        for signal in (signal for signal in task.signals if signal.daily == dated):
            found = next((each for each in fields if _are_alike(each.signal, signal)), None)
            if found is None:
                fields.append(found := Field(signal))
            found.sensors.append(runner.name)
            found.is_result |= signal is task.target
    return sorted(fields, key=lambda each: each.is_result)


def read_typed(when: str, texts: dict[Signal, str], *, dated: bool) -> list[Entry]:
    """A value may bring its own unit. An empty field is left as it is."""
    if not when:
        raise ClearwellError("Say when the sample was taken.")
    time, entries = parse_time(when, "UTC"), []
    for signal, text in texts.items():
        if not text.strip():
            continue
        try:
            value, flag = parse_value(text, unit=signal.unit)
        except ClearwellError as error:
            raise ClearwellError(f"{signal.name}: {error}") from None
        is_blank = np.isnan(value) and flag == Flag.MEASURED
        if is_blank or is_analyser_state(text, signal.name, signal.unit):
            raise ClearwellError(
                f'{signal.name}: "{text}" is no value. If there is none, leave the field empty.'
            )
        entries.append(Entry(signal.name, signal.unit, dated, [(time, float(np.nan_to_num(value)), flag)]))
    if not entries:
        raise ClearwellError("Type at least one value.")
    return entries


def read_sheets(
    files: Sequence[Loaded], runners: Sequence[SensorRunner], day_first: bool | None
) -> tuple[list[Entry], tuple[str, ...]]:
    """The entries, and the decisions that were taken in reading them."""
    table = read(*files, day_first=day_first, conventions=_share_conventions(runners))
    if not table.timed:
        raise ClearwellError("No dates were found. Include the row of names, and the column of dates.")
    columns = [column.select(~are_blank(column)) for column in table.columns]
    if sum(len(column.times) for column in columns) > MAX_VALUES:
        raise ClearwellError(f"These are over {MAX_VALUES:,} values. Enter them in parts, oldest first.")
    entries = []
    for column, given in zip(table.columns, columns, strict=True):
        values = zip(
            given.times.tolist(), np.nan_to_num(given.values).tolist(), map(Flag, given.flags), strict=True
        )
        if len(given.times):
            entries.append(Entry(column.name, column.unit, column.date_only, list(values)))
    return entries, table.decisions


def pack(entries: list[Entry]) -> str:
    """For a form to carry, while the person looks them over."""
    return _ENTRIES.dump_json(entries).decode()


def unpack(text: str) -> list[Entry]:
    try:
        return _ENTRIES.validate_json(text)
    except ValidationError:
        raise ClearwellError("The values did not arrive whole. Enter them again.") from None


def _are_alike(a: Signal, b: Signal) -> bool:
    return stem(a.name) == stem(b.name) and find_conversion(a.unit, b.unit) is not None


def _share_conventions(runners: Sequence[SensorRunner]) -> FileConventions:
    """How the plant writes dates and numbers, as far as the sensors' first files agree on that."""
    known = [runner.sensor.conventions for runner in runners]
    shared = FileConventions(known[0].timezone)
    for name in ("day_first", "year_first", "decimal"):
        seen = {getattr(conventions, name) for conventions in known} - {None}
        if len(seen) == 1:
            shared = replace(shared, **{name: seen.pop()})
    return shared
