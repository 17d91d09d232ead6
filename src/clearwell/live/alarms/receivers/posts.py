"""Teams, WeCom, DingTalk and webhooks. Each is sent JSON, at the very address that it gave out."""

import base64
import hmac
import json
import re
import time
from abc import abstractmethod
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from clearwell.language import say
from clearwell.live.alarms.receivers.base import TIMEOUT, Message, Receiver, explain_network_error
from clearwell.live.storage.secrets import hide_secrets

_LONGEST_ANSWER = 10_000  # bytes that are read
_LONGEST_REASON = 200  # letters that are shown


class _NoRedirects(HTTPRedirectHandler):
    """A redirected POST would arrive as a GET without its message, and seem delivered."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class PostReceiver(Receiver):
    least_gap = 0.0  # seconds between two requests, which keeps to the service's limit

    def __init__(self, address: str, key: str = "") -> None:
        self._address, self._key = address, key
        self._free_at = 0.0  # on the monotonic clock
        self._parts_sent: dict[tuple[int, str], int] = {}  # of long messages that failed halfway

    def send(self, message: Message, recipient: str) -> str:
        which = message.event, message.time
        for number, part in list(enumerate(self._write(message)))[self._parts_sent.pop(which, 0) :]:
            time.sleep(max(self._free_at - time.monotonic(), 0))
            failure = self._post(part)
            self._free_at = time.monotonic() + self.least_gap
            if failure:
                self._parts_sent[which] = number
                return failure
        return ""

    @abstractmethod
    def _write(self, message: Message) -> list[object]:
        """What to post, in as many parts as its size takes."""

    def _sign(self) -> str:
        """The address for the next request."""
        return self._address

    def _check_answer(self, answer: bytes) -> str:
        return ""

    def _post(self, content: object) -> str:
        address, headers = urlsplit(self._sign()), {"Content-Type": "application/json; charset=utf-8"}
        login, _, host = address.netloc.rpartition("@")
        if login:
            headers["Authorization"] = f"Basic {base64.b64encode(unquote(login).encode()).decode()}"
        body = json.dumps(content, ensure_ascii=False).encode(errors="replace")
        try:
            request = Request(
                address._replace(netloc=host).geturl(), body, headers | {"User-Agent": "Clearwell"}
            )
            with build_opener(_NoRedirects).open(request, timeout=TIMEOUT) as response:
                return self._check_answer(response.read(_LONGEST_ANSWER))
        except HTTPError as error:
            error.close()
            is_busy = error.code == HTTPStatus.TOO_MANY_REQUESTS
            return (
                say("It takes no more messages for the moment.")
                if is_busy
                else say(
                    "It answered with status {status}. Check the address, and that it is still in use.",
                    status=error.code,
                )
            )
        except URLError as error:
            return explain_network_error(error.reason if isinstance(error.reason, OSError) else error)
        except (OSError, HTTPException, ValueError) as error:
            return explain_network_error(error)


class WebhookReceiver(PostReceiver):
    service = say("Webhook")

    def _write(self, message: Message) -> list[object]:
        return [{"version": "1.0", "title": message.subject, "message": message.body, "type": message.tone}]


class TeamsReceiver(PostReceiver):
    """A workflow takes an Adaptive Card of up to 28 kB, four times a second."""

    service, least_gap = "Teams", 0.3
    _MOST_BYTES = 8000  # of text, which leaves room for the card around it

    @staticmethod
    def is_its_address(address: str) -> bool:
        return bool(re.match(r"https?://[^?]+/workflows/[^?]+/paths/invoke", address))

    def _write(self, message: Message) -> list[object]:
        return [self._make_card(message.subject, part) for part in split_text(message.body, self._MOST_BYTES)]

    def _make_card(self, subject: str, text: str) -> object:
        """A `TextRun` is shown as it is, where a `TextBlock` would be read as Markdown."""
        runs = [
            {"text": subject, "weight": "Bolder"},
            *({"text": line} for line in text.splitlines() if line),
        ]
        card = {
            "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
            "type": "AdaptiveCard",
            "version": "1.4",
            "body": [{"type": "RichTextBlock", "inlines": [{"type": "TextRun"} | run]} for run in runs],
            "msteams": {"width": "Full"},
        }
        attachment = {
            "contentType": "application/vnd.microsoft.card.adaptive",
            "contentUrl": None,
            "content": card,
        }
        return {"type": "message", "attachments": [attachment]}


class _RobotReceiver(PostReceiver):
    """A group's robot takes 20 messages a minute. It answers with status 200 even when it refuses one."""

    least_gap = 3.1
    _MOST_BYTES = 2048
    _SIGNATURE = "\nClearwell"  # on every part, for a robot that passes only messages with this keyword

    def _write(self, message: Message) -> list[object]:
        parts = split_text(f"{message.subject}\n{message.body}", self._MOST_BYTES - len(self._SIGNATURE))
        texts = [*(part + self._SIGNATURE for part in parts[:-1]), parts[-1]]
        return [{"msgtype": "text", "text": {"content": text}} for text in texts]

    def _check_answer(self, answer: bytes) -> str:
        try:
            fields = json.loads(answer)
            code, reason = int(fields["errcode"]), str(fields.get("errmsg", ""))
        except (ValueError, LookupError, TypeError):
            return say("Its answer was not that of such a service. Check the address.")
        secrets = [self._key, *(value for _, value in parse_qsl(urlsplit(self._address).query))]
        reason = hide_secrets(reason, secrets)[:_LONGEST_REASON]
        return say("It answered with error {code} ({reason}).", code=code, reason=reason) if code else ""


class WeComReceiver(_RobotReceiver):
    service = say("WeCom")


class DingTalkReceiver(_RobotReceiver):
    service = say("DingTalk")

    def _sign(self) -> str:
        if not self._key:
            return self._address
        timestamp = round(1000 * time.time())
        digest = hmac.digest(self._key.encode(), f"{timestamp}\n{self._key}".encode(), "sha256")
        return f"{self._address}&{urlencode({'timestamp': timestamp, 'sign': base64.b64encode(digest)})}"


def split_text(text: str, most_bytes: int) -> list[str]:
    """Parts of at most so many bytes in UTF-8, which end at a line's end where they can."""
    parts = []
    while len(text.encode()) > most_bytes:
        fitting = text.encode()[:most_bytes].decode(errors="ignore")
        part = fitting[: fitting.rfind("\n") + 1] or fitting
        parts.append(part.rstrip("\n"))
        text = text[len(part) :]
    return [part for part in (*parts, text) if part]
