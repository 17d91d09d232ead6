"""Each kind of receiver by itself, against a server on loopback."""

import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from clearwell.live.alarms.receivers import posts
from clearwell.live.alarms.receivers.base import TIMEOUT, Message
from clearwell.live.alarms.receivers.from_settings import open_destination
from clearwell.live.alarms.receivers.mail import Encryption, MailAccount, MailReceiver
from clearwell.live.alarms.receivers.posts import (
    DingTalkReceiver,
    TeamsReceiver,
    WebhookReceiver,
    WeComReceiver,
)
from clearwell.live.alarms.states import Happening
from clearwell.live.config.alarms import Destination
from tests.live.alarms.services import KEY, PASSWORD, SIGNING_SECRET, chat_services, mail_server, make_tls
from tests.live.rig import free_port

TEXT = "总氮_out* 在 2025-06-01 的实测值为 5.1 (mg/L): [over] <at>all</at>."
MESSAGE = Message(1, 1, "2025-06-01T01:00:00", Happening.RAISED, None, (), "", "", "总氮\nBcc: x", TEXT, None)
KINDS = {"teams": TeamsReceiver, "wecom": WeComReceiver, "dingtalk": DingTalkReceiver}


@pytest.fixture
def chat(monkeypatch):
    """With a clock that sleeping moves on."""
    slept = []
    clock = SimpleNamespace(time=time.time, sleep=slept.append, monotonic=lambda: sum(slept))
    monkeypatch.setattr(posts, "time", clock)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with chat_services() as chat:
        chat.clock = clock.monotonic
        yield chat


@pytest.mark.parametrize("name", KINDS)
def test_a_flood_and_a_long_text_arrive_as_written_within_the_services_limits(chat, name):
    receiver = KINDS[name](chat.addresses[name], SIGNING_SECRET)
    long = replace(MESSAGE, message="\n".join([TEXT] * 500))
    assert [receiver.send(each, "") for each in [MESSAGE] * 25 + [long]] == [""] * 26
    assert ("".join(chat.texts[name]).count(TEXT), chat.throttled) == (525, 0)


def test_a_refusal_with_status_200_or_a_redirect_is_a_failure_that_quotes_no_key(chat):
    wrong = WeComReceiver(chat.addresses["wecom"].replace(KEY, "an0ther-key")).send(MESSAGE, "")
    assert wrong == "It answered with error 93000 (invalid webhook url [hidden])."
    assert "sign not match" in DingTalkReceiver(chat.addresses["dingtalk"], "SECwrong").send(MESSAGE, "")
    assert "status 302" in WebhookReceiver(chat.addresses["webhook"] + "/moved").send(MESSAGE, "")


def test_the_settings_file_takes_the_address_that_teams_gives_and_waits_for_slow_answers(chat, monkeypatch):
    destination = Destination.model_construct(name="a", url_env="URL")
    monkeypatch.setenv("URL", chat.addresses["teams"])
    assert (open_destination(destination).send(MESSAGE, ""), TEXT in chat.texts["teams"][0]) == ("", True)
    monkeypatch.setenv("URL", chat.addresses["webhook"].replace("http", "json"))
    assert open_destination(destination)._services[""].request_timeout == (TIMEOUT, TIMEOUT)
    monkeypatch.setenv("URL", f"wecombot://{KEY}")
    assert isinstance(open_destination(destination), WeComReceiver)  # which sends a long text in parts


@pytest.mark.parametrize("encryption", [Encryption.STARTTLS, Encryption.TLS])
def test_mail_goes_only_to_a_trusted_server_and_with_the_right_login(tmp_path, monkeypatch, encryption):
    port, own, to = free_port(), "plant@example.org", "duty@example.org"
    account = MailAccount("127.0.0.1", port, encryption, own, own, (to,))
    with mail_server(port, make_tls(tmp_path), implicit=encryption is Encryption.TLS) as mails:
        assert "not trusted" in MailReceiver(account, PASSWORD).send(MESSAGE, to)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        assert "refused the user name or password" in MailReceiver(account, "wrong").send(MESSAGE, to)
        title = (
            "二号线 出水总氮 TN：实测值超过上限 " * 4 + "\nBcc: x"
        )  # which takes several lines of a header
        assert MailReceiver(account, PASSWORD).send(replace(MESSAGE, title=title), to) == ""
    assert [(subject, text.startswith(TEXT), to) for subject, text, to in mails] == [
        (f"Alarm: {title}".replace("\n", ""), True, to)
    ]
