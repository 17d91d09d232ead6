"""The language of a page: the person's choice, or else the browser's."""

import re
from urllib.parse import unquote

from fastapi import APIRouter, Request
from fastapi.responses import Response
from starlette.routing import Match
from starlette.types import ASGIApp, Receive, Scope, Send

from clearwell.language import ENGLISH, Language, find_language, list_languages, speaking
from clearwell.language.catalogue import name_language

_COOKIE = "clearwell_language"
_REMEMBERED = 400 * 86400  # seconds; browsers keep no cookie for longer
_WANTED = re.compile(r"([A-Za-z-]+)\s*(?:;\s*q=([01](?:\.\d*)?))?\s*(?:,|$)")
_MAX_HEADER = 500  # characters of Accept-Language that are read

router = APIRouter(include_in_schema=False)


class LanguageMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with speaking(_choose_language(Request(scope)), on_page=True):
            await self.app(scope, receive, send)


@router.get("/language/{code}")
def remember_language(code: str, request: Request) -> Response:
    """And go back to the page that the link was on."""
    page = re.sub(r"^\w+://[^/]*/*", "/", request.headers.get("referer", "/"))
    response = Response(status_code=303, headers={"location": page if _can_open(request, page) else "/"})
    if language := find_language(code):
        response.set_cookie(_COOKIE, language.code, _REMEMBERED, httponly=True)
    return response


def name_languages() -> dict[str, str]:
    return {code: name_language(code) for code in list_languages()}


def _can_open(request: Request, page: str) -> bool:
    """Not one that only answers a form, nor an address that is not ours."""
    path = unquote(page.partition("?")[0])
    scope = {"type": "http", "method": "GET", "path": path}
    is_page = any(route.matches(scope)[0] is Match.FULL for route in request.app.routes)
    return is_page and not path.startswith("/language/")


def _choose_language(request: Request) -> Language:
    wanted = _WANTED.findall(request.headers.get("accept-language", "")[:_MAX_HEADER])
    weights = {tag: float(weight or 1) for tag, weight in wanted}
    accepted = sorted(filter(weights.get, weights), key=lambda tag: -weights[tag])
    languages = map(find_language, [request.cookies.get(_COOKIE, ""), *accepted])
    return next(filter(None, languages), ENGLISH)
