"""The web application: its routes, and how an error is answered."""

import json
import mimetypes
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from clearwell import __version__
from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, on_page, say
from clearwell.live.alarms.monitor import AlarmMonitor
from clearwell.live.config import Config
from clearwell.live.sensors.service import Service
from clearwell.live.sources.connections import Connections
from clearwell.live.storage.database import NotFoundError, StorageError
from clearwell.live.storage.people import PeopleStore
from clearwell.live.web import api, languages, metrics
from clearwell.live.web.access import people, sign_in
from clearwell.live.web.access.identity import Access
from clearwell.live.web.access.security import SecurityMiddleware
from clearwell.live.web.alarms import routes as alarm_routes
from clearwell.live.web.building import manage, step_choices, step_data, step_files, step_review, step_tags
from clearwell.live.web.building.drafts import Drafts
from clearwell.live.web.context import AppState, app_of
from clearwell.live.web.entry import changes, enter
from clearwell.live.web.mistakes import return_to_form
from clearwell.live.web.permit import permit_routes
from clearwell.live.web.sheets import pages as sheet_pages
from clearwell.live.web.sources import pages as source_pages
from clearwell.live.web.tags import edits as tag_edits
from clearwell.live.web.tags import pages as tag_pages
from clearwell.live.web.watch import limits, pages
from clearwell.live.web.welcome import pages as welcome_pages
from clearwell.live.web.welcome.demo_host import DemoHost
from clearwell.live.web.why import api as why_api
from clearwell.live.web.why import pages as why_pages
from clearwell.messages import locate
from clearwell.settings import explain_fault


@contextmanager
def open_app(
    config: Config,
    service: Service,
    connectors: Connections,
    alarms: AlarmMonitor,
    demo: DemoHost,
    banner: str,
) -> Iterator[AppState]:
    access = Access(config, PeopleStore(service.database))
    with closing(Drafts(config.data)) as drafts:
        yield AppState(service, connectors, drafts, access, alarms, demo, banner)


def make_application(app: AppState, config: Config) -> FastAPI:
    # FastAPI's own pages for the API would load scripts from the internet.
    application = FastAPI(title="Clearwell", version=__version__, docs_url=None, redoc_url=None)
    application.state.app = app
    for router in (
        api.router,
        metrics.router,
        languages.router,
        sign_in.router,
        people.router,
        pages.router,
        welcome_pages.router,
        enter.router,
        changes.router,
        tag_edits.router,
        tag_pages.router,
        step_files.router,
        step_data.router,
        step_tags.router,
        step_choices.router,
        step_review.router,
        manage.router,
        limits.router,
        sheet_pages.router,
        source_pages.router,
        why_api.router,
        why_pages.router,
        *alarm_routes.ROUTERS,
        *permit_routes.ROUTERS,
    ):
        application.include_router(router)
    _serve_assets(application)
    application.add_middleware(SecurityMiddleware, access=app.access, config=config, answer=_answer_error)
    application.add_middleware(languages.LanguageMiddleware)
    for kind in (ClearwellError, HTTPException, RequestValidationError):
        application.add_exception_handler(kind, _answer_mistake)
    return application


def _serve_assets(application: FastAPI) -> None:
    # The Windows registry can call these plain text, which a browser then refuses to use.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    application.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))


async def _answer_mistake(request: Request, error: Exception) -> Response:
    """A person goes back to the form that they sent, if there is one."""
    status, detail, _ = _describe_error(error)
    is_mistake = _is_person(request) and not isinstance(error, HTTPException)
    return (is_mistake and await return_to_form(request, status, detail)) or _answer_error(request, error)


def _answer_error(request: Request, error: Exception) -> Response:
    """A sentence in JSON for a program, and a page for a person."""
    status, detail, headers = _describe_error(error)
    if _is_person(request) and not (headers and "location" in headers):
        return app_of(request).page("refusal.html", status, detail=detail)
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


def _describe_error(error: Exception) -> tuple[int, str, Mapping[str, str] | None]:
    status, detail, headers = 422, str(error), None
    match error:
        case HTTPException(status_code=404 | 405):  # the router's own
            status, headers = error.status_code, error.headers
            detail = on_page(say("There is no such page."), elsewhere=error.detail)
        case HTTPException():
            status, detail, headers = error.status_code, error.detail, error.headers
        case RequestValidationError():
            detail = join_sentences(
                *(locate(fault["loc"][-1], explain_fault(fault)) for fault in error.errors())
            )
        case NotFoundError():
            status = 404
        case StorageError():
            status = 507
    return status, detail, headers


def _is_person(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")
