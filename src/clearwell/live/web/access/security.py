"""The checks of host, origin, sign-in, role and size that every request passes first."""

import ipaddress
import re
import socket
from collections.abc import Callable
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clearwell.language import say
from clearwell.live.config import Config, is_loopback
from clearwell.live.record.messages import MAX_BODY
from clearwell.live.web.access.identity import Access
from clearwell.live.web.roles import Person, Role

MAX_UPLOAD = 200_000_000  # bytes, of the files for a new sensor that are sent together

_OPEN = re.compile(r"/(health|login|login/unsent|logout|language/\w+|static/[\w./-]+)")
_UPLOADS = re.compile(r"/new(/\w+/files)?")
_FOR_PROGRAMS = ("/api/", "/metrics", "/openapi.json")
_READING = ("GET", "HEAD")
_UNKNOWN_HOST = say(
    "Clearwell does not answer to this host name. Use this computer's address, or add the name to `names` in "
    "live.toml."
)

_FRAMING = "frame-ancestors 'self'; form-action 'self'; base-uri 'none'"
# For a report or a picture, which carries its own styles and runs no script.
DOCUMENT_POLICY = f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; {_FRAMING}"
_HEADERS = {  # unless a route sets its own
    "content-security-policy": (f"default-src 'self'; img-src 'self' data:; object-src 'none'; {_FRAMING}"),
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class SecurityMiddleware:
    """It leaves who asks in `request.user`. `answer` makes the response to a refusal."""

    def __init__(
        self, app: ASGIApp, access: Access, config: Config, answer: Callable[[Request, Exception], Response]
    ) -> None:
        self.app, self.access, self.answer = app, access, answer
        own = [socket.gethostname(), f"{socket.gethostname()}.local"] if access.has_token else []
        self.proxies = {name.lower() for name in config.names}
        self.names = self.proxies | {name.lower() for name in (config.host, *own)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, received = Request(scope), 0
        largest = MAX_UPLOAD if _UPLOADS.fullmatch(scope["path"]) else MAX_BODY

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received, largest)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                _add_headers(MutableHeaders(scope=message))
            await send(message)

        scope["user"] = None
        try:
            self._check_source(request)
            scope["user"] = await self.access.identify(request)
            responder = self._check_person(request) or self.app
            _check_size(int(request.headers.get("content-length", 0)), largest)
        except HTTPException as refusal:
            responder = self.answer(request, refusal)
        await responder(scope, receive_within_limit, send_with_headers)

    def _check_source(self, request: Request) -> None:
        if not self._answers_to(request.headers.get("host", "")):
            raise HTTPException(403, _UNKNOWN_HOST)
        if not self._is_own_site(request):
            raise HTTPException(403, say("Requests from another website are refused."))

    def _answers_to(self, host: str) -> bool:
        """Another website can point its own name at this computer, but it cannot be a bare address."""
        name = _find_hostname(f"//{host}")
        if is_loopback(name) or name in self.names:
            return True
        try:
            return bool(ipaddress.ip_address(name)) and self.access.has_token
        except ValueError:
            return False

    def _is_own_site(self, request: Request) -> bool:
        """The browser's own word counts first, since a proxy may have changed the Host."""
        headers = request.headers
        site = headers.get("sec-fetch-site", "none")
        if site == "same-origin":
            return True
        if site != "none":
            # A link from elsewhere may open a page, which the other site cannot read.
            is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
            return is_link and not request.scope["path"].startswith(_FOR_PROGRAMS)
        host = headers["host"].lower()
        origin = headers.get("origin", f"http://{host}").lower()
        return origin in (f"http://{host}", f"https://{host}") or _find_hostname(origin) in self.proxies

    def _check_person(self, request: Request) -> Response | None:
        """The way to the sign-in page, for someone who needs it."""
        path: str = request.scope["path"]
        person: Person | None = request.user
        if _OPEN.fullmatch(path):
            return None
        if person:
            check_role(person, _find_least_role(request.method, path))
            request.state.who = person.name if person.has_account else None
            return None
        if path.startswith(_FOR_PROGRAMS) and "text/html" not in request.headers.get("accept", ""):
            detail = "Send the token in a header, as Authorization: Bearer TOKEN."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        asked = _find_page_asked_for(request)
        if request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded"):
            query = urlencode({"next": asked, "action": _find_address(request)})
            return RedirectResponse(f"/login/unsent?{query}", 307)  # which the browser follows with its form
        return RedirectResponse("/login" if asked == "/" else f"/login?{urlencode({'next': asked})}", 303)


def check_role(person: Person, role: Role) -> None:
    if person.role < role:
        needed, held = role.label, person.role.label
        raise HTTPException(
            403, say("This takes an {needed}, and you are signed in as {held}.", needed=needed, held=held)
        )


def _check_size(size: int, largest: int) -> None:
    if size > largest:
        raise HTTPException(
            413, say("This is over the limit of {size} MB. Send it in parts.", size=largest // 10**6)
        )


def _find_least_role(method: str, path: str) -> Role:
    """What any route takes, whatever more it asks for itself."""
    if method in _READING:
        return Role.ENGINEER if path == "/api/backup" else Role.VIEWER  # a backup holds the password hashes
    if path.startswith(_FOR_PROGRAMS):
        return Role.ENGINEER  # an operator's values go through the page, which queries them
    return Role.VIEWER if path == "/account" else Role.OPERATOR


def _find_page_asked_for(request: Request) -> str:
    """Of a form that was sent, it is the page that held the form."""
    if request.method not in _READING:
        return re.sub(r"^\w+://[^/]*", "", request.headers.get("referer", "/"))
    return _find_address(request)


def _find_address(request: Request) -> str:
    path, query = quote(request.scope["path"]), request.scope["query_string"].decode("latin-1")
    return f"{path}?{query}" if query else path


def _find_hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _add_headers(headers: MutableHeaders) -> None:
    if headers.get("content-type", "").startswith("image/svg"):
        headers["content-security-policy"] = DOCUMENT_POLICY
    for name, value in _HEADERS.items():
        headers.setdefault(name, value)
