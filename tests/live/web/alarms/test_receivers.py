import logging

import pytest

from tests.live.alarms.services import (
    KEY,
    PASSWORD,
    SIGNING_SECRET,
    UNKNOWN_ADDRESS,
    chat_services,
    mail_server,
    make_tls,
)
from tests.live.rig import eventually, free_port, running
from tests.live.web.pages import words

MAIL = {
    "name": "Duty",
    "host": "127.0.0.1",
    "user": "plant@example.org",
    "password": PASSWORD,
    "to": f"Ana Ruiz <duty@example.org>; {UNKNOWN_ADDRESS}",
}


def test_each_kind_is_added_and_tested_and_no_secret_is_shown_logged_or_backed_up(
    tmp_path, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG, "clearwell")
    tls, port = make_tls(tmp_path), free_port()
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with mail_server(port, tls) as mails, chat_services() as chat, running(tmp_path / "a") as client:
        forms = {"mail": MAIL | {"port": port}}
        for name, address in chat.addresses.items():
            forms[name] = {"name": name, "secret_address": address, "secret_key": SIGNING_SECRET}
        for name, form in forms.items():
            assert client.post(f"/alarms/receivers/new/{name}", data=form).status_code == 303
        eventually(lambda: ": waiting" not in words(client.get("/alarms/receivers")))
        page = words(client.get("/alarms/receivers"))
        assert page.count(": sent") == len(forms)
        assert f"{UNKNOWN_ADDRESS}: failed The server refused this address (550" in page

        kept = forms["mail"] | {"password": "", "test": "yes"}
        assert client.post("/alarms/receivers/1", data=kept | {"port": port + 1}).status_code == 422
        assert client.post("/alarms/receivers/1", data=kept).status_code == 303
        eventually(lambda: len(mails) == 2)
        assert client.post("/alarms/receivers/5/remove").status_code == 303

        addresses = ["/", "/alarms", "/alarms/receivers", "/api/alarms/history", "/api/backup"]
        shown = [
            client.get(each).content for each in addresses + [f"/alarms/receivers/{n}" for n in range(1, 5)]
        ]
        (tmp_path / "b" / "clearwell-data").mkdir(parents=True)
        (tmp_path / "b" / "clearwell-data" / "clearwell.db").write_bytes(shown[4])
    everything = b"".join(shown) + caplog.text.encode()
    assert [secret for secret in (KEY, SIGNING_SECRET, PASSWORD[:-1]) if secret.encode() in everything] == []
    with running(tmp_path / "b") as restored:
        assert "Duty: Its password or address is missing" in words(restored.get("/"))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with running(tmp_path_factory.mktemp("receivers")) as client:
        yield client


@pytest.mark.parametrize(
    ("channel", "form", "advice"),
    [
        ("mail", MAIL | {"to": "duty.example.org"}, "is not an e-mail address"),
        ("mail", MAIL | {"host": "127.0.0.1:587"}, "name alone"),
        ("mail", MAIL | {"name": "MQTT"}, "another name"),
        ("mail", MAIL | {"escalate_to": "Nobody"}, "Choose another receiver"),
        ("mail", MAIL | {"language": "fr"}, "has no language"),
        ("teams", {"secret_address": f"https://127.0.0.1/{KEY}"}, "whole address"),
        ("wecom", {"secret_address": KEY}, "whole webhook address"),
        ("webhook", {"secret_address": f"http://127.0.0.1:port/{KEY}"}, "whole address"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(client, channel, form, advice):
    address = f"/alarms/receivers/new/{channel}"
    headers = {"accept": "text/html", "referer": str(client.base_url.join(address))}
    answer = client.post(address, data={"name": "a"} | form, headers=headers)
    assert (answer.status_code, advice in words(answer)) == (422, True)
    assert (KEY in answer.text, PASSWORD[:-1] in answer.text, list(client.alarms.directory)) == (
        False,
        False,
        [],
    )
