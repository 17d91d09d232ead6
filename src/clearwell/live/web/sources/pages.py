"""The list of sources, and the form that adds or changes one."""

import logging
from dataclasses import dataclass, replace
from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response
from starlette.datastructures import FormData

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.config import Modbus
from clearwell.live.sources.base import TRIAL, Connector
from clearwell.live.storage.database import NotFoundError, StorageError
from clearwell.live.storage.sources import SavedSource
from clearwell.live.web.context import ENGINEERS_ONLY, AppState, Engineer, ThisApp, ThisForm
from clearwell.live.web.responses import redirect
from clearwell.live.web.sources.forms import FORMS, ROW, SourceForm
from clearwell.messages import locate

router = APIRouter(prefix="/sources", include_in_schema=False, dependencies=ENGINEERS_ONLY)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Outcome:
    """Of sending the form without saving it."""

    mistake: str = ""
    trial: Connector | None = None


@router.get("")
def sources_page(app: ThisApp, saved: bool = False) -> Response:
    return app.page("sources/list.html", forms=FORMS, saved=saved)


@router.get("/new/{kind}")
def new_source_page(app: ThisApp, kind: str) -> Response:
    return _render(app, _begin_source(kind), _Outcome())


@router.post("/new/{kind}")
def add_source(app: ThisApp, person: Engineer, kind: str, form: ThisForm) -> Response:
    return _take_form(app, _begin_source(kind), form, person.name)


@router.get("/{id}")
def source_page(app: ThisApp, id: int) -> Response:
    return _render(app, app.connectors.find(id), _Outcome())


@router.post("/{id}")
def change_source(app: ThisApp, person: Engineer, id: int, form: ThisForm) -> Response:
    return _take_form(app, app.connectors.find(id), form, person.name)


@router.post("/{id}/remove")
def remove_source(app: ThisApp, person: Engineer, id: int) -> Response:
    app.connectors.remove(id)
    log.info("%s removed source %d.", person.name, id)
    return redirect("/sources")


def _begin_source(kind: str) -> SavedSource:
    if kind not in FORMS:
        raise NotFoundError(say("There is no such kind of source."))
    return SavedSource(0, kind, {})


def _take_form(app: AppState, source: SavedSource, form: FormData, person: str) -> Response:
    """Show its values or, if that is asked, save it."""
    layout, password = FORMS[source.kind], str(form.get("password", ""))
    source = replace(source, settings=layout.read(form))
    try:
        _require_fields(layout, source.settings)
        settings = app.connectors.check(source, password, layout.labels)
        if form.get("do") != "save":
            return _render(app, source, _Outcome(trial=app.connectors.try_out(settings)))
        _require_orders(settings)
        saved = app.connectors.save(source, password)
    except StorageError:
        raise
    except ClearwellError as error:
        return _render(app, source, _Outcome(str(error)))
    log.info("%s saved source %d.", person, saved.id)
    return redirect("/sources", saved=1)


def _require_fields(layout: SourceForm, settings: dict[str, Any]) -> None:
    if lacking := [each.label for each in layout.fields if each.required and each.name not in settings]:
        raise ClearwellError(say("Fill in “{field}”.", field=lacking[0]))
    if layout.rows and not settings[layout.rows.name]:
        raise ClearwellError(layout.rows.lacking)


def _require_orders(settings: object) -> None:
    """Devices differ in it, and the wrong one can give a number that looks right."""
    for register in settings.registers if isinstance(settings, Modbus) else ():
        if register.count > 1 and "order" not in register.model_fields_set:
            raise ClearwellError(
                say(
                    'Choose the byte order of "{tag}". “Show the values” gives its value in each.',
                    tag=register.tag,
                )
            )


def _render(app: AppState, source: SavedSource, outcome: _Outcome) -> Response:
    status = 422 if outcome.mistake else 200
    return app.page(
        "sources/form.html",
        status,
        source=source,
        form=FORMS[source.kind],
        outcome=outcome,
        row=ROW,
        wait=TRIAL,
        locate=locate,
    )
