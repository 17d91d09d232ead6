"""The record of who changed which values, and undoing a change."""

from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import Response
from pydantic import Field

from clearwell.live.web.context import Operator, ThisApp
from clearwell.live.web.responses import redirect
from clearwell.timeutils import FOREVER

router = APIRouter(include_in_schema=False)

ChangeNumber = Annotated[int, Field(ge=0, le=FOREVER)]

_PAGE = 40  # changes


@router.get("/changes")
def changes_page(app: ThisApp, before: ChangeNumber = FOREVER, undone: bool = False) -> Response:
    changes = app.changes.list_newest(_PAGE, before)
    older = changes[-1].id if len(changes) == _PAGE else None
    return app.page("entry/changes.html", changes=changes, older=older, undone=undone)


@router.post("/changes/undo")
def undo(app: ThisApp, person: Operator, change: Annotated[ChangeNumber, Form()]) -> Response:
    app.service.undo(change, person.name)
    return redirect("/changes", undone=1)
