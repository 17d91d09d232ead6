"""How the plant writes its files, as stored."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from clearwell.records import DateOrder, Exclusion, FileConventions, Formula, Layout, Renaming
from clearwell.sensor.storage.schema.base import Duration, StoredRecord, Time
from clearwell.timeutils import YEARS, zone


class ExclusionRecord(StoredRecord):
    stores = Exclusion

    first: Time
    last: Time
    column: str
    reason: str


class RenamingRecord(StoredRecord):
    stores = Renaming

    old: str
    new: str


class FormulaRecord(StoredRecord):
    stores = Formula.parse

    text: str


class DateOrderRecord(StoredRecord):
    stores = DateOrder

    names: list[str]
    day_first: bool


class LayoutRecord(StoredRecord):
    stores = Layout

    header: str | None
    time: str | None
    place: list[str]
    test: list[str]
    result: str | None
    unit: str | None
    names: list[str]


class ConventionsRecord(StoredRecord):
    stores = FileConventions

    timezone: Annotated[str, AfterValidator(lambda name: zone(name).key)]
    offsets: bool
    day_first: bool | None
    year_first: bool | None
    time: str | None
    sheet: str | None
    encoding: str | None
    decimal: Literal[".", ","] | None
    year: Annotated[int, Field(ge=YEARS[0], le=YEARS[-1])] | None
    month: Annotated[int, Field(ge=1, le=12)] | None
    split_by: str | None
    mean_period: Duration | None = None
    date_orders: list[DateOrderRecord] = Field(default_factory=list)
    layouts: list[LayoutRecord] = Field(default_factory=list)
    exclude: list[ExclusionRecord] = Field(default_factory=list)
    same: list[RenamingRecord] = Field(default_factory=list)
    calc: list[FormulaRecord] = Field(default_factory=list)
