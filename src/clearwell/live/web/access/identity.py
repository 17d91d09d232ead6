"""Who a request comes from: someone signed in, a program with the token, or this computer's own user."""

import hmac
import secrets
import time

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response

from clearwell.live.config import Config, is_loopback
from clearwell.live.storage.people import PeopleStore, PersonAccount
from clearwell.live.web.access.accounts import Accounts
from clearwell.live.web.roles import LOCAL_USER, TOKEN_HOLDER, Person, Role

COOKIE = "clearwell"

_SHIFT = 12 * 3600  # seconds that a sign-in lasts
_DISPLAY = 30 * 86_400  # those of a viewer, who changes nothing and may be a screen on the wall


class Access:
    def __init__(self, config: Config, store: PeopleStore) -> None:
        self.accounts = Accounts(store)
        self._token, self._store, self._allow_plain = config.token(), store, config.allow_plain_password

    @property
    def has_token(self) -> bool:
        return self._token is not None

    @property
    def is_open(self) -> bool:
        """Whether nobody need sign in. With no token, the service listens to this computer alone."""
        return not (self.has_token or self.accounts.exist)

    def is_token(self, text: str) -> bool:
        given = text.strip().encode(errors="replace")
        return self._token is not None and hmac.compare_digest(given, self._token.encode())

    def admits(self, request: HTTPConnection) -> bool:
        return request.user is not None

    async def identify(self, request: HTTPConnection) -> Person | None:
        if self.is_open:
            return LOCAL_USER
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self.is_token(token):
            return TOKEN_HOLDER
        if COOKIE not in request.cookies:
            return None
        digest = self._digest(request.cookies[COOKIE])
        match await run_in_threadpool(self._store.find_sign_in, digest, time.time()):
            case (str(name), str(role)):
                return Person(name, Role.named(role))
            case (None, None):
                return TOKEN_HOLDER
        return None

    def sign_in(self, account: PersonAccount | None, request: Request, response: Response) -> None:
        """Give the browser a new secret. With no account, it is for someone who gave the token."""
        secret, now = secrets.token_urlsafe(), time.time()
        length = _DISPLAY if account and account.role == Role.VIEWER.word else _SHIFT
        self._end_sign_in(request)
        self._store.add_sign_in(self._digest(secret), account, now, now + length)
        secure = request.headers.get("origin", request.url.scheme).startswith("https")
        response.set_cookie(COOKIE, secret, length, secure=secure, httponly=True, samesite="lax")

    def sign_out(self, request: Request, response: Response) -> None:
        self._end_sign_in(request)
        response.delete_cookie(COOKIE)

    def may_send_password(self, request: Request) -> bool:
        """Whether a password would stay off the network, or be encrypted on it, by way of a proxy too."""
        if self._allow_plain or request.url.scheme == "https":
            return True
        # A browser sends Sec-Fetch-Site only over HTTPS or to its own computer, and the other header always.
        headers = request.headers
        browser_is_exposed = "upgrade-insecure-requests" in headers and "sec-fetch-site" not in headers
        own_address, _ = request.scope["server"]
        return is_loopback(own_address) and not browser_is_exposed

    def _end_sign_in(self, request: Request) -> None:
        if COOKIE in request.cookies:
            self._store.remove_sign_in(self._digest(request.cookies[COOKIE]))

    def _digest(self, secret: str) -> str:
        """The token is its key, so that changing the token signs everybody out."""
        return hmac.new((self._token or "").encode(), secret.encode(errors="replace"), "sha256").hexdigest()
