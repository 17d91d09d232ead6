"""The alarms' page and API, the limits' instructions, and the daily summary."""

import io
from typing import Annotated, Any, NamedTuple
from urllib.parse import quote

import polars as pl
from fastapi import APIRouter, Form
from fastapi.responses import Response

from clearwell.language import say
from clearwell.live.alarms.conditions import PERMIT, name_tag_scope
from clearwell.live.alarms.receivers.base import list_sensor_fields
from clearwell.live.alarms.states import Alarm
from clearwell.live.alarms.store import HISTORY_PAGE, Event
from clearwell.live.storage.database import NotFoundError
from clearwell.live.web.alarms import receivers
from clearwell.live.web.context import AppState, Engineer, Operator, Text, ThisApp
from clearwell.live.web.responses import download, redirect
from clearwell.permits.starting_points import show_name
from clearwell.records import write_csv
from clearwell.sensor.alarm_rule import Side

router = APIRouter(include_in_schema=False)
api = APIRouter(prefix="/api/alarms")
ROUTERS = receivers.router, router, api

_ALL = -1  # as SQL's LIMIT


class _Instructed(NamedTuple):
    scope: str
    subject: str
    label: str


@router.get("/alarms")
def alarms_page(app: ThisApp, before: int | None = None) -> Response:
    events = app.alarms.store.history(before)
    older = events[-1].id if len(events) == HISTORY_PAGE else None
    alarms = [(alarm, _find_page(alarm)) for alarm in app.alarms.list_alarms()]
    return app.page("alarms/list.html", alarms=alarms, events=events, older=older)


@router.get("/alarms/summary")
def summary_page(app: ThisApp) -> Response:
    return app.page("alarms/summary.html", summary=app.alarms.summarize())


@router.get("/alarms/instructions")
def instructions_page(app: ThisApp, saved: int | None = None) -> Response:
    texts = app.alarms.instructions.all()
    return app.page("alarms/instructions.html", limits=_list_limits(app), texts=texts, saved=saved)


@router.post("/alarms/instructions")
def save_instruction(
    app: ThisApp, _: Engineer, scope: Text = "", subject: Text = "", text: Text = ""
) -> Response:
    for number, limit in enumerate(_list_limits(app), 1):
        if (limit.scope, limit.subject) == (scope, subject):
            app.alarms.instructions.save(scope, subject, text)
            return redirect(f"/alarms/instructions?saved={number}#limit-{number}")
    raise NotFoundError(say("There is no such limit. It may have been renamed or removed."))


@router.get("/alarms/history.csv")
def download_history(app: ThisApp) -> Response:
    rows = [_describe_event(app, event) for event in reversed(app.alarms.store.history(count=_ALL))]
    columns = ["time", "happening", "person", "state", "title", "message", "comment"]
    stream = io.BytesIO()
    write_csv(pl.DataFrame(rows, dict.fromkeys(columns, pl.String)), stream)
    return download(stream.getvalue(), "alarms.csv", "text/csv")


@router.post("/alarms/{id}/acknowledge")
def acknowledge_on_page(
    app: ThisApp,
    id: int,
    person: Operator,
    raised: Annotated[float, Form()],
    comment: Text = "",
    overview: Text = "",
) -> Response:
    app.alarms.acknowledge(id, person.name, raised, comment)
    return redirect("/" if overview else "/alarms")


@router.post("/alarms/{id}/shelve")
def shelve_on_page(app: ThisApp, id: int, person: Operator, hours: Annotated[float, Form()]) -> Response:
    app.alarms.store.shelve(id, hours, person.name)
    return redirect("/alarms")


@router.post("/alarms/{id}/unshelve")
def unshelve_on_page(app: ThisApp, id: int, person: Operator) -> Response:
    app.alarms.store.unshelve(id, person.name)
    return redirect("/alarms")


@api.get("")
def list_alarms(app: ThisApp) -> list[dict[str, Any]]:
    """The alarms that stand, wait to be acknowledged, or are shelved. The most urgent comes first."""
    return [
        {
            "alarm": alarm.id,
            "sensor": sensor,
            "kind": alarm.kind,
            "state": alarm.state,
            "active": alarm.active,
            "title": alarm.title,
            "message": alarm.message,
            "raised": _spell_time(app, alarm.raised),
            "shelved_until": _spell_time(app, alarm.shelved_until),
            "sensors": alarm.sensors,
            "ending": alarm.ending,
            "covered": alarm.covered,
            "instruction": app.alarms.instructions.find(alarm),
        }
        for alarm in app.alarms.list_alarms(covered=True)
        for sensor in list_sensor_fields(alarm.kind, alarm.sensors)
    ]


@api.get("/history")
def list_events(app: ThisApp, before: int | None = None) -> list[dict[str, Any]]:
    """The newest 100 events, or those before the event number `before`."""
    return [_describe_event(app, event) for event in app.alarms.store.history(before)]


@api.post("/{id}/acknowledge", status_code=204)
def acknowledge(app: ThisApp, id: int, person: Operator, comment: str = "") -> None:
    """Say that the alarm has been seen."""
    app.alarms.acknowledge(id, person.name, comment=comment)


def _find_page(alarm: Alarm) -> str:
    """That of what it is about."""
    if alarm.key.tag is not None:
        return f"/tags/{alarm.key.tag}"
    if alarm.key.sensor:
        return f"/sensors/{quote(alarm.key.sensor)}"
    return "/permit" if alarm.scope == PERMIT else "/#sources"


def _list_limits(app: AppState) -> list[_Instructed]:
    tags, permit = app.record.tags, app.permit.store.latest().permit
    own = [
        _Instructed(name_tag_scope(tag.id), side, _name_bound(tags.title(tag), side, bound))
        for tag in tags
        for side in Side
        if (bound := tag.bound(side)) is not None
    ]
    return own + [
        _Instructed(PERMIT, x.name, say("Permit: {limit}", limit=show_name(x.name)))
        for x in permit.limits
        if not x.is_reported_only
    ]


def _name_bound(tag: str, side: Side, bound: float) -> str:
    if side is Side.LIMIT:
        return say("{tag}: upper limit of {bound}", tag=tag, bound=bound)
    return say("{tag}: lower limit of {bound}", tag=tag, bound=bound)


def _describe_event(app: AppState, event: Event) -> dict[str, Any]:
    fields = event._asdict()
    deliveries = [
        {
            "receiver": each.receiver,
            "recipient": each.recipient or None,
            "sent": _spell_time(app, each.sent),
            "failure": each.failure,
        }
        for each in event.deliveries
    ]
    return {
        "event": fields.pop("id"),
        **fields,
        "time": _spell_time(app, event.time),
        "deliveries": deliveries,
    }


def _spell_time(app: AppState, instant: float | None) -> str | None:
    return None if instant is None else app.permit.spell_time(instant)
