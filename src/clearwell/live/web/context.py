"""What the routes share: the running parts, and templates and files as responses."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import Depends, Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import FormData

from clearwell import __version__
from clearwell.live.alarms.doubts import find_result_doubt
from clearwell.live.alarms.monitor import AlarmMonitor
from clearwell.live.compliance.watch import PermitWatch
from clearwell.live.connectors.base import Connector
from clearwell.live.readings import MAX_BODY, format_reading
from clearwell.live.runtime.runner import SensorRunner
from clearwell.live.runtime.service import Service
from clearwell.live.storage.change_log import ChangeLog
from clearwell.live.web.access.accounts import MIN_PASSWORD
from clearwell.live.web.access.identity import Access
from clearwell.live.web.access.security import DOCUMENT_POLICY, check_role
from clearwell.live.web.assets import PLOTLY_ADDRESS
from clearwell.live.web.building.drafts import Drafts
from clearwell.live.web.roles import Person, Role
from clearwell.live.web.wording import date, in_page_words, method, minute, roughly
from clearwell.messages import format_count
from clearwell.records import MAX_COLUMNS
from clearwell.report.page import chance, number, percent
from clearwell.report.sensor_report import sensor_report
from clearwell.sensor import Sensor
from clearwell.timeutils import format_duration, format_time


@dataclass(frozen=True)
class AppState:
    service: Service
    connectors: Sequence[Connector]
    drafts: Drafts
    access: Access
    alarms: AlarmMonitor
    banner: str = ""  # on every page
    person: Person | None = None  # who asks, in the copy that a route is given

    @property
    def permit(self) -> PermitWatch:
        return self.alarms.permit

    @property
    def changes(self) -> ChangeLog:
        return ChangeLog(self.service.database)

    def problems(self) -> list[str]:
        connections = [problem for connector in self.connectors for problem in connector.problems()]
        return self.service.problems() + connections + self.alarms.problems()

    def page(self, template: str, status: int = 200, **values: object) -> HTMLResponse:
        return HTMLResponse(templates().get_template(template).render(app=self, **values), status)


def app_of(request: Request) -> AppState:
    app: AppState = request.app.state.app
    return replace(app, person=request.user)


async def _get_app(request: Request) -> AppState:
    return app_of(request)


def _require(role: Role) -> Callable[[Request], Awaitable[Person]]:
    async def check(request: Request) -> Person:
        person: Person = request.user
        check_role(person, role)
        return person

    return check


async def _find_runner(name: str, request: Request) -> SensorRunner:
    return (await _get_app(request)).service.find_runner(name)


async def _read_form(request: Request) -> FormData:
    """For a form with fields for each column, or with many values in one field."""
    return await request.form(max_files=0, max_fields=5 * MAX_COLUMNS, max_part_size=MAX_BODY)


ThisApp = Annotated[AppState, Depends(_get_app)]
ThisRunner = Annotated[SensorRunner, Depends(_find_runner)]
ThisForm = Annotated[FormData, Depends(_read_form)]
Viewer = Annotated[Person, Depends(_require(Role.VIEWER))]
Operator = Annotated[Person, Depends(_require(Role.OPERATOR))]
Engineer = Annotated[Person, Depends(_require(Role.ENGINEER))]
Text = Annotated[str, Form()]

# For a whole router.
OPERATORS_ONLY = [Depends(_require(Role.OPERATOR))]
ENGINEERS_ONLY = [Depends(_require(Role.ENGINEER))]


def redirect_to_sensor(runner: SensorRunner, rest: str = "", **query: object) -> RedirectResponse:
    return redirect(f"/sensors/{quote(runner.name)}{rest}", **query)


def redirect(path: str, **query: object) -> RedirectResponse:
    return RedirectResponse(f"{path}?{urlencode(query, doseq=True)}" if query else path, 303)


def show_report(sensor: Sensor, name: str) -> Response:
    """A whole page, with styles of its own."""
    findings = tuple(
        replace(each, message=in_page_words(each.message)) for each in sensor.provenance.findings
    )
    reworded = replace(sensor, provenance=replace(sensor.provenance, findings=findings))
    return HTMLResponse(sensor_report(reworded, name), headers={"content-security-policy": DOCUMENT_POLICY})


def download(content: bytes, name: str, media_type: str = "application/octet-stream") -> Response:
    return Response(
        content, 200, {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}"}, media_type
    )


@cache
def templates() -> Environment:
    """Everything is escaped."""
    loader = PackageLoader("clearwell.live.web")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "number": number,
        "percent": percent,
        "chance": chance,
        "result_doubt": find_result_doubt,
        "spell": format_reading,
        "method": method,
        "in_page_words": in_page_words,
        "date": date,
        "minute": minute,
        "roughly": roughly,
        "time": format_time,
        "counted": format_count,
        "duration": format_duration,
        "quoted": partial(quote, safe=""),
    }
    environment.globals |= {"version": __version__, "plotly": PLOTLY_ADDRESS, "min_password": MIN_PASSWORD}
    return environment
