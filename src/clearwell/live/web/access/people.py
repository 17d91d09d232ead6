"""The page on which an engineer gives people their accounts."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.live.web.access.sign_in import check_typed_twice
from clearwell.live.web.context import ENGINEERS_ONLY, AppState, Text, ThisApp
from clearwell.live.web.responses import redirect
from clearwell.live.web.roles import Role

router = APIRouter(prefix="/people", include_in_schema=False, dependencies=ENGINEERS_ONLY)

RoleWord = Annotated[Literal["viewer", "operator", "engineer"], Form()]


@router.get("")
def people_page(app: ThisApp, saved: str = "") -> Response:
    return _page(app, saved=saved)


@router.post("")
def add(
    app: ThisApp, request: Request, role: RoleWord, name: Text = "", password: Text = "", again: Text = ""
) -> Response:
    first = not app.access.accounts.exist
    try:
        check_typed_twice(password, again)
        account = app.access.accounts.add(name, Role.named(role), password)
    except ClearwellError as error:
        return _page(app, 422, error=str(error), typed={"name": name, "role": role})
    response = redirect("/people", saved=account.name)
    if first:  # from now on everybody signs in, and this is who set that up
        app.access.sign_in(account, request, response)
    return response


@router.post("/change")
def change(app: ThisApp, name: Text, role: RoleWord, password: Text = "") -> Response:
    try:
        app.access.accounts.change(name, role=Role.named(role), password=password or None)
    except ClearwellError as error:
        return _page(app, 422, error=str(error))
    return redirect("/people", saved=name)


@router.post("/remove")
def remove(app: ThisApp, name: Text) -> Response:
    try:
        app.access.accounts.remove(name)
    except ClearwellError as error:
        return _page(app, 422, error=str(error))
    return redirect("/people")


def _page(
    app: AppState, status: int = 200, *, saved: str = "", error: str = "", typed: dict[str, str] | None = None
) -> Response:
    accounts = app.access.accounts.store.accounts()
    values = {"saved": saved, "error": error, "typed": typed or {}}
    roles = {role.word: role for role in Role}
    return app.page("access/people.html", status, accounts=accounts, roles=roles, **values)
