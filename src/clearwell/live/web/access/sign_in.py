"""Signing in and out, and changing one's own password."""

import re
from typing import Annotated
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Query, Request
from fastapi.responses import Response

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.web.access.accounts import SignInError, TooManyTriesError
from clearwell.live.web.context import AppState, Text, ThisApp, ThisForm, Viewer
from clearwell.live.web.mistakes import TypedForm, holds_secret
from clearwell.live.web.responses import redirect

router = APIRouter(include_in_schema=False)

Next = Annotated[str, Query(alias="next")]


@router.get("/login")
def sign_in_form(app: ThisApp, request: Request, asked: Next = "/") -> Response:
    return redirect(_keep_on_site(asked)) if app.person else _form(app, request, asked)


@router.post("/login/unsent")
def keep_unsent(app: ThisApp, request: Request, form: ThisForm, action: str, asked: Next = "/") -> Response:
    """A form that came after a sign-in ended travels on with the next, unless it holds a password."""
    fields = [("", action), *TypedForm.of(action, asked, form).fields]
    return _form(app, request, asked, 401, unsent="" if holds_secret(form) else urlencode(fields))


@router.post("/login")
def sign_in(app: ThisApp, request: Request, form: ThisForm, asked: Next = "/") -> Response:
    name, password, token, unsent = (
        str(form.get(key, "")) for key in ("name", "password", "token", "unsent")
    )
    if not app.access.may_send_password(request):
        return _form(app, request, asked, 403)
    if token and not app.access.is_token(token):
        return _form(app, request, asked, 401, error=say("That is not the token."), unsent=unsent)
    try:
        account = None if token else app.access.accounts.verify(name, password, _find_computer(request))
    except SignInError as error:
        return _form(app, request, asked, 401, name, str(error), unsent)
    except TooManyTriesError as error:
        return _form(app, request, asked, 429, name, str(error), unsent)
    response: Response = redirect(_keep_on_site(asked))
    if fields := parse_qsl(unsent, keep_blank_values=True):
        action = _keep_on_site(fields[0][1])
        response = app.page(
            "access/unsent.html", action=action, fields=fields[1:], asked=_keep_on_site(asked)
        )
    app.access.sign_in(account, request, response)
    return response


@router.post("/logout")
def sign_out(app: ThisApp, request: Request) -> Response:
    response = redirect("/login")
    app.access.sign_out(request, response)
    return response


@router.get("/account")
def account_page(app: ThisApp, changed: bool = False) -> Response:
    return app.page("access/account.html", changed=changed)


@router.post("/account")
def change_password(
    app: ThisApp, request: Request, person: Viewer, current: Text = "", password: Text = "", again: Text = ""
) -> Response:
    accounts = app.access.accounts
    check_typed_twice(password, again)
    accounts.verify(person.name, current, _find_computer(request))
    account = accounts.change(person.name, password=password)
    response = redirect("/account", changed=1)
    app.access.sign_in(account, request, response)
    return response


def check_typed_twice(password: str, again: str) -> None:
    if password != again:
        raise ClearwellError(say("The two passwords differ. Type them again."))


def _form(
    app: AppState,
    request: Request,
    asked: str,
    status: int = 200,
    name: str = "",
    error: str = "",
    unsent: str = "",
) -> Response:
    private = app.access.may_send_password(request)
    return app.page(
        "access/sign_in.html", status, private=private, asked=asked, name=name, error=error, unsent=unsent
    )


def _keep_on_site(address: str) -> str:
    """To a browser, //host and /\\host name another site."""
    return address if re.match(r"/(?![/\\])", address) and address.isprintable() else "/"


def _find_computer(request: Request) -> str:
    return request.client.host if request.client else ""
