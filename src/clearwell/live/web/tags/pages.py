"""The list of tags, and each tag's own page."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
from fastapi import APIRouter, Depends
from fastapi.responses import JSONResponse, Response

from clearwell.language import join_items, say
from clearwell.live.record.merging import find_open
from clearwell.live.record.record import Record
from clearwell.live.record.rows import (
    Mark,
    Rows,
    are_marked,
    find_local_times,
    find_slots,
    spell_value,
    spell_values,
)
from clearwell.live.record.tags import Kind, Tag
from clearwell.live.record.times import parse_range
from clearwell.live.web.context import ThisApp
from clearwell.live.web.series import results_to_points
from clearwell.live.web.watch.view import PERIODS
from clearwell.messages import add_unit
from clearwell.permits.starting_points import show_name
from clearwell.records import Reported
from clearwell.records.calculation.templates import TEMPLATES
from clearwell.sensor.alarm_rule import Side
from clearwell.timeutils import FOREVER, NEVER, format_time

router = APIRouter(prefix="/tags", include_in_schema=False)

_PAGE = 30  # readings
_SKETCHED = 60  # values, in the list's small trends
_QUESTIONED = 5_000  # a tag's latest readings, among which open questions are looked for
_SKETCH_WIDTH, _SKETCH_HEIGHT = 120, 24


async def _find_tag(id: int, app: ThisApp) -> Tag:
    return app.record.tags[id]


ThisTag = Annotated[Tag, Depends(_find_tag)]


class ShownReading(NamedTuple):
    key: str  # which names it in a form
    time: int
    dated: bool
    text: str
    sender: str
    is_plan: bool
    is_recalled: bool


@dataclass(frozen=True)
class TagSummary:
    """A tag's row in the list."""

    tag: Tag
    newest: Reported
    source: str
    questions: int

    @classmethod
    def of(cls, record: Record, tag: Tag, senders: dict[int, str]) -> Self:
        rows = record.read_newest_rows(tag, _QUESTIONED)
        source = senders.get(int(rows["sender"][-1]), "") if len(rows) else ""
        return cls(tag, record.read_newest(tag, _SKETCHED), source, len(find_open(rows, tag)))

    def name_users(self, in_permit: bool) -> str:
        return join_items([*self.tag.sensors, say("the permit") if in_permit else ""])

    @property
    def sketch(self) -> str:
        """The points of a small trend."""
        known = self.newest.select(~np.isnan(self.newest.numbers))
        if len(known.times) < 2:
            return ""
        across, up = ((each - each.min()) / (np.ptp(each) or 1) for each in (known.times, known.numbers))
        return " ".join(
            f"{_SKETCH_WIDTH * x:.1f},{_SKETCH_HEIGHT * (1 - y):.1f}" for x, y in zip(across, up, strict=True)
        )


@router.get("")
def list_tags(app: ThisApp) -> Response:
    record, senders = app.record, app.record.name_senders()
    summaries = [TagSummary.of(record, tag, senders) for tag in record.tags]
    summaries.sort(key=lambda each: (not each.questions, each.tag.name.casefold()))
    return app.page(
        "tags/list.html",
        summaries=summaries,
        templates=TEMPLATES,
        name_formula=add_unit,
        limits=app.permit.list_limits(),
    )


@router.get("/{id}")
def show_tag(app: ThisApp, tag: ThisTag, until: str = "", period: str = "", saved: bool = False) -> Response:
    record, senders = app.record, app.record.name_senders()
    _, last = parse_range("", until, tag.timezone)
    readings = _list_readings(record, tag, last, senders)
    questions = find_open(record.read_newest_rows(tag, _QUESTIONED), tag)
    return app.page(
        "tags/tag.html",
        tag=tag,
        until=until,
        saved=saved,
        period=period if period in PERIODS else _choose_period(record, tag),
        readings=readings[:_PAGE],
        older=readings[_PAGE].time if len(readings) > _PAGE else None,
        questions=[describe_rows(rows, tag, senders) for rows in questions[::-1][:_PAGE]],
        namesakes=[other for other, _ in record.tags.list_namesakes(tag.name) if other.id != tag.id],
        sources=[source for connector in app.connectors for source in connector.list_feeding(tag)],
        limits=app.permit.list_limits().get(tag.id, []),
        show_name=show_name,
        kinds=[kind for kind in Kind if kind is not Kind.CALCULATED],
        sides=list(Side),
    )


@router.get("/{id}/trend.json")
def draw_trend(app: ThisApp, tag: ThisTag, period: str = "", since: str = "", until: str = "") -> Response:
    first, last = parse_range(since, until, tag.timezone)
    if last == FOREVER:
        last = int(app.record.read_newest(tag).times.max(initial=NEVER))
        last = app.record.now() if last == NEVER else last
    if first == NEVER:
        first = last - PERIODS.get(period, PERIODS["month"])
    return JSONResponse(
        {
            "name": app.record.tags.title(tag),
            "range": [format_time(first), format_time(last)],
            "daily": tag.daily,
            "limits": [bound for side in Side if (bound := tag.bound(side)) is not None],
            "points": results_to_points(app.record.read(tag, first, last, recalled=True)),
        }
    )


def describe_rows(rows: Rows, tag: Tag, senders: dict[int, str]) -> list[ShownReading]:
    cells = zip(
        name_rows(rows),
        find_local_times(rows, tag.timezone).tolist(),
        are_marked(rows, Mark.DATED).tolist(),
        spell_values(rows),
        [senders.get(sender, "") for sender in rows["sender"].tolist()],
        are_marked(rows, Mark.PLAN).tolist(),
        are_marked(rows, Mark.RECALLED).tolist(),
        strict=True,
    )
    return list(map(ShownReading._make, cells))


def name_rows(rows: Rows) -> list[str]:
    """By slot and value, so that a form never withdraws one that has changed since it was shown."""
    cells = zip(find_slots(rows).tolist(), rows["number"].tolist(), rows["flag"].tolist(), strict=True)
    return [f"{slot} {number!r} {flag}" for slot, number, flag in cells]


def _list_readings(record: Record, tag: Tag, last: int, senders: dict[int, str]) -> list[ShownReading]:
    """Newest first, and one more than a page."""
    if not tag.formula:
        rows = record.read_newest_rows(tag, _PAGE + 1, last, without=Mark.OVERRULED)
        return describe_rows(rows, tag, senders)[::-1]
    values = record.read_newest(tag, _PAGE + 1, last)
    texts = map(spell_value, values.numbers.tolist(), values.flags.tolist())
    cells = zip(values.times.tolist(), values.dated.tolist(), texts, strict=True)
    return [ShownReading("", time, dated, text, "", False, False) for time, dated, text in cells][::-1]


def _choose_period(record: Record, tag: Tag) -> str:
    """The shortest that holds its latest values."""
    times = record.read_newest(tag, _SKETCHED).times
    span = int(np.ptp(times)) if len(times) else 0
    return next((name for name, length in PERIODS.items() if length >= span), "year")
