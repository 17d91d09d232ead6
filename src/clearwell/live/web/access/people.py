"""The page on which an engineer gives people their accounts."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request
from fastapi.responses import Response

from clearwell.live.web.access.sign_in import check_typed_twice
from clearwell.live.web.context import ENGINEERS_ONLY, Text, ThisApp
from clearwell.live.web.responses import redirect
from clearwell.live.web.roles import Role

router = APIRouter(prefix="/people", include_in_schema=False, dependencies=ENGINEERS_ONLY)

RoleWord = Annotated[Literal["viewer", "operator", "engineer"], Form()]


@router.get("")
def people_page(app: ThisApp, saved: str = "") -> Response:
    accounts, roles = app.access.accounts.store.accounts(), {role.word: role for role in Role}
    return app.page("access/people.html", accounts=accounts, roles=roles, saved=saved)


@router.post("")
def add(
    app: ThisApp, request: Request, role: RoleWord, name: Text = "", password: Text = "", again: Text = ""
) -> Response:
    first = not app.access.accounts.exist
    check_typed_twice(password, again)
    account = app.access.accounts.add(name, Role.named(role), password)
    response = redirect("/people", saved=account.name)
    if first:  # from now on everybody signs in, and this is who set that up
        app.access.sign_in(account, request, response)
    return response


@router.post("/change")
def change(app: ThisApp, name: Text, role: RoleWord, password: Text = "") -> Response:
    app.access.accounts.change(name, role=Role.named(role), password=password or None)
    return redirect("/people", saved=name)


@router.post("/remove")
def remove(app: ThisApp, name: Text) -> Response:
    app.access.accounts.remove(name)
    return redirect("/people")
