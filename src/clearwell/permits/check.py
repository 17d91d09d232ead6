"""A permit against a plant's files."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say
from clearwell.permits.assessment import Assessment, assess_permit
from clearwell.permits.page import write_documents
from clearwell.permits.permit import Limit, Permit, PermitSource, read_permit
from clearwell.permits.projection.sampling import usual_gap
from clearwell.permits.records import LimitRecords, cut_table
from clearwell.permits.returns.documents import RETURN_PAGE, RETURN_WORKBOOK, render_return, write_workbook
from clearwell.permits.returns.month import MonthlyReturn, Origin, make_return, read_month
from clearwell.records import Column, FileConventions, Table, read
from clearwell.settings import join_mistakes
from clearwell.timeutils import DAY, format_time, parse_time, plant_time

if TYPE_CHECKING:  # a permit without sensors starts in half the time without their libraries
    from clearwell.sensor import Sensor

    SensorSource = Sensor | str | os.PathLike[str]

_STRAY_GAP = 300 * DAY  # a last row this long after the others has a mistyped year
_STRAY_GAPS = 10  # if that is also so many usual gaps


def check_permit(
    permit: PermitSource,
    data: Any,
    *,
    sensors: Sequence["SensorSource"] = (),
    on: str | date | None = None,
) -> Assessment:
    """Judge each limit in each period of `data`, and project the periods that are still open.

    `data` is a `Table`, a frame, a path or a list of them. `sensors` estimate the results that are still in
    the laboratory. Rows after the day `on` are ignored; by default it is the last day that has a value.
    """
    records = _open_files(permit, data, sensors, on)
    assessment = assess_permit(records.permit, records.gather, records.now, records.table.source)
    if assessment.mistakes:
        raise ClearwellError(join_mistakes(list(assessment.mistakes)))
    return assessment


def write_return(
    permit: PermitSource,
    data: Any,
    month: str,
    folder: str | os.PathLike[str],
    *,
    on: str | date | None = None,
) -> MonthlyReturn:
    """Write `return.xlsx` and `return.html` in `folder`, for a `month` such as "2025-03"."""
    periods, records = read_month(month), _open_files(permit, data, (), on)
    table = records.table
    made = plant_time(time.time(), table.conventions.timezone)
    origin = Origin(table.source, made, omissions=_list_omissions(table))
    monthly = make_return(records.permit, records.gather, records.now, periods, origin)
    documents = {RETURN_PAGE: render_return(monthly).encode(), RETURN_WORKBOOK: write_workbook(monthly)}
    write_documents(documents, folder)
    return monthly


class _FileRecords(NamedTuple):
    permit: Permit
    table: Table
    now: int
    by_column: dict[Column, LimitRecords]  # of those that have a sensor

    def gather(self, limit: Limit) -> LimitRecords:
        return self.by_column.get(self.table.column(limit.column), LimitRecords(self.table))


def _open_files(
    permit: PermitSource, data: Any, sensors: Sequence["SensorSource"], on: str | date | None
) -> _FileRecords:
    permit = read_permit(permit)
    if not permit.limits:
        raise ClearwellError(say("The permit has no [[limit]]. Add at least one."))
    loaded = [load_sensor(sensor) for sensor in sensors]
    table = data if isinstance(data, Table) else read(data, conventions=find_conventions(loaded))
    if not table.timed:
        raise ClearwellError(
            say(
                "{source} has no dates, and a permit needs them. Name them with {--time}.",
                source=table.source,
            )
        )
    table = read(table, calc=permit.calc) if permit.calc else table
    now = _find_end(table) if on is None else _read_end(str(on), table)
    table = cut_table(table, now)
    if not loaded:
        return _FileRecords(permit, table, now, {})
    from clearwell.permits.sensors import consult_sensors

    return _FileRecords(permit, table, now, consult_sensors(loaded, table, permit))


def _list_omissions(table: Table) -> tuple[str, ...]:
    omissions = list(table.account.describe_losses())
    for each in table.conventions.exclude:
        column = each.column or say("Every column")
        fact = say("{column} is excluded for {period}.", column=column, period=each.period)
        omissions.append(join_sentences(fact, each.reason or ""))
    return tuple(omissions)


def load_sensor(sensor: "SensorSource") -> "Sensor":
    from clearwell.sensor import Sensor, load

    return sensor if isinstance(sensor, Sensor) else load(sensor)


def find_conventions(sensors: Sequence["Sensor"]) -> FileConventions | None:
    """How the first sensor's files were written, but not what it left out: a permit counts every result."""
    return replace(sensors[0].conventions, exclude=()) if sensors else None


def _read_end(text: str, table: Table) -> int:
    """A date includes its whole day."""
    try:
        moment = parse_time(text, table.conventions.timezone)
    except ClearwellError:
        raise ClearwellError(
            say('--on: "{text}" is not a date. Write it as 2025-03-10.', text=text[:80])
        ) from None
    end = moment + (1 if moment % DAY else DAY)
    first = min(int(column.times[0]) for column in table.columns if len(column.times))
    if end <= first:
        raise ClearwellError(
            say(
                "--on {day} is before {source} begins, on {first}.",
                day=text,
                source=table.source,
                first=format_time(first),
            )
        )
    return end


def _find_end(table: Table) -> int:
    """When the reading after the last one is due, but no later than the end of that day."""
    filled = (column.reported() for column in table.columns)
    times = max((each.times - each.period for each in filled), key=lambda times: times[-1:].tolist())
    if not len(times):
        raise ClearwellError(say("{source} holds no results.", source=table.source))
    if len(times) > 2 and times[-1] - times[-2] > max(_STRAY_GAP, _STRAY_GAPS * usual_gap(times)):
        raise ClearwellError(
            say(
                "{source}: the last row is dated {last}, and the one before it {before}. "
                "Correct that date, or say with --on which day to report on.",
                source=table.source,
                last=format_time(times[-1]),
                before=format_time(times[-2]),
            )
        )
    last = int(times[-1])
    return min(last + usual_gap(times), last - last % DAY + DAY)
