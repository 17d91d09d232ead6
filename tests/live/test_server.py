"""The server, on the computers that plants have."""

import asyncio
import errno
import mimetypes
import re
import socket

from tests.live.rig import running


def test_it_goes_on_listening_after_a_failed_accept(tmp_path, monkeypatch):
    failures = [OSError(errno.ECONNRESET, "The caller has gone")]

    def fail_once(owner):
        accept = owner.accept

        def failing(*arguments):
            if failures and arguments[-1].getsockname()[1] == client.base_url.port:
                raise failures.pop()
            return accept(*arguments)

        monkeypatch.setattr(owner, "accept", failing)

    with running(tmp_path) as client:
        fail_once(socket.socket)
        if hasattr(asyncio, "IocpProactor"):  # Windows' own event loop accepts by other means
            fail_once(asyncio.IocpProactor)
        answers = [client.get("/health", headers={"connection": "close"}) for _ in range(3)]
    assert not failures
    assert [answer.status_code for answer in answers] == [200] * 3


def test_scripts_and_styles_keep_their_types_whatever_the_system_calls_them(tmp_path):
    types = {"js": "text/javascript", "css": "text/css"}
    for suffix in types:
        mimetypes.add_type("text/plain", f".{suffix}")  # as Python does on reading such a Windows registry
    with running(tmp_path) as client:
        files = dict(re.findall(r'"(/static/[^"]*\.(js|css))\b', client.get("/").text))
        assert set(files.values()) == set(types)
        for address, suffix in files.items():
            answer = client.get(address, headers={"accept-encoding": "identity"})
            assert answer.headers["content-type"].startswith(types[suffix])
