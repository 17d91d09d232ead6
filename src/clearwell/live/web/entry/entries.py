"""Values that a person has typed, pasted or dropped, before any is stored."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Self

import numpy as np
from pydantic import BaseModel, ValidationError

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.record.messages import MAX_VALUE, parse_reported
from clearwell.live.record.rows import ROW, Mark, are_marked, make_rows
from clearwell.live.record.tags import Tag, check_tag_name
from clearwell.live.record.times import EARLIEST, LATEST
from clearwell.live.sensors.intake import Intake
from clearwell.messages import format_whole, locate
from clearwell.records import (
    Column,
    FileConventions,
    Flag,
    Loaded,
    Reported,
    Table,
    is_analyser_state,
    parse_time,
    read,
)
from clearwell.records.column_names import split_unit
from clearwell.timeutils import DAY, EPOCH

MAX_VALUES = 200_000  # in one entry


class EnteredColumn(BaseModel, frozen=True):
    """In a form in which a page can carry it, while the person looks it over."""

    name: str
    unit: str
    tag: int | None  # if it was typed into a tag's own field
    rows: str  # an array of `ROW` on the plant's clock, in base 64
    period: int = 0
    strays: str = ""  # as `rows`

    @classmethod
    def of(
        cls, name: str, unit: str, results: Reported, tag: int | None = None, strays: Reported | None = None
    ) -> Self:
        lost = _pack(strays) if strays else ""
        return cls(name=name, unit=unit, tag=tag, rows=_pack(results), period=results.period, strays=lost)

    def to_column(self) -> Column:
        column = self._unpack(self.rows).to_column(self.name, self.unit)
        return replace(column, strays=self._unpack(self.strays)) if self.strays else column

    def _unpack(self, packed: str) -> Reported:
        try:
            rows = np.frombuffer(base64.b64decode(packed), ROW)
        except ValueError:
            raise ClearwellError(_GARBLED) from None
        times, numbers, flags = (rows[field].copy() for field in ("time", "number", "flag"))
        in_order = (np.diff(times, prepend=EARLIEST, append=LATEST + DAY) >= 0).all()
        if not (len(rows) and in_order and flags.max() < len(Flag) and 0 <= self.period <= DAY):
            raise ClearwellError(_GARBLED)
        if (np.abs(numbers) > MAX_VALUE).any():
            raise ClearwellError(say('"{name}" has a value that is not of a sensible size.', name=self.name))
        return Reported(times, numbers, flags, are_marked(rows, Mark.DATED), self.period)


def _pack(results: Reported) -> str:
    rows = make_rows(results.times, results.numbers, results.flags, results.dated * Mark.DATED.value)
    return base64.b64encode(rows.tobytes()).decode()


class EnteredValues(BaseModel, frozen=True):
    columns: list[EnteredColumn]
    file: str = ""  # its name, if there was one
    second: bool = False  # its values count beside any that are stored for their time

    @classmethod
    def unpack(cls, text: str) -> Self:
        try:
            return cls.model_validate_json(text)
        except ValidationError:
            raise ClearwellError(_GARBLED) from None


_GARBLED = say("The values did not arrive whole. Enter them again.")


def read_typed(day: str, time: str, texts: Mapping[Tag | str, str], *, second: bool = False) -> EnteredValues:
    """`texts` are by tag, or by the name of a new one. A value may bring its own unit."""
    if not day:
        raise ClearwellError(say("Say when the sample was taken."))
    times, dated = np.array([parse_time(f"{day}T{time}" if time else day, "UTC")]), np.array([not time])
    columns = []
    for tag, text in texts.items():
        if not text.strip():
            continue
        name, unit, id = (
            (tag.name, tag.unit, tag.id)
            if isinstance(tag, Tag)
            else (check_tag_name(tag), split_unit(tag)[1], None)
        )
        try:
            number, flag = parse_reported(text, None, unit)
        except ClearwellError as error:
            raise ClearwellError(locate(name, str(error))) from None
        if (np.isnan(number) and flag == Flag.MEASURED) or is_analyser_state(text, name, unit):
            raise ClearwellError(
                say(
                    '{name}: "{text}" is no value. If there is none, leave the field empty.',
                    name=name,
                    text=text,
                )
            )
        results = Reported(times, np.array([number]), np.array([flag], np.uint8), dated)
        columns.append(EnteredColumn.of(name, unit, results, id))
    if not columns:
        raise ClearwellError(say("Type at least one value."))
    return EnteredValues(columns=columns, second=second)


def find_conventions(intake: Intake) -> FileConventions:
    """A date without a year is the latest that has been."""
    today = EPOCH.date() + (date.resolution * (intake.service.record.now() // DAY))
    return replace(
        intake.conventions, year=today.year, month=today.month, is_today=True, time=None, sheet=None
    )


def read_sheets(
    files: Sequence[Loaded], intake: Intake, day_first: bool | None
) -> tuple[EnteredValues, Table]:
    """The table says how the files were read."""
    table = read(*files, day_first=day_first, conventions=find_conventions(intake))
    if not table.timed:
        raise ClearwellError(say("No dates were found. Include the row of names, and the column of dates."))
    results = {column: column.reported() for column in table.columns}
    if sum(len(each.times) for each in results.values()) > MAX_VALUES:
        raise ClearwellError(
            say(
                "These are over {count} values. Enter them in parts, or under New sensor.",
                count=format_whole(MAX_VALUES),
            )
        )
    columns = [
        EnteredColumn.of(c.name, c.unit, each, strays=c.strays)
        for c, each in results.items()
        if len(each.times)
    ]
    if not columns:
        raise ClearwellError(say("No values were found. Include the row of names, and the column of dates."))
    return EnteredValues(columns=columns, file=files[0].name if len(files) == 1 else ""), table
