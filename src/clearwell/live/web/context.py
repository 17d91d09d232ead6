"""What the routes share: the running parts, who asks, and for which sensor."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Annotated

from fastapi import Depends, Form, Request
from fastapi.responses import HTMLResponse
from starlette.datastructures import FormData

from clearwell.live.alarms.monitor import AlarmMonitor
from clearwell.live.permit.watch import PermitWatch
from clearwell.live.record.messages import MAX_BODY
from clearwell.live.record.record import Record
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.sensors.service import Service
from clearwell.live.sources.connections import Connections
from clearwell.live.sources.files import FilesConnector
from clearwell.live.sources.source import SourceHealth
from clearwell.live.web.access.identity import Access
from clearwell.live.web.access.security import check_role
from clearwell.live.web.building.drafts import Drafts
from clearwell.live.web.mistakes import Mistake
from clearwell.live.web.roles import Person, Role
from clearwell.live.web.sheets.shelf import Shelf
from clearwell.live.web.templating import templates
from clearwell.live.web.welcome.demo_host import DemoHost
from clearwell.records import MAX_COLUMNS


@dataclass(frozen=True)
class AppState:
    service: Service
    connectors: Connections
    drafts: Drafts
    access: Access
    alarms: AlarmMonitor
    demo: DemoHost
    banner: str = ""  # on every page
    shelf: Shelf = field(default_factory=Shelf)
    person: Person | None = None  # who asks, in the copy that a route is given
    mistake: Mistake | None = None  # in the form that was sent from this page

    @property
    def permit(self) -> PermitWatch:
        return self.alarms.permit

    @property
    def record(self) -> Record:
        return self.service.record

    def sources(self) -> list[SourceHealth]:
        """Each topic, node, register, query and set of files."""
        return [source for connector in self.connectors for source in connector.sources()]

    def watches_files(self, source: SourceHealth) -> bool:
        return any(isinstance(c, FilesConnector) and c.name == source.connection for c in self.connectors)

    def problems(self) -> list[str]:
        connections = [problem for connector in self.connectors for problem in connector.problems()]
        return self.service.problems() + connections + self.alarms.problems()

    def page(self, template: str, status: int = 200, **values: object) -> HTMLResponse:
        page = templates().get_template(template).render(app=self, **values)
        return HTMLResponse(page.encode(errors="replace"), status)  # a refusal may quote half a character


def app_of(request: Request) -> AppState:
    app: AppState = request.app.state.app
    return replace(app, person=request.user, mistake=getattr(request.state, "mistake", None))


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
