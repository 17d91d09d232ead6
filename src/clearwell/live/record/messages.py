"""Readings as programs send them: checked, matched to tags and stored."""

import json
import math
import re
from collections import defaultdict
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from clearwell.arrays import Bools
from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say, say_count
from clearwell.live.record.edit import Edit, as_tag_holds
from clearwell.live.record.new_tags import take_tag
from clearwell.live.record.rows import (
    Mark,
    Rows,
    are_blank,
    convert_numbers,
    find_slots,
    join_rows,
    make_rows,
    place_rows,
)
from clearwell.live.record.tags import MAX_NAME_LENGTH, Clues, Match, Tag
from clearwell.live.record.times import has_offset, is_date
from clearwell.messages import format_whole, locate
from clearwell.records import Flag, is_analyser_state, parse_time, parse_value
from clearwell.records.cells.number import FAILED
from clearwell.records.column_names import split_unit, stem

MAX_BODY = 8_000_000  # bytes
MAX_NAMES = 2_000  # in one message
MAX_VALUE = 1e30

_SHAPE = '{"time": "2025-03-04T08:30", "values": {"COD": 412}}'
_MAX_REASONS = 10
_BLANK = math.nan, Flag.MEASURED


class Scope(NamedTuple):
    """Whose names a message or a file uses: a sensor's, or else the plant's, where a new name makes a tag."""

    sensor: str = ""
    timezone: str = "UTC"  # of new tags
    decimal: str | None = None  # of the plant's files
    awaited: tuple[str, ...] = ()  # the names for which a reading without values is blank


class _When(NamedTuple):
    time: int
    dated: bool
    is_instant: bool  # it came with an offset, and is in UTC


class _Cell(NamedTuple):
    reading: int  # its number in the message
    when: _When
    value: object


def parse_json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise ClearwellError(
            say("This is not JSON ({error}). A reading looks like {shape}.", error=error, shape=_SHAPE)
        ) from None


def receive(edit: Edit, message: object, scope: Scope) -> list[str]:
    """Store one reading or a list. Gives the names that were passed over; `edit` has any other faults.

    Of two values for one time the last counts, so that it does not matter how readings are grouped.
    """
    readings = _check_shape(message)
    several, ignored = len(readings) > 1, []
    by_name = _list_cells(readings, scope, edit.faults)
    by_tag: dict[int, list[tuple[int, _When, float, Flag]]] = defaultdict(list)
    for name, cells in by_name.items():
        if not (match := _find_tag(edit, name, cells, scope, set(by_name))):
            ignored.append(name)
            continue
        conversion = match.conversion
        for number, when, value in cells:
            try:
                amount, flag = _parse_value(name, value, match, scope.decimal)
                by_tag[match.tag.id].append((number, when, float(convert_numbers(amount, conversion)), flag))
            except ClearwellError as error:
                edit.faults.append(_describe_fault(error, number, among_others=several))
    if scope.sensor and ignored and len(ignored) == len(by_name):
        edit.tags.refuse_name(ignored[0], scope.sensor)
    for id, values in by_tag.items():
        _, whens, numbers, flags = zip(*sorted(values, key=lambda value: value[0]), strict=True)
        edit.write(edit.tags[id], _make_rows(edit, edit.tags[id], whens, numbers, flags))
    return ignored


def require_no_faults(faults: list[str]) -> None:
    if not faults:
        return
    reasons = list(dict.fromkeys(faults))
    shown = reasons[:_MAX_REASONS]
    if more := len(reasons) - len(shown):
        shown.append(say_count("{count} more is at fault.", "{count} more are at fault.", more))
    raise ClearwellError(join_sentences(*shown, say("Nothing was stored.")))


def _describe_fault(error: ClearwellError, reading: int, *, among_others: bool) -> str:
    return locate(say("Reading {number}", number=reading), str(error)) if among_others else str(error)


def _check_shape(message: object) -> list[dict[str, Any]]:
    readings = [message] if isinstance(message, dict) else message
    if not isinstance(readings, list):
        raise ClearwellError(say("Send a list of readings, each like {shape}.", shape=_SHAPE))
    misshapen = (number for number, reading in enumerate(readings, 1) if not _is_reading(reading))
    require_no_faults(
        [say("Reading {number} must look like {shape}.", number=number, shape=_SHAPE) for number in misshapen]
    )
    return readings


def _is_reading(row: object) -> bool:
    return isinstance(row, dict) and isinstance(row.get("time"), str) and isinstance(row.get("values"), dict)


def _list_cells(readings: list[dict[str, Any]], scope: Scope, faults: list[str]) -> dict[str, list[_Cell]]:
    by_name = defaultdict(list)
    for number, reading in enumerate(readings, 1):
        text = reading["time"]
        try:
            when = _When(parse_time(text, "UTC"), is_date(text), has_offset(text))
        except ClearwellError as error:
            faults.append(_describe_fault(error, number, among_others=len(readings) > 1))
            continue
        for name, value in (reading["values"] or dict.fromkeys(scope.awaited)).items():
            by_name[name].append(_Cell(number, when, value))
    if len(by_name) > MAX_NAMES or any(len(name) > MAX_NAME_LENGTH for name in by_name):
        raise ClearwellError(
            say(
                "Send at most {most} columns at once, with names of up to {length} letters.",
                most=format_whole(MAX_NAMES),
                length=MAX_NAME_LENGTH,
            )
        )
    return by_name


def _find_tag(edit: Edit, name: str, cells: list[_Cell], scope: Scope, names: set[str]) -> Match | None:
    dated = all(cell.when.dated for cell in cells)
    clues = Clues(dated=dated, origin=edit.sender.name, is_fed=edit.is_feeding)
    if not scope.sensor:
        is_news = any(cell.value is not None for cell in cells)
        try:
            found = edit.tags.find(name, clues=clues)
            numbers = np.array([cell.value for cell in cells if isinstance(cell.value, int | float)], float)
            match = take_tag(edit, name, found, clues, scope.timezone, numbers) if found or is_news else None
        except ClearwellError as error:
            edit.faults.append(str(error))
            return None
        return None if match and match.tag.formula else match
    own = edit.tags.of_sensor(scope.sensor)
    # Beside "COD (mg/L)" itself, "COD (kg/d)" is another measurement. Alone, it is a mistake.
    if name not in own and split_unit(name)[1] and stem(name) in map(stem, names & own.keys()):
        return None
    match = edit.tags.find(name, scope.sensor, clues)
    if not match and edit.tags.list_namesakes(name, scope.sensor):
        edit.tags.refuse_name(name, scope.sensor)
    return None if match and match.tag.formula else match


def _parse_value(name: str, value: object, match: Match, decimal: str | None) -> tuple[float, Flag]:
    """The number as it was written, in the unit of its name."""
    number, flag = value, Flag.MEASURED
    if isinstance(value, str) and not (
        _is_blank(value) or is_analyser_state(value, match.tag.name, match.unit)
    ):
        # Whatever the plant's files do, a program's text writes a decimal point.
        number, flag = parse_reported(value, decimal if "," in value and decimal == "," else None, match.unit)
    elif value is None or isinstance(value, str):
        return _BLANK
    if not isinstance(number, int | float) or isinstance(number, bool):
        raise ClearwellError(say('"{name}" must be a number, null, or text such as "<0.05".', name=name))
    if not (abs(number) <= MAX_VALUE or flag == Flag.NOT_DETECTED):
        raise ClearwellError(
            say(
                '"{name}" is not a finite number of a sensible size. If it was not measured, leave it out.',
                name=name,
            )
        )
    return float(number), flag


def parse_reported(text: str, decimal: str | None, unit: str) -> tuple[float, Flag]:
    """As `parse_value`, but "<0.05" gives 0.05."""
    number, flag = parse_value(text, decimal, unit)
    return (2 * number if flag == Flag.BELOW else number), flag


def _is_blank(text: str) -> bool:
    """Whether `text` says "not measured", as "" and "Bad" do. A program's NaN is more likely a fault."""
    if re.search("(?i)nan|inf", text):
        return False
    if FAILED.fullmatch(text.strip()):  # a sheet's #DIV/0! does not stop the rest of its message
        return True
    number, flag = parse_value(text, ".")
    return math.isnan(number) and flag == Flag.MEASURED


def _make_rows(edit: Edit, tag: Tag, whens: tuple[_When, ...], numbers: Any, flags: Any) -> Rows:
    """The last value for each time, or else its blank."""
    placed, local = _place_times(whens, tag.timezone)
    rows = placed.copy()
    rows["number"], rows["flag"] = numbers, flags
    rows[local] = edit.choose_passes(tag, rows[local])
    if len(rows) == 1:
        return rows
    slots = find_slots(as_tag_holds(tag, rows))
    order = np.lexsort((~are_blank(rows), slots))
    is_last: Bools = np.append(np.diff(slots[order]) != 0, True)
    return join_rows(rows[order[is_last]])


@lru_cache(maxsize=1)  # a message's tags nearly always have the same times
def _place_times(whens: tuple[_When, ...], timezone: str) -> tuple[Rows, Bools]:
    """Blank rows as they are stored, and which of them were sent on the plant's clock."""
    times, dated, are_instants = np.array(whens, np.int64).T
    rows, local = make_rows(times, np.nan, marks=dated * Mark.DATED.value), are_instants == 0
    rows[local] = place_rows(rows[local], timezone)
    return rows, local
